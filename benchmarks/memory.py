"""A rank's memory as it meets one new architecture after another, which is what a long run does to it."""

import argparse
from itertools import islice

import psutil

from evolarium.mpi import launch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=500)
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    launch.bind()
    # Rank 0 holds the archive's libraries as well.
    import evolarium.drivers.serann.driver  # noqa: F401
    from evolarium.model import serann
    from evolarium.model.serann.generator import stream

    # Two steps at the paper's batch size need all the memory that 380 do.
    protocol = serann.Protocol(examples=1500, epochs=1, evaluation_examples=500, precision=options.precision)
    peak = 0
    for count, text in enumerate(islice(filter(serann.is_viable, stream(1)), options.networks), 1):
        serann.develop([text], 0, protocol)
        peak = max(peak, psutil.Process().memory_info().rss)
        if count % 50 == 0:
            print(f"networks {count - 49}-{count}: at most {peak / 1e9:.2f} GB", flush=True)
            peak = 0


if __name__ == "__main__":
    main()
