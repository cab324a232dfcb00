"""One writer at a time. The kernel holds the lock, so it ends with its process, however that dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .schema import ArchiveError

LOCK = ".evolarium.lock"

# Long enough for a killed run's ranks to go, and for `is_locked` to let go.
_PATIENCE_SECONDS = 2.0


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with (path / LOCK).open("a") as file:
        deadline = time.monotonic() + _PATIENCE_SECONDS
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
    return True
