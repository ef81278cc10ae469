"""The store of a run in progress: its checkpoints, and the families that it has finished or paused."""

import pickle
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from zstandard import compress, decompress

from reconcile.store.files import CHECKPOINT, JOINT, JOURNAL, PROGRESS, STORE, replacing
from reconcile.store.index import Genome, write_index
from reconcile.store.journal import Journal, Kind, Label, Record, read_payload, scan, write_record

_TOLERATED_WASTE = 1 << 26  # bytes of superseded checkpoints, beyond as many as are in use


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    def __str__(self) -> str:
        return f"shard-{self.number}-of-{self.total}"


def pack(state: Any) -> bytes:
    return compress(pickle.dumps(state, pickle.HIGHEST_PROTOCOL), 1)


def unpack(payload: bytes) -> Any:
    return pickle.loads(decompress(payload))


def read(record: Record) -> bytes:
    return read_payload(record.path, record.offset)


class RunStore:
    """For the holder of the folder's claim. A shard writes nothing but a journal of its own."""

    def __init__(self, folder: Path, warn: Callable[[str], None], shard: Shard | None = None) -> None:
        self.folder = folder
        self.shard = shard
        self.chains: dict[int, Record] = {}  # by family: its most advanced state
        self.posteriors: dict[int, Record] = {}  # by family: those that need no more sampling
        self._warn = warn
        self._store = folder / STORE
        self._joint: list[Record] = []
        self._sound: dict[Path, int] = {}  # the bytes of each journal that can be trusted
        self._stamp = Label(0)
        self._journal: Journal | None = None
        self._superseded = 0

    def save(self, name: str, state: Any) -> None:
        self._write_checkpoint(self._store / f"{name}{CHECKPOINT}", state, ())

    def load(self, name: str) -> Any:
        """What was last saved under this name, or None."""
        records = self._read_checkpoint(self._store / f"{name}{CHECKPOINT}")
        return unpack(read(records[-1])) if records else None

    def save_joint(self, state: Any, families: Iterable[tuple[Label, bytes]] = ()) -> None:
        """The master and its families are saved in one file, so that they are always of the same round."""
        self._joint = self._write_checkpoint(self._store / JOINT, state, families)

    def load_joint(self) -> Any:
        self._joint = self._read_checkpoint(self._store / JOINT)
        return unpack(read(self._joint[-1])) if self._joint else None

    def survey(self, rounds: int, genome: int, effort: float) -> None:
        """Find what can be built on, given the joint phase's state. Later records are stamped with it."""
        self._stamp = Label(0, rounds=rounds, genome=genome, effort=effort)
        self.chains, self.posteriors = {}, {}
        for record in self._joint[:-1]:
            self._note(record)
        for path in sorted(self._store.glob(f"*{JOURNAL}")):
            mine = not self.shard or path == self._journal_path()  # other shards may be writing theirs
            records = scan(path, verify=mine)
            self._sound[path] = sum(record.size for record in records)
            if mine and self._sound[path] < path.stat().st_size:
                self._warn(f"{path} is truncated or damaged after record {len(records)}: redoing the rest.")
            for record in records:
                self._note(record)

    def add(self, kind: Kind, family: int, sweeps: int, seconds: float, payload: bytes) -> None:
        if self._journal is None:
            self._journal = Journal(path := self._journal_path(), self._sound.get(path, 0))
        label = self._stamp._replace(kind=kind, family=family, sweeps=sweeps, seconds=seconds)
        self._note(self._journal.append(label, payload))
        if self._superseded > _TOLERATED_WASTE + self._journal.size / 2:
            self._compact(self._journal)

    def close(self) -> None:
        if self._journal and self._superseded > self._journal.size / 4:
            self._compact(self._journal)
        if journal := self._journal:
            self._journal, self._sound[journal.path] = None, journal.size
            journal.close()

    def seal(self, genome: Genome, joint_state: Any) -> list[str]:
        """Make the results readable, delete what only an unfinished run needs, and return the statuses."""
        self.close()
        statuses = write_index(self.folder, genome, [record for _, record in sorted(self.posteriors.items())])
        if len(self._joint) > 1:
            self.save_joint(joint_state)
        used = {record.path for record in (*self.posteriors.values(), *self.chains.values())}
        for path in {*self._store.glob(f"*{JOURNAL}"), *self._store.glob(f"shard-*{PROGRESS}")} - used:
            path.unlink()
        return statuses

    def shard_count(self) -> int:
        """The size of the array that ran last, or 0 if none has."""
        started = sorted(self._store.glob(f"shard-*{PROGRESS}"), key=lambda path: path.stat().st_mtime)
        return int(re.findall(r"\d+", started[-1].name)[1]) if started else 0

    def _journal_path(self) -> Path:
        """An extended run starts new journals, so the earlier results stay readable until it is done."""
        parts = ["families", f"{self._stamp.genome:08x}", f"{self._stamp.effort:g}", self.shard or "all"]
        return self._store / ("-".join(map(str, parts)) + JOURNAL)

    def _note(self, record: Record) -> None:
        label, stamp = record.label, self._stamp
        if label.kind == Kind.POSTERIOR:
            if label.genome == stamp.genome and label.effort >= stamp.effort:
                self.posteriors[label.family] = record
        elif label.rounds <= stamp.rounds:
            rival = self.chains.get(label.family)
            if rival is None or (label.rounds, label.sweeps) >= (rival.label.rounds, rival.label.sweeps):
                self.chains[label.family] = record
                self._superseded += rival.size if rival and rival.path == self._journal_path() else 0

    def _compact(self, journal: Journal) -> None:
        journal.close()
        kept = [
            (record, table)
            for table in (self.posteriors, self.chains)
            for record in table.values()
            if record.path == journal.path
        ]
        with replacing(journal.path) as file:
            for record, table in sorted(kept, key=lambda pair: pair[0].offset):
                table[record.label.family] = record._replace(offset=file.tell())
                write_record(file, record.label, read(record))
            size = file.tell()
        self._journal, self._superseded = Journal(journal.path, size), 0

    def _write_checkpoint(self, path: Path, state: Any, parts: Iterable[tuple[Label, bytes]]) -> list[Record]:
        with replacing(path) as file:
            return [
                Record(label, path, file.tell(), write_record(file, label, payload))
                for label, payload in (*parts, (Label(Kind.STATE), pack(state)))
            ]

    def _read_checkpoint(self, path: Path) -> list[Record]:
        if not path.exists():
            return []
        records = scan(path, verify=not self.shard)  # a shard checks the few that it reads
        if records and records[-1].label.kind == Kind.STATE:
            return records
        self._warn(f"{path} is truncated or damaged: redoing the work that it held.")
        return []
