"""The command that drafts a study file."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="What you have.")],
    species_tree: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The species tree, in Newick or NEXUS.")
    ] = None,
) -> None:
    """Print a study file for your data.

    PATH is an OrthoFinder results folder, a GeneRax or AleRax families file, or a folder of alignments
    or gene trees.
    """
    from reconcile.workflows.init import draft_study

    print(draft_study(path, species_tree), end="")
