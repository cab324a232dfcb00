"""Real jobs, on the cluster of slurm/local-cluster.sh."""

import os
import subprocess
import time
from pathlib import Path

import pytest

import evolarium
from evolarium.archive.lock import is_locked
from evolarium.archive.reader import ROOT, read_root
from tests.evolarium.commands import SMALL_GRN, assert_identical, command, sets, tiny, wait_for

pytestmark = pytest.mark.slurm

SCRIPT = Path(__file__).parents[2] / "slurm" / "main.sh"

# It notes where it runs, and dawdles until its job has been requeued.
TASK = """
import os, time
from pathlib import Path

def score(network):
    if os.environ.get("SLURM_STEP_ID"):
        place = [os.environ.get(name, "none") for name in ("SLURMD_NODENAME", "CUDA_VISIBLE_DEVICES", "SLURM_PROCID")]
        Path("seen " + " ".join(place)).touch()
        time.sleep(0 if "SLURM_RESTART_COUNT" in os.environ else float(os.environ.get("NAP", 0)))
    return network([1.0])[0]
"""


def folder_with_task(path, runs=1):
    (path / "task.py").write_text(TASK)
    settings = f'system = "sdneat"\nfitness = "task:score"\nruns = {runs}\npopulation = 5\ngenerations = 20\n'
    (path / "own.toml").write_text(settings + "[function]\ninputs = 1\noutputs = 1\n")
    return path


def submit(folder, options, *arguments, **environment):
    words = ["sbatch", "--parsable", *options.split(), SCRIPT, *map(str, arguments)]
    return subprocess.check_output(words, cwd=folder, env=os.environ | environment, text=True).strip()


def queued(job, field="%T"):
    return subprocess.check_output(["squeue", "--noheader", f"--jobs={job}", f"--format={field}"], text=True).strip()


def finish(job, folder):
    """The logs, once the job has left the queue."""
    deadline = time.monotonic() + 240
    while queued(job):
        assert time.monotonic() < deadline, logs(folder)
        time.sleep(0.3)
    return logs(folder)


def logs(folder):
    return "".join(file.read_text() for file in sorted(folder.glob("evolarium-*.log")))


def has_committed(out):
    return (out / ROOT).exists() and read_root(out)["attributes"]["progress"]["done"]


def assert_as_if_uninterrupted(folder):
    command(["run", "own.toml", "--out=whole", "--ranks=1"], cwd=folder)
    assert_identical(folder / "runs" / "own", folder / "whole")
    assert (folder / "runs" / "own" / "report.html").exists()


@pytest.fixture(scope="module", autouse=True)
def limited(tmp_path_factory):
    """A job that meets its time limit. It is submitted first, and waits while other tests run."""
    assert "ClusterName=local" in Path(os.environ["SLURM_CONF"]).read_text(), "run these with `make test-slurm`"
    folder = folder_with_task(tmp_path_factory.mktemp("limited"))
    # This compiles the kernels, which on a busy machine would take all the job's time.
    command(["run", "own.toml", "--out=whole", "--ranks=1"], cwd=folder)
    return submit(folder, "--time=2 --nodelist=node1", "own.toml", NAP="1"), folder


