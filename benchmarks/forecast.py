"""What `run --dry-run` predicts for each demo on two ranks, beside what the run then takes."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from evolarium.api import COMMAND


def measured(words, out):
    start, peaks = time.perf_counter(), {}
    run = psutil.Popen(words, stdout=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peaks |= {p.pid: max(peaks.get(p.pid, 0), p.memory_info().rss) for p in run.children(recursive=True)}
        time.sleep(0.2)
    assert run.returncode == 0
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    return time.perf_counter() - start, sum(peaks.values()) / 1e9, size / 1e6


for name, *options in map(str.split, sys.argv[1:] or ["serann-demo", "grn-demo", "sdneat-poles"]):
    with tempfile.TemporaryDirectory() as out:
        words = [*COMMAND, "run", name, *options, f"--out={out}", "--ranks=2"]
        printed = subprocess.check_output([*words, "--dry-run"], text=True)
        hours, minutes, seconds, *rest = map(
            float, re.search(r"(\d+):(\d+):(\d+)\n.* (\S+) GB in.*\n.* (\S+) MB", printed).groups()
        )
        predicted = [3600 * hours + 60 * minutes + seconds, *rest]
        pairs = zip(predicted, measured(words, Path(out)), ("s", "GB", "MB"), strict=True)
        print(
            name,
            *options,
            "; ".join(f"{guess:.3g} {unit} for {true:.3g} ({guess / true - 1:+.0%})" for guess, true, unit in pairs),
        )
