"""Numba kernels for the parts of a step that TensorFlow does far below a CPU's speed.

Each fills the arrays that follow its inputs. A last axis of units or channels is a multiple of `LANES` long.
"""

from typing import Any

import numpy as np

from ...compiled import inlined, kernel
from ...vector import LANES, fma, greater, lanes, magnitude, number, put, splat, where_above

# Sums that are kept in registers at once.
ROWS = 8
# Positions whose part of a table stays in the cache while every example looks it up.
_POSITIONS = 12


@inlined
def _products(scalars: Any, first: int, vectors: Any, starts: Any, at: int) -> Any:
    """Eight sums over terms: each term has its next eight scalars, and a vector at `at` past its start."""
    a = b = c = d = e = f = g = h = splat(vectors, 0)
    for term in range(len(starts)):
        x, i = lanes(vectors, number(starts, term) + at), first + term * ROWS
        a, b = fma(x, number(scalars, i), a), fma(x, number(scalars, i + 1), b)
        c, d = fma(x, number(scalars, i + 2), c), fma(x, number(scalars, i + 3), d)
        e, f = fma(x, number(scalars, i + 4), e), fma(x, number(scalars, i + 5), f)
        g, h = fma(x, number(scalars, i + 6), g), fma(x, number(scalars, i + 7), h)
    return a, b, c, d, e, f, g, h


