"""A program for the pool's tests to run under mpirun. Each task is a Python value that says what to do."""

import json
import os
import signal
import sys
import time

from evolarium.mpi import launch
from evolarium.mpi.pool import Stopped, TaskFailed, join


def make_worker():
    return work


def work(task):
    if task == "raise":
        raise KeyError("planted")
    if task == "signal":
        os.kill(os.getpid(), signal.SIGUSR1)
    time.sleep(task if isinstance(task, float) else 600)
    return task, os.environ.get("CUDA_VISIBLE_DEVICES"), "x" * 300_000


if __name__ == "__main__":
    launch.bind()
    with join() as pool:
        if pool.rank:
            pool.serve()
        else:
            pool.start(make_worker)
            tasks = json.loads(sys.argv[1])
            try:
                print(json.dumps([result[:2] for result in pool.map(tasks, [0] * len(tasks))]))
            except (Stopped, TaskFailed) as error:
                print(json.dumps(f"{type(error).__name__}: {error}"))
