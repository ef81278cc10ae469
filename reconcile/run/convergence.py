"""When the global parameters, and when a family, have been sampled enough."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Floats
from reconcile.model.reconciled import CERTAIN

FAMILY_ESS = 100  # over both chains, times the effort
FEWEST_ESS = 20  # at any effort: chains that never move would reach less
GLOBAL_ESS = 30  # over both chains, times the effort
GLOBAL_RHAT = 1.1  # its excess over 1 is divided by the root of the effort

# Variation below these cannot matter, so it need not be well mixed. They also let a constant trace pass,
# but only where both chains hold the same value.
LOG_POSTERIOR_VARIANCE = 0.5
DUPLICATIONS_VARIANCE = 0.01
PAIR_VARIANCE = 0.01  # a rare flip, seen by one chain only, is no disagreement
WIDEST_PAIR_GAP = 0.5  # however few the samples or many the pairs

_BLOCK = 1 << 20  # pairs at a time


class Verdict(NamedTuple):
    reason: str  # why it has not converged, or empty
    diagnostics: dict[str, Any]


def _wanted_ess(effort: float) -> float:
    return max(FAMILY_ESS * effort, FEWEST_ESS)


def _halves(chains: Floats) -> tuple[Floats, float, float]:
    """Each half of each chain less its mean, and the variances within and between those halves."""
    half = chains.shape[1] // 2
    halves = chains[:, -2 * half :].reshape(-1, half)
    means = halves.mean(axis=1, keepdims=True)
    centred = halves - means
    return centred, float(np.mean(centred**2)), float(means.var(ddof=1))


def rhat(chains: Floats) -> float:
    """The split R-hat of traces [chain, sweep]."""
    centred, within, between = _halves(chains)
    if np.ptp(chains) == 0:
        return 1.0
    length = centred.shape[1]
    return math.sqrt((within + between) / max(within * length / (length - 1), 1e-6 * between))


def effective_size(chains: Floats, negligible_variance: float = 0.0) -> float:
    """The effective sample size over all chains, by Geyer's initial monotone sequence on split chains."""
    if not np.isfinite(chains).all():
        return 0.0
    centred, within, between = _halves(chains)
    length, variance = centred.shape[1], within + between
    if np.ptp(chains) == 0 or variance == 0:
        return math.inf
    power = np.abs(np.fft.rfft(centred, 2 * length)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[: length - length % 2] / length
    paired = ((covariance + between) / variance).reshape(-1, 2).sum(axis=1)
    correlation_time = max(2 * np.minimum.accumulate(paired).clip(0).sum() - 1, 1.0)
    return float(centred.size / correlation_time * (1 + negligible_variance / variance))


def judge_genome(traces: Mapping[str, Floats], effort: float) -> Verdict:
    """`traces` holds each monitored parameter as [chain, round], after burn-in."""
    parameters = {
        name: {"rhat": rhat(trace), "ess": min(effective_size(trace), trace.size)}
        for name, trace in traces.items()
    }
    faults = [
        f"{name} has an R-hat of {found['rhat']:.2f} and an effective sample size of {found['ess']:.0f}"
        for name, found in parameters.items()
        if not (
            found["rhat"] <= 1 + (GLOBAL_RHAT - 1) / math.sqrt(effort) and found["ess"] >= GLOBAL_ESS * effort
        )
    ]
    return Verdict("; ".join(faults), parameters)


def judge_traces(log_posterior: Floats, duplications: Floats, effort: float) -> Verdict:
    """The cheap half of a family's rule. Both traces are [chain, sweep], after burn-in."""
    sizes = {
        "log posterior": effective_size(log_posterior, LOG_POSTERIOR_VARIANCE),
        "duplications": effective_size(duplications, DUPLICATIONS_VARIANCE),
    }
    wanted = _wanted_ess(effort)
    sizes = {name: min(size, log_posterior.size) for name, size in sizes.items()}
    faults = [
        f"the effective sample size of its {name} is {int(size)}, not {wanted:g}"
        for name, size in sizes.items()
        if size < wanted
    ]
    return Verdict("; ".join(faults), {f"ess_{name.replace(' ', '_')}": size for name, size in sizes.items()})


def judge_pairs(orthology: NDArray[np.uint16], genes: int, samples: int, effort: float) -> Verdict:
    """Whether two chains' pair probabilities, each from `samples`, agree within their Monte Carlo error.

    The error is that of the effective sample size asked for, and not the one seen: a chain that mixes
    badly must not widen its own tolerance. Pairs move in blocks, with the tree's nodes, so the allowance
    for looking at many of them grows with the genes.
    """
    allowed = 2 * math.log(20 * genes)  # a squared z-score
    per_chain = min(_wanted_ess(effort), samples) / 2
    gap = score = 0.0
    for start in range(0, orthology.shape[1], _BLOCK):
        first, second = orthology[:, start : start + _BLOCK] / CERTAIN
        mean, gaps = (first + second) / 2, np.abs(first - second)
        gap = max(gap, float(gaps.max()))
        score = max(score, float((gaps**2 / (mean * (1 - mean) + PAIR_VARIANCE)).max()) * per_chain / 2)
    differ = score > allowed or gap > WIDEST_PAIR_GAP
    reason = f"its chains differ by up to {gap:.2f} in a pair's probability" if differ else ""
    return Verdict(reason, {"largest_pair_gap": gap})
