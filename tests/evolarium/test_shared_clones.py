"""Runs in which clones share trainings, and founders from the generator."""

import re

import numpy as np
import pytest
import xarray

import evolarium
from evolarium import experiments
from evolarium.archive.reader import read_root
from evolarium.cli import execute
from evolarium.drivers.serann.founders import founders, load_ribosome
from evolarium.model import serann
from evolarium.model.serann.network import count_units
from tests.evolarium.commands import assert_identical, command, sets, tiny, unzipped

# The imposed rate leaves most offspring clones, and gives each training a pool of its own.
SHARED = {"clones": "shared", "population": 30, "generations": 5, "development.mutation_rate": 0.1}
SHARED |= {"development.examples": 500}
TRAITS = ["fertility", "mutation_rate", "survival_rate"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    out = tmp_path_factory.mktemp("shared")
    command(tiny(out, 1, **SHARED))
    return out


def test_each_sharer_has_the_traits_of_a_trained_clone_and_the_trained_those_of_their_own_seed(shared, tmp_path):
    run = xarray.open_zarr(shared).load()
    assert run.trained[0].values.tolist() == [n in (1, 2, 4, 8, 13, 20, 27) for n in range(1, 31)]
    assert run.n_mutations.any() and run.trained.mean() < 0.5
    assert ((run.development_seconds > 0) == run.trained).all()
    known = set()
    for generation, index in np.ndindex(run.trained.shape):
        own = run.isel(generation=generation, individual=index)
        record = own.genotype.values.tobytes(), own[TRAITS].to_array().values.tobytes()
        assert own.trained or record in known
        known.add(record)

    command(tiny(tmp_path, 1, **SHARED | {"clones": "trained", "generations": 1}))
    everyone = xarray.open_zarr(tmp_path).isel(generation=0)
    assert everyone.trained.all()
    np.testing.assert_array_equal(
        *(each.fertility.values[run.trained[0]] for each in (everyone, run.isel(generation=0)))
    )


def test_a_shared_run_is_the_same_when_extended_on_other_ranks(shared, tmp_path):
    command(tiny(tmp_path, 1, **SHARED | {"generations": 3}))
    command(tiny(tmp_path, 2, **SHARED))
    assert_identical(tmp_path, shared)


def test_a_fork_and_its_own_fork_repeat_a_shared_run_and_verify(shared, tmp_path):
    command(["fork", shared, "--generation=1", f"--out={tmp_path / 'a'}", "--ranks=1", "--set=generations=2"])
    command(["fork", tmp_path / "a", "--generation=1", f"--out={tmp_path / 'b'}", "--ranks=1", "--set=generations=3"])
    original, fork = xarray.open_zarr(shared), xarray.open_zarr(tmp_path / "b")
    for name in ("next_genotype", *TRAITS):
        np.testing.assert_array_equal(fork[name], original[name][2:])
    assert (fork.trained.values >= original.trained.values[2:]).all() and fork.trained.mean() < 0.5
    assert "20 of 20 samples are identical" in command(["verify", tmp_path / "b", "--samples=20"]).stdout
    assert execute(["report", str(tmp_path / "b")]) == 0


def test_a_dry_run_foresees_the_share_that_is_trained():
    """One in 30, and the 1 - exp(-0.1) that are mutants."""
    printed = command([*tiny("absent", 1, **SHARED | {"generations": 1}), "--dry-run"]).stdout
    assert re.search(r"It takes 1[1-4]% of individuals to be trained", printed)


def test_an_archive_from_before_sharing_resumes_without_the_variable(tmp_path):
    path = unzipped("serann", tmp_path)
    recorded = read_root(path)["attributes"]["settings"]
    assert "clones" not in recorded
    settings = {key: experiments.toml_value(value) for key, value in experiments.flatten(recorded).items()}
    arguments = ["run", "serann-small", f"--out={path}", "--ranks=1", *sets(settings)]
    assert "clones: 'trained' in the archive" in command([*arguments, "--set=clones=shared"], status=2).stderr
    command([*arguments, f"--set=generations={recorded['generations'] + 1}"])
    assert evolarium.open(path).sizes["generation"] == recorded["generations"] + 1
    assert execute(["verify", str(path), "--samples=0"]) == 0


@pytest.mark.parametrize("ribosome", ["", "affine"])
def test_generated_founders_differ_follow_the_seed_and_keep_to_their_size(ribosome):
    code, size = load_ribosome(ribosome), ["generator.max_parameters=200000", "generator.max_units=3000"]
    size += ["generator.min_loss_weight=0.5", "generator.max_loss_weight=0.8"]

    def drawn(*overrides):
        settings = experiments.load("serann-small", ["ancestors=generated", "population=20", *size, *overrides])
        return founders(settings.settings, code, serann.Dimensions())

    genotypes = drawn()
    assert len(np.unique(genotypes, axis=0)) == 20
    for network in map(serann.parse, code.decode(genotypes)):
        assert network.n_parameters <= 200_000 and count_units(network.layers) <= 3000
        assert 0.5 <= network.loss_weight <= 0.8
    assert (drawn("seed=1") != genotypes).any()
    mixed = drawn(f'ancestors=["generated", "{"0" * 100}"]')
    assert (mixed[::2] == genotypes[:10]).all() and not mixed[1::2].any()
    with pytest.raises(evolarium.InputError, match=r"widen the limits"):
        drawn("generator.max_units=1")
