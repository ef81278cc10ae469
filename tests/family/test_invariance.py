"""Sweeps leave the posterior of large families as it is.

A simulated family's true state is an exact draw from its posterior. So is the state some sweeps later, and
any statistic of the two differs by 0 on average. This reaches the moves that tiny families never make.
"""

import itertools

import numpy as np
import pytest

from reconcile.family import holding
from reconcile.family.alignment_chain import AlignmentChain, move_tree
from reconcile.family.allocations import update_columns
from reconcile.family.generators import under
from reconcile.family.reconciliation import fill_tables, reconcile
from reconcile.family.state import LIKELIHOOD, PRIOR, borrow_workspace, room_for
from reconcile.history.prior import build_prior
from reconcile.inputs.study import Observed
from reconcile.model.clock import find_feet
from reconcile.model.parameters import CODONS, GAMMA, MIXED, ONE_RATIO
from reconcile.model.sequences import simulate_alignment
from reconcile.model.simulate import simulate_trees
from reconcile.sequences.likelihood import reset_partials, whole_log_likelihood
from reconcile.trees.gene import gene_tree
from reconcile.trees.species import species_tree
from tests.sequences.test_likelihood import started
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
        *tree.traits[-2:],
        np.sum(tree.traits**2),
    ]


def start_at(truth, alignment, prior, random):
    chain = AlignmentChain(alignment, prior, random)
    history, sites = chain.held.history, chain.held.sites
    for mine, true in zip(history.tree, gene_tree(truth.parent, truth.length), strict=True):
        mine[:] = true
    history.position[:], history.traits[:] = truth.position, truth.traits
    find_feet(prior.species, truth.parent, truth.position, history.feet)
    history.labels[:] = truth.origin, truth.rate_class
    family, partials = under(chain.held, prior), borrow_workspace(room_for(chain.held)).partials
    for _ in range(30 if len(prior.profile_weight) > 1 else 1):  # profiles are not drawn exactly
        reset_partials(partials, sites, history.tree)
        update_columns(family, partials, prior, np.empty(len(sites.place)), random)
    return chain


CASES = {
    "DNA": (4, 24, GAMMA),
    "codons": (4, 24, GAMMA | CODONS),
    "HKY": (4, 24, ONE_RATIO),
    "protein": (20, 6, GAMMA),
    "profiles": (20, 8, GAMMA | MIXED),
}


@pytest.mark.parametrize("families", [600, pytest.param(3000, marks=pytest.mark.validation)])
@pytest.mark.parametrize("case", CASES)
def test_sweeps_keep_the_posterior(case, families, monkeypatch):
    states, sites, scheme = CASES[case]
    monkeypatch.setattr(holding, "coding_positions", lambda _: np.arange(sites) % 3)  # too few to tell by
    random = np.random.default_rng(states)
    species = species_tree(slow.random_parents(6, random), np.ones(11))
    parameters, observed = slow.random_parameters(species, random, scheme=scheme), Observed(10, 1, 45)
    if scheme & MIXED:
        parameters = parameters._replace(**slow.random_mixture(3, random))
    parameters = slow.filtered(species, parameters, observed)
    prior, changes = build_prior(species, parameters), []
    trees = simulate_trees(species, parameters, observed, states, random, case == "codons")
    for truth in itertools.islice(trees, families):
        chain = start_at(truth, simulate_alignment("family", truth, parameters, sites, random), prior, random)
        for _ in range(12):
            sample = chain.sweep(prior, random)
        changes.append(np.subtract(statistics(sample.tree), statistics(truth)))
    changes = np.array(changes)[:, np.any(changes, axis=0)]  # a named model keeps some traits as they are
    scores = np.mean(changes, axis=0) / np.std(changes, axis=0) * np.sqrt(families)
    print(scores.round(1))
    assert np.abs(scores).max() < 3.8


def test_the_tree_moves_keep_their_totals_up_to_date():
    family, _, parameters, random = started(25, 60, 20, profiles=3)
    prior, work = build_prior(slow.THREE_SPECIES, parameters), borrow_workspace(room_for(family))
    reset_partials(work.partials, family.sites, family.history.tree)
    for _ in range(20):
        move_tree(family, work, prior, random)
        likelihood = whole_log_likelihood(
            work.partials, family.sites, family.spectrum, family.history.tree, 1.0
        )
        assert family.logs[LIKELIHOOD] == pytest.approx(likelihood, rel=1e-5)
        assert family.logs[PRIOR] == pytest.approx(fill_tables(family.history, work.tables, prior), abs=1e-9)
        reconcile(family.history, work.tables, prior, np.zeros(0, np.float32), random)
