"""The master's updates of the substitution mixture, on histories that are simulated forward."""

import numpy as np
import pytest

from reconcile.family.start import start_chain
from reconcile.genome.mixture import update_mixture
from reconcile.genome.mixture_start import split_profiles
from reconcile.history.prior import build_prior
from reconcile.inputs.study import Observed
from reconcile.model.matrices import MATRICES
from reconcile.model.mixture import Histories, Mixture, MixturePriors, distance_from, effective_profiles
from reconcile.model.parameters import GAMMA, MIXED
from reconcile.model.sequences import simulate_alignment
from reconcile.model.statistics import FIXED_POINT
from tests.genome.studies import families
from tests.support import slow
from tests.support.ranks import assert_uniform

PRIORS = MixturePriors()
FEW = MixturePriors(profiles=5)  # on 48 columns, the concentration of 20 profiles mixes too slowly to rank


def forward(exchangeabilities, profiles, profile_weight, columns, length, random):
    """Each column evolves along one edge, one substitution at a time."""
    part = random.choice(len(profiles), columns, p=profile_weight)
    changes = exchangeabilities * profiles[:, None]
    changes /= np.einsum("ka,kab->k", profiles, changes)[:, None, None]

    def pick(weights):
        bounds = weights.cumsum(axis=1)
        return (bounds < random.random((len(bounds), 1)) * bounds[:, -1:]).sum(axis=1)

    rows, histories = np.zeros((columns, 2, 20)), Histories.zeros(PRIORS.profiles)
    active, state, left = np.arange(columns), pick(profiles[part]), np.full(columns, length)
    while len(active):
        rows[active, 0, state] += 1
        wait = random.exponential(1 / changes[part[active], state].sum(axis=1))
        rows[active, 1, state] += np.minimum(wait, left) * FIXED_POINT
        active, old, left = (values[wait < left] for values in (active, state, left - wait))
        state = pick(changes[part[active], old])
        np.add.at(histories.pairs, (old, state), 1)
    rows = rows.round().astype(np.int64)
    for total, values in zip(histories, (1, rows[:, 0], rows[:, 1]), strict=False):
        np.add.at(total, part, values)
    return histories._replace(examples=rows)


def summaries(mixture):
    """One number for each kind of parameter. None depends on the profiles' order."""
    profiles, weight = mixture.fields()["profiles"], mixture.weight
    flows = np.einsum("ka,ab,kb->k", profiles, mixture.fields()["exchangeabilities"], profiles)
    return {
        "common pair": mixture.effects[5] - mixture.effects[20],
        "rare pair": mixture.effects[19],
        "spread of pairs": np.log(mixture.effects.std()),
        "LG concentration": np.log(mixture.lg_concentration),
        "granularity": np.log(mixture.granularity),
        "largest weight": weight.max(),
        "effective profiles": effective_profiles(weight),
        "profile concentration": np.log(mixture.shapes.sum()),
        "mean profile": mixture.shapes[10] / mixture.shapes.sum(),
        "leucine over sites": weight @ profiles[:, 10],
        "tryptophan over sites": np.log(weight @ profiles[:, 17]),
        "flow": weight @ np.log(flows) - mixture.effects.mean(),
        "peakedness": weight @ np.log((profiles**2).sum(axis=1)),
    }


@pytest.mark.parametrize("studies", [400, pytest.param(4000, marks=pytest.mark.validation)])
def test_updates_keep_the_posterior(studies):
    """The truth is a draw from its posterior, and so is what the updates make of it."""
    random, changes = np.random.default_rng(1), []
    for _ in range(studies):
        mixture = Mixture.draw(PRIORS, random)
        before, histories = (
            summaries(mixture),
            forward(**mixture.fields(), columns=40, length=4.0, random=random),
        )
        for _ in range(2):
            update_mixture(mixture, histories, PRIORS, random)
        changes.append([value - before[name] for name, value in summaries(mixture).items()])
    scores = np.mean(changes, axis=0) / np.std(changes, axis=0) * np.sqrt(studies)
    print(scores.round(1))
    assert np.abs(scores).max() < 3.6


def test_the_exchangeabilities_of_wag_are_learned():
    random, mixture, (rates, frequencies) = np.random.default_rng(2), Mixture.plain(PRIORS), MATRICES["WAG"]
    histories = forward(rates, frequencies[None], [1.0], 8000, 5.0, random)
    for turn in range(6):
        update_mixture(mixture, histories, PRIORS, random, settled=turn > 2)
    fields = mixture.fields()
    assert 3 * distance_from("WAG", fields["exchangeabilities"]) < distance_from(
        "LG", fields["exchangeabilities"]
    )
    assert fields["profiles"][0] == pytest.approx(frequencies, rel=0.12)
    assert mixture.weight[0] > 0.99


@pytest.mark.parametrize("profiles", [1, 4])
def test_the_start_has_as_many_profiles_as_the_data(profiles):
    random, mixture = np.random.default_rng(3), Mixture.plain(PRIORS)
    truth = slow.random_mixture(profiles, random)
    split_profiles(mixture, forward(**truth, columns=3000, length=5.0, random=random), random)
    # Profiles are only ever halved, so a few may stand for one.
    assert 0.9 < effective_profiles(mixture.weight) / effective_profiles(truth["profile_weight"]) < 2.0
    assert (mixture.weight[0] == 1.0) == (profiles == 1)


def ranks_in_one_study(seed, draws, thinning):
    random, species, observed = np.random.default_rng(seed), slow.THREE_SPECIES, Observed(3, 1, 8)
    truth, parameters = Mixture.draw(FEW, random), slow.random_parameters(species, random)
    parameters = slow.filtered(species, parameters, observed)._replace(**truth.fields(), scheme=GAMMA | MIXED)
    trees = families(species, parameters, observed, 3, random, 20)
    alignments = [simulate_alignment("F", tree, parameters, 16, random) for tree in trees]

    mixture, kept = Mixture.draw(FEW, random), []
    prior = build_prior(species, parameters._replace(**mixture.fields()))
    chains = [start_chain(alignment, prior, random) for alignment in alignments]
    for step in range(1 - 2 * thinning, draws * thinning + 1):
        histories = Histories.zeros(FEW.profiles)
        for chain in chains:
            chain.sweep(prior, random)
            histories = histories.plus(chain.draw_histories(prior, random))
        update_mixture(mixture, histories, FEW, random)
        prior = build_prior(species, parameters._replace(**mixture.fields()))
        if step > 0 and step % thinning == 0:
            kept.append(summaries(mixture))
    return {name: sum(draw[name] < value for draw in kept) for name, value in summaries(truth).items()}


@pytest.mark.validation
def test_ranks_are_uniform():
    """Simulation-based calibration, from the prior through sequences and the real chains."""
    assert_uniform([ranks_in_one_study(seed, 4, 60) for seed in range(200)], 4)
