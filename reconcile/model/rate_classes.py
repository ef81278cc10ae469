"""The grid of rate classes, and the laws over it."""

import numpy as np
from scipy.special import ndtr

from reconcile.arrays import Floats

_STEP = 0.7
LOG_DUPLICATION_GRID = _STEP * np.arange(-3.0, 4.0)
LOG_LOSS_GRID = _STEP * np.arange(-2.0, 3.0)
_STRAYS = 1e-3  # the share of the log-normal law that is spread evenly, so that no class is out of reach


def class_multipliers(family_rates: bool) -> Floats:
    """[class, (duplication, loss)]. The loss multiplier changes fastest."""
    if not family_rates:
        return np.ones((1, 2))
    grid = np.meshgrid(LOG_DUPLICATION_GRID, LOG_LOSS_GRID, indexing="ij")
    return np.exp(np.stack(grid, axis=-1).reshape(-1, 2))


def log_normal_weights(sds: Floats, strays: float = _STRAYS) -> Floats:
    """Independent normal laws with `sds[..., (duplication, loss)]`, rounded to the grid: [..., class]."""
    duplication = _rounded_normal(LOG_DUPLICATION_GRID, sds[..., 0])
    loss = _rounded_normal(LOG_LOSS_GRID, sds[..., 1])
    weights = (duplication[..., :, None] * loss[..., None, :]).reshape(*sds.shape[:-1], -1)
    return (1.0 - strays) * weights + strays / weights.shape[-1]


def _rounded_normal(grid: Floats, sd: Floats) -> Floats:
    bounds = np.append(grid, np.inf) - _STEP / 2
    bounds[0] = -np.inf
    below = ndtr(bounds / sd[..., None])
    return below[..., 1:] - below[..., :-1]
