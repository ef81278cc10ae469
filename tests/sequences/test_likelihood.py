import numpy as np
import pytest
from scipy.special import logsumexp

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.allocations import redraw_categories
from reconcile.family.generators import under
from reconcile.family.holding import hold
from reconcile.family.state import borrow_workspace, room_for
from reconcile.history.prior import build_prior
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import CODONS, COUNTED, GAMMA, ONE_RATIO, TRAITS
from reconcile.model.substitution import gamma_rates
from reconcile.sequences.likelihood import log_likelihood_at, reset_partials, whole_log_likelihood
from reconcile.sequences.parsimony import Sets, added_steps, gene_sets, merge
from reconcile.sequences.sites import coding_positions, telling_columns
from tests.support import slow


def ragged_residues(genes, sites, states, random, coding=False):
    """Related sequences with long gaps, ambiguous residues, and columns of one residue or none."""
    changing = np.resize([0.02, 0.0, 0.6], sites) if coding else 0.3
    letters = np.where(
        random.random((genes, sites)) < changing,
        random.integers(states, size=(genes, sites)),
        np.arange(sites) % states,
    )
    residues = (1 << letters).astype(np.uint32)
    residues[random.random(residues.shape) < 0.03] |= 5
    for row in residues:
        start = random.integers(sites) // 3 * 3
        row[start : start + sites // 6 * 3] = (1 << states) - 1
    residues[1:, :3] = residues[:, 3:6] = (1 << states) - 1
    return residues


def started(genes, sites, states, scheme=GAMMA, profiles=1):
    random = np.random.default_rng(genes)
    parameters = slow.random_parameters(slow.THREE_SPECIES, random, scheme=scheme)
    if profiles > 1:
        parameters = parameters._replace(**slow.random_mixture(profiles, random))
    prior = build_prior(slow.THREE_SPECIES, parameters)
    residues = ragged_residues(genes, sites, states, random, scheme & CODONS)
    alignment = Alignment("family", tuple(map(str, range(genes))), np.arange(genes) % 3, states, residues)
    chain = AlignmentChain(alignment, prior, random)
    if scheme & COUNTED:
        counts = np.array([np.sum(residues == 1 << state) for state in range(states)])
        parameters = parameters._replace(profiles=counts[None] / counts.sum())
    return under(chain.held, prior), residues[:, telling_columns(residues, states)], parameters, random


def assert_equal_to_slow_twin(family, residues, parameters, random):
    tree, sites = family.history.tree, family.sites
    partials, logs = borrow_workspace(room_for(family)).partials, np.empty(len(sites.place))
    expected = np.empty((4, len(logs)))
    for part, model in enumerate(slow.part_models(family.history.traits, parameters)):
        own = sites.part == part
        expected[:, own] = slow.site_log_likelihoods(tree.parent, tree.length, residues[:, own], *model)

    reset_partials(partials, sites, tree)
    summed = redraw_categories(family, partials, 4 if parameters.scheme & GAMMA else 1, logs, random)
    assert summed == pytest.approx(logsumexp(expected, axis=0, b=0.25).sum(), rel=2e-6)

    reset_partials(partials, sites, tree)
    given = np.choose(sites.category[sites.place], expected).sum()
    values = [logs.sum(), whole_log_likelihood(partials, sites, family.spectrum, tree, 1.0)]
    for node in random.permutation(len(tree.parent))[:20]:
        values.append(log_likelihood_at(partials, sites, family.spectrum, tree, node))
    assert values == pytest.approx([given] * len(values), rel=2e-6)


@pytest.mark.parametrize(("states", "profiles"), [(4, 1), (20, 1), (20, 5)])
@pytest.mark.parametrize(
    ("genes", "sites", "stretch"), [(2, 20, 1), (9, 150, 1), (9, 70, 1e-4), (9, 70, 300), (300, 40, 5)]
)
def test_likelihood_equals_its_slow_twin(states, profiles, genes, sites, stretch):
    family, *rest = started(genes, sites, states, profiles=profiles)
    family.history.tree.length[:] *= stretch
    assert_equal_to_slow_twin(family, *rest)


@pytest.mark.parametrize(
    ("states", "scheme"),
    [(20, 0), (20, GAMMA | COUNTED), (4, 0), (4, GAMMA | ONE_RATIO | COUNTED), (4, GAMMA | CODONS)],
)
def test_every_scheme_equals_its_slow_twin(states, scheme):
    family, residues, parameters, random = started(9, 450, states, scheme)
    assert (len(family.history.traits) == TRAITS) == bool(scheme & CODONS)
    if scheme & COUNTED:
        assert family.spectrum.basis[0, 0, :states] == pytest.approx(parameters.profiles[0])
    assert_equal_to_slow_twin(family, residues, parameters, random)


@pytest.mark.parametrize("shift", [0, 1, 2])
def test_codon_positions_are_found_in_any_frame_and_past_a_gap_inside_a_codon(shift):
    random = np.random.default_rng(shift)
    residues = ragged_residues(12, 600, 4, random, coding=True)[:, 6 + shift :]
    residues[:, :3] = np.where(residues[:, :3] == 15, 1, residues[:, :3])
    truth = (np.arange(residues.shape[1]) + shift) % 3
    found = np.delete(coding_positions(np.insert(residues, 200, 15, axis=1)), 200)
    assert np.mean(found == truth) > 0.97


def test_other_dna_has_no_codon_positions():
    random = np.random.default_rng(1)
    prior = build_prior(slow.THREE_SPECIES, slow.random_parameters(slow.THREE_SPECIES, random, scheme=CODONS))
    for sites in range(12, 900, 21):
        alignment = Alignment("", ("a",) * 8, np.arange(8) % 3, 4, ragged_residues(8, sites, 4, random))
        assert len(hold(alignment, prior, True).history.traits) < TRAITS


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
