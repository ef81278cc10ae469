"""The forks that may resolve a polytomy, whose *arms* are the clades that meet at it.

A small polytomy gets all of its resolutions. A large one has too many, and gets a few *guides* that
follow the species tree, with every tree near them.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from math import prod

import numpy as np

from reconcile.arrays import Floats, Indices
from reconcile.trees.forks import Codes, read_forks
from reconcile.trees.species import SpeciesTree

MAX_ENUMERATED = 7  # arms: 301 forks
_GUIDES = 12
_GUIDED_ARMS = 600  # fewer guides where they would hold more arms than this in all


def polytomies(
    parent: Indices, genes: Codes, gene_species: Indices, species: SpeciesTree
) -> Iterator[tuple[Codes, Indices]]:
    """The arms, in order, of each node that has more than three, and each arm's species branch."""
    below, degree, _ = read_forks(parent[None], genes)
    children: dict[int, list[int]] = {node: [] for node in np.flatnonzero(degree > 3).tolist()}
    if not children:
        return
    for child, above in enumerate(parent.tolist()):
        if above in children:
            children[above].append(child)
    inside, beyond = _common_ancestors(parent, gene_species, species)
    others = genes.sum() - below[0]
    for node, members in children.items():
        arms = np.append(below[0, members], others[node])
        branches = np.array([*(inside[child] for child in members), beyond[node]], np.int32)
        order = np.argsort(arms[: degree[0, node]])  # the root has no arm above it
        yield arms[order], branches[order]


def all_forks(arms: Codes) -> Codes:
    """Every way to part `arms[..., arm]` in three."""
    return np.einsum("fsa,...a->...fs", _partitions(arms.shape[-1]), arms).reshape(-1, 3)


@cache
def fork_shares(arms: int) -> Floats:
    """The share of a polytomy's resolutions that has each of `all_forks`."""
    rooted = np.array([prod(range(1, 2 * size - 2, 2)) for size in range(arms)], np.float64)
    return rooted[_partitions(arms).sum(axis=2)].prod(axis=1) / rooted[arms - 1]


@cache
def _partitions(arms: int) -> Codes:
    """[fork, side, arm] 1 where the arm lies on that side."""
    sides = [row for row in product(range(3), repeat=arms) if list(dict.fromkeys(row)) == [0, 1, 2]]
    return (np.array(sides)[:, None, :] == np.arange(3)[:, None]).astype(np.uint64)


def nearby_forks(forks: Codes, everything: Codes, firm: Codes, reach: int) -> Codes:
    """The forks of every tree that differs from a binary one in `reach` (1 or 2) adjacent edges,
    and keeps the edges of the `firm` clades."""
    sides = forks.ravel()
    order = np.argsort(sides)
    facing = order[np.searchsorted(sides, everything - sides, sorter=order) % len(sides)]
    inner = (sides[facing] == everything - sides) & ~np.isin(sides, np.append(firm, everything - firm))
    others = np.stack([np.roll(forks, -1, axis=1).ravel(), np.roll(forks, -2, axis=1).ravel()], axis=1)
    halves = others[facing]  # into which a side falls beyond its edge
    found = [forks, all_forks(np.hstack([halves, others])[inner & (sides < sides[facing])])]
    if reach > 1:
        following = np.roll(np.arange(len(sides)).reshape(-1, 3), -1, axis=1).ravel()
        arms = np.hstack([halves, halves[following], others[:, 1:]])
        found.append(all_forks(arms[inner & inner[following]]))
    return np.concatenate(found)


def _common_ancestors(
    parent: Indices, gene_species: Indices, species: SpeciesTree
) -> tuple[list[int], list[int]]:
    """The last common species ancestor of the genes below each node, and of all the other genes."""

    def join(first: int, second: int) -> int:
        return int(species.common_ancestor[first, second]) if min(first, second) >= 0 else max(first, second)

    edges = [(node, above) for node, above in enumerate(parent.tolist()) if above >= 0]
    below = [*gene_species.tolist(), *[-1] * (len(parent) - len(gene_species))]
    beyond, later = [-1] * len(parent), [-1] * len(parent)
    for node, above in edges:
        beyond[node] = below[above]  # so far, its earlier sisters
        below[above] = join(below[above], below[node])
    for node, above in reversed(edges):
        beyond[node] = join(join(beyond[node], later[above]), beyond[above])
        later[above] = join(later[above], below[node])
    return below, beyond


def guide_forks(arms: Codes, branches: Indices, species: SpeciesTree) -> list[Codes]:
    """Resolutions that join the arms as the species tree does, given each arm's species `branches`.

    Arms of one branch are joined to each other in half of the guides, as young duplications would have
    it, and dealt out to copies of the species tree in the others. Ties fall at random.
    """
    random = np.random.default_rng(arms[:2])
    place = _postorder(species)[branches]
    guides = []
    for guide in range(np.clip(_GUIDED_ARMS // len(arms), 2, _GUIDES)):
        order = np.argsort(place + random.random(len(arms)))
        copy = (np.arange(len(arms)) - np.searchsorted(place[order], place[order])) * (guide % 2)
        order, copy = order[np.argsort(copy, kind="stable")], np.sort(copy)
        depth = species.depth[species.common_ancestor[branches[order[:-1]], branches[order[1:]]]]
        closeness = np.where(copy[:-1] == copy[1:], depth, -1) + random.random(len(depth))
        guides.append(read_forks(_join_neighbours(closeness)[None], arms[order])[2])
    return guides


def _postorder(species: SpeciesTree) -> Indices:
    """Each branch's place in an order that keeps every species clade together."""
    place, waiting = np.empty_like(species.parent), [len(species.parent) - 1]
    for rank in reversed(range(len(place))):
        branch = waiting.pop()
        place[branch] = rank
        waiting += [child for child in species.children[branch].tolist() if child >= 0]
    return place


def _join_neighbours(closeness: Floats) -> Indices:
    """The tree that joins a row of arms across the gaps between them, the closest first."""
    arms = len(closeness) + 1
    parent = [-1] * (2 * arms - 1)
    top, other_end = list(range(arms)), list(range(arms))  # of the joined run that ends at an arm
    for node, gap in enumerate(np.argsort(-closeness).tolist(), arms):
        first, last = other_end[gap], other_end[gap + 1]
        parent[top[gap]] = parent[top[gap + 1]] = node
        top[first] = top[last] = node
        other_end[first], other_end[last] = last, first
    return np.array(parent, np.int32)
