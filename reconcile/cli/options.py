"""Arguments that the commands over stored results share."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="RESULTS", help="A finished run's output folder.")]
Fdr = Annotated[float | None, typer.Option(help="The false discovery rate. By default the study's.")]
MinProbability = Annotated[float, typer.Option(help="Nothing less probable is called.")]
Node = Annotated[
    str | None,
    typer.Option(help="A name from branches.tsv, or `A,B` for those species' ancestor. By default the root."),
]
