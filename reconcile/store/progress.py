"""What each job last said of its progress, for anyone to look at while it runs."""

import json
import re
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from reconcile.errors import InputError
from reconcile.store.claim import is_held
from reconcile.store.files import PROGRESS, STORE, replacing


class JobProgress(NamedTuple):
    job: str  # `run`, or a shard's name
    state: str  # running, done, stopped or failed; `died` if it says running and its lock is free
    stage: str
    share_done: float
    seconds_left: float | None
    ranks: int
    updated: float  # seconds since the epoch


def clock_time(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=round(seconds)))


def write_progress(folder: Path, progress: JobProgress) -> None:
    with replacing(folder / STORE / f"{progress.job}{PROGRESS}") as file:
        file.write(json.dumps(progress._asdict()).encode())


def read_progress(folder: Path) -> list[JobProgress]:
    """The main job first, and then the shards."""
    jobs = [JobProgress(**json.loads(path.read_bytes())) for path in (folder / STORE).glob(f"*{PROGRESS}")]
    if not jobs:
        raise InputError(f"{folder}: no run has started here. Give the `output` folder of a study.")
    return [
        job._replace(state="died") if job.state == "running" and not is_held(folder, _shard(job)) else job
        for job in sorted(jobs, key=_shard)
    ]


def _shard(progress: JobProgress) -> int:
    return int(next(iter(re.findall(r"\d+", progress.job)), 0))
