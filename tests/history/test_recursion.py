import collections
import functools
import itertools
import math

import numpy as np
import pytest
from scipy import stats

from reconcile.family.reconciliation import fill_tables, reconcile
from reconcile.family.state import ORIGIN, History
from reconcile.history.classes import draw_class
from reconcile.history.prior import build_prior
from reconcile.history.recursion import empty_tables
from reconcile.inputs.study import Observed
from reconcile.model.clock import find_feet
from reconcile.model.events import count_events
from reconcile.model.simulate import simulate_trees
from reconcile.trees.gene import gene_tree
from reconcile.trees.species import species_tree
from tests.support import slow

PACE = 1.3


class Filled:
    """A tree's compiled tables."""

    def __init__(self, species, parameters, parent, gene_species, length=None, rate_class=0):
        parent = np.array(parent, np.int32)
        length = np.zeros(len(parent)) if length is None else length
        self.prior, self.tables = build_prior(species, parameters), empty_tables(len(parent))
        labels, traits = np.array([0, rate_class], np.int32), np.log([PACE, 1.0])
        tips = np.array(gene_species, np.int32)
        self.history = History(
            gene_tree(parent, length),
            tips,
            np.zeros_like(parent),
            np.zeros_like(parent),
            labels,
            traits,
            True,
        )
        self.log_density = fill_tables(self.history, self.tables, self.prior)
        # With no clock and no lengths, each edge adds the exponential law's density at 0.
        self.log_probability = self.log_density + (len(parent) - 1) * math.log(parameters.free_length * PACE)
        self.speciation = np.zeros(len(parent), np.float32)
        self.draw(np.random.default_rng(0))

    def draw(self, random):
        reconcile(self.history, self.tables, self.prior, self.speciation, random)
        return tuple(self.history.position), self.history.labels[ORIGIN]


