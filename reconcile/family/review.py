"""A review of what a family's chains have seen, from which they plan their leaps.

Chains that start alike can miss the same mode, and then agree. So some reviews send out *scouts*: copies of
a chain that are driven off and left to settle. Their trees only join the atlas, so they may be biased.
"""

import copy
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.leaps.atlas import key_clades
from reconcile.family.leaps.ensemble import PROBES
from reconcile.family.leaps.plan import BATCHES, plan_leaps
from reconcile.history.prior import LOG_DUPLICATION, LOG_EXTINCTION, Prior

_MOST_NODES = 1000  # beyond that there are too many slow patches for leaps to matter
_DRIVEN, _SETTLING, _KEPT = 6, 6, 12  # a scout's sweeps
_DRIVES = -1, -1, 1  # to fewer events or to more. Chains start from the sequences, and miss the former more.
_RARE = 0.02  # of the samples: a clade that is as good as unseen


def review(
    chains: Sequence[AlignmentChain], prior: Prior, samples: NDArray, sweeps: int, random: Generator | None
) -> None:
    """`samples` has each chain's in turn, which stand for so many `sweeps`. With `random`, scouts go out."""
    held, usable = chains[0].held, samples[samples["length"].any(axis=1)]  # a lower effort left no lengths
    leaping = None
    if 3 < len(held.history.position) <= _MOST_NODES and len(held.sites.place) and len(usable) >= PROBES:
        found = [usable]
        if random is not None:
            keys, counts = np.unique(key_clades(usable["parent"]), return_counts=True)
            for number, drive in enumerate(_DRIVES):
                trees = _scout(
                    chains[number % len(chains)],
                    prior,
                    drive,
                    keys[counts > _RARE * len(usable)],
                    usable[:_KEPT].copy(),
                    random,
                )
                found.append(np.resize(trees, len(usable) // BATCHES * bool(len(trees))))
        leaping = plan_leaps(held, prior, np.concatenate(found), sweeps * len(usable) // len(samples))
    for chain in chains:
        chain.leaping = leaping


def _scout(
    chain: AlignmentChain, prior: Prior, drive: int, seen: NDArray, trees: NDArray, random: Generator
) -> NDArray:
    """Fill and return `trees` if the scout holds on to an unseen clade, and else return none of them."""
    chain = copy.copy(chain)
    chain.held, chain.leaping = copy.deepcopy(chain.held), None
    tilt = (
        1e3
        * drive
        * (prior.events[:, :, LOG_DUPLICATION] + 2 * prior.events[:, :, LOG_EXTINCTION]).sum(axis=1)
    )
    driving = prior._replace(class_log_weight=tilt - tilt.max(), clock_weight=0.0)
    for sweep in range(_DRIVEN + _SETTLING):
        chain.sweep(driving if sweep < _DRIVEN else prior, random)
    lasting = np.setdiff1d(key_clades(chain.tree().parent[None]), seen)
    for sweep in range(_KEPT):
        if not len(lasting):
            return trees[:0]
        tree, speciation, _ = chain.sweep(prior, random)
        trees["parent"][sweep], trees["length"][sweep] = tree.parent, tree.length
        trees["speciation"][sweep] = speciation
        if sweep < _KEPT // 2:
            lasting = np.intersect1d(lasting, key_clades(tree.parent[None]))
    return trees
