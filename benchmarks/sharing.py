"""What sharing trainings saves, and how far it moves a run's results, where trainings cost nothing.

One genotype of a run is really trained many times. In a toy population, every training is then a draw from those:
it brings their error in fertility, and their pool of copying errors. Each site of the toy has its own effect on
fertility and on the mutation rate, and each genotype makes its errors at sites of its own.

A real training that copies badly makes the same few errors again and again. The toy runs both with those pools, and
with each error moved to a random site, which leaves every training's mutation rate as it was.
"""

import argparse
from typing import NamedTuple

from evolarium.mpi import launch

launch.one_thread()

import numpy as np

import evolarium
from evolarium.analysis.serann import study
from evolarium.model import serann
from evolarium.model.serann.sharing import Ledger

SITES = 100
MEASURES = ("fewer trainings", "gain in fitness, %", "mutations a birth", "fixations", "richness")


class Bank(NamedTuple):
    """Each training's fertility over the mean, and the (training, offspring, site) errors of its pool."""

    fertility: np.ndarray
    errors: np.ndarray


def real_trainings(archive, count):
    """Of a run's commonest genotype."""
    tree = evolarium.open(archive)
    run = study(tree)
    genotype = run.variant_genotype.values[run.n_individuals.values.argmax()]
    ribosome = serann.Ribosome(run.ribosome.values.tobytes())
    protocol = serann.Protocol(**tree.attrs["settings"]["development"] | {"precision": "float32"})
    developer = serann.Developer(ribosome, protocol)
    (source,) = ribosome.decode([genotype])
    seeds = np.random.SeedSequence(0).spawn(count)
    adults = [developer.develop([serann.Individual(source, genotype, seed)])[0] for seed in seeds]
    fertility = np.array([adult.fertility for adult in adults])
    errors = [np.repeat(adult.pool.genotypes() != genotype, adult.pool.counts, axis=0) for adult in adults]
    return Bank(fertility / fertility.mean(), np.array(errors))


def evolve(bank, shared, scattered, seed, population=1000, generations=300):
    """The `MEASURES` of one run. Its seed gives the effects of the sites, whether or not clones share."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(["lethal", "neutral", "other"], SITES, p=[0.2, 0.3, 0.5])
    on_fertility = np.select([kind == "lethal", kind == "other"], [-50, rng.normal(-0.01, 0.015, SITES)])
    on_rate = (kind == "other") * rng.normal(0, 0.3, SITES)
    shifts = rng.integers(SITES, size=SITES)

    genotypes, ledger = np.zeros((population, SITES), bool), Ledger()
    draws = rng.integers(len(bank.fertility), size=(generations, population))
    trainings, mutations, richness, fitness, fixed = 0, 0, [], [], np.zeros(SITES, bool)
    for generation in range(generations):
        drawn, own = draws[generation], np.ones(population, bool)
        if shared:
            born, index = np.array(ledger.assign(generation, genotypes)).T
            drawn, own = draws[born, index], (born == generation) & (index == np.arange(population))
        fertility, rate, shift = np.array([on_fertility, on_rate, shifts]) @ genotypes.T
        trainings += np.sum(own & (fertility > -40))
        fitness.append(np.exp(fertility).mean())
        richness.append(len(np.unique(np.packbits(genotypes, axis=1).view("V13"))))
        fixed |= genotypes.mean(axis=0) >= 0.9

        weights = np.exp(fertility) * bank.fertility[drawn]
        parents = np.repeat(np.arange(population), rng.multinomial(population, weights / weights.sum()))
        child, site = np.nonzero(bank.errors[drawn[parents], rng.integers(bank.errors.shape[1], size=population)])
        # An anti-mutator corrects some of the errors.
        kept = rng.random(len(child)) < np.exp(rate[parents[child]])
        site = rng.integers(SITES, size=len(site)) if scattered else (site + shift[parents[child]].astype(int)) % SITES
        genotypes = genotypes[parents]
        genotypes[child[kept], site[kept]] ^= True
        mutations += kept.sum()
    births, gain = population * generations, 100 * (np.mean(fitness[-generations // 10 :]) - 1)
    return births / trainings, gain, mutations / births, fixed.sum(), np.mean(richness)


def compare(bank, scattered, seeds, **size):
    """Arrays (replicate, measure): with everyone trained, and with sharing."""
    return [np.array([evolve(bank, shared, scattered, seed, **size) for seed in seeds]) for shared in (False, True)]


def mean_and_error(values):
    return f"{values.mean():.3g} ± {values.std(ddof=1) / len(values) ** 0.5:.2g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", default="archive/reference/serann-small")
    parser.add_argument("--trainings", type=int, default=400)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    bank = real_trainings(options.archive, options.trainings)
    rates = bank.errors.sum(axis=2).mean(axis=1)
    print(
        f"Fertility has an SD of {bank.fertility.std():.1%}. The mutation rate has a mean of {rates.mean():.3f}, "
        f"a median of {np.median(rates):.3f} and a 99th percentile of {np.quantile(rates, 0.99):.2f}."
    )
    for scattered in (False, True):
        print("Errors at random sites" if scattered else "Real pools", "Everyone", "Shared", "Difference", sep=" | ")
        everyone, shared = compare(bank, scattered, range(options.seed, options.seed + options.replicates))
        for name, a, b in zip(MEASURES, everyone.T, shared.T, strict=True):
            percent = 100 * (b - a) / abs(a.mean())
            print(name, mean_and_error(a), mean_and_error(b), f"{mean_and_error(percent)}%", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
