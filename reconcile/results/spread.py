"""How much the families and branches vary, and how far the model shrinks each toward the genome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reconcile.arrays import Floats
from reconcile.results.tables import with_interval


@dataclass
class Spread:
    """Sums over units (families or branches) of one log value, in each draw."""

    units: int = 0
    total: Any = 0.0  # [draw]
    squares: Any = 0.0  # [draw]
    squared_means: float = 0.0

    def add(self, values: Floats) -> None:
        """One unit's [draw]."""
        self.units += 1
        self.total += values
        self.squares += values**2
        self.squared_means += float(values.mean()) ** 2

    def describe(self) -> dict[str, float] | None:
        """`sd` is among the units. `shrinkage` is the share of that variance which their posterior means
        lack: 0 where each unit's own data settle its value, and 1 where they say nothing."""
        if self.units < 2:
            return None
        mean = self.total / self.units
        variance = np.maximum(self.squares / self.units - mean**2, 0.0)
        if variance.mean() < 1e-10:
            return None
        kept = (self.squared_means / self.units - mean.mean() ** 2) / variance.mean()
        sd = {name: float(value) for name, value in with_interval("sd", np.sqrt(variance)).items()}
        return {**sd, "shrinkage": float(np.clip(1.0 - kept, 0.0, 1.0))}
