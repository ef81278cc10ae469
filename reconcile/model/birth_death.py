"""The linear birth-death process along the species tree, reduced to a factor for each event.

Up to a factor that depends only on each species' gene count, a reconciled tree has probability

    origin · Π_branches entry^N · duplication^D · extinction^L · Π_duplications 1 / m

with N, D and L as in `Statistics`, and m the duplications on the same branch in the node's subtree,
itself included.
"""

import math

from reconcile.compiled import inline

_TINY = 1e-100  # keeps every logarithm finite


@inline
def branch_factors(births: float, deaths: float, doomed: float) -> tuple[float, float, float]:
    """Return a branch's (entry, duplication, extinction) factors: p, 2q and E.

    `births` and `deaths` are rates times duration. `doomed` is the chance that a copy at the
    branch's bottom leaves no observed gene.
    """
    # With g = expm1(a - b) / (a - b), every term below is the textbook one times 1 + a g, which
    # leaves no difference of nearly equal numbers.
    net = min(births - deaths, 200.0)
    growth = math.expm1(net) / net if abs(net) > 1e-12 else 1.0
    seen = 1.0 - doomed
    scale = 1.0 / (1.0 + births * growth * seen)
    entry = math.exp(net) * scale * scale
    duplication = 2.0 * births * growth * scale
    extinction = (doomed + deaths * growth * seen) * scale
    return max(entry, _TINY), max(duplication, _TINY), max(extinction, _TINY)
