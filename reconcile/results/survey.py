"""What one pass over a study's families adds up."""

import math
from collections import Counter
from typing import Any

import numpy as np

from reconcile.inputs.study import Observed
from reconcile.model.parameters import GAMMA, LOG_GAMMA_SHAPE, LOG_PACE, PROTEIN_TRAITS, TRAITS
from reconcile.model.reconciled import FamilyPosterior
from reconcile.results.changes import Changes
from reconcile.results.checks import PredictiveChecks
from reconcile.results.draws import Content
from reconcile.results.family import Family
from reconcile.results.pairs import PairCounts
from reconcile.results.rates import Rates
from reconcile.results.species_tree import species_below
from reconcile.results.spread import Spread
from reconcile.results.tables import Block, Columns, Table, Text, with_interval
from reconcile.store.reader import Store

_ESTIMATES = ("duplications", "losses", "duplication_rate", "loss_rate")
_LEVELS = (
    *("branch_duplication", "branch_loss", "family_duplication", "family_loss"),
    *("family_pace", "family_gamma_shape"),
)
_ENDS = ("", "_low", "_high")
_NUMBERS = ("species", *(name + end for name in _ESTIMATES for end in _ENDS), "tree_support")


class Survey:
    def __init__(self, store: Store) -> None:
        self.store = store
        species, draws = store.species, store.global_draws
        self.rates = {event: Rates.of(event, species.tree, draws) for event in ("duplication", "loss")}
        observed = Observed(**store.metadata["joint_observed"])
        self.checks = PredictiveChecks(species, draws, observed, store.settings.seed)
        self.pairs = PairCounts.zeros()
        self.expansions = Changes(species, draws[0].missing)
        self.contractions = Changes(species, draws[0].missing, contractions=True)
        # Totalled within each draw, since all families share that draw's rates.
        self.totals = Content(*np.zeros((len(Content._fields), len(draws), len(species.names)), np.int64))
        self.spreads = {level: Spread() for level in _LEVELS}
        for event, rates in self.rates.items():
            for values in np.log(rates.by_branch[:, :-1] / rates.by_class[:, :1]).T:
                self.spreads[f"branch_{event}"].add(values)
        self.states = 0  # of the sequences; 0 for a study of trees
        self.coding = 0  # families whose codon positions were told apart
        self.rows: list[dict[str, Any]] = []  # of families.tsv

    @classmethod
    def of(cls, store: Store) -> "Survey":
        survey = cls(store)
        for posterior in store.families():
            survey.add(posterior)
        return survey

    def add(self, posterior: FamilyPosterior) -> Family | None:
        """Count a family, and return it unless it was skipped."""
        row: dict[str, Any] = {
            "family": posterior.name,
            "genes": len(posterior.species) + len(posterior.empty_genes),
            "status": posterior.status,
            "reason": " ".join(posterior.reason.split()),
        }
        self.rows.append(row)
        if posterior.status == "skipped":
            return None
        family = Family(posterior, self.store.species)
        self.pairs.add(posterior)
        self.checks.add(posterior)
        self.expansions.add(family)
        self.contractions.add(family)
        for total, counts in zip(self.totals, family.draws.content, strict=True):
            total += counts
        self._add_spreads(family)
        row.update(self._estimates(family), **posterior.diagnostics)
        return family

    def _add_spreads(self, family: Family) -> None:
        for event, rates in self.rates.items():
            self.spreads[f"family_{event}"].add(np.log(rates.multiplier[family.draws.rate_class]))
        traits = np.array([draw.traits for draw in family.posterior.draws])
        if traits.size:
            self.states = 20 if traits.shape[1] == PROTEIN_TRAITS else 4
            self.coding += traits.shape[1] == TRAITS
            self.spreads["family_pace"].add(traits[:, LOG_PACE])
            if self.store.global_draws[0].scheme & GAMMA:
                self.spreads["family_gamma_shape"].add(traits[:, LOG_GAMMA_SHAPE])

    def _estimates(self, family: Family) -> dict[str, Any]:
        draws, summary = family.draws, family.summary
        sampled = [
            draws.content.duplications.sum(axis=1),
            draws.content.losses.sum(axis=1),
            *(rates.by_class[np.arange(len(draws)), draws.rate_class] for rates in self.rates.values()),
        ]
        estimates = np.array(list(with_interval("", np.array(sampled).T).values())).T.ravel()
        support = summary.support[len(family.genes) : -1]
        numbers = [
            len(np.unique(family.posterior.species)),
            *estimates.tolist(),
            float(support.mean()) if len(support) else 1.0,
        ]
        return {
            **dict(zip(_NUMBERS, numbers, strict=True)),
            "origin": family.species.names[summary.tree.origin],
        }

    @property
    def statuses(self) -> dict[str, int]:
        counts = Counter(row["status"] for row in self.rows)
        return {status: counts[status] for status in ("converged", "unconverged", "skipped")}

    def families(self) -> Table:
        names = ["family", "genes", "status", "reason", *_NUMBERS, "origin"]
        names += sorted({name for row in self.rows for name in row} - set(names))
        return Table.of(
            {
                name: Text.of([row.get(name, "") for row in self.rows])
                if name in ("family", "status", "reason", "origin")
                else np.array([row.get(name, math.nan) for row in self.rows])
                for name in names
            }
        )

    def _branch_rates(self, event: str) -> Columns:
        """Medians: a branch that the data say little about has a heavy tail, which would set its mean."""
        name, rates = f"{event}_rate", self.rates[event].by_branch
        return with_interval(name, rates) | {name: np.median(rates, axis=0)}

    def branches(self) -> Table:
        species, fdr = self.store.species, self.store.settings.fdr
        block: Block = {
            "branch": Text.of(species.names),
            "species": species_below(species),
            **with_interval("duplications", self.totals.duplications),
            **with_interval("losses", self.totals.losses),
            **self._branch_rates("duplication"),
            **self._branch_rates("loss"),
            **with_interval("origins", self.totals.origins),
            **with_interval("copies", self.totals.copies),
            "expansions": self.expansions.by_branch(fdr),
            "contractions": self.contractions.by_branch(fdr),
            "parent": Text([*species.names, ""], species.tree.parent),
            "length": species.tree.length,
        }
        return Table.of(block)
