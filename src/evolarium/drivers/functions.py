"""Load a function that an experiment names as `module:function`."""

import hashlib
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import InputError


def load_function(name: str) -> tuple[Callable[..., Any], str]:
    """The function, and a hash of its name and its module's file.

    A folder may stand before the module. It is searched first, then the working directory, then what is installed.
    """
    path = Path(name).expanduser()
    module_name, _, function_name = path.name.partition(":")
    if not (module_name and function_name):
        raise InputError(f'a function is named as "module:function", unlike {path.name!r}')
    folders = [str(folder.resolve()) for folder in (path.parent, Path())]
    sys.path[:0] = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    try:
        module = import_module(module_name.removesuffix(".py"))
    except Exception as error:
        raise InputError(f"cannot import {module_name}: {type(error).__name__}: {error}") from None
    function = getattr(module, function_name, None)
    if not callable(function):
        raise InputError(f"{module_name} has no function {function_name}")
    file = getattr(module, "__file__", None)
    return function, hashlib.sha256(function_name.encode() + (Path(file).read_bytes() if file else b"")).hexdigest()
