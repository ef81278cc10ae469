"""Commands that print tables from stored results."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from reconcile.cli.options import Fdr, Folder, MinProbability, Node


def orthologs(
    folder: Folder,
    fdr: Fdr = None,
    min_probability: MinProbability = 0.5,
    gene: Annotated[str | None, typer.Option(help="Only this gene's calls.")] = None,
    paralogs: Annotated[bool, typer.Option("--paralogs", help="Call cross-species paralogs.")] = False,
    cautious: Annotated[
        bool,
        typer.Option("--cautious", help="Take each pair's lowest chain, and leave out unconverged families."),
    ] = False,
) -> None:
    """Print ortholog calls at any threshold, without sampling again."""
    from reconcile import Results

    results = Results(folder)
    results.orthologs(fdr, min_probability, gene=gene, paralogs=paralogs, cautious=cautious).write(sys.stdout)
    calls = results.calls(fdr, min_probability, paralogs=paralogs, cautious=cautious)
    for found in results.gene(gene) if gene else ():
        print(f"{gene} is in the {found.status} family {found.family}.", file=sys.stderr)
    print(
        f"{calls.count:,} {'paralog' if paralogs else 'ortholog'} pairs in the study: expected FDR "
        f"{calls.expected_fdr:.4f}, expected recall {calls.expected_recall:.4f}.",
        file=sys.stderr,
    )


def relations(
    folder: Folder,
    species_a: str,
    species_b: str,
    fdr: Fdr = None,
    min_probability: MinProbability = 0.5,
) -> None:
    """Print two species' one-to-one, one-to-many and many-to-many orthologs."""
    from reconcile import Results

    Results(folder).relations(species_a, species_b, fdr, min_probability).write(sys.stdout)


def expansions(
    folder: Folder,
    fdr: Fdr = None,
    min_probability: MinProbability = 0.5,
    branch: Annotated[
        str | None, typer.Option(help="Only this branch: a name from branches.tsv, or `A,B` for an ancestor.")
    ] = None,
    contractions: Annotated[bool, typer.Option("--contractions", help="Call contractions.")] = False,
) -> None:
    """Print the families that expanded or contracted on each branch."""
    from reconcile import Results

    Results(folder).expansions(fdr, min_probability, branch=branch, contractions=contractions).write(
        sys.stdout
    )


def groups(
    folder: Folder,
    node: Node = None,
    support: Annotated[bool, typer.Option("--support", help="Print their support, not their genes.")] = False,
) -> None:
    """Print the hierarchical orthologous groups at a species node."""
    from reconcile import Results

    Results(folder).groups(node, support=support).write(sys.stdout)


def single_copy(
    folder: Folder,
    node: Node = None,
    fdr: Fdr = None,
    min_probability: MinProbability = 0.5,
    min_species: Annotated[int | None, typer.Option(help="By default every species under the node.")] = None,
    alignments: Annotated[Path | None, typer.Option(help="A new folder for the sets' alignments.")] = None,
) -> None:
    """Print single-copy sets of orthologs, for phylogenomics."""
    from reconcile import Results

    markers = Results(folder).single_copy(
        node, fdr, min_probability, min_species=min_species, alignments=alignments
    )
    markers.write(sys.stdout)
