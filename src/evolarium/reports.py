"""The chapters of a report on any archives and sweeps: each system's own, with what all have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import xarray

from .analysis import sweep
from .analysis.page import Chapter, Section
from .archive.reader import open_tree
from .archive.sweep import is_sweep, started
from .errors import InputError
from .experiments import flatten, systems


class Report:
    """Its constructor opens the archives, and computes nothing."""

    def __init__(self, paths: Sequence[Path]) -> None:
        named = dict(zip(_names(paths), paths, strict=True))
        self._sweeps = {name: path for name, path in named.items() if is_sweep(path)}
        self._trees = {name: _opened(path) for name, path in named.items() if name not in self._sweeps}

    def chapters(self) -> list[Chapter]:
        chapters = [_sweep(name, path) for name, path in self._sweeps.items()]
        for system in systems():
            chapters += _chapters(
                system, {n: tree for n, tree in self._trees.items() if tree.attrs["system"] == system}
            )
        return chapters


def _opened(path: Path) -> xarray.DataTree:
    tree = open_tree(path)
    if (system := tree.attrs.get("system")) not in systems():
        raise InputError(f"{path} holds a run of {system}; there are reports for {', '.join(systems())}")
    return tree


def _module(system: str) -> Any:
    """It has `chapters`, from archives by name, and `headline`, a few numbers from one archive."""
    return import_module(f"evolarium.analysis.{system}.report")


def _sweep(name: str, path: Path) -> Chapter:
    cells, headlines, unfinished = started(path), [], 0
    for _, place in cells:
        tree = _opened(place) if place else None
        headlines.append({} if tree is None else _module(tree.attrs["system"]).headline(tree))
        unfinished += tree is None or _is_unfinished(tree)
    notes = [f"Unfinished runs: {unfinished:,}. Those that have started count as far as they have come."]
    return sweep.chapter(name, [cell for cell, _ in cells], headlines, notes * bool(unfinished))


def _is_unfinished(tree: xarray.DataTree) -> bool:
    progress = tree.attrs["progress"]
    return progress["done"] < progress["total"] and not progress["ended"]


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest ends of the paths that tell them apart."""
    length = 1
    while len({path.parts[-length:] for path in paths}) < len(paths):
        length += 1
    return ["/".join(path.parts[-length:]) for path in paths]


def _chapters(system: str, trees: Mapping[str, xarray.DataTree]) -> list[Chapter]:
    """A system's report gives a chapter for each archive, after any that compares them."""
    empty = [
        Chapter(name, ["This run has no results yet."]) for name, t in trees.items() if not t.attrs["progress"]["done"]
    ]
    trees = {name: tree for name, tree in trees.items() if tree.attrs["progress"]["done"]}
    if not trees:
        return empty
    chapters = _module(system).chapters(trees)
    settings = [flatten(tree.attrs["settings"]) for tree in trees.values()]
    for place, (tree, own) in enumerate(zip(trees.values(), settings, strict=True), len(chapters) - len(trees)):
        progress, chapter = tree.attrs["progress"], chapters[place]
        notes = [f"This run is unfinished. Its latest commit: {progress['line']}."] * _is_unfinished(tree)
        if origin := tree.attrs.get("forked_from"):
            notes.append(f"This run's founders are generation {origin['generation']:,} of {origin['name']}.")
        table = [("Setting", "Value"), *((key, _text(value)) for key, value in own.items())]
        about = Section("Settings", f"Numerics version {tree.attrs['numerics_version']}.", table=table)
        chapters[place] = replace(chapter, findings=[*notes, *chapter.findings], sections=[*chapter.sections, about])
    if len(trees) > 1:
        rows = [(key, *(_text(own.get(key, "")) for own in settings)) for key in settings[0]]
        differing = Section("Settings that differ", "", table=[("", *trees), *(r for r in rows if len(set(r[1:])) > 1)])
        if len(chapters) == len(trees):
            chapters.insert(0, Chapter("Runs compared", [f"{c.title}. {' '.join(c.findings[:3])}" for c in chapters]))
        chapters[0].sections.append(differing)
    return [*chapters, *empty]


def _text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)
