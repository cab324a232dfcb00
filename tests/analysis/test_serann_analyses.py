"""Each analysis recovers what was planted in a synthetic archive."""

import shutil
import tomllib
from itertools import combinations

import dask
import numpy as np
import pytest
import scipy
import statsmodels.api as sm
import xarray
from scipy.spatial.distance import pdist
from statsmodels.stats.multitest import multipletests

import evolarium
from evolarium.analysis import serann
from evolarium.analysis.serann.summary import describe_screen
from evolarium.archive import writer
from tests.analysis.synthetic import ANCESTOR, RIBOSOME, add_assay, wright_fisher, write

LETHAL, HARMFUL, FIRST, SECOND, MUTATOR, HOT = range(6)
SHARES = np.zeros(100)
SHARES[:10] = np.array([1, 1, 1, 1, 1, 3, 0.5, 0.5, 0.5, 0.5]) / 10
NOISE = 0.008


def develop(alleles, rng):
    fertility = 0.8 - 0.2 * alleles[:, HARMFUL] + 0.03 * alleles[:, FIRST] * alleles[:, SECOND]
    rate = 0.2 * 3.0 ** alleles[:, MUTATOR] * rng.lognormal(0, 0.1, len(alleles))
    return (fertility + rng.normal(0, NOISE, len(alleles))) * (1 - alleles[:, LETHAL]), 0.9, rate


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    """Only the dead are selected against. The archive has many chunks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "_CHUNK_BYTES", 500_000)
        return write(tmp_path_factory.mktemp("drift"), 300, 101, develop, wright_fisher(SHARES, selection=0))


@pytest.fixture(scope="module")
def study(drifting):
    return serann.study(evolarium.open(drifting))


@pytest.fixture(scope="module")
def alleles(study):
    return study.genotype.values ^ ANCESTOR


def test_the_catalogue_holds_every_genotype_once(study):
    ids, bits = study.genotype_id.values, study.variant_genotype.values
    assert len(study.viable.chunks[0]) > 5
    np.testing.assert_array_equal(bits[ids], study.genotype)
    assert len(np.unique(bits, axis=0)) == len(bits)
    groups = study[["fertility", "genotype_id"]].to_dataframe().reset_index().groupby("genotype_id")
    np.testing.assert_allclose(study.mean_fertility, groups.fertility.mean())
    np.testing.assert_allclose(study.sd_fertility, groups.fertility.std(), atol=1e-7)
    np.testing.assert_array_equal(study.first_generation, groups.generation.min())
    np.testing.assert_allclose(study.peak_frequency, groups.generation.agg(lambda g: g.value_counts().max() / 300))


@pytest.mark.parametrize(
    "name",
    [
        "adaptation",
        "allele_frequencies",
        "genotype_frequencies",
        "diversity",
        "births",
        "robustness",
        "fitness_effects",
        "site_mutation_rates",
    ],
)
def test_an_analysis_reads_nothing_until_it_is_asked(study, name):
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("it computed")):
        result = getattr(serann, name)(study)
    assert all(variable.chunks for variable in result.data_vars.values()) and result.basis == "the run"


def test_trends(study, alleles):
    living = alleles[..., LETHAL] == 0
    means = serann.adaptation(study).compute()
    fitness = 0.9 * (0.8 - 0.2 * alleles[..., HARMFUL] + 0.03 * alleles[..., FIRST] * alleles[..., SECOND]) * living
    np.testing.assert_allclose(means.fitness, fitness.mean(axis=1), atol=0.002)
    rates = np.average(0.2 * 3.0 ** alleles[..., MUTATOR], axis=1, weights=living)
    np.testing.assert_allclose(means.mutation_rate, rates, rtol=0.04)
    # A sum of rare flips, while there are few mutators.
    assert float(means.dispersion[1:5].mean()) == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(serann.allele_frequencies(study).frequency, alleles.mean(axis=1))
    np.testing.assert_allclose(
        serann.genotype_frequencies(study, [0]).frequency[:, 0], (~alleles.any(axis=2)).mean(axis=1)
    )


def test_diversity_is_over_pairs(study, alleles):
    found, distances = serann.diversity(study).isel(generation=50).compute(), pdist(alleles[50], "cityblock")
    sources = np.unique(RIBOSOME.decode(alleles[50] ^ ANCESTOR), return_inverse=True)[1]
    assert (
        found.genotype_richness == len(np.unique(alleles[50], axis=0)) > found.phenotype_richness == sources.max() + 1
    )
    expected = [distances.mean(), (distances > 0).mean(), (pdist(sources[:, None]) > 0).mean()]
    np.testing.assert_allclose([found.site_diversity, found.genotype_diversity, found.phenotype_diversity], expected)


def test_mutation_rate_by_site(study):
    rates = serann.site_mutation_rates(study).compute()
    np.testing.assert_allclose(rates.rate / rates.rate.sum(), SHARES, rtol=0.12)
    assert (rates.forward + rates.back).sum() == study.n_mutations.sum()
    assert rates.back[LETHAL] == 0 < rates.back[HOT]


def test_fitness_effects_and_noise(study):
    effects = serann.fitness_effects(study, windows=4, single=True).compute()
    mutants, clones = effects["count"].sum("window")
    assert effects.window.values.tolist() == [1, 26, 51, 76]
    assert mutants.sum() == (study.n_mutations == 1).sum()
    np.testing.assert_allclose(effects.share.sel(kind="mutant", effect="lethal"), 0.1, atol=0.025)
    assert float(mutants.sel(ratio=slice(0.1, 0.88)).idxmax()) == pytest.approx(0.75, abs=0.011)
    assert clones.sel(ratio=slice(0.94, 1.06)).sum() > 0.999 * clones.sum() > 15_000


def test_robustness_is_eq_5_and_clones_show_the_noise(study):
    robustness = serann.robustness(study).compute()
    pairs = serann.births(study).compute()
    from_ancestor = (pairs.parent_id == 0) & (study.n_mutations > 0)
    change = abs(study.fitness.values[from_ancestor.values] - 0.72).mean()
    assert change == pytest.approx(0.1 * 0.72 + 0.1 * 0.18, abs=0.03)
    np.testing.assert_allclose(1 - robustness.by_variant[:, 0], [change, 0.9 * NOISE * (2 / np.pi) ** 0.5], atol=5e-4)
    np.testing.assert_allclose(
        robustness.robustness[0], np.nanmean(robustness.by_variant[0].values[study.genotype_id], 1)
    )


def test_neutral_mutants_of_noisy_parents_look_like_clones(tmp_path):
    """A training that went badly has both low survival and many mutants. That must not read as a benefit."""

    def noisy(alleles, rng):
        bad = rng.random(len(alleles)) < 0.2
        return 0.9, np.where(bad, 0.5, 1.0), np.where(bad, 0.5, 0.001)

    shares = np.repeat([1 / 4, 0], [4, 96])
    study = serann.study(evolarium.open(write(tmp_path, 300, 60, noisy, wright_fisher(shares))))
    mutants, clones = serann.robustness(study).robustness.mean("generation").values
    assert mutants == pytest.approx(clones, abs=0.01) and clones < 0.87
    pairs = serann.births(study)
    np.testing.assert_allclose((pairs.after / pairs.before).mean(["generation", "individual"]), 1, atol=0.02)


def test_epistasis_finds_the_planted_pair_and_agrees_with_statsmodels(study):
    # The harmful allele's large effect is noise to every other pair, so that pair is found among those without it.
    healthy = study.isel(variant=(study.variant_genotype[:, HARMFUL] == ANCESTOR[HARMFUL]).values)
    found = serann.epistasis(healthy, viable_only=True)
    assert found.coefficient[FIRST, SECOND] == pytest.approx(0.03, abs=0.003)
    assert np.argwhere(found.q.values < 0.01).tolist() == [[FIRST, SECOND], [SECOND, FIRST]]

    ours, x, tests = serann.epistasis(study), (study.variant_genotype.values ^ ANCESTOR).astype(float), []
    for i, j in combinations(range(10), 2):
        design = np.column_stack([np.ones(len(x)), x[:, i], x[:, j], x[:, i] * x[:, j]])
        full, additive = (sm.OLS(study.mean_fertility.values, columns).fit() for columns in (design, design[:, :3]))
        tests.append([full.params[3], *full.compare_lr_test(additive)[:2]])
    pairs = np.triu_indices(10, 1)
    expected = [*np.transpose(tests), multipletests(np.transpose(tests)[2], method="fdr_bh")[1]]
    np.testing.assert_allclose(
        [ours[name].values[pairs] for name in ("coefficient", "statistic", "p", "q")], expected, rtol=1e-6, atol=1e-9
    )
    assert ours.coefficient.count() == 90


def test_mutators_and_phenotypic_variation(study):
    steps, carries = serann.mutators(study), (study.variant_genotype.values ^ ANCESTOR)[:, MUTATOR].astype(int)
    truth = np.array(["neither", "mutator", "anti-mutator"])[carries[steps.mutant] - carries[steps.parent]]
    assert (steps.kind[truth != "neither"] == truth[truth != "neither"]).all()
    assert (steps.kind[truth == "neither"] != "neither").mean() < 0.05
    assert float(steps.fold[truth == "mutator"].median()) == pytest.approx(0.61 / 0.21, rel=0.03)
    assert float(serann.phenotypic_variation(study, 30).sd_fertility.mean()) == pytest.approx(NOISE, rel=0.03)


def test_an_assay_is_used_and_named(drifting, study, tmp_path):
    path = shutil.copytree(drifting, tmp_path / "copy")
    scanned = ANCESTOR ^ np.eye(100, dtype=np.uint8)
    add_assay(path, np.unique([*study.variant_genotype.values, *scanned], axis=0), 25, develop)
    tree = evolarium.open(path)
    assayed, assay = serann.study(tree), tree["assay"].to_dataset(inherit=False)
    assert (assayed.n_trainings == study.n_trainings + 25).all()
    assert "an assay of" in serann.epistasis(assayed).basis
    robustness = serann.robustness(assayed).compute()
    noise = 0.9 * NOISE * (2 / 25) ** 0.5 * (2 / np.pi) ** 0.5
    assert robustness.basis == "the assay" and 1 - robustness.by_variant[1].mean() == pytest.approx(noise, rel=0.15)
    assert float(serann.mutagen_effect(assay).fold) == pytest.approx(2) and serann.mutagen_effect(assay).p < 1e-9
    scan = serann.scans(assay).squeeze()
    np.testing.assert_allclose(scan.effect, [0, 0.75, *[1] * 98], atol=0.015)
    np.testing.assert_array_equal(scan.synonymous, np.array(RIBOSOME.decode(scanned)) == RIBOSOME.decode([ANCESTOR])[0])


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Twenty individuals. Individual i has the parent i // 2 in the generations of a sweep, and else i."""

    def changes_source(background, site):
        return len(set(RIBOSOME.decode([background, background ^ (np.arange(100) == site)]))) > 1

    def with_sites(*sites):
        return ANCESTOR ^ np.isin(range(100), sites)

    driver, rider, soft = next(
        (a, b, c)
        for a in range(100)
        for b in range(a + 1, 100)
        if changes_source(with_sites(b), a) and not changes_source(with_sites(a), b)
        for c in range(b + 1, 100)
        if changes_source(with_sites(a, b), c)
    )
    births = {3: [(0, driver), (0, rider), (19, soft)], 20: [(0, soft)], 21: [(2, soft)]}

    def breed(generation, fertility, rate, rng):
        flips = np.zeros((20, 100), bool)
        for place in births.get(generation + 1, []):
            flips[place] = True
        return np.arange(20) // (2 if 3 <= generation < 8 or 20 <= generation < 24 else 1), flips

    path = write(tmp_path_factory.mktemp("swept"), 20, 30, lambda a, rng: (0.5 + 0.1 * a[:, driver], 1, 0.1), breed)
    return serann.study(evolarium.open(path)), (driver, rider, soft)


