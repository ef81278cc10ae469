"""The species tree with one row for each branch, so that a branch's numbers can stand beside it."""

from typing import Any

from reconcile.results.tables import Columns
from reconcile.trees.species import Species

ROW = 20.0
_TREE_WIDTH = 250.0


def branch_rows(species: Species, branches: Columns) -> list[dict[str, Any]]:
    """Each branch's columns of branches.tsv and its place, from top to bottom."""
    tree, tips = species.tree, len(species.tips)
    daughters = tree.children.tolist()
    height, size = [0] * len(daughters), [1] * len(daughters)
    for branch, (upper, lower) in enumerate(daughters[tips:], start=tips):
        height[branch], size[branch] = 1 + max(height[upper], height[lower]), 1 + size[upper] + size[lower]
    first, row = [0] * len(daughters), [0] * len(daughters)
    for branch in reversed(range(len(daughters))):
        upper, lower = daughters[branch]
        row[branch] = first[branch] + (size[upper] if upper >= 0 else 0)
        if upper >= 0:
            first[upper], first[lower] = first[branch], row[branch] + 1

    right = [round(_TREE_WIDTH * (1 - level / (height[-1] + 1)), 1) for level in height]
    rows = [
        {
            **{name: column[branch] for name, column in branches.items()},
            "tip": branch < tips,
            "left": right[parent] if parent >= 0 else 0.0,
            "right": right[branch],
            "y": ROW * (row[branch] + 0.5),
            "parent_y": ROW * (row[parent if parent >= 0 else branch] + 0.5),
        }
        for branch, parent in enumerate(tree.parent.tolist())
    ]
    return sorted(rows, key=lambda placed: placed["y"])
