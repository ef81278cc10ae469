"""Sweeps leave the posterior of large families as it is.

A simulated family's true state is an exact draw from its posterior. So is the state some sweeps later, and
any statistic of the two differs by 0 on average. This reaches the moves that tiny families never make.
"""

import itertools

import numpy as np
import pytest

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.reconciliation import fill_tables
from reconcile.family.state import PRIOR, borrow_workspace, room_for
from reconcile.family.substitution import redraw_categories
from reconcile.history.prior import build_prior
from reconcile.inputs.study import Observed
from reconcile.model.observation import Observation
from reconcile.model.simulate import simulate_alignment, simulate_trees
from reconcile.sequences.likelihood import reset_partials
from reconcile.sequences.sites import decompose
from reconcile.trees.gene import gene_tree
from reconcile.trees.species import species_tree
from tests.support import slow


def statistics(tree):
    genes, parent = (len(tree.parent) + 1) // 2, tree.parent.tolist()
    depths = [len(slow.lineage(parent, gene)) for gene in range(genes)]
    lengths = tree.length[tree.parent >= 0]
    return [
        np.mean(depths),
        len(set(parent[:genes])),
        np.count_nonzero(tree.position % 2 == 0),
        np.mean(tree.position[genes:]),
        np.log(lengths.sum()),
        np.log(lengths + 1e-4).mean(),
        np.log(tree.length[:genes].sum()),
        np.log(tree.length[tree.parent == parent.index(-1)].sum()),
        tree.rate_class,
        *tree.traits[:2],
        np.sum(tree.traits**2),
    ]


def start_at(truth, alignment, prior, random):
    chain = AlignmentChain(alignment, prior, random)
    family, history = chain.family, chain.family.history
    for mine, true in zip(history.tree, gene_tree(truth.parent, truth.length), strict=True):
        mine[:] = true
    history.position[:], history.traits[:] = truth.position, truth.traits
    history.labels[:] = truth.origin, truth.rate_class
    decompose(family.spectrum, history.traits)
    partials = borrow_workspace(room_for(family)).partials
    reset_partials(partials, family.sites, history.tree)
    redraw_categories(family, partials, random)
    return chain


@pytest.mark.parametrize("families", [1000, pytest.param(3000, marks=pytest.mark.validation)])
@pytest.mark.parametrize(("states", "sites"), [(4, 24), (20, 6)])
def test_sweeps_keep_the_posterior(states, sites, families):
    random = np.random.default_rng(states)
    species = species_tree(slow.random_parents(6, random), np.ones(11))
    parameters, observed = slow.random_parameters(species, random), Observed(10, 1, 45)
    multipliers = np.column_stack([parameters.class_duplication, parameters.class_loss])
    observation = Observation(species, parameters.missing, observed, multipliers)
    passing = observation.chances(np.array([parameters.duplication, parameters.loss])).passing
    parameters = parameters._replace(class_log_pass=np.log(passing @ parameters.origin))
    prior, changes = build_prior(species, parameters), []
    for truth in itertools.islice(simulate_trees(species, parameters, observed, states, random), families):
        chain = start_at(truth, simulate_alignment("family", truth, states, sites, random), prior, random)
        for _ in range(12):
            sample = chain.sweep(prior, random)
        cached = chain.family.logs[PRIOR]
        tables = borrow_workspace(room_for(chain.family)).tables
        assert fill_tables(chain.family.history, tables, prior) == pytest.approx(cached, abs=1e-9)
        changes.append(np.subtract(statistics(sample.tree), statistics(truth)))
    scores = np.mean(changes, axis=0) / np.std(changes, axis=0) * np.sqrt(families)
    print(scores.round(1))
    assert np.abs(scores).max() < 3.8
