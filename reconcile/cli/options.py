"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.", show_default=False)]
Folder = Annotated[Path, typer.Argument(metavar="RESULTS", help="A finished run's output folder.")]
Fdr = Annotated[float | None, typer.Option(help="The false discovery rate. By default the study's.")]
MinProbability = Annotated[float, typer.Option(help="Nothing less probable is called.")]
Node = Annotated[
    str | None,
    typer.Option(help="A name from branches.tsv, or `A,B` for those species' ancestor. By default the root."),
]
