"""Two ranks beside one, on whole commands with their start-up, and the peak memory of a rank."""

import argparse
import contextlib
import subprocess
import tempfile
import time

import psutil

from evolarium.api import COMMAND

RUNS = (
    ["serann-paper", "--set=population=100", "--set=generations=3"],
    ["serann-demo"],
    ["grn-demo"],
)


def measure(arguments, ranks):
    with tempfile.TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        run = psutil.Popen([*COMMAND, "run", *arguments, f"--out={out}", f"--ranks={ranks}"], stdout=subprocess.DEVNULL)
        while run.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, *(process.memory_info().rss for process in [run, *run.children(recursive=True)]))
            with contextlib.suppress(psutil.TimeoutExpired):
                run.wait(0.5)
        if run.wait():
            raise SystemExit("the run failed")
        return time.perf_counter() - start, peak


def main():
    parser = argparse.ArgumentParser(description=f"{__doc__} Other arguments replace those of `evolarium run`.")
    given = parser.parse_known_args()[1]
    for arguments in [given] if given else RUNS:
        (one, peak_one), (two, peak_two) = (measure(arguments, ranks) for ranks in (1, 2))
        print(
            f"{' '.join(arguments)}: one rank {one:.1f} s, two {two:.1f} s, {one / two:.2f}x; "
            f"a rank peaks at {max(peak_one, peak_two) / 1e9:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
