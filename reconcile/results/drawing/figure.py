"""The picture of a family's summary tree."""

from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from reconcile.errors import InputError
from reconcile.results.drawing.layout import Layout, lay_out
from reconcile.results.family import Family
from reconcile.results.history import Event, unfold
from reconcile.store.files import replacing

_SURE = 0.95
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a0509b", "#b58200", "#3aa0d8", "#7a4a2b", "#d6478f")
_TUBE, _INK, _FAINT = "#ebedf0", "#1c2128", "#69717c"
_MARKERS = {"speciation": ("o", 3.6), "duplication": ("s", 5.2), "loss": ("x", 3.6)}
_MAX_PIXELS = 60e6
# Text stays text, which a journal's editor can select, and the same tree gives the same file.
_STYLE: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "text.parse_math": False, "svg.hashsalt": "tree"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def draw_family(family: Family, path: Path) -> None:
    kind = path.suffix[1:].lower()
    if kind not in _UNDATED:
        raise InputError(f"{path}: cannot tell the picture's format. End its name in .svg, .pdf or .png.")
    events = unfold(family.species.tree, family.summary.tree)
    layout = lay_out(family.species.tree, events)
    width, height = (max(getattr(band, side) for band in layout.bands) for side in ("right", "bottom"))
    with style.context(["default", _STYLE]):
        figure = Figure((width / 72, height / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        _draw_species(axes, family, layout)
        _draw_genes(axes, family, events, layout)
        _draw_caption(axes, family, events)
        dpi = min(300, 72 * (_MAX_PIXELS / (width * height)) ** 0.5)
        with replacing(path) as file:
            figure.savefig(file, format=kind, dpi=dpi, bbox_inches="tight", metadata=_UNDATED[kind])


def _draw_species(axes: Axes, family: Family, layout: Layout) -> None:
    corners = [
        [(left, top), (right, top), (right, bottom), (left, bottom)]
        for left, right, top, bottom in (*layout.bands, *layout.forks)
    ]
    axes.add_collection(PolyCollection(corners, color=_TUBE, linewidth=0.5, clip_on=False, zorder=0))
    tips = len(family.species.tips)
    for branch, (name, band) in enumerate(zip(family.species.names, layout.bands, strict=True)):
        if branch < tips:
            line = band.top if branch in family.posterior.species else (band.top + band.bottom) / 2 + 2.5
            axes.text(band.right + 3, line, name, size=7.5, weight="bold", style="italic", color=_INK)
        else:
            axes.text(band.left + 2, band.top - 2, name, size=6, color=_FAINT)


def _draw_genes(axes: Axes, family: Family, events: list[Event], layout: Layout) -> None:
    x, y, summary = layout.x, layout.y, family.summary
    tips = len(family.species.tips)
    colours = _colours(events, tips)
    lines = [[(layout.bands[events[0].branch].left, y[0]), (x[0], y[0])]]
    lines += [
        [(x[event.parent], y[event.parent]), (x[event.parent], y[index]), (x[index], y[index])]
        for index, event in enumerate(events[1:], start=1)
    ]
    styles = [(0, (1.5, 1.2)) if event.kind == "loss" else "solid" for event in events]
    widths = [0.5 if event.kind == "loss" else 0.9 for event in events]
    axes.add_collection(LineCollection(lines, colors=colours, linestyles=styles, linewidths=widths, zorder=1))

    marked: dict[tuple[str, str, bool], list[int]] = {}
    for index, (kind, branch, node, _) in enumerate(events):
        if kind == "leaf":
            axes.text(x[index] + 3, y[index], family.genes[node], size=7, va="center", color=colours[index])
        elif kind == "loss":
            marked.setdefault((kind, colours[index], True), []).append(index)
        elif node >= 0:
            chance = summary.duplication[node] if kind == "duplication" else 1 - summary.duplication[node]
            marked.setdefault((kind, colours[index], chance >= _SURE), []).append(index)
            if summary.support[node] < _SURE:
                label = f"{summary.support[node]:.2f}".lstrip("0")
                # Within a fork, the other copies' lines would cross a number.
                end = layout.forks[branch - tips].left + 2 if kind == "speciation" else x[index] - 3.5
                axes.text(end, y[index] - 1.2, label, size=5.5, ha="right", color=colours[index], zorder=4)
    for (shape, colour, sure), indices in marked.items():
        axes.plot(x[indices], y[indices], **_marker(shape, colour, sure))


def _marker(kind: str, colour: str, sure: bool) -> dict[str, Any]:
    shape, size = _MARKERS[kind]
    face = colour if sure else "white"
    return {"marker": shape, "ms": size, "color": colour, "mfc": face, "mew": 0.8, "ls": "", "clip_on": False}


def _colours(events: list[Event], tips: int) -> list[str]:
    """A duplication in an ancestor gives its second copy a new colour, the oldest ones first."""
    colours, palette = [_INK] * len(events), cycle(_COLOURS)
    for index in sorted(range(1, len(events)), key=lambda index: -events[index].branch):
        _, branch, _, parent = events[index]
        is_second = events[parent].kind == "duplication" and index != parent + 1
        colours[index] = next(palette) if is_second and branch >= tips else colours[parent]
    return colours


def _draw_caption(axes: Axes, family: Family, events: list[Event]) -> None:
    counts = ", ".join(
        f"{count} {one if count == 1 else many}"
        for kind, one, many in (
            ("leaf", "gene", "genes"),
            ("duplication", "duplication", "duplications"),
            ("loss", "loss", "losses"),
        )
        for count in [sum(event.kind == kind for event in events)]
    )
    doubt = "" if family.posterior.status == "converged" else " (not converged)"
    axes.text(0, -34, f"{family.name}: {counts}{doubt}", size=9, weight="bold", color=_INK)
    keys = [
        *(axes.plot([], [], label=kind, **_marker(kind, _INK, True))[0] for kind in _MARKERS),
        axes.plot(
            [], [], label=f"hollow: event's probability < {_SURE}", **_marker("duplication", _INK, False)
        )[0],
    ]
    axes.legend(
        handles=keys,
        loc="lower left",
        bbox_to_anchor=(-4, -17),
        bbox_transform=axes.transData,
        ncols=len(keys),
        fontsize=7,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        handletextpad=0,
        columnspacing=0.8,
    )
    axes.text(
        0,
        -8,
        f"Numbers: clade probabilities < {_SURE}. A new colour starts at an ancestral duplication.",
        size=6.5,
        color=_FAINT,
    )
