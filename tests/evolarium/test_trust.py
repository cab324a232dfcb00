"""Verifying, sharing and forking, on the archives of format 1 that `tests/formats` holds."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr

import evolarium
from evolarium.archive.checksums import checksum
from evolarium.archive.reader import ROOT, read_root
from evolarium.cli import execute
from tests.evolarium.commands import FORMATS, command, tiny, unzipped

SYSTEMS = ["serann", "grn", "sdneat"]


def edit_root(path, change):
    root = read_root(path)
    change(root)
    (path / ROOT).write_text(json.dumps(root))


def forge(path, name, change):
    """Alter a variable, and its checksum with it."""
    array = zarr.open_array(path / name, mode="r+")
    array[...] = change(array[...])
    edit_root(path, lambda root: root["attributes"]["checksums"].update({name: checksum(array[...], 0)}))


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    """Made on this machine."""
    folder = tmp_path_factory.mktemp("here")
    command(["run", "sdneat-poles", f"--out={folder / 'sdneat'}", "--set=runs=1", "--set=generations=9", "--ranks=1"])
    command(tiny(folder / "serann", ranks=1, generations=3))
    return folder


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_archive_of_format_1_opens_whole_and_verifies_zipped_or_not(system, tmp_path, monkeypatch):
    zipped = FORMATS / f"{system}-1.zip"
    plain = xarray.open_datatree(unzipped(system, tmp_path), engine="zarr")
    xarray.testing.assert_identical(evolarium.open(zipped).compute(), plain.compute())
    inside = shutil.make_archive(tmp_path / "inside", "zip", tmp_path / f"{system}-1")
    assert execute(["status", inside]) == 0
    assert "Recomputed:" in command(["verify", zipped, "--samples=2"]).stdout
    monkeypatch.chdir(tmp_path)
    if system == "sdneat":
        assert execute(["report", str(zipped)]) == 0 and (tmp_path / "sdneat-1.html").exists()


def test_a_read_only_archive_is_read_and_left_as_it_is(tmp_path, monkeypatch):
    path = unzipped("sdneat", tmp_path)
    before = {file: file.stat().st_mtime_ns for file in [path, *path.rglob("*")]}
    # Permissions would not stop root.
    monkeypatch.setattr(os, "access", lambda file, mode, access=os.access, **more: file != path and access(file, mode))
    monkeypatch.chdir(tmp_path)
    assert [execute([verb, str(path)]) for verb in ("status", "report", "verify")] == [0, 0, 0]
    assert {file: file.stat().st_mtime_ns for file in [path, *path.rglob("*")]} == before
    assert (tmp_path / "sdneat-1.html").exists()


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda f: f.write_bytes(b""),
        lambda f: f.write_bytes(f.read_bytes()[:-9]),
        lambda f: f.write_bytes(bytes(99)),
    ],
    ids=["missing", "empty", "truncated", "zeroed"],
)
def test_a_spoilt_chunk_is_never_read_as_zeros(spoil, tmp_path, capsys):
    path = unzipped("serann", tmp_path)
    spoil(path / "fertility" / "c.0.0")
    zipped = shutil.make_archive(tmp_path / "spoilt", "zip", path)
    for archive in (str(path), zipped):
        with pytest.raises(evolarium.ArchiveError, match="damaged: `fertility`"):
            evolarium.open(archive)["fertility"].compute()
        for words, status in ((["verify"], 1), (["report"], 2), (["export", "--format=csv"], 2)):
            assert execute([*words, archive, *[f"--out={tmp_path / 'x'}"] * (status == 2)]) == status
            assert "`fertility` has a chunk" in capsys.readouterr().err
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("system", "name", "change", "rule"),
    [
        ("serann", "n_mutations", lambda values: values * 2, "distance from the parent"),
        ("serann", "parent", lambda values: values[:, ::-1], "order of their parents"),
        ("serann", "next_genotype", lambda values: 1 - values, "`next_genotype`"),
        ("serann", "fertility", lambda values: values + 1, "from 0 to 1"),
        ("grn", "evo50/n_essential", lambda values: values + 1, "counts `edge_essential`"),
        ("grn", "random/edge_source", lambda values: values * 0 + 1, "an edge twice"),
        ("grn", "chains/steps", lambda values: values + 1, "histogram"),
        ("sdneat", "evaluations", lambda values: values + 1, "a population for each"),
        ("sdneat", "champion_target", lambda values: values + 99, "is a network"),
    ],
)
def test_a_broken_invariant_is_named(system, name, change, rule, tmp_path, capsys):
    forge(path := unzipped(system, tmp_path), name, change)
    assert execute(["verify", str(path)]) == 1
    assert rule in capsys.readouterr().err


def test_other_hardware_is_told_from_a_wrong_result(here, tmp_path, capsys):
    path = shutil.copytree(here / "sdneat", tmp_path / "copy")
    assert execute(["verify", str(path)]) == 0 and "3 of 3 samples are identical" in capsys.readouterr().out
    forge(path, "mean_fitness", lambda values: values * (1 + 1e-9))
    assert execute(["verify", str(path)]) == 1 and "on the hardware and packages" in capsys.readouterr().err
    edit_root(path, lambda root: root["attributes"]["provenance"][0]["hardware"].update(cpu="Another"))
    assert execute(["verify", str(path)]) == 0 and "not damage" in capsys.readouterr().out
    forge(path, "mean_fitness", lambda values: values * 2)
    assert execute(["verify", str(path)]) == 1 and "more than other hardware explains" in capsys.readouterr().err
    edit_root(path, lambda root: root["attributes"].update(numerics_version=0))
    assert execute(["verify", str(path)]) == 0 and "numerics version 0" in capsys.readouterr().out


def test_code_that_an_archive_names_runs_only_when_the_user_names_it(tmp_path):
    (tmp_path / "theirs.py").write_text("open('ran', 'w')\ndef score(network):\n    return network([1])[0]\n")
    changes = [
        "task=function",
        "fitness=theirs:score",
        "function.inputs=1",
        "function.outputs=1",
        "runs=1",
        "generations=2",
    ]
    command(["run", "sdneat-xor", "--out=out", "--ranks=1", *(f"--set={each}" for each in changes)], cwd=tmp_path)
    (tmp_path / "ran").unlink()
    command(["report", "out"], cwd=tmp_path)
    assert "--fitness" in command(["verify", "out"], cwd=tmp_path).stdout
    assert not (tmp_path / "ran").exists()
    assert "3 of 3" in command(["verify", "out", "--fitness=theirs:score"], cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda nodes: nodes["solved"]["codecs"].append({"name": "numcodecs.pickle"}),
        lambda nodes: nodes.update({"../outside": nodes["solved"]}),
    ],
)
def test_an_archive_with_a_foreign_codec_or_name_is_not_opened(change, tmp_path):
    edit_root(path := unzipped("sdneat", tmp_path), lambda root: change(root["consolidated_metadata"]["metadata"]))
    with pytest.raises(evolarium.ArchiveError, match="never writes"):
        evolarium.open(path)


def test_a_file_that_is_no_whole_zip_of_an_archive_is_refused(tmp_path, capsys):
    (tmp_path / "cut.zip").write_bytes((FORMATS / "sdneat-1.zip").read_bytes()[:5000])
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    assert [execute(["verify", str(tmp_path / name)]) for name in ("cut.zip", "empty.zip")] == [2, 2]
    assert "whole zip file" in capsys.readouterr().err


def test_a_fork_replays_the_tape_or_departs_from_it(here, tmp_path):
    source = shutil.make_archive(tmp_path / "source", "zip", here / "serann")
    original = xarray.open_zarr(here / "serann")
    command(["fork", source, "--generation=1", f"--out={tmp_path / 'same'}", "--ranks=1"])
    same = xarray.open_zarr(tmp_path / "same")
    for name in ("genotype", "fertility", "next_genotype"):
        np.testing.assert_array_equal(same[name], original[name][1:])
    assert same.forked_from["generation"] == 1 and same.forked_from["settings"] == original.settings
    assert "4 of 4" in command(["verify", tmp_path / "same"]).stdout

    other = [
        "fork",
        str(tmp_path / "same"),
        f"--out={tmp_path / 'other'}",
        "--seed=5",
        "--set=population=14",
        "--ranks=1",
    ]
    command([*other, "--generation=1"])
    fork = xarray.open_zarr(tmp_path / "other")
    np.testing.assert_array_equal(fork.genotype[0], original.genotype[2].values.repeat(2, axis=0))
    assert fork.forked_from["offset"] == 2 and (fork.fertility[0, ::2] != original.fertility[2].values).any()
    assert [execute([*other, *more]) for more in (["--generation=0"], ["--generation=2"])] == [2, 2]


def test_a_gpu_that_cannot_be_used_stops_a_run_before_it_writes(tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "GPU-absent"}
    assert "tensorflow cannot use it" in command(tiny(tmp_path / "out", 1), status=2, env=environment).stderr
    assert not (tmp_path / "out").exists()
