"""Each pair's chance of being orthologs: that of a speciation at its last common ancestor, averaged."""

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Indices, Singles
from reconcile.compiled import kernel
from reconcile.model.reconciled import CERTAIN

_ROWS = 16  # genes that are done together, so that a giant's samples are read from memory less often


def pair_probabilities(parents: NDArray, speciation: NDArray, weights: NDArray) -> NDArray[np.uint16]:
    """From samples as [sample, node], to pairs in the order of `np.triu_indices`, over `CERTAIN`."""
    samples, genes = len(parents), (parents.shape[1] + 1) // 2
    line = np.empty((samples, 3, genes), np.int32)
    chances = np.empty((samples, genes), np.float32)
    shares = speciation * (CERTAIN * weights / weights.sum()).astype(np.float32)[:, None]
    _lay_out(parents.astype(np.int32), shares, np.empty((3, 2 * genes), np.int32), line, chances)
    pairs = np.empty(genes * (genes - 1) // 2, np.uint16)
    _sum_pairs(line, chances, np.empty((_ROWS, genes)), pairs)
    return pairs


_GENE, _PLACE, _DEPTH = 0, 1, 2


@kernel
def _lay_out(parents: Indices, shares: Singles, scratch: Indices, line: Indices, chances: Singles) -> None:
    """Put each tree's genes in a line. Between two neighbours stands one node, with a depth and a chance,
    and the last common ancestor of any two genes is the shallowest node between them."""
    genes = chances.shape[1]
    left, right, depth = scratch[0], scratch[1], scratch[2]
    for sample in range(len(parents)):
        parent = parents[sample]
        node = 0
        for child in range(len(parent)):
            left[child] = -1
        for child in range(len(parent)):
            if parent[child] < 0:
                node = child
            elif left[parent[child]] < 0:
                left[parent[child]] = child
            else:
                right[parent[child]] = child
        depth[node] = 0
        for place in range(genes):
            while node >= genes:
                depth[left[node]] = depth[right[node]] = depth[node] + 1
                node = left[node]
            line[sample, _GENE, place] = node
            line[sample, _PLACE, node] = place
            if place < genes - 1:
                while right[parent[node]] == node:
                    node = parent[node]
                line[sample, _DEPTH, place] = depth[parent[node]]
                chances[sample, place] = shares[sample, parent[node]]
                node = right[parent[node]]


@kernel
def _sum_pairs(line: Indices, chances: Singles, rows: NDArray[np.float64], pairs: NDArray[np.uint16]) -> None:
    genes = chances.shape[1]
    pair = 0
    for first in range(0, genes, _ROWS):
        count = min(_ROWS, genes - first)
        for row in range(count):
            for other in range(genes):
                rows[row, other] = 0.0
        for sample in range(len(line)):
            gene_at, depth, chance = line[sample, _GENE], line[sample, _DEPTH], chances[sample]
            for row in range(count):
                sums, place = rows[row], line[sample, _PLACE, first + row]
                shallowest, value = genes, 0.0
                for gap in range(place, genes - 1):
                    if depth[gap] < shallowest:
                        shallowest, value = depth[gap], chance[gap]
                    sums[np.uint32(gene_at[gap + 1])] += value
                shallowest = genes
                for gap in range(place - 1, -1, -1):
                    if depth[gap] < shallowest:
                        shallowest, value = depth[gap], chance[gap]
                    sums[np.uint32(gene_at[gap])] += value
        for row in range(count):
            for other in range(first + row + 1, genes):
                pairs[pair] = min(rows[row, other] + 0.5, CERTAIN)
                pair += 1
