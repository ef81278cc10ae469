"""One reconciled tree that stands for a family's posterior."""

from typing import NamedTuple

import numpy as np

from reconcile.arrays import Counts, Floats, Indices
from reconcile.model.reconciled import Reconciled
from reconcile.results.clade_kernels import best_splits, number_distinct
from reconcile.results.draws import Draws
from reconcile.trees.species import SpeciesTree


class SummaryTree(NamedTuple):
    tree: Reconciled  # children come before parents; lengths are means over the draws with that clade
    support: Floats  # [node] its clade's posterior probability
    duplication: Floats  # [node] its chance of being one, given its clade and its two parts


def summary_tree(draws: Draws) -> SummaryTree:
    """The tree of highest summed clade probability, among all that the sampled splits can build."""
    genes, nodes = draws.genes, draws.parent.shape[1]
    example, clade = number_distinct(draws.keys.ravel())
    seen = np.bincount(clade)
    probability = seen / len(draws)
    length = np.bincount(clade, draws.length.ravel()) / seen
    size = draws.sizes.ravel()[example]
    clade = clade.reshape(-1, nodes)

    splits, split_of = _sampled_splits(draws, clade, size)
    best = best_splits(splits, probability)
    chosen = [int(size.argmax())]
    for member in chosen:  # grows as it is read
        if best[member] >= 0:
            chosen += splits[best[member], 1:].tolist()
    inner = np.array([member for member in reversed(chosen) if best[member] >= 0], np.int64)
    clades = np.concatenate([clade[0, :genes], inner])
    node_of = np.empty(len(seen), np.int64)
    node_of[clades] = np.arange(nodes)
    children = node_of[splits[best[inner], 1:]]
    parent = np.full(nodes, -1, np.int32)
    parent[children] = np.arange(genes, nodes)[:, None]

    sampled = draws.position[:, genes:].ravel()
    times = np.bincount(split_of)
    duplication = np.bincount(split_of, 1 - (sampled & 1)) / times
    # A clade's possible positions lie on one path to the root, and `position ^ 1` rises along it.
    heights = np.sort(split_of << 32 | sampled ^ 1) & 0xFFFFFFFF
    median = heights[times.cumsum() - times + (times - 1) // 2] ^ 1
    position = _consistent(
        draws.species, children, [*draws.position[0, :genes].tolist(), *median[best[inner]].tolist()]
    )
    origin = max(int(np.sort(draws.origin)[(len(draws) - 1) // 2]), int(position[-1]) >> 1)
    rate_class = int(np.bincount(draws.rate_class).argmax())
    tree = Reconciled(parent, length[clades].astype(np.float32), position, origin, rate_class, np.empty(0))
    return SummaryTree(tree, probability[clades], np.concatenate([np.zeros(genes), duplication[best[inner]]]))


def _sampled_splits(draws: Draws, clade: Counts, size: Counts) -> tuple[Counts, Counts]:
    """The distinct rows of (clade, part, part), smaller clades first, and each inner node's row."""
    by_parent = np.argsort(draws.parent, axis=1)[:, 1:]  # the root sorts first, then sisters side by side
    parts = np.take_along_axis(clade, by_parent, axis=1)
    left, right = parts[:, ::2].ravel(), parts[:, 1::2].ravel()
    whole, first, second = clade[:, draws.genes :].ravel(), np.minimum(left, right), np.maximum(left, right)
    example, split_of = number_distinct(draws.keys[:, draws.genes :].ravel() + first)
    order = np.argsort(size[whole[example]], kind="stable")
    example = example[order]
    return np.stack([whole[example], first[example], second[example]], axis=1), np.argsort(order)[split_of]


def _consistent(species: SpeciesTree, children: Counts, position: list[int]) -> Indices:
    """Raise any node that its children's positions leave no room for to a duplication above them."""
    for node, pair in enumerate(children.tolist(), start=len(children) + 1):
        left, right = (position[child] >> 1 for child in pair)
        ancestor = int(species.common_ancestor[left, right])
        lowest = 2 * ancestor + (ancestor not in (left, right))
        position[node] = max(position[node] ^ 1, lowest ^ 1) ^ 1
    return np.array(position, np.int32)
