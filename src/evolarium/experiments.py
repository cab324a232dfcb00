"""Experiment files: find one, apply overrides, check it, and write it out in full."""

import difflib
import pkgutil
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from pydantic import BaseModel, ValidationError

from . import drivers
from .drivers import RunSettings
from .drivers.text import read_text
from .errors import InputError

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Experiment:
    settings: RunSettings
    # The comment at the top of its file.
    header: str


def catalogue() -> dict[str, str]:
    """The text of each packaged experiment, by name."""
    entries = files("evolarium.archive").joinpath("experiments").iterdir()
    return dict(sorted((entry.name.removesuffix(".toml"), entry.read_text("utf-8")) for entry in entries))


def systems() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(drivers.__path__) if module.ispkg]


def load(experiment: str | Path, overrides: Sequence[str] = ()) -> Experiment:
    """An experiment by name or path, with `KEY=VALUE` overrides."""
    text = catalogue().get(str(experiment)) or _read(Path(experiment))
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Escaped, so that a space or a quotation mark from a word processor shows for what it is.
        place = re.search(r"at line (\d+)", str(error))
        line = "".join(text.split("\n")[int(place[1]) - 1 :][:1]) if place else ""
        raise InputError(f"{experiment} is not valid TOML: {error}" + f": {line[:200]!a}" * bool(line)) from None
    model = _settings_class(values.get("system"), experiment)
    for key in model.FILES:
        if values.get(key) and isinstance(values[key], str) and (key, values[key]) not in model.PACKAGED:
            values[key] = str(Path(experiment).parent / Path(values[key]).expanduser())
    return Experiment(overridden(values, overrides, experiment), header_of(text))


def overridden(values: dict[str, Any], overrides: Sequence[str], origin: str | Path) -> RunSettings:
    model = _settings_class(values.get("system"), origin)
    for override in overrides:
        _apply(override, values, model)
    return checked(model, values)


def checked(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, model) for problem in error.errors()[:10])) from None


def header_of(text: str) -> str:
    return "\n".join(takewhile(lambda line: line.startswith("#"), text.splitlines()))


def to_toml(experiment: Experiment) -> str:
    """Every setting, under its description."""
    return "\n\n".join(filter(None, [experiment.header, *_toml_entries(experiment.settings)]))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def defaults(model: type[BaseModel]) -> dict[str, Any]:
    """The settings that have a default, with dotted keys. A run from before a setting existed had its default."""
    values = {name: field.default for name, field in model.model_fields.items() if not field.is_required()}
    return flatten({k: value.model_dump() if isinstance(value, BaseModel) else value for k, value in values.items()})


def _read(path: Path) -> str:
    if not path.exists():
        hint = _nearest(str(path), list(catalogue()), cutoff=0.6)
        raise InputError(f"{path} is neither a file nor an experiment that `evolarium list` names.{hint}")
    return read_text(path)


def _settings_class(system: object, experiment: str | Path) -> type[RunSettings]:
    if system not in systems():
        found = "it has none" if system is None else f"it has {system!r}"
        choices = " or ".join(f'system = "{name}"' for name in systems())
        raise InputError(f"{experiment} needs {choices} above its first table, but {found}")
    return import_module(f"{drivers.__name__}.{system}.settings").Settings


def _apply(override: str, values: dict[str, Any], model: type[RunSettings]) -> None:
    key, equals, text = (part.strip(" ") for part in override.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, not {override!r}")
    if key not in _keys(model):
        raise InputError(_unknown(key, model))
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        # The shell has usually taken a string's quotes.
        value = text
    *tables, name = key.split(".")
    for table in tables:
        values = values.setdefault(table, {})
        if not isinstance(values, dict):
            raise InputError(f"{table} must be a table")
    values[name] = value


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        is_table = isinstance(field.default, BaseModel)
        keys += [f"{name}.{key}" for key in _keys(type(field.default))] if is_table else [name]
    return keys


def _nearest(word: str, choices: list[str], cutoff: float) -> str:
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, choices, 1, cutoff))


def _unknown(key: str, model: type[BaseModel]) -> str:
    """Compares last names, because a key under the wrong table is as common as a misspelt one."""
    # Where several tables have a name, the key's own table wins, and then the first.
    own = [known for known in _keys(model) if known.rpartition(".")[0] == key.rpartition(".")[0]]
    by_name = {known.rpartition(".")[2]: known for known in [*reversed(_keys(model)), *own]}
    by_name |= {table: f"[{table}]" for known in _keys(model) if (table := known.rpartition(".")[0])}
    (name,) = difflib.get_close_matches(key.rpartition(".")[2].lower()[:100], by_name, 1, 0)
    return f"there is no setting {key}. The nearest is {by_name[name]}."


def _explain(problem: Any, model: type[BaseModel]) -> str:
    key = ".".join(map(str, problem["loc"]))
    match problem["type"]:
        case "extra_forbidden" if any(isinstance(step, int) for step in problem["loc"]):
            return f"there is no setting {key}. `evolarium show` prints those that there are."
        case "extra_forbidden":
            return _unknown(key, model)
        case "missing":
            return f"the setting {key} is required"
        case "value_error":
            return str(problem["ctx"]["error"])
        case "model_type":
            return f"{key} must be a table"
    return f"{key} {problem['msg'].removeprefix('Input ').removeprefix('String ')}, not {repr(problem['input'])[:100]}"


def _toml_entries(section: BaseModel, path: str = "") -> Iterator[str]:
    first = RunSettings.model_fields
    # TOML wants a table's own keys before its tables.
    for name, value in sorted(section, key=lambda item: (_is_tables(item[1]), item[0] not in first)):
        description = type(section).model_fields[name].description or ""
        comment = textwrap.fill(description, 100, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, BaseModel):
            yield f"{comment}\n[{path}{name}]"
            yield from _toml_entries(value, f"{path}{name}.")
        elif _is_tables(value):
            for number, table in enumerate(value):
                entries = [f"{key} = {toml_value(item)}" for key, item in table]
                yield "\n".join([*([] if number else [comment]), f"[[{path}{name}]]", *entries])
        else:
            yield f"{comment}\n{name} = {toml_value(value)}"


def _is_tables(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, BaseModel)


def toml_value(value: Any) -> str:
    if isinstance(value, BaseModel | Mapping):
        return "{ " + ", ".join(f"{key} = {toml_value(item)}" for key, item in dict(value).items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + tomlkit.string(f"{value}\n", multiline=True).as_string().removeprefix('"""')
    return tomlkit.item(value).as_string()
