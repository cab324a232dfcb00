"""JAX, batches of networks, and devices that run out of memory. A process has one back end, so these start others."""

import os
import subprocess
import sys

import numpy as np
import pytest
import xarray

from evolarium.model import serann
from tests.evolarium.commands import assert_identical, command, tiny

FINE = {"generations": 2, "development.precision": "float64"}


def starting_with(code, folder):
    """An environment in which every Python process first runs the code."""
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(folder)}


def test_the_trainer_equals_keras_on_jax():
    words = [sys.executable, "-m", "pytest", "-q", "-m", "device", "-k", "batch or pooled", "tests/model/serann"]
    done = subprocess.run(words, env=os.environ | {"KERAS_BACKEND": "jax"}, capture_output=True, text=True)
    assert done.returncode == 0 and "3 passed" in done.stdout, done.stdout


def test_jax_alone_gives_tensorflows_run_in_batches_and_verifies(tmp_path):
    without = starting_with("import sys; sys.modules['tensorflow'] = None", tmp_path)
    command(tiny(tmp_path / "jax", 1, **FINE, **{"development.networks_per_batch": 3}), env=without)
    command(tiny(tmp_path / "tensorflow", 1, **FINE))
    ours, theirs = (xarray.open_zarr(tmp_path / name) for name in ("jax", "tensorflow"))
    assert [run.settings["development"]["backend"] for run in (ours, theirs)] == ["jax", "tensorflow"]
    for name in ("fertility", "mutation_rate", "next_genotype"):
        np.testing.assert_array_equal(ours[name], theirs[name])
    assert "1 of 1" in command(["verify", tmp_path / "jax", "--samples=1"]).stdout
    assert "tensorflow, which is not installed" in command(["verify", tmp_path / "tensorflow"], env=without).stdout
    assert "not installed" in command(tiny(tmp_path / "tensorflow", 1, **FINE), status=2, env=without).stderr


def test_a_device_out_of_memory_kills_nobody_and_the_run_resumes(tmp_path):
    code = """
from evolarium.model.serann import Developer
develop = Developer.develop
def short_of_memory(self, batch):
    _, generation, _ = batch[0].seed.spawn_key
    if generation == 1:
        raise MemoryError
    return develop(self, batch)
Developer.develop = short_of_memory
"""
    changes = {"generations": 2, "development.networks_per_batch": 3}
    stopped = command(tiny(tmp_path / "a", 1, **changes), status=75, env=starting_with(code, tmp_path))
    assert "development.networks_per_batch than 3" in stopped.stderr
    assert xarray.open_zarr(tmp_path / "a").sizes["generation"] == 1
    command(tiny(tmp_path / "a", 1, **changes))
    command(tiny(tmp_path / "b", 2, **changes))
    assert_identical(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("size", [1, 4, 32])
def test_batches_hold_each_source_once_and_large_networks_take_more_room(size):
    sources = serann.generate(40, seed=size) * 40 + ["con = ("]
    batches = serann.form_batches(sources, serann.Protocol(networks_per_batch=size), serann.Dimensions())
    assert sorted(index for indices, _ in batches for index in indices) == list(range(len(sources)))
    assert all((cost > 0) == serann.is_viable(sources[index]) for indices, cost in batches for index in indices)
    assert max(len(indices) for indices, _ in batches) == size
    assert all(len(indices) == 1 or cost <= size * 500_000 for indices, cost in batches)
