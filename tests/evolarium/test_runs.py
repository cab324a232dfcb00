"""Whole runs through the real command."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
import xarray

import evolarium
from evolarium.archive.reader import read_root
from evolarium.cli import execute
from evolarium.model import serann
from tests.evolarium.commands import BIN, EVOLARIUM, TINY, assert_identical, command, tiny, wait_for
from tests.model.serann.sources import conv, source


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    done = command(tiny(out, ranks=1))
    assert done.stderr == ""
    assert "ETA" in done.stdout and "\x1b" not in done.stdout and f"The archive is in {out}" in done.stdout
    return out


def done_so_far(out):
    return read_root(out)["attributes"]["progress"]["done"] if (out / "zarr.json").exists() else -1


def test_the_archive_is_consistent_and_complete(reference):
    run = xarray.open_zarr(reference).load()
    ribosome = serann.Ribosome(evolarium.open(reference)["ribosome/file"].values.tobytes())
    assert dict(run.genotype.sizes) == {"generation": 4, "individual": 7, "site": 100}
    assert all(variable.attrs["description"] for variable in run.variables.values())
    assert (run.parent[0] == -1).all() and not run.n_mutations[0].any()
    assert run.n_mutations.any() and not run.viable.all(), "the run must have mutants and deaths to check"
    np.testing.assert_array_equal(run.next_genotype[:-1], run.genotype[1:])
    for g in range(1, 4):
        parents = run.parent[g].values
        np.testing.assert_array_equal(np.bincount(parents, minlength=7), run.n_offspring[g - 1])
        np.testing.assert_array_equal((run.genotype[g] != run.genotype[g - 1, parents]).sum("site"), run.n_mutations[g])

    sources = run.source.values[run.phenotype_id.values.ravel()].tolist()
    assert sources == ribosome.decode(run.genotype.values.reshape(-1, 100))
    assert run.source.values.tolist() == list(dict.fromkeys(sources))
    viable = run.viable.values
    assert viable.ravel().tolist() == [serann.is_viable(text, max_parameters=400_000) for text in sources]
    assert not run.fertility.values[~viable].any() and not run.n_offspring.values[~viable].any()
    np.testing.assert_array_equal(run.mutation_rate.notnull() & run.survival_rate.notnull(), viable)
    assert len(set(run.mutation_rate[0].values)) > 1, "each clone has its own seed"

    assert run.attrs["settings"]["development"]["precision"] in ("float32", "bfloat16")
    assert set(run.attrs["input_sha256"]) == {"images", "ribosome"}
    (sitting,) = run.attrs["provenance"]
    assert {"evolarium", "tensorflow", "python"} <= set(sitting["packages"]) and sitting["hardware"]["cpu"]
    assert str(reference) not in json.dumps(run.attrs)


def test_two_ranks_under_mpirun_give_the_same_archive(reference, tmp_path):
    assert "on 2 ranks" in command(tiny(tmp_path), launcher=[BIN / "mpirun", "-n", "2"]).stdout
    assert_identical(tmp_path, reference)


@pytest.mark.long
def test_three_ranks_from_python_give_the_same_archive(reference, tmp_path, capsys):
    tree = evolarium.run("serann-small", out=tmp_path, ranks=3, **TINY)
    assert "on 3 ranks" in capsys.readouterr().out
    assert tree["fertility"].chunks
    assert_identical(tmp_path, reference)


def test_an_extended_run_is_the_same_and_trains_nothing_twice(reference, tmp_path):
    command(tiny(tmp_path, 1, generations=2))
    seconds = xarray.open_zarr(tmp_path).development_seconds.values
    assert "generation 1:" not in command(tiny(tmp_path, 1)).stdout
    assert_identical(tmp_path, reference)
    np.testing.assert_array_equal(xarray.open_zarr(tmp_path).development_seconds[:2], seconds)


def test_a_run_that_is_killed_and_stopped_resumes_to_the_same_archive(reference, tmp_path):
    def interrupt(ranks, after, how):
        run = psutil.Popen([EVOLARIUM, *tiny(tmp_path, ranks)], stdout=subprocess.DEVNULL, start_new_session=True)
        wait_for(lambda: done_so_far(tmp_path) >= after)
        family = run.children(recursive=True)
        how(run)
        status = run.wait(60)
        wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
        assert xarray.open_zarr(tmp_path).fertility.load().sizes["generation"] == done_so_far(tmp_path) < 4
        assert "stopped" in command(["status", tmp_path]).stdout
        return status

    assert interrupt(2, 0, lambda run: os.killpg(run.pid, signal.SIGKILL)) == -signal.SIGKILL
    assert interrupt(2, 1, lambda run: run.kill()) == -signal.SIGKILL
    assert interrupt(2, 2, lambda run: run.terminate()) == 75
    command(tiny(tmp_path, 1))
    assert_identical(tmp_path, reference)


KILL_IN_A_COMMIT = """
import os, signal, sys
from evolarium.cli import main
target, replace, seen = sys.argv.pop(1), os.replace, []
def replace_and_die(old, new):
    replace(old, new)
    seen.append(str(new))
    if seen[-1].endswith(target) and any(name.endswith("c.0.0") for name in seen):
        os.kill(os.getpid(), signal.SIGKILL)
