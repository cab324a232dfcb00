"""Lay a network out in a circuit, and multiply states by its J. This alone differs by processor.

With AVX-512, row n holds every gene's nth input, which a permute fetches. Genes with few inputs take the lower half of
the lanes, where the later rows can then be skipped. Elsewhere, row n holds gene n's outputs, and lane n is gene n.
Either way a gene adds up its inputs in the order of their sources.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..compiled import inlined
from ..vector import AVX512, above, fma, joined, load, lower, permuted, store, upper, where_equal, window
from .edges import BEYOND, unpack

# Rows of a circuit's `constants`.
ZERO, INPUT, BIAS, DRIVEN = range(4)
# The rows that the lower and the upper lanes always take, since a loop of varying length costs more than idle rows.
_FEW, _MANY = 2, 6
# Edges are looked up a page at a time.
_SHIFT = 7
_PAGE = 1 << _SHIFT


def fields(width: int, dtype: type) -> list[tuple[Any, ...]]:
    """A circuit's wiring. `order` is each lane's gene, `lanes` each gene's lane, `firsts` its first edge."""
    return [
        ("weights", dtype, (width, width)),
        ("sources", f"i{np.dtype(dtype).itemsize}", (width, width)),
        ("constants", dtype, (4, width)),
        ("states", dtype, (2, width)),
        ("pages", np.int16, (width**2 // _PAGE, _PAGE)),
        *((name, np.int16, (1, width)) for name in ("order", "lanes", "firsts")),
        ("lower_rows", np.int64),
        ("rows", np.int64),
    ]


def prepare(circuits: np.ndarray) -> None:
    circuits["order"] = circuits["lanes"] = np.arange(circuits["lanes"].shape[-1])
    circuits["constants"][:, INPUT, 0] = 2


@inlined
def _wire_dense(circuit: Any, edges: np.ndarray) -> None:
    total = load(circuit.constants, ZERO)
    for row in range(circuit.genes):
        store(circuit.weights, row, total)
    for edge in edges:
        source, target, sign = unpack(edge)
        circuit.weights[np.uintp(source), np.uintp(target)] = sign
    for row in range(circuit.genes):
        total = total + load(circuit.weights, row)
    store(circuit.constants, BIAS, total - 2 * circuit.mu)


@inlined
def _inputs_dense(circuit: Any, a: Any, b: Any, sum_a: Any, sum_b: Any) -> tuple[Any, Any]:
    store(circuit.states, 0, a)
    store(circuit.states, 1, b)
    for row in range(circuit.genes):
        weights, source = load(circuit.weights, row), np.uintp(row)
        sum_a, sum_b = fma(weights, circuit.states[0, source], sum_a), fma(weights, circuit.states[1, source], sum_b)
    return sum_a, sum_b


@inlined
def _row(circuit: Any, pages: int, genes: Any, places: Any) -> tuple[Any, Any]:
    """The sign and the source of the edge at each place. The sign is 0 unless the edge leads to the lane's gene."""
    found = places * 0 + BEYOND
    for page in range(pages):
        found = where_equal(places >> _SHIFT, page, permuted(load(circuit.pages, page), places), found)
    source, target, sign = unpack(found)
    return where_equal(target, genes, sign, 0), source


@inlined
def _swap(circuit: Any, low: int, high: int) -> None:
    order, signal = circuit.order[0], circuit.constants[INPUT]
    order[low], order[high], signal[low], signal[high] = order[high], order[low], signal[high], signal[low]
    circuit.lanes[0, np.uintp(order[low])], circuit.lanes[0, np.uintp(order[high])] = low, high


@inlined
def _wire_sparse(circuit: Any, edges: np.ndarray) -> None:
    # A gene without inputs keeps a stale first edge, which `_row` then finds to be another's.
    for index in range(len(edges) - 1, -1, -1):
        circuit.firsts[0, np.uintp(unpack(edges[np.uintp(index)])[1])] = index
    pages = (len(edges) + _PAGE - 1) // _PAGE
    for page in range(pages):
        store(circuit.pages, page, window(edges, page * _PAGE, _PAGE, BEYOND))

    # The last network was probably a close relative, so its order needs little mending.
    genes = load(circuit.order, 0)
    signs, _ = _row(circuit, pages, genes, permuted(load(circuit.firsts, 0), genes) + _FEW)
    busy, idle = above(lower(signs & 1), 0), above(1 - upper(signs & 1), 0)
    while busy and idle:
        _swap(circuit, np.uintp(trailing_zeros(busy)), np.uintp(len(circuit.weights) // 2 + trailing_zeros(idle)))
        busy, idle = busy & (busy - 1), idle & (idle - 1)

    genes, lanes = load(circuit.order, 0), load(circuit.lanes, 0)
    firsts, total, row, lower_rows = permuted(load(circuit.firsts, 0), genes), genes * 0, 0, 0
    while True:
        signs, sources = _row(circuit, pages, genes, firsts + row)
        if (row >= _MANY) & (above(signs & 1, 0) == 0):
            break
        store(circuit.weights, row, signs)
        store(circuit.sources, row, permuted(lanes, sources))
        total, row, lower_rows = total + signs, row + 1, lower_rows + (above(lower(signs & 1), 0) != 0)
    circuit.rows, circuit.lower_rows = row, lower_rows
    store(circuit.constants, BIAS, total)
    store(circuit.constants, BIAS, load(circuit.constants, BIAS) - 2 * circuit.mu)


@inlined
def _add(circuit: Any, half: Any, first: int, last: int, a: Any, b: Any, sums: Any) -> Any:
    for row in range(first, last):
        weights, sources = half(load(circuit.weights, row)), half(load(circuit.sources, row))
        sums = fma(weights, permuted(a, sources), sums[0]), fma(weights, permuted(b, sources), sums[1])
    return sums


@inlined
def _inputs_sparse(circuit: Any, a: Any, b: Any, sum_a: Any, sum_b: Any) -> tuple[Any, Any]:
    high = _add(circuit, upper, 0, _MANY, a, b, (upper(sum_a), upper(sum_b)))
    low = _add(circuit, lower, 0, _FEW, a, b, (lower(sum_a), lower(sum_b)))
    high = _add(circuit, upper, _MANY, circuit.rows, a, b, high)
    low = _add(circuit, lower, _FEW, circuit.lower_rows, a, b, low)
    return joined(low[0], high[0]), joined(low[1], high[1])


# `wire(circuit, edges)` also sets the bias. `inputs(circuit, a, b, drive_a, drive_b)` adds J a and J b to the drives.
wire, inputs = (_wire_sparse, _inputs_sparse) if AVX512 else (_wire_dense, _inputs_dense)
