"""The rates that fit one species topology, and the score that they give it.

Gene trees and reconciliations are summed out by the ranks, which return each family's likelihood and the
expected events. Rates are then maximised by expectation-maximisation. A topology's score is its log
posterior under a uniform prior, with the rates integrated out by Laplace's approximation. All families
share one rate class.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Flags, Floats
from reconcile.genome.rate_likelihood import Evidence, rate_log_likelihood
from reconcile.genome.rates import rates_of
from reconcile.history.prior import build_prior
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import Hyperpriors
from reconcile.model.observation import Observation
from reconcile.model.parameters import Parameters
from reconcile.model.rate_classes import class_multipliers
from reconcile.model.statistics import FIXED_POINT
from reconcile.trees.species import SpeciesTree, species_tree
from reconcile.trees.topologies import Topology, parents

BRANCH_SD = 1.2  # of log rates around their mean: the branches of an unknown tree have no lengths
_LOG_RATE_BOUNDS = (-14.0, 3.0)
_PRIORS = Hyperpriors()


class Expectation(NamedTuple):
    """What the ranks return for some families. Counts are multiplied by `FIXED_POINT`."""

    log_likelihood: Floats  # [family] before conditioning on the filter; 0 for another rank's
    events: Counts  # [(duplications, speciations or genes, origins), branch]

    def plus(self, other: "Expectation") -> "Expectation":
        return Expectation(self.log_likelihood + other.log_likelihood, self.events + other.events)


# Given a tree, its event table, how many of the first families to use, and whether events are wanted.
Expect = Callable[[SpeciesTree, Floats, int, bool], Expectation]


@dataclass(frozen=True)
class SearchModel:
    missing: Floats
    observed: Observed
    branch_rates: bool = False


@dataclass(frozen=True)
class Fit:
    tree: Topology
    log_rates: Floats  # [(duplication, loss), branch], times duration
    late: float  # the odds that a family starts below the root, where all branches are alike
    log_likelihood: Floats  # [family] conditioned on the filter
    log_prior: float  # of the rates, with Laplace's term for their uncertainty

    @property
    def score(self) -> float:
        return float(self.log_likelihood.sum()) + self.log_prior


def first_guess(tree: Topology) -> Fit:
    log_rates = np.full((2, len(tree)), -3.0)
    return Fit(tree, log_rates, 0.1, np.zeros(0), -math.inf)


def carried_over(fit: Fit, tree: Topology) -> tuple[Fit, Flags]:
    """A start for another topology from a fit's rates, and which of its branches have other relatives."""
    old = {clade: node for node, clade in enumerate(fit.tree)}
    was, above = np.array([old.get(clade, -1) for clade in tree]), np.array(parents(tree))
    usual = fit.log_rates[:, :-1].mean(axis=1, keepdims=True)
    log_rates = np.where(was < 0, usual, fit.log_rates.take(was, axis=1))
    changed = (was < 0) | (np.array(parents(fit.tree))[was] != was[above])
    changed[-1] = False
    changed[above[changed]] = True
    return replace(fit, tree=tree, log_rates=log_rates), changed


