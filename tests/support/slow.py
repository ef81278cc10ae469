"""Slow, obvious twins of the compiled model. They share no arithmetic with it."""

import itertools
import math

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import squareform
from scipy.special import softmax

from reconcile.model.mixture import Mixture, MixturePriors
from reconcile.model.observation import Observation
from reconcile.model.parameters import GAMMA, ONE_RATIO, TRAITS, Parameters
from reconcile.trees.species import species_tree

THREE_SPECIES = species_tree([3, 3, 4, 4, -1], [0.6, 0.6, 1.0, 0.4, 0.0])


def random_parents(tips, random):
    """A random binary tree with tips first, children before parents and the root last."""
    parent, loose = np.full(2 * tips - 1, -1, np.int32), list(range(tips))
    for node in range(tips, len(parent)):
        parent[[loose.pop(random.integers(len(loose))) for _ in range(2)]] = node
        loose.append(node)
    return parent


def all_parents(tips):
    """Every rooted topology, numbered as `random_parents` does."""
    found = {}

    def join(parent, loose):
        if len(loose) == 1:
            found[clades(parent)] = parent
        for pair in itertools.combinations(loose, 2):
            node, joined = 2 * tips - len(loose), parent.copy()
            joined[list(pair)] = node
            join(joined, [other for other in loose if other not in pair] + [node])

    join(np.full(2 * tips - 1, -1, np.int32), list(range(tips)))
    return list(found.values())


def lineage(parent, node):
    """A node and its ancestors, upward."""
    nodes = []
    while node >= 0:
        nodes.append(int(node))
        node = parent[node]
    return nodes


