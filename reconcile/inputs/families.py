"""One family's data, read and checked."""

from dataclasses import dataclass
from pathlib import Path

from reconcile.arrays import Flags, Floats, Indices, Masks
from reconcile.trees.forest import Forest

NUCLEOTIDES = "ACGT"
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"

MAX_GENES = 10_000  # in a family


@dataclass(frozen=True)
class Alignment:
    name: str
    genes: tuple[str, ...]
    species: Indices  # [gene] tips of the species tree
    states: int  # 4 or 20
    residues: Masks  # [gene, site] bit i is set where the residue may be letter i; a gap sets all
    empty_genes: tuple[str, ...] = ()  # had no residues, and are left out of the fields above


@dataclass(frozen=True)
class CladeCounts:
    """A sample of unrooted trees that is already condensed, as in an .ale file.

    A clade is one side of an edge. Both sides of every edge are listed, smaller clades first, so
    clade i < genes is gene i alone.
    """

    trees: float  # in the sample
    members: Flags  # [clade, gene]
    count: Floats  # [clade] trees that have its edge
    length: Floats  # [clade] that edge's mean length
    splits: Indices  # [split, (clade, left, right)] sorted by clade
    split_count: Floats  # [split] trees in which the clade splits so


@dataclass(frozen=True, eq=False)
class TreeSample:
    """A family's trees, after burn-in: one of `trees` and `clades` is given."""

    name: str
    genes: tuple[str, ...]
    species: Indices  # [gene] tips of the species tree
    trees: Forest | None
    clades: CladeCounts | None = None
    from_mcmc: bool = False


@dataclass(frozen=True)
class FamilySource:
    """Where a family's data are, and what the study knows of them: enough to place and to read it."""

    name: str
    paths: tuple[Path, ...]  # several for the runs of one MCMC analysis
    genes: int  # those with data
    sites: int  # 0 for trees
    states: int  # 4 or 20, and 0 for trees
    species: Indices  # [gene] empty if it is skipped
    skip_reason: str = ""  # why it cannot be analysed, if so
    trees: int = 0  # before burn-in; 0 for an alignment
    residues: int = 0  # cells of the alignment that are not gaps
    burn_in: float | None = None
    checksum: str = ""  # of its data
    whole_labels: bool = True  # a sequence's whole label is its name, and not just the first word
    in_table: bool = False  # its trees are rows of a table that holds other families too
