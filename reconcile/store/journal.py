"""Files of checksummed records that are only appended to, so a kill can tear nothing but the last one."""

import os
import struct
import time
import zlib
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO, NamedTuple

from reconcile.errors import InputError
from reconcile.store.files import naming

_LABEL = struct.Struct("<BIIIdqdQ")  # a `Label` and the payload's size
_CHECKSUM = struct.Struct("<I")
_HEAD = _LABEL.size + _CHECKSUM.size
_SYNC_SECONDS = 30.0


class Kind(IntEnum):
    POSTERIOR = 1  # a finished family
    CHAINS = 2  # what a family's sampling continues from
    STATE = 3  # the master's part of a checkpoint, which comes last


class Label(NamedTuple):
    kind: int
    family: int = 0  # its place in the study
    rounds: int = 0  # of the joint phase, when this was written
    genome: int = 0  # a checksum of the global draws that it was sampled under
    effort: float = 0.0
    sweeps: int = 0  # over both chains
    seconds: float = 0.0  # of CPU time spent on the family so far


class Record(NamedTuple):
    label: Label
    path: Path
    offset: int
    size: int  # with its head


def write_record(file: BinaryIO, label: Label, payload: bytes) -> int:
    head = _LABEL.pack(*label, len(payload))
    file.write(head + _CHECKSUM.pack(zlib.crc32(payload, zlib.crc32(head))))
    return _HEAD + file.write(payload)


def read_payload(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        found = _read_record(file, offset, verify=True)
    if found is None:
        raise InputError(f"{path}: truncated or damaged. `reconcile run` on its study redoes what was lost.")
    return found[2]


def scan(path: Path, verify: bool = True) -> list[Record]:
    """A file's records, up to the first that is torn or, with `verify`, damaged."""
    records = []
    offset = 0
    with path.open("rb") as file:
        while found := _read_record(file, offset, verify):
            records.append(Record(found[0], path, offset, found[1]))
            offset += found[1]
    return records


def _read_record(file: BinaryIO, offset: int, verify: bool) -> tuple[Label, int, bytes] | None:
    file.seek(offset)
    head = file.read(_HEAD)
    if len(head) < _HEAD:
        return None
    *fields, size = _LABEL.unpack_from(head)
    if not fields[0] or offset + _HEAD + size > os.fstat(file.fileno()).st_size:
        return None
    payload = file.read(size) if verify else b""
    (checksum,) = _CHECKSUM.unpack_from(head, _LABEL.size)
    if verify and zlib.crc32(payload, zlib.crc32(head[: _LABEL.size])) != checksum:
        return None
    return Label(*fields), _HEAD + size, payload


class Journal:
    """A file's one writer, which drops whatever follows the first `size` bytes."""

    def __init__(self, path: Path, size: int = 0) -> None:
        self.path = path
        self.size = size
        self._file = path.open("ab")
        self._file.truncate(size)
        self._synced = time.monotonic()

    def append(self, label: Label, payload: bytes) -> Record:
        with naming(self.path):
            record = Record(label, self.path, self.size, write_record(self._file, label, payload))
            self._file.flush()
        self.size += record.size
        if time.monotonic() > self._synced + _SYNC_SECONDS:
            self.sync()
        return record

    def sync(self) -> None:
        with naming(self.path):
            os.fsync(self._file.fileno())
        self._synced = time.monotonic()

    def close(self) -> None:
        with naming(self.path), self._file:
            self.sync()
