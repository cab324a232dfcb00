"""A SeRANN run in words, for the terminal."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray

from .ancestry import ancestors
from .catalogue import fitness_of
from .outcome import describe_outcome, describe_sharing, end_length

# The headline starts from several generations, because the founders' own errors may all be harmless.
_FIRST_GENERATIONS = 3


def _means(generation: Mapping[Any, Any]) -> dict[str, float]:
    """Return the mean of each trait over a generation's living."""
    living = np.asarray(generation["viable"])
    traits = ("fertility", "mutation_rate", "survival_rate", "loss_weight")
    return {name: np.asarray(generation[name])[living].mean() if living.any() else np.nan for name in traits}


def _richness(generation: Mapping[Any, Any]) -> int:
    return len({row.tobytes() for row in np.asarray(generation["genotype"])})


def describe_generation(generation: Mapping[Any, Any]) -> str:
    """Describe one generation in a line, for the display of progress."""
    living, means = np.asarray(generation["viable"]), _means(generation)
    line = f"generation {int(generation['generation'])}: {living.sum()}/{len(living)} alive"
    if living.any():
        line += f", fertility {means['fertility']:.3f}, mutation rate {means['mutation_rate']:.2f}"
    line += f", genotypes {_richness(generation)}"
    trained = np.asarray(generation.get("trained", True))
    return line if trained.all() else f"{line}, trained {trained.sum()}"


def describe_run(run: xarray.Dataset) -> str:
    """Describe a run: how fitness changed, the founders beside the last generation, and the commonest last source."""
    first, last = (run.drop_dims("phenotype").isel(generation=index).load() for index in (0, -1))
    means = _by_generation(run)
    lines = [
        f"Generations: {run.sizes['generation']:,}. Population: {run.sizes['individual']:,}. "
        f"Mutations: {int(run.n_mutations.sum()):,}. Distinct sources: {run.sizes['phenotype']:,}. "
        f"Deaths: {int((~run.viable).sum()):,}.",
        *describe_sharing(run),
        "",
        *_headline(means),
        *describe_outcome(run, means),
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


def _by_generation(run: xarray.Dataset) -> xarray.Dataset:
    """Compute the few means of `adaptation` that a summary needs, without reading the genotypes."""
    living = run.viable.sum("individual")
    means = {
        "fitness": fitness_of(run).mean("individual"),
        "mutation_rate": run.mutation_rate.sum("individual") / living.where(living > 0),
        "viable": living / run.sizes["individual"],
    }
    return xarray.Dataset(means).compute()


def _headline(means: xarray.Dataset) -> list[str]:
    """Set the first generations' mean fitness and mutation rate against those of the end."""
    count = means.sizes["generation"]
    if count == 1:
        return [f"Mean fitness (fertility x survival) was {float(means.fitness[0]):.2f}."]
    n_last = end_length(count)
    n_first = min(_FIRST_GENERATIONS, count - n_last)
    start, end = means.head(generation=n_first), means.tail(generation=n_last)
    lines = [
        f"Mean fitness (fertility x survival) went from {float(start.fitness.mean()):.2f} in the first "
        f"{_generations(n_first)} to {float(end.fitness.mean()):.2f} in the last {_generations(n_last)}."
    ]
    if end.viable.any():
        before, after = float(start.mutation_rate.mean()), float(end.mutation_rate.mean())
        lines.append(f"The mutation rate went from {before:.2f} to {after:.2f} a genome.")
    return lines


def _generations(count: int) -> str:
    return "generation" if count == 1 else f"{count:,} generations"


def describe_screen(study: xarray.Dataset, shown: int = 20) -> str:
    """Rank a screen's founders in a table, and give the best as an experiment file takes it."""
    ranking, last = ancestors(study), study.sizes["generation"] - 1
    heads = ("rank", "candidate", f"alive at {last}", "ever alive", "fertility", "mutation rate")
    lines = ["".join(f"{head:>14}" for head in heads)]
    for rank in range(min(shown, ranking.sizes["variant"])):
        own = ranking.isel(variant=rank)
        counts = (rank + 1, own.variant + 1, own.descendants, own.total)
        means = f"{float(own.mean_fertility):>14.3f}{float(own.mean_mutation_rate):>14.2f}"
        lines.append("".join(f"{int(count):>14,}" for count in counts) + means)
    # Many genotypes decode to one source, and they mutate differently, so only the bits identify the winner.
    comments = [f"# {line}".rstrip() for line in ranking.source.values[0].split("\n")]
    bits = "".join(map(str, ranking.variant_genotype.values[0]))
    return "\n".join(
        [*lines, "", "The best, as an experiment file takes it:", "", *comments, f'ancestors = ["{bits}"]']
    )
