"""The species tree and its annotation files, to drop onto iTOL."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from reconcile.results.tables import Columns, writing
from reconcile.trees.newick import write_newick
from reconcile.trees.species import Species

_GAIN, _LOSS, _PLAIN = "#d55e00", "#0072b2", "#333333"


def write_itol(folder: Path, species: Species, branches: Columns) -> None:
    # iTOL rewrites punctuation in a tree's names, so nodes get plain ids, and labels.txt names them.
    ids = [f"node{node}" for node in range(len(species.names))]
    with writing(folder / "species_tree.nwk") as stream:
        print(write_newick(species.tree.parent, ids, species.tree.length), file=stream)
    labels = (escape(" ".join(name.split()), quote=False) for name in species.names)  # iTOL reads HTML
    _write(folder / "labels.txt", "LABELS", {}, zip(ids, labels, strict=True))

    for name, gains, losses in (
        ("events", "duplications", "losses"),
        ("changes", "expansions", "contractions"),
    ):
        settings = {
            "DATASET_LABEL": f"{gains} and {losses}",
            "COLOR": _GAIN,
            "FIELD_LABELS": f"{gains}\t{losses}",
            "FIELD_COLORS": f"{_GAIN}\t{_LOSS}",
        }
        pies = (
            (node, 0.5, f"{(gained + lost) ** 0.5:.6g}", f"{gained:.6g}", f"{lost:.6g}")
            for node, gained, lost in zip(ids, branches[gains], branches[losses], strict=True)
            if gained + lost
        )
        _write(folder / f"{name}.txt", "DATASET_PIECHART", settings, pies)

    copies = (
        (node, f"{count:.0f}", 1, _PLAIN, "normal", 1, 0)
        for node, count in zip(ids, branches["copies"], strict=True)
    )
    _write(folder / "copies.txt", "DATASET_TEXT", {"DATASET_LABEL": "gene copies", "COLOR": _PLAIN}, copies)


def _write(path: Path, kind: str, settings: dict[str, str], rows: Iterable[tuple[object, ...]]) -> None:
    with writing(path) as stream:
        for fields in ((kind,), ("SEPARATOR TAB",), *settings.items(), ("DATA",), *rows):
            print(*fields, sep="\t", file=stream)
