"""Each command's time and peak memory, on a usual input and on one ten times its size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REFERENCE = Path(__file__).resolve().parents[1] / "archive" / "reference"
EVOLARIUM = Path(sys.executable).with_name("evolarium")

# {n} is 1 or 10, and {m} a hundred times that. Later rows read what earlier ones wrote.
ROWS = {
    "`--help`": "--help",
    "`list`": "list",
    "`run sdneat-xor`, 100 runs of each method": "run sdneat-xor --out=xor{n} --set=runs={m} --ranks=1",
    "The same on two ranks": "run sdneat-xor --out=xor{n}b --set=runs={m} --ranks=2",
    "`status` of that": "status xor{n}",
    "`report` of that": "report xor{n}",
    "`verify` of that": "verify xor{n}",
    "`export` of that, as CSV": "export xor{n} --format=csv --out=xor{n}.csv",
    "`sweep`, 10 small SDNEAT experiments": "sweep sdneat-xor --out=s{n} --set=runs=1 --replicates={n}0 --ranks=1",
    "`report` of that sweep": "report s{n}",
    "`grn measure`, 1,000 networks": "grn measure networks{n}.npy",
    "`ribosome decode`, 1,000 genotypes": "ribosome decode genotypes{n}.txt",
    "`report` of SeRANN, 1,000 individuals for 600 generations": "report serann{n}",
    "`assay --dry-run` of that": "assay serann{n} --dry-run --ranks=1",
    "`verify --samples 0` of that": "verify serann{n} --samples=0",
    "`export` of that, for tskit": "export serann{n} --format=tskit --out=serann{n}.trees",
    "`export` of that, as a phylogeny": "export serann{n} --format=alife --out=serann{n}.csv",
}


def prepare(folder):
    import numpy as np

    from benchmarks.report import synthetic
    from evolarium.model.serann import Ribosome

    rng = np.random.default_rng(0)
    for n in (1, 10):
        edges = rng.permuted(np.tile(np.repeat([1, -1, 0], [40, 40, 944]), (1000 * n, 1)), axis=1)
        np.save(folder / f"networks{n}.npy", edges.reshape(-1, 32, 32).astype(np.int8))
        np.savetxt(folder / f"genotypes{n}.txt", Ribosome.default().examples[: 1000 * n], "%d", delimiter="")
        if not (folder / f"serann{n}").exists():
            synthetic(folder / f"serann{n}", 600 * n)


def timed(words, folder):
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([EVOLARIUM, *words], stdout=subprocess.DEVNULL, cwd=folder).pid, 0)
    assert status == 0, words
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prepare", type=Path, help=argparse.SUPPRESS)
    if target := parser.parse_args().prepare:
        sys.exit(prepare(target))
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, because a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", "benchmarks.commands", "--prepare", scratch], check=True)
        for warming in (f"verify {REFERENCE}/sdneat-xor", "grn measure networks1.npy"):
            timed(warming.split(), scratch)
        for name, words in ROWS.items():
            costs = [timed(words.format(n=n, m=100 * n).split(), scratch) for n in (1, 10)[: 1 + ("{" in words)]]
            print(f"| {name} | {' | '.join([*costs, ''][:2])} |", flush=True)
