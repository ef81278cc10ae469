"""Reconciled trees in NHX."""

from collections.abc import Iterable
from typing import TextIO

from reconcile.results.family import Family
from reconcile.results.tables import cell, write_header
from reconcile.trees.species import Species


def write_nhx(stream: TextIO, species: Species, families: Iterable[Family]) -> None:
    stream.writelines(f"{family.nhx()}\n" for family in families)


def write_samples(stream: TextIO, species: Species, families: Iterable[Family]) -> None:
    """Trees with one `draw` were made under the same global parameters."""
    write_header(stream, ("family", "chain", "draw", "tree"))
    for family in families:
        draws, chains = len(family.posterior.draws), len(family.posterior.orthology)
        for draw, tree in enumerate(family.sampled_nhx()):
            stream.write(f"{cell(family.name)}\t{draw * chains // draws}\t{draw}\t{tree}\n")
