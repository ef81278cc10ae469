"""Runs a study, or resumes it: in this process, on ranks that it starts, or on those it was started as."""

import os
import re
import shutil
import sys
import time
from pathlib import Path
from typing import Literal

from mpi.launch import LaunchError, launch, launched_ranks
from mpi.stop import STOPPED, Stop, handling
from reconcile.errors import InputError, RunError, Stopped

Phase = Literal["all", "joint", "sample", "merge"]

# What a process that starts ranks hands down to them.
_BEGAN = "RECONCILE_BEGAN"
_BAR = "RECONCILE_BAR"


class Reported(Exception):
    """Marks a failure that the ranks have already explained."""


def run_study(
    study_file: Path | str, workers: int = 1, phase: Phase = "all", shard: str | None = None
) -> None:
    """Sample a study and write its results, continuing whatever its `output` folder holds.

    The work can be split over jobs: `joint`, then a `shard` such as "3/8" for each share of the families,
    and then `merge`. `sample` is all but the merge.

    Raises `InputError` for bad input, `Stopped` at a signal or the time limit, and `RunError` if ranks
    that it started fail.
    """
    began = float(os.environ.get(_BEGAN, time.time()))
    share = _parse_shard(shard, phase) if shard else None
    ranks = launched_ranks()
    if workers < 1 or (ranks > 1 and workers not in (1, ranks)):
        raise InputError(
            f"--workers {workers} does not go with the {ranks} ranks that a launcher started. Leave it out."
            if workers > 1
            else "--workers must be at least 1."
        )
    try:
        if workers > ranks:
            options = ["--phase", phase, *(["--shard", shard] if shard else [])]
            _run_on_new_ranks(["run", *options, "--", str(study_file)], workers, began)
            return
        stop = Stop()
        with handling(stop.on_signal):  # before the slow imports, in which SIGUSR1 would kill
            from reconcile.workflows.job import run_job

            run_job(
                Path(study_file), phase, share, stop, began, bar=_BAR in os.environ or sys.stderr.isatty()
            )
    except LaunchError as error:
        raise InputError(str(error)) from error
    except KeyboardInterrupt:
        raise Stopped("The work since the last checkpoint is lost.") from None


def _parse_shard(text: str, phase: Phase) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})/(\d{1,5})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard {text}: give a shard's number, from 1, and their total, such as 3/8.")
    if phase != "all":
        raise InputError("Give --shard or --phase, not both.")
    return int(found[1]), int(found[2])


def _run_on_new_ranks(arguments: list[str], workers: int, began: float) -> None:
    environment = {_BEGAN: repr(began)}
    if sys.stderr.isatty():  # the ranks see only a pipe
        environment |= {_BAR: "1", "COLUMNS": str(shutil.get_terminal_size().columns)}
    # -P keeps the working folder off the path, where a user's own `mpi` or `numpy.py` would be imported.
    status = launch([sys.executable, "-P", "-m", "reconcile", *arguments], workers, environment)
    if status == STOPPED:
        raise Stopped from Reported()
    if status == 2:
        raise InputError("the ranks refused the study, and said why on standard error.") from Reported()
    if status == 1:
        raise RunError("a rank failed, as it said above. Run the same command to continue.")
    if status:
        raise RunError(
            f"a rank was killed (the launcher's status is {status}), perhaps for lack of memory. "
            "Run the same command to continue."
        )
