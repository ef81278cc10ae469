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
from reconcile.trees.newick import nhx_comment, write_newick, write_newicks
from reconcile.trees.species import Species

if TYPE_CHECKING:
    import ete3

CONTENT_HEADER = (
    "family",
    "branch",
    *(name + end for name in Content._fields for end in ("", "_low", "_high")),
    "presence",
)
_Tags = dict[str, str | float]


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
        length = tree.length if tree.length.any() else None
        return _as_cell(write_newick(tree.parent, [*self.genes, *supports], length, tags))

    def sampled_nhx(self) -> Iterator[str]:
        """`nhx(draw)` of every draw in turn, and much quicker."""
        draws = self.draws
        positions, codes = np.unique(draws.position, return_inverse=True)
        comments = np.array([nhx_comment(self._event(at)) for at in positions.tolist()], object)[codes]
        for draw, root in enumerate(draws.parent.argmin(axis=1).tolist()):
            tags = self._event(draws.position[draw, root]) | self._founding(draws.origin[draw])
            comments[draw, root] = nhx_comment(tags)
        lengths = np.where(draws.length.any(axis=1, keepdims=True), draws.length, np.nan)
        return map(_as_cell, write_newicks(draws.parent, self.genes, lengths, comments))

    def tree(self, draw: int | None = None) -> "ete3.Tree":
        """The summary tree, or one of the posterior's draws, with the NHX tags as features."""
        tree, tags = self._tagged(draw)
        nodes = ete_nodes(tree.parent.tolist(), self.genes, tree.length.tolist())
        for node, features in zip(nodes, tags, strict=True):
            node.add_features(**features)
            node.support = features.get("B", 1.0)
        return nodes[0].get_tree_root()

    def _tagged(self, draw: int | None) -> tuple[Reconciled, list[_Tags]]:
        tree = self.summary.tree if draw is None else self.posterior.draws[draw]
        tags = list(map(self._event, tree.position.tolist()))
        if draw is None:
            chances = np.stack([self.summary.support, self.summary.duplication], axis=1).round(3).tolist()
            for node in range(len(self.genes), len(tags)):
                tags[node].update(B=chances[node][0], PD=chances[node][1], ND=self.node_name(node))
        tags[int(tree.parent.argmin())].update(self._founding(tree.origin))
        return tree, tags

    def _event(self, position: int) -> _Tags:
        return {"D": "N" if position & 1 else "Y", "S": self.species.names[position >> 1]}

    def _founding(self, origin: int) -> _Tags:
        return {"O": self.species.names[origin], "F": self.name}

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


def _as_cell(tree: str) -> str:
    """A lone gene's name starts its table cell, where it must not read as a formula."""
    return f"'{tree}".replace("[", "'[", 1) if tree.startswith(FORMULA_STARTS) else tree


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
