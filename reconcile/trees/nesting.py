"""The order in which Newick writes a tree's labels and punctuation."""

import numpy as np

from reconcile.arrays import Indices
from reconcile.compiled import kernel

PUNCTUATION = ("(", ",", ")", ";")
_OPEN, _COMMA, _CLOSE, _END = range(-len(PUNCTUATION), 0)


@kernel
def nest(parent: Indices) -> Indices:
    """Indices into the nodes' labels, followed by `PUNCTUATION`. Sisters come in order of their numbers."""
    eldest, younger = np.full(len(parent), -1, np.int32), np.full(len(parent), -1, np.int32)
    node = -1
    for child in range(len(parent) - 1, -1, -1):
        if parent[child] < 0:
            node = child
        else:
            younger[child], eldest[parent[child]] = eldest[parent[child]], child
    pieces, count, descending = np.empty(3 * len(parent), np.int32), 0, True
    while node >= 0:
        if descending and eldest[node] >= 0:
            pieces[count], node = _OPEN, eldest[node]
            count += 1
        else:
            descending = younger[node] >= 0
            pieces[count] = node
            pieces[count + 1] = _COMMA if descending else _CLOSE if parent[node] >= 0 else _END
            node = younger[node] if descending else parent[node]
            count += 2
    return pieces[:count]
