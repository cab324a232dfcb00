"""Every command and public function, on a usual input and on one ten times its size: the time, the peak memory of the
largest process, a peer's time, and the least time that this machine's arithmetic or memory would allow."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
EVOLARIUM, MPIRUN = (Path(sys.executable).with_name(name) for name in ("evolarium", "mpirun"))


class Row(NamedTuple):
    """`{n}` is 1 or 10. `limit` and `peer` give seconds for n = 10, with the names of `benchmarks.inputs`."""

    name: str
    interface: str
    code: str
    limit: str = ""
    peer: str = ""


_GENERATION = "run one-ancestor.toml --set=generations=1 --set=population={twenty} --out="
_STUDY = (
    "run grn-demo --set=wang_landau={n}00000 --set=proposals={n}000000 --set=random={n}00 --set=evo50.lineages={n}0 "
    "--set=evo90.lineages={n}0 --set=steady.generations={n}000 --set=steady.sample_every=4000 --out="
)
_XOR = "run sdneat-xor --set=runs={n}00 --out="
_SHORT = "--set=population={n}0 --set=generations=1 --ranks=1"

# Later rows read what earlier ones wrote.
ROWS = [
    Row("`--help`", "command", "--help"),
    Row("`list`", "command", "list"),
    Row("`show`", "command", "show serann-paper"),
    Row("`run` of GRN, from start to end with next to no work", "command", "run grn-demo --out=least --ranks=1 --set=wang_landau=1 --set=proposals=1 --set=random=1 --set=evo50.lineages=0 --set=evo90.lineages=0 --set=steady.runs=0"),
    Row("The same of SDNEAT", "command", "run sdneat-xor --out=briefest --ranks=1 --set=runs=1 --set=generations=2"),
    Row("`run` of SeRANN by the paper's protocol, a generation of 20", "command", _GENERATION + "paper{n} --ranks=1", "training(200)", "keras_fit(200)"),
    Row("The same", "mpirun", _GENERATION + "paper{n}b", "training(200) / 2", "keras_fit(200) / 2"),
    Row("`ancestors`, a generation of 10", "command", f"ancestors eight-ancestors.toml --out=short{{n}} {_SHORT}", "training(10)"),
    Row("`fork` of that", "command", "fork short{n} --generation=0 --out=fork{n} --ranks=1", "training(10)"),
    Row("`assay`, 5 trainings", "command", "assay short1 --name=a{n} --genotypes=0:0 --trainings={five} --ranks=1", "training(5)"),
    Row("`evolarium.assay`, the same", "Python", "evolarium.assay('short1', name='b{n}', genotypes='0:0', trainings={five}, ranks=1)", "training(5)"),
    Row("`serann.develop`, 2 ancestors", "Python", "serann.develop([ancestor()] * 2 * n)", "training(20)", "keras_fit(20)"),
    Row("`serann.generate`, 2,000", "Python", "serann.generate(2000 * n)", "moving(8e6)"),
    Row("`serann.parse`, 2,000", "Python", "list(map(serann.parse, sources(n)))", "moving(8e6)", "keras_build(20_000)"),
    Row("`Ribosome.encode`, 2,000", "Python", "ribosome().encode(sources(n))", "computing(2e4 * 1.6e6)"),
    Row("`Ribosome.decode`, 2,000", "Python", "ribosome().decode(genotypes(n))", "computing(2e4 * 1.2e6)"),
    Row("`ribosome decode`, 2,000", "command", "ribosome decode genotypes{n}.txt", "computing(2e4 * 1.2e6)"),
    Row("`ribosome encode`", "command", "ribosome encode source.py"),
    Row("`ribosome check`, 2,000 sources", "command", "ribosome check --sources={twenty}00 --seed={n}", "computing(2e4 * 2.8e6)"),
    Row("`ribosome train`, 100 steps", "command", "ribosome train --steps={n}00 --out=ribosome{n}.npz", "computing(512e3 * 4e6)"),
    Row("`report` of SeRANN, 1,000 for 600 generations", "command", "report serann{n}", "reading('serann10')"),
    Row("`assay --dry-run` of that", "command", "assay serann{n} --dry-run --ranks=1", "reading('serann10')"),
    Row("`verify --samples 0` of that", "command", "verify serann{n} --samples=0", "reading('serann10')"),
    Row("`export` of that, for tskit", "command", "export serann{n} --format=tskit --out=serann{n}.trees", "reading('serann10')"),
    Row("`export` of that, as a phylogeny", "command", "export serann{n} --format=alife --out=serann{n}.csv", "reading('serann10')"),
    Row("`evolarium.open` of that, and a mean", "Python", "evolarium.open('serann{n}').fertility.mean().compute()", "moving(48e6)", "plain_mean('serann10')"),
    Row("`run grn-demo`, 6 million evaluations", "command", _STUDY + "grn{n} --ranks=1", "evaluating(55e6)", "plain_c(55e6)"),
    Row("The same", "mpirun", _STUDY + "grn{n}b", "evaluating(55e6) / 2", "plain_c(55e6) / 2"),
    Row("`report` of that", "command", "report grn{n}", "reading('grn10')"),
    Row("`verify` of that", "command", "verify grn{n}", "reading('grn10')"),
    Row("`export` of that, as CSV", "command", "export grn{n} --format=csv --out=grn{n}.csv", "reading('grn10')"),
    Row("`grn.wang_landau`, 500,000 proposals", "Python", "grn.wang_landau(500_000 * n)", "evaluating(5e6)", "plain_c(5e6)"),
    Row("`grn.sample`, 500,000 proposals", "Python", "grn.sample(weights(), 500_000 * n)", "evaluating(5e6)", "plain_c(5e6)"),
    Row("`grn.fitness`, 10,000 networks", "Python", "grn.fitness(matrices(10 * n))", "evaluating(1e5)", "plain_fitness(1e5)"),
    Row("`grn.robustness`, 1,000", "Python", "grn.robustness(matrices(n))", "evaluating(8e5)", "plain_fitness(8e5)"),
    Row("`grn.is_bistable`, 1,000", "Python", "grn.is_bistable(matrices(n))", "sweeping(1e4)", "plain_sweeps(1e4)"),
    Row("`grn.hysteresis`, 1,000", "Python", "grn.hysteresis(matrices(n))", "sweeping(1e4)", "plain_sweeps(1e4)"),
    Row("`grn.measure`, 1,000", "Python", "grn.measure(matrices(n))", "sweeping(1e4) + evaluating(8e5)"),
    Row("`grn measure`, 1,000", "command", "grn measure networks{n}.npy", "sweeping(1e4) + evaluating(8e5)"),
    Row("`run sdneat-xor`, 100 runs of each method", "command", _XOR + "xor{n} --ranks=1", "breeding('xor10')", "neat_python('xor10')"),
    Row("The same", "mpirun", _XOR + "xor{n}b", "breeding('xor10') / 2", "neat_python('xor10') / 2"),
    Row("`evolarium.run`, the same", "Python", "evolarium.run('sdneat-xor', 'xor{n}c', runs=100 * n, ranks=1)", "breeding('xor10')", "neat_python('xor10')"),
    Row("`status` of that", "command", "status xor{n}"),
    Row("`report` of that", "command", "report xor{n}", "reading('xor10')"),
    Row("`verify` of that", "command", "verify xor{n}", "reading('xor10')"),
    Row("`export` of that, as CSV", "command", "export xor{n} --format=csv --out=xor{n}.csv", "reading('xor10')"),
    Row("`evolarium.champion` of that", "Python", "evolarium.champion('xor{n}')([0, 1])", "reading('xor10')"),
    Row("`sweep`, 10 small SDNEAT experiments", "command", "sweep sdneat-xor --out=s{n} --set=runs=1 --replicates={n}0 --ranks=1"),
    Row("`report` of that sweep", "command", "report s{n}"),
    Row("`evolarium.open_sweep` of that, and a mean", "Python", "evolarium.open_sweep('s{n}').evaluations.mean().compute()"),
]  # fmt: skip


def timed(command, folder):
    """The seconds, the peak memory in GB, and the output."""
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder, env=environment, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, output


def in_python(code, folder):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    _, memory, output = timed([sys.executable, "-c", f"from benchmarks.inputs import *\n{code}"], folder)
    return output.splitlines()[-1], memory


def cost(row, n, folder):
    code = row.code.format(n=n, five=5 * n, twenty=20 * n)
    if row.interface == "Python":
        seconds, memory = in_python(f"n = {n}; warm({code!r}, n); print(seconds(lambda: {code}))", folder)
        return float(seconds), memory
    return timed([*[MPIRUN, "-n", "2"] * (row.interface == "mpirun"), EVOLARIUM, *code.split()], folder)[:2]


def figure(value):
    return f"{float(f'{value:.2g}'):,f}".rstrip("0").rstrip(".")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the inputs and outputs here")
    parser.add_argument("--rows", default="", help="a pattern for the code of the rows to run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or scratch
        print(in_python("print(prepare())", folder)[0])
        print("\n| | Through | Usual | Ten times | Peer | Limit |\n| --- | --- | --- | --- | --- | --- |")
        for row in (row for row in ROWS if re.search(options.rows, row.code)):
            costs = [cost(row, n, folder) for n in ((1, 10) if re.search(r"\bn\b", row.code) else (1,))]
            cells = [*(f"{figure(seconds)} s, {memory:.2f} GB" for seconds, memory in costs), ""][:2]
            peer, limit = 0, 0
            if row.limit:
                peer, limit = map(float, in_python(f"print({row.peer or 0}, {row.limit})", folder)[0].split())
            cells.append(f"{figure(peer)} s ({figure(peer / costs[-1][0])}x)" if peer else "")
            cells.append(f"{figure(limit)} s" if limit else "")
            print(f"| {row.name} | {row.interface} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
