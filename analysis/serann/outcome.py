"""What a run's summary and its report both say of it: whether it melted down or froze, and whether clones shared."""

import numpy as np
import xarray

from .catalogue import pack, with_trained

# In a shorter run, an early dip cannot be told from a meltdown, nor a slow start from freezing.
FEWEST_GENERATIONS = 10
# A run has melted down if it ends below this share of its best generation's fitness, at this mutation rate or more.
MELTDOWN_FITNESS = 0.5
MELTDOWN_RATE = 1.0
# A run has frozen if one genotype has this share of so many last generations, with a mutation rate below this.
FROZEN_SHARE = 0.99
FROZEN_GENERATIONS = 5
FROZEN_RATE = 0.01


def end_length(generations: int) -> int:
    """Return how many generations make up "the end" of a run: its last tenth, and at least one."""
    return max(1, generations // 10)


def describe_outcome(run: xarray.Dataset, means: xarray.Dataset) -> list[str]:
    """Return a sentence if the run melted down or froze into one clone, and otherwise none.

    `means` has the mean `fitness`, `mutation_rate` and share `viable` of each generation, as `adaptation` gives them.
    """
    fitness, lived = means.fitness.values, means.viable.values > 0
    if not lived.any():
        return []
    rates = means.mutation_rate.values[lived]
    rate = rates[-end_length(len(rates)) :].mean()
    if not lived[-1]:
        if rate >= MELTDOWN_RATE:
            return [f"This run melted down: it died out while its mutation rate was {rate:.1f} a genome."]
        return []
    if len(fitness) < FEWEST_GENERATIONS:
        return []

    final = fitness[-end_length(len(fitness)) :].mean()
    if final < MELTDOWN_FITNESS * fitness.max() and rate >= MELTDOWN_RATE:
        return [
            f"This run melted down: mean fitness fell from {fitness.max():.2f} at its best to {final:.2f} at the end, "
            f"while the mutation rate stayed high, at {rate:.1f} a genome."
        ]

    rate = rates[-FROZEN_GENERATIONS:].mean()
    if rate < FROZEN_RATE:
        _, counts = np.unique(pack(run.genotype[-FROZEN_GENERATIONS:].values), return_counts=True)
        if (share := counts.max() / counts.sum()) >= FROZEN_SHARE:
            return [
                f"This run froze into one clone: one genotype made up {share:.0%} of its last {FROZEN_GENERATIONS} "
                f"generations, and at {rate:.3f} mutations a genome there is next to nothing new to select."
            ]
    return []


def describe_sharing(run: xarray.Dataset) -> list[str]:
    """Return a sentence if clones shared trainings, and otherwise none."""
    trained = with_trained(run).trained
    count = int(trained.sum())
    if count == trained.size and run.attrs.get("settings", {}).get("clones") != "shared":
        return []
    return [
        f"Clones shared trainings: {count:,} of {trained.size:,} individuals ({count / trained.size:.1%}) had one of "
        "their own. That is an approximation to the paper's method, which trains everyone."
    ]
