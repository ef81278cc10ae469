"""A predictive check of the substitution model: how many different amino acids a column holds."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Indices, Masks
from reconcile.inputs.families import Alignment
from reconcile.model.parameters import COUNTED, Parameters
from reconcile.model.reconciled import Reconciled
from reconcile.model.sequences import simulate_alignment
from reconcile.model.substitution import CATEGORIES, counted_frequencies

_REPLICATES = 3


def diversity(
    alignment: Alignment,
    categories: Indices,
    trees: Sequence[Reconciled],
    draws: Sequence[Parameters],
    random: Generator,
) -> dict[str, float]:
    """Sums over a family's columns, as seen and in replicates with the same gaps on its sampled trees.

    Replicates have the rates of the chains' `categories`. Four rates fit a large family by stretching its
    tree and leaving the fastest half empty, which is no fault of the amino acid model.
    """
    counts = np.bincount(categories, minlength=CATEGORIES) + 1.0
    gaps = np.bitwise_count(alignment.residues) > 1
    gaps = gaps[:, (~gaps).sum(axis=0) > 1]
    predicted = []
    for draw in random.choice(len(trees), _REPLICATES, replace=False):
        parameters = draws[draw]
        if parameters.scheme & COUNTED:
            parameters = parameters._replace(profiles=counted_frequencies(alignment.residues, 20)[None])
        replicate = simulate_alignment(
            "", trees[draw], parameters, gaps.shape[1], random, gaps, counts / counts.sum()
        )
        predicted.append(_distinct(replicate.residues))
    return {
        "columns": gaps.shape[1],
        "diversity": _distinct(alignment.residues),
        "predicted_diversity": float(np.mean(predicted)),
        "predicted_diversity_variance": float(np.var(predicted, ddof=1)),
    }


def _distinct(residues: Masks) -> int:
    """Over the columns that have two residues or more."""
    known = np.bitwise_count(residues) == 1
    return int(np.bitwise_count(np.bitwise_or.reduce(residues * known, axis=0))[known.sum(axis=0) > 1].sum())