class Fitter:
    """Improves `fit` in steps: `measure`, then `maximise`, and again."""

    def __init__(self, model: SearchModel, start: Fit, expect: Expect) -> None:
        self.fit, self._model, self._expect = start, model, expect
        self._species = species_tree(parents(start.tree), np.ones(len(start.tree)))
        self._filter = Observation(self._species, model.missing, model.observed, class_multipliers(False))
        self._late_share = np.append(self._filter.can_pass[:-1], 0) / max(self._filter.can_pass[:-1].sum(), 1)

    def measure(self, families: int, for_maximising: bool = True) -> Fit:
        """Score the current rates on the first so many families."""
        rates, origin = rates_of(self.fit.log_rates), self._origin(self.fit.late)
        self._chances = self._filter.chances(rates)
        prior = build_prior(self._species, self._parameters(rates, origin))
        log_likelihood, self._events = self._expect(self._species, prior.events[0], families, for_maximising)
        log_likelihood += prior.class_log_weight[0]
        log_prior = self._log_prior(self.fit.log_rates)[0] + math.log(
            self.fit.late / (1 + self.fit.late) ** 2
        )
        if self._model.branch_rates:
            log_prior -= 0.5 * np.log1p(BRANCH_SD**2 * self._information(self._evidence())[:, :-1]).sum()
        self.fit = replace(self.fit, log_likelihood=log_likelihood, log_prior=float(log_prior))
        return self.fit

    def maximise(self, free: Flags | None = None) -> None:
        """Fit the rates to the events last measured: those of the `free` branches, or all and the origins."""
        evidence, start = self._evidence(), self.fit.log_rates
        # Rates of one group move together, and group 0 stays.
        group = np.arange(1, start.size + 1).reshape(start.shape)
        if not self._model.branch_rates:
            group[:, :-1] = group[:, :1]
        group[1, -1] = 0
        group = np.unique(group if free is None else group * free, return_inverse=True)[1].reshape(
            start.shape
        )
        scale = np.bincount(group.ravel(), self._information(evidence).ravel() + BRANCH_SD**-2) ** -0.5
        scale[0] = 0.0
        fixed = (self._species, self._filter.missing, self._filter.window, self._filter.room, evidence)
        gradient = np.empty_like(start)

        def moved(steps: Floats) -> Floats:
            return (start + (steps * scale)[group]).clip(*_LOG_RATE_BOUNDS)

        def loss(steps: Floats) -> tuple[float, Floats]:
            log_rates = moved(steps)
            value, slope = self._log_prior(log_rates)
            value += rate_log_likelihood(*fixed, rates_of(log_rates), gradient) / FIXED_POINT
            return -value, -scale * np.bincount(group.ravel(), (slope + gradient / FIXED_POINT).ravel())

        from scipy.optimize import minimize  # a fifth of the start of a run that infers nothing

        options = {"maxiter": 20, "gtol": 0.03, "ftol": 0.0}
        steps = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", options=options).x
        late = self._best_late() if free is None else self.fit.late
        self.fit = replace(self.fit, log_rates=moved(steps), late=late)

    def _parameters(self, rates: Floats, origin: Floats) -> Parameters:
        one, unused = np.ones(1), np.zeros(0)
        return Parameters(
            duplication=rates[0],
            loss=rates[1],
            missing=self._filter.missing,
            origin=origin,
            class_duplication=one,
            class_loss=one,
            class_weight=one,
            class_log_pass=np.log(self._chances.passing @ origin),
            clock_length=unused,
            clock_shape=1.0,
            clock_weight=0.0,
            free_length=1.0,
            trait_mean=unused,
            trait_sd=unused,
        )

    def _origin(self, late: float) -> Floats:
        weights = late * self._late_share
        weights[-1] = 1.0
        return weights / weights.sum()

    def _best_late(self) -> float:
        late, passing = self.fit.late, self._chances.passing[0]
        below, origins = passing @ self._late_share, self._events[2] / FIXED_POINT
        for _ in range(8):
            exposure = origins.sum() * below / (passing[-1] + late * below)
            late = (origins[:-1].sum() + 1) / (exposure + 2 / (1 + late))
        return float(late)

    def _evidence(self) -> Evidence:
        """Entries and losses follow from the other events, since lineages balance at each node."""
        duplications, splits, origins = self._events
        below = self._species.common_ancestor == np.arange(len(origins))[:, None]
        tips = len(self._filter.missing)
        inherited = below @ (np.append(splits[:tips], -splits[tips:]) - duplications - origins)
        entries = inherited + origins
        losses = np.append(((entries + duplications)[self._species.parent] - inherited)[:-1].clip(0), 0)
        # The limit on species enters as a fixed factor on the chance of the right size.
        origin = self._chances.passing / self._chances.right_size * self._origin(self.fit.late)
        families = origins.sum(keepdims=True)
        return Evidence(
            families, entries[None], duplications[None], losses[None], self._filter.multipliers, origin
        )

    @staticmethod
    def _information(evidence: Evidence) -> Floats:
        return np.array([evidence.duplications.sum(axis=0), evidence.losses.sum(axis=0)]) / FIXED_POINT

    def _log_prior(self, log_rates: Floats) -> tuple[float, Floats]:
        """The prior's log density, and its gradient."""
        priors, branches = _PRIORS, log_rates.shape[1] - 1
        mean = log_rates[:, :-1].sum(axis=1, keepdims=True) / branches
        effect = (log_rates[:, :-1] - mean) / BRANCH_SD
        usual_depth = math.log2(branches + 1)
        level = (mean - priors.log_rate[0] + math.log(usual_depth)) / priors.log_rate[1]
        stem = (log_rates[0, -1] - priors.log_stem_duplication[0]) / priors.log_stem_duplication[1]
        slope = np.zeros_like(log_rates)
        slope[:, :-1] = -effect / BRANCH_SD - level / (priors.log_rate[1] * branches)
        slope[0, -1] = -stem / priors.log_stem_duplication[1]
        return -0.5 * float((effect**2).sum() + (level**2).sum() + stem**2), slope
