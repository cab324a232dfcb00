"""The GRN study through the real command."""

import csv
import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray

import evolarium
from evolarium.analysis.grn.findings import Study, estimates
from evolarium.archive.reader import read_root
from evolarium.cli import execute
from evolarium.model import grn
from tests.evolarium.commands import EVOLARIUM, command, wait_for

REFERENCE = Path(__file__).parents[2] / "archive" / "reference" / "grn-small"

# So few genes that the top bins cannot be reached.
TINY = {
    "genes": 6, "edges": 12, "population": 20, "thinning": 2, "random": 250,
    "wang_landau": 400_000, "chains": 3, "proposals": 600_000, "sample_every": 3000,
    "evo50.lineages": 9, "evo50.generations": 30, "evo90.lineages": 4, "evo90.generations": 30,
    "steady.runs": 3, "steady.generations": 1000, "steady.sample_every": 300, "steady.cap": 0.5,
}  # fmt: skip


def tiny(out, ranks, **changes):
    return [
        "run",
        "grn-demo",
        f"--out={out}",
        f"--ranks={ranks}",
        *(f"--set={k}={v}" for k, v in (TINY | changes).items()),
    ]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("grn")
    assert command(tiny(out, 1)).stderr == ""
    return out


def assert_identical(*paths):
    trees = [evolarium.open(path).load() for path in paths]
    for tree in trees:
        del tree.attrs["provenance"]
    xarray.testing.assert_identical(*trees)


def matrices(samples, genes):
    J = np.zeros((samples.sizes["sample"], genes, genes), np.int8)
    J[np.arange(len(J))[:, None], samples.edge_target, samples.edge_source] = samples.edge_sign
    return J


@pytest.mark.parametrize("group", ["sampled", "random", "evo50", "evo90", "steady"])
def test_every_stored_measurement_belongs_to_its_network(reference, group):
    samples = xarray.open_zarr(reference, group=group).load()
    assert samples.sizes["sample"] > 5
    assert all(variable.attrs["description"] for variable in samples.variables.values())
    measured = grn.measure(matrices(samples, 6))
    assert (samples.edge_essential.sum("edge") == measured.pop("edge_essential").sum(axis=(1, 2))).all()
    for name, values in measured.items():
        np.testing.assert_allclose(samples[name], values, rtol=1e-6)


def test_unreachable_bins_do_not_hold_up_the_run(reference):
    omega = xarray.open_zarr(reference, group="sampled").log10_omega.values
    assert np.isnan(omega[-1]) and np.nansum(10**omega) == pytest.approx(1)


def test_lineages_cover_every_generation_by_single_mutations(tmp_path):
    tree = evolarium.run("grn-demo", tmp_path, ranks=1, **TINY | {"thinning": 1, "proposals": 10})
    for _, line in tree["evo50"].to_dataset().load().groupby("lineage"):
        np.testing.assert_array_equal(line.duration.cumsum(), [*line.generation[1:].values, 31])
        assert (
            line.generation[0] == 0 and (np.count_nonzero(np.diff(matrices(line, 6), axis=0), axis=(1, 2)) <= 2).all()
        )
    steady = tree["steady"].to_dataset().load()
    assert (steady.fitness >= 0.5).all()
    assert set(steady.generation[~steady.first_arrival].values) == {600, 900}

    assert tree["sampled/log10_omega"].isnull().all(), "ten proposals have not converged"
    assert execute(["report", str(tmp_path)]) == 0
    assert "have not converged" in (tmp_path / "report.html").read_text()


def test_any_number_of_ranks_and_a_kill_give_the_same_archive(reference, tmp_path):
    def proposals():
        attributes = read_root(tmp_path)["attributes"] if (tmp_path / "zarr.json").exists() else {}
        return attributes.get("progress", {}).get("reached", {}).get("proposals", 0)

    with subprocess.Popen([EVOLARIUM, *tiny(tmp_path, 2)], stdout=subprocess.DEVNULL) as run:
        wait_for(proposals)
        run.kill()
    assert "Resuming after" in command(tiny(tmp_path, 3)).stdout
    assert_identical(tmp_path, reference)


