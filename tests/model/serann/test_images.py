import numpy as np
import pytest

from evolarium.model.serann import Images, ImagesError

PIXELS = np.random.default_rng(0).integers(256, size=(30, 6, 7), dtype=np.uint8)
LABELS = np.arange(30) // 10


def load(folder, **arrays):
    np.savez(folder / "a.npz", **arrays)
    return Images.load(folder / "a.npz")


@pytest.mark.parametrize(
    "arrays",
    [
        {"x_train": PIXELS, "y_train": LABELS[:, None], "x_test": PIXELS},
        {"X": PIXELS / 255, "y": LABELS + 1.0},
        {"images": PIXELS[..., None].astype(np.float32), "labels": np.eye(3)[LABELS]},
        {"images": np.asfortranarray(PIXELS.astype(">i8")), "labels": np.array(["ant", "bee", "cat"])[LABELS]},
    ],
)
def test_the_usual_ways_to_save_a_data_set_give_the_same_one(arrays, tmp_path):
    clean = load(tmp_path, images=PIXELS, labels=LABELS)
    assert load(tmp_path, **arrays).sha256() == clean.sha256()
    assert len(set(clean.labels[-10:])) == 3
    assert sorted(zip(clean.labels, map(bytes, clean.pixels), strict=True)) == sorted(
        zip(LABELS, map(bytes, PIXELS), strict=True)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"images": PIXELS.reshape(30, -1)}, "shape"),
        ({"images": PIXELS / 128 - 1}, "from 0 to 1"),
        ({"images": PIXELS * np.nan}, "from 0 to 1"),
        ({"images": PIXELS[:, None]}, "channels first"),
        ({"labels": LABELS[1:]}, "one label each"),
        ({"labels": LABELS * 0}, "classes"),
        ({"labels": LABELS / 3}, "whole numbers"),
        ({"labels": LABELS.astype(object)}, "plain arrays"),
    ],
)
def test_a_data_set_that_cannot_be_used_is_refused_with_the_cause(changes, message, tmp_path):
    with pytest.raises(ImagesError, match=message):
        load(tmp_path, **{"images": PIXELS, "labels": LABELS} | changes)
