"""A reconciled gene tree, and one family's posterior over them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Floats, Indices, Singles


class Reconciled(NamedTuple):
    """A rooted binary gene tree with its history. The genes are the first nodes, in the family's
    order; the other nodes follow in no particular order."""

    parent: Indices  # [node] -1 at the root
    length: Singles  # [node] substitutions per site on the edge above; 0 at the root
    position: Indices  # [node] 2 * branch for a duplication, 2 * branch + 1 otherwise
    origin: int  # the branch at whose top the family started
    rate_class: int
    traits: Floats  # as many as the family has


class Sample(NamedTuple):
    """What a chain reports after a sweep."""

    tree: Reconciled
    speciation: Singles  # [node] its chance of being one, over all reconciliations of this tree
    log_posterior: float


Status = Literal["converged", "unconverged", "skipped"]
CERTAIN = 65535  # a stored probability of 1


@dataclass(frozen=True)
class FamilyPosterior:
    """All that a run keeps of a family. A skipped one has no draws and no pairs."""

    name: str
    genes: tuple[str, ...]  # those in the trees
    species: Indices  # [gene]
    status: Status
    reason: str
    draws: tuple[Reconciled, ...]  # draw i was made under the run's i-th stored global parameters
    orthology: NDArray[np.uint16]  # [chain, pair] over CERTAIN, pairs as in np.triu_indices(genes, 1)
    diagnostics: dict[str, float]
    empty_genes: tuple[str, ...] = ()  # had no residues, so are in no tree and get no calls