def test_sweeps_their_origins_and_a_hitchhiker(swept):
    study, (driver, rider, soft) = swept
    expected = {
        "site": [driver, rider, soft],
        "origin": [3, 3, 20],
        "fixed": [8, 8, 24],
        "time": [5, 5, 4],
        "synonymous": [False, True, False],
        "hitchhiker": [False, True, False],
        "swept_with": [-1, driver, -1],
        "n_origins": [1, 1, 2],
        "n_arisen": [1, 1, 3],
        "lost": [False] * 3,
        "kind": ["hard sweep", "hard sweep", "soft sweep"],
        "event": [0, 0, 1],
    }
    found = serann.fixations(study)
    assert {name: found[name].values.tolist() for name in expected} == expected
    np.testing.assert_allclose(found.relative_fitness, [0.6 / 0.505, 0.6 / 0.505, 1])


def test_the_line_of_descent_and_the_clones(swept):
    study, (driver, rider, soft) = swept
    line = serann.line_of_descent(study)
    assert line.generation.values.tolist() == [0, 3, 20]
    assert line.sites.values.tolist() == ["", f"{driver} {rider}", str(soft)]
    before, after = (set(source.split("\n")) for source in line.source.values[1:])
    assert set(line["diff"].values[2].split("\n")) == {f"- {x}" for x in before - after} | {
        f"+ {x}" for x in after - before
    }

    clones = serann.clones(study)
    assert (clones.origin.values.tolist(), clones.descends.values.tolist()) == ([0, 3, 3, 20, 21], [-1, 0, 0, 1, 1])
    np.testing.assert_allclose(
        clones.frequency[[5, 22, 29]] * 20, [[16, 4, 0, 0, 0], [0, 14, 0, 4, 2], [0, 0, 0, 16, 4]]
    )
    xarray.testing.assert_allclose(serann.clones(study, most=2).frequency.sum("clone"), clones.frequency.sum("clone"))


