import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    folders = {"src/evolarium": "evolarium"} | {n: f"evolarium/{n}" for n in ("model", "mpi", "archive", "analysis")}
    litter = shutil.ignore_patterns("__pycache__", "reference")
    for folder in folders:
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{package}/{file.relative_to(tmp_path / folder)}"
        for folder, package in folders.items()
        for file in (tmp_path / folder).rglob("*")
        if file.is_file()
    }
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, capture_output=True, check=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("evolarium/")} == expected
