"""The chain, with its real schedule, against every tree and reconciliation of a tiny family.

Lengths and traits are integrated by weighting draws from the prior with a slow likelihood.
"""

import itertools

import numpy as np
import pytest
from scipy import special

from reconcile.family.leaps.atlas import build_atlas
from reconcile.family.leaps.plan import Course, Leaping
from reconcile.family.start import sample_topologies, start_chain
from reconcile.history.prior import build_prior
from reconcile.inputs.families import Alignment
from tests.support import slow

SPECIES = slow.THREE_SPECIES
BATCHES = 25


def likelihoods(parent, lengths, traits, residues, states, exchanges, profile):
    """[draw, site] of one topology, for many draws of [draw, node] lengths and [draw, trait] traits."""
    if states == 4:
        exchangeabilities = np.zeros((len(traits), 4, 4))
        exchangeabilities[:, *np.triu_indices(4, 1)] = np.exp(np.pad(traits[:, 2:7], ((0, 0), (0, 1))))
        exchangeabilities += exchangeabilities.mT.copy()
        frequencies = special.softmax(np.pad(traits[:, 7:], ((0, 0), (0, 1))), axis=1)
    else:
        exchangeabilities, frequencies = exchanges[None], profile[None]
    roots, leaving = np.sqrt(frequencies), (exchangeabilities * frequencies[:, None]).sum(axis=2)
    symmetric = exchangeabilities * roots[:, None] * roots[:, :, None] - leaving[:, None] * np.eye(states)
    values, vectors = np.linalg.eigh(symmetric / (leaving * frequencies).sum(axis=1)[:, None, None])
    shapes = np.exp(traits[:, 1:2])
    rates = 4 * np.diff(special.gammainc(shapes + 1, special.gammaincinv(shapes, np.linspace(0, 1, 5))))

    partials = [((row[:, None] >> np.arange(states)) & 1) for row in residues] + [1.0] * (len(residues) - 1)
    for node, above in enumerate(parent[:-1]):
        decay = np.exp(values[:, None, None] * (rates * lengths[:, node, None])[:, :, None, None])
        modes = (partials[node] * roots[:, None, None]) @ vectors[:, None]
        partials[above] = partials[above] * ((modes * decay) @ vectors.mT[:, None]) / roots[:, None, None]
    return (partials[-1] * frequencies[:, None, None]).sum(axis=3).mean(axis=1)


