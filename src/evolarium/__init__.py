"""Evolarium: a reproducible archive of in-silico evolution experiments."""

from .api import open, run
from .archive.schema import ArchiveError
from .errors import InputError

__all__ = ["ArchiveError", "InputError", "open", "run"]
