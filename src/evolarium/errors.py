"""What can go wrong, and the exit status that each kind gives."""

from .archive.schema import ArchiveError
from .model.errors import BackendError
from .mpi.launch import LaunchError
from .mpi.pool import TaskRefused

DONE, FAILED, BAD_INPUT, STOPPED = 0, 1, 2, 75


class InputError(ValueError):
    """An experiment, a setting or a file that cannot be used. The message says why."""


class NotVerified(Exception):
    """An archive failed a check. The message says which."""


REFUSALS = (InputError, ArchiveError, LaunchError, TaskRefused, BackendError)
