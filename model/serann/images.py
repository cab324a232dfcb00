"""The images that SeRANNs learn to classify: MNIST, or a user's own."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from .network import Dimensions

WHITE = 255
MAX_BYTES = 2 * 2**30
MAX_CLASSES = 10_000

_NAMES = (("images", "labels"), ("x_train", "y_train"), ("x", "y"), ("train_images", "train_labels"))


class ImagesError(ValueError):
    """A data set that cannot be used."""


@dataclass(frozen=True, eq=False)
class Images:
    """Pixels (n, height, width, channels) as uint8, and labels (n,) counted from 0."""

    pixels: np.ndarray
    labels: np.ndarray

    @staticmethod
    @cache
    def mnist() -> "Images":
        """MNIST's 60,000 training images, in their own order."""
        with files("evolarium.model.serann").joinpath("data/mnist.npz").open("rb") as file, np.load(file) as data:
            return Images(data["x_train"][..., None], data["y_train"])

    @classmethod
    def load(cls, path: str | Path) -> "Images":
        """From an .npz file. They are shuffled, always in the same way, because files are often sorted by class."""
        try:
            pixels, labels = _arrays(Path(path))
            pixels = _pixels(pixels)
            labels = _labels(labels, len(pixels))
        except ImagesError as error:
            raise ImagesError(f"{path}: {error}") from None
        order = np.random.default_rng(0).permutation(len(labels))
        return cls(pixels[order], labels[order])

    def dimensions(self, genotype_length: int) -> Dimensions:
        return Dimensions(genotype_length, self.pixels.shape[1:], int(self.labels.max()) + 1)

    def sha256(self) -> str:
        digest = hashlib.sha256(str(self.pixels.shape).encode())
        digest.update(self.pixels.tobytes())
        digest.update(self.labels.astype("<u2").tobytes())
        return digest.hexdigest()


def _arrays(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw) as file:
            names = {name.lower(): name for name in file.files}
            pair = next((pair for pair in _NAMES if names.keys() >= set(pair)), None)
            size = sum(entry.file_size for entry in file.zip.infolist()) if file.zip else 0
            if pair and size <= MAX_BYTES:
                return file[names[pair[0]]], file[names[pair[1]]]
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise ImagesError(f"not an .npz file of plain arrays ({error})") from None
    if pair:
        raise ImagesError(f"its arrays are over the limit of {MAX_BYTES // 2**30} GiB")
    raise ImagesError(f"it needs the arrays `images` and `labels`, but has {', '.join(names.values()) or 'none'}")


def _pixels(values: np.ndarray) -> np.ndarray:
    if values.ndim not in (3, 4) or not values.size or values.dtype.kind not in "biuf":
        raise ImagesError(
            "images must be numbers of shape (n, height, width) or (n, height, width, channels), "
            f"not {values.dtype} of shape {values.shape}"
        )
    values = values.reshape(*values.shape[:3], -1)
    if values.shape[1] <= 4 < values.shape[3]:
        raise ImagesError(f"images of shape {values.shape} seem to have their channels first: move them last")
    least, most = values.min(), values.max()
    if not 0 <= least <= most <= WHITE:
        raise ImagesError(f"pixels must be from 0 to 1 or from 0 to {WHITE}, but these are from {least} to {most}")
    scaled = values * np.float32(WHITE) if most <= 1 else values
    return (np.rint(scaled) if scaled.dtype.kind == "f" else scaled).astype(np.uint8)


def _labels(values: np.ndarray, count: int) -> np.ndarray:
    if values.ndim == 2 and values.shape[1] > 1 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.shape not in ((count,), (count, 1)):
        raise ImagesError(f"{count:,} images need one label each, but the labels have shape {values.shape}")
    if values.dtype.kind == "f" and not (values == np.rint(values)).all():
        raise ImagesError("labels must be whole numbers or names, and none may be missing")
    classes, labels = np.unique(values.ravel(), return_inverse=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ImagesError(f"there must be from 2 to {MAX_CLASSES:,} classes, not {len(classes):,}")
    return labels.astype(np.uint16)
