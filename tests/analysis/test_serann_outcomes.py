"""Shared trainings count once, and a run's summary and report say how it turned out."""

import numpy as np
import pandas
import pytest
import scipy

import evolarium
from evolarium.analysis import serann
from evolarium.analysis.serann import exports
from evolarium.analysis.serann.findings import findings, measures
from evolarium.analysis.serann.results import Results
from evolarium.analysis.serann.summary import describe_generation, describe_run
from tests.analysis.synthetic import ANCESTOR, add_assay, wright_fisher, write
from tests.evolarium.commands import REFERENCE

NOISE = 0.02
THREE_SITES = np.repeat([1 / 3, 0], [3, 97])


def noisy(alleles, rng):
    """All genotypes are the same, but for the noise of training."""
    return rng.normal(0.8, NOISE, len(alleles)), 1, rng.lognormal(-2, 0.5, len(alleles))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared")
    return evolarium.open(write(path, 200, 60, noisy, wright_fisher(THREE_SITES), share_trained=0.04))


@pytest.fixture(scope="module")
def released():
    """This archive is older than the variable `trained`."""
    tree = evolarium.open(REFERENCE / "serann-small")
    assert "trained" not in tree
    return tree


def test_a_genotype_counts_each_training_once(shared):
    study = serann.study(shared)
    everyone = study[["fertility", "log_mutation_rate", "genotype_id", "trained"]].to_dataframe()
    trainings = everyone[everyone.trained].groupby("genotype_id")
    np.testing.assert_array_equal(study.n_individuals, everyone.groupby("genotype_id").size())
    np.testing.assert_array_equal([study.n_trainings, study.n_viable], [trainings.size()] * 2)
    np.testing.assert_allclose(study.mean_fertility, trainings.fertility.mean())
    np.testing.assert_allclose(study.sd_fertility, trainings.fertility.std())
    np.testing.assert_allclose(serann.adaptation(study).fertility, everyone.groupby("generation").fertility.mean())

    steps, rates = serann.mutators(study), dict(list(trainings.log_mutation_rate))
    pairs = zip(steps.parent.values, steps.mutant.values, strict=True)
    p = [scipy.stats.ttest_ind(rates[parent], rates[mutant]).pvalue for parent, mutant in pairs]
    np.testing.assert_allclose(steps.q, scipy.stats.false_discovery_control(p), rtol=1e-3)
    assert steps.basis == f"the run's {everyone.trained.sum()} trainings"


def test_a_clone_is_compared_with_the_other_trainings_of_its_genotype(shared):
    study = serann.study(shared).compute()
    pairs = serann.births(serann.study(shared)).compute()
    before = pairs.before.sel(kind="clone").values
    np.testing.assert_array_equal(np.isfinite(before), study.trained & (study.n_mutations == 0) & (study.parent >= 0))
    assert pairs.after.sel(kind="mutant").count() == (study.n_mutations > 0).sum()

    generation, index = np.argwhere(np.isfinite(before))[-1]
    others = (study.trained & (study.genotype_id == study.genotype_id[generation, index])).values
    others[generation, index] = False
    assert before[generation, index] == pytest.approx(study.fitness.values[others].mean())


def test_a_small_assay_of_a_shared_run_is_named(tmp_path):
    write(tmp_path, 50, 3, noisy, wright_fisher(THREE_SITES), share_trained=0.04)
    add_assay(tmp_path, ANCESTOR[None], 2, noisy)
    assert serann.mutators(serann.study(evolarium.open(tmp_path))).basis.endswith("an assay of 1 of its genotypes")


def test_sharing_is_stated(shared):
    run, results = shared.to_dataset(), Results.of(shared)
    share = f"{float(run.trained.mean()):.1%}"
    for text in (describe_run(run), " ".join(findings(results))):
        assert f"({share}) had one of their own. That is an approximation" in text
    table = {what: ours for what, ours, _ in measures(results)}
    assert table["Individuals with a training of their own"] == share
    # The founders' interval is that of their few trainings, not of 200 individuals.
    low, high = map(float, table["Mean fitness, founders"].strip(")").split("(")[1].split(" to "))
    assert high - low > 2 * (4 * NOISE / 200**0.5)

    row = {name: each.values for name, each in run.isel(generation=5).variables.items()}
    assert describe_generation(row).endswith(f", trained {row['trained'].sum()}")
    assert "trained" not in describe_generation(row | {"trained": np.ones(200, bool)})


