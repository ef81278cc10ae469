"""One family's answers, each worked out from its stored posterior when first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Floats
from reconcile.model.reconciled import FamilyPosterior, Reconciled
from reconcile.results.draws import Content, Draws
from reconcile.results.summary_tree import SummaryTree, summary_tree
from reconcile.results.tables import FORMULA_STARTS, Block, Text, with_interval
from reconcile.store.reader import Store
from reconcile.trees.newick import write_newick
from reconcile.trees.species import Species

if TYPE_CHECKING:
    import ete3

CONTENT_HEADER = (
    "family",
    "branch",
    *(name + end for name in Content._fields for end in ("", "_low", "_high")),
    "presence",
)


@dataclass(frozen=True)
class Family:
    """A family that was not skipped."""

    posterior: FamilyPosterior
    species: Species

    @property
    def name(self) -> str:
        return self.posterior.name

    @property
    def genes(self) -> tuple[str, ...]:
        return self.posterior.genes

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.species.tree, self.posterior.draws)

    @cached_property
    def summary(self) -> SummaryTree:
        return summary_tree(self.draws)

    def probability(self, happened: NDArray[Any]) -> Floats:
        """The mean over the first axis, of draws. Where the chains never agreed, the lowest chain's."""
        if self.posterior.status == "converged":
            return happened.mean(axis=0)
        chains = np.array_split(happened, len(self.posterior.orthology))
        return np.min([chain.mean(axis=0) for chain in chains], axis=0)

    def node_name(self, node: int) -> str:
        """An inner node of the summary tree, counted from the root."""
        return f"n{2 * len(self.genes) - 2 - node}"

    def nhx(self, draw: int | None = None) -> str:
        """The summary tree, or one of the posterior's draws, in NHX."""
        tree, tags = self._tagged(draw)
        supports = [str(node.get("B", "")) for node in tags[len(self.genes) :]]
        text = write_newick(
            tree.parent, [*self.genes, *supports], tree.length if tree.length.any() else None, tags
        )
        # A lone gene's name starts its table cell.
        return f"'{text}".replace("[", "'[", 1) if text.startswith(FORMULA_STARTS) else text

    def tree(self, draw: int | None = None) -> "ete3.Tree":
        """The summary tree, or one of the posterior's draws, with the NHX tags as features."""
        tree, tags = self._tagged(draw)
        nodes = ete_nodes(tree.parent.tolist(), self.genes, tree.length.tolist())
        for node, features in zip(nodes, tags, strict=True):
            node.add_features(**features)
            node.support = features.get("B", 1.0)
        return nodes[0].get_tree_root()

    def _tagged(self, draw: int | None) -> tuple[Reconciled, list[dict[str, str | float]]]:
        tree, names = self.summary.tree if draw is None else self.posterior.draws[draw], self.species.names
        tags: list[dict[str, str | float]] = [
            {"D": "N" if position & 1 else "Y", "S": names[position >> 1]}
            for position in tree.position.tolist()
        ]
        if draw is None:
            chances = np.stack([self.summary.support, self.summary.duplication], axis=1).round(3).tolist()
            for node in range(len(self.genes), len(tags)):
                tags[node].update(B=chances[node][0], PD=chances[node][1], ND=self.node_name(node))
        tags[int(tree.parent.argmin())].update(O=names[tree.origin], F=self.name)
        return tree, tags

    def content_rows(self) -> Block:
        """Copies and events on each branch that the family reaches in any draw."""
        content = self.draws.content
        branches = np.flatnonzero((content.copies + content.losses).any(axis=0))
        rows = {
            "family": Text.repeated(self.name, len(branches)),
            "branch": Text(self.species.names, branches),
        }
        intervals = (with_interval(name, counts[:, branches]) for name, counts in content._asdict().items())
        columns = {name: column for interval in intervals for name, column in interval.items()}
        return {**rows, **columns, "presence": (content.copies[:, branches] > 0).mean(axis=0)}


def families_in(store: Store) -> Iterator[Family]:
    """The families that were not skipped, one at a time."""
    return (Family(found, store.species) for found in store.families() if found.status != "skipped")


def ete_nodes(parents: list[int], names: tuple[str, ...], lengths: list[float]) -> "list[ete3.Tree]":
    """Linked ete3 nodes in the order given. `names` may stop after the last node that has one."""
    import ete3

    nodes = [ete3.Tree(dist=length) for length in lengths]
    for node, name in zip(nodes, names, strict=False):
        node.name = name
    for node, parent in zip(nodes, parents, strict=True):
        if parent >= 0:
            nodes[parent].add_child(node)
    return nodes
