"""One family's data, read and checked."""

from dataclasses import dataclass

from reconcile.arrays import Indices, Masks

NUCLEOTIDES = "ACGT"
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"


@dataclass(frozen=True)
class Alignment:
    name: str
    genes: tuple[str, ...]
    species: Indices  # [gene] tips of the species tree
    states: int  # 4 or 20
    residues: Masks  # [gene, site] bit i is set where the residue may be letter i; a gap sets all
    empty_genes: tuple[str, ...] = ()  # had no residues, and are left out of the fields above
