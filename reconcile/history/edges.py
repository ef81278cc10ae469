"""An edge's density under `reconcile.model.clock`, as a ratio to the free law's."""

import math
from typing import NamedTuple

from reconcile.compiled import inline
from reconcile.history.prior import Prior
from reconcile.model.clock import BURST, SPANS

_LOG_BURST = math.log(BURST)
_LARGEST_LOG = 80.0  # of one ratio, so that a node's product of them stays finite


class Length(NamedTuple):
    value: float  # over the family's pace
    log: float
    burst: float  # the ratio of a burst of the free law


@inline
def measure(prior: Prior, value: float) -> Length:
    if prior.clock_weight == 0.0:
        return Length(value, 0.0, 0.0)
    log_ratio = min(value * (1.0 - 1.0 / BURST) / prior.free_length, _LARGEST_LOG)
    return Length(value, math.log(value), math.exp(log_ratio) / BURST)


@inline
def without_burst(length: Length) -> Length:
    return Length(length.value / BURST, length.log - _LOG_BURST, 0.0)


@inline
def clock_term(prior: Prior, foot: int, span: int, length: Length) -> float:
    """The clock's part of `steady_ratio`."""
    if prior.clock_weight == 0.0 or span >= SPANS:
        return 0.0
    law = prior.clock
    exponent = law[foot, span, 0] + law[foot, span, 1] * length.log + law[foot, span, 2] * length.value
    return math.exp(min(exponent, _LARGEST_LOG)) if exponent > -25.0 else 0.0


@inline
def steady_ratio(prior: Prior, foot: int, span: int, length: Length) -> float:
    """Of an edge that is no burst."""
    return 1.0 - prior.clock_weight + clock_term(prior, foot, span, length) if span < SPANS else 1.0


@inline
def burst_term(prior: Prior, foot: int, span: int, event: int, length: Length) -> float:
    """A burst's part of `edge_ratio`."""
    return prior.burst_share[event] * length.burst * steady_ratio(prior, foot, span, without_burst(length))


@inline
def edge_ratio(prior: Prior, foot: int, span: int, event: int, length: Length) -> float:
    """The `event` above the edge is 0 for a duplication and 1 for a speciation."""
    steady = (1.0 - prior.burst_share[event]) * steady_ratio(prior, foot, span, length)
    return steady + burst_term(prior, foot, span, event, length)
