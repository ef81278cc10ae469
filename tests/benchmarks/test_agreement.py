"""The measures of mixing and of agreement, on samples whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
import seeds
from splits import agreement, debated, distance_ess, split_ess, splits_of

from reconcile.errors import InputError
from reconcile.model.reconciled import CERTAIN, FamilyPosterior


def flipping(random, chance, splits=60, samples=4000):
    """Splits that come and go with this chance: `(1 - chance) / chance` samples are worth one."""
    flips = random.random((splits, 2, samples)) < chance
    return ((flips.cumsum(axis=2) + random.integers(2, size=(splits, 2, 1))) % 2).astype(float)


def test_splits_do_not_depend_on_the_root():
    assert splits_of([5, 5, 6, 7, 7, 6, 8, 8, -1], range(5)) == {0b11100, 0b11000}
    assert splits_of([8, 7, 6, 5, 5, 6, 7, 8, -1], range(5)) == {0b11100, 0b11000}


def test_a_program_with_few_samples_has_an_equal_say_in_what_is_debated():
    assert debated([[frozenset({6, 12})] * 100], [[frozenset({6, 24})]]) == [12, 24]


@pytest.mark.parametrize("chance", [0.5, 0.05])
def test_effective_sizes_are_those_of_a_known_chain(chance):
    held = flipping(np.random.default_rng(1), chance, splits=20)
    runs = [[frozenset(np.flatnonzero(tree).tolist()) for tree in run] for run in held.transpose(1, 2, 0)]
    expected = pytest.approx(8000 * chance / (1 - chance), rel=0.2)
    assert split_ess(held) == expected
    assert distance_ess(runs, runs[0][::500]) == expected


def test_scores_are_standard_where_programs_agree_and_large_where_not():
    random = np.random.default_rng(1)
    quick, slow = flipping(random, 0.5), flipping(random, 0.02)
    assert agreement(quick, slow)["rms_z"] == pytest.approx(1, abs=0.25)
    assert agreement(quick * (random.random(quick.shape) < 0.7), slow)["rms_z"] > 2.5


def test_seeds_are_compared_on_cross_species_pairs_of_families_converged_in_both(monkeypatch):
    def store(seed, *rows):
        families = {
            name: FamilyPosterior(
                name, ("a", "b", "c"), np.array(tips), status, "", (), np.uint16([pairs, pairs]), {}
            )
            for name, tips, status, shares in rows
            for pairs in [np.array(shares) * CERTAIN]
        }
        return SimpleNamespace(
            settings=SimpleNamespace(seed=seed),
            families=lambda draws: families.values(),
            family=lambda name, draws: families[name],
        )

    first = store(
        1,
        ("two", [0, 0, 1], "converged", [0, 1, 1]),
        ("three", [0, 1, 2], "converged", [1, 1, 1]),
        ("slow", [0, 1, 2], "converged", [1, 1, 1]),
    )
    second = store(
        2,
        ("two", [0, 0, 1], "converged", [1, 0.5, 0.9]),
        ("three", [0, 1, 2], "converged", [1, 1, 1]),
        ("slow", [0, 1, 2], "unconverged", [0, 0, 0]),
    )
    monkeypatch.setattr(seeds.Store, "open", lambda given: given)
    expected = {
        "families": 2,
        "pairs": 5,
        "gap": 0.12,
        "far": 0.2,
        "gap_by_family": 0.15,
        "far_by_family": 0.25,
    }
    assert seeds.summarise(list(seeds.gaps_by_family(first, second).values())) == pytest.approx(
        expected, abs=1e-4
    )
    with pytest.raises(InputError, match="same seed"):
        seeds.gaps_by_family(first, first)
