"""Sweeps, and dry runs."""

import re
import shutil

import numpy as np
import pytest

import evolarium
from evolarium.archive.sweep import Grid, folder, join_grid
from evolarium.cli import execute
from tests.evolarium.commands import REFERENCE, assert_identical, command, unzipped


def sweep(out, *more):
    return ["sweep", "sdneat-xor", f"--out={out}", "--set=runs=2", "--seed=7", "--ranks=1", *more]


def test_a_sweep_grows_and_opens_as_one_lazy_dataset(tmp_path, capsys):
    out, axes = tmp_path / "sweep", ["--vary=generations=3,5", "--vary", "neat.power=1, 2.5"]
    command(sweep(out, *axes, "--only=3"))
    assert evolarium.open_sweep(out).evaluations.notnull().all(["method", "run"]).values.ravel().tolist() == [
        0,
        0,
        0,
        1,
    ]
    assert execute(["report", str(out)]) == 0 and "Unfinished runs: 3" in (out / "report.html").read_text()
    command(sweep(out, *axes[1:], axes[0], "--replicates=2"))

    whole = evolarium.open_sweep(out)
    assert whole.best_fitness.dims == ("generations", "neat.power", "replicate", "method", "run", "generation")
    assert whole.best_fitness.chunks and whole.best_fitness.description
    alone = evolarium.run("sdneat-xor", tmp_path / "alone", ranks=1, runs=2, generations=3, seed=8, neat={"power": 2.5})
    cell = whole.best_fitness.sel({"generations": 3, "neat.power": 2.5, "replicate": 1})
    np.testing.assert_array_equal(cell, alone["best_fitness"].pad(generation=(0, 2)))
    assert_identical(tmp_path / "alone", out / "generations=3,neat.power=2.5,replicate=1")
    assert execute(["status", str(out)]) == 0 and "finished; runs: 8 finished" in capsys.readouterr().out

    assert execute(sweep(out, axes[0])) == 2 and "vary the same" in capsys.readouterr().err
    assert execute(sweep(out, *axes, "--set=population=9")) == 2 and "population = 150" in capsys.readouterr().err


@pytest.mark.parametrize(("system", "group", "name"), [("serann", "", "genotype"), ("grn", "evo50", "fitness")])
def test_the_other_systems_open_and_report_as_sweeps(system, group, name, tmp_path):
    archive, grid = unzipped(system, tmp_path), Grid({name: ["a/b", "$c_$"], "replicate": [0]}, {})
    join_grid(tmp_path / "sweep", grid, {})
    shutil.copytree(archive, tmp_path / "sweep" / folder(grid.cells()[1]))
    whole = evolarium.open_sweep(tmp_path / "sweep", group).compute()
    np.testing.assert_array_equal(
        whole[name].sel({f"{name}_setting": "$c_$"})[0], evolarium.open(archive)[f"{group}/{name}"]
    )
    assert whole[name][0].isnull().all()
    assert execute(["report", str(tmp_path / "sweep")]) == 0


def test_runs_of_different_sizes_and_methods_line_up(tmp_path):
    grid = Grid({"size": [1, 2], "replicate": [0]}, {})
    for system, other in (("serann", "serann-small"), ("sdneat", None)):
        join_grid(tmp_path / system, grid, {})
        small, large = (tmp_path / system / folder(cell) for cell in grid.cells())
        shutil.move(unzipped(system, tmp_path), small)
        if other:
            shutil.copytree(REFERENCE / other, large)
        else:
            evolarium.run("sdneat-xor", large, ranks=1, runs=5, methods=["sdneat"])
        whole = evolarium.open_sweep(tmp_path / system).isel(replicate=0).compute()
        for size, path in ((1, small), (2, large)):
            for name, own in evolarium.open(path).to_dataset().compute().data_vars.items():
                found = whole[name].sel({"size": size} | ({"method": own.method} if "method" in own.dims else {}))
                np.testing.assert_array_equal(found.head(dict(own.sizes)), own)
    assert whole.evaluations.count(["method", "run"]).values.tolist() == [9, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary=population"], "KEY=VALUE,VALUE"),
        (["--vary=populaton=5,6"], "nearest is population"),
        (["--vary=population=50,1"], "greater than or equal to 2"),
        (["--vary=population=50,50"], "all different"),
        (["--vary=seed=1,2"], "--replicates"),
        (["--replicates=1000000000"], "to 10,000 runs"),
        (["--only=1"], "no run 1"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(options, message, tmp_path, capsys):
    assert execute(sweep(tmp_path / "out", *options)) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_dry_run_writes_nothing_and_predicts_the_disk(tmp_path):
    words = ["run", "sdneat-xor", f"--out={tmp_path / 'out'}", "--set=runs=30", "--ranks=1"]
    printed = command([*words, "--dry-run"]).stdout
    assert not (tmp_path / "out").exists() and re.search(r"Time: +0:00:\d\d\nMemory: +0\.\d+ GB", printed)
    command(words)
    size = sum(file.stat().st_size for file in (tmp_path / "out").rglob("*") if file.is_file())
    assert float(re.search(r"Disk: +(\S+) MB", printed)[1]) == pytest.approx(size / 1e6, rel=0.3)
