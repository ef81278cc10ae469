"""The commands that run a study and watch it."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from reconcile.errors import InputError, Stopped

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.", show_default=False)]


class Phase(enum.StrEnum):
    all = "all"
    joint = "joint"
    sample = "sample"
    merge = "merge"


def run(
    study: StudyFile,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="Start this many MPI ranks.")] = 1,
    phase: Annotated[
        Phase, typer.Option(help="Do only the joint phase, all the sampling, or the merge into tables.")
    ] = Phase.all,
    shard: Annotated[
        str | None,
        typer.Option(metavar="K/N", help="Finish one share of the families, after the joint phase."),
    ] = None,
) -> None:
    """Run a study, or resume it."""
    from reconcile.workflows.run import Reported, run_study

    try:
        run_study(study, workers, phase.value, shard)
    except (InputError, Stopped) as error:
        if isinstance(error.__cause__, Reported):
            sys.exit(75 if isinstance(error, Stopped) else 2)
        raise


def status(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A study's output folder.")],
) -> None:
    """Show how far a run is, job by job."""
    from reconcile.workflows.status import run_status

    rows = run_status(results)
    print(*rows[0], sep="\t")
    for row in rows:
        print(*row.values(), sep="\t")
