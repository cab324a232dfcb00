"""The commands that study a SeRANN run: assay, ancestors, report and export, and a user's own experiment."""

import json
import os
import re
import shutil
import signal
import subprocess
import tomllib

import alifedata_phyloinformatics_convert as apc
import numpy as np
import pandas
import pytest
import tskit
import xarray
from distributed import LocalCluster

import evolarium
from evolarium.analysis.serann.findings import measures
from evolarium.analysis.serann.results import Results
from evolarium.archive.reader import read_root
from evolarium.cli import execute
from evolarium.model import serann
from tests.analysis.synthetic import ANCESTOR, wright_fisher, write
from tests.evolarium.commands import EVOLARIUM, REFERENCE, TINY, assert_identical, command, tiny, wait_for

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

FOUNDER = serann.Ribosome.default().genotype_of(TINY["ancestors"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    command(tiny(out, ranks=1, generations=3))
    return out


def test_an_assay_resumes_shares_trainings_and_outlives_an_extension(run, tmp_path):
    mutants = FOUNDER ^ np.eye(100, dtype=np.uint8)
    sources = np.array(serann.Ribosome.default().decode([FOUNDER, *mutants]))
    synonym = "".join(map(str, mutants[sources[1:] == sources[0]][0]))
    whole, killed, alone = (shutil.copytree(run, tmp_path / name) for name in ("whole", "killed", "alone"))
    options = ["--genotypes", "ancestor", synonym, "top:3", "--trainings=24", "--offspring=30"]

    assert "4 of 4 genotypes are still to assay. They take" in command(["assay", whole, *options, "--ranks=2"]).stdout
    with subprocess.Popen([EVOLARIUM, "assay", killed, *options, "--ranks=1"], stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: read_root(killed)["attributes"].get("assays", {}).get("assay", {}).get("done"))
        process.send_signal(signal.SIGKILL)
    assert xarray.open_zarr(killed, group="assay").sizes["assayed"] < 4
    command(["assay", killed, *options, "--ranks=1"])
    assert_identical(whole, killed)

    assay = xarray.open_zarr(whole, group="assay").compute()
    own = evolarium.assay(alone, ranks=1, genotypes=synonym, trainings=24, offspring=30)["assay"]
    xarray.testing.assert_equal(own.to_dataset(inherit=False), assay.isel(assayed=[1]))
    assert assay.source_hash[0] == assay.source_hash[1] and assay.fertility[0].std() > 0
    np.testing.assert_allclose(assay.site_rate.sum("site")[0], assay.mutation_rate[0].mean())
    founders = xarray.open_zarr(run).isel(generation=0).compute()
    for name in ("fertility", "mutation_rate"):
        assert abs(assay[name][0].mean() - founders[name].mean()) < 4 * assay[name][0].std() * (1 / 24 + 1 / 7) ** 0.5
    assert (assay.mutation_rate_on_noise[0] != assay.mutation_rate[0]).any()

    command(tiny(whole, ranks=1, generations=4))
    xarray.testing.assert_identical(xarray.open_zarr(whole, group="assay"), assay)
    assert execute(["assay", str(whole), "--trainings=3", "--ranks=1"]) == 2
    assert execute(["report", str(whole)]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--genotypes=best", "names no genotypes"),
        ("--genotypes=9:0", "no individual 9:0"),
        ("--genotypes=10", "write top:N"),
        ("--trainings=0", "trainings should be greater"),
        ("--name=../a", "name"),
        ("--images=absent.npz", "cannot read the images"),
    ],
)
def test_a_bad_assay_is_refused_and_changes_nothing(run, options, message, capsys):
    before = read_root(run)
    assert execute(["assay", str(run), options, "--ranks=1"]) == 2
    assert message in capsys.readouterr().err and read_root(run) == before


def test_a_dry_run_counts_one_training_for_each_viable_source_of_a_scan(run, capsys):
    sources = set(serann.Ribosome.default().decode(FOUNDER ^ np.eye(101, 100, dtype=np.uint8)))
    trainings = 50 * sum(serann.is_viable(source, max_parameters=400_000) for source in sources)
    assert execute(["assay", str(run), "--scan=ancestor", "--dry-run", "--ranks=1"]) == 0
    assert f"101 of 101 genotypes are still to assay. They take {trainings:,} trainings" in capsys.readouterr().out
    assert "assay" not in evolarium.open(run)


def test_the_screen_prints_a_viable_winner(tmp_path):
    options = tiny(tmp_path, ranks=1, population=4, generations=2)[2:]
    printed = command(["ancestors", "--candidates=3", *options]).stdout
    assert len(re.findall(r"^ +\d +\d +\d+ +\d+ ", printed, re.MULTILINE)) == 3
    (winner,) = tomllib.loads(printed.split("takes it:")[1])["ancestors"]
    ribosome = serann.Ribosome(evolarium.open(tmp_path)["ribosome/file"].values.tobytes())
    assert serann.is_viable(ribosome.decode([ribosome.read_bits(winner)])[0])


def test_other_images_with_mutation_imposed(tmp_path):
    """Three classes of colour image, sorted by class."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 200)
    pixels = rng.integers(100, size=(600, 9, 12, 3)) + 150 * np.eye(3, dtype=int)[labels, None, None]
    np.savez(tmp_path / "mine.npz", images=pixels.astype(np.uint8), labels=labels)
    development = {"examples": 500, "evaluation_examples": 100, "batch_size": 20, "mutation_rate": 2}
    settings = {"population": 4, "generations": 2, "images": tmp_path / "mine.npz", "development": development}
    tree = evolarium.run("serann-demo", tmp_path / "out", ranks=1, **settings)
    assert tree["images/shape"].values.tolist() == [9, 12, 3, 3]
    assert tree["fertility"][0].min() > 0.9
    assert float(tree["mutation_rate"].mean()) == pytest.approx(2, abs=0.3)
    assay = ["assay", str(tmp_path / "out"), "--ranks=1", "--dry-run"]
    assert [execute(assay), execute([*assay, f"--images={tmp_path / 'mine.npz'}"])] == [2, 0]
    assert execute(["report", str(tmp_path / "out")]) == 0


def simulated(path, size, generations, fertility=0.9, rate=1.0):
    def breed(generation, fertility, rates, rng):
        return wright_fisher(np.full(100, 0.01))(generation, fertility + 1e-9, np.full(size, rate), rng)

    return write(path, size, generations, lambda alleles, rng: (fertility, 1, rate), breed)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("shape", "finding"),
    [((1, 1), "No mutant allele"), ((5, 4, 0.9, 0.0), "No mutant allele"), ((3, 1, 0.0), "3 networks evolved")],
    ids=["one founder", "no mutation", "all dead"],
)
def test_a_run_with_little_in_it_gets_a_sensible_page(shape, finding, tmp_path):
    assert execute(["report", str(simulated(tmp_path, *shape))]) == 0
    text = re.sub(r'src="[^"]*"', "", (tmp_path / "report.html").read_text())
    assert finding in text and not re.search(r"\bnan\b", text)


def test_a_measure_that_stops_early_is_not_given_for_the_end(tmp_path):
    def develop(alleles, rng):
        return 0.9, 1, np.where(alleles.any(axis=1), 0.0, 5.0)

    write(tmp_path, 10, 30, develop, wright_fisher(np.full(100, 0.01)))
    assert {name: ours for name, ours, _ in measures(Results.of(evolarium.open(tmp_path)))}["Robustness, end"] == "-"


def test_runs_are_compared_and_figures_saved(run, tmp_path):
    other = simulated(tmp_path / "a <b> $x_$", 10, 30)
    page, figures = tmp_path / "page.html", tmp_path / "figures"
    arguments = ["report", str(run), str(other), f"--out={page}", f"--figures={figures}", "--figure-format=pdf"]
    assert execute(arguments) == 0
    text = page.read_text()
    assert "runs compared" in text and "Settings that differ" in text and "<b>" not in text
    assert [file.read_bytes()[:4] for file in figures.iterdir()] == [b"%PDF"] * text.count("<img")
    assert execute(arguments) == 2


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out = tmp_path_factory.mktemp("page") / "report.html"
    assert execute(["report", str(REFERENCE / "serann-small"), f"--out={out}"]) == 0
    return out


@pytest.mark.long
def test_a_dask_cluster_gives_the_same_page(page, tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        options = [f"--out={tmp_path / 'page.html'}", f"--scheduler={cluster.scheduler_address}"]
        assert execute(["report", str(REFERENCE / "serann-small"), *options]) == 0
        assert cluster.scheduler.n_tasks > 100
    assert (tmp_path / "page.html").read_text() == page.read_text()


@pytest.mark.long
@pytest.mark.skipif(not BROWSER, reason="no browser is installed")
def test_a_browser_draws_every_figure_with_no_network(page, tmp_path):
    probe = "<script>onload = () => document.title = [...document.images].filter(i => i.naturalWidth).length</script>"
    (tmp_path / "page.html").write_text(page.read_text() + probe)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.run(
        [BROWSER, *flags, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    assert page.read_text().count("<img") == 14 and "<title>14</title>" in shown.stdout


def exported(archive, kind, folder):
    assert execute(["export", str(archive), f"--format={kind}", f"--out={folder / kind}"]) == 0
    return folder / kind


def test_tskit_returns_the_stored_genotypes(tmp_path):
    founders = ANCESTOR ^ np.eye(3, 100, dtype=np.uint8)
    varied = write(
        tmp_path / "varied", 9, 12, lambda a, rng: (0.9, 1, 3.0), wright_fisher(np.full(100, 0.01)), founders
    )
    for archive, folder in ((REFERENCE / "serann-small", tmp_path), (varied, varied)):
        stored, trees = xarray.open_zarr(archive), tskit.load(exported(archive, "tskit", folder))
        np.testing.assert_array_equal(
            trees.genotype_matrix(alleles=("0", "1")).T, stored.genotype.values.reshape(-1, 100)
        )
        assert trees.first().num_roots == 1
        tables = trees.dump_tables()
        tables.compute_mutation_parents()
        np.testing.assert_array_equal(tables.mutations.parent, trees.mutations_parent)
        tskit.validate_provenance(json.loads(trees.provenance(0).record))


def test_an_alife_library_loads_the_phylogeny(run, tmp_path):
    stored = xarray.open_zarr(run).compute()
    table = pandas.read_csv(exported(run, "alife", tmp_path))
    trees = apc.alife_dataframe_to_dendropy_trees(table)
    edges = {(node.parent_node.id, node.id) for tree in trees for node in tree if node.parent_node}
    assert len(trees) == 7
    assert edges == {(7 * (g - 1) + int(stored.parent[g, i]), 7 * g + i) for g in (1, 2) for i in range(7)}
    assert table.destruction_time.isna().tolist() == [False] * 14 + [True] * 7


def test_every_system_has_a_tidy_table(run, tmp_path):
    stored, table = xarray.open_zarr(run), pandas.read_csv(exported(run, "csv", tmp_path))
    np.testing.assert_allclose(
        table.pivot(index="generation", columns="individual", values="fertility"), stored.fertility
    )
    assert table.genotype[20] == "0b" + "".join(map(str, stored.genotype[2, 6].values))
    for name, count in (
        ("sdneat-xor", lambda tree: tree["n_generations"].sum()),
        ("grn-small", lambda tree: sum(group.sizes.get("sample", 0) for group in tree.children.values())),
    ):
        (tmp_path / name).mkdir()
        assert len(pandas.read_csv(exported(REFERENCE / name, "csv", tmp_path / name), usecols=[0])) == count(
            evolarium.open(REFERENCE / name)
        )
