"""Text from users' files, gzipped or not."""

import gzip
import io
import json
import zlib
from pathlib import Path

from reconcile.errors import InputError

MEGABYTE = 1 << 20
MAX_FILE_BYTES = 500 * MEGABYTE  # after decompression


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text, with no byte-order mark and with Unix line ends."""
    try:
        data = _read_bytes(path, limit)
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as plain text in UTF-8.") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: does not exist. Correct the path.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short. Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def _read_bytes(path: Path, limit: int) -> bytes:
    blocks: list[bytes] = []
    with path.open("rb") as raw:
        stream = gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # noqa: SIM115
        while block := stream.read(MEGABYTE):
            blocks.append(block)
            if len(blocks) * MEGABYTE > limit:
                raise InputError(
                    f"{path}: holds more than the limit of {limit // MEGABYTE} MB for this file."
                )
    return b"".join(blocks)
