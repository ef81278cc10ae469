"""Text from users' files, gzipped or not."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from reconcile.errors import InputError

MEGABYTE = 1 << 20
MAX_FILE_BYTES = 500 * MEGABYTE  # after decompression

_LINE = re.compile(r"\S.*")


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
    with path.open("rb") as raw:
        stream = gzip.open(raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw  # noqa: SIM115
        data = stream.read(MEGABYTE)
        if len(data) < MEGABYTE:
            return data
        stream.seek(limit)  # which holds nothing in memory, however far a small file inflates
        if stream.read(1):
            raise InputError(f"{path}: holds more than {limit // MEGABYTE} MB, the limit for such a file.")
        stream.seek(0)
        return stream.read()


def numbered_lines(text: str, content: re.Pattern[str] = _LINE) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, one at a time, and by default without their leading space."""
    number, at = 1, 0
    for line in content.finditer(text):
        number, at = number + text.count("\n", at, line.start()), line.end()
        yield number, line[0]
