import numpy as np
import pytest
from scipy.special import softmax

from reconcile.family.allocations import update_columns
from reconcile.family.state import borrow_workspace, room_for
from reconcile.history.prior import build_prior
from reconcile.model.parameters import GAMMA, MIXED
from reconcile.sequences.likelihood import reset_partials
from tests.sequences.test_likelihood import started
from tests.support import slow

DRAWS = 20_000


@pytest.mark.parametrize("scheme", [GAMMA, GAMMA | MIXED])
def test_columns_take_each_profile_and_category_as_often_as_they_should(scheme):
    family, residues, parameters, random = started(7, 40, 20, scheme, profiles=4)
    tree, sites, prior = family.history.tree, family.sites, build_prior(slow.THREE_SPECIES, parameters)
    models = slow.part_models(family.history.traits, parameters)
    logs = np.array(
        [slow.site_log_likelihoods(tree.parent, tree.length, residues, *model) for model in models]
    )
    exact = softmax(logs + np.log(parameters.profile_weight)[:, None, None], axis=(0, 1))

    partials, columns = borrow_workspace(room_for(family)).partials, np.arange(len(sites.place))
    counts = np.zeros(exact.shape)
    for _ in range(DRAWS):
        reset_partials(partials, sites, tree)
        update_columns(family, partials, prior, np.empty(len(columns)), random)
        counts[sites.part, sites.category[sites.place], columns] += 1
    assert np.abs(counts / DRAWS - exact).sum(axis=(0, 1)).mean() / 2 < 0.02
