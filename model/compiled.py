"""Compile kernels with Numba, and keep them between runs."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic, overload

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It may take other parts as arguments, and its `py_func` may take Python functions."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def part(function: Callable[..., Any]) -> Any:
    """A function that kernels call, compiled once for all of them. It counts no references, so it must neither make
    nor return an array."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It is cached, unless there is nowhere to write."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    default = numba.config.CACHE_DIR
    root = default or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evolarium")
    # Nodes of several kinds may share a home folder, and Numba's index cannot take two writers with different code.
    folder = Path(
        root, binding.get_host_cpu_name(), _digest(Path(str(sys.modules[function.__module__].__file__)).parent)
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return compiled
    if os.access(folder, os.W_OK):
        numba.config.CACHE_DIR = str(folder)
        compiled.enable_caching()
        numba.config.CACHE_DIR = default
    return compiled


def copy(source: np.ndarray, target: np.ndarray) -> None:
    """For contiguous arrays. Compiled, it is one `memcpy`, where Numba's own assignment takes a value at a time."""
    target[...] = source


@intrinsic
def _memcpy(_: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = (context.make_array(source)(context, builder, value) for value in values)
        cgutils.raw_memcpy(builder, new.data, old.data, old.nitems, old.itemsize)
        return context.get_dummy_value()

    return numba.types.void(source, source), generate


overload(copy, strict=False, inline="always")(lambda source, target: lambda source, target: _memcpy(source, target))


def aligned(shape: Sequence[int], dtype: Any) -> np.ndarray:
    """An empty array that starts at a cache line."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.__array_interface__["data"][0] % 64)


@cache
def _digest(package: Path) -> str:
    """Numba notices a change to a kernel's own file, but not to those of its parts."""
    files = sorted([*package.glob("*.py"), Path(__file__), *Path(__file__).parent.glob("vector/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