def test_the_screen_ranks_founders_by_living_descendants(tmp_path):
    founders = ANCESTOR ^ np.eye(100, dtype=np.uint8)[[LETHAL, HARMFUL, HOT]]
    path = write(tmp_path, 90, 6, develop, wright_fisher(SHARES * 0), founders)
    ranking = serann.ancestors(serann.study(evolarium.open(path)))
    assert ranking.variant.values.tolist() == [2, 1, 0]
    assert (ranking.descendants.sum(), ranking.total[-1]) == (90, 0)

    winner = describe_screen(serann.study(evolarium.open(path))).split("takes it:\n\n")[1]
    assert tomllib.loads(winner) == {"ancestors": ["".join(map(str, founders[2]))]}
    assert [line[2:] for line in winner.split("\n")[:-1]] == RIBOSOME.decode(founders)[2].split("\n")


def test_mutation_pressure_is_not_a_soft_sweep(tmp_path):
    def develop(alleles, rng):
        return 0.9, 1, np.where(alleles[:, HOT], 0, 0.5)

    path = write(tmp_path, 100, 12, develop, wright_fisher(np.arange(100) == HOT))
    found = serann.fixations(serann.study(evolarium.open(path))).squeeze()
    assert (found.site, found.kind) == (HOT, "mutation pressure") and found.n_origins > 10
    assert float(found.by_mutation) == pytest.approx(1, abs=0.2)


