"""The entropic sampler beside plain C, on one core with the same weights, with and without AVX-512. Needs cc."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PROPOSALS, ROUNDS = 10**7, 3
# What Numba and the C compiler may use.
PROCESSORS = {
    "native": ({}, "native"),
    "AVX2": ({"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,-avx512f"}, "haswell"),
}


def mean_fitness(histogram):
    return np.average(np.arange(100) + 0.5, weights=histogram) / 100


def plain_sampler(folder, processor, genes, edges, proposals, weights):
    """The C program's seconds, and its histogram."""
    program, source = Path(folder, "sampler").resolve(), Path(__file__).with_name("grn_sampler.c")
    subprocess.run(["cc", "-O3", f"-march={PROCESSORS[processor][1]}", source, "-o", program, "-lm"], check=True)
    given = " ".join(map(str, np.nan_to_num(weights, nan=np.nanmin(weights))))
    printed = subprocess.check_output([program, *map(str, (genes, edges, proposals))], input=given, text=True)
    seconds, *histogram = map(float, printed.split())
    return seconds, histogram


def race(processor, folder):
    from evolarium.model import grn

    rates = []
    for genes, edges, proposals in ((32, 80, PROPOSALS), (64, 160, PROPOSALS // 4)):
        # The first race finds the weights, and the rest reuse them.
        if not (file := Path(folder, f"{genes}.npy")).exists():
            np.save(file, grn.wang_landau(PROPOSALS, genes=genes, edges=edges))
        weights = np.load(file)
        grn.sample(weights, 1, genes=genes, edges=edges)
        # The two take turns, since a shared machine's speed drifts.
        ours = plain = 0
        for seed in range(ROUNDS):
            start = time.perf_counter()
            histogram = grn.sample(weights, proposals, seed=seed, genes=genes, edges=edges).histogram
            ours += time.perf_counter() - start
            seconds, counts = plain_sampler(folder, processor, genes, edges, proposals // 10, weights)
            plain += seconds
        rates.append(ROUNDS * proposals / ours)
        theirs = ROUNDS * (proposals // 10) / plain
        print(
            f"{processor}, N = {genes}: ours {rates[-1]:,.0f} a second (mean fitness {mean_fitness(histogram):.2f}), "
            f"C {theirs:,.0f} ({mean_fitness(counts):.2f}): {rates[-1] / theirs:.1f}x",
            flush=True,
        )
    print(f"{processor}: a proposal takes {rates[0] / rates[1]:.1f}x as long at N = 64")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        race(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            for processor, (environment, _) in PROCESSORS.items():
                subprocess.run([sys.executable, __file__, processor, folder], env=os.environ | environment, check=True)
