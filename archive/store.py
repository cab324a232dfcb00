"""A read-only store in which a lost or damaged chunk is an error. Zarr's own stores read a lost one as zeros."""

import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import google_crc32c
from zarr.abc.store import Store
from zarr.storage import LocalStore, WrapperStore, ZipStore

from .reader import folder_in_zip
from .schema import ArchiveError


class CheckedStore(WrapperStore[Store]):
    def __init__(self, store: Store, path: Path | None = None, folder: str = "") -> None:
        super().__init__(store)
        self._path, self._folder, self._opening = path, folder, uuid.uuid4().hex

    def _with_store(self, store: Store) -> "CheckedStore":
        return CheckedStore(store, self._path, self._folder)

    def __dask_tokenize__(self) -> Any:
        """Two openings of one archive may see different commits, so dask must not take one for the other."""
        return self._opening

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        try:
            buffer = await self._store.get(self._folder + key, prototype, byte_range)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise self._damage(key, f"cannot be unzipped ({error})") from None
        if not key.endswith("zarr.json"):
            if buffer is None:
                raise self._damage(key, "is missing (if its run is going, try again)")
            data = buffer.to_bytes()
            if google_crc32c.value(data[:-4]).to_bytes(4, "little") != data[-4:] or len(data) == 4:
                raise self._damage(key, "is cut short or altered")
        return buffer

    def _damage(self, key: str, fault: str) -> ArchiveError:
        variable = key[: max(key.rfind("/c."), key.rfind("/c/"))]
        return ArchiveError(f"{self._path} is damaged: `{variable}` has a chunk, {key}, that {fault}")


def checked_store(path: Path) -> CheckedStore:
    """The path is made absolute, for dask workers that have another working directory."""
    if not path.is_file():
        return CheckedStore(LocalStore(path.absolute(), read_only=True), path)
    return CheckedStore(ZipStore(path.absolute(), mode="r"), path, folder_in_zip(path))