def test_a_diverse_start_sorts_the_founders_alleles_and_roots_the_winner(tmp_path):
    """Every offspring is a mutant, so the winning founder has no more unmutated descendants than any other."""
    founders = ANCESTOR ^ np.eye(100, dtype=np.uint8)[20:60]

    def breed(generation, fertility, rate, rng):
        return np.full(40, 30), np.eye(100, dtype=bool)[60:]

    study = serann.study(evolarium.open(write(tmp_path, 40, 2, lambda a, rng: (0.9, 1, 1.0), breed, founders)))
    found = serann.fixations(study)
    assert (found.site.values.tolist(), found.kind.values.tolist()) == ([50], ["standing variation"])
    clones = serann.clones(study, most=2)
    np.testing.assert_array_equal(clones.frequency.sel(clone=clones.variant == 30).squeeze(), [1 / 40, 1])


def test_lethality_of_single_mutants_stays_as_the_mutation_rate_falls(tmp_path):
    """A fifth of the sites are lethal throughout, while the mutation rate falls from 4 to 0.5."""

    def breed(generation, fertility, rate, rng):
        return wright_fisher(np.full(100, 0.01))(
            generation, fertility, np.full(200, 4 if generation < 10 else 0.5), rng
        )

    path = write(tmp_path, 200, 21, lambda alleles, rng: (0.9 * ~alleles[:, :20].any(axis=1), 1, 1.0), breed)
    study = serann.study(evolarium.open(path))
    lethal = serann.effect_shares(serann.mutant_births(study), windows=2).sel(effect="lethal")
    anys, singles = lethal.sel(mutations="any"), lethal.sel(mutations="one")
    assert anys.low[0] > anys.high[1] and anys.mean_mutations[0] > 3 * anys.mean_mutations[1]
    assert (singles.low < 0.2).all() and (singles.high > 0.2).all()
    assert singles["count"].sum() == ((study.n_mutations == 1) & ~study.viable).sum()


