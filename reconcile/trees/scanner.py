"""The compiled Newick scanner: one tree's bytes to flat arrays, with no recursion and no allocation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reconcile.arrays import Counts, Floats
from reconcile.compiled import inline, lean

Text = NDArray[np.uint8]

# Columns of `Nodes.fields`. A span is a pair of offsets into the text.
PARENT, CHILDREN, LABEL, LABEL_END, COMMENT, COMMENT_END = range(6)

FAULTS = (
    "",
    "there is no tree",
    "a ( is never closed, so the tree may be cut short",
    "a ) or comma stands outside the tree's brackets",
    "a comma or semicolon is missing, or a name with brackets lacks quotes",
    "a quote is never closed",
    "a [comment is never closed",
    "what follows a colon is not a branch length; a name with a colon needs quotes",
    "the tree has too many nodes",
)
_, EMPTY, _OPEN_BRACKET, _OUTSIDE, _NO_COMMA, _OPEN_QUOTE, _OPEN_COMMENT, _BAD_LENGTH, TOO_LARGE = range(9)

_OPEN, _CLOSE, _COMMA, _COLON, _SEMICOLON, _OPEN_NOTE, _CLOSE_NOTE = b"(),:;[]"
_QUOTE, _DOUBLE_QUOTE, _SPACE, _MINUS, _PLUS, _POINT, _ZERO, _NINE, _EXPONENT = b"'\" -+.09e"
_ENDS_LABEL = np.isin(np.arange(256), list(b"(),:;[\n\r"))
_POWERS = 10.0 ** np.arange(309)


class Nodes(NamedTuple):
    """Room for one tree. Its nodes are numbered as they open, so parents come first."""

    fields: Counts  # [node, column]
    length: Floats  # [node] NaN where there is none


def room_for(nodes: int) -> Nodes:
    return Nodes(np.empty((nodes, 6), np.int64), np.empty(nodes))


@inline
def scan_number(text: Text, start: int) -> tuple[float, int]:
    """The decimal number at `start`, or NaN, and where it ends."""
    at, size = start, len(text)
    sign = -1.0 if at < size and text[at] == _MINUS else 1.0
    if at < size and (text[at] == _MINUS or text[at] == _PLUS):
        at += 1
    mantissa, digits, power, past_point = 0, 0, 0, 0
    while at < size:
        if _ZERO <= text[at] <= _NINE:
            digits += 1
            power -= past_point
            if mantissa < 100_000_000_000_000_000:
                mantissa = 10 * mantissa + (np.int64(text[at]) - _ZERO)  # type: ignore[assignment]
            else:
                power += 1
        elif text[at] == _POINT and not past_point:
            past_point = 1
        else:
            break
        at += 1
    if digits == 0:
        return math.nan, start
    if at + 1 < size and text[at] | 32 == _EXPONENT:
        direction = -1 if text[at + 1] == _MINUS else 1
        at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
        exponent = 0
        while at < size and _ZERO <= text[at] <= _NINE:
            exponent = min(10 * exponent + (np.int64(text[at]) - _ZERO), 9999)  # type: ignore[assignment]
            at += 1
        power += direction * exponent
    scale = _POWERS[min(abs(power), 308)]
    return sign * (mantissa / scale if power < 0 else mantissa * scale), at


@inline
def _label_end(text: Text, start: int) -> int:
    """Just past the label at `start`, or -1 where its quote stays open."""
    at, size, first = start + 1, len(text), text[start]
    if first in (_QUOTE, _DOUBLE_QUOTE):
        while at < size:
            if text[at] == first:
                if at + 1 == size or text[at + 1] != first:
                    return at + 1
                at += 1
            at += 1
        return -1
    while at < size and not _ENDS_LABEL[text[at]]:
        at += 1
    while text[at - 1] <= _SPACE:
        at -= 1
    return at


@lean
def scan_tree(text: Text, start: int, nodes: Nodes) -> tuple[int, int, int]:
    """Write the tree that follows `start` into `nodes`.

    Returns its number of nodes, the offset at which reading ended, and an index into `FAULTS`.
    """
    fields, length = nodes.fields, nodes.length
    at, size = start, len(text)
    count, node, parent = 0, -1, -1  # `node` is -1 while a child of `parent` is awaited
    wants_length = False
    while at < size:
        byte = text[at]
        if byte <= _SPACE or (byte == _SEMICOLON and count == 0):
            at += 1
            continue
        if byte == _OPEN_NOTE:
            end, depth = at + 1, 1
            while end < size and depth > 0:
                depth += (text[end] == _OPEN_NOTE) - (text[end] == _CLOSE_NOTE)
                end += 1
            if depth > 0:
                return count, at, _OPEN_COMMENT
            if node >= 0:
                if fields[node, COMMENT_END] == 0:
                    fields[node, COMMENT] = at
                fields[node, COMMENT_END] = end
            at = end
            continue
        if wants_length:
            length[node], at = scan_number(text, at)
            if not abs(length[node]) < 1e33:  # NaN, or too large to add up in float32
                return count, at, _BAD_LENGTH
            wants_length = False
            continue
        if node < 0:
            if count == len(length):
                return count, at, TOO_LARGE
            node, count = count, count + 1
            for column in range(6):
                fields[node, column] = 0
            fields[node, PARENT], length[node] = parent, math.nan
            if parent >= 0:
                fields[parent, CHILDREN] += 1
            if byte == _OPEN:
                parent, node, at = node, -1, at + 1
                continue
        if byte in (_COMMA, _CLOSE):
            if parent < 0:
                return count, at, _OUTSIDE
            node = parent if byte == _CLOSE else -1
            parent = fields[node, PARENT] if byte == _CLOSE else parent
        elif byte == _SEMICOLON:
            return count, at + 1, _OPEN_BRACKET if parent >= 0 else 0
        elif byte == _OPEN:
            new_line = text[at - 1] < _SPACE  # one tree a line needs no semicolons
            return count, at, 0 if parent < 0 and count > 1 and new_line else _NO_COMMA
        elif not math.isnan(length[node]):
            return count, at, _BAD_LENGTH
        elif byte == _COLON:
            wants_length = True
        elif fields[node, LABEL_END] > 0:
            return count, at, _NO_COMMA
        else:
            end = _label_end(text, at)
            if end < 0:
                return count, at, _OPEN_QUOTE
            fields[node, LABEL], fields[node, LABEL_END] = at, end
            at = end - 1
        at += 1
    if count == 0:
        return count, at, EMPTY
    return count, at, _OPEN_BRACKET if parent >= 0 else _BAD_LENGTH if wants_length else 0
