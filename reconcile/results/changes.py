"""Expansions and contractions: a family leaves a branch with more copies than it entered with, or fewer."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Floats
from reconcile.model.reconciled import CERTAIN
from reconcile.results.family import Family
from reconcile.results.fdr import LEVELS, MIN_PROBABILITY, Levels, Ranking, quantise
from reconcile.results.tables import Table, Text, with_interval
from reconcile.trees.species import Species

HEADER = (
    *("family", "branch", "probability", "q_value", "copies_before", "copies_after"),
    *("change", "change_low", "change_high"),
)


class _Candidates(NamedTuple):
    family: str
    branches: Counts
    levels: Levels
    sizes: Floats  # [column, candidate] the last five columns of the table


@dataclass
class Changes:
    """Gathers one kind of change from each family in turn."""

    species: Species
    missing: Floats  # [tip]
    contractions: bool = False
    min_probability: float = MIN_PROBABILITY
    branch: int | None = None  # ranks that branch's candidates alone
    _histogram: Counts = field(default_factory=lambda: np.zeros(LEVELS, np.int64))
    _expected_true: float = 0.0
    _candidates: list[_Candidates] = field(default_factory=list)

    def add(self, family: Family) -> None:
        content = family.draws.content
        branches = np.arange(len(self.species.names)) if self.branch is None else np.array([self.branch])
        change = (content.duplications - content.losses)[:, branches]
        happened = change < 0 if self.contractions else change > 0
        if self.contractions:  # a gene that an annotation may lack is not known to be lost
            happened[:, np.isin(branches, np.flatnonzero(self.missing))] = False
        levels = quantise(family.probability(happened))
        self._expected_true += np.count_nonzero(happened) / len(happened)
        np.add.at(self._histogram, levels[levels > 0], 1)

        kept = np.flatnonzero((levels > 0) & (levels / CERTAIN >= self.min_probability))
        if len(kept):
            after, change = content.copies[:, branches[kept]], change[:, kept]
            sizes = [(after - change).mean(axis=0), after.mean(axis=0), *with_interval("", change).values()]
            self._candidates.append(_Candidates(family.name, branches[kept], levels[kept], np.array(sizes)))

    @property
    def ranking(self) -> Ranking:
        return Ranking(self._histogram, self._expected_true)

    def by_branch(self, fdr: float) -> Counts:
        """[branch] the families called there."""
        lowest = self.ranking.calls(fdr, self.min_probability).level
        counts = np.zeros(len(self.species.names), np.int64)
        for found in self._candidates:
            counts[found.branches[found.levels >= lowest]] += 1
        return counts

    def table(self, fdr: float) -> Table:
        ranking = self.ranking
        lowest = ranking.calls(fdr, self.min_probability).level
        if not self._candidates:
            return Table(HEADER)
        names, branches, levels, sizes = zip(*self._candidates, strict=True)
        level = np.concatenate(levels)
        called = level >= lowest
        columns = (
            Text(names, np.repeat(np.arange(len(names)), [len(found) for found in levels])[called]),
            Text(self.species.names, np.concatenate(branches)[called]),
            (level[called] / CERTAIN).round(4),  # a share of the draws, as it was before it was quantised
            ranking.q_value[level[called]],
            *np.concatenate(sizes, axis=1)[:, called],
        )
        return Table.of(dict(zip(HEADER, columns, strict=True)))
