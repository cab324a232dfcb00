"""A Numba type that holds numbers in SIMD registers. LLVM fits it to the processor.

In arithmetic, a number stands for a vector of copies. Whole numbers are compared as unsigned.
"""

from .arithmetic import above, clipped, fma, greater, larger, lesser, magnitude, where_above, where_equal
from .base import AVX512, LANES
from .memory import lanes, load, number, put, put_window, reload, store, window
from .shuffles import joined, lower, permuted, splat, upper

__all__ = [
    "AVX512",
    "LANES",
    "above",
    "clipped",
    "fma",
    "greater",
    "joined",
    "lanes",
    "larger",
    "lesser",
    "load",
    "lower",
    "magnitude",
    "number",
    "permuted",
    "put",
    "put_window",
    "reload",
    "splat",
    "store",
    "upper",
    "where_above",
    "where_equal",
    "window",
]
