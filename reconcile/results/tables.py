"""Tables that are made a block of rows at a time, so that none has to fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reconcile.store.files import replacing

if TYPE_CHECKING:
    import pandas

FORMULA_STARTS = ("=", "+", "-", "@")


class Text(NamedTuple):
    """A column of text: each row's index into a few labels, which are then escaped only once."""

    labels: Sequence[str]
    codes: ArrayLike

    @classmethod
    def of(cls, labels: Sequence[str]) -> "Text":
        return cls(labels, np.arange(len(labels)))

    @classmethod
    def repeated(cls, label: str, rows: int) -> "Text":
        return cls([label], np.zeros(rows, np.intp))


Block = Mapping[str, Text | NDArray[Any]]
Columns = dict[str, NDArray[Any]]
"""A whole table by column, as `pandas.DataFrame` takes it."""


@dataclass(frozen=True)
class Table:
    """Rows that are worked out as they are read."""

    header: Sequence[str]
    blocks: Callable[[], Iterable[Block]] = field(default=tuple, repr=False)

    @classmethod
    def of(cls, block: Block) -> "Table":
        return cls(list(block), lambda: [block])

    def write(self, stream: TextIO) -> None:
        write_header(stream, self.header)
        for block in self.blocks():
            write_rows(stream, block)

    def save(self, path: Path | str) -> None:
        with writing(Path(path)) as stream:
            self.write(stream)

    def columns(self) -> Columns:
        parts = [[_values(column) for column in block.values()] for block in self.blocks()]
        return {
            name: np.concatenate([part[index] for part in parts] or [np.empty(0)])
            for index, name in enumerate(self.header)
        }

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.columns())


def by_place(columns: Iterable[Text | NDArray[Any]]) -> Block:
    """A block whose columns are named by users, who may repeat one of our names."""
    return {str(place): column for place, column in enumerate(columns)}


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes its name only once it is whole."""
    with replacing(path) as file:
        stream = TextIOWrapper(file, encoding="utf-8", newline="\n")
        yield stream
        stream.detach()


def cell(text: str) -> str:
    """Keep a name one cell of text, even in a spreadsheet that would run it as a formula."""
    if text.startswith(FORMULA_STARTS):
        text = "'" + text
    if '"' in text or "\t" in text or "\n" in text or "\r" in text:
        text = '"' + text.replace('"', '""') + '"'
    return text


def write_header(stream: TextIO, header: Sequence[str]) -> None:
    stream.write("\t".join(map(cell, header)) + "\n")


def write_rows(stream: TextIO, block: Block) -> None:
    ends = ["\t"] * (len(block) - 1) + ["\n"]
    cells = [_cells(column, end) for column, end in zip(block.values(), ends, strict=True)]
    stream.write("".join(np.stack(cells, axis=1).ravel().tolist()))


def _cells(column: Text | NDArray[Any], end: str) -> NDArray[np.object_]:
    """Formatting each distinct value once is several times as fast as the csv module."""
    if isinstance(column, Text):
        labels, codes = [cell(label) + end for label in column.labels], np.asarray(column.codes)
    else:
        values = np.unique(column)
        codes = values.searchsorted(column)
        style = ".6g" if column.dtype.kind == "f" else "d"
        labels = [end if value != value else f"{value:{style}}{end}" for value in values.tolist()]
    return np.array(labels, object)[codes]


def _values(column: Text | NDArray[Any]) -> NDArray[Any]:
    return np.array(column.labels, object)[np.asarray(column.codes)] if isinstance(column, Text) else column


def with_interval(name: str, draws: NDArray[Any]) -> Columns:
    """Columns for the mean over the first axis, and for an interval that holds 95% of the posterior."""
    ordered = np.sort(draws, axis=0)
    # The next draw falls below the k-th smallest of n with chance k / (n + 1).
    outside = max(int(0.025 * (len(draws) + 1)), 1)
    return {name: draws.mean(axis=0), f"{name}_low": ordered[outside - 1], f"{name}_high": ordered[-outside]}
