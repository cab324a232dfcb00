"""Check an archive: its checksums, its invariants, and a sample of its work computed again."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import dask
import numpy as np

from . import drivers, experiments
from .archive.checksums import damage
from .archive.provenance import provenance
from .archive.reader import nodes, open_tree, read_root
from .drivers.checks import CannotRecompute, Supplied
from .errors import InputError, NotVerified
from .mpi.launch import gpus_in_use

# The packages whose versions can change a result.
_COMPUTING = ("numpy", "numba", "keras", "tensorflow", "jax")


def verify(path: Path, samples: int, seed: int, supplied: Supplied) -> Iterator[str]:
    """Lines that say how each check went. Raises `NotVerified` at the first kind of check that fails."""
    root = read_root(path)
    attributes = root["attributes"]
    if (system := attributes.get("system")) not in experiments.systems():
        raise InputError(f"{path} holds a run of {system!r}, which this release does not have")
    names = ("checks", "variables", "settings")
    checks, declared, settings = (import_module(f"{drivers.__name__}.{system}.{name}") for name in names)
    required = [v.name for v in declared.VARIABLES if not v.optional or v.name in attributes["checksums"]]
    faults = [f"`{name}` is not listed" for name in required if name not in nodes(root)] + damage(path)
    if faults:
        raise NotVerified("\n  ".join([f"{path} is damaged. Restore it from a copy, or run it again:", *faults]))
    yield f"Checksums:   all {len(attributes['checksums'])} match, and every chunk is whole."
    if not attributes["progress"]["done"]:
        yield "There are no results to check yet."
        return

    tree = open_tree(path)
    # One rule at a time, so that no chunk is held in memory for another.
    held = {rule: dask.compute(holds(tree))[0] for rule, holds in checks.INVARIANTS.items()}
    if broken := [rule for rule, result in held.items() if not np.all(result)]:
        raise NotVerified("\n  ".join([f"{path} was altered, or wrongly written. It breaks these rules:", *broken]))
    yield f"Invariants:  all {len(held)} hold."

    if not any(sitting["hardware"]["gpus"] for sitting in attributes["provenance"]):
        # What was computed without a GPU is recomputed without one.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    version = import_module(f"evolarium.model.{system}").NUMERICS_VERSION
    try:
        if attributes["numerics_version"] != version:
            raise CannotRecompute(
                f"it has numerics version {attributes['numerics_version']}, and this release has {version}"
            )
        outcomes = list(checks.recompute(tree, samples, np.random.default_rng(seed), supplied)) if samples else []
    except CannotRecompute as reason:
        yield f"Recomputed:  nothing, because {reason}."
        return
    differing = [outcome for outcome in outcomes if not outcome.identical]
    yield f"Recomputed:  {len(outcomes) - len(differing)} of {len(outcomes)} samples are identical, bit for bit."
    if not differing:
        return
    others = _differences(attributes["provenance"], settings.Settings.USES_GPU)
    if wrong := [outcome.what for outcome in differing if not (others and outcome.close)]:
        why = "by more than other hardware explains" if others else "on the hardware and packages that made it"
        raise NotVerified("\n  ".join([f"{path} is whole, but its settings give other results, {why}:", *wrong]))
    yield "The rest differ only as rounding can make them, and that is not damage. It was run with:"
    yield from (f"  {difference}" for difference in others)


def _differences(sittings: list[Mapping[str, Any]], uses_gpu: bool) -> list[str]:
    """Between this machine and any that had a part in the run."""

    def facts(record: Mapping[str, Any]) -> dict[str, Any]:
        hardware = {key: value for key, value in record["hardware"].items() if uses_gpu or key != "gpus"}
        return hardware | {name: record["packages"].get(name) for name in _COMPUTING[: None if uses_gpu else 2]}

    here = facts(provenance(1, gpus_in_use()))
    pairs = ((key, value) for sitting in sittings for key, value in facts(sitting).items() if value != here.get(key))
    return list(dict.fromkeys(f"{key} {value}; here it is {here.get(key)}" for key, value in pairs))
