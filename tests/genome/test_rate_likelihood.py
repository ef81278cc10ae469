import numpy as np
import pytest

from reconcile.genome.master import Master
from reconcile.genome.rate_likelihood import Evidence, rate_log_likelihood
from reconcile.history.prior import LOG_ENTRY, LOG_EXTINCTION, build_prior
from reconcile.inputs.settings import ModelSettings
from reconcile.inputs.study import Observed
from reconcile.trees.yule import yule_species
from tests.genome.studies import families, statistics_of


@pytest.fixture(params=[(1, 1, 10_000), (4, 1, 12), (4, 1, 60)])
def study(request):
    random, observed = np.random.default_rng(0), Observed(*request.param)
    species = yule_species(6, random).tree
    master = Master(species, random.uniform(0, 0.3, 6), observed, ModelSettings(), random)
    parameters, observation = master.parameters, master.observation
    counts = statistics_of(species, parameters, families(species, parameters, observed, 60, random), random)
    origin = np.tile(parameters.origin, (len(counts.families), 1))
    evidence = Evidence(counts.families, *counts[2:5], observation.multipliers, origin)

    def likelihood(rates):
        gradient = np.empty_like(rates)
        fixed = (species, observation.missing, observation.window, observation.room, evidence)
        return rate_log_likelihood(*fixed, rates, gradient), gradient

    return species, parameters, counts, likelihood


def test_it_is_what_the_families_use(study):
    species, parameters, counts, likelihood = study
    factors = build_prior(species, parameters).events[:, :, LOG_ENTRY : LOG_EXTINCTION + 1]
    expected = (np.stack(counts[2:5], axis=-1) * factors).sum() - counts.families @ parameters.class_log_pass
    value, _ = likelihood(np.array([parameters.duplication, parameters.loss]))
    assert value + np.log(2) * counts.duplications.sum() == pytest.approx(expected, rel=1e-10)


def test_the_gradient_equals_differences(study):
    _, parameters, _, likelihood = study
    rates = np.array([parameters.duplication, parameters.loss])
    rates[1, 0] = rates[0, 0]  # where the formulas take their limits
    nudges = np.exp(1e-4 * np.eye(rates.size)).reshape(-1, *rates.shape)
    differences = [(likelihood(rates * nudge)[0] - likelihood(rates / nudge)[0]) / 2e-4 for nudge in nudges]
    assert likelihood(rates)[1].ravel() == pytest.approx(differences, abs=1e-3)
