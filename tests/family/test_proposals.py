from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chisquare

from reconcile.family.proposals import any_paralog


@pytest.mark.parametrize("nodes", [99, 699])
def test_each_paralog_is_as_likely_whether_it_is_guessed_or_listed(nodes):
    ancestor = np.arange(nodes) % (nodes // 20)  # in the giant, about a third are guessed
    guide = SimpleNamespace(sketch=SimpleNamespace(ancestor=ancestor, candidates=np.zeros(nodes, int)))
    tree, random = SimpleNamespace(parent=ancestor), np.random.default_rng(1)
    counts = Counter(any_paralog.py_func(guide, tree, 0, random) for _ in range(1000))
    assert counts.keys() == set(np.flatnonzero(ancestor == 0)[1:])
    assert chisquare(list(counts.values())).pvalue > 0.001
