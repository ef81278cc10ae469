import numpy as np
import pytest
from scipy.special import logsumexp

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.state import LIKELIHOOD, borrow_workspace, room_for
from reconcile.family.substitution import redraw_categories
from reconcile.history.prior import build_prior
from reconcile.inputs.families import Alignment
from reconcile.model.substitution import gamma_rates, substitution_model
from reconcile.sequences.likelihood import log_likelihood_at, reset_partials, whole_log_likelihood
from reconcile.sequences.parsimony import Sets, added_steps, gene_sets, merge
from tests.support import slow


def ragged_residues(genes, sites, states, random):
    """Related sequences with long gaps, ambiguous residues, and columns of one residue or none."""
    letters = np.where(
        random.random((genes, sites)) < 0.3,
        random.integers(states, size=(genes, sites)),
        np.arange(sites) % states,
    )
    residues = (1 << letters).astype(np.uint32)
    residues[random.random(residues.shape) < 0.03] |= 5
    for row in residues:
        start = random.integers(sites)
        row[start : start + sites // 2] = (1 << states) - 1
    residues[1:, :3] = residues[:, 3] = (1 << states) - 1
    return residues


def started(genes, sites, states, seed):
    random = np.random.default_rng(seed)
    prior = build_prior(slow.THREE_SPECIES, slow.random_parameters(slow.THREE_SPECIES, random))
    residues = ragged_residues(genes, sites, states, random)
    alignment = Alignment("family", tuple(map(str, range(genes))), np.arange(genes) % 3, states, residues)
    return AlignmentChain(alignment, prior, random), residues, prior, random


def slow_logs(family, residues):
    tree, traits = family.history.tree, family.history.traits
    model = substitution_model(family.sites.states, traits)
    return slow.site_log_likelihoods(
        tree.parent, tree.length, residues, *model, slow.category_rates(np.exp(traits[1]))
    )


@pytest.mark.parametrize("states", [4, 20])
@pytest.mark.parametrize(
    ("genes", "sites", "stretch"), [(2, 20, 1), (9, 150, 1), (9, 70, 1e-4), (9, 70, 300), (300, 40, 5)]
)
def test_likelihood_equals_its_slow_twin(states, genes, sites, stretch):
    chain, residues, _, random = started(genes, sites, states, seed=genes)
    family = chain.family
    tree, partials = family.history.tree, borrow_workspace(room_for(family)).partials
    tree.length[:] *= stretch

    reset_partials(partials, family.sites, tree)
    summed = logsumexp(slow_logs(family, residues), axis=0, b=0.25).sum()
    assert redraw_categories(family, partials, random) == pytest.approx(summed, rel=2e-6)

    reset_partials(partials, family.sites, tree)
    given = np.choose(family.sites.category, slow_logs(family, family.sites.residues)).sum()
    values = [
        family.logs[LIKELIHOOD],
        whole_log_likelihood(partials, family.sites, family.spectrum, tree, 1.0),
    ]
    for node in random.permutation(len(tree.parent))[:20]:
        values.append(log_likelihood_at(partials, family.sites, family.spectrum, tree, node))
    assert values == pytest.approx([given] * len(values), rel=2e-6)


@pytest.mark.parametrize("shape", [0.03, 0.2, 0.77, 5.0, 400.0])
def test_gamma_rates(shape):
    assert gamma_rates(shape) == pytest.approx(slow.category_rates(shape), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("states", [4, 20])
def test_parsimony_equals_its_slow_twin(states):
    random = np.random.default_rng(3)
    residues = ragged_residues(30, 1300, states, random)
    sets = gene_sets(residues, states)
    informative = sum((residues == 1 << state).sum(axis=0) > 1 for state in range(states)) > 1
    first, second, third, fourth = residues[:4, informative]

    def meet(left, right):
        return np.where(left & right, left & right, left | right)

    bits = Sets(sets.view(np.float32).ravel(), states, sets.shape[1])
    merge(bits, 0, 1, 30)
    assert added_steps(bits, 30, 2, 3) == np.count_nonzero(meet(meet(first, second), third) & fourth == 0) > 0
