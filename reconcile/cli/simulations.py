"""The commands that simulate."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from reconcile.cli.options import Folder, StudyFile


def simulate(study: StudyFile) -> None:
    """Simulate a study's inputs, with their truth.

    Writes to the study file's own paths, as its `simulate` block says, and never overwrites.
    """
    from reconcile.workflows.simulate import simulate_study

    truth = simulate_study(study)
    print(f"Simulated. The truth is in {truth}, and `reconcile run {study}` analyses it.", file=sys.stderr)


def calibrate(
    results: Folder,
    families: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="N", help="By default as many as the study has, up to 200."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1, metavar="N", help="Of the simulation.")] = 1,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="Start this many MPI ranks.")] = 1,
    keep: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Leave the simulated study in this new folder.")
    ] = None,
) -> None:
    """Measure the realised FDR on simulated data like yours.

    Prints claimed against realised FDR and recall, an empty line, and a reliability table.
    """
    from reconcile.workflows.calibrate import calibrate_results

    found = calibrate_results(results, families, seed, workers, keep)
    found.calls.write(sys.stdout)
    print()
    found.reliability.write(sys.stdout)
    print(f"The Brier score is {found.brier:.4f}.", *found.notes, sep="\n", file=sys.stderr)
