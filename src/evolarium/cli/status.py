"""`status`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from ..archive.lock import is_locked
from ..archive.reader import ROOT, nodes, read_root
from ..archive.sweep import folder, is_sweep, read_grid


def status(archive: Path, /) -> None:
    """Say how far a run or a sweep has come, and whether it is going.

    Parameters
    ----------
    archive
        An archive, or a sweep.
    """
    if is_sweep(archive):
        return _of_sweep(archive)
    running, root = is_locked(archive), read_root(archive)
    attributes, progress = root["attributes"], root["attributes"]["progress"]
    state = _state(progress, running)
    more = {"ended": f". {progress['ended']}", "stopped": "; the command that started it resumes it"}
    committed = datetime.fromtimestamp((archive if archive.is_file() else archive / ROOT).stat().st_mtime).astimezone()
    print(f"System:    {attributes['system']}, seed {attributes['seed']}")
    if origin := attributes.get("forked_from"):
        print(f"Fork of:   generation {origin['generation']:,} of {origin['name']}")
    print(f"State:     {state}{more.get(state, '')}")
    print(f"Progress:  {progress['done']:,} of {progress['total']:,} {progress['unit']}")
    print(f"Latest:    {progress['line'] or 'nothing yet'}")
    for group, assay in attributes.get("assays", {}).items():
        count = nodes(root)[f"{group}/genotype"]["shape"][0]
        print(f"Assay:     {count:,} genotypes in `{group}`, and {assay['total'] - assay['done']:,} still to do")
    print(f"Committed: {committed:%Y-%m-%d %H:%M:%S %Z}")


def _state(progress: dict[str, Any], running: bool) -> str:
    if progress["ended"] or progress["done"] == progress["total"]:
        return "ended" if progress["ended"] else "finished"
    return "running" if running else "stopped"


def _of_sweep(path: Path) -> None:
    states: Counter[str] = Counter()
    for place in (path / folder(cell) for cell in read_grid(path).cells()):
        if (place / ROOT).exists():
            progress = read_root(place)["attributes"]["progress"]
            states[state := _state(progress, is_locked(place))] += 1
            print(
                f"Progress:  {progress['done']:,} of {progress['total']:,} {progress['unit']} in {place.name}: {state}"
            )
        else:
            states["not started"] += 1
    over = states.keys() <= {"finished", "ended"}
    print(
        f"State:     {'finished' if over else 'unfinished'}; runs: {', '.join(f'{n:,} {s}' for s, n in states.items())}"
    )
