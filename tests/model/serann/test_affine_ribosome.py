import hashlib
import io
import re

import numpy as np
import pytest

from evolarium.cli import execute
from evolarium.model import serann
from evolarium.model.serann.ribosome import affine_training, training
from evolarium.model.serann.ribosome.affine import AffineCode, decoder_arrays
from evolarium.model.serann.ribosome.affine_encoder import encoder_arrays
from evolarium.model.serann.ribosome.check import check
from evolarium.model.serann.ribosome.packing import OUR_VOCABULARY, PAD, Packing
from tests.model.serann.sources import DENSE, source

RIBOSOME = serann.Ribosome.load("affine")
SOURCES = serann.generate(600, seed=7)
RANDOM = np.random.default_rng(0).integers(2, size=(300, 100))


def test_the_packaged_affine_ribosome_meets_its_figures():
    quality = check(RIBOSOME, n=2000, parents=100, seed=11)
    assert 0.75 < quality.within_length < 0.85
    assert quality.stay_viable >= 0.85
    assert quality.same_layers >= 0.8
    assert 0.2 < quality.lethal < 0.33
    assert quality.synonymous > 0.2
    assert quality.small_steps > 0.6
    assert quality.minor_allele[1] > 0.4
    assert len(RIBOSOME.file) < 2_500_000
    assert RIBOSOME.recipe == {"architecture": "affine", "genotype_length": 100, "steps": 8000, "seed": 0}
    assert serann.Ribosome.load("affine") is RIBOSOME


def test_decoding_is_the_argmax_of_one_affine_map_with_nothing_repaired():
    arrays = np.load(io.BytesIO(RIBOSOME.file))
    genotypes = np.vstack([RANDOM, RIBOSOME.examples[:300]])
    logits = np.full((len(genotypes), *arrays["allowed"].shape), np.iinfo(np.int64).min)
    logits[:, arrays["allowed"]] = (2 * genotypes - 1) @ arrays["decoder"] + arrays["decoder_bias"]
    texts = ["".join(tokens) for tokens in arrays["vocabulary"][logits.argmax(axis=2)].tolist()]
    expected = [re.sub(f"({PAD})+$", "", text) for text in texts]
    assert RIBOSOME.decode(genotypes) == expected
    assert [RIBOSOME.decode([genotype])[0] for genotype in genotypes[::20]] == expected[::20]
    assert any(PAD in text for text in expected)


@pytest.mark.parametrize("levels", [1, 2**24], ids=["ties", "beyond float32"])
def test_spelling_is_exact_and_a_tie_goes_to_the_first_token(levels):
    rng = np.random.default_rng(1)
    allowed = rng.random((30, len(OUR_VOCABULARY))) < np.linspace(0, 1, 30)[rng.permutation(30), None]
    allowed[:, 5] = True
    # Tokens differ only in the last few units, which float32 would lose at the larger size.
    matrix = (levels - 1) * rng.choice([-1, 1], (100, 1)) + rng.integers(-1, 2, (100, allowed.sum()))
    arrays = decoder_arrays(OUR_VOCABULARY, allowed, matrix, np.zeros(allowed.sum()), levels)
    logits = np.full((len(RANDOM), *allowed.shape), np.iinfo(np.int64).min)
    logits[:, allowed] = (2 * RANDOM - 1) @ matrix
    code = AffineCode(arrays | encoder_arrays(allowed, {}, 1))
    np.testing.assert_array_equal(code.spell(RANDOM), logits.argmax(axis=2))


def test_translation_is_pinned_because_archived_runs_depend_on_it():
    encoded = RIBOSOME.encode(SOURCES)
    text = "\n\n".join(RIBOSOME.decode(np.vstack([encoded, RANDOM])))
    assert hashlib.sha256(encoded.tobytes() + text.encode()).hexdigest()[:16] == "608c4c0f78008748"
    np.testing.assert_array_equal(encoded[550:], RIBOSOME.encode(SOURCES[550:]))


def test_packing_loses_only_what_is_beyond_its_length():
    packing = Packing(OUR_VOCABULARY, 140)
    again = packing.read_off(packing.lay_out(SOURCES))
    assert all(text.startswith(start) for text, start in zip(SOURCES, again, strict=True))
    held = [RIBOSOME.holds(text) for text in SOURCES]
    assert held == [text == start for text, start in zip(SOURCES, again, strict=True)]
    assert set(held) == {True, False}


def test_a_source_beyond_the_length_is_encoded_but_has_no_exact_genotype():
    long = source(merged=[DENSE] * 9)
    assert RIBOSOME.encode([long, ""]).shape == (2, 100)
    with pytest.raises(serann.SourceError, match="no room for all of it"):
        RIBOSOME.genotype_of(long)


def test_the_search_finds_genotypes_that_the_encoder_misses():
    short = [text for text in SOURCES if text.count("\n") < 4]
    missed = [text for text in short if RIBOSOME.decode(RIBOSOME.encode([text])) != [text]][:3]
    assert len(missed) == 3
    assert RIBOSOME.decode([RIBOSOME.genotype_of(text) for text in missed]) == missed


def test_a_refusal_shows_bits_that_decode_to_the_nearest_source(tmp_path, capsys):
    (tmp_path / "a.py").write_text(source(merged=["Dense(units=1200, activation='relu')"]))
    assert execute(["ribosome", "encode", str(tmp_path / "a.py"), "--ribosome", "affine"]) == 2
    *_, nearest, _, bits = capsys.readouterr().err.strip().split("\n\n")
    assert execute(["ribosome", "decode", bits, "--ribosome", "affine"]) == 0
    assert capsys.readouterr().out.partition("\n")[2] == nearest + "\n"


def test_the_hand_written_gradients_are_those_of_the_stated_loss():
    rng = np.random.default_rng(2)
    rows = Packing(OUR_VOCABULARY, 60).lay_out(SOURCES[:40]).astype(np.int32)
    allowed = np.zeros((60, len(OUR_VOCABULARY)), bool)
    allowed[np.arange(60), rows] = True
    is_digit = np.char.isdigit(OUR_VOCABULARY)
    values = [0.3 * rng.normal(size=shape) for shape in ((40, 16), (16, allowed.sum()), allowed.sum())]

    def loss(signs, matrix, bias):
        odds = np.zeros((40, *allowed.shape))
        odds[:, allowed] = np.exp(signs @ matrix + bias)
        own = np.take_along_axis(odds, rows[..., None], axis=2)[..., 0]
        kind = np.where(is_digit[rows], odds[..., is_digit].sum(axis=2), own)
        return -np.sum(np.log(kind / odds.sum(axis=2)) + affine_training.DIGIT_WEIGHT * np.log(own / kind))

    gradients = affine_training._decoder_gradients(allowed, rows, *(value.astype(np.float32) for value in values))
    for index, gradient in enumerate(gradients):
        step = 1e-5 * rng.normal(size=gradient.shape)
        above, below = ([*values[:index], values[index] + move, *values[index + 1 :]] for move in (step, -step))
        assert np.sum(gradient * step) == pytest.approx((loss(*above) - loss(*below)) / 2, rel=1e-3)


@pytest.mark.parametrize("module", [affine_training, training])
def test_training_is_repeatable_at_another_genotype_length(module, monkeypatch):
    monkeypatch.setattr(module, "EXAMPLES", 200)
    first, again, other = (module.train(24, 3, seed, lambda step: None) for seed in (0, 0, 1))
    assert first.file == again.file != other.file
    assert first.examples.shape == (200, 24)
