"""Newick and NHX, read and written. `forest` reads many trees of the same leaves."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike

from reconcile.arrays import Flags, Floats, Indices
from reconcile.trees import scanner

MAX_NODES = 200_000

_NEEDS_QUOTES = re.compile(r"""[\s\x00-\x20()\[\],:;'"]""")
_UNSAFE_IN_TAG = re.compile(r"""[\x00-\x1f()\[\],:;='"%]""")
_NHX = re.compile(r"\[&&NHX([^\[\]]*)\]")


class NewickError(ValueError):
    def __init__(self, cause: str, text: bytes, offset: int) -> None:
        offset = min(offset, len(text.rstrip()))
        self.line = text.count(b"\n", 0, offset) + 1
        near = " ".join(text[max(offset - 20, 0) : offset + 10].decode(errors="replace").split())
        self.cause = f"{cause} (near {near!r})" if near else cause
        super().__init__(f"line {self.line}: {self.cause}")


@dataclass(frozen=True)
class Tree:
    """A tree as it was written. The root is node 0, and parents come before their children."""

    parent: Indices  # -1 at the root
    names: tuple[str, ...]  # an inner node's is often its support
    length: Floats  # NaN where there is none
    comments: tuple[str, ...]  # with their brackets

    @property
    def is_leaf(self) -> Flags:
        return np.bincount(self.parent[1:], minlength=len(self.parent)) == 0

    @property
    def leaves(self) -> tuple[str, ...]:
        return tuple(self.names[node] for node in np.flatnonzero(self.is_leaf))

    def tags(self, node: int) -> dict[str, str]:
        """A node's NHX tags."""
        fields = ":".join(_NHX.findall(self.comments[node])).split(":")
        return {key: unquote(value) for key, _, value in (field.partition("=") for field in fields) if key}


def child_lists(parent: ArrayLike) -> list[list[int]]:
    """Each node's children, in order, in a tree of any numbering whose root has the parent -1."""
    parents = np.asarray(parent).tolist()
    children: list[list[int]] = [[] for _ in parents]
    for node, above in enumerate(parents):
        if above >= 0:
            children[above].append(node)
    return children


def quote_name(name: str) -> str:
    """A name as Newick must hold it. Underscores are kept as they are, both ways."""
    return "'" + name.replace("'", "''") + "'" if _NEEDS_QUOTES.search(name) else name


def unquote_name(label: str) -> str:
    return label[1:-1].replace(2 * label[0], label[0]) if label[:1] in ("'", '"') else label


def read_next(text: bytes, start: int = 0) -> tuple[Tree | None, int]:
    """The tree that follows an offset of UTF-8 text, if any does, and the offset of its end."""
    nodes = scanner.room_for(min(len(text) + 1, MAX_NODES))
    count, end, fault = scanner.scan_tree(np.frombuffer(text, np.uint8), start, nodes)
    if fault == scanner.EMPTY:
        return None, end
    if fault:
        raise NewickError(scanner.FAULTS[fault], text, end)
    fields = nodes.fields[:count]
    spans = fields[:, scanner.LABEL :].tolist()
    names = tuple(unquote_name(text[span[0] : span[1]].decode()) for span in spans)
    comments = tuple(text[span[2] : span[3]].decode() for span in spans)
    return Tree(fields[:, scanner.PARENT].astype(np.int32), names, nodes.length[:count].copy(), comments), end


def read_newick(text: str) -> Tree:
    """The first tree of a text."""
    tree, end = read_next(text.encode())
    if tree is None:
        raise NewickError(scanner.FAULTS[scanner.EMPTY], text.encode(), end)
    return tree


def write_newick(
    parent: ArrayLike,
    names: Sequence[str],
    length: ArrayLike | None = None,
    tags: Sequence[Mapping[str, object]] | None = None,
    digits: int = 6,
) -> str:
    """Write a tree whose nodes come in any order, with -1 as the root's parent.

    `names` may stop after the last node that has one. A length of NaN is left out, and so is a root's
    length of 0. `tags` holds each node's NHX tags, in which Newick's punctuation is percent-encoded.
    """
    parents = np.asarray(parent).tolist()
    root = parents.index(-1)
    labels = [quote_name(name) for name in names] + [""] * (len(parents) - len(names))
    for node, value in enumerate([] if length is None else np.asarray(length).tolist()):
        if value == value and (value or node != root):
            labels[node] += f":{value:.{digits}g}"
    for node, pairs in enumerate(tags or ()):
        if pairs:
            labels[node] += f"[&&NHX{''.join(f':{key}={_escape(value)}' for key, value in pairs.items())}]"

    children, pieces = child_lists(parents), []
    pending: list[int | str] = [";", root]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif children[item]:
            pending.append(")" + labels[item])
            for child in reversed(children[item]):
                pending += (child, ",")
            pending[-1] = "("
        else:
            pieces.append(labels[item])
    return "".join(pieces)


def _escape(value: object) -> str:
    return _UNSAFE_IN_TAG.sub(lambda match: f"%{ord(match[0]):02X}", str(value))
