import itertools
import os
import shutil
import signal
import zlib

import numpy as np
import pytest
import xarray
import zarr

from evolarium.archive import writer
from evolarium.archive.lock import is_locked
from evolarium.archive.reader import open_tree
from evolarium.archive.schema import ArchiveError, Variable

VARIABLES = (
    Variable("bits", ("step", "site"), "uint8", "Some rows are all zeros."),
    Variable("name", ("step",), "str", "Text."),
    Variable("extra/value", ("item",), "float64", "In a group, and grows unevenly."),
)
STEPS = 5


@pytest.fixture(autouse=True)
def chunks_of_two_steps(monkeypatch):
    monkeypatch.setattr(writer, "_CHUNK_BYTES", 4096)


def rows(step):
    return {"bits": [[step % 3 == 0] * 3], "name": [f"é{step}"], "extra/value": np.arange(step) / 2}


def fill(path, steps=STEPS):
    with writer.writing(path) as archive:
        archive.declare(VARIABLES, {"site": 3})
        if not archive.attributes:
            archive.commit({}, {"done": 0})
        for step in range(archive.attributes["done"], steps):
            archive.commit(rows(step), {"done": step + 1})


def assert_holds(path, steps):
    root = xarray.open_zarr(path)
    assert root.attrs["done"] == steps
    assert root.bits.values.tolist() == [[step % 3 == 0] * 3 for step in range(steps)]
    assert root.name.values.tolist() == [f"é{step}" for step in range(steps)]
    assert open_tree(path)["extra/value"].values.tolist() == [i / 2 for step in range(steps) for i in range(step)]


def files(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_plain_xarray_reads_it_lazily_with_descriptions_and_checksums(tmp_path):
    fill(tmp_path)
    assert_holds(tmp_path, STEPS)
    root = xarray.open_zarr(tmp_path)
    assert root.bits.chunks == ((2, 2, 1), (3,))
    assert root.name.attrs == {"description": "Text."}
    assert root.attrs["checksums"]["bits"] == zlib.crc32(root.bits.values.tobytes())
    assert zarr.open_array(tmp_path / "bits", mode="r").shape == (STEPS, 3)


def killed_at(point, path):
    """Fill an archive in a child that gets SIGKILL at its nth step of writing. False if it finishes first."""
    if (child := os.fork()) == 0:
        calls, fsync = itertools.count(), os.fsync

        # Each file is synced once, just before it takes its place, and each folder once, just after.
        def fsync_or_die(descriptor):
            if next(calls) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            fsync(descriptor)

        os.fsync = fsync_or_die
        try:
            fill(path, 3)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_point_leaves_a_whole_commit_and_resumes_to_the_same_bytes(tmp_path):
    fill(tmp_path / "whole", 3)
    committed = []
    for point in itertools.count():
        path = tmp_path / str(point)
        if not killed_at(point, path):
            break
        if (path / "zarr.json").exists():
            committed.append(xarray.open_zarr(path).attrs["done"])
            assert_holds(path, committed[-1])
        fill(path, 3)
        assert files(path) == files(tmp_path / "whole")
    assert point > 40
    assert committed == sorted(committed)
    assert set(committed) == {0, 1, 2, 3}


def test_a_reader_keeps_its_view_while_the_run_goes_on(tmp_path):
    fill(tmp_path, 3)
    early = xarray.open_zarr(tmp_path)
    fill(tmp_path)
    assert early.name.values.tolist() == ["é0", "é1", "é2"]


def test_one_writer_at_a_time(tmp_path):
    with writer.writing(tmp_path):
        assert is_locked(tmp_path)
        with pytest.raises(ArchiveError, match="in use"):
            fill(tmp_path)
    assert not is_locked(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda chunk: chunk.unlink(),
        lambda chunk: chunk.write_bytes(b""),
        lambda chunk: chunk.write_bytes(chunk.read_bytes()[:-1]),
        lambda chunk: shutil.copy(chunk.with_name("c.0.0"), chunk),
    ],
)
def test_a_damaged_archive_is_not_resumed(tmp_path, damage):
    fill(tmp_path)
    damage(tmp_path / "bits" / "c.2.0")
    with pytest.raises(ArchiveError, match="damaged: `bits`"):
        fill(tmp_path, STEPS + 1)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("thesis.txt", "precious", "neither an archive nor an empty directory"),
        ("zarr.json", '{"attributes": {}}', "not an Evolarium archive"),
        ("zarr.json", '{"attrib', "damaged"),
        ("zarr.json", '{"attributes": {"format_version": 99}}', "upgrade Evolarium"),
    ],
)
def test_other_directories_are_left_alone(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    before = files(tmp_path)
    with pytest.raises(ArchiveError, match=cause):
        fill(tmp_path)
    assert files(tmp_path) == before
