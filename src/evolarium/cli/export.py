"""`export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from ..archive.reader import open_tree
from ..errors import InputError
from .files import whole

if TYPE_CHECKING:
    import xarray

_FORMATS = {"serann": ("alife", "tskit", "csv"), "grn": ("csv",), "sdneat": ("json", "dot", "csv")}


def export(
    archive: Path,
    /,
    *,
    kind: Annotated[Literal["alife", "tskit", "csv", "json", "dot"], Parameter(name="--format")],
    out: Path,
    method: str | None = None,
    run: int | None = None,
) -> None:
    """Write a run in another tool's format.

    Parameters
    ----------
    archive
        The archive's directory.
    kind
        For SeRANN, alife (a phylogeny) or tskit. For SDNEAT, json or dot (a champion). For any system, csv.
    out
        The file to write, which must not exist.
    method
        Whose champion to write. By default the best of all.
    run
        The champion's run. By default the method's best.
    """
    tree = open_tree(archive)
    if kind not in (formats := _FORMATS.get(system := tree.attrs["system"], ())):
        raise InputError(f"{archive} holds a run of {system}, whose formats are {', '.join(formats)}")
    if kind not in ("json", "dot") and (method, run) != (None, None):
        raise InputError("--method and --run choose a champion, for the formats json and dot")
    if not tree.attrs["progress"]["done"]:
        raise InputError(f"{archive} holds no results yet")
    if out.exists():
        raise InputError(f"{out} exists: choose another --out")
    with whole(out) as partial:
        _write(tree, kind, method, run, partial)
    print(f"The export is in {out}.")


def _write(tree: "xarray.DataTree", kind: str, method: str | None, run: int | None, path: Path) -> None:
    from ..analysis import tables

    match tree.attrs["system"], kind:
        case "serann", _:
            from ..analysis.serann import exports

            writers = {"alife": exports.write_alife, "tskit": exports.write_tree_sequence}
            writers.get(kind, exports.write_individuals)(tree.to_dataset(), path)
        case "grn", _:
            tables.write_samples(tree, path)
        case _, "csv":
            tables.write_histories(tree.to_dataset(), path)
        case _:
            from ..analysis.sdneat.champions import champion

            network = champion(tree, method, run)
            path.write_text(network.to_json() if kind == "json" else network.to_dot())
