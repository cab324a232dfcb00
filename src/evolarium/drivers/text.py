"""Read a text file that a user wrote."""

from pathlib import Path

from ..errors import InputError

MAX_FILE_BYTES = 16 * 2**20


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it with that encoding") from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB")
    return text
