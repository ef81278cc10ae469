"""Sharing out work of known cost."""

import heapq
from collections.abc import Sequence


def partition(costs: Sequence[float], parts: int) -> list[list[int]]:
    """Give each item, the costliest first, to the part with the least so far. Returns each part's items."""
    loads = [(0.0, part) for part in range(parts)]
    shares: list[list[int]] = [[] for _ in range(parts)]
    for item in sorted(range(len(costs)), key=lambda item: -costs[item]):
        load, part = loads[0]
        shares[part].append(item)
        heapq.heapreplace(loads, (load + costs[item], part))
    return shares
