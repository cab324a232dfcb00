"""The one path from settings to an archive: check, lock, resume, step, commit."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from . import drivers, experiments
from .archive.provenance import provenance
from .archive.reader import ROOT, open_tree, read_root
from .archive.writer import Writer, writing
from .drivers import BaseDriver, RunSettings
from .errors import InputError
from .mpi.launch import gpus_in_use, visible_gpus
from .mpi.pool import Pool
from .progress import Reporter, reporting


def driver_for(settings: RunSettings, out: Path | None, **more: Any) -> BaseDriver:
    earlier = read_root(out)["attributes"] if out and (out / ROOT).exists() else {}
    if earlier and earlier["system"] != settings.system:
        raise InputError(f"{out} holds a run of {earlier['system']}, not {settings.system}: choose another --out")
    return import_module(f"{drivers.__name__}.{settings.system}.driver").Driver(
        settings, earlier.get("settings"), **more
    )


def lead(settings: RunSettings, out: Path, pool: Pool, **more: Any) -> None:
    """Rank 0's part in a run. Keywords go to its driver."""
    driver = driver_for(settings, out, **more)
    with writing(out) as archive:
        if archive.attributes:
            check_same_run(driver, archive.attributes, out)
        archive.declare(driver.variables, driver.sizes)
        with reporting(driver.unit, archive.attributes.get("progress", {}).get("done", 0), driver.total) as reporter:
            _advance(driver, archive, pool, reporter)
        print(f"\n{driver.summary(open_tree(out))}")
        if ended := archive.attributes["progress"]["ended"]:
            print(f"\n{ended}")
    print(f"\nThe archive is in {out}. Read it with xarray.open_zarr({str(out)!r}).", flush=True)


def sitting(archive: Writer, pool: Pool, details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "provenance": [*archive.attributes.get("provenance", []), {**provenance(pool.size, gpus_in_use()), **details}]
    }


def _advance(driver: BaseDriver, archive: Writer, pool: Pool, reporter: Reporter) -> None:
    progress = {"done": 0, "unit": driver.unit, "reached": {}, "line": None, "ended": None} | archive.attributes.get(
        "progress", {}
    )
    progress["total"] = driver.total
    attributes = {
        "system": driver.settings.system,
        "numerics_version": driver.numerics_version,
        "seed": driver.settings.seed,
        "settings": recorded(driver.settings),
        "input_sha256": dict(driver.inputs),
        "progress": progress,
        **driver.attributes,
    }
    if progress["ended"] or progress["done"] == driver.total:
        if progress != archive.attributes["progress"]:
            archive.commit({}, attributes)
        reporter.say(f"{archive.path} has nothing left to run.")
        return

    archive.commit({}, attributes | sitting(archive, pool, {"from": progress["done"]}))
    start = f"Resuming after {progress['done']:,} of" if progress["done"] else "Running"
    reporter.say(f"{start} {driver.total:,} {driver.unit} on {pool.size} rank{'s' * (pool.size > 1)}.")
    if visible_gpus() and not driver.settings.USES_GPU:
        reporter.say(f"The system {driver.settings.system} computes on CPU cores alone, so the GPUs here stay idle.")
    for step in driver.steps(archive, progress["done"], pool, reporter.advance):
        progress = progress | {"done": step.done, "reached": step.reached, "line": step.line, "ended": step.ended}
        archive.commit(step.rows, {"progress": progress}, step.replacements, step.sizes)
        reporter.committed(step.done, step.line)


def recorded(settings: RunSettings) -> dict[str, Any]:
    return settings.model_dump() | {key: Path(getattr(settings, key)).name for key in settings.FILES}


def check_numerics(version: int, attributes: Mapping[Any, Any], out: Path) -> None:
    if attributes["numerics_version"] != version:
        raise InputError(
            f"{out} was computed with numerics version {attributes['numerics_version']}, and this release has "
            f"{version}, which gives other results. It can be read, but only a release with the "
            "same version can add to it"
        )


def check_same_run(driver: BaseDriver, attributes: Mapping[str, Any], out: Path) -> None:
    check_numerics(driver.numerics_version, attributes, out)
    free = (*driver.settings.EXTENT, *driver.settings.FILES)
    was = experiments.defaults(type(driver.settings)) | experiments.flatten(attributes["settings"])
    now = experiments.flatten(recorded(driver.settings))
    hashes = attributes["input_sha256"]
    if not attributes["progress"]["done"] and hashes.keys() == driver.inputs.keys():
        # No result rests on them yet, so a function that failed at once can be corrected.
        hashes = driver.inputs
    differences = [
        f"  {key}: {was.get(key)!r} in the archive, {now.get(key)!r} now"
        for key in was | now
        if key not in free and was.get(key) != now.get(key)
    ] + [
        f"  {name}: SHA-256 {hashes.get(name, 'none')[:12]} in the archive, {driver.inputs.get(name, 'none')[:12]} now"
        for name in {**hashes, **driver.inputs}
        if hashes.get(name) != driver.inputs.get(name)
    ]
    if differences:
        lines = "\n".join(differences)
        raise InputError(f"{out} holds a run with other settings:\n{lines}\nRestore them, or choose another --out.")
    for key, reached in attributes["progress"]["reached"].items():
        if now[key] < reached:
            raise InputError(f"{out} already holds {reached:,} {key}; a run cannot be cut back to {now[key]:,}")
