from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from mpi.team import Team
from reconcile.genome.species_fit import BRANCH_SD, Expectation, Fit, Fitter, SearchModel, first_guess
from reconcile.genome.species_search import Contests, Search
from reconcile.genome.species_support import Verdicts, describe, doubts
from reconcile.inputs.study import Observed
from reconcile.model.hyperparameters import Hyperpriors
from reconcile.run import species_ranks
from reconcile.trees.topologies import clades_of, random_topology, rerooted, species_on, topology, unrooted
from tests.support.graphs import all_topologies, graph_of, species_of

FAMILIES = {
    4: ["((A,B),C,D);", "((A,C),B,D);((A,B),C,D);", "((A1,B1),(A2,B2),(C,D));", "((A,D),B,(C1,C2));"],
    5: ["((A,B),C,(D,E));", "((A,C),B,(D,E));((A,B),E,(C,D));", "((A1,B1),(A2,B2),(C,D));", "(A,E,(C1,C2));"],
}
SPECIES = {4: species_of("(((A,B),C),D);"), 5: species_of("(((A,B),C),(D,E));")}


def expect_of(texts, species):
    team = Team()
    team.each(species_ranks.adopt, [dict(enumerate(graph_of(text, species)[0] for text in texts))])
    return partial(team.sum, species_ranks.expect, combine=Expectation.plus)


def model_of(tips, branch_rates=True):
    return SearchModel(np.full(tips, 0.05), Observed(4, 1, 50), branch_rates)


def fitted(tree, model, expect, families, steps=15):
    fitter = Fitter(model, first_guess(tree), expect)
    for _ in range(steps):
        fitter.measure(families)
        fitter.maximise()
    return fitter.measure(families)


def test_refitting_ends_where_no_rate_can_improve():
    """The expected events, and the entries and losses worked out from them, give the true gradient."""
    model, expect = model_of(5), expect_of(FAMILIES[5] * 3, SPECIES[5])
    fit = fitted(topology(clades_of(SPECIES[5].tree)), model, expect, 12, steps=60)

    def height(**changes):
        fitter = Fitter(model, replace(fit, **changes), expect)
        late = fitter.fit.late
        prior = fitter._log_prior(fitter.fit.log_rates)[0] + np.log(late / (1 + late) ** 2)
        return fitter.measure(12).log_likelihood.sum() + prior

    for nudge in 0.01 * np.eye(18).reshape(18, 2, 9):
        assert abs(height(log_rates=fit.log_rates + nudge) - height(log_rates=fit.log_rates - nudge)) < 0.002
    assert abs(height(late=fit.late * 1.01) - height(late=fit.late / 1.01)) < 0.002


@pytest.mark.parametrize(("tips", "steps"), [(4, 20_000), (5, 40_000)])
def test_the_sampled_posterior_equals_enumeration(tips, steps):
    model, expect, trees = model_of(tips), expect_of(FAMILIES[tips], SPECIES[tips]), all_topologies(tips)
    exact = softmax([fitted(tree, model, expect, 4).score for tree in trees])
    search = Search(expect, 4, Contests())
    search.climb(trees[0], model)
    visits = search.sample(steps, np.random.default_rng(1))
    distance = np.abs(np.array([visits[tree] for tree in trees]) / steps - exact).sum() / 2
    print(f"{tips} species: the best tree has {exact.max():.3f}, and the total variation is {distance:.3f}")
    assert exact.max() < 0.5 and distance < 0.03


@pytest.mark.validation
def test_scores_are_near_the_integral_over_rates():
    model, expect, trees = model_of(4), expect_of(FAMILIES[4], SPECIES[4]), all_topologies(4)
    random, priors, draws = np.random.default_rng(5), Hyperpriors(), 2000
    effects = random.normal(0, BRANCH_SD, (draws, 2, 7))
    levels = random.normal(priors.log_rate[0] - np.log(np.log2(7)), priors.log_rate[1], (draws, 2, 1))
    log_rates = levels + effects - effects[..., :-1].mean(axis=2, keepdims=True)
    log_rates[:, 0, -1] = random.normal(*priors.log_stem_duplication, draws)
    integrals = []
    for tree in trees:
        fitter, heights = Fitter(model, first_guess(tree), expect), []
        for rates, share in zip(log_rates.clip(max=3), (np.arange(draws) + 0.5) / draws, strict=True):
            fitter.fit = replace(fitter.fit, log_rates=rates, late=share / (1 - share))
            heights.append(fitter.measure(4).log_likelihood.sum())
        integrals.append(logsumexp(heights))
    scores = [fitted(tree, model, expect, 4).score for tree in trees]
    distance = np.abs(softmax(integrals) - softmax(scores)).sum() / 2
    print(f"total variation {distance:.3f}")
    assert distance < 0.06


TRUE = species_of("((((A,B),C),(D,E)),(F,(G,H)));")
STUDY = [
    "((((A,B),C),(D,E)),(F,(G,H)));",
    "(((((A1,B1),C1),(D1,E1)),(((A2,B2),C2),(D2,E2))),(F,(G,H)));",
    "((((A,B),C),(D,E)),((F1,(G1,H1)),(F2,(G2,H2))));",
    "(((A,C),(D,E)),(F,G));",
    "((((A,C),B),(D,E)),(F,(G,H)));",
] * 12


@pytest.mark.parametrize("branch_rates", [True, False])
def test_the_climb_finds_the_rooted_tree_from_a_random_one(branch_rates):
    search = Search(expect_of(STUDY, TRUE), len(STUDY), Contests())
    search.climb(random_topology(8, np.random.default_rng(2)), model_of(8, branch_rates))
    assert search.best.tree == topology(clades_of(TRUE.tree))


def test_only_the_root_moves_when_the_topology_is_given():
    wrong = topology([*set(clades_of(TRUE.tree)) - {0b011}, 0b101])
    search = Search(expect_of(STUDY, TRUE), len(STUDY), Contests(), only_root=True)
    search.climb(rerooted(wrong, 1), model_of(8))
    assert set(search.sample(100, np.random.default_rng(3))) == {wrong}
    assert {unrooted(fit.tree) for fit in search.contenders} == {unrooted(wrong)}


def test_resampling_doubts_what_the_posterior_is_sure_of():
    best = topology(clades_of(SPECIES[5].tree))
    rival = topology([*set(best) - {0b011}, 0b101])
    lead = np.tile([5.0, -4.9], 500)  # a lead of 50, with a standard error of 157
    fits = [Fit(tree, np.zeros(0), 0.1, scores, 0.0) for tree, scores in ((best, lead), (rival, 0 * lead))]
    verdicts = Verdicts(fits[0], fits, Counter({best: 100}), np.random.default_rng(4))
    description = describe(verdicts, species_on(best, SPECIES[5]))
    rows = {"".join(row["species"]): row for row in description["clades"]}
    assert (rows["AB"]["posterior"], rows["AC"]["posterior"], rows["DE"]["resampling"]) == (1, 0, 1)
    assert rows["AB"]["resampling"] == pytest.approx(0.625, abs=0.05)
    assert rows["AB"]["resampling"] + rows["AC"]["resampling"] == pytest.approx(1)
    assert rows["AB"]["branch"] in doubts(description)[0] and "root" not in doubts(description)[0]
