"""An alignment whose touchy columns stand in several states at once, so that a leap can sum over them.

A column's rate category and profile suit the present tree. Held fixed, they would veto most distant trees.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from reconcile.arrays import Floats, Indices
from reconcile.compiled import kernel
from reconcile.family.allocations import guess_profile, profile_appeals, weigh_columns
from reconcile.family.state import Family
from reconcile.history.prior import Prior
from reconcile.model.draws import choose, exponentiate
from reconcile.model.parameters import GAMMA
from reconcile.model.substitution import CATEGORIES
from reconcile.sequences.likelihood import Partials, reset_partials
from reconcile.sequences.pruning import Buffers, joined_log
from reconcile.sequences.sites import Sites, select_columns
from reconcile.trees.gene import gene_tree

PROBES = 24  # trees on which the columns are compared, in threes
_PROFILES = 3  # of a touchy column: its own, and draws from a guess
_COVERED, _MOST_TOUCHY = 0.85, 0.2  # shares of the columns' variance over trees, and of the columns


class Ensemble(NamedTuple):
    sites: Sites  # its columns are the *copies* of the family's
    first: Indices  # [column + 1] its first copy
    log_weight: Floats  # [copy] its prior, over the chance of drawing its profile


def find_touchy(family: Family, partials: Partials, parents: NDArray, lengths: NDArray) -> NDArray[np.bool_]:
    """The columns whose likelihoods differ most between so many `PROBES`."""
    logs = np.empty((PROBES, len(family.sites.place)))
    for parent, length, row in zip(parents, lengths, logs, strict=True):
        tree = gene_tree(parent, length)
        reset_partials(partials, family.sites, tree)
        weigh_columns(family._replace(history=family.history._replace(tree=tree)), partials, row)
    variance = logs.reshape(PROBES // 3, 3, -1).mean(axis=1).var(axis=0)
    order = np.argsort(-variance, kind="stable")
    covering = np.searchsorted(variance[order].cumsum(), _COVERED * variance.sum()) + 1
    return np.argsort(order) < min(covering, _MOST_TOUCHY * len(order))


@kernel
def widen(family: Family, prior: Prior, touchy: NDArray[np.bool_], random: Generator) -> Ensemble:
    """Conditional importance sampling: a column's own profile is as one more draw, so sums over copies,
    followed by `narrow`, are exact."""
    sites, weight = family.sites, prior.profile_weight
    categories = CATEGORIES if prior.scheme & GAMMA else 1
    mixed = sites.states == 20 and len(weight) > 1
    room = len(touchy) * categories * _PROFILES
    source, part, category = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    first, log_weight = np.zeros(len(touchy) + 1, np.int32), np.zeros(room)
    appeals, guesses, drawn = profile_appeals(family), np.empty(len(weight)), np.zeros(len(sites.runs))
    copy = 0
    for column in range(len(touchy)):
        own = sites.part[column]
        if touchy[column] and (not mixed or weight[own] > 0.0):
            drawn[own] = 1.0
            if mixed:
                guess_profile(family, appeals, weight, column + 0, guesses)
                for _ in range(_PROFILES - 1):
                    drawn[choose(guesses, len(weight), random)] += 1.0
            for profile in range(len(drawn)):
                for rate in range(categories if drawn[profile] else 0):
                    source[copy], part[copy], category[copy] = column, profile, rate
                    if mixed:
                        log_weight[copy] = math.log(drawn[profile] * weight[profile] / guesses[profile])
                    copy += 1
                drawn[profile] = 0.0
        else:
            source[copy], part[copy], category[copy] = column, own, sites.category[sites.place[column]]
            copy += 1
        first[column + 1] = copy
    return Ensemble(select_columns(sites, source[:copy], part[:copy], category), first, log_weight)


@kernel
def sum_copies(ensemble: Ensemble, buffers: Buffers, product: float, weights: Floats) -> float:
    """The log likelihood, from the `product` over all copies at the last `join`. Write each copy's weight."""
    for column in range(len(ensemble.first) - 1):
        first, end = ensemble.first[column], ensemble.first[column + 1]
        if end - first > 1:
            own = weights[first:end]
            for copy in range(first, end):
                log_likelihood = joined_log(buffers, ensemble.sites.place[copy] + 0)
                weights[copy] = log_likelihood + ensemble.log_weight[copy]
                product -= log_likelihood
            product += exponentiate(own, own, len(own))
            total = 0.0
            for weight in own:
                total += weight
            product += math.log(total)
    return product


@kernel
def narrow(ensemble: Ensemble, weights: Floats, sites: Sites, random: Generator) -> None:
    """Give each column of `sites` the state of one of its copies. They must then be regrouped."""
    for column in range(len(sites.place)):
        copy, end = ensemble.first[column] + 0, ensemble.first[column + 1] + 0
        if end - copy > 1:
            copy += choose(weights[copy:end], end - copy, random)
            sites.part[column] = ensemble.sites.part[copy]
            sites.category[sites.place[column]] = ensemble.sites.category[ensemble.sites.place[copy]]