def test_an_extended_run_is_as_if_asked_for_at_first(reference, tmp_path):
    less = {"chains": 2, "proposals": 250_001, "random": 130, "evo50.lineages": 4, "evo90.lineages": 0}
    command(tiny(tmp_path, 1, **less | {"steady.runs": 2, "steady.generations": 700}))
    command(tiny(tmp_path, 2))
    assert_identical(tmp_path, reference)
    assert "already holds 3 chains" in command(tiny(tmp_path, 1, chains=2, random=9000), status=2).stderr
    assert "nothing left to run" in command(tiny(tmp_path, 1)).stdout


def test_the_numerics_version_pins_the_result(reference):
    """Every processor with FMA rounds alike. If this fails, raise the version."""
    attributes = read_root(reference)["attributes"]
    pinned = [attributes["checksums"][name] for name in ("chains/histogram", "evo50/robustness", "steady/edge_source")]
    assert (attributes["numerics_version"], pinned) == (1, [3284207304, 3155871548, 2753722725])


def test_a_users_fitness_gets_the_same_study(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def share(J):\n    return (J > 0).sum() / 12\n\ndef broken(J):\n    return None\n"
    )
    arguments = {"fitness": "mine:share", "wang_landau": 30_000, "proposals": 15_000, "sample_every": 100}
    command(tiny("run", 2, **arguments), cwd=tmp_path)
    tree = evolarium.open(tmp_path / "run")
    assert tree["sampled/log10_omega"][99] == pytest.approx(np.log10(0.5**12), abs=0.5)
    np.testing.assert_allclose(tree["evo50/fitness"], (tree["evo50/edge_sign"] > 0).mean("edge"), rtol=1e-6)

    assert "fitness: SHA-256" in command(tiny("run", 1, **arguments | {"fitness": ""}), 2, cwd=tmp_path).stderr
    assert "mine has no function absent" in command(tiny("b", 1, fitness="mine:absent"), 2, cwd=tmp_path).stderr
    assert "returned None" in command(tiny("c", 2, fitness="mine:broken"), 2, cwd=tmp_path).stderr
    # A report never runs the user's code.
    (tmp_path / "mine.py").unlink()
    command(["report", "run"], cwd=tmp_path)


def test_the_reference_run_shows_the_papers_main_effects():
    study = Study.of(evolarium.open(REFERENCE))
    numbers = estimates(study)
    assert study.entropy.log10_omega[99] == pytest.approx(-16.3, abs=0.3)
    for greater, lesser in (
        ("evolved robustness 90", "sampled robustness 90"),
        ("sampled essential", "evolved essential"),
        ("evolved strict", "sampled strict"),
    ):
        a, b = numbers[greater], numbers[lesser]
        assert a.value - b.value > 3 * np.hypot(a.error, b.error)
    # Ten runs give the direction of this one. Its size takes the longer check below.
    assert numbers["arrival essential"].value > numbers["steady essential"].value
    assert sum(file.stat().st_size for file in REFERENCE.rglob("*") if file.is_file()) < 10**7


@pytest.mark.science
def test_the_steady_state_has_fewer_essential_edges_than_the_first_arrival(tmp_path):
    nothing_else = {"wang_landau": 1, "proposals": 1, "random": 0, "evo50.lineages": 0, "evo90.lineages": 0}
    tree = evolarium.run("grn-small", tmp_path, thinning=10, steady={"runs": 100, "generations": 8000}, **nothing_else)
    samples = tree["steady"].to_dataset()[["lineage", "first_arrival", "n_essential"]].to_dataframe()
    means = samples.groupby(["lineage", "first_arrival"]).n_essential.mean().unstack()
    fall = means[True] - means[False]
    print(f"\n{means[True].mean():.1f} on arrival, then {fall.mean():.1f} ± {fall.sem():.1f} fewer")
    assert fall.mean() > 3 * fall.sem()