def test_the_shares_of_effects_agree_with_their_histogram(study):
    shares = serann.effect_shares(serann.mutant_births(study), windows=7)
    for mutations, single in (("any", False), ("one", True)):
        expected = serann.fitness_effects(study, 7, single).share.sel(kind="mutant", drop=True)
        xarray.testing.assert_allclose(shares.share.sel(mutations=mutations, drop=True), expected.compute())


def catalogue(alleles, **traits):
    """A study that has only its catalogue, with ten trainings of each genotype and a source of its own."""
    count = len(alleles)
    tens = dict.fromkeys(["n_trainings", "n_viable", "n_individuals"], 10)
    columns = tens | {"n_assay_trainings": 0, "variant_phenotype": np.arange(count)} | traits
    study = xarray.Dataset({name: ("variant", np.broadcast_to(each, count)) for name, each in columns.items()})
    return study.assign(variant_genotype=(("variant", "site"), alleles), ancestral=("site", 0 * alleles[0]))


def test_shuffling_removes_epistasis():
    rng = np.random.default_rng(0)
    alleles = rng.integers(2, size=(2000, 12))
    # The square of a sum makes every pair interact positively.
    study = catalogue(alleles, mean_fertility=0.005 * (alleles.sum(axis=1) - 6) ** 2)
    found, null = serann.epistasis(study), serann.shuffled_epistasis(study, 40)
    assert found.n_tested == 66 and found.positive > 0.85 > null.positive.max()
    assert float(null.positive.mean()) == pytest.approx(0.5, abs=0.03) and (null.n_significant == 0).mean() > 0.85

    shuffled = study.assign(mean_fertility=("variant", np.random.default_rng(0).permutation(study.mean_fertility)))
    assert serann.epistasis(shuffled).positive == null.positive[0]