def features(parent, speciation, lengths, traits, classes):
    """[draw, feature]: each pair's orthology, then the class, the tree's length, and the traits' moments."""
    pairs = itertools.combinations(range((len(parent) + 1) // 2), 2)
    meetings = [slow.common_ancestor(parent, *pair) for pair in pairs]
    return np.column_stack([speciation[:, meetings], classes, np.log(lengths.sum(axis=1)), traits, traits**2])


def weighted_prior(parameters, alignment, topologies, draws, random):
    """[batch, topology and feature] posterior means."""
    count = 10 if alignment.states == 4 else 2
    weights, sums = np.zeros((BATCHES, len(topologies))), 0.0
    for index, parent in enumerate(topologies):
        histories = [
            (
                rate_class,
                positions,
                weight * parameters.class_weight[rate_class] / np.exp(parameters.class_log_pass[rate_class]),
            )
            for rate_class in range(2)
            for positions, _, weight in slow.reconciliations(
                SPECIES, parameters, rate_class, parent, alignment.species
            )
        ]
        classes, positions, chances = map(np.array, zip(*histories, strict=True))
        free = (1.0, parameters.free_length)
        laws = [
            [slow.clock_law(SPECIES, parameters, parent, row, node) for node in range(len(parent) - 1)]
            for row in positions
        ]
        chosen = random.choice(len(chances), BATCHES * draws, p=chances / chances.sum())
        law = np.array(laws)[chosen]
        law[random.random(law.shape[:2]) > parameters.clock_weight] = free
        traits = random.normal(parameters.trait_mean, parameters.trait_sd, (len(chosen), 30))[:, :count]
        lengths = random.gamma(law[..., 0], law[..., 1]) * np.exp(traits[:, :1])
        lengths[
            random.random(lengths.shape) < slow.burst_chance(parameters, positions[chosen][:, parent[:-1]])
        ] *= 4
        data = parent, lengths, traits, alignment.residues, alignment.states, parameters.exchangeabilities
        by_profile = [likelihoods(*data, profile) for profile in parameters.profiles]
        weight = chances.sum() * np.tensordot(parameters.profile_weight, by_profile, 1).prod(axis=1)
        weights[:, index] = weight.reshape(BATCHES, -1).sum(axis=1)
        values = weight[:, None] * features(parent, positions[chosen] & 1, lengths, traits, classes[chosen])
        sums = sums + values.reshape(BATCHES, draws, -1).sum(axis=1)
    return np.hstack([weights, sums]) / weights.sum(axis=1).mean()


def sweep(chain, prior, random):
    chain.refresh(prior, random)
    return chain.sweep(prior, random)[:2]


def leaping_step(chain, prior, random):
    """Mostly leaps, half of them with columns summed over, by an atlas of sweeps that were left behind."""
    trees = [chain.sweep(prior, random).tree for _ in range(200)]
    atlas = build_atlas(
        np.array([tree.parent for tree in trees], np.int16), np.array([tree.length for tree in trees])
    )
    clades = np.flatnonzero(np.diff(atlas.first) < len(trees)).astype(np.int32)
    columns, tries = np.arange(len(chain.held.sites.place)), np.arange(1.0, 1 + len(clades))
    chain.leaping = Leaping(
        atlas, [Course(columns < 0, 7, clades, tries), Course(columns != 1, 27, clades, tries)]
    )

    def step(chain, prior, random):
        chain.sweep(prior, random)
        for _ in range(3):
            chain.leaping.leap(chain.held, prior, random)
        return chain.tree(), chain.tree().position & 1

    return step


def sampled(parameters, alignment, topologies, sweeps, random, leaps):
    prior = build_prior(SPECIES, parameters)
    chain = start_chain(alignment, prior, random)
    step = leaping_step(chain, prior, random) if leaps else sweep
    indicators = dict(zip(map(slow.clades, topologies), np.eye(len(topologies)), strict=True))
    rows = []
    for _ in range(100 + BATCHES * sweeps):
        tree, speciation = step(chain, prior, random)
        parent = tree.parent.tolist()
        values = features(parent, speciation[None], tree.length[None], tree.traits[None], [tree.rate_class])
        rows.append(np.concatenate([indicators[slow.clades(parent)], values[0]]))
    return np.reshape(rows[100:], (BATCHES, sweeps, -1)).mean(axis=1)


def check_against_enumeration(
    gene_species, columns, states, clock_weight, profiles, draws, sweeps, leaps=False
):
    random = np.random.default_rng(len(gene_species))
    parameters = slow.random_parameters(SPECIES, random, clock_weight=clock_weight)
    if profiles > 1:
        parameters = parameters._replace(**slow.random_mixture(profiles, random))
    residues = np.array(
        [
            [(1 << states) - 1 if letter == "-" else 1 << int(letter) for letter in column]
            for column in columns
        ]
    )
    names = tuple(map(str, range(len(gene_species))))
    alignment = Alignment(
        "tiny", names, np.array(gene_species, np.int32), states, residues.T.astype(np.uint32)
    )
    topologies = slow.all_parents(len(names))

    exact = weighted_prior(parameters, alignment, topologies, draws, random)
    # A ratio's error is that of its numerator less its share of the denominator's.
    spread = exact - exact.mean(axis=0) * exact[:, : len(topologies)].sum(axis=1, keepdims=True)
    chain = sampled(parameters, alignment, topologies, sweeps, random, leaps)
    error = np.sqrt((spread.var(axis=0, ddof=1) + chain.var(axis=0, ddof=1)) / BATCHES)
    gaps = chain.mean(axis=0) - exact.mean(axis=0)
    scores = (gaps / np.maximum(error, 1e-6))[np.abs(exact.mean(axis=0)) * BATCHES * sweeps > 30]
    distance = np.abs(gaps[: len(topologies)]).sum() / 2
    print(f"{len(scores)} means, largest z {np.abs(scores).max():.2f}, total variation {distance:.4f}")
    assert np.abs(scores).max() < 4.5
    assert np.mean(scores**2) < 2.0


CASES = [
    ([0, 1, 0, 2], ["0011", "0101", "2222", "3313", "1-22", "0---", "2200"], 4, 0.7, 1),
    ([0, 1, 1, 2], ["0011", "9-99", "4646"], 20, 0.0, 1),
    ([0, 1, 1, 2], ["0011", "9-99", "4646"], 20, 0.7, 3),
    ([0, 1, 0, 1, 2], ["00111", "01010", "22222", "3-311", "22000"], 4, 0.7, 1),
]


@pytest.mark.parametrize("case", CASES)
def test_chain_gives_the_exact_posterior(case):
    check_against_enumeration(*case, draws=200 if len(case[0]) == 4 else 40, sweeps=600)


@pytest.mark.parametrize("case", CASES[2:])
def test_leaps_keep_the_exact_posterior(case):
    check_against_enumeration(*case, draws=200 if len(case[0]) == 4 else 120, sweeps=300, leaps=True)


@pytest.mark.validation
@pytest.mark.parametrize("leaps", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_chain_gives_the_exact_posterior_closely(case, leaps):
    check_against_enumeration(
        *case, draws=2500 if len(case[0]) == 4 else 600, sweeps=3000 if leaps else 8000, leaps=leaps
    )


@pytest.mark.parametrize(("gene_species", "columns"), [([0, 2], ["00", "01"]), ([0, 1, 0], ["001", "222"])])
def test_chain_is_exact_on_two_and_three_genes(gene_species, columns):
    check_against_enumeration(gene_species, columns, 4, 0.7, 1, draws=200, sweeps=200)


def test_topologies_are_uniform_where_sequences_say_nothing():
    residues = np.where(np.eye(5, dtype=bool), 1, 15).astype(np.uint32)
    alignment = Alignment("empty", tuple("abcde"), np.zeros(5, np.int32), 4, residues)
    trees = sample_topologies(alignment, 6000, np.random.default_rng(1))
    # Of the 105 rooted trees on five genes, 60 are ladders: the only ones with a single pair of sister genes.
    ladders = [len(set(parent[:5])) == 4 for parent in trees]
    assert np.mean(ladders) == pytest.approx(60 / 105, abs=0.025)
