"""A seeded campaign of faults. A run meets one after another until it ends, and is then compared with a clean one."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from evolarium.archive.checksums import damage
from evolarium.archive.reader import ROOT, read_root
from evolarium.mpi import launch
from tests.evolarium.commands import SMALL_GRN, assert_identical, command, sets, tiny, wait_for

RUNS = {
    "serann": lambda out: tiny(out, generations=8),
    "grn": lambda out: ["run", "grn-demo", f"--out={out}", *sets(SMALL_GRN | {"proposals": 2_000_000})],
    "sdneat": lambda out: ["run", "sdneat-agents", f"--out={out}", *sets({"runs": 3, "generations": 15})],
}
# Each kind of fault, and the exit statuses that it may give.
KINDS = {"kill 0": None, "kill 1": None, "term": {75}, "ctrl-c": {75}, "disk": {1}, "exception": {1}}


def state(out):
    attributes = read_root(out)["attributes"] if (out / ROOT).exists() else {}
    return attributes.get("progress", {}).get("done", 0), len(attributes.get("provenance", []))


def strike(system, out, kind, rng):
    """Whether the fault came before the run's end."""
    planted = {"disk": f"disk {rng.randrange(200)}", "exception": f"exception {rng.randrange(6)}"}.get(kind, "")
    words = [*launch.mpirun(2), sys.executable, Path(__file__).with_name("program.py"), *RUNS[system](out)]
    (seen, sittings), environment = state(out), os.environ | {"SYSTEM": system, "FAULT": planted}
    log = out.with_suffix(".log")
    with log.open("w") as file:
        run = psutil.Popen(words, stdout=file, stderr=subprocess.STDOUT, env=environment, start_new_session=True)
    wait_for(lambda: run.poll() is not None or state(out)[1] > sittings)
    family = run.children(recursive=True) if run.returncode is None else []
    if not planted:
        # Some faults come while the ranks start their work, and most after a commit.
        if rng.random() < 0.7:
            wait_for(lambda: run.poll() is not None or state(out)[0] > seen)
        time.sleep(rng.random() * 0.6)
        seen = state(out)[0]
        try:
            if kind.startswith("kill"):
                next(p for p in family if p.environ().get("PMI_RANK") == kind[-1]).kill()
            else:
                run.terminate() if kind == "term" else os.killpg(run.pid, signal.SIGINT)
        except (psutil.NoSuchProcess, ProcessLookupError, StopIteration):
            pass
    status = run.wait(60)
    wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))

    assert state(out)[0] >= seen and not ((out / ROOT).exists() and damage(out))
    progress = read_root(out)["attributes"]["progress"] if (out / ROOT).exists() else {"done": 0, "total": 1}
    if progress["done"] == progress["total"]:
        return False
    assert status in KINDS[kind] if KINDS[kind] else status != 0, log.read_text()
    assert ("Traceback" in log.read_text()) == (kind == "exception"), log.read_text()
    assert {"disk": "No space left", "exception": "planted"}.get(kind, "") in log.read_text()
    return True


def campaign(system, faults, folder):
    rng, struck, number = random.Random(system), Counter(), 0
    command(RUNS[system](folder / "clean"))
    while struck.total() < faults:
        out, number = folder / f"run{number}", number + 1
        while struck.total() < faults and strike(system, out, kind := list(KINDS)[struck.total() % 6], rng):
            struck[kind] += 1
        command(RUNS[system](out))
        assert_identical(out, folder / "clean")
    print(f"{system}: {dict(struck)} over {number} runs")
    return struck


@pytest.mark.long
def test_one_fault_of_each_kind(tmp_path):
    assert campaign("sdneat", 6, tmp_path) == dict.fromkeys(KINDS, 1)


@pytest.mark.long
@pytest.mark.parametrize(("system", "faults"), [("sdneat", 72), ("grn", 72), ("serann", 56)])
def test_two_hundred_faults(system, faults, tmp_path):
    assert campaign(system, faults, tmp_path).total() == faults
