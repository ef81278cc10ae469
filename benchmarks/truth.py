"""A simulated study's true histories, for the benchmarks that score against them."""

from pathlib import Path

import numpy as np

from reconcile.model.reconciled import FamilyPosterior, Reconciled
from reconcile.trees.newick import read_newick


def rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines()]


def branches_by_species(path: Path) -> dict[str, dict[str, str]]:
    """The rows of a branches.tsv, true or found, under the species below each branch."""
    header, *branches = rows(path)
    return {row[header.index("species")]: dict(zip(header, row, strict=True)) for row in branches}


def covers(found: dict[str, str], true: dict[str, str], column: str) -> bool:
    return float(found[f"{column}_low"]) <= float(true[column]) <= float(found[f"{column}_high"])


class Truth:
    """Reads STUDY/truth/gene_trees.tsv: NHX, with D=Y on the duplications."""

    def __init__(self, study: Path) -> None:
        self.newick = dict(rows(study / "truth" / "gene_trees.tsv"))

    def tree(self, family: FamilyPosterior, branches: tuple[str, ...] = ()) -> Reconciled:
        """With the family's order of genes, and children before parents.

        `branches` names the species nodes of the S= tags. Without them a position gives only the event.
        """
        tree = read_newick(self.newick[family.name])
        order = [*map(tree.names.index, family.genes), *np.flatnonzero(~tree.is_leaf)[::-1]]
        parent = np.append(np.argsort(order), -1)[tree.parent[order]].astype(np.int32)
        position = [
            (2 * branches.index(tags["S"]) if branches else 0) + (tags.get("D") != "Y")
            for tags in map(tree.tags, order)
        ]
        return Reconciled(parent, np.zeros(0, np.float32), np.array(position, np.int32), 0, 0, np.zeros(0))
