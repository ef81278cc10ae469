"""Pairs called at any threshold, from the stored probabilities."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from reconcile.errors import InputError
from reconcile.model.reconciled import FamilyPosterior
from reconcile.results.fdr import Ranking
from reconcile.results.pairs import HEADER, PairCounts, Pairs, Question, all_pairs, pair_rows, pairs_between
from reconcile.results.species_search import species_support
from reconcile.results.tables import Block, Table
from reconcile.store.files import INDEX, STORE, replacing
from reconcile.store.reader import Store

_PAIR_COUNTS = "pair_counts.npz"


def save_pair_counts(store: Store, counts: PairCounts) -> None:
    with replacing(store.folder / STORE / _PAIR_COUNTS) as file:
        np.savez_compressed(file, index=_fingerprint(store), **counts._asdict())


def load_pair_counts(store: Store) -> PairCounts:
    """The saved counts if they are this store's, else those of a pass over it."""
    path = store.folder / STORE / _PAIR_COUNTS
    with suppress(FileNotFoundError, BadZipFile, EOFError), path.open("rb") as file, np.load(file) as saved:
        if saved["index"] == _fingerprint(store):
            return PairCounts(*(saved[field] for field in PairCounts._fields))
    counts = PairCounts.zeros()
    for family in store.families(draws=False):
        counts.add(family)
    return counts


def _fingerprint(store: Store) -> int:
    return zlib.crc32((store.folder / STORE / INDEX).read_bytes())


def called_pairs(
    store: Store,
    question: Question,
    ranking: Ranking,
    lowest: int,
    gene: str | None = None,
    among: Sequence[FamilyPosterior] = (),
) -> Table:
    """The pairs at or above a level. With `gene`, only its own, and it comes first in each."""
    holders = None if gene is None else among or families_of(store, gene)
    support = species_support(store)

    def blocks() -> Iterator[Block]:
        for family in holders or store.families(draws=False):
            if question.leaves_out(family):
                continue
            for pairs in all_pairs(family) if gene is None else [_pairs_of(family, gene)]:
                levels = question.levels(family, pairs)
                called = levels >= lowest
                kept = pairs.where(called)
                rows = dict(pair_rows(family, store.species, kept, levels[called], ranking))
                if support is not None:
                    rows["species_support"] = support[family.species[kept.first], family.species[kept.second]]
                yield rows

    return Table(HEADER if support is None else (*HEADER, "species_support"), blocks)


def families_of(store: Store, gene: str) -> list[FamilyPosterior]:
    families = store.families_of(gene, draws=False)
    if not families:
        raise InputError(
            f"{store.folder}: no family has a gene named {gene}. Give the name as gene_trees.tsv has it; "
            "families.tsv says which families were skipped."
        )
    return families


def _pairs_of(family: FamilyPosterior, gene: str) -> Pairs:
    own = np.flatnonzero([name == gene for name in family.genes])
    return pairs_between(family, own, np.arange(len(family.genes)))
