"""XML, written as it is made: a library's tree would hold a whole study, and recurse on its depth."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape

from reconcile.trees.newick import child_lists
from reconcile.trees.species import Species

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def text(name: str) -> str:
    """A name, safe as an element's text or an attribute's value."""
    return escape(_NOT_IN_XML.sub("\ufffd", name))


def nest(
    root: int, children: Sequence[Sequence[int]], tags: Callable[[int], tuple[str, str]]
) -> Iterator[str]:
    """Each node's opening text, then its children's, then its closing text."""
    pending: list[int | str] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        else:
            opening, closing = tags(item)
            yield opening
            pending += [closing, *reversed(children[item])]


def nest_species(species: Species, tags: Callable[[int], tuple[str, str]]) -> Iterator[str]:
    return nest(len(species.names) - 1, child_lists(species.tree.parent), tags)