os.replace = replace_and_die
main()
"""


@pytest.mark.long
def test_a_run_that_is_killed_inside_its_commits_resumes_to_the_same_archive(reference, tmp_path):
    """Before the root, and after it. The archive's own tests try every point."""
    for target, committed in (("next_genotype/c.0.0.0", 0), ("fertility/zarr.json", 1)):
        done = subprocess.run([sys.executable, "-c", KILL_IN_A_COMMIT, target, *tiny(tmp_path, 1)], capture_output=True)
        assert done.returncode == -signal.SIGKILL
        assert done_so_far(tmp_path) == committed
    command(tiny(tmp_path, 1))
    assert_identical(tmp_path, reference)


def test_a_running_archive_can_be_read_but_not_run_twice_and_a_terminal_gets_a_bar(tmp_path):
    terminal, device = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    arguments = tiny(tmp_path, 2, generations=1000, population=20, **{"development.max_parameters": 2_000_000})
    with subprocess.Popen([EVOLARIUM, *arguments], stdout=device, stderr=device, env=environment) as run:
        os.close(device)
        try:
            screen = b""
            while b"generation 1:" not in screen or b"ETA" not in screen:
                screen += os.read(terminal, 4096)
            assert b"\x1b[" in screen and b"/1000" in screen
            assert xarray.open_zarr(tmp_path).fertility.mean().compute() > 0
            assert "running" in command(["status", tmp_path]).stdout
            assert "in use by another run" in command(arguments, status=2).stderr
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 75


def test_a_population_that_dies_out_leaves_a_readable_archive(tmp_path):
    arguments = tiny(tmp_path, 1, **{"development.learning_rate": 1e30})
    assert "died out in generation 0" in command(arguments).stdout
    run = xarray.open_zarr(tmp_path)
    assert run.sizes["generation"] == 1 and not run.viable.any() and not run.n_offspring.any()
    assert "NaN" in command(["status", tmp_path]).stdout
    assert "nothing left to run" in command(arguments).stdout
    assert execute(["report", str(tmp_path)]) == 0 and "died out" in (tmp_path / "report.html").read_text()
    assert execute(["verify", str(tmp_path), "--samples=0"]) == 0


def test_several_ancestors_as_source_or_bits_found_the_population_in_turn(tmp_path):
    ribosome = serann.Ribosome.default()
    text = source(genotype=[conv(1, 8, 5)], merged=["Dense(units=128, activation='relu')"])
    bits = "".join(map(str, ribosome.examples[0]))
    tree = evolarium.run("serann-small", tmp_path, ranks=1, **TINY | {"generations": 1, "ancestors": [text, bits]})
    assert ribosome.decode(tree["genotype"][0, ::2]) == [text] * 4
    assert (tree["genotype"][0, 1::2] == ribosome.examples[0]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "seed: 0 in the archive, 3 now"),
        ({"development.epochs": 2, "generations": 9}, "development.epochs: 1 in the archive, 2 now"),
        ({"generations": 3}, "already holds 4 generations"),
    ],
)
def test_other_settings_are_refused_with_the_difference(reference, change, message):
    before = read_root(reference)
    assert message in command(tiny(reference, 1, **change), status=2).stderr
    assert read_root(reference) == before


def test_an_archive_of_another_numerics_version_opens_but_is_not_resumed(reference, tmp_path):
    out = shutil.copytree(reference, tmp_path / "old")
    root = read_root(out)
    root["attributes"]["numerics_version"] = 0
    (out / "zarr.json").write_text(json.dumps(root))
    assert "numerics version 0" in command(tiny(out, 1, generations=5), status=2).stderr
    assert execute(["status", str(out)]) == 0


def test_bad_input_is_reported_once_whatever_the_interface(tmp_path):
    assert command(tiny(tmp_path / "a", 2, populaton=5), status=2).stderr.count("nearest is population") == 1
    with pytest.raises(evolarium.InputError, match=r"nearest is development\.epochs"):
        evolarium.run("serann-small", tmp_path / "a", epochs=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
def test_a_new_ribosome_of_another_length_runs(tmp_path):
    file = tmp_path / "short.npz"
    command(["ribosome", "train", "--out", file, "--genotype-length", "40", "--steps", "200"])
    ribosome = serann.Ribosome.load(file)
    viable = next(
        g for g in ribosome.examples if serann.is_viable(ribosome.decode([g])[0], serann.Dimensions(40), 400_000)
    )
    changes = {"ribosome": file, "genotype_length": 40, "ancestors": "".join(map(str, viable)), "generations": 1}
    command(tiny(tmp_path / "run", 1, **changes))
    run = xarray.open_zarr(tmp_path / "run")
    assert run.sizes["site"] == 40 and run.viable.all()
    assert run.attrs["settings"]["ribosome"] == "short.npz"
    assert execute(["report", str(tmp_path / "run")]) == 0


def test_the_numerics_version_pins_the_result(tmp_path):
    """In float64, which rounds too finely for the processor to matter. If this fails, raise the version."""
    command(tiny(tmp_path, 1, generations=2, **{"development.precision": "float64"}))
    attributes = read_root(tmp_path)["attributes"]
    pinned = [attributes["checksums"][name] for name in ("next_genotype", "fertility", "source")]
    assert (attributes["numerics_version"], pinned) == (1, [171431412, 791729494, 2516233187])
