"""Run the real command, as a user would."""

import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import xarray

import evolarium
from tests.model.serann.sources import ANCESTOR

REFERENCE = Path(__file__).parents[2] / "archive" / "reference"
FORMATS = Path(__file__).parents[1] / "formats"
BIN = Path(sysconfig.get_path("scripts"))
EVOLARIUM = str(BIN / "evolarium")

# Too little training to copy well, so that four generations have mutants, new architectures and deaths, but enough
# that the population outlives them however it is rounded.
TINY = {
    "ancestors": ANCESTOR.replace("0.2000", "0.0500"),
    "population": 7,
    "generations": 4,
    "development.examples": 5500,
    "development.evaluation_examples": 100,
    "development.epochs": 1,
    "development.batch_size": 50,
    "development.learning_rate": 0.006,
    "development.max_parameters": 400_000,
}


SMALL_GRN = {
    "genes": 12,
    "edges": 30,
    "wang_landau": 100_000,
    "chains": 2,
    "proposals": 100_000,
    "sample_every": 2000,
    "random": 20,
    "population": 60,
    "evo50.lineages": 6,
    "evo90.lineages": 3,
    "steady.runs": 2,
    "steady.generations": 600,
    "steady.sample_every": 200,
}


def sets(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def tiny(out, ranks=None, **changes):
    return [
        "run",
        "serann-small",
        "--out",
        str(out),
        *sets(TINY | changes),
        *(["--ranks", str(ranks)] if ranks else []),
    ]


def command(arguments, status=0, launcher=(), **options):
    done = subprocess.run([*launcher, EVOLARIUM, *arguments], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def unzipped(system, folder):
    shutil.unpack_archive(FORMATS / f"{system}-1.zip", folder)
    return folder / f"{system}-1"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def repeatable_part(path):
    tree = evolarium.open(path)
    tree = tree.map_over_datasets(lambda data: data.drop_vars([name for name in data if name.endswith("_seconds")]))
    del tree.attrs["provenance"]
    return tree.load()


def assert_identical(path, other):
    xarray.testing.assert_identical(repeatable_part(path), repeatable_part(other))
