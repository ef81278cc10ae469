from collections import Counter

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import chi2_contingency, chisquare

from reconcile.errors import InputError
from reconcile.inputs.settings import ModelSettings, SimulateSettings
from reconcile.inputs.study import Observed
from reconcile.model.reconciled import Reconciled
from reconcile.model.scenario import scenario_parameters
from reconcile.model.sequences import simulate_alignment
from reconcile.model.substitution import rate_matrix
from reconcile.trees.species import species_tree
from tests.genome.studies import families
from tests.support import slow
from tests.support.birth_death import live_and_die

SPECIES = species_tree([3, 3, 4, 4, -1], [0.6, 0.6, 1.0, 0.4, 0.0])
MISSING = np.array([0.0, 0.3, 0.1])


def parameters_for(observed, **scenario):
    levels, random = ModelSettings(family_rates=False), np.random.default_rng(0)
    return scenario_parameters(SPECIES, MISSING, observed, levels, SimulateSettings(**scenario), random)


def nested(tree):
    below = [[] for _ in tree.parent]
    for node, (parent, position) in enumerate(zip(tree.parent.tolist(), tree.position.tolist(), strict=True)):
        nest = (position, *sorted(below[node]))
        below[parent].append(nest)
    return nest


def genes_of(nest):
    return [gene for child in nest[1:] for gene in genes_of(child)] or [nest[0]]


def test_histories_have_the_law_of_the_plain_process():
    observed, random = Observed(3, 2, 6), np.random.default_rng(1)
    parameters = parameters_for(
        observed, duplications=0.7, losses=0.6, stem_duplications=0.3, late_origins=0.5
    )
    fast = Counter(
        (tree.origin, nested(tree)) for tree in families(SPECIES, parameters, observed, 20_000, random)
    )
    slow = Counter()
    for origin in random.choice(5, 60_000, p=parameters.origin).tolist():
        nest = live_and_die(SPECIES, MISSING, parameters.duplication, parameters.loss, origin, random)
        if nest and 3 <= len(genes_of(nest)) <= 6 and len(set(genes_of(nest))) >= 2:
            slow[origin, nest] += 1
    table = np.array([(fast[key], slow[key]) for key in fast | slow])
    common = table.sum(axis=1) >= 20
    assert common.sum() > 100
    assert chi2_contingency([*table[common], table[~common].sum(axis=0)]).pvalue > 1e-3


def test_edges_follow_the_clock():
    observed, random = Observed(3, 3, 3), np.random.default_rng(2)
    parameters = parameters_for(observed, duplications=0, losses=0, stem_duplications=0)
    trees = families(
        SPECIES, parameters._replace(clock_weight=1.0, burst_share=np.zeros(2)), observed, 3000, random
    )
    lengths = np.array([tree.length[:4] / np.exp(tree.traits[0]) for tree in trees])
    assert lengths.mean(axis=0) == pytest.approx(parameters.clock_length[:4], rel=0.03)
    assert lengths.mean(axis=0) ** 2 / lengths.var(axis=0) == pytest.approx(parameters.clock_shape, rel=0.1)


@pytest.mark.parametrize(("traits", "profiles"), [(10, 1), (30, 1), (2, 1), (2, 2)])
def test_sequences_follow_the_substitution_model(traits, profiles):
    random, states = np.random.default_rng(3), 20 if traits == 2 else 4
    parameters = slow.random_parameters(SPECIES, random)
    if profiles > 1:
        mixed = (parameters.profiles + random.dirichlet(np.ones(20), 2)) / 2
        parameters = parameters._replace(profiles=mixed, profile_weight=np.array([0.3, 0.7]))
    values = random.normal(0, 0.5, traits)
    tree = Reconciled(np.int32([2, 2, -1]), np.float32([0.3, 0.9, 0]), np.int32([1, 3, 7]), 4, 0, values)
    first, second = np.log2(simulate_alignment("F", tree, parameters, 99_999, random).residues).astype(int)
    joint = np.array(
        [
            frequencies[:, None]
            * sum(expm(1.2 * rate * rate_matrix(exchanges, frequencies)) for rate in rates)
            for exchanges, frequencies, rates in slow.part_models(values, parameters)
        ]
    )
    joint = joint if states == 4 else np.tensordot(parameters.profile_weight, joint, 1)[None]
    counts = np.bincount((np.arange(len(first)) % len(joint) * states + first) * states + second)
    assert chisquare(counts, joint.ravel() * (counts.sum() / joint.sum())).pvalue > 1e-3


def test_a_filter_that_nothing_passes_is_refused():
    observed = Observed(50, 1, 60)
    with pytest.raises(InputError, match="hardly any family has 50 to 60 genes"):
        families(SPECIES, parameters_for(observed, duplications=0.01), observed, 1, np.random.default_rng(4))
