"""Read users' networks from a NumPy array or a CSV edge list."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...model.grn.parameters import MAX_GENES
from ..text import read_text

_COLUMNS = ("source", "target", "sign")
_NUMBER = re.compile(r"[+-]?\d{1,12}([.,]\d+)?([eE][+-]\d\d?)?")
# These would pass for comments, or for the names of genes.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0_]+[!?])")
_SIGNS = {"+": 1, "-": -1, "activation": 1, "repression": -1, "1": 1, "-1": -1, "0": 0}


def read_networks(path: Path, input_gene: str | None, output_gene: str | None) -> dict[str, np.ndarray]:
    """Each network's J by name, with the input first and the output last."""
    if path.suffix.lower() != ".npy":
        networks = _edge_lists(path)
        return {
            name: _matrix(f"{path}: network {name}", edges, input_gene, output_gene) for name, edges in networks.items()
        }
    if input_gene or output_gene:
        raise InputError("--input and --output are for edge lists. In an array they are the first and last genes")
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as an array: {error}") from None
    if array.ndim not in (2, 3):
        raise InputError(f"{path} must have shape (N, N) or (networks, N, N), not {array.shape}")
    return {str(index): matrix for index, matrix in enumerate(array[None] if array.ndim == 2 else array)}


def _tidy(cell: str) -> str:
    """Spreadsheets write the number 1 as +1, 1.0 or 1.00E+00, and word processors have a minus of their own."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def _check_distinct(where: object, names: Iterable[str]) -> None:
    """Names that differ only in case, accents' encoding or a stray full stop may be one name or two."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            raise InputError(f"{where} has both {other!a} and {name!a}: spell them alike, or clearly apart")


def _edge_lists(path: Path) -> dict[str, dict[tuple[str, str], int]]:
    text = read_text(path)
    for delimiter in ",;\t| ":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
        heads = [at for at, (_, row) in enumerate(rows) if set(_COLUMNS) <= {cell.lower() for cell in row}]
        if heads:
            break
    else:
        raise InputError(f"{path} needs a header row that names the columns {', '.join(_COLUMNS)}")

    header = [cell.lower() for cell in rows[heads[0]][1]]
    if repeated := [name for name in (*_COLUMNS, "network") if header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}")
    networks: dict[str, dict[tuple[str, str], int]] = {}
    for at, (line, row) in enumerate(rows):
        used = (cell for name, cell in zip(header, row, strict=False) if name in (*_COLUMNS, "network"))
        if at > heads[0] and (fault := next(filter(_SPREADSHEET_ERROR.fullmatch, used), None)):
            raise InputError(f"{path}, line {line}: {fault} is a spreadsheet's error, not a value")
        if at <= heads[0] or at in heads or not any(row) or row[0].startswith("#"):
            continue
        cells = dict(zip(header, row + [""] * len(header), strict=False))
        if missing := [name for name in (*_COLUMNS, "network") if cells.get(name) == ""]:
            raise InputError(f"{path}, line {line}: the {missing[0]} is missing")
        source, target, sign = (_tidy(cells[name]) for name in _COLUMNS)
        if sign.lower() not in _SIGNS:
            raise InputError(f"{path}, line {line}: the sign must be one of {' '.join(_SIGNS)}, not {sign[:40]!r}")
        edges = networks.setdefault(cells.get("network", "0"), {})
        if edges.setdefault((source, target), _SIGNS[sign.lower()]) != _SIGNS[sign.lower()]:
            raise InputError(f"{path}, line {line}: the edge from {source} to {target} already has another sign")
    if not networks:
        raise InputError(f"{path} has no edges")
    _check_distinct(path, networks)
    return networks


def _matrix(name: str, edges: dict[tuple[str, str], int], first: str | None, last: str | None) -> np.ndarray:
    genes = {gene for pair in edges for gene in pair}
    order = sorted(genes, key=lambda gene: (len(gene), gene))
    _check_distinct(name, order)
    if (named := [gene for gene in order if not gene.isdecimal()]) and not (first and last):
        raise InputError(f"{name} has named genes, such as {named[0]!r}, so give its ends with --input and --output")
    first, last = _tidy(first or "0"), _tidy(last or order[-1])
    for option, gene in (("--input", first), ("--output", last)):
        if gene not in genes:
            raise InputError(f"{name} has no gene {gene}: choose another with {option}")
    if first == last:
        raise InputError(f"{name} needs different genes as its input and output, but both are {first}")
    if len(genes) > MAX_GENES:
        raise InputError(f"{name} has {len(genes):,} genes; the limit is {MAX_GENES}")
    place = {gene: at for at, gene in enumerate([first, *(g for g in order if g not in (first, last)), last])}
    matrix = np.zeros((len(genes), len(genes)), np.int8)
    for (source, target), sign in edges.items():
        matrix[place[target], place[source]] = sign
    return matrix
