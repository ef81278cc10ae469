"""A family's rate class, and its share of the master's statistics, from its own events."""

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Counts, Floats
from reconcile.compiled import kernel, lean
from reconcile.history.prior import LOG_DUPLICATION, LOG_ENTRY, LOG_EXTINCTION, Prior
from reconcile.model.draws import choose, exponentiate
from reconcile.model.events import DUPLICATIONS, ENTRIES, LOSSES
from reconcile.model.statistics import Statistics


@kernel
def weigh_classes(prior: Prior, counts: Counts) -> Floats:
    """Their exact chances, given the reconciliation whose events are `counts`."""
    classes = len(prior.class_log_weight)
    weights = np.empty(classes)
    for rate_class in range(classes):
        events = prior.events[rate_class]
        log_weight = prior.class_log_weight[rate_class]
        for branch in range(len(events)):
            log_weight += (
                counts[ENTRIES, branch] * events[branch, LOG_ENTRY]
                + counts[DUPLICATIONS, branch] * events[branch, LOG_DUPLICATION]
                + counts[LOSSES, branch] * events[branch, LOG_EXTINCTION]
            )
        weights[rate_class] = log_weight
    exponentiate(weights, weights, classes)
    total = 0.0
    for rate_class in range(classes):
        total += weights[rate_class]
    for rate_class in range(classes):
        weights[rate_class] /= total
    return weights


@kernel
def draw_class(prior: Prior, counts: Counts, random: Generator) -> int:
    return choose(weigh_classes(prior, counts), len(prior.class_log_weight), random)


@lean
def add_events(statistics: Statistics, counts: Counts, origin: int, rate_class: int) -> None:
    statistics.families[rate_class] += 1
    statistics.origins[origin] += 1
    for branch in range(counts.shape[1]):
        statistics.entries[rate_class, branch] += counts[ENTRIES, branch]
        statistics.duplications[rate_class, branch] += counts[DUPLICATIONS, branch]
        statistics.losses[rate_class, branch] += counts[LOSSES, branch]
