"""Keras's back ends. Importing one of this package's modules loads it, set up so that a result depends on its inputs
alone. Each has `keras`, and `has_gpu`."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from ...errors import BackendError


def require(name: str) -> None:
    if not find_spec(name):
        raise BackendError(f"this needs the package {name}, which is not installed")


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    """Silence the start-up banners, which ignore their log level, and which every rank would print."""
    require(name)
    if "keras" in sys.modules and (loaded := sys.modules["keras"].config.backend()) != name:
        raise BackendError(f"this process has loaded Keras on {loaded}, so {name} needs a new one")
    os.environ["KERAS_BACKEND"] = name
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    saved, collecting = os.dup(2), gc.isenabled()
    try:
        # An import makes little garbage, and a fifth of its time would go on looking for some.
        gc.disable()
        os.dup2(null := os.open(os.devnull, os.O_WRONLY), 2)
        os.close(null)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        if collecting:
            gc.enable()
