"""When the substitution mixture is updated. A run has one, which both chains' families share.

Two would each settle on their own profiles, of nearly equal fit, and a family's chains could then be
neither compared nor moved from one's draws to the other's.
"""

from typing import Any

from numpy.random import Generator

from reconcile.genome.mixture import update_mixture
from reconcile.genome.mixture_start import split_profiles
from reconcile.model.mixture import Histories, Mixture, MixturePriors, distance_from, effective_profiles
from reconcile.model.parameters import MIXED
from reconcile.run.schedule import WARMUP

CHAIN = 0  # whose families' histories it is updated from
_FIRST, _SPLIT = 4, 10  # rounds: until then the trees are too rough, and there is one profile
_EXAMPLES = 20_000  # columns that the starting profiles are found from


class Profiles:
    def __init__(self) -> None:
        self.priors = MixturePriors()
        self.mixture = Mixture.plain(self.priors)
        self.fields: dict[str, Any] = self.mixture.fields()
        self.scheme = 0  # what it adds to the model's
        self._columns = 0

    def is_due(self, rounds: int) -> bool:
        """Histories cost about as much as a sweep, so most rounds go without them."""
        if self.scheme & MIXED:
            return rounds <= WARMUP or rounds % 3 == 0
        return rounds >= _FIRST and rounds % (2 if rounds <= 2 * _SPLIT else 5) == 0

    def example_share(self, rounds: int) -> float:
        return min(1.0, _EXAMPLES / max(self._columns, 1)) if rounds == _SPLIT else 0.0

    def update(self, histories: Histories, rounds: int, random: Generator) -> None:
        if rounds == _SPLIT:
            split_profiles(self.mixture, histories, random)
            self.scheme = MIXED * bool(self.mixture.weight[0] < 1.0)
        else:
            weight, self._columns = self.mixture.weight, int(histories.columns.sum())
            update_mixture(self.mixture, histories, self.priors, random, settled=rounds > _SPLIT)
            if not self.scheme & MIXED:  # stray profiles would come and go, and families' traces with them
                self.mixture.weight = weight
        self.fields = self.mixture.fields()

    def trace(self) -> dict[str, float]:
        mixture = self.mixture
        return {
            "effective_profiles": effective_profiles(mixture.weight),
            "profile_granularity": mixture.granularity,
            "profile_concentration": float(mixture.shapes.sum()),
            "distance_from_lg": distance_from("LG", self.fields["exchangeabilities"]),
            "lg_concentration": mixture.lg_concentration,
        }