def plain_parameters(species, duplication, loss):
    origin = np.zeros(len(species.parent))
    origin[-1] = 1.0
    return slow.random_parameters(
        species,
        np.random.default_rng(0),
        duplication=duplication,
        loss=loss,
        origin=origin,
        missing=np.zeros((len(origin) + 1) // 2),
        class_duplication=np.ones(2),
        class_loss=np.ones(2),
        clock_weight=0.0,
    )


@pytest.mark.parametrize(
    ("parent", "gene_species", "log_probability", "chances"),
    [
        ([3, 3, 4, 4, -1], [0, 1, 2], -3.184324, {3: 0.962630, 4: 0.941389}),
        ([4, 4, 5, 6, 5, 6, -1], [0, 1, 0, 2], -6.051916, {4: 0.980911, 6: 0.931272}),
        ([4, 4, 5, 5, 6, 6, -1], [0, 2, 1, 1], -8.178703, {4: 0.969802, 6: 0.0}),
        ([5, 5, 6, 6, 8, 7, 7, 8, -1], [0, 1, 0, 1, 2], -5.632493, {8: 0.931028}),
    ],
)
def test_values_checked_against_simulation_and_primegem(parent, gene_species, log_probability, chances):
    durations = np.array([0.6, 0.6, 1.0, 0.4, 0.5])
    parameters = plain_parameters(slow.THREE_SPECIES, 0.5 * durations, 0.8 * durations)
    filled = Filled(slow.THREE_SPECIES, parameters, parent, gene_species)
    assert filled.log_probability == pytest.approx(log_probability, abs=2e-6)
    assert {node: filled.speciation[node] for node in chances} == pytest.approx(chances, abs=2e-6)


def random_case(seed):
    """A random family's tables, and the slow density of each of its reconciliations."""
    random = np.random.default_rng(seed)
    tips, genes, rate_class = random.integers(1, 7), random.integers(1, 8), seed % 2
    species = species_tree(slow.random_parents(tips, random), np.ones(2 * tips - 1))
    parameters = slow.random_parameters(species, random, clock_weight=0.7 * (seed % 3 > 0))
    parent, gene_species = slow.random_parents(genes, random), random.integers(tips, size=genes)
    length = random.exponential(0.3, len(parent))
    densities = {}
    for positions, origin, weight in slow.reconciliations(
        species, parameters, rate_class, parent, gene_species
    ):
        for node in range(len(parent) - 1):
            weight *= slow.edge_density(species, parameters, parent, positions, node, length[node], PACE)
        densities[positions, origin] = weight
    return Filled(species, parameters, parent, gene_species, length, rate_class), densities


@pytest.mark.parametrize("seed", range(60))
def test_recursion_equals_enumeration(seed):
    filled, densities = random_case(seed)
    total = sum(densities.values())
    chances = (
        sum(density * (np.array(positions) & 1) for (positions, _), density in densities.items()) / total
    )
    assert filled.log_density == pytest.approx(math.log(total), abs=2e-5)
    assert filled.speciation == pytest.approx(chances, abs=2e-5)


def test_draws_follow_the_enumerated_law():
    statistic, freedom, draws = 0.0, 0, 3000
    for seed in range(12):
        filled, densities = random_case(seed)
        random, total = np.random.default_rng(seed), sum(densities.values())
        seen = collections.Counter(filled.draw(random) for _ in range(draws))
        assert set(seen) <= set(densities)
        common = {
            key: draws * density / total for key, density in densities.items() if draws * density > 10 * total
        }
        statistic += sum((seen[key] - expected) ** 2 / expected for key, expected in common.items())
        freedom += len(common)
    assert freedom > 50
    assert stats.chi2.sf(statistic, freedom) > 0.001


def test_class_is_drawn_from_its_exact_law():
    random = np.random.default_rng(5)
    species, parent, gene_species = slow.THREE_SPECIES, slow.random_parents(5, random), [0, 2, 1, 1, 0]
    parameters = slow.random_parameters(species, random)
    by_class = [
        list(slow.reconciliations(species, parameters, each, parent, gene_species))[1] for each in (0, 1)
    ]
    weights = (
        [weight for *_, weight in by_class] * parameters.class_weight / np.exp(parameters.class_log_pass)
    )
    counts, prior = np.zeros((3, 5), np.int64), build_prior(species, parameters)
    count_events(species, parent, np.array(by_class[0][0], np.int32), by_class[0][1], counts)
    second = sum(draw_class(prior, counts, random) for _ in range(4000))
    assert stats.binomtest(second, 4000, weights[1] / weights.sum()).pvalue > 0.001


def unwindowed_log_probability(species, parameters, parent, gene_species):
    """The recursion over every branch and every number of lineages, in extended precision."""
    p, q, extinction = slow.branch_tables(species, parameters, 0)

    @functools.cache
    def lineages(node, branch):
        children, daughters = np.flatnonzero(parent == node), species.children[branch]
        weights = np.zeros(len(gene_species) + 1, np.longdouble)
        if len(children):
            both = np.convolve(*(lineages(child, branch) for child in children))[2 : len(weights)]
            weights[2:] = 2 * q[branch] * both / np.arange(1, len(weights) - 1)
        if daughters[0] < 0:
            weights[1] = not len(children) and gene_species[node] == branch
        for first, second in (daughters, daughters[::-1]) if daughters[0] >= 0 else ():
            weights[1] += entering(node, first) * extinction[second]
            if len(children):
                weights[1] += entering(children[0], first) * entering(children[1], second)
        return weights

    def entering(node, branch):
        return p[branch] * lineages(node, branch).sum()

    for node in range(len(parent)):  # fills the cache from below, which keeps the recursion shallow
        entering(node, len(p) - 1)
    return float(np.log(entering(len(parent) - 1, len(p) - 1)))


@pytest.mark.parametrize(("loss", "in_one_species"), [(2.0, False), (0.5, False), (0.5, True), (2.0, True)])
def test_window_loses_nothing_under_high_loss_or_with_100_copies(loss, in_one_species):
    random = np.random.default_rng(7)
    species = species_tree(slow.random_parents(12, random), np.ones(23))
    parameters = plain_parameters(species, np.full(23, 0.5), np.append(np.full(22, loss), 0.0))
    gene_species = np.full(100, np.argmax(species.depth)) if in_one_species else random.integers(12, size=30)
    parent = slow.random_parents(len(gene_species), random)
    exact = unwindowed_log_probability(species, parameters, parent, gene_species)
    assert Filled(species, parameters, parent, gene_species).log_probability == pytest.approx(exact, abs=1e-3)


def test_window_widens_for_the_hidden_duplications_of_a_large_family():
    random, pairs = np.random.default_rng(8), 200
    species = species_tree([2, 2, -1], np.ones(3))
    parameters = plain_parameters(species, np.array([0.5, 0.5, 3.0]), np.array([1.5, 1.5, 0.0]))
    backbone = slow.random_parents(pairs, random)
    parent = np.append(
        2 * pairs + np.arange(2 * pairs) // 2, np.where(backbone < 0, -1, backbone + 2 * pairs)
    )
    gene_species = np.arange(2 * pairs) % 2
    exact = unwindowed_log_probability(species, parameters, parent, gene_species)
    assert Filled(species, parameters, parent, gene_species).log_probability == pytest.approx(exact, abs=0.01)


def test_a_ladder_of_10000_genes_has_its_closed_form():
    genes, species = 10_000, species_tree([-1], [0.0])
    parent = np.array([genes, *range(genes, 2 * genes - 1), *range(genes + 1, 2 * genes - 1), -1])
    parameters = plain_parameters(species, np.ones(1), np.zeros(1))
    p, q, _ = slow.branch_tables(species, parameters, 0)
    exact = math.log(p[0]) + (genes - 1) * math.log(2 * q[0]) - math.lgamma(genes)
    assert Filled(species, parameters, parent, np.zeros(genes)).log_probability == pytest.approx(
        exact, rel=1e-9
    )


def test_feet_tell_duplications_apart_by_their_fewest_copies():
    random = np.random.default_rng(0)
    species = species_tree(slow.random_parents(4, random), np.ones(7))
    parameters, observed = slow.random_parameters(species, random), Observed(8, 1, 30)
    trees = simulate_trees(species, slow.filtered(species, parameters, observed), observed, 4, random)
    crowds = set()
    for tree in itertools.islice(trees, 30):
        feet, parent = np.empty_like(tree.parent), tree.parent.tolist()
        find_feet(species, tree.parent, tree.position, feet)
        for node, position in enumerate(tree.position):
            copies = slow.fewest_copies(species, parent, tree.position, node)
            assert divmod(feet[node], 4) == (position >> 1, 3 if position & 1 else min((copies - 1) // 2, 2))
            crowds.add(feet[node] % 4)
    assert crowds == {0, 1, 2, 3}