def clades(parent):
    members = [0] * len(parent)
    for tip in range((len(parent) + 1) // 2):
        for node in lineage(parent, tip):
            members[node] |= 1 << tip
    return frozenset(members)


def common_ancestor(parent, first, second):
    return next(node for node in lineage(parent, first) if node in lineage(parent, second))


def random_parameters(species, random, **changes):
    branches = len(species.parent)
    parameters = Parameters(
        duplication=random.uniform(0.1, 0.8, branches),
        loss=np.append(random.uniform(0.1, 1.0, branches - 1), 0.0),
        missing=random.uniform(0.0, 0.2, (branches + 1) // 2),
        origin=random.dirichlet(np.ones(branches)),
        class_duplication=np.array([0.5, 2.0]),
        class_loss=np.array([1.5, 0.7]),
        class_weight=np.array([0.6, 0.4]),
        class_log_pass=np.log([0.3, 0.5]),
        clock_length=random.uniform(0.05, 0.4, branches),
        clock_shape=5.0,
        clock_weight=0.7,
        free_length=0.25,
        burst_share=np.array([0.2, 0.05]),
        trait_mean=random.normal(0.0, 0.3, TRAITS),
        trait_sd=np.full(TRAITS, 0.4),
    )
    return parameters._replace(**changes)


def filtered(species, parameters, observed):
    """With the true chances to pass a filter, as a test that simulates families needs."""
    multipliers = np.column_stack([parameters.class_duplication, parameters.class_loss])
    observation = Observation(species, parameters.missing, observed, multipliers)
    passing = observation.chances(np.array([parameters.duplication, parameters.loss])).passing
    return parameters._replace(class_log_pass=np.log(passing @ parameters.origin))


def branch_tables(species, parameters, rate_class):
    """Each branch's p, q and E, by the textbook formulas."""
    p, q, extinction = np.zeros((3, len(species.parent)))
    for branch, daughters in enumerate(species.children):
        a = parameters.duplication[branch] * parameters.class_duplication[rate_class]
        b = parameters.loss[branch] * parameters.class_loss[rate_class]
        d = parameters.missing[branch] if daughters[0] < 0 else extinction[daughters].prod()
        g = math.expm1(a - b) / (a - b) if a != b else 1.0
        alpha, beta = b * g / (1 + a * g), a * g / (1 + a * g)
        extinction[branch] = alpha + (1 - alpha) * (1 - beta) * d / (1 - beta * d)
        p[branch], q[branch] = (1 - alpha) * (1 - beta) / (1 - beta * d) ** 2, beta / (1 - beta * d)
    return p, q, extinction


def reconciliations(species, parameters, rate_class, parent, gene_species):
    """Yield (positions, origin, probability) for every reconciliation of a tree numbered children first."""
    p, q, extinction = branch_tables(species, parameters, rate_class)

    def descent(top, bottom):
        """From the bottom of `top` to the bottom of `bottom`, losing every sister on the way."""
        path = lineage(species.parent, bottom)
        return math.prod(p[branch] * extinction[species.sister[branch]] for branch in path[: path.index(top)])

    def extend(positions, weight, stacked):
        node = len(positions)
        if node == len(parent):
            for origin in lineage(species.parent, positions[-1] >> 1):
                founding = parameters.origin[origin] * p[origin] * descent(origin, positions[-1] >> 1)
                yield tuple(positions), origin, weight * founding
            return
        children = np.flatnonzero(parent == node)
        branches = [positions[child] >> 1 for child in children]
        lowest = common_ancestor(species.parent, *branches)
        if lowest not in branches:
            factor = math.prod(descent(lowest, branch) for branch in branches)
            factor /= extinction[species.children[lowest]].prod()
            yield from extend([*positions, 2 * lowest + 1], weight * factor, [*stacked, 0])
        for home in lineage(species.parent, lowest):
            m = 1 + sum(stacked[child] for child in children if positions[child] == 2 * home)
            factor = 2 * q[home] / m * math.prod(descent(home, branch) for branch in branches)
            yield from extend([*positions, 2 * home], weight * factor, [*stacked, m])

    yield from extend([2 * tip + 1 for tip in gene_species], 1.0, [0] * len(gene_species))


def fewest_copies(species, parent, positions, node):
    """That any reconciliation leaves under a duplication at its branch's bottom: its subtree, cut wherever a
    node could be a speciation or lie on a lower branch."""

    def ancestor(node):
        genes = [gene for gene in range((len(parent) + 1) // 2) if node in lineage(parent, gene)]
        paths = [lineage(species.parent, positions[gene] >> 1) for gene in genes]
        return next(branch for branch in paths[0] if all(branch in path for path in paths))

    def copies(node):
        children = [child for child, above in enumerate(parent) if above == node]
        forced = ancestor(node) == branch and branch in map(ancestor, children)
        return sum(map(copies, children)) if forced else 1

    branch = positions[node] >> 1
    return max(copies(node), 2)


def clock_law(species, parameters, parent, positions, node):
    """The (shape, scale) of an edge on the clock at a pace of 1."""
    upper, lower = positions[parent[node]], positions[node]
    length, path = parameters.clock_length, lineage(species.parent, lower >> 1)
    mean, variance = length[path[: path.index(upper >> 1)]].sum(), 0.0
    if not lower & 1:
        copies = {2: 2, 3: 3.4, 4: 3.4}.get(fewest_copies(species, parent, positions, node), 7)
        own = length[lower >> 1]
        if upper == lower:
            mean, variance = own / (copies + 1), (own / (copies + 1)) ** 2
        else:  # the least of `copies` - 1 uniform places is beta(1, copies - 1)
            mean, variance = mean - own * (1 - 1 / copies), own**2 * (copies - 1) / copies**2 / (copies + 1)
    if not upper & 1 and upper != lower:
        mean, variance = mean + length[upper >> 1] / 2, variance + length[upper >> 1] ** 2 / 12
    variance += mean**2 / parameters.clock_shape
    return mean**2 / variance, variance / mean


def burst_chance(parameters, upper):
    return parameters.burst_share[upper % 2] * (parameters.clock_weight > 0)


def edge_density(species, parameters, parent, positions, node, length, pace):
    law = clock_law(species, parameters, parent, positions, node)
    steady, burst = (_steady_density(parameters, law, length, pace * by) for by in (1, 4))
    return steady + burst_chance(parameters, positions[parent[node]]) * (burst - steady)


def _steady_density(parameters, law, length, pace):
    free = math.exp(-length / pace / parameters.free_length) / pace / parameters.free_length
    shape, scale = law[0], law[1] * pace
    clock = length ** (shape - 1) * math.exp(-length / scale) / math.gamma(shape) / scale**shape
    return parameters.clock_weight * clock + (1 - parameters.clock_weight) * free


def category_rates(shape):
    bounds = stats.gamma.ppf(np.linspace(0, 1, 5), shape, scale=1 / shape)
    return 4 * np.diff(stats.gamma.cdf(bounds, shape + 1, scale=1 / shape))


def site_log_likelihoods(parent, length, residues, exchangeabilities, frequencies, rates):
    """[category, site], on a tree in any numbering."""
    states = len(frequencies)
    generator = exchangeabilities * frequencies
    generator -= np.diag(generator.sum(axis=1))
    generator /= -frequencies @ np.diag(generator)
    partials = np.ones((len(parent), len(rates), residues.shape[1], states))
    partials[: len(residues)] = (residues[:, None, :, None] >> np.arange(states)) & 1
    logs = np.zeros((len(rates), residues.shape[1]))
    *edges, root = sorted(range(len(parent)), key=lambda node: -len(lineage(parent, node)))
    for node in edges:
        message = partials[node] @ linalg.expm(generator.T * (length[node] * rates)[:, None, None])
        peak = message.max(axis=-1, keepdims=True)
        partials[parent[node]] *= message / peak
        logs += np.log(peak[..., 0])
    return logs + np.log(partials[root] @ frequencies)


def random_mixture(profiles, random):
    """Fields of `Parameters`: peaked profiles, and exchangeabilities that are not LG's."""
    mixture = Mixture.draw(MixturePriors(profiles, (3.0, 4.0)), random)
    mixture.logits = np.log(random.gamma(0.3, size=(profiles, 20)))
    return {**mixture.fields(), "profile_weight": random.dirichlet(np.full(profiles, 4.0))}


def part_models(traits, parameters):
    """Each part's exchangeabilities, frequencies and four rates."""

    def rates(log_shape):
        return category_rates(np.exp(log_shape)) if parameters.scheme & GAMMA else np.ones(4)

    if len(traits) == 2:
        return [(parameters.exchangeabilities, own, rates(traits[1])) for own in parameters.profiles]
    speeds, models = np.exp([0.0, *traits[28:]]), []
    for own, speed in zip(traits[1:28].reshape(-1, 9), speeds / speeds.mean(), strict=True):
        logs = [0, own[2], 0, 0, own[2], 0] if parameters.scheme & ONE_RATIO else [*own[1:6], 0]
        models.append((squareform(np.exp(logs)), softmax([*own[6:], 0]), speed * rates(own[0])))
    return models
