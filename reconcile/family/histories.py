"""What a protein family's sampled substitutions tell the master of the mixture."""

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Floats, Indices
from reconcile.compiled import kernel
from reconcile.family.generators import under
from reconcile.family.state import Held
from reconcile.history.prior import Prior
from reconcile.model.mixture import Histories
from reconcile.model.statistics import FIXED_POINT
from reconcile.model.substitution import category_rates
from reconcile.sequences.histories import ARRIVALS, WAITING, draw_histories
from reconcile.sequences.likelihood import Partials, log_likelihood_at, reset_partials
from reconcile.trees.gene import root_of


def sum_histories(
    held: Held, partials: Partials, prior: Prior, random: Generator, example_share: float
) -> Histories:
    """Of every column, or of a random share of them that are also listed one by one."""
    histories, pairs = Histories.zeros(len(prior.profile_weight)), np.zeros((20, 20))
    columns = np.argsort(held.sites.place).astype(np.int32)
    if example_share:
        columns = columns[random.random(len(columns)) < example_share]
    if not len(columns):
        return histories
    drawn = _draw(held, partials, prior, columns, pairs, random)
    rows = np.rint(drawn * [[1.0], [FIXED_POINT]]).astype(np.int64)
    profiles, starts, counts = np.unique(held.sites.part[columns], return_index=True, return_counts=True)
    sums = np.add.reduceat(rows, starts)
    histories.columns[profiles], histories.pairs[:] = counts, pairs
    histories.arrivals[profiles], histories.waiting[profiles] = sums[:, ARRIVALS], sums[:, WAITING]
    return histories._replace(examples=rows) if example_share else histories


@kernel
def _draw(
    held: Held, partials: Partials, prior: Prior, columns: Indices, pairs: Floats, random: Generator
) -> Floats:
    tree, spectrum = held.history.tree, under(held, prior).spectrum
    reset_partials(partials, held.sites, tree)
    log_likelihood_at(partials, held.sites, spectrum, tree, root_of(tree))
    rates = category_rates(held.history.traits, prior.scheme, 0 * prior.scheme)
    return draw_histories(partials, held.sites, spectrum, rates, tree, columns, pairs, random)
