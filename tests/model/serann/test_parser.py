import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolarium.model import serann
from evolarium.model.serann.tokens import VOCABULARY
from tests.model.serann import keras_twin
from tests.model.serann.mutants import affine_mutants, decoded_mutants, token_mutants
from tests.model.serann.sources import DENSE, conv, pool, source

FLATTENING = "Dense(3, activation=Reshape((1, -1)))"


def by_keras(text):
    try:
        model, loss_weight = keras_twin.build(text, initialise=False)
    except Exception:
        return None
    return sum(math.prod(weight.shape) for weight in model.trainable_weights), loss_weight


def by_parse(text):
    try:
        network = serann.parse(text)
    except ValueError:
        return None
    return network.n_parameters, network.loss_weight


def assert_agreement(texts):
    verdicts = [(text, by_parse(text), by_keras(text)) for text in texts]
    assert [verdict for verdict in verdicts if verdict[1] != verdict[2]] == []
    built = sum(ours is not None for _, ours, _ in verdicts) / len(verdicts)
    assert 0.1 < built < 0.9, "the sample must hold plenty of both kinds"


@pytest.mark.parametrize("mutants", [token_mutants, decoded_mutants, affine_mutants])
def test_parse_agrees_with_keras(mutants):
    assert_agreement(mutants(400, seed=0))


def test_the_quick_verdict_on_viability_is_that_of_the_whole_source():
    continued = ["x = (1,\n2)", "x = (')',\n2)", "x = ( # )\n2)", "x = \\\n2", "x = '''\n'''"]
    assert all(serann.is_viable(f"{source()}\n{lines}") for lines in continued)
    for text in [*token_mutants(2000, seed=2), *affine_mutants(2000, seed=2)]:
        built = by_parse(text)
        assert serann.is_viable(text) == (built is not None and built[0] <= 2_000_000), text


@pytest.mark.science
@pytest.mark.parametrize("mutants", [token_mutants, decoded_mutants, affine_mutants])
def test_parse_agrees_with_keras_at_length(mutants):
    assert_agreement(mutants(20_000, seed=1))


@pytest.mark.parametrize(
    "text",
    [
        source(image=[f"X_layer = {DENSE}(g_layer)"]),
        source(image=[conv(2, 4, 3, 21)]),
        source(image=[f"con = {DENSE}(X_layer)"]),
        source(image=["Dense(74, activation='relu')", "MaxPool2D(3)", "BatchNormalization(2)"]),
        source(loss_weight="0."),
        source(loss_weight="1"),
        source() + "\n9",
        source() + "\ng_layer = Dense(3, activation=Conv2D)(g_layer)",
        source(genotype=[FLATTENING], merged=[FLATTENING, DENSE]),
        source([DENSE], [DENSE]).replace("\n", ".", 1),
        source() + f"\nunits = {DENSE}",
        "con = concatenate([X_layer, X_layer], 1)\nloss_weight = 0",
        "con = Dense(3)(\n    X_layer\n)\nloss_weight = 0",
    ],
)
def test_odd_sources_build(text):
    assert by_parse(text) == by_keras(text) is not None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (source(image=["Dense(units=064)"]), "line 1: leading zeros"),
        (source(image=[pool(5), conv(2, 4, 7)]), "line 2: Conv2D of width 7 is wider"),
        (source(image=[conv(1, 4, 3)]), "Conv1D cannot take"),
        (source(image=["Dense(units=0)"]), "`units` of Dense"),
        (source(image=["BatchNormalization(0)"]), "axis"),
        (source() + f"\ng_layer = {conv(1, 4, 101)}(g_layer)", "wider"),
        (source(loss_weight="1.5"), "loss_weight"),
        ("loss_weight = 0.5", "`con`"),
        (source(genotype=[FLATTENING, DENSE]), "an activation flattens"),
        (source(merged=["Dense(3, activation=Conv1D)"]), "an activation must be"),
    ],
)
def test_sources_that_only_look_valid_are_refused_with_the_cause(text, cause):
    assert by_keras(text) is None
    with pytest.raises(ValueError, match=cause):
        serann.parse(text)


def test_the_cap_is_on_trainable_parameters_and_inclusive():
    text = source(merged=["Dense(units=10)", "BatchNormalization()"])
    count = 884 * 10 + 10 + 2 * 10 + 11 * 110
    assert serann.parse(text).n_parameters == count
    assert serann.is_viable(text, max_parameters=count)
    assert not serann.is_viable(text, max_parameters=count - 1)


def test_nothing_is_executed(tmp_path):
    with pytest.raises(ValueError, match="`open` is not defined"):
        serann.parse(f"open({str(tmp_path / 'made')!r}, 'w')\n{source()}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "text", ["(" * 5000, "-" * 9000 + "1", "con" + "()" * 4000, "9" * 9000, "\0", "x" * 10**7], ids=len
)
def test_absurd_sources_are_refused(text):
    with pytest.raises(serann.SourceError):
        serann.parse(text)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(VOCABULARY), max_size=12))
def test_any_line_gives_a_verdict_and_its_tokens_back(tokens):
    line = "".join(tokens)
    assert "".join(serann.tokenise(line)) == line
    assert by_parse(f"{line}\n{source()}") == by_keras(f"{line}\n{source()}")
