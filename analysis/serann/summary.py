"""A SeRANN run in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray

from .ancestry import ancestors


def _means(generation: Mapping[Any, Any]) -> dict[str, float]:
    """Over the living."""
    living = np.asarray(generation["viable"])
    traits = ("fertility", "mutation_rate", "survival_rate", "loss_weight")
    return {name: np.asarray(generation[name])[living].mean() if living.any() else np.nan for name in traits}


def _richness(generation: Mapping[Any, Any]) -> int:
    return len({row.tobytes() for row in np.asarray(generation["genotype"])})


def describe_generation(generation: Mapping[Any, Any]) -> str:
    living, means = np.asarray(generation["viable"]), _means(generation)
    line = f"generation {int(generation['generation'])}: {living.sum()}/{len(living)} alive"
    if living.any():
        line += f", fertility {means['fertility']:.3f}, mutation rate {means['mutation_rate']:.2f}"
    return f"{line}, genotypes {_richness(generation)}"


def describe_run(run: xarray.Dataset) -> str:
    """The founders beside the last generation, and the source that is commonest among its living."""
    first, last = (run.drop_dims("phenotype").isel(generation=index).load() for index in (0, -1))
    lines = [
        f"Generations: {run.sizes['generation']:,}. Population: {run.sizes['individual']:,}. "
        f"Mutations: {int(run.n_mutations.sum()):,}. Distinct sources: {run.sizes['phenotype']:,}. "
        f"Deaths: {int((~run.viable).sum()):,}.",
        "",
        f"{'':<26}{'founders':>10}{'last':>10}",
        f"{'alive':<26}{int(first.viable.sum()):>10}{int(last.viable.sum()):>10}",
        f"{'distinct genotypes':<26}{_richness(first):>10}{_richness(last):>10}",
    ]
    if last.viable.any():
        before, after = _means(first), _means(last)
        lines += [f"{'mean ' + name:<26}{before[name]:>10.3f}{after[name]:>10.3f}" for name in before]
        phenotypes, counts = np.unique(last.phenotype_id.values[last.viable.values], return_counts=True)
        source = run.source[phenotypes[counts.argmax()]].values.item()
        lines += ["", f"The commonest source at the end ({counts.max()} of {run.sizes['individual']}):"]
        lines += [f"    {line}" for line in source.split("\n")]
    return "\n".join(lines)


def describe_screen(study: xarray.Dataset, shown: int = 20) -> str:
    ranking, last = ancestors(study), study.sizes["generation"] - 1
    heads = ("rank", "candidate", f"alive at {last}", "ever alive", "fertility", "mutation rate")
    lines = ["".join(f"{head:>14}" for head in heads)]
    for rank in range(min(shown, ranking.sizes["variant"])):
        own = ranking.isel(variant=rank)
        counts = (rank + 1, own.variant + 1, own.descendants, own.total)
        means = f"{float(own.mean_fertility):>14.3f}{float(own.mean_mutation_rate):>14.2f}"
        lines.append("".join(f"{int(count):>14,}" for count in counts) + means)
    best = f'ancestors = ["""\n{ranking.source.values[0]}\n"""]'
    return "\n".join([*lines, "", "The best, as an experiment file takes it:", "", best])
