import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import evolarium
from tests.evolarium.commands import SMALL_GRN, sets, tiny

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/evolarium": "evolarium"} | {n: f"evolarium/{n}" for n in ("model", "mpi", "archive", "analysis")}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from a copy of the source, in the folder above its own."""
    copy, litter = tmp_path_factory.mktemp("source"), shutil.ignore_patterns("__pycache__", "reference")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=copy, capture_output=True, check=True)
    return next((copy / "dist").iterdir())


def test_the_wheel_holds_every_source_and_data_file(wheel):
    expected = {
        f"{package}/{file.relative_to(wheel.parents[1] / folder)}"
        for folder, package in FOLDERS.items()
        for file in (wheel.parents[1] / folder).rglob("*")
        if file.is_file()
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("evolarium/")} == expected


@pytest.mark.long
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_every_system_with_no_network_and_no_home(origin, wheel, tmp_path):
    package = wheel if origin == "wheel" else f"git+{ROOT.as_uri()}"
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", f"--target={tmp_path / 'site'}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, package], check=True)
    # Not even root can write below /dev/null.
    environment = {"PATH": os.environ["PATH"], "HOME": "/dev/null/home", "PYTHONPATH": str(tmp_path / "site")}
    environment["CUDA_VISIBLE_DEVICES"] = ""
    offline = ["unshare", "--net", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*offline, "true"], capture_output=True).returncode:
        offline = []

    def python(*words):
        done = subprocess.run(
            [*offline, sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert str(tmp_path / "site") in python("-c", "import evolarium.model as model; print(model.__file__)")
    for words in (
        tiny("serann", generations=1),
        ["run", "grn-demo", "--out=grn", *sets(SMALL_GRN)],
        ["run", "sdneat-xor", "--out=sdneat", "--set=runs=1"],
    ):
        assert "The archive is in" in python(tmp_path / "site" / "bin" / "evolarium", *words, "--ranks=1")
    assert bool(evolarium.open(tmp_path / "grn").attrs["provenance"][0]["git_commit"]) == (origin == "git")
