"""Analyses that follow parents through the whole run. They hold two integers for each individual in memory."""

import difflib
from itertools import pairwise

import dask
import numpy as np
import xarray

from .catalogue import TRAITS, basis


def dominant(study: xarray.Dataset) -> tuple[int, int]:
    """The generation and index of a carrier of the commonest living genotype, when any last lived."""
    generation = int(np.flatnonzero(study.viable.any("individual")).max(initial=0))
    ids, viable = _computed(study.genotype_id[generation], study.viable[generation])
    commonest = np.bincount(ids, viable + 1e-9).argmax()
    return generation, int(((ids == commonest) * (1 + viable)).argmax())


def line_of_descent(study: xarray.Dataset, of: tuple[int, int] | None = None) -> xarray.Dataset:
    """Each `step` at which the genotype changed, from a founder to the individual `of` (generation, index).

    By default that is of the final dominant genotype. A step has its `generation`, `individual`, `variant`, the
    `sites` that changed, its `source`, the `diff` from the last one, and its genotype's means.
    """
    last, index = of or dominant(study)
    parents, ids = _computed(study.parent, study.genotype_id)
    line = np.full(last + 1, index)
    for generation in range(last, 0, -1):
        line[generation - 1] = parents[generation, line[generation]]
    variants = ids[np.arange(last + 1), line]
    generations = np.flatnonzero(np.diff(variants, prepend=-1))
    steps = study[[*(f"mean_{name}" for name in TRAITS), "n_trainings"]].isel(variant=variants[generations])
    bits = study.variant_genotype.values[variants[generations]]
    sources = study.source.isel(phenotype=study.variant_phenotype.values[variants[generations]]).values.tolist()
    values = {
        "generation": generations,
        "individual": line[generations],
        "variant": variants[generations],
        "sites": ["", *(" ".join(map(str, np.flatnonzero(old != new))) for old, new in pairwise(bits))],
        "source": sources,
        "diff": ["", *(_diff(old, new) for old, new in pairwise(sources))],
    }
    result = steps.rename(variant="step").assign({name: ("step", each) for name, each in values.items()})
    return result.drop_attrs().assign_attrs(basis=basis(study))


def _diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))[2:]
    return "\n".join(f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@"))


def clones(study: xarray.Dataset, most: int = 80) -> xarray.Dataset:
    """The largest clones, for a Muller plot. A clone is a mutant, or a founding genotype, and its unmutated line.

    Each has its `variant`, its `origin`, the clone that it `descends` from or -1, and a `frequency(generation,
    clone)` that takes in the smaller clones that came from it. Founders rank by all their descendants, and take
    up to half of the places. The others' descendants are left out, but for any large clones among them.
    """
    parents, ids, mutations = _computed(study.parent, study.genotype_id, study.n_mutations)
    size, sizes = ids.shape[1], np.ones(ids.shape, np.float32)
    descendants: np.ndarray = np.ones(size)
    for generation in range(len(ids) - 1, 0, -1):
        descendants = 1 + np.bincount(parents[generation], descendants, size)
        same = mutations[generation] == 0
        sizes[generation - 1] += np.bincount(parents[generation, same], sizes[generation, same], size)
    sizes[1:][mutations[1:] == 0] = 0
    _, first, inverse = np.unique(ids[0], return_index=True, return_inverse=True)
    totals, sizes[0] = np.bincount(inverse, sizes[0]), 0
    # The most successful founders come first, however few of their offspring were unmutated, so that clones have roots.
    roots = np.argsort(-np.bincount(inverse, descendants), kind="stable")[: most // 2]
    totals[roots] += ids.size
    sizes[0, first] = totals
    candidates = np.flatnonzero(sizes)
    origins, places = np.divmod(np.sort(candidates[np.argsort(-sizes.flat[candidates], kind="stable")[:most]]), size)

    labels, descends, counts = np.full(size, -1), np.full(len(origins), -1), np.zeros((len(ids), len(origins)))
    for generation in range(len(ids)):
        new = np.flatnonzero(origins == generation)
        labels = labels[parents[generation]] if generation else labels
        descends[new], labels[places[new]] = labels[places[new]], new
        labels = labels if generation else labels[first][inverse]
        counts[generation] = np.bincount(labels + 1, minlength=len(origins) + 1)[1:]
    values = {"variant": ids[origins, places], "origin": origins, "descends": descends}
    result = xarray.Dataset({name: ("clone", each) for name, each in values.items()}, {"generation": study.generation})
    return result.assign(frequency=(("generation", "clone"), counts / size)).assign_attrs(basis="the run")


def ancestors(study: xarray.Dataset) -> xarray.Dataset:
    """The paper's screen: each founding genotype, by its `descendants` alive in the last generation.

    Ties go to the `total` of its living descendants in all generations.
    """
    parents, viable, founding = _computed(study.parent, study.viable, study.genotype_id[0])
    living, lines = np.zeros((len(parents), founding.max() + 1), int), founding
    for generation in range(len(parents)):
        lines = lines[parents[generation]] if generation else lines
        living[generation] = np.bincount(lines[viable[generation]], minlength=living.shape[1])
    order = np.lexsort([-living.sum(axis=0), -living[-1]])
    result = study[["mean_fertility", "mean_mutation_rate", "variant_genotype"]].isel(variant=order)
    sources = study.source.isel(phenotype=study.variant_phenotype.values[order]).values
    values = {"descendants": living[-1, order], "total": living.sum(axis=0)[order], "source": sources}
    result = result.assign({name: ("variant", each) for name, each in values.items()}).assign_coords(variant=order)
    return result.drop_attrs().assign_attrs(basis="the run")


def _computed(*arrays: xarray.DataArray) -> list[np.ndarray]:
    return [array.values for array in dask.compute(*arrays)]
