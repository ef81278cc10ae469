"""Small charts, worked out as SVG coordinates for a template to print."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reconcile.arrays import Floats

LEFT, RIGHT, TOP, BOTTOM = 52.0, 308.0, 8.0, 150.0  # of the plot, in a view of 320 by 190
_NAMED = 33


class Series(NamedTuple):
    kind: Literal["line", "dots", "band", "ranges"]
    style: str  # a class of the style sheet
    label: str
    x: ArrayLike
    y: ArrayLike
    high: ArrayLike | None = None  # for a band or ranges, whose `y` is the lower end


def short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


class Axis:
    def __init__(self, values: Floats, start: float, end: float, log: bool = False) -> None:
        self.log, self.start, self.end = log, start, end
        values = self._scaled(values)
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
        self.low, self.high = low if low == 0.0 and not log else low - margin, high + margin

    def _scaled(self, values: ArrayLike) -> Floats:
        array = np.asarray(values, float)
        return np.log10(np.where(array > 0, array, np.nan)) if self.log else array

    def place(self, values: ArrayLike) -> list[float]:
        share = np.nan_to_num((self._scaled(values) - self.low) / (self.high - self.low)).clip(0, 1)
        return (self.start + share * (self.end - self.start)).round(1).tolist()

    def ticks(self) -> list[tuple[float, str]]:
        span = self.high - self.low
        if self.log and span > 0.8:
            powers = range(math.floor(self.low), math.ceil(self.high) + 1, math.ceil(span / 5))
            leads = (1, 2, 5) if span < 1.7 else (1, 3) if span < 3 else (1,)
            values = [lead * 10.0**power for power in powers for lead in leads]
            values = [value for value in values if self.low <= math.log10(value) <= self.high]
        else:
            low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
            unit = 10.0 ** math.floor(math.log10((high - low) / 5))
            step = next(unit * lead for lead in (1, 2, 5, 10) if (high - low) / (unit * lead) <= 6)
            values = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return list(zip(self.place(values), map(short, values), strict=True))


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    from_zero: bool = True
    categories: Sequence[str] = ()  # name the x values 0, 1, 2 ...
    flagged: Sequence[str] = ()  # the categories that are named even where there is no room for all
    x: Axis = field(init=False)
    y: Axis = field(init=False)

    def __post_init__(self) -> None:
        across = [np.ravel(series.x) for series in self.series]
        across += [np.array([-0.5, len(self.categories) - 0.5])] if self.categories else []
        up = [np.ravel(values) for series in self.series for values in series[4:] if values is not None]
        self.x = Axis(np.concatenate([[], *across]), LEFT, RIGHT, self.log_x)
        self.y = Axis(np.concatenate([[0.0] if self.from_zero else [], *up]), BOTTOM, TOP)

    def x_ticks(self) -> list[tuple[float, str]]:
        if not self.categories:
            return self.x.ticks()
        shown = np.flatnonzero(
            [len(self.categories) <= _NAMED or name in self.flagged for name in self.categories]
        )
        shown = shown[:: max(math.ceil(len(shown) / _NAMED), 1)]
        return list(
            zip(self.x.place(shown), (self.categories[index] for index in shown.tolist()), strict=True)
        )

    def path(self, series: Series) -> str:
        xs, ys = self.x.place(series.x), self.y.place(series.y)
        highs = ys if series.high is None else self.y.place(series.high)
        if series.kind in ("dots", "ranges"):  # round caps make a dot of a line with no length
            return "".join(f"M{x} {y}V{high}" for x, y, high in zip(xs, ys, highs, strict=True))
        points = list(zip(xs, ys, strict=True))
        if series.kind == "band":
            points += zip(reversed(xs), reversed(highs), strict=True)
        return "M" + "L".join(f"{x} {y}" for x, y in points) if points else ""