@pytest.mark.parametrize(
    "system", ["serann", *(pytest.param(name, marks=pytest.mark.long) for name in ("grn", "sdneat"))]
)
def test_each_system_runs_on_two_nodes_from_any_directory(system, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    arguments = {
        "serann": tiny("out", generations=2)[1:],
        "grn": ["grn-demo", "--out", "out", *sets(SMALL_GRN)],
        "sdneat": ["sdneat-xor", "--out=out", "--set", "runs=4"],
    }[system]
    log = finish(submit(folder, "--nodes=2", *arguments), folder)
    assert "on 2 ranks" in log and (folder / "out" / "report.html").exists(), log
    if system == "serann":
        log = finish(submit(folder, "--nodes=2", "assay", "out", "--genotypes", "ancestor", "--trainings=2"), folder)
        assert evolarium.open(folder / "out")["assay/fertility"].shape == (1, 2), log


def test_the_wrong_mpi_is_refused_before_anything_is_written(tmp_path):
    log = finish(submit(tmp_path, "--nodes=2", "sdneat-xor", "--mpi=none"), tmp_path)
    assert "started 2 ranks but MPI sees 1" in log and "not requeued" in log
    assert not (tmp_path / "runs").exists()


def test_an_array_is_a_sweep_with_one_report(tmp_path):
    sweep = ["sweep", "sdneat-xor", "--out=s", "--set=runs=2", "--vary=population=20,40"]
    log = finish(submit(tmp_path, "--array=0-1", *sweep), tmp_path)
    assert evolarium.open_sweep(tmp_path / "s").evaluations.notnull().all(), log
    assert "population" in (tmp_path / "s" / "report.html").read_text()


def test_at_its_time_limit_a_job_requeues_itself_and_ends_the_same(limited):
    log = finish(*limited)
    assert "stopped by SIGUSR1" in log and log.count("requeueing") == 1 and "Resuming after" in log, log
    assert_as_if_uninterrupted(limited[1])


@pytest.mark.parametrize("gpus", ["--gres=gpu:2", pytest.param("--gpus=4", marks=pytest.mark.long)])
def test_each_rank_has_its_own_device(gpus, tmp_path):
    log = finish(submit(folder_with_task(tmp_path, runs=2), f"--nodes=2 {gpus}", "own.toml"), tmp_path)
    seen = [file.name.split()[1:] for file in tmp_path.glob("seen *")]
    assert sorted(place[:2] for place in seen) == [[node, gpu] for node in ("node1", "node2") for gpu in "01"], log
    assert len({rank for *_, rank in seen}) == 4


def test_gpus_that_cannot_be_used_stop_the_default_job(tmp_path):
    log = finish(submit(tmp_path, "--gres=gpu:1"), tmp_path)
    assert "tensorflow cannot use it" in log and "not requeued" in log
    assert not (tmp_path / "runs").exists()


@pytest.mark.long
def test_a_preempted_job_carries_on(tmp_path):
    job = submit(folder_with_task(tmp_path), "--nodelist=node2 --ntasks=2", "own.toml", NAP="1")
    wait_for(lambda: has_committed(tmp_path / "runs" / "own"))
    subprocess.run(["srun", "--partition=urgent", "--nodelist=node2", "--ntasks=2", "true"], check=True, timeout=120)
    log = finish(job, tmp_path)
    assert "on 2 ranks" in log and "Resuming after" in log, log
    assert_as_if_uninterrupted(tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("how", [[], ["--full", "--signal=KILL"]], ids=["cancelled", "killed"])
def test_an_ended_job_stays_ended_and_its_lock_does_not_hold_up_another_node(how, tmp_path):
    job = submit(folder_with_task(tmp_path), "--nodelist=node2", "own.toml", NAP="1")
    wait_for(lambda: has_committed(tmp_path / "runs" / "own"))
    assert is_locked(tmp_path / "runs" / "own")
    subprocess.run(["scancel", *how, job], check=True)
    assert "requeueing" not in finish(job, tmp_path)
    assert "Resuming after" in finish(submit(tmp_path, "--nodelist=node1", "own.toml"), tmp_path)
    assert_as_if_uninterrupted(tmp_path)


@pytest.mark.long
def test_a_job_that_made_no_progress_is_not_requeued(tmp_path):
    job = submit(folder_with_task(tmp_path), "", "own.toml", NAP="100")
    wait_for(lambda: any(tmp_path.glob("seen *")))
    subprocess.run(["scancel", "--batch", "--signal=USR1", job], check=True)
    assert "nothing was committed" in finish(job, tmp_path)


@pytest.mark.long
def test_the_site_file_chooses_the_partition(tmp_path):
    (tmp_path / "site.sh").write_text("export SBATCH_PARTITION=urgent\necho on ${SLURM_JOB_PARTITION-}\n")
    environment = os.environ | {"EVOLARIUM_SITE": str(tmp_path / "site.sh")}
    said = subprocess.check_output([SCRIPT, "sdneat-xor", "--set=runs=1"], cwd=tmp_path, env=environment, text=True)
    assert "on urgent" in finish(said.split()[-1], tmp_path)
