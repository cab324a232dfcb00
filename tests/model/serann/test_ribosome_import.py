"""`ribosome import`, on look-alikes of the authors' files: the real ones are not part of the project."""

import csv
import io
import re
import shutil

import numpy as np
import pytest

from evolarium.cli import execute
from evolarium.model import serann
from evolarium.model.serann.backend.tensorflow import tf
from evolarium.model.serann.ribosome.published import read_encodings, read_vocabulary
from tests.model.serann.sources import source

POSITIONS = 350
SOURCES = [*serann.generate(11, seed=3), source()]


def their_tokens(text):
    text = ("" if text.startswith("X_layer") else "\n") + text.replace("loss_weight", "loss_balance")
    return re.findall(r"[A-Za-z]\w*|[^ ]", text)


VOCABULARY = [*sorted({token for text in SOURCES for token in their_tokens(text)}), "<PAD>"]
ROWS = np.array(
    [
        [VOCABULARY.index(token) for token in (their_tokens(text) + ["<PAD>"] * POSITIONS)[:POSITIONS]]
        for text in SOURCES
    ]
)
ENCODINGS = np.random.default_rng(0).integers(2, size=(len(SOURCES), 100))


def as_csv(tokens, header=("token", "index")):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *((token, index) for index, token in enumerate(tokens))])
    return text.getvalue()


class Half(tf.Module):
    """Called as a Keras 2 model is, with `training` and `mask`."""

    def __init__(self, shape, matrix, function):
        self.matrix = tf.Variable(matrix.astype(np.float32))
        self.__call__ = tf.function(lambda x, training, mask: function(x, self.matrix), autograph=False)
        self.__call__.get_concrete_function(tf.TensorSpec((None, *shape)), False, None)


