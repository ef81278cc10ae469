import pickle
from collections import Counter

import numpy as np
import pytest

from reconcile.genome.master import Master
from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import Hyperparameters, Hyperpriors
from reconcile.model.observation import Observation
from reconcile.model.rate_classes import class_multipliers
from reconcile.model.scenario import scenario_parameters
from reconcile.model.statistics import Statistics
from reconcile.trees.species import species_tree
from reconcile.trees.yule import yule_species
from tests.genome.studies import MILD, families, statistics_of, summaries

FULL = ModelSettings()
SIMPLE = ModelSettings(branch_rates=False, family_rates=False, clock=False)


def batch_error(values, batches=25):
    means = np.reshape(values[: len(values) // batches * batches], (batches, -1, *np.shape(values)[1:])).mean(
        1
    )
    return means.std(axis=0, ddof=1) / np.sqrt(batches)


def departures_from_the_prior(levels, observed, count, rounds, priors=MILD, slope=0.0):
    """Simulating data and updating from them, by turns, must leave the parameters under their prior.

    Returns the names whose quantiles under the prior are off centre, or too wide or too narrow.
    """
    random, missing = np.random.default_rng(5), np.array([0.0, 0.2, 0.0, 0.1])
    species = yule_species(4, random).tree
    observation = Observation(species, missing, observed, class_multipliers(levels.family_rates))
    draws = [Hyperparameters.draw(observation, levels, priors, random) for _ in range(rounds)]
    prior = [summaries(state, species) for state in draws]
    master, chain = Master(species, missing, observed, levels, random, priors, draws[0]), []
    master.rates.slopes += slope
    for _ in range(rounds):
        trees = families(species, master.parameters, observed, count, random)
        master.update(statistics_of(species, master.parameters, trees, random), random, 1.0)
        chain.append(summaries(master.state, species))
    faults = {}
    used = [name for name in prior[0] if len({row[name] for row in chain}) > 1]
    for name in used:
        quantiles = (
            np.searchsorted(np.sort([row[name] for row in prior]), [row[name] for row in chain]) / rounds
        )
        moments = np.stack([quantiles - 0.5, 2 * np.abs(quantiles - 0.5) - 0.5], axis=1)
        score = moments.mean(axis=0) / np.hypot(batch_error(moments), (12 * rounds) ** -0.5)
        if np.abs(score).max() > 4.2:
            faults[name] = score.round(1)
    assert len(used) >= (32 if levels == FULL else 13)
    return faults


@pytest.mark.parametrize("rounds", [3000, pytest.param(30_000, marks=pytest.mark.validation)])
@pytest.mark.parametrize(("levels", "observed"), [(FULL, (3, 2, 30)), (SIMPLE, (2, 3, 8))])
def test_updates_and_simulations_keep_the_prior(levels, observed, rounds):
    assert not departures_from_the_prior(levels, Observed(*observed), 2, rounds)


def test_a_wrong_stand_in_for_the_filter_is_corrected():
    assert not departures_from_the_prior(SIMPLE, Observed(1, 3, 30), 2, 2000, slope=0.15)


def test_without_families_the_default_prior_is_recovered():
    assert not departures_from_the_prior(FULL, Observed(4, 1, 10_000), 0, 4000, Hyperpriors())


@pytest.mark.parametrize("attempts", [2500, pytest.param(40_000, marks=pytest.mark.validation)])
def test_rates_agree_with_rejection_sampling(attempts):
    """The data are two families. Each draw of the prior is kept as often as a simulated pair equals them."""
    species, observed = species_tree([3, 3, 4, 4, -1], [0.6, 0.6, 1.0, 0.4, 0.0]), Observed(2, 2, 4)
    random, missing = np.random.default_rng(6), np.array([0.0, 0.2, 0.0])
    priors = Hyperpriors(log_rate=(-0.8, 0.7), log_stem_duplication=(-1.5, 0.8))
    master = Master(species, missing, observed, SIMPLE, random, priors)
    data = [(4, (1, 5, 9)), (4, (1, 3, 5, 5, 4, 7, 9))]  # (A,C) and ((A,B),(C,C)), both from the stem

    def key(tree):
        genes = (len(tree.parent) + 1) // 2
        return tree.origin, (*tree.position[:genes].tolist(), *sorted(tree.position[genes:].tolist()))

    def values(state):
        rates = state.rates
        return [rates.duplication.mean, rates.loss.mean, rates.log_stem, state.origins.chances()[-1]]

    drawn, kept, examples = [], [], {}
    for _ in range(attempts):
        state = Hyperparameters.draw(master.observation, SIMPLE, priors, random)
        trees = families(species, state.parameters(master.observation), observed, 30, random)
        examples |= {key(tree): tree for tree in trees}
        counts = Counter(map(key, trees))
        drawn.append(values(state))
        kept.append(counts[data[0]] * counts[data[1]])
    drawn, share = np.array(drawn), np.array(kept) / sum(kept)
    expected = share @ drawn
    expected_error = np.sqrt(share**2 @ (drawn - expected) ** 2)

    statistics, chain = statistics_of(species, master.parameters, [examples[key] for key in data], random), []
    for _ in range(attempts):
        master.update(statistics, random, 1.0)
        chain.append(values(master.state))
    error = np.hypot(expected_error, batch_error(chain))
    print("rejection", expected.round(3), "master", np.mean(chain, axis=0).round(3), "error", error.round(3))
    assert (np.abs(np.mean(chain, axis=0) - expected) < 4 * error).all()
    assert np.std(chain, axis=0) == pytest.approx(np.sqrt(share @ (drawn - expected) ** 2), rel=0.15)
    assert (np.abs(drawn.mean(axis=0) - expected) > 5 * error).any()  # the data did say something


def fitted(species, observed, scenario, levels=FULL, told=None, times=1):
    """The truth, and the master's draws from 400 known histories, each counted so many `times`."""
    random, missing = np.random.default_rng(7), np.zeros((len(species.parent) + 1) // 2)
    truth = scenario_parameters(species, missing, observed, levels, scenario, random)
    statistics = statistics_of(species, truth, families(species, truth, observed, 400, random), random)
    statistics = Statistics(*(times * counts for counts in statistics))
    master, draws = Master(told or species, missing, observed, levels, random), []
    for step in range(160):
        master.update(statistics, random, min(step / 100, 1.0))
        draws.append(master.parameters)
    return truth, draws[100:], master


@pytest.mark.parametrize("times", [1, 100])
def test_the_warm_up_reaches_the_truth_under_a_strong_filter(times):
    species, scenario = (
        yule_species(12, np.random.default_rng(8)).tree,
        SimulateSettings(duplications=1, losses=1),
    )
    truth, draws, _ = fitted(species, Observed(4, 8, 100), scenario, times=times)
    for name in ("duplication", "loss", "clock_length"):
        found, expected = np.mean([getattr(draw, name) for draw in draws], axis=0), getattr(truth, name)
        assert np.abs(found - expected).sum() < 0.2 * expected.sum()
    assert np.mean([draw.burst_share for draw in draws], axis=0) == pytest.approx(truth.burst_share, rel=0.25)
    assert len({draw.loss[0].round(9) for draw in draws}) > 10


def test_levels_collapse_when_the_data_lack_them():
    species = yule_species(16, np.random.default_rng(9)).tree
    *_, master = fitted(species, Observed(4, 1, 500), SimulateSettings(branch_sd=0, family_sd=0, losses=0.6))
    row = master.trace()
    assert (
        max(
            row[f"{event}_{level}"]
            for event in ("duplication", "loss")
            for level in ("branch_scale", "family_sd")
        )
        < 0.2
    )


@pytest.mark.parametrize("unit", [0.0, 1e-6, 1e9])
def test_lengths_in_any_unit_or_none_give_the_same_events(unit):
    species = yule_species(8, np.random.default_rng(10)).tree
    told = species._replace(length=species.length * unit)
    truth, draws, _ = fitted(
        species, Observed(4, 1, 500), SimulateSettings(), ModelSettings(clock=False), told
    )
    assert np.mean([draw.duplication.sum() for draw in draws]) == pytest.approx(
        truth.duplication.sum(), rel=0.12
    )
    assert not any(draw.clock_weight for draw in draws)


def test_the_clock_waits_for_the_warm_up_and_for_lengths():
    random, observed = np.random.default_rng(11), Observed(1, 1, 100)
    species = yule_species(2, random).tree
    master = Master(species, np.zeros(2), observed, FULL, random)
    trees = families(species, master.parameters, observed, 5, random)
    for edges, warmup, on in ((True, 0.1, False), (False, 0.5, False), (True, 0.5, True), (True, 0.6, True)):
        master.update(statistics_of(species, master.parameters, trees, random, edges), random, warmup)
        assert (master.parameters.clock_weight > 0) == on

    statistics, twin = (
        statistics_of(species, master.parameters, trees, random),
        pickle.loads(pickle.dumps(master)),
    )
    for one in (master, twin):
        one.update(statistics, np.random.default_rng(0), 1.0)
    assert twin.trace() == master.trace()
    assert set(master.MONITORED) <= set(master.trace())
