"""`report`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..archive.reader import open_tree
from ..archive.sweep import is_sweep, started
from ..errors import InputError
from .files import whole

if TYPE_CHECKING:
    import xarray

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
    from ..experiments import systems

    if not archives:
        raise InputError("name the directory of at least one archive")
    paths = list(dict.fromkeys(archive.resolve() for archive in archives))
    named = dict(zip(_names(paths), paths, strict=True))
    trees = {name: _opened(path) for name, path in named.items() if not is_sweep(path)}
    if out is None:
        writable = archives[0].is_dir() and os.access(archives[0], os.W_OK)
        out = archives[0] / "report.html" if writable else Path(f"{paths[0].name.removesuffix('.zip')}.html")
    if out.exists() and not (out.is_file() and SIGNATURE.encode() in _start_of(out)):
        raise InputError(f"{out} exists and is not a report: choose another --out")
    if figures and figures.exists() and not (figures.is_dir() and not any(figures.iterdir())):
        raise InputError(f"{figures} is not a new or empty folder: choose another --figures")

    chapters = []
    with _cluster(scheduler), matplotlib.rc_context(STYLE):
        chapters += [_sweep(name, path) for name, path in named.items() if is_sweep(path)]
        for system in systems():
            chapters += _chapters(system, {name: t for name, t in trees.items() if t.attrs["system"] == system})
    try:
        with whole(out) as partial:
            partial.write_text(render(chapters), "utf-8")
        if figures:
            _save(chapters, figures, figure_format)
    except OSError as error:
        raise InputError(f"cannot write to {figures}: {error.strerror}. Choose another --figures") from None
    print(f"The report is in {out}.")


def _opened(path: Path) -> "xarray.DataTree":
    from ..experiments import systems

    tree = open_tree(path)
    if (system := tree.attrs.get("system")) not in systems():
        raise InputError(f"{path} holds a run of {system}; there are reports for {', '.join(systems())}")
    return tree


def _module(system: str) -> Any:
    """It has `chapters`, from archives by name, and `headline`, a few numbers from one archive."""
    return import_module(f"evolarium.analysis.{system}.report")


def _sweep(name: str, path: Path) -> "Chapter":
    from ..analysis.sweep import chapter

    cells, headlines, unfinished = started(path), [], 0
    for _, place in cells:
        tree = _opened(place) if place else None
        headlines.append({} if tree is None else _module(tree.attrs["system"]).headline(tree))
        unfinished += tree is None or _is_unfinished(tree)
    notes = [f"Unfinished runs: {unfinished:,}. Those that have started count as far as they have come."]
    return chapter(name, [cell for cell, _ in cells], headlines, notes * bool(unfinished))


def _is_unfinished(tree: "xarray.DataTree") -> bool:
    progress = tree.attrs["progress"]
    return progress["done"] < progress["total"] and not progress["ended"]


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    length = 1
    while len({path.parts[-length:] for path in paths}) < len(paths):
        length += 1
    return ["/".join(path.parts[-length:]) for path in paths]


def _chapters(system: str, trees: Mapping[str, "xarray.DataTree"]) -> list["Chapter"]:
    """A system's report gives a chapter for each archive, after any that compares them."""
    from ..analysis.page import Chapter, Section
    from ..experiments import flatten

    empty = [
        Chapter(name, ["This run has no results yet."]) for name, t in trees.items() if not t.attrs["progress"]["done"]
    ]
    trees = {name: tree for name, tree in trees.items() if tree.attrs["progress"]["done"]}
    if not trees:
        return empty
    chapters = _module(system).chapters(trees)
    settings = [flatten(tree.attrs["settings"]) for tree in trees.values()]
    for place, (tree, own) in enumerate(zip(trees.values(), settings, strict=True), len(chapters) - len(trees)):
        progress, chapter = tree.attrs["progress"], chapters[place]
        notes = [f"This run is unfinished. Its latest commit: {progress['line']}."] * _is_unfinished(tree)
        if origin := tree.attrs.get("forked_from"):
            notes.append(f"This run's founders are generation {origin['generation']:,} of {origin['name']}.")
        table = [("Setting", "Value"), *((key, _text(value)) for key, value in own.items())]
        about = Section("Settings", f"Numerics version {tree.attrs['numerics_version']}.", table=table)
        chapters[place] = replace(chapter, findings=[*notes, *chapter.findings], sections=[*chapter.sections, about])
    if len(trees) > 1:
        rows = [(key, *(_text(own.get(key, "")) for own in settings)) for key in settings[0]]
        differing = Section("Settings that differ", "", table=[("", *trees), *(r for r in rows if len(set(r[1:])) > 1)])
        if len(chapters) == len(trees):
            chapters.insert(0, Chapter("Runs compared", [f"{c.title}. {' '.join(c.findings[:3])}" for c in chapters]))
        chapters[0].sections.append(differing)
    return [*chapters, *empty]


def _text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)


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
