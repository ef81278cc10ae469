"""Orthology and paralogy of pairs of genes, streamed a family at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Counts, Floats
from reconcile.model.reconciled import CERTAIN, FamilyPosterior
from reconcile.results.fdr import LEVELS, Levels, Ranking
from reconcile.results.tables import Block, Text
from reconcile.trees.species import Species

HEADER = ("family", "gene_a", "gene_b", "species_a", "species_b", "probability", "q_value")
_BLOCK = 1 << 18  # pairs held at once, however large the family


class Pairs(NamedTuple):
    """Cross-species pairs of one family."""

    first: Counts
    second: Counts
    orthology: Levels  # [chain, pair]

    def where(self, keep: NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.first[keep], self.second[keep], self.orthology.compress(keep, axis=1))


class Question(NamedTuple):
    """Which relation is called, and how warily."""

    paralogs: bool = False
    cautious: bool = False

    def leaves_out(self, family: FamilyPosterior) -> bool:
        return family.status == "skipped" or (self.cautious and family.status != "converged")

    def levels(self, family: FamilyPosterior, pairs: Pairs) -> Levels:
        wary = self.cautious or family.status != "converged"
        if wary:
            orthology = pairs.orthology.max(axis=0) if self.paralogs else pairs.orthology.min(axis=0)
        else:
            chains = len(pairs.orthology)
            orthology = ((pairs.orthology.sum(axis=0) + chains // 2) // chains).astype(np.uint16)
        return CERTAIN - orthology if self.paralogs else orthology


def all_pairs(family: FamilyPosterior) -> Iterator[Pairs]:
    genes, done = np.arange(0 if family.status == "skipped" else len(family.genes)), 0
    step = max(_BLOCK // max(len(genes), 1), 1)
    for start in range(0, len(genes) - 1, step):
        first, second = np.nonzero(genes[start : start + step, None] < genes)
        pairs = Pairs(first + start, second, family.orthology[:, done : done + len(first)])
        done += len(first)
        yield pairs.where(family.species[pairs.first] != family.species[pairs.second])


def pairs_between(family: FamilyPosterior, firsts: Counts, seconds: Counts) -> Pairs:
    """Each of `firsts` with each of `seconds` of another species."""
    rows, columns = np.nonzero(family.species[firsts, None] != family.species[seconds])
    first, second = firsts[rows], seconds[columns]
    low, high = np.minimum(first, second), np.maximum(first, second)
    index = low * (2 * len(family.genes) - low - 1) // 2 + high - low - 1
    return Pairs(first, second, family.orthology[:, index])


def pair_rows(
    family: FamilyPosterior, species: Species, pairs: Pairs, levels: Levels, ranking: Ranking
) -> Block:
    columns = (
        Text.repeated(family.name, len(levels)),
        Text(family.genes, pairs.first),
        Text(family.genes, pairs.second),
        Text(species.tips, family.species[pairs.first]),
        Text(species.tips, family.species[pairs.second]),
        levels / CERTAIN,
        ranking.q_value[levels],
    )
    return dict(zip(HEADER, columns, strict=True))


class PairCounts(NamedTuple):
    """All that the thresholds need of a study's pairs."""

    histograms: Counts  # [paralogs, cautious, level]
    expected_true: Floats  # [paralogs] by the mean over the chains

    @classmethod
    def zeros(cls) -> "PairCounts":
        return cls(np.zeros((2, 2, LEVELS), np.int64), np.zeros(2))

    def add(self, family: FamilyPosterior) -> None:
        for pairs in all_pairs(family):
            orthologs = pairs.orthology.sum() / (CERTAIN * len(pairs.orthology))
            self.expected_true[:] += orthologs, len(pairs.first) - orthologs
            for paralogs, cautious in np.ndindex(2, 2):
                question = Question(bool(paralogs), bool(cautious))
                if not question.leaves_out(family):
                    np.add.at(self.histograms[paralogs, cautious], question.levels(family, pairs), 1)

    def ranking(self, question: Question) -> Ranking:
        paralogs, cautious = map(int, question)
        return Ranking(self.histograms[paralogs, cautious], float(self.expected_true[paralogs]))
