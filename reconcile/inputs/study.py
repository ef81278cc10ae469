"""The validated study."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from reconcile.arrays import Floats
from reconcile.inputs.families import FamilySource
from reconcile.inputs.settings import Settings
from reconcile.trees.species import Species


class Observed(NamedTuple):
    """The filter that every analysed family passed, our own limit on size included."""

    min_genes: int
    min_species: int
    max_genes: int


@dataclass(frozen=True)
class Study:
    settings: Settings
    species: Species  # its root, or its whole topology, is arbitrary where `infer` says so
    missing: Floats  # [species] the share of its genes that the annotation lacks
    observed: Observed
    families: tuple[FamilySource, ...]  # every input family, the skipped ones too
    warnings: tuple[str, ...]
    checksums: dict[str, str]  # of what was understood: species_tree, mapping, missing, families
    infer: Literal["nothing", "root", "tree"] = "nothing"
    notes: tuple[str, ...] = ()  # what was understood or assumed, for the user to see