@pytest.mark.parametrize(("both", "sign"), [(0.4, True), (0.95, False)])
def test_two_sites(both, sign):
    rng = np.random.default_rng(0)
    alleles = rng.integers(2, size=(200, 5))
    combination = 2 * alleles[:, 3] + alleles[:, 1]
    planted = np.array([0.6, 0.7, 0.8, both])
    fitness = planted[combination] + rng.normal(0, 0.02, 200)
    rates = {"mean_survival_rate": np.where(np.arange(200) < 9, np.nan, 0.5), "mean_mutation_rate": combination}
    study = catalogue(alleles, mean_fitness=fitness, mean_fertility=0.9, **rates)

    table = serann.two_sites(study, 3, 1)
    groups = [fitness[combination == each] for each in range(4)]
    assert table.combination.values.tolist() == ["w3/w1", "w3/m1", "m3/w1", "m3/m1"]
    assert table.sign_epistasis == sign and (table.n_trainings == 10 * np.bincount(combination)).all()
    np.testing.assert_allclose([table.mutation_rate, table.survival_rate], [range(4), [0.5] * 4])
    np.testing.assert_allclose(table.fitness_error, [scipy.stats.sem(group) for group in groups])
    np.testing.assert_allclose(table.effect, [[0.2, both - 0.7], [0.1, both - 0.8]], atol=0.015)
    expected = scipy.stats.ttest_ind(groups[3], groups[2], equal_var=False).pvalue
    np.testing.assert_allclose(table.p.sel(site=1, background="mutant"), expected, rtol=1e-4)

    lacking = serann.two_sites(study.isel(variant=combination < 3), 3, 1)
    assert not lacking.sign_epistasis and lacking.fitness[3].isnull()
    for sites, message in (((1, 1), "must differ"), ((1, 5), "no site 5")):
        with pytest.raises(ValueError, match=message):
            serann.two_sites(study, *sites)


def test_variation_against_fitness_agrees_with_scipy():
    rng = np.random.default_rng(0)
    fitness = rng.uniform(0.5, 0.9, 60)
    spreads = {"sd_fertility": 0.02 * fitness + rng.normal(0, 0.001, 60), "sd_survival_rate": rng.uniform(0, 0.2, 60)}
    study = catalogue(np.zeros((60, 2)), mean_fitness=fitness, sd_mutation_rate=0, **spreads)
    found = serann.variation_against_fitness(study)
    method = scipy.stats.PermutationMethod(9999, rng=rng)
    expected = [scipy.stats.pearsonr(spread, fitness, method=method) for spread in spreads.values()]
    np.testing.assert_allclose(found.r, [each.statistic for each in expected])
    np.testing.assert_allclose(found.p, [each.pvalue for each in expected], atol=0.03)
    assert found.p[0] == 1e-4 and found.low[0] > 0.8 and found.low[1] < 0 < found.high[1]
    xarray.testing.assert_identical(found, serann.variation_against_fitness(study))


def test_the_mutagen_effect_goes_with_accuracy_and_counts_a_source_once():
    rng = np.random.default_rng(0)
    accuracy, rate = rng.uniform(0.7, 0.95, 20), rng.uniform(0.1, 0.2, 20)
    on_noise = rate + accuracy + rng.normal(0, 0.1, 20)
    columns = {"fertility": accuracy, "mutation_rate": rate, "mutation_rate_on_noise": on_noise, "viable": rate > 0}
    assay = xarray.Dataset({name: (("assayed", "training"), each[:, None]) for name, each in columns.items()})
    assay = assay.assign(source_hash=("assayed", np.arange(20))).isel(assayed=[*range(20), *[0] * 30])

    found, expected = serann.mutagen_effect(assay), scipy.stats.pearsonr(on_noise - rate, accuracy)
    np.testing.assert_allclose(
        [found.r, found.r_p, found.r_low, found.r_high, found.p],
        [*expected, *expected.confidence_interval(), scipy.stats.ttest_rel(on_noise, rate).pvalue],
    )
    assert found.n_sources == 20 and found.fold_low < on_noise.sum() / rate.sum() < found.fold_high
