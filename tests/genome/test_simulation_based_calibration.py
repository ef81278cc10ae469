"""From the prior, through sequences and the real chains, back to the posterior: the truth's rank among
the draws must be uniform. `pytest -m validation -s` prints each parameter's histogram."""

from dataclasses import replace

import numpy as np
import pytest

from reconcile.family.start import start_chain
from reconcile.genome.master import Master
from reconcile.history.prior import build_prior
from reconcile.inputs.settings import ModelSettings
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import Hyperparameters
from reconcile.model.observation import Observation
from reconcile.model.parameters import TRAITS
from reconcile.model.rate_classes import class_multipliers
from reconcile.model.sequences import simulate_alignment
from reconcile.model.statistics import Statistics
from reconcile.trees.yule import yule_species
from tests.genome.studies import MILD, families, summaries
from tests.support.ranks import assert_uniform, uneven_parameters

pytestmark = pytest.mark.validation

OBSERVED, MISSING = Observed(4, 3, 14), np.array([0.0, 0.15, 0.0, 0.05])
PRIORS = replace(MILD, trait_spread=np.full(TRAITS, 0.5))
FAMILIES, SITES = 8, 48
WARMUP, DRAWS, THINNING = 60, 7, 50


def ranks_in_one_study(seed, assumed):
    random, levels = np.random.default_rng(seed), ModelSettings()
    species = yule_species(len(MISSING), random).tree
    observation = Observation(species, MISSING, OBSERVED, class_multipliers(True))
    truth = Hyperparameters.draw(observation, levels, PRIORS, random)
    parameters = truth.parameters(observation)
    trees = families(species, parameters, OBSERVED, FAMILIES, random)
    alignments = [simulate_alignment("F", tree, parameters, SITES, random) for tree in trees]

    master = Master(species, MISSING, assumed, levels, random, PRIORS)
    prior = build_prior(species, master.parameters)
    chains, draws = [start_chain(alignment, prior, random) for alignment in alignments], []
    for step in range(1 - WARMUP, DRAWS * THINNING + 1):
        statistics = Statistics.zeros(len(observation.multipliers), len(species.parent))
        for chain in chains:
            chain.sweep(prior, random)
            chain.count(prior, statistics, random)
        master.update(statistics, random, min(1 + step / WARMUP, 1.0))
        prior = build_prior(species, master.parameters)
        if step > 0 and step % THINNING == 0:
            draws.append(summaries(master.state, species))
    return {
        name: random.integers(sum(d[name] < value for d in draws), sum(d[name] <= value for d in draws) + 1)
        for name, value in summaries(truth, species).items()
    }


def test_ranks_are_uniform():
    assert_uniform([ranks_in_one_study(seed, OBSERVED) for seed in range(200)], DRAWS)


def test_ranks_are_not_uniform_without_the_filter():
    ranks = [ranks_in_one_study(seed, Observed(1, 1, 10_000)) for seed in range(100)]
    assert "loss mean" in uneven_parameters(ranks, DRAWS)
