"""Reads a family: once to check and size it, and again on the rank that samples it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from reconcile.errors import FamilyError, InputError
from reconcile.inputs.alignment_files import read_records
from reconcile.inputs.assignment import gene_names
from reconcile.inputs.discovery import FamilyFiles
from reconcile.inputs.families import Alignment, FamilySource, TreeSample
from reconcile.inputs.problems import repeats
from reconcile.inputs.residues import MASKS, UNALIGNED, Composition, Letters, composition, letter_matrix
from reconcile.inputs.tree_samples import Trees, read_table_trees, read_trees


@dataclass
class Survey:
    """What is known of a family before its genes have species."""

    files: FamilyFiles
    labels: tuple[str, ...] = ()
    sites: int = 0
    composition: Composition | None = None
    trees: int = 0
    dropped_trees: int = 0
    checksum: str = ""
    fault: str = ""


def survey_alignment(files: FamilyFiles) -> Survey:
    survey = Survey(files)
    try:
        records = read_records(files.paths[0])
        survey.labels = tuple(label for label, _ in records)
        if "" in survey.labels:
            raise InputError(
                f"{files.paths[0]}: sequence {survey.labels.index('') + 1} has no name. Name it."
            )
        if fault := repeated_names(survey.labels, files.paths[0]):
            raise InputError(fault)
        letters = letter_matrix(records, files.paths[0])
    except InputError as error:
        survey.fault = str(error)
    else:
        survey.sites, survey.composition = letters.shape[1], composition(letters)
        survey.checksum = _checksum(survey.labels, [letters])
    return survey


def repeated_names(names: Sequence[str], path: Path) -> str:
    """An alignment's fault, if two of its sequences have one name."""
    repeated = repeats(names)
    return repeated and f"{path}: more than one sequence is named {repeated}. Rename them."


def mostly_unaligned(surveys: Sequence[Survey]) -> int:
    """How many families look unaligned, where that is most of them, and else 0."""
    unaligned = sum(UNALIGNED in survey.fault for survey in surveys)
    return unaligned if 2 * unaligned > sum(len(survey.labels) > 1 for survey in surveys) else 0


def survey_trees(files: FamilyFiles, burn_in: float | None) -> Survey:
    try:
        trees = _read_trees(files, burn_in)
    except InputError as error:
        return Survey(files, fault=str(error))
    dropped = trees.read - len(trees.forest.size) if trees.forest else 0
    return Survey(
        files, trees.labels, trees=trees.read, dropped_trees=dropped, checksum=_tree_checksum(trees)
    )


def read_family(source: FamilySource) -> Alignment | TreeSample:
    """A family's data. Raises `FamilyError` if it is skipped, and `InputError` if its files have changed."""
    if source.skip_reason:
        raise FamilyError(source.skip_reason)
    if source.states == 0:
        trees = _read_trees(FamilyFiles(source.name, source.paths, None, source.in_table), source.burn_in)
        _require_unchanged(source, _tree_checksum(trees))
        return TreeSample(
            source.name, trees.labels, source.species, trees.forest, trees.clades, trees.from_mcmc
        )
    genes, letters = read_letters(source)
    masks = MASKS[source.states][letters]
    has_data = (masks != (1 << source.states) - 1).any(axis=1)
    return Alignment(
        source.name,
        tuple(compress(genes, has_data)),
        source.species,
        source.states,
        masks[has_data],
        tuple(compress(genes, ~has_data)),
    )


def read_letters(source: FamilySource) -> tuple[list[str], Letters]:
    """An alignment's genes, those with no residues too, and their letters."""
    records = read_records(source.paths[0])
    labels, letters = tuple(label for label, _ in records), letter_matrix(records, source.paths[0])
    _require_unchanged(source, _checksum(labels, [letters]))
    return gene_names(labels, source.whole_labels), letters


def _read_trees(files: FamilyFiles, burn_in: float | None) -> Trees:
    if files.in_table:
        return read_table_trees(files.paths[0], files.name, burn_in)
    return read_trees(files.paths, burn_in)


def _tree_checksum(trees: Trees) -> str:
    return _checksum(trees.labels, list(trees.forest or map(np.asarray, vars(trees.clades).values())))


def _checksum(labels: tuple[str, ...], arrays: list[np.ndarray]) -> str:
    """Of the data as they were understood, so that line ends and compression do not count."""
    digest = hashlib.sha256("\n".join(labels).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]


def _require_unchanged(source: FamilySource, checksum: str) -> None:
    if checksum != source.checksum:
        raise InputError(f"{source.paths[0]}: has changed since the study was read. Start the run again.")
