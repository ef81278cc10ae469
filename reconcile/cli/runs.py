"""The commands that run a study and watch it."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from reconcile.cli.options import StudyFile
from reconcile.errors import InputError, Stopped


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


def slurm(
    study: StudyFile,
    array: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Finish the families in an array of N shards.")
    ] = None,
    ranks: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Ranks of the MPI job. By default sized from the study."),
    ] = None,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Only print the array's unfinished shards, or `joint`.")
    ] = False,
) -> None:
    """Write SLURM job scripts, and print the path of the script that submits them."""
    from reconcile.workflows.slurm import unfinished_shards, write_jobs

    if not unfinished:
        print(write_jobs(study, array, ranks))
    elif array is None:
        raise InputError("--unfinished needs --array N.")
    else:
        shards = unfinished_shards(study, array)
        print("joint" if shards is None else ",".join(map(str, shards)))


def status(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A study's output folder.")],
) -> None:
    """Show how far a run is, job by job."""
    from reconcile.workflows.status import run_status

    rows = run_status(results)
    print(*rows[0], sep="\t")
    for row in rows:
        print(*row.values(), sep="\t")
