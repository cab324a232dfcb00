"""What software and hardware made a result. Host names, user names and paths are left out: archives are shared."""

import json
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = ("evolarium", "tensorflow", "jax", "keras", "numba", "numpy", "zarr", "xarray", "dask", "mpi4py")


def provenance(ranks: int, gpus: list[str]) -> dict[str, Any]:
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "ranks": ranks,
        "packages": dict(_versions()),
        "git_commit": _git_commit(),
        "hardware": {"system": platform.system(), "machine": platform.machine(), "cpu": _cpu(), "gpus": gpus},
    }


@cache
def _versions() -> dict[str, str]:
    found = {name: each.version for name in _PACKAGES for each in metadata.distributions(name=name)}
    return {"python": platform.python_version()} | found


@cache
def _git_commit() -> str | None:
    """Of the checkout that this code runs from, with `-dirty` if it has changes, or that pip installed it from."""
    checkout = Path(__file__).resolve().parents[1]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("evolarium").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


def _cpu() -> str:
    """The model's name and numbers: virtual machines give many models one name."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().split("\n\n")[0].splitlines() if listing.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    keys = ("model name", "cpu family", "model", "CPU implementer", "CPU part")
    return ", ".join(f"{key} {fields[key]}".removeprefix("model name ") for key in keys if key in fields) or (
        platform.processor()
    )
