"""Evolarium: a reproducible archive of in-silico evolution experiments."""

from .api import champion, open, run
from .archive.schema import ArchiveError
from .errors import InputError

__all__ = ["ArchiveError", "InputError", "champion", "open", "run"]