def test_the_report_is_one_page_with_every_figure_and_replaces_only_a_report(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("precious")
    assert execute(["report", str(REFERENCE), "--out", str(page)]) == 2
    assert page.read_text() == "precious"
    page.unlink()
    assert execute(["report", str(REFERENCE), "--out", str(page)]) == 0
    text = page.read_text()
    assert re.findall(r"<h2>Fig (\w+)", text) == [*"123456789", "S1", "S2", "S3"]
    assert text.count('src="data:image/svg+xml') == text.count("src=") == 13
    assert "no data" not in text and "href=" not in text


EDGES = "source,target,sign\n0,1,1\n1,1,1\n1,2,-1\n2,1,-1\n0,2,1\n"
J = np.array([[0, 0, 0], [1, 1, -1], [1, -1, 0]])


def measured(path, capsys, *options):
    assert execute(["grn", "measure", str(path), *options]) == 0
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (EDGES, []),
        ("\ufeffMy network\r\n\r\n" + EDGES.title().replace(",", "; ").replace("\n", ";\r\n") + ";;\r\n", []),
        (EDGES.replace(",", "\t").replace("-1", "\N{MINUS SIGN}1.0").replace("2", "2.00E+00"), []),
        ("sign,target,source\n+,b,a\n+,b,b\n-,c,b\nrepression,b,c\n+,c,a\n", ["--input", "a", "--output", "c"]),
    ],
)
def test_an_edge_list_as_people_save_it_measures_as_its_array(text, options, tmp_path, capsys):
    np.save(tmp_path / "J.npy", J)
    (tmp_path / "edges.csv").write_bytes(text.encode())
    (row,) = measured(tmp_path / "edges.csv", capsys, *options)
    assert [row] == measured(tmp_path / "J.npy", capsys)
    assert float(row["fitness"]) == pytest.approx(grn.fitness(J), abs=1e-6) and row["n_paths"] == "2"


def test_networks_keep_their_names_as_text(tmp_path, capsys):
    (tmp_path / "edges.csv").write_text("network,source,target,sign\n=1+1,0,1,1\n007,0,1,-1\n7,0,1,1\n")
    assert [row["network"] for row in measured(tmp_path / "edges.csv", capsys)] == ["'=1+1", "007", "7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,1\n", "needs a header row"),
        (EDGES + "0,1,-1\n", "line 7: the edge from 0 to 1 already has another sign"),
        (EDGES + "2,2,0.5\n", "line 7: the sign must be"),
        (EDGES + "2,2\n", "line 7: the sign is missing"),
        (EDGES.replace("0", "3"), "has no gene 0: choose another with --input"),
        (EDGES.replace("0", "lacI"), "such as 'lacI', so give its ends with --input and --output"),
        (EDGES + "lacI,1,1\nLacI,2,1\n", "has both 'LacI' and 'lacI'"),
        (EDGES + "".join(f"0,{gene},1\n" for gene in range(3, 200)), "the limit is 128"),
    ],
)
def test_a_bad_edge_list_is_refused_with_the_cause(text, message, tmp_path, capsys):
    (tmp_path / "edges.csv").write_text(text)
    assert execute(["grn", "measure", str(tmp_path / "edges.csv")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("row", ["#N/A,2,1", "1,#REF!,1", "#DIV/0!,2,1"])
def test_a_spreadsheets_error_is_neither_a_comment_nor_a_gene(row, tmp_path, capsys):
    (tmp_path / "a.csv").write_text(f"source,target,sign\n0,1,1\n# a comment\n{row}\n1,2,1\n")
    assert execute(["grn", "measure", str(tmp_path / "a.csv")]) == 2
    assert "line 4: #" in capsys.readouterr().err
