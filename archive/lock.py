"""One writer at a time. The kernel holds the lock, so it ends with its process, however that dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .schema import ArchiveError

LOCK = ".evolarium.lock"

# Long enough for a killed run's ranks to go, and for `is_locked` to let go.
_PATIENCE_SECONDS = 2.0
# A requeued job may have lost a node, whose lock a network file system holds until its lease runs out.
_LEASE_SECONDS = 300.0


@contextmanager
def locked(path: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """Makes the directory if need be."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        file = (path / LOCK).open("a")
    except OSError as error:
        raise ArchiveError(f"cannot write to {path}: {error.strerror}") from None
    with file:
        deadline = time.monotonic() + (_LEASE_SECONDS if "SLURM_RESTART_COUNT" in os.environ else patience)
        while not _acquired(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise ArchiveError(f"{path} is in use by another run: wait for it, stop it, or choose another --out")
            time.sleep(0.05)
        yield


def is_locked(path: Path) -> bool:
    if not (path / LOCK).exists():
        return False
    with (path / LOCK).open() as file:
        return not _acquired(file.fileno(), fcntl.LOCK_SH)


def _acquired(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise ArchiveError(f"this file system cannot lock files ({error.strerror}): mount it with `flock`") from None
    return True