@inlined
def _in_blocks(matrix: np.ndarray) -> np.ndarray:
    """The matrix as (blocks of rows, columns, `ROWS`), filled out with zeros."""
    blocks = np.zeros((-(-len(matrix) // ROWS), matrix.shape[1], ROWS), matrix.dtype)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            blocks[row // ROWS, column, row % ROWS] = matrix[row, column]
    return blocks


@kernel
def spread(targets: np.ndarray, matrix: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each position's `matrix @ weights[position]` to the rows `targets[position]`, which come in whole blocks."""
    positions, channels, units = weights.shape
    blocks, starts = _in_blocks(matrix), np.arange(channels) * units
    out[:] = 0
    for position in range(positions):
        for first in range(0, targets.shape[1], ROWS):
            for unit in range(0, units, LANES):
                sums = _products(blocks, first * channels, weights, starts, position * channels * units + unit)
                for row in range(ROWS):
                    at = number(targets, position * targets.shape[1] + first + row) * units + unit
                    put(out, at, lanes(out, at) + sums[row])


@kernel
def spread_gradient(
    targets: np.ndarray, matrix: np.ndarray, weights: np.ndarray, of_out: np.ndarray, of_matrix: Any, of_weights: Any
) -> None:
    positions, channels, units = weights.shape
    rows, blocks = len(matrix), _in_blocks(matrix.T)
    starts, partial = np.empty(rows, np.int64), np.zeros((-(-channels // 4), rows + 1, 4, LANES), matrix.dtype)
    for position in range(positions):
        own = position * channels * units
        for row in range(rows):
            starts[row] = targets[position, row] * units
        for first in range(0, channels, ROWS):
            for unit in range(0, units, LANES):
                sums = _products(blocks, first * rows, of_out, starts, unit)
                for row in range(ROWS):
                    if first + row < channels:
                        put(of_weights, own + (first + row) * units + unit, sums[row])
        for first in range(0, channels, 4):
            i, j = own + first * units, own + min(first + 1, channels - 1) * units
            k, m = own + min(first + 2, channels - 1) * units, own + min(first + 3, channels - 1) * units
            for row in range(0, rows, 2):
                upper, lower = number(starts, row), number(starts, min(row + 1, rows - 1))
                a = b = c = d = e = f = g = h = splat(weights, 0)
                for unit in range(0, units, LANES):
                    x, y = lanes(of_out, upper + unit), lanes(of_out, lower + unit)
                    p, q = lanes(weights, i + unit), lanes(weights, j + unit)
                    r, s = lanes(weights, k + unit), lanes(weights, m + unit)
                    a, b, c, d = fma(x, p, a), fma(x, q, b), fma(x, r, c), fma(x, s, d)
                    e, f, g, h = fma(y, p, e), fma(y, q, f), fma(y, r, g), fma(y, s, h)
                at = (first // 4 * partial.shape[1] + row) * 4 * LANES
                for index, total in enumerate((a, b, c, d, e, f, g, h)):
                    put(partial, at + index * LANES, lanes(partial, at + index * LANES) + total)
    for row in range(rows):
        for channel in range(channels):
            of_matrix[row, channel] = partial[channel // 4, row, channel % 4].sum()


@kernel
def look_up(rows: np.ndarray, counts: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """For each example, the sum of the table's rows that it names, each times its count."""
    units = out.shape[1]
    out[:] = 0
    for first in range(0, rows.shape[1], _POSITIONS):
        for unit in range(0, units, LANES):
            for example in range(len(rows)):
                total = lanes(out, example * units + unit)
                for position in range(first, min(first + _POSITIONS, rows.shape[1])):
                    entry = example * rows.shape[1] + position
                    total = fma(lanes(table, number(rows, entry) * units + unit), number(counts, entry), total)
                put(out, example * units + unit, total)


@kernel
def look_up_gradient(rows: np.ndarray, counts: np.ndarray, of_out: np.ndarray, of_table: np.ndarray) -> None:
    units = of_out.shape[1]
    of_table[:] = 0
    for first in range(0, rows.shape[1], _POSITIONS):
        for unit in range(0, units, LANES):
            for example in range(len(rows)):
                gradient = lanes(of_out, example * units + unit)
                for position in range(first, min(first + _POSITIONS, rows.shape[1])):
                    entry = example * rows.shape[1] + position
                    at = number(rows, entry) * units + unit
                    put(of_table, at, fma(gradient, number(counts, entry), lanes(of_table, at)))


@kernel
def inked(plan: Any, images: np.ndarray, places: np.ndarray, values: np.ndarray, ends: np.ndarray) -> None:
    """The places and values of the pixels that are not blank, and where those of each image's each phase end."""
    count, phases = 0, len(plan.edges) - 1
    ends[0] = 0
    for image in range(len(images)):
        for phase in range(phases):
            for index in range(plan.edges[phase, 0], plan.edges[phase + 1, 0]):
                value = number(images, image * images.shape[1] + number(plan.pixels, 2 * index))
                places[np.uintp(count)], values[np.uintp(count)] = number(plan.pixels, 2 * index + 1), value
                count += value != 0
            ends[image * phases + phase + 1] = count


@kernel
def pooled_convolution(
    plan: Any, places: Any, values: Any, ends: Any, matrix: Any, grid: Any, out: Any, winners: Any
) -> None:
    """The greatest of a convolution's outputs in each window of a pool, and which it is. See `cpu.Plan`."""
    channels, windows, phases = matrix.shape[1], plan.windows, len(plan.edges) - 1
    for image in range(len(out)):
        for channel in range(0, channels, LANES):
            for index in range(windows.size):
                put(grid, number(windows, index), splat(grid, 0))
            for phase in range(phases):
                first, last = ends[image * phases + phase], ends[image * phases + phase + 1]
                for index in range(plan.edges[phase, 1], plan.edges[phase + 1, 1]):
                    weights, back = lanes(matrix, plan.rows[index, 0] * channels + channel), plan.rows[index, 1]
                    for pixel in range(first, last):
                        at = number(places, pixel) - back
                        put(grid, at, fma(weights, number(values, pixel), lanes(grid, at)))
            for window in range(len(windows)):
                start = window * windows.shape[1]
                best, winner = lanes(grid, number(windows, start)), splat(out, 0)
                for place in range(1, windows.shape[1]):
                    value = lanes(grid, number(windows, start + place))
                    best, winner = greater(value, best), where_above(value, best, place, winner)
                at = (image * len(windows) + window) * channels + channel
                put(out, at, best), put(winners, at, winner)


@kernel
def pooled_convolution_gradient(
    plan: Any, places: Any, values: Any, ends: Any, winners: Any, of_out: Any, grid: Any, of_matrix: Any
) -> None:
    channels, windows, phases = of_matrix.shape[1], plan.windows, len(plan.edges) - 1
    of_matrix[:], grid[:] = 0, 0
    for image in range(len(of_out)):
        for channel in range(0, channels, LANES):
            for index in range(windows.size):
                put(grid, number(windows, index), splat(grid, 0))
            for window in range(len(windows)):
                at = (image * len(windows) + window) * channels + channel
                gradient, miss = lanes(of_out, at), lanes(winners, at)
                for place in range(windows.shape[1]):
                    at = number(windows, window * windows.shape[1] + place)
                    put(grid, at, lanes(grid, at) + where_above(magnitude(miss), 0.5, 0.0, gradient))
                    miss = miss - 1.0
            for phase in range(phases):
                first, last = ends[image * phases + phase], ends[image * phases + phase + 1]
                for index in range(plan.edges[phase, 1], plan.edges[phase + 1, 1], 5):
                    i, j = number(plan.rows, 2 * index + 1), number(plan.rows, 2 * index + 3)
                    k, m = number(plan.rows, 2 * index + 5), number(plan.rows, 2 * index + 7)
                    n = number(plan.rows, 2 * index + 9)
                    a = b = c = d = e = splat(grid, 0)
                    for pixel in range(first, last):
                        at, x = number(places, pixel), splat(grid, number(values, pixel))
                        a, b = fma(x, lanes(grid, at - i), a), fma(x, lanes(grid, at - j), b)
                        c, d = fma(x, lanes(grid, at - k), c), fma(x, lanes(grid, at - m), d)
                        e = fma(x, lanes(grid, at - n), e)
                    for row, total in enumerate((a, b, c, d, e)):
                        if index + row < plan.edges[phase + 1, 1]:
                            at = plan.rows[index + row, 0] * channels + channel
                            put(of_matrix, at, lanes(of_matrix, at) + total)


@kernel
def patch_sums(seen: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """The sums of the products of every two values of a patch, then those of the values: whole numbers, so exact.

    `values` is (pixels, examples), and `seen` has each patch's pixels. Two pixels are multiplied only once.
    """
    products, totals = np.full((len(values), len(values)), -1, np.int32), values.sum(axis=1)
    out[:] = 0
    for patch in seen:
        for i, pixel in enumerate(patch):
            out[-1, i] += totals[pixel]
            for j in range(i + 1):
                product = products[pixel, patch[j]]
                if product < 0:
                    product, one, other = np.int32(0), values[pixel], values[patch[j]]
                    for example in range(values.shape[1]):
                        product = np.int32(product + np.int32(one[example]) * np.int32(other[example]))
                    products[pixel, patch[j]] = product
                out[i, j] += product
    for i in range(seen.shape[1]):
        out[:i, i] = out[i, :i]


@inlined
def _widened(half: Any) -> Any:
    """Numba has no bfloat16, so it comes as its bits."""
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


@inlined
def _rounded(value: Any) -> Any:
    bits = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(bits + np.uint32(0x7FFF) + (np.uint32(bits >> 16) & np.uint32(1))) >> 16)


@kernel
def activate(sigmoids: np.ndarray, values: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Add a bias to each column of bfloat16. Then look it up among the sigmoids, or if there are none, rectify it."""
    for row in range(len(values)):
        for column in range(len(bias)):
            total = _widened(values[row, column]) + bias[column]
            out[row, column] = _rounded(np.float32(0) if total < 0 and not len(sigmoids) else total)
        if len(sigmoids):
            for column in range(len(bias)):
                out[row, column] = sigmoids[out[row, column]]


@kernel
def activate_gradient(sigmoid: bool, out: np.ndarray, of_out: np.ndarray, of_values: Any, of_bias: Any) -> None:
    of_bias[:] = 0
    for row in range(len(out)):
        for column in range(len(of_bias)):
            y = _widened(out[row, column])
            gradient = _widened(of_out[row, column]) * (y - y * y if sigmoid else np.float32(y > 0))
            of_values[row, column] = _rounded(gradient)
            of_bias[column] += gradient
