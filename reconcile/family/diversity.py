"""A predictive check of the substitution model: how many different amino acids a column holds."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from reconcile.arrays import Masks
from reconcile.family.alignment_chain import AlignmentChain
from reconcile.model.parameters import COUNTED, Parameters
from reconcile.model.sequences import simulate_alignment


def diversity(
    chains: Sequence[AlignmentChain], draws: Sequence[Parameters], random: Generator
) -> dict[str, float]:
    """Sums over a protein's columns, as seen and in two replicates on each chain's tree.

    A replicate's column keeps its gaps and its rate category. Real gappy columns are the fast ones, and
    four rates suit a large family badly: neither is a fault of the amino acid model.
    """
    predicted = []
    for chain in (*chains, *chains):
        sites, parameters = chain.held.sites, draws[int(random.integers(len(draws)))]
        if parameters.scheme & COUNTED:
            parameters = parameters._replace(profiles=chain.held.letters.frequencies[None])
        residues, categories = sites.residues[:, sites.place], sites.category[sites.place]
        gaps = np.bitwise_count(residues) > 1
        replicate = simulate_alignment(
            "", chain.tree(), parameters, len(categories), random, gaps, categories
        )
        predicted.append(_distinct(replicate.residues))
    return {
        "columns": len(categories),
        "diversity": _distinct(residues),
        "predicted_diversity": float(np.mean(predicted)),
        "diversity_variance": float(np.var(predicted, ddof=1)) * (1.0 + 1.0 / len(predicted)),  # of the gap
    }


def _distinct(residues: Masks) -> int:
    known = residues * (np.bitwise_count(residues) == 1)
    return int(np.bitwise_count(np.bitwise_or.reduce(known, axis=0)).sum())
