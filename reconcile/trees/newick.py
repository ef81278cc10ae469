"""Newick and NHX, read and written. `forest` reads many trees of the same leaves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reconcile.arrays import Flags, Floats, Indices
from reconcile.trees import scanner
from reconcile.trees.nesting import PUNCTUATION, nest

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
    lengths = None if length is None else np.asarray(length)[None]
    comments = np.array([[nhx_comment(pairs) for pairs in tags]], object) if tags else None
    return next(write_newicks(np.asarray(parent)[None], names, lengths, comments, digits))


def write_newicks(
    parents: NDArray[np.integer],
    names: Sequence[str],
    lengths: NDArray[np.floating] | None = None,
    comments: NDArray[np.object_] | None = None,
    digits: int = 6,
) -> Iterator[str]:
    """As `write_newick`, for arrays of [tree, node] whose nodes have the same names in every tree."""
    labels = np.full(parents.shape, "", object)
    labels[:, : len(names)] = [quote_name(name) for name in names]
    if lengths is not None:
        values, codes = np.unique(
            np.where((parents < 0) & (lengths == 0), np.nan, lengths), return_inverse=True
        )
        style = f":%.{digits}g"
        labels += np.array([style % value if value == value else "" for value in values.tolist()], object)[
            codes
        ]
    if comments is not None:
        labels += comments
    punctuation = np.array(PUNCTUATION, object)
    for parent, own in zip(np.ascontiguousarray(parents, np.int32), labels, strict=True):
        yield "".join(np.concatenate([own, punctuation])[nest(parent)].tolist())


def nhx_comment(tags: Mapping[str, object]) -> str:
    return f"[&&NHX{''.join(map(_nhx_field, tags, tags.values()))}]" if tags else ""


@lru_cache(1 << 13, typed=True)
def _nhx_field(key: str, value: object) -> str:
    return f":{key}=" + _UNSAFE_IN_TAG.sub(lambda match: f"%{ord(match[0]):02X}", str(value))
