import numpy as np
import pytest

from reconcile.inputs.study import Observed
from reconcile.model.observation import Observation
from reconcile.model.rate_classes import class_multipliers
from reconcile.trees.species import species_tree
from reconcile.trees.yule import yule_species
from tests.support.birth_death import passing_by_subsets

MULTIPLIERS = np.array([[1.0, 1.0], [0.25, 2.0], [2.0, 0.5]])


def chances(tips, observed, duplication=0.4, loss=0.5, lacking=0.2):
    random = np.random.default_rng(tips)
    species, missing = yule_species(tips, random).tree, random.uniform(0, lacking, tips)
    rates = np.outer([duplication, loss], species.length) * random.lognormal(0, 0.3, (2, 2 * tips - 1))
    rates[0, -1] = 0.1
    fast = Observation(species, missing, observed, MULTIPLIERS).chances(rates).passing
    slow = [passing_by_subsets(species, missing, *(rates * m[:, None]), observed) for m in MULTIPLIERS]
    return fast, np.array(slow)


@pytest.mark.parametrize(
    "observed",
    [(1, 1, 1), (1, 1, 6), (4, 1, 20), (15, 1, 31), (1, 2, 6), (4, 3, 7), (4, 5, 10), (1, 6, 11), (5, 5, 9)],
)
def test_small_limits_are_exact(observed):
    fast, slow = chances(6, Observed(*observed))
    assert fast == pytest.approx(slow, rel=1e-4, abs=1.1e-5)


@pytest.mark.parametrize(
    "observed", [(4, 1, 40), (4, 1, 300), (40, 1, 100), (4, 4, 60), (15, 4, 200), (1, 7, 50)]
)
def test_large_limits_are_close(observed):
    fast, slow = chances(8, Observed(*observed), duplication=0.8)
    assert fast == pytest.approx(slow, rel=0.02, abs=5e-4)


@pytest.mark.parametrize("observed", [(130, 1, 160), (150, 1, 150), (150, 1, 700), (4, 1, 149)])
def test_a_limit_at_one_gene_a_species_is_resolved(observed):
    fast, slow = chances(150, Observed(*observed), duplication=0.02, loss=0.02, lacking=0.0)
    assert slow[:, -1].max() > 0.2
    assert fast == pytest.approx(slow, abs=2e-3)


def test_many_copies_in_a_small_clade_do_not_pass():
    fast, slow = chances(8, Observed(4, 4, 100), duplication=2.0, loss=1.5)
    assert fast[:, -1] == pytest.approx(slow[:, -1], rel=0.01)


def test_a_clade_with_too_few_species_cannot_pass():
    fast, _ = chances(6, Observed(1, 3, 50))
    assert not fast[:, :7].any()
    assert fast[:, -1].all()


@pytest.mark.parametrize("rate", [1e-9, 0.01, 30.0])
def test_a_ladder_of_1000_species_stays_finite(rate):
    ladder = species_tree([1000, *range(1000, 1999), *range(1001, 1999), -1], np.ones(1999))
    observation = Observation(ladder, np.zeros(1000), Observed(4, 4, 10_000), class_multipliers(True)[::6])
    passing = observation.chances(np.full((2, 1999), rate)).passing
    assert np.isfinite(passing).all()
    assert (passing[:, -1] > 0).all()
    assert passing.max() < 1.01
