"""Updates of each column's rate category and profile, on which every other move conditions."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats
from reconcile.compiled import inline, kernel
from reconcile.family.state import Family
from reconcile.family.substitution import lone_log_likelihood
from reconcile.history.prior import Prior
from reconcile.model.draws import accept, choose
from reconcile.model.parameters import GAMMA, MIXED
from reconcile.model.substitution import CATEGORIES, positions_of
from reconcile.sequences.likelihood import Partials, log_likelihood_at, whole_log_likelihood
from reconcile.sequences.pruning import LOG_2, joined_log, joined_site
from reconcile.sequences.sites import regroup
from reconcile.sequences.spectrum import FREQUENCIES, GENERATOR
from reconcile.trees.gene import root_of

_HALVINGS = 0.5 ** np.arange(256.0)
_CATEGORY_SWEEPS = 0.5  # the share of a mixture's sweeps that redraw the rate categories


@kernel
def update_columns(
    family: Family, partials: Partials, prior: Prior, logs: Floats, random: Generator
) -> float:
    """Leave in `logs` each column's log likelihood in its new state, and return the alignment's
    summed over categories, which a mixture does not need."""
    if prior.scheme & MIXED and random.random() > _CATEGORY_SWEEPS:
        weigh_columns(family, partials, logs)
        fit = 0.0
    else:
        fit = redraw_categories(family, partials, CATEGORIES if prior.scheme & GAMMA else 1, logs, random)
    if family.sites.states == 20 and len(prior.profile_weight) > 1:
        _redraw_profiles(family, partials, prior.profile_weight, logs, random)
    for position in range(positions_of(family.history.traits)):
        fit += lone_log_likelihood(family, position + 0)
    return fit


@kernel
def redraw_categories(
    family: Family, partials: Partials, categories: int, logs: Floats, random: Generator
) -> float:
    """Draw each column's category exactly, and write its log likelihood given that to `logs`. Return the
    log likelihood summed over categories.

    The present categories' likelihoods are at hand, so three passes give the others.
    """
    tree, sites, columns = family.history.tree, family.sites, len(family.sites.place)
    factors, exponents = np.empty((columns, CATEGORIES)), np.empty((columns, CATEGORIES))
    for turn in range(categories):
        if turn:
            whole_log_likelihood(partials, sites, family.spectrum, tree, 1.0)
        else:
            log_likelihood_at(partials, sites, family.spectrum, tree, root_of(tree))
        for column in range(columns):
            site = sites.place[column] + 0
            category = sites.category[site]
            factors[column, category], exponents[column, category] = joined_site(partials.buffers, site)
            sites.category[site] = category + 1 if category + 1 < categories else 0

    summed, product = 0.0, 1.0
    for column in range(columns):
        weights, peak, total = factors[column], -math.inf, 0.0
        for category in range(categories):
            peak = max(peak, exponents[column, category])
        for category in range(categories):
            weights[category] *= _HALVINGS[int(min(peak - exponents[column, category], len(_HALVINGS) - 1))]
            total += weights[category]
        chosen = sites.category[sites.place[column]] = choose(weights, categories, random)
        logs[column] = math.log(weights[chosen]) + peak * LOG_2
        summed += peak * LOG_2
        product *= total / categories
        if not 1e-200 < product < 1e200:
            summed, product = summed + math.log(product), 1.0
    return summed + math.log(product)


@kernel
def weigh_columns(family: Family, partials: Partials, logs: Floats) -> None:
    """Write each column's log likelihood to `logs`."""
    tree = family.history.tree
    log_likelihood_at(partials, family.sites, family.spectrum, tree, root_of(tree))
    for column in range(len(logs)):
        logs[column] = joined_log(partials.buffers, family.sites.place[column] + 0)


@kernel
def profile_appeals(family: Family) -> Floats:
    """[(once, twice or more), state, profile]: the factors of a guess at a profile's chance, from the
    residues that a column has. Each is about the rate at which its amino acid arrives."""
    basis, states = family.spectrum.basis, family.sites.states
    appeals = np.empty((2, states, len(basis)))
    for profile in range(len(basis)):
        for state in range(states):
            share = basis[profile, FREQUENCIES, state]
            arriving = -share * basis[profile, GENERATOR, state * (states + 1)]
            appeals[0, state, profile] = arriving**0.8
            appeals[1, state, profile] = share**0.3
    return appeals


@inline
def guess_profile(family: Family, appeals: Floats, weight: Floats, column: int, guesses: Floats) -> None:
    for profile in range(len(weight)):
        guesses[profile] = weight[profile]
    for times in range(2):
        seen = family.letters.seen[column, times]
        for state in range(family.sites.states):
            if seen >> state & 1:
                for profile in range(len(weight)):
                    guesses[profile] *= appeals[times, state, profile]
    total = 0.0
    for profile in range(len(weight)):
        total += guesses[profile]
    for profile in range(len(weight)):  # a little of the prior frees a column that the guess misjudges
        guesses[profile] = 0.95 * guesses[profile] / total + 0.05 * weight[profile]


@kernel
def _redraw_profiles(
    family: Family, partials: Partials, weight: Floats, logs: Floats, random: Generator
) -> None:
    """Propose a profile for every column, and test them all in one pass. `logs` is kept up to date."""
    sites, appeals, guesses = family.sites, profile_appeals(family), np.empty(len(weight))
    before, odds = np.empty(len(sites.place), np.int32), np.empty(len(sites.place))
    changed = 0
    for column in range(len(before)):
        guess_profile(family, appeals, weight, column + 0, guesses)
        old, new = sites.part[column] + 0, choose(guesses, len(weight), random)
        # A weight can underflow to 0 under a column, which then leaves.
        stay = weight[old] / guesses[old] if weight[old] > 0.0 else 1e-300
        before[column], sites.part[column], odds[column] = old, new, weight[new] / guesses[new] / stay
        changed += new != old
    if changed:
        regroup(sites)
        whole_log_likelihood(partials, sites, family.spectrum, family.history.tree, 1.0)
        for column in range(len(before)):
            if sites.part[column] != before[column]:
                proposed = joined_log(partials.buffers, family.sites.place[column] + 0)
                if accept(proposed - logs[column] + math.log(odds[column]), random):
                    logs[column] = proposed
                else:
                    sites.part[column] = before[column]
        regroup(sites)
