"""A family's gene trees, from files of trees or from rows of a table."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reconcile.errors import InputError
from reconcile.inputs.ale import ALE_SIGNATURE, read_ale
from reconcile.inputs.families import MAX_GENES, CladeCounts
from reconcile.inputs.files import read_text
from reconcile.inputs.problems import repeats, some
from reconcile.inputs.tables import read_rows
from reconcile.inputs.tree_files import TreeText, read_tree_text
from reconcile.trees.forest import Forest, read_forest
from reconcile.trees.newick import NewickError, Tree, read_next

MCMC_BURN_IN = 0.25

_TABLE_ROW = re.compile(r"""\W*+(family\W++tree|tree\W++family)\b|[^(\[]++(?<=[\t,; "])[(\[][^,]*+,""", re.I)
# As MrBayes, BEAST, FigTree, NHX and RAxML put a support in a comment.
_SUPPORT = re.compile(
    r"(?:[&,](?:prob|posterior|label|support)=\"?|:B=|\[)(\d++\.?\d*+(?:[eE][-+]?\d\d?)?)[\",:\]]"
)


class Trees(NamedTuple):
    labels: tuple[str, ...]
    forest: Forest | None
    clades: CladeCounts | None
    read: int  # trees, before burn-in
    from_mcmc: bool = False


def read_trees(paths: tuple[Path, ...], burn_in: float | None) -> Trees:
    """The trees of one file, or of several runs, each without its burn-in."""
    runs: list[Trees] = []
    for path in paths:
        text = read_text(path)
        if text.lstrip().startswith(ALE_SIGNATURE):
            if len(paths) > 1:
                raise InputError(
                    f"{path}: .ale files cannot be pooled. Give ALEobserve all the runs at once."
                )
            labels, clades = read_ale(path, text)
            return Trees(labels, None, clades, round(clades.trees))
        trees = read_tree_text(path, text)
        del text
        share = (MCMC_BURN_IN if trees.from_mcmc else 0.0) if burn_in is None else burn_in
        try:
            runs.append(_parse(trees, share, runs[0].labels if runs else None))
        except NewickError as error:
            mixed = " Give each family a file, or all a table of `family` and `tree`."
            raise InputError(f"{path}, {error}.{mixed * ('first tree' in error.cause)}") from error
    forest = Forest(*map(np.concatenate, zip(*(run.forest for run in runs if run.forest), strict=True)))
    return Trees(runs[0].labels, forest, None, sum(run.read for run in runs), trees.from_mcmc)


def read_table_trees(path: Path, family: str, burn_in: float | None) -> Trees:
    rows = tree_table(path)[family]
    for line, tree in rows:
        if not tree.startswith(("(", "[")) and not re.fullmatch(r"[^();]+;", tree):
            raise InputError(f"{path}, line {line}: the row holds no Newick tree.")
    text = "\n".join(tree if tree.endswith(";") else f"{tree};" for _, tree in rows)
    try:
        return _parse(TreeText(text.encode(), {}), burn_in or 0.0, None)
    except NewickError as error:
        raise InputError(f"{path}, line {rows[error.line - 1][0]}: {error.cause}.") from error


def tree_table(path: Path) -> dict[str, list[tuple[int, str]]]:
    """Each family's trees in a table, with their lines. Empty if the file is no such table."""
    if not path.is_file():
        return {}
    status = path.stat()
    return _tree_table(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _tree_table(path: Path, *_version: int) -> dict[str, list[tuple[int, str]]]:
    if not _is_table(read_text(path)):
        return {}
    rows, separator = read_rows(path, lambda cells: any(cell.startswith(("(", "[&")) for cell in cells))
    families: dict[str, list[tuple[int, str]]] = {}
    started, name_at, tree_at = False, 0, 1
    for line, cells in rows:
        headings = [cell.lower() for cell in cells[:20]]
        if "family" in headings and "tree" in headings:
            started, name_at, tree_at = True, headings.index("family"), headings.index("tree")
        elif cells and (started or (len(cells) > 1 and re.search(r"^[(\[]|;$", cells[1]))):
            started, rest = True, cells[tree_at:] or [""]
            # Without quotes, a tree's own commas or spaces split it too.
            tree = rest[0] if separator == "\t" or rest[0].endswith(";") else separator.join(rest)
            if not (name := cells[min(name_at, len(cells) - 1)]):
                raise InputError(f"{path}, line {line}: the row names no family. Name it.")
            families.setdefault(name, []).append((line, tree))
    return families


def _is_table(text: str) -> bool:
    """Whether a header, or a name and then a tree, comes before any line that starts a file of trees."""
    for line in map(str.strip, text[:1_000_000].split("\n", 20)[:20]):
        if line.lower().startswith(("(", "[", "#nexus", ALE_SIGNATURE)):
            return False
        if _TABLE_ROW.match(line) and not (line.endswith(")") and "\t" not in line):  # a title's brackets
            return True
    return False


def _parse(text: TreeText, burn_in: float, order: tuple[str, ...] | None) -> Trees:
    first, end = read_next(text.newick)
    if first is None:
        raise NewickError("there is no tree", text.newick, end)
    leaves = first.leaves
    names = [" ".join(text.translation.get(leaf, leaf).split()) for leaf in leaves]
    if "" in names:
        raise NewickError("a leaf has no name", text.newick, end)
    if repeated := repeats(names):
        raise NewickError(f"more than one leaf is named {repeated}", text.newick, end)
    if order is not None and (differing := set(order) ^ set(names)):
        raise NewickError(f"the runs differ in their genes: {some(sorted(differing))}", text.newick, end)
    order = order or tuple(names)
    if len(order) > MAX_GENES:  # to be skipped, so its other trees are not worth reading
        text = text._replace(newick=text.newick[:end])
    label_of = dict(zip(names, leaves, strict=True))
    forest = read_forest(text.newick, [label_of[name] for name in order])
    count = len(forest.size)
    if count == 1 and np.isnan(forest.support).all() and any(first.comments):
        _supports_from_comments(first, forest)
    return Trees(order, Forest._make(field[int(burn_in * count) :] for field in forest), None, count)


def _supports_from_comments(tree: Tree, forest: Forest) -> None:
    inner = np.flatnonzero(np.bincount(tree.parent[1:]) > 1)[::-1]  # in the forest's order
    found = (_SUPPORT.search(tree.comments[node]) for node in inner)
    support = np.array([float(match[1]) if match else np.nan for match in found])
    support /= 100.0 if (support > 1.0).any() else 1.0
    forest.support[0, forest.size[0] - len(inner) : forest.size[0]] = np.where(
        support <= 1.0, support, np.nan
    )
