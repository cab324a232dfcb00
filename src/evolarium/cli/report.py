"""`report`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ..archive.reader import open_tree, read_root
from ..errors import InputError


def report(*archives: Path, out: Path | None = None) -> None:
    """Write one self-contained HTML page on one or more archives, finished or not.

    Parameters
    ----------
    archives
        The archives' directories.
    out
        The page. By default report.html in the first archive. Only an earlier report is replaced.
    """
    import matplotlib

    from ..analysis.page import SIGNATURE, STYLE, Section, render
    from ..experiments import flatten, systems

    if not archives:
        raise InputError("name the directory of at least one archive")
    for archive in archives:
        if (system := read_root(archive)["attributes"]["system"]) not in systems():
            raise InputError(f"{archive} holds a run of {system}; there are reports for {', '.join(systems())}")
    out = out or archives[0] / "report.html"
    if out.exists() and not (out.is_file() and SIGNATURE.encode() in _start_of(out)):
        raise InputError(f"{out} exists and is not a report: choose another --out")

    chapters = []
    for archive in archives:
        tree = open_tree(archive)
        progress, settings = tree.attrs["progress"], flatten(tree.attrs["settings"])
        with matplotlib.rc_context(STYLE):
            chapter = import_module(f"evolarium.analysis.{tree.attrs['system']}.report").chapter(
                tree, archive.resolve().name
            )
        notes = [f"This run is unfinished. {progress['line'] or ''}"] if progress["done"] < progress["total"] else []
        table = [("Setting", "Value"), *((key, str(value)) for key, value in settings.items())]
        about = Section("Settings", f"Numerics version {tree.attrs['numerics_version']}.", table=table)
        chapters.append(replace(chapter, findings=[*notes, *chapter.findings], sections=[*chapter.sections, about]))
    page = render(chapters)
    try:
        out.write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}. Choose another --out") from None
    print(f"The report is in {out}.")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)
