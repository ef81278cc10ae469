"""Where a run keeps what, and how a file is replaced safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from reconcile.errors import InputError

FORMAT = 2

# In the results folder.
LOG = "run.log"
JOBS = "slurm"
STORE = "store"

# In its STORE.
IDENTITY = "identity.json"  # the format, and what a resumed run must share with the first
LOCK = "lock"
INDEX = "index.npz"  # written last: the global results, and where each family's are
JOINT = "joint.checkpoint"
JOURNAL = ".journal"
CHECKPOINT = ".checkpoint"
PROGRESS = ".progress"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that, after a kill at any moment, is either the old one or the whole new one.

    Only the holder of the run's lock writes a given path, so a fixed draft name is safe, and a dead
    run's draft is overwritten and not left to pile up.
    """
    draft = path.with_name(f"{path.name}.draft")
    try:
        with naming(path), draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Add the file's name to a failed write, which comes without one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def check_format(found: object, folder: Path) -> None:
    if found != FORMAT:
        raise InputError(
            f"{folder}: these results are in format {found}, and this version reads format {FORMAT}. "
            "Use the version that wrote them, or run the study again with another `output`."
        )
