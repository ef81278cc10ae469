"""The rule of convergence, on traces and chains whose behaviour is known."""

import itertools
from collections import Counter

import numpy as np
import pytest

from reconcile.inputs.families import FamilySource
from reconcile.model.reconciled import CERTAIN, Reconciled, Sample
from reconcile.run import schedule
from reconcile.run.convergence import effective_size, judge_genome, rhat
from reconcile.run.family import FamilyRun
from reconcile.run.finish_ranks import Finisher
from reconcile.run.streams import Stream
from reconcile.run.walk import Walk

ROUNDS = list(range(100, 100 + schedule.DRAWS))


def autoregressive(correlation, shape):
    values = np.random.default_rng(1).normal(size=shape)
    for step in range(1, shape[1]):
        values[:, step] += correlation * values[:, step - 1]
    return values


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_effective_size_of_a_known_process(correlation):
    chains = autoregressive(correlation, (2, 20_000))
    assert effective_size(chains) == pytest.approx(
        chains.size * (1 - correlation) / (1 + correlation), rel=0.15
    )
    assert rhat(chains) < 1.01


def test_chains_that_differ_or_drift_have_not_converged():
    noise = autoregressive(0.0, (2, 200))
    assert not judge_genome({"rate": noise, "fixed": np.ones((2, 200))}, 1.0).reason
    for bad in (
        noise + np.array([[0], [2]]),
        noise + np.linspace(0, 5, 200),
        np.repeat([[0.0], [1.0]], 200, 1),
    ):
        assert "rate has an R-hat" in judge_genome({"rate": bad}, 1.0).reason


class ScriptedChain:
    """Three genes, where `script(sweep, random)` gives the odd one out. Only the cherry is a speciation."""

    def __init__(self, script, tilt):
        self.script, self.tilt, self.sweeps = script, tilt, 0

    def sweep(self, prior, random):
        self.sweeps += 1
        parent = np.array([3, 3, 3, 4, -1], np.int32)
        parent[self.script(self.sweeps, random)] = 4
        tree = Reconciled(parent, np.ones(5, np.float32), np.array([1, 3, 3, 5, 4]), 2, 0, np.array(prior))
        return Sample(tree, np.array([0, 0, 0, 1, 0], np.float32), random.normal() + self.tilt * prior[0])


def finish(*scripts, seed=1, effort=1.0, tilt=0.0):
    family = FamilyRun(FamilySource("f", (), 3, 0, 0, np.array([0, 1, 1])), ("a", "b", "c"))
    family.walks = {
        number: Walk("f", number, ScriptedChain(script, tilt)) for number, script in enumerate(scripts)
    }
    finisher = Finisher(None, [], ROUNDS, Stream(seed), effort, 0.0, 0.0)
    finisher.prior = lambda *draw: draw
    while True:
        for walk in family.walks.values():
            list(finisher.sweeps(walk, family.goal))
        if posterior := family.check(ROUNDS, effort):
            return posterior


def test_well_mixed_families_pass_soon_and_get_the_right_probabilities():
    def script(_, random):
        return np.searchsorted([0.02, 0.3], random.random())

    families = [finish(script, script, seed=seed) for seed in range(30)]
    assert Counter(family.status for family in families) == {"converged": 30}
    assert np.median([family.diagnostics["sweeps"] for family in families]) < 2 * schedule.SHORTEST
    mean = np.mean([family.orthology for family in families], axis=(0, 1)) / CERTAIN
    assert mean == pytest.approx([0.7, 0.28, 0.02], abs=0.03)


def test_chains_stuck_on_different_trees_run_to_the_cap_and_say_so():
    family = finish(lambda *_: 0, lambda *_: 2)
    assert (family.status, family.diagnostics["sweeps"]) == ("unconverged", 1000)
    assert "chains differ" in family.reason
    assert family.orthology.tolist() == [[0, 0, CERTAIN], [CERTAIN, 0, 0]]
    made_under = [tuple(draw.traits) for draw in family.draws]
    assert made_under == [(chain, draw) for chain in (0, 1) for draw in range(schedule.DRAWS)]


def test_a_family_is_not_blamed_for_a_difference_between_the_global_chains():
    assert finish(lambda *_: 0, lambda *_: 0, tilt=2.0).status == "converged"


def test_the_least_effort_does_not_pass_stuck_chains():
    assert finish(lambda *_: 0, lambda *_: 2, effort=0.01).status == "unconverged"


def test_an_early_stuck_stretch_is_outgrown():
    family = finish(lambda *_: 2, lambda sweep, _: 0 if sweep < 200 else 2)
    assert family.status == "converged" and family.diagnostics["sweeps"] > 400
    assert family.orthology[:, 0].min() > 0.75 * CERTAIN


@pytest.mark.parametrize("paused", [False, True])
def test_every_check_finds_a_sample_under_each_draw(paused):
    """Burn-in and thinning drop samples as a chain grows."""
    finisher = Finisher(None, [], ROUNDS, Stream(1), 1.0, 0.0, 0.0)
    finisher.prior = lambda *draw: draw
    walks = [Walk("f", 0, ScriptedChain(lambda *_: 0, 0.0)) for _ in range(2)]
    goal = schedule.SHORTEST
    while goal < 3000:
        list(finisher.sweeps(walks[0], goal))
        while walks[1].sweeps < goal:
            list(itertools.islice(finisher.sweeps(walks[1], goal), 7 if paused else None))
        assert walks[0].covers(ROUNDS)
        assert walks[0].kept()["traits"].tolist() == walks[1].kept()["traits"].tolist()
        goal = schedule.next_check(goal, 10_000)


def test_cheap_alignments_get_more_sweeps_before_their_cap():
    def cap(genes, sites, effort=1.0):
        return schedule.most_sweeps(
            FamilySource("f", (), genes, sites, 20, np.zeros(genes), residues=genes * sites), effort
        )

    assert cap(10, 200) == 10_000 > cap(60, 500) > cap(1000, 500) == 1000
    assert cap(60, 500, 2.0) == 2 * cap(60, 500)


def test_streams_depend_on_their_name_alone():
    stream = Stream(1)
    first = stream.at("sweep", "f", 0, 1).integers(1 << 30, size=3, dtype=np.int32).tolist()
    others = [stream.at(*name).random() for name in [("f", 0, 11), ("f", 1, 1), ("f1", 1), ("f", 0, 1)]]
    assert len({*others, Stream(2).at("f", 0, 1).random()}) == 5
    assert stream.at("sweep", "f", 0, 1).integers(1 << 30, size=3, dtype=np.int32).tolist() == first
