"""The events that a reconciled tree shows on each species branch."""

from reconcile.arrays import Counts, Indices
from reconcile.compiled import lean
from reconcile.trees.species import SpeciesTree

ENTRIES, DUPLICATIONS, LOSSES = 0, 1, 2  # N, D and L of `Statistics`


@lean
def count_events(
    species: SpeciesTree, parent: Indices, position: Indices, origin: int, counts: Counts
) -> None:
    """Add one tree's events to `counts[event, branch]`."""
    counts[ENTRIES, origin] += 1
    for node in range(len(parent)):
        branch = position[node] >> 1
        counts[DUPLICATIONS, branch] += 1 - (position[node] & 1)
        upper = 2 * origin if parent[node] < 0 else position[parent[node]]
        while branch != upper >> 1:
            counts[ENTRIES, branch] += 1
            above = species.parent[branch]
            if upper != 2 * above + 1:  # a speciation that the tree does not show
                counts[LOSSES, species.sister[branch]] += 1
            branch = above
