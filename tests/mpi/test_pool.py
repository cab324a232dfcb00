import json
import os
import subprocess
import sys
from collections import deque
from pathlib import Path

import pytest

from evolarium.mpi import launch
from evolarium.mpi.families import Families
from evolarium.mpi.pool import join

PROGRAM = [sys.executable, str(Path(__file__).with_name("program.py"))]


def under_mpirun(ranks, tasks, **environment):
    command = [*launch.mpirun(ranks), *PROGRAM, json.dumps(tasks)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60, check=True)
    return json.loads(done.stdout)


def test_every_rank_works_on_its_own_device_and_results_keep_their_order():
    tasks = [0.01 * (index % 7) for index in range(30)]
    results = under_mpirun(3, tasks, CUDA_VISIBLE_DEVICES="GPU-a,GPU-b,GPU-c")
    assert [task for task, _ in results] == tasks
    assert {device for _, device in results} == {"GPU-a", "GPU-b", "GPU-c"}


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("task", "outcome"), [("raise", "KeyError: 'planted'"), ("signal", "Stopped: stopped by SIGUSR1")]
)
def test_trouble_on_any_rank_ends_them_all_without_waiting_for_their_tasks(place, task, outcome):
    tasks = ["hang"] * 3
    tasks[place] = task
    assert outcome in under_mpirun(3, tasks)


def test_the_costliest_task_goes_first():
    order = []
    with join() as pool:
        pool.start(lambda: order.append)
        pool.map("abcd", [2, 9, 1, 5])
    assert order == list("bdac")


def test_ranks_keep_to_their_families_and_every_task_is_given_once():
    costs = [1] * 20 + [2] * 10 + [9]
    families, given, clocks = Families(range(31), costs, [deque(maxlen=4), deque(maxlen=4)]), [[], []], [0, 0]
    while families:
        rank = clocks.index(min(clocks))
        index, task = families.take(rank)
        given[rank].append(task)
        clocks[rank] += costs[index]
    assert sorted(given[0] + given[1]) == list(range(31)) and given[0][0] == 30
    assert abs(clocks[0] - clocks[1]) <= 1 and {costs[task] for task in given[0]} == {9, 1}


def test_ranks_that_mpi_does_not_join_are_refused():
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    done = subprocess.run([*PROGRAM, "[]"], env=environment, capture_output=True, text=True, timeout=60)
    assert "started 4 ranks but MPI sees 1" in done.stderr


@pytest.mark.parametrize(
    ("environment", "device"),
    [
        ({"CUDA_VISIBLE_DEVICES": "4,7", "OMPI_COMM_WORLD_LOCAL_RANK": "3"}, "7"),
        ({"CUDA_VISIBLE_DEVICES": "5", "SLURM_LOCALID": "2"}, "5"),
        ({"CUDA_VISIBLE_DEVICES": "0,1", "MPI_LOCALRANKID": "1", "SLURM_LOCALID": "0"}, "1"),
        ({"CUDA_VISIBLE_DEVICES": "", "MPI_LOCALRANKID": "1"}, ""),
    ],
)
def test_a_rank_binds_one_of_the_visible_devices(monkeypatch, environment, device):
    monkeypatch.setattr(os, "environ", dict(environment))
    launch.bind()
    assert os.environ["CUDA_VISIBLE_DEVICES"] == device


def test_there_is_a_rank_for_each_gpu_that_the_driver_lists(monkeypatch, tmp_path):
    mock = tmp_path / "nvidia-smi"
    mock.write_text("#!/bin/sh\nprintf 'GPU-1, Card\\nGPU-2, Card\\nGPU-3, Card\\n'\n")
    mock.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert launch.local_ranks(None) == 3
