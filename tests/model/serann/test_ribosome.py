import numpy as np
import pytest

from evolarium.model import serann
from evolarium.model.serann.ribosome.check import check
from evolarium.model.serann.ribosome.layout import lay_out, read_off
from tests.model.serann.sources import conv, source

RIBOSOME = serann.Ribosome.default()
SOURCES = serann.generate(1000, seed=7)


def test_the_shipped_ribosome_meets_its_figures():
    quality = check(RIBOSOME, seed=11)
    assert quality.exact >= 0.92
    assert quality.builds >= 0.99
    assert quality.loss_weight_exact >= 0.99
    assert min(quality.synonymous, quality.non_synonymous, quality.lethal - quality.lethal_by_cap) > 0.01
    assert quality.small_steps >= 0.9
    assert len(RIBOSOME.file) <= 3_000_000
    assert RIBOSOME.recipe == {"genotype_length": 100, "steps": 18_000, "seed": 0}


def test_the_layout_loses_nothing_of_a_generated_source():
    assert read_off(lay_out(SOURCES)) == SOURCES


def test_translation_does_not_depend_on_the_batch():
    genotypes = np.random.default_rng(0).integers(2, size=(600, 100))
    assert RIBOSOME.decode(genotypes) == [RIBOSOME.decode([genotype])[0] for genotype in genotypes]
    encoded = RIBOSOME.encode(SOURCES)
    assert (encoded.shape, encoded.dtype) == ((1000, 100), np.uint8)
    np.testing.assert_array_equal(encoded[600:], RIBOSOME.encode(SOURCES[600:]))


def test_nothing_repairs_a_decoded_source():
    decoded = RIBOSOME.decode(np.random.default_rng(1).integers(2, size=(200, 100)))
    with pytest.raises(SyntaxError):
        for text in decoded:
            compile(text, "source", "exec")


def test_the_search_finds_genotypes_that_the_encoder_misses():
    decoded = RIBOSOME.decode(RIBOSOME.encode(SOURCES))
    missed = [text for text, again in zip(SOURCES, decoded, strict=True) if text != again][:8]
    found = 0
    for text in missed:
        try:
            assert RIBOSOME.decode([RIBOSOME.genotype_of(text)]) == [text]
            found += 1
        except serann.SourceError:
            pass
    assert found >= 2


def test_a_source_with_no_genotype_is_refused_with_the_nearest():
    with pytest.raises(
        serann.SourceError, match=r"(?s)kernel_size=4.*nearest.*Conv1D\(filters=16, kernel_size=[1357],"
    ):
        RIBOSOME.genotype_of(source(genotype=[conv(1, 16, 4)]))


@pytest.mark.parametrize("genotypes", [np.zeros(100), np.zeros((1, 99)), np.full((1, 100), 2)])
def test_misshapen_genotypes_are_refused(genotypes):
    with pytest.raises(ValueError, match="genotypes must"):
        RIBOSOME.decode(genotypes)


@pytest.mark.parametrize(
    "file", [b"", b"text", RIBOSOME.file[:1000], RIBOSOME.file[:999] + RIBOSOME.file[2000:]], ids=len
)
def test_a_file_that_is_no_ribosome_is_refused(file):
    with pytest.raises(serann.RibosomeError):
        serann.Ribosome(file)
