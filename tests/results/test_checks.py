import numpy as np
import pytest

from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed
from reconcile.model.reconciled import FamilyPosterior
from reconcile.model.scenario import scenario_parameters
from reconcile.results.checks import PredictiveChecks
from reconcile.results.family_law import family_law
from reconcile.trees.yule import yule_species
from tests.genome.studies import families

SPECIES, OBSERVED = yule_species(8, np.random.default_rng(0)), Observed(4, 1, 100)


def model(species=SPECIES, observed=OBSERVED, **scenario):
    missing, random = np.zeros(len(species.tips)), np.random.default_rng(1)
    return scenario_parameters(
        species.tree, missing, observed, ModelSettings(), SimulateSettings(**scenario), random
    )


def checked(trees, fitted, species=SPECIES, observed=OBSERVED):
    checks = PredictiveChecks(species, [fitted] * 10, observed, 1)
    for tree in trees:
        genes = ("gene",) * ((len(tree.parent) + 1) // 2)
        checks.add(FamilyPosterior("F", genes, np.zeros(0), "converged", "", (tree,), np.zeros(0), {}))
    return {check["name"]: check for check in checks.summary()}


def failures(truth, observed=OBSERVED, seed=2):
    checks = checked(families(SPECIES.tree, truth, observed, 400, np.random.default_rng(seed)), model())
    return {name: check for name, check in checks.items() if not check["passed"]}


def test_the_figures_equal_plain_counts():
    species, observed = yule_species(70, np.random.default_rng(0)), Observed(4, 1, 1000)
    truth = model(species, observed, duplications=1.0, losses=2.0)
    trees = families(species.tree, truth, observed, 80, np.random.default_rng(2))
    copies, disjoint = [], np.zeros(139)
    for tree in trees:
        genes = (len(tree.parent) + 1) // 2
        copies.append(np.bincount(tree.position[:genes] >> 1, minlength=70))
        below = [{position >> 1} for position in tree.position[:genes]]
        for node in range(genes, len(tree.parent)):
            left, right = (below[child] for child in np.flatnonzero(tree.parent == node))
            below.append(left | right)
            disjoint[tree.position[node] >> 1] += tree.position[node] % 2 == 0 and not left & right
    checks, copies = checked(trees, truth, species, observed), np.array(copies)
    sizes = [[int(end) for end in label.split("-")] for label in checks["family_sizes"]["labels"]]
    expected = {
        "family_sizes": [np.mean((ends[0] <= copies.sum(1)) & (copies.sum(1) <= ends[-1])) for ends in sizes],
        "absent_species": (copies == 0).mean(axis=0),
        "multiple_copies": (copies > 1).mean(axis=0),
        "disjoint_duplications": disjoint / 80,
    }
    assert disjoint.sum() > 10
    for name, values in expected.items():
        assert checks[name]["observed"] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_true_model_passes(seed):
    assert not failures(model(), seed=seed)


def test_an_event_too_rare_for_the_simulation_raises_no_alarm_in_a_far_larger_study():
    species, observed = yule_species(30, np.random.default_rng(0)), Observed(4, 1, 1000)
    truth = model(species, observed)
    trees = families(species.tree, truth, observed, 20_000, np.random.default_rng(2))
    check = checked(trees, truth, species, observed)["disjoint_duplications"]
    assert max(np.array(check["observed"])[np.array(check["expected"]) == 0]) * len(trees) > 5
    assert check["passed"]


def test_an_undeclared_filter_shows_in_the_sizes():
    assert "under `observed`" in failures(model(), Observed(9, 1, 100))["family_sizes"]["message"]


def test_an_incomplete_genome_is_named():
    assert failures(model()._replace(missing=0.4 * np.eye(8)[2]))["absent_species"]["flagged"] == ["S3"]


def test_a_branch_with_too_many_disjoint_duplications_is_named():
    branch = int(SPECIES.tree.parent[0])
    duplication, loss = model().duplication.copy(), model().loss.copy()
    duplication[branch], loss[SPECIES.tree.children[branch]] = 1.0, 1.0
    found = failures(model()._replace(duplication=duplication, loss=loss))["disjoint_duplications"]
    assert f"above {SPECIES.names[branch]} (" in found["message"]


def test_the_law_over_all_families_undoes_the_filter():
    truth = model(losses=1.0)
    chance = np.exp(truth.class_log_pass)
    seen = truth._replace(class_weight=truth.class_weight * chance / (truth.class_weight @ chance))
    law = family_law([seen, seen])["loss"]
    assert law["all"] == pytest.approx(truth.class_weight.reshape(-1, len(law["multiplier"])).sum(axis=0))
    assert law["observed"][-1] < 0.5 * law["all"][-1]


def test_a_filter_too_strict_to_correct_for_is_named():
    observed = Observed(8, 8, 8)
    fitted = scenario_parameters(
        SPECIES.tree, np.full(8, 0.9), observed, ModelSettings(), SimulateSettings(), np.random.default_rng(1)
    )
    (check,) = checked([], fitted, observed=observed).values()
    assert not check["passed"]
    assert "So strict a filter" in check["message"]
