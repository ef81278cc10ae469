"""Updates of what every site's likelihood depends on: the traits, and the sites' rate categories."""

import math

import numpy as np
from numpy.random import Generator

from reconcile.compiled import inline, kernel
from reconcile.family.lengths import trait_log_density
from reconcile.family.state import LIKELIHOOD, Family
from reconcile.history.prior import Prior
from reconcile.model.draws import accept, choose, jump
from reconcile.model.parameters import (
    LOG_EXCHANGEABILITIES,
    LOG_FREQUENCIES,
    LOG_GAMMA_SHAPE,
    LOG_PACE,
    TRAITS,
)
from reconcile.model.substitution import CATEGORIES
from reconcile.sequences.likelihood import Partials, log_likelihood_at, whole_log_likelihood
from reconcile.sequences.pruning import joined_site
from reconcile.sequences.sites import decompose, set_rates
from reconcile.trees.gene import root_of

_NUCLEOTIDE_TRIES = 4
_HALVINGS = 0.5 ** np.arange(256.0)


@inline
def _lone_log_likelihood(family: Family) -> float:
    total = 0.0
    for state in range(family.sites.states):
        total += family.sites.lone[state] * math.log(family.spectrum.frequencies[state])
    return total


@inline
def _nucleotide_traits(random: Generator) -> tuple[int, int]:
    """One of the six exchangeabilities or four frequencies. That of reference moves all the others."""
    trait = LOG_EXCHANGEABILITIES + int(10 * random.random())
    if trait < TRAITS:
        return trait, trait + 1
    return (LOG_EXCHANGEABILITIES, LOG_FREQUENCIES) if trait == TRAITS else (LOG_FREQUENCIES, TRAITS)


@kernel
def update_traits(family: Family, partials: Partials, prior: Prior, random: Generator) -> None:
    """Move the pace together with every length, then the gamma shape, then the nucleotide model."""
    tree, traits, sites, spectrum = family.history.tree, family.history.traits, family.sites, family.spectrum
    old = np.empty(len(traits))
    for attempt in range(2 + (_NUCLEOTIDE_TRIES if sites.states == 4 else 0)):
        first, end = (attempt, attempt + 1) if attempt <= LOG_GAMMA_SHAPE else _nucleotide_traits(random)
        # A step may depend on the data but not on what it changes, so the lengths cannot size it.
        evidence = sites.changes * math.exp(3.0 * random.random() - 2.2)
        if first == LOG_GAMMA_SHAPE:
            evidence = min(evidence, 0.6 * sites.columns)
        elif first != LOG_PACE:
            evidence *= 0.4
        step = jump(1.0 / math.sqrt(evidence + prior.trait_sd[first] ** -2), random)

        log_ratio = -family.logs[LIKELIHOOD] - _lone_log_likelihood(family)
        for trait in range(first, end):
            old[trait] = traits[trait]
            traits[trait] += step
            log_ratio += trait_log_density(prior, trait, traits[trait]) - trait_log_density(
                prior, trait, old[trait]
            )
        _follow(family, first)
        stretch = math.exp(step) if first == LOG_PACE else 1.0
        likelihood = whole_log_likelihood(partials, sites, spectrum, tree, stretch)
        if accept(log_ratio + likelihood + _lone_log_likelihood(family), random):
            family.logs[LIKELIHOOD] = likelihood
            for node in range(len(tree.length)):
                tree.length[node] *= stretch
        else:
            for trait in range(first, end):
                traits[trait] = old[trait]
            _follow(family, first)


@kernel
def _follow(family: Family, trait: int) -> None:
    if trait == LOG_GAMMA_SHAPE:
        set_rates(family.spectrum, family.history.traits)
    elif trait != LOG_PACE:
        decompose(family.spectrum, family.history.traits)


@kernel
def redraw_categories(family: Family, partials: Partials, random: Generator) -> float:
    """Draw each site's category exactly, and return the alignment's log likelihood summed over them.

    The present categories' likelihoods are at hand, so three passes give the others.
    """
    tree, sites = family.history.tree, family.sites
    factors, exponents = np.empty((sites.columns, CATEGORIES)), np.empty((sites.columns, CATEGORIES))
    for turn in range(CATEGORIES):
        if turn:
            whole_log_likelihood(partials, sites, family.spectrum, tree, 1.0)
        else:
            log_likelihood_at(partials, sites, family.spectrum, tree, root_of(tree))
        for site in range(sites.columns):
            category = sites.category[site]
            factors[site, category], exponents[site, category] = joined_site(partials.buffers, site)
            sites.category[site] = (category + 1) % CATEGORIES

    summed, given = _lone_log_likelihood(family), 0.0
    for site in range(sites.columns):
        weights, peak, total = factors[site], -math.inf, 0.0
        for category in range(CATEGORIES):
            peak = max(peak, exponents[site, category])
        for category in range(CATEGORIES):
            weights[category] *= _HALVINGS[int(min(peak - exponents[site, category], len(_HALVINGS) - 1))]
            total += weights[category]
        sites.category[site] = choose(weights, len(weights), random)
        summed += math.log(total / CATEGORIES) + peak * math.log(2.0)
        given += math.log(weights[sites.category[site]]) + peak * math.log(2.0)
    family.logs[LIKELIHOOD] = given
    return summed
