"""The `evolarium` command with frequent commits, and with the fault that FAULT names: "disk N" or "exception N"."""

import errno
import itertools
import os
from importlib import import_module

from evolarium.cli import main
from evolarium.mpi import launch

launch.bind()
system, rank = os.environ["SYSTEM"], os.environ["PMI_RANK"]
kind, _, point = os.environ.get("FAULT", "").partition(" ")
calls = itertools.count()

if rank == "0":
    driver = import_module(f"evolarium.drivers.{system}.driver")
    driver._ROUND_SECONDS = driver._SLICE_SECONDS = 0.15
    driver._WORK_PER_COMMIT = 1

if kind == "disk":
    fsync = os.fsync

    def fill_up(descriptor):
        if next(calls) >= int(point) and os.path.isfile(descriptor):  # noqa: PTH113
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    os.fsync = fill_up

if kind == "exception" and rank == "1":
    worker = import_module(f"evolarium.drivers.{system}.worker").Worker
    work = worker.__call__

    def fail(self, task):
        if next(calls) >= int(point):
            raise KeyError("planted")
        return work(self, task)

    worker.__call__ = fail

main()