def look_alike(decoder_activation=tf.identity, encoder_activation=tf.identity):
    """A model whose affine halves are fitted to translate between SOURCES and ENCODINGS."""
    rng, tokens = np.random.default_rng(1), len(VOCABULARY)
    bits, words = np.eye(2)[ENCODINGS].reshape(len(ROWS), -1), np.eye(tokens)[ROWS].reshape(len(ROWS), -1)
    decoder = np.linalg.pinv(bits) @ (20 * words) + rng.normal(0, 0.1, (200, words.shape[1]))
    encoder = np.linalg.pinv(words) @ (10 * bits - 5)

    def decode(one_hot, matrix):
        logits = decoder_activation(tf.reshape(one_hot, (-1, 200)) @ matrix)
        return tf.nn.log_softmax(tf.reshape(logits, (-1, POSITIONS, tokens)))

    def encode(rows, matrix):
        one_hot = tf.reshape(tf.one_hot(tf.cast(rows, tf.int32), tokens), (-1, POSITIONS * tokens))
        return tf.reshape(
            encoder_activation(tf.sparse.sparse_dense_matmul(tf.sparse.from_dense(one_hot), matrix)), (-1, 100, 2)
        )

    model = tf.Module()
    model.generative_net, model.inference_net = Half((100, 2), decoder, decode), Half((POSITIONS,), encoder, encode)
    return model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The three files, and what `import` makes of them."""
    folder = tmp_path_factory.mktemp("published")
    tf.saved_model.save(look_alike(), str(folder / "unzipped" / "name"))
    shutil.make_archive(str(folder / "model"), "zip", folder / "unzipped")
    (folder / "vocabulary.csv").write_text(as_csv(VOCABULARY))
    np.savez_compressed(folder / "encodings.npz", encodings=ENCODINGS)
    assert run_import(folder, folder / "imported.npz") == 0
    return folder


def run_import(folder, out, model="model.zip", vocabulary="vocabulary.csv", encodings="encodings.npz"):
    options = [f"--vocabulary={folder / vocabulary}", f"--encodings={folder / encodings}", f"--out={out}"]
    return execute(["ribosome", "import", str(folder / model), *options])


def test_the_imported_ribosome_spells_what_the_model_does(folder):
    ribosome = serann.Ribosome.load(folder / "imported.npz")
    genotypes = np.random.default_rng(5).integers(2, size=(100, 100))
    model = tf.saved_model.load(str(folder / "unzipped" / "name"))
    rows = np.argmax(model.generative_net(tf.one_hot(genotypes, 2), False, None), axis=2)
    expected = [re.sub("(<PAD>)+$", "", "".join(VOCABULARY[token] for token in row)) for row in rows]
    # The model's own float32 sums may break a near-tie the other way.
    assert np.mean(np.array(ribosome.decode(genotypes)) == expected) >= 0.98
    assert ribosome.recipe["imported"]["same"] >= 0.98 * ribosome.recipe["imported"]["checked"]
    np.testing.assert_array_equal(ribosome.examples, ENCODINGS)


def test_decoded_sources_build_the_networks_that_were_encoded(folder, capsys):
    decoded = serann.Ribosome.load(folder / "imported.npz").decode(ENCODINGS)
    assert list(map(serann.parse, decoded)) == list(map(serann.parse, SOURCES))
    bits = "".join(map(str, ENCODINGS[-1]))
    assert execute(["ribosome", "decode", bits, f"--ribosome={folder / 'imported.npz'}"]) == 0
    assert re.fullmatch(r"(?s)# viable: [^\n]*\n\ncon=concatenate.*\nloss_balance=0\.3000\n", capsys.readouterr().out)


def test_sources_in_either_spelling_encode_as_under_the_model(folder):
    ribosome = serann.Ribosome.load(folder / "imported.npz")
    np.testing.assert_array_equal(ribosome.encode(SOURCES), ENCODINGS)
    np.testing.assert_array_equal(ribosome.encode(ribosome.decode(ENCODINGS)), ENCODINGS)
    np.testing.assert_array_equal([ribosome.genotype_of(text) for text in SOURCES], ENCODINGS)


def test_an_unzipped_model_gives_the_same_file(folder, tmp_path):
    assert run_import(folder, tmp_path / "again.npz", model="unzipped") == 0
    assert (tmp_path / "again.npz").read_bytes() == (folder / "imported.npz").read_bytes()


def test_only_the_first_60_000_encodings_are_kept(tmp_path):
    encodings = np.random.default_rng(2).integers(2, size=(60_010, 16)).astype(np.float16)
    np.savez(tmp_path / "many.npz", encodings=encodings)
    np.testing.assert_array_equal(read_encodings(tmp_path / "many.npz"), encodings[:60_000])


@pytest.mark.parametrize("separator", ",;\t")
def test_a_vocabulary_is_read_by_its_column_names_and_indices(separator):
    table = 'Index| Token\n2| <PAD>\n  \n0|"\n"\n1|","\n|\n'
    assert read_vocabulary(table.replace("|", separator)) == ["\n", ",", "<PAD>"]


def save_damaged(path):
    path.mkdir()
    (path / "saved_model.pb").write_text("not a graph")


def text(content):
    return lambda path: path.write_text(content)


def arrays(**named):
    return lambda path: np.savez(path, **named)


@pytest.mark.parametrize(
    ("option", "write", "message"),
    [
        ("model", lambda path: None, "does not exist"),
        ("model", text("<html>"), "neither a folder nor a zip"),
        ("model", arrays(encodings=ENCODINGS), "holds no SavedModel"),
        ("model", save_damaged, "TensorFlow cannot load"),
        ("model", lambda path: tf.saved_model.save(tf.Module(), str(path)), "has no `generative_net`"),
        ("model", lambda path: tf.saved_model.save(look_alike(tf.nn.relu), str(path)), "decoder is not one affine"),
        (
            "model",
            lambda path: tf.saved_model.save(look_alike(encoder_activation=tf.tanh), str(path)),
            "encoder is not one affine",
        ),
        ("vocabulary", lambda path: None, "cannot read"),
        ("vocabulary", arrays(encodings=ENCODINGS), "not UTF-8"),
        ("vocabulary", text(""), "one column `token`"),
        ("vocabulary", text(as_csv(VOCABULARY, ("token", "number"))), "one column `index`"),
        ("vocabulary", text(as_csv(VOCABULARY[:-1])), "no token that is <PAD>"),
        ("vocabulary", text(as_csv(VOCABULARY[1:])), "no token that is a line break"),
        ("vocabulary", text(as_csv([*VOCABULARY, "con"])), "repeats the token 'con'"),
        ("vocabulary", text(as_csv([*VOCABULARY, "a b"])), "holds a space"),
        ("vocabulary", text(as_csv([*VOCABULARY, "a\x1b"])), "a control character"),
        ("vocabulary", text(as_csv(VOCABULARY) + "a,0\n"), "repeats the index 0"),
        ("vocabulary", text(as_csv(VOCABULARY) + "a,99\n"), f"no token of index {len(VOCABULARY)}"),
        ("vocabulary", text(as_csv(VOCABULARY) + "a\n"), "not a whole number"),
        ("vocabulary", text(as_csv([*VOCABULARY, "tanh"])), f"but the vocabulary has {len(VOCABULARY) + 1}"),
        ("vocabulary", text(as_csv(VOCABULARY[::-1])), "none of the first 12 encodings"),
        ("encodings", lambda path: None, "cannot read"),
        ("encodings", text("0101"), "not an .npz"),
        ("encodings", arrays(sequences=ROWS), "no array named `encodings`; it holds sequences"),
        ("encodings", arrays(encodings=ENCODINGS[0]), "a row for each genotype"),
        ("encodings", arrays(encodings=ENCODINGS[:, :8]), "have 8 bits"),
        ("encodings", arrays(encodings=ROWS), "only the numbers 0 and 1"),
        ("encodings", arrays(encodings=ENCODINGS[:, :64]), "does not take genotypes of 64 bits"),
    ],
)
def test_bad_input_is_refused_with_the_cause(folder, tmp_path, capsys, option, write, message):
    write(tmp_path / "bad.npz")
    assert run_import(folder, tmp_path / "out.npz", **{option: tmp_path / "bad.npz"}) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.npz").exists()


def test_an_existing_file_is_not_overwritten(folder, capsys):
    assert run_import(folder, folder / "vocabulary.csv") == 2
    assert "exists" in capsys.readouterr().err
    assert (folder / "vocabulary.csv").read_text() == as_csv(VOCABULARY)