@pytest.mark.parametrize("export", [exports.write_individuals, exports.write_alife])
def test_exports_say_who_was_trained(export, shared, released, tmp_path):
    for tree, expected in ((shared, shared["trained"].values.ravel()), (released, True)):
        export(tree.to_dataset(), tmp_path / "table.csv")
        np.testing.assert_array_equal(pandas.read_csv(tmp_path / "table.csv").trained, expected)


def test_an_older_run_trained_everyone_and_its_dip_is_no_meltdown(released):
    study, run = serann.study(released), released.to_dataset()
    np.testing.assert_array_equal(study.n_trainings - study.n_assay_trainings, study.n_individuals)
    for generations in (6, 10, 15, 150):
        text = describe_run(run.head(generation=generations))
        assert not any(word in text for word in ("melted", "froze", "shared"))


def scripted(path, fitness, rate):
    """Write a run of 20 individuals with the given fitness in each generation, and one mutation rate."""
    course = iter(fitness)

    def breed(generation, fertility, rates, rng):
        return wright_fisher(np.full(100, 0.01))(generation, np.ones(20), rates, rng)

    return evolarium.open(write(path, 20, len(fitness), lambda alleles, rng: (next(course), 1, rate), breed))


@pytest.mark.parametrize(
    ("fitness", "rate", "expected"),
    [
        pytest.param(np.linspace(0.9, 0.3, 12), 5.0, ["melted down"], id="meltdown"),
        pytest.param([0.9, 0.5, 0], 5.0, ["melted down"], id="died out"),
        pytest.param([0.9] * 12, 0.0, ["froze into one clone"], id="frozen"),
        pytest.param([0.9, 0.2, 0.2, *[0.8] * 9], 5.0, [], id="recovered"),
        pytest.param(np.linspace(0.9, 0.3, 12), 0.3, [], id="fell at a low rate"),
        pytest.param([0.9, 0.5, 0.2], 5.0, [], id="too short to melt"),
        pytest.param([0.9] * 3, 0.0, [], id="too short to freeze"),
    ],
)
def test_a_meltdown_or_a_frozen_run_is_called_so(fitness, rate, expected, tmp_path):
    tree = scripted(tmp_path, fitness, rate)
    for text in (describe_run(tree.to_dataset()), " ".join(findings(Results.of(tree)))):
        assert [phrase for phrase in ("melted down", "froze into one clone") if phrase in text] == expected


def test_several_genotypes_that_do_not_mutate_are_not_one_clone(tmp_path):
    def breed(generation, fertility, rate, rng):
        return np.arange(4), np.zeros((4, 100), bool)

    write(tmp_path, 4, 12, lambda alleles, rng: (0.9, 1, 0.0), breed, ANCESTOR ^ np.eye(2, 100, dtype=np.uint8))
    assert "froze" not in describe_run(evolarium.open(tmp_path).to_dataset())


def test_the_headline_sets_three_generations_against_the_last_tenth(tmp_path):
    text = describe_run(scripted(tmp_path, [0.3, 0.4, 0.5, *[0.6] * 15, 0.8, 0.9], 0.5).to_dataset())
    assert "from 0.40 in the first 3 generations to 0.85 in the last 2 generations" in text


def test_a_shared_transient_is_not_a_correlation_of_robustness_with_fitness(released):
    """Both crash early in this run and recover together, which is all that their high correlation shows."""
    results = Results.of(released)
    robustness, fitness = results.trends.robustness.sel(kind="mutant").values, results.trends.fitness.values
    table = {what: ours for what, ours, _ in measures(results)}
    settled, throughout = (np.corrcoef(robustness[start:], fitness[start:])[0, 1] for start in (30, 0))
    assert table["Robustness against fitness after the transient, r"].startswith(f"{settled:.2f} (-")
    assert table["The same with the transient"].startswith(f"{throughout:.2f} (")
    dispersion = float(results.trends.dispersion[-15:].median())
    assert table["Median variance over mean of mutations, end"].startswith(f"{dispersion:.2f} (")
    assert len(table) == len(measures(results)), "each row has a name of its own"
