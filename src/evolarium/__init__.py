"""Evolarium: a reproducible archive of in-silico evolution experiments."""

from .api import assay, champion, open, open_sweep, run
from .archive.schema import ArchiveError
from .errors import InputError

__all__ = ["ArchiveError", "InputError", "assay", "champion", "open", "open_sweep", "run"]
