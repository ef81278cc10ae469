"""What a run asks of a family's chain, whatever the family's data."""

from typing import Protocol

from numpy.random import Generator

from reconcile.history.prior import Prior
from reconcile.model.reconciled import Sample
from reconcile.model.statistics import Statistics


class Chain(Protocol):
    """A chain pickles to its state and its family's data, and holds no random stream."""

    def sweep(self, prior: Prior, random: Generator) -> Sample:
        """Update everything once, with a number of proposals that is fixed beforehand."""

    def refresh(self, prior: Prior, random: Generator) -> None:
        """Redraw the rate class, the pace and the reconciliation, and what else costs no more."""

    def count(self, prior: Prior, statistics: Statistics, random: Generator) -> None:
        """Add the state that the last sweep or refresh left to `statistics`."""
