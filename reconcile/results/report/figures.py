"""The report's charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reconcile.results.fdr import MIN_PROBABILITY, Calls, Ranking
from reconcile.results.report.charts import Chart, Series

_POINTS = 200  # on a line


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), _POINTS)).round().astype(int)]


def threshold_charts(orthologs: Ranking, paralogs: Ranking, fdr: float) -> list[Chart]:
    """What each threshold calls, down to the least probability that is ever called."""
    counts: list[Series] = []
    recalls: list[Series] = []
    for style, label, ranking in (("first", "orthologs", orthologs), ("second", "paralogs", paralogs)):
        lowest = ranking.calls(1.0, MIN_PROBABILITY).level
        levels = lowest + np.flatnonzero(ranking.histogram[lowest:])
        curve, chosen = [ranking.down_to(level) for level in _thinned(levels)], [ranking.calls(fdr)]
        for series, field in ((counts, "count"), (recalls, "expected_recall")):
            series.append(Series("line", style, label, *_against_fdr(curve, field)))
            series.append(Series("dots", style, "", *_against_fdr(chosen, field)))
    return [
        Chart("Calls", "expected FDR", "pairs called", counts),
        Chart("Recall", "expected FDR", "expected recall", recalls, from_zero=False),
    ]


def _against_fdr(points: list[Calls], field: str) -> tuple[list[float], list[float]]:
    return [point.expected_fdr for point in points], [getattr(point, field) for point in points]


def check_chart(check: Mapping[str, Any]) -> Chart:
    """Items that neither the study nor the model ever has would only crowd the others."""
    kept = np.flatnonzero(np.add(check["observed"], check["expected"]))
    labels, items = [check["labels"][item] for item in kept], np.arange(len(kept))
    observed, low, high = (np.take(check[name], kept) for name in ("observed", "low", "high"))
    series = [
        Series("ranges", "second", "predicted", items, low, high),
        Series("dots", "plain", "observed", items, observed),
    ]
    if flagged := [item for item, label in enumerate(labels) if label in check["flagged"]]:
        series.append(Series("dots", "alarm", "a misfit", flagged, observed[flagged]))
    return Chart(check["title"], "", "", series, categories=labels, flagged=check["flagged"])


def law_chart(event: str, law: Mapping[str, Any]) -> Chart:
    series = []
    for style, key in (("first", "observed"), ("second", "all")):
        series.append(Series("band", style, "", law["multiplier"], law[f"{key}_low"], law[f"{key}_high"]))
        series.append(Series("line", style, f"{key} families", law["multiplier"], law[key]))
    return Chart(f"{event.capitalize()} rates of families", "multiplier", "share", series, log_x=True)


def trace_charts(trace: Mapping[str, Any]) -> dict[str, Chart]:
    """Each parameter that moves, after the warm-up."""
    rows = [
        _thinned(np.flatnonzero((trace["chain"] == chain) & (trace["warmup"] == 0)))
        for chain in np.unique(trace["chain"])
    ]
    return {
        name: Chart(
            name,
            "round",
            "",
            [
                Series("line", f"{style} thin", f"chain {chain}", trace["round"][own], values[own])
                for chain, (style, own) in enumerate(zip(("first", "second"), rows, strict=False))
            ],
            from_zero=False,
        )
        for name, values in trace.items()
        if name not in ("chain", "round", "warmup") and np.ptp(values[np.concatenate(rows)]) > 0
    }
