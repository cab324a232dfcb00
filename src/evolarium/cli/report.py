"""`report`."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..errors import InputError
from .files import whole

if TYPE_CHECKING:
    from ..analysis.page import Chapter

_CONNECT_SECONDS = 10


def report(
    *archives: Path,
    out: Path | None = None,
    figures: Path | None = None,
    figure_format: Literal["svg", "pdf"] = "svg",
    scheduler: str | None = None,
) -> None:
    """Write one self-contained HTML page on one or more archives, finished or not.

    Parameters
    ----------
    archives
        Archives or sweeps. Several archives of one system are compared.
    out
        The page. By default report.html in the first archive, or NAME.html here if that is zipped or read-only.
        Only an earlier report is replaced.
    figures
        A new or empty folder, in which to save each figure as a file too.
    figure_format
        The format of those files. Animations are always SVG.
    scheduler
        The address of a dask.distributed scheduler to compute on. Its workers need Evolarium and the archives.
    """
    import matplotlib

    from ..analysis.page import SIGNATURE, STYLE, render
    from ..reports import Report

    if not archives:
        raise InputError("name the directory of at least one archive")
    paths = list(dict.fromkeys(archive.resolve() for archive in archives))
    contents = Report(paths)
    if out is None:
        writable = archives[0].is_dir() and os.access(archives[0], os.W_OK)
        out = archives[0] / "report.html" if writable else Path(f"{paths[0].name.removesuffix('.zip')}.html")
    if out.exists() and not (out.is_file() and SIGNATURE.encode() in _start_of(out)):
        raise InputError(f"{out} exists and is not a report: choose another --out")
    if figures and figures.exists() and not (figures.is_dir() and not any(figures.iterdir())):
        raise InputError(f"{figures} is not a new or empty folder: choose another --figures")

    with _cluster(scheduler), matplotlib.rc_context(STYLE):
        chapters = contents.chapters()
    try:
        with whole(out) as partial:
            partial.write_text(render(chapters), "utf-8")
        if figures:
            _save(chapters, figures, figure_format)
    except OSError as error:
        raise InputError(f"cannot write to {figures}: {error.strerror}. Choose another --figures") from None
    print(f"The report is in {out}.")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs dask.distributed: pip install 'evolarium[distributed]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {address}: {error}") from None
    if not client.nthreads():
        print("The scheduler has no workers yet; waiting for one.", flush=True)
    # The catalogue of genotypes travels with the tasks, by design.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
        yield


def _save(chapters: Sequence["Chapter"], folder: Path, kind: str) -> None:
    from ..analysis.page import image

    folder.mkdir(parents=True, exist_ok=True)
    drawn = [(s.title, s.figure) for chapter in chapters for s in chapter.sections if s.figure]
    for number, (title, figure) in enumerate(drawn, 1):
        name = "-".join(re.findall("[a-z0-9]+", title.lower()))
        (folder / f"{number:02}-{name}.{'svg' if isinstance(figure, str) else kind}").write_bytes(image(figure, kind))


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)
