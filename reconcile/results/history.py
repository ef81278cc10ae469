"""A reconciled tree with its hidden events spelled out: each loss, and the speciation before it."""

from typing import Literal, NamedTuple

from reconcile.model.reconciled import Reconciled
from reconcile.trees.newick import child_lists
from reconcile.trees.species import SpeciesTree


class Event(NamedTuple):
    kind: Literal["speciation", "duplication", "loss", "leaf"]
    branch: int
    node: int  # of the gene tree; -1 where the tree does not show the event
    parent: int  # an earlier event; -1 for the first


def unfold(species: SpeciesTree, tree: Reconciled) -> list[Event]:
    """Every event from the family's origin on, each followed at once by its descendants."""
    children, positions = child_lists(tree.parent), tree.position.tolist()
    events: list[Event] = []
    pending = [(int(tree.parent.argmin()), tree.origin, -1)]  # node or -1 if lost, branch, event above
    while pending:
        node, branch, above = pending.pop()
        here = len(events)
        if node < 0:
            events.append(Event("loss", branch, -1, above))
        elif positions[node] == 2 * branch:
            events.append(Event("duplication", branch, node, above))
            pending += [(child, branch, here) for child in children[node]]
        elif species.children[branch, 0] < 0:
            events.append(Event("leaf", branch, node, above))
        else:
            shown = positions[node] >> 1 == branch
            events.append(Event("speciation", branch, node if shown else -1, above))
            for daughter in reversed(species.children[branch].tolist()):
                heirs = (
                    heir
                    for heir in (children[node] if shown else [node])
                    if species.common_ancestor[daughter, positions[heir] >> 1] == daughter
                )
                pending.append((next(heirs, -1), daughter, here))
    return events
