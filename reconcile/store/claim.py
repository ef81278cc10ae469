"""Taking a results folder for a run: never another study's, and never while another run has it."""

import errno
import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from reconcile.errors import InputError
from reconcile.inputs.problems import some
from reconcile.inputs.settings import Settings
from reconcile.inputs.study import Study
from reconcile.store.files import FORMAT, IDENTITY, JOBS, LOCK, STORE, check_format, replacing

_LOCK_PATIENCE = 3.0  # seconds: a killed run's ranks take a moment to follow it


def settings_identity(settings: Settings) -> dict[str, Any]:
    """The keys of a study file that sampling depends on, besides those that shape the inputs."""
    return {
        "Reconcile's version": version("reconcile"),  # checkpoints hold its objects
        "seed": settings.seed,
        **{f"model.{key}": value for key, value in settings.model.model_dump(mode="json").items()},
        "model.substitution": Path(settings.model.substitution).name,  # a matrix file may have moved
    }


def study_identity(study: Study) -> dict[str, Any]:
    return {
        **settings_identity(study.settings),
        **{f"observed.{key}": value for key, value in study.observed._asdict().items()},
        "what to infer of the species tree": study.infer,
        "inputs": {name: checksum for name, checksum in study.checksums.items() if name != "families"},
        "families": {family.name: f"{family.checksum[:16]} {family.states}" for family in study.families},
        "order of families": study.checksums["families"],
    }


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but a run."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Give `output` a folder.")
    if folder.exists() and not (folder / STORE / IDENTITY).exists():
        ours = {STORE, JOBS, f"{STORE}/{LOCK}", f"{STORE}/{IDENTITY}.draft"}
        found = (path.relative_to(folder) for path in (*folder.glob("*"), *folder.glob(f"{STORE}/*")))
        if others := sorted(str(path) for path in found if str(path) not in ours and path.name[0] != "."):
            raise InputError(
                f"{folder}: holds files that no run of this study wrote ({some(others)}). "
                "Give `output` a new or empty folder."
            )


@contextmanager
def claim(folder: Path, identity: dict[str, Any], shard: int = 0, create: bool = True) -> Iterator[None]:
    """Hold the whole folder, or one shard's part of it. The system frees a dead run's lock."""
    check_folder(folder)
    if not create and not (folder / STORE / IDENTITY).exists():
        raise InputError(f"{folder}: no run has started here. Run the study with `--phase joint` first.")
    try:
        (folder / STORE).mkdir(parents=True, exist_ok=True)
        lock = (folder / STORE / LOCK).open("ab")
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"{folder}: {error.strerror}. Give `output` a folder that you can write.") from error
    with lock:
        give_up = time.monotonic() + _LOCK_PATIENCE
        while not _try_lock(lock, fcntl.LOCK_EX, start=shard, length=1 if shard else 0):
            if time.monotonic() > give_up:
                raise InputError(
                    f"{folder}: another run is writing here. `reconcile status` shows it. "
                    "Wait for it or stop it, or give `output` another folder."
                )
            time.sleep(0.1)
        check_identity(folder, identity)
        if not (folder / STORE / IDENTITY).exists():
            with replacing(folder / STORE / IDENTITY) as file:
                file.write(json.dumps({"format": FORMAT, **identity}).encode())
        yield


def is_held(folder: Path, shard: int = 0) -> bool:
    """Whether a live process holds the whole folder, or this shard of it."""
    with (folder / STORE / LOCK).open("rb") as lock:
        return not _try_lock(lock, fcntl.LOCK_SH, start=shard, length=1)


def _try_lock(file: IO[bytes], kind: int, start: int, length: int) -> bool:
    """Lock a range of bytes, where a length of 0 has no end. Such locks reach across NFS and Lustre."""
    try:
        fcntl.lockf(file, kind | fcntl.LOCK_NB, length, start)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            return False
        raise InputError(
            f"{file.name}: this file system cannot lock files ({error.strerror}), so two runs could ruin "
            "each other. Put `output` on another one, or have it mounted with locks."
        ) from error
    return True


def check_identity(folder: Path, identity: dict[str, Any]) -> None:
    """Refuse a folder that another study has begun to fill."""
    path = folder / STORE / IDENTITY
    if not path.exists():
        return
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: truncated or damaged. Give `output` another folder.") from error
    check_format(stored.get("format"), folder)
    changes = [change for key, now in identity.items() for change in _changes(key, stored.get(key), now)]
    if changes := [change for change in changes if change] or changes:
        raise InputError(
            f"{folder}: holds the results of a different study. Since they were begun:\n"
            + "".join(f"  - {change or 'the families changed'}\n" for change in changes)
            + "Undo that to resume, or give `output` another folder, or delete this one."
        )


def _changes(key: str, before: Any, now: Any) -> list[str]:
    if before == now:
        return []
    if key == "order of families":
        return [""]  # worth a mention only when nothing else explains it
    if not isinstance(now, dict):
        return [f"{key} changed from {json.dumps(before)} to {json.dumps(now)}"]
    kinds = {
        "changed": [name for name in now if before.get(name, now[name]) != now[name]],
        "added": [name for name in now if name not in before],
        "removed": [name for name in before if name not in now],
    }
    return [f"{key} {kind}: {some(names)}" for kind, names in kinds.items() if names]
