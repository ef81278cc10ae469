"""An alignment's letters: checked, recognised as DNA or protein, and encoded."""

import string
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Counts, Masks
from reconcile.errors import InputError
from reconcile.inputs.alignment_files import Records
from reconcile.inputs.families import AMINO_ACIDS, NUCLEOTIDES

Letters = NDArray[np.uint8]  # [gene, site] upper case, with - for every kind of gap but *

UNALIGNED = "the sequences look unaligned"
HOW_TO_ALIGN = "Align each family first, as in `mafft --auto family.fa > aligned/family.fa`."

_GAPS = "-.?~!"  # MACSE marks a frameshift with !
_NUCLEOTIDE_CODES = {
    "U": "T", "R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC",
    "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG",
}  # fmt: skip
_AMINO_ACID_CODES = {"B": "DN", "Z": "EQ", "J": "IL", "U": "C", "O": "K"}
_ONLY_IN_PROTEIN = "EFIJLOPQZ"
_LEGAL = (string.ascii_letters + _GAPS + "*").encode()
_CANONICAL = bytes.maketrans(
    (string.ascii_lowercase + _GAPS).encode(), (string.ascii_uppercase + "-" * len(_GAPS)).encode()
)
_SURELY_DNA = 60  # a run of nucleotide letters this long is no peptide


def _mask_table(alphabet: str, codes: dict[str, str]) -> Masks:
    table = np.full(256, (1 << len(alphabet)) - 1, np.uint32)
    for code, letters in ({letter: letter for letter in alphabet} | codes).items():
        table[ord(code)] = sum(1 << alphabet.index(letter) for letter in letters)
    return table


MASKS = {4: _mask_table(NUCLEOTIDES, _NUCLEOTIDE_CODES), 20: _mask_table(AMINO_ACIDS, _AMINO_ACID_CODES)}


class Composition(NamedTuple):
    residues: dict[int, Counts]  # [gene] letters that say something, by the number of states
    nucleotide_like: bool
    decisive: bool  # it could not as well be the other kind
    only_in_protein: str  # the letters that it has and DNA cannot
    oddities: str  # those of U, O and * that it has


def letter_matrix(records: Records, path: Path) -> Letters:
    """Sequences of one length. One with no letters at all is a row of gaps."""
    lengths = Counter(len(sequence) for _, sequence in records if sequence)
    if not lengths:
        raise InputError(f"{path}: holds no residues.")
    sites = lengths.most_common(1)[0][0]
    if len(lengths) > 1:
        label, odd = next(record for record in records if len(record[1]) not in (0, sites))
        cause = f"{label.partition(' ')[0]} has {len(odd)} columns where others have {sites}"
        if lengths[sites] < lengths.total() - 1 + (lengths.total() == 2) and not any(
            "-" in s for _, s in records
        ):
            raise InputError(f"{path}: {UNALIGNED}: {cause}. {HOW_TO_ALIGN}")
        raise InputError(f"{path}: {cause}. Align the family again.")
    if len(records) * sites > 1 << 29:
        raise InputError(
            f"{path}: its {len(records):,} rows of {sites:,} columns are past the limit. Trim it."
        )
    data = "".join(sequence or "-" * sites for _, sequence in records).encode()
    if illegal := data.translate(None, _LEGAL).decode():
        label, sequence = next(record for record in records if illegal[0] in record[1])
        raise InputError(
            f"{path}: {label.partition(' ')[0]} has {illegal[0]!r} in column "
            f"{sequence.index(illegal[0]) + 1}, which is neither a residue nor a gap. Remove it."
        )
    return np.frombuffer(data.translate(_CANONICAL), np.uint8).reshape(-1, sites)


def composition(letters: Letters) -> Composition:
    data = letters.tobytes()
    amino_acids = ((letters >= ord("A")) & (letters != ord("X"))).sum(axis=1, dtype=np.int32)
    bases = amino_acids - (letters == ord("N")).sum(axis=1, dtype=np.int32)
    unusual = data.translate(None, b"ACGTUNX*-")
    foreign = "".join(letter for letter in _ONLY_IN_PROTEIN if letter.encode() in unusual)
    nucleotide_like = len(unusual) <= (0.1 if foreign else 0.3) * amino_acids.sum()
    return Composition(
        {4: bases.astype(np.int64), 20: amino_acids.astype(np.int64)},
        bool(nucleotide_like),
        bool(bases.max() >= _SURELY_DNA or not nucleotide_like),
        foreign,
        "".join(letter for letter in "UO*" if letter.encode() in data),
    )


def study_states(compositions: list[Composition]) -> int:
    """4 or 20, by the families that leave no doubt. Short ones follow the rest."""
    votes = Counter(family.nucleotide_like for family in compositions if family.decisive)
    return 20 if votes[False] and votes[False] >= votes[True] else 4


def misfit(family: Composition, states: int, forced: bool) -> str:
    """Why a family cannot be read as the study's kind of sequence, if it cannot."""
    if states == 4 and family.only_in_protein:
        if family.nucleotide_like:
            return f"its DNA has letters that are no nucleotide code ({family.only_in_protein}). Make them N."
        return "it is protein in a study of DNA. Analyse each kind in a study of its own."
    if states == 20 and family.nucleotide_like and family.decisive and not forced:
        return "it looks like DNA in a study of proteins. If it is protein, set `sequence_type: protein`."
    return ""
