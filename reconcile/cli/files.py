"""Commands that write files from stored results."""

from pathlib import Path
from typing import Annotated

import typer

from reconcile.cli.options import Folder
from reconcile.results.export.formats import Format


def export(
    folder: Folder,
    format: Annotated[Format, typer.Option(case_sensitive=False)],
    output: Annotated[Path, typer.Option(help="A file; for itol, a new folder.")],
    family: Annotated[list[str] | None, typer.Option(help="Only this family. May be repeated.")] = None,
) -> None:
    """Write the results in another program's format."""
    from reconcile import Results

    Results(folder).export(format, output, family or ())


def draw(
    folder: Folder,
    family: str,
    output: Annotated[Path, typer.Option(help="A file that ends in .svg, .pdf or .png.")],
) -> None:
    """Draw one family's gene tree inside the species tree."""
    from reconcile import Results

    Results(folder).draw(family, output)


def report(folder: Folder) -> None:
    """Write report.html again, and print its path."""
    from reconcile import Results

    print(Results(folder).report())
