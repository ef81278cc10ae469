"""Simulation-based calibration of the laws of the codon positions' traits, through the real chains."""

import numpy as np
import pytest

from reconcile.family import holding
from reconcile.family.start import start_chain
from reconcile.genome.traits import update_traits
from reconcile.history.prior import build_prior
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import Hyperpriors, Traits
from reconcile.model.parameters import CODONS, GAMMA, TRAITS
from reconcile.model.sequences import simulate_alignment
from reconcile.model.simulate import simulate_trees
from reconcile.model.statistics import Statistics
from tests.support import slow
from tests.support.ranks import assert_uniform

PRIORS, OBSERVED, SITES = Hyperpriors(trait_spread=np.full(TRAITS, 0.5)), Observed(3, 1, 8), 90
DRAWS, THINNING = 4, 120


def ranks_in_one_study(seed):
    random, species = np.random.default_rng(seed), slow.THREE_SPECIES
    parameters = slow.filtered(
        species, slow.random_parameters(species, random, scheme=GAMMA | CODONS), OBSERVED
    )

    def under(laws):
        return parameters._replace(trait_mean=laws.mean, trait_sd=laws.sd)

    truth, laws, kept = Traits.draw(PRIORS, random), Traits.draw(PRIORS, random), []
    trees = simulate_trees(species, under(truth), OBSERVED, 4, random, coding=True)
    alignments = [simulate_alignment("F", next(trees), parameters, SITES, random) for _ in range(3)]
    chains = [start_chain(alignment, build_prior(species, under(laws)), random) for alignment in alignments]
    for step in range(1 - THINNING, DRAWS * THINNING + 1):
        prior, statistics = build_prior(species, under(laws)), Statistics.zeros(2, len(species.parent))
        for chain in chains:
            chain.sweep(prior, random)
            chain.count(prior, statistics, random)
        update_traits(laws, statistics.traits, PRIORS, random)
        if step > 0 and step % THINNING == 0:
            kept.append([laws.mean < truth.mean, laws.sd < truth.sd])
    ranks = np.sum(kept, axis=0)
    return {
        f"{kind} {trait}": own[trait]
        for kind, own in zip(("mean", "sd"), ranks, strict=True)
        for trait in range(TRAITS)
    }


@pytest.mark.validation
def test_ranks_are_uniform(monkeypatch):
    monkeypatch.setattr(holding, "coding_positions", lambda _: np.arange(SITES) % 3)  # too few to tell by
    assert_uniform([ranks_in_one_study(seed) for seed in range(200)], DRAWS)
