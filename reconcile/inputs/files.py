"""Bytes and text from users' files, gzipped or not."""

import gzip
import zlib
from pathlib import Path

from reconcile.errors import InputError

MAX_FILE_BYTES = 1 << 30


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            return stream.read().decode("utf-8-sig")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
