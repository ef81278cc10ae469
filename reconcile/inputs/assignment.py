"""Gives each gene its name and its species."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from reconcile.errors import InputError
from reconcile.inputs.mapping import GeneTable
from reconcile.inputs.names import Names, SpeciesInNames, loose
from reconcile.inputs.settings import Settings

_ORGANISM = re.compile(r"\[([^\[\]]+)\]$|\bOS=([^=]+?)(?: [A-Z]{2}=|$)")  # NCBI's and UniProt's headers


class Assignment(NamedTuple):
    whole_labels: bool  # the genes' names are their whole labels, and not just the first words
    species: list[str]  # [gene] empty where there is a fault
    faults: dict[str, str]  # by gene


def gene_names(labels: Sequence[str], whole_labels: bool) -> list[str]:
    return list(labels) if whole_labels else [label.partition(" ")[0] for label in labels]


class Assigner:
    """`species` is None where there is no species tree: then tables and patterns name the species."""

    def __init__(self, species: Names | None, settings: Settings, pattern: str | None) -> None:
        self._species = species
        self._pattern = re.compile(pattern) if pattern else None
        self._finder = SpeciesInNames(species.names if species else (), settings.species_in_name)
        self._read = cache(self._read_species)

    def assign(self, labels: Sequence[str], table: GeneTable | None, in_tree: bool) -> Assignment:
        """A tree's label is a gene's name. A sequence's is the name and a description, unless only the
        whole label tells the genes or their species apart."""
        words = gene_names(labels, whole_labels=False)
        attempt = partial(self._attempt, table=table)
        if words == list(labels):
            return attempt(labels, labels, False)
        if in_tree:
            attempts = [(labels, labels, True), (labels, words, True)]
        elif len(set(words)) < len(words) or (table and all(label in table for label in labels)):
            attempts = [(labels, labels, True), (words, words, False)]
        else:
            attempts = [(words, words, False), (labels, labels, True)]
            if not table:
                attempts.insert(1, (words, [_organism(label) for label in labels], False))
        failures = []
        for arguments in attempts:
            failures.append(attempt(*arguments))
            if not failures[-1].faults:
                break
        return min(failures, key=lambda assignment: len(assignment.faults))

    def _attempt(
        self, genes: Sequence[str], keys: Sequence[str], whole_labels: bool, table: GeneTable | None
    ) -> Assignment:
        if table:
            absent = f"is not in {table.paths[0].name if len(table.paths) == 1 else 'the mapping files'}"
            found = [table.species_of(key) for key in keys]
        elif self._pattern:
            absent = "does not match `species_pattern`"
            found = [(m[1],) if (m := self._pattern.search(key)) and m[1] else () for key in keys]
        else:
            absent = "holds no species' name"
            found = [tuple(readings) for readings in self._finder.readings(keys)]
            if whole_labels:  # a description may mention any species
                found = [
                    names if self._leads(key, names) else () for key, names in zip(keys, found, strict=True)
                ]
        results = [self._read(names) if names else ("", absent) for names in found]
        faults = {gene: fault for gene, (_, fault) in zip(genes, results, strict=True) if fault}
        return Assignment(whole_labels, [species for species, _ in results], faults)

    def _leads(self, label: str, species: tuple[str, ...]) -> bool:
        """Whether a label's species stands in its first word, or at either end."""
        text = loose(label)
        return any(text.startswith(loose(name)) or text.endswith(loose(name)) for name in species) or bool(
            self._finder.mentions(label.partition(" ")[0])
        )

    def _read_species(self, names: tuple[str, ...]) -> tuple[str, str]:
        """The one species that some spellings mean, or else what is wrong."""
        if self._species is None:
            meant = list({loose(name): name for name in names}.values())
        else:
            for name in names:
                if len(self._species.readings(name)) != 1:
                    return "", f"has no species: {self._species.why_not(name)}"
            meant = [self._species.readings(name)[0] for name in names]
        if len(set(meant)) > 1:
            return "", f"may belong to {' or to '.join(dict.fromkeys(meant))}"
        return meant[0], ""


def _organism(label: str) -> str:
    stated = _ORGANISM.search(label)
    return stated[1] or stated[2] if stated else label.partition(" ")[0]


def guess_pattern(families: Sequence[Sequence[str]]) -> str:
    """With no species tree and no mapping: the pattern of names like Species_gene, if only one fits."""
    names = [gene_names(labels, whole_labels=False) for labels in families if labels]
    genes = [gene for family in names for gene in family]
    separator = next((mark for mark in "@|_" if all(mark in gene for gene in genes)), None)
    if separator:
        shortest = {gene.partition(separator)[0] for gene in genes}
        longest = {gene.rpartition(separator)[0] for gene in genes}
        mixed = sum(len({gene.partition(separator)[0] for gene in family}) > 1 for family in names)
        if len(shortest) == len(longest) <= len(genes) / 2 and mixed > len(names) / 2:
            return rf"^(\S+){re.escape(separator)}"
    elif len(set(genes)) == max(map(len, names), default=0) <= len(genes) / 2:  # named as their species
        return r"^(\S+)"
    raise InputError(
        f"With `species_tree: infer`, nothing says which part of a name like {genes[0]!r} is its species. "
        "Give `mapping`, or a `species_pattern` such as '^([^_]+)_'."
    )
