"""Write a command's output file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def whole(out: Path) -> Iterator[Path]:
    """A path to write, which becomes `out` once that is done. A file that is cut short never passes for a whole one."""
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as folder:
            yield Path(folder, "partial")
            Path(folder, "partial").replace(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}. Choose another --out") from None
