"""Small tables as people save them: any separator, with comments, titles and empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.files import MAX_FILE_BYTES, numbered_lines, read_text

Row = tuple[int, list[str]]  # a line's number and its cells

_SAMPLE = 200  # rows that decide the separator
_SEPARATORS = ("\t", ";", ",", ":", " ", "|")
_ROW = re.compile(r"(?<![\t ])[\t ]*+\S.*")  # a leading tab may end an empty cell
_BLANKS = re.compile(r"\s+")

csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole tree


def read_rows(path: Path, fits: Callable[[list[str]], int]) -> tuple[Iterator[Row], str]:
    """A table's rows and its separator: the one under which most rows have two cells or more and `fits`.

    A row that lacks a value keeps its empty cells, so that the others stay in their columns. In a full row
    they are only padding.
    """
    lines = (
        (number, line)
        for number, line in numbered_lines(read_text(path), _ROW)
        if line.strip(' \t;,"') and not line.lstrip().startswith("# ")
    )
    sample = list(islice(lines, _SAMPLE))

    def score(separator: str) -> int:
        filled = (list(filter(None, cells)) for _, cells in _split(sample, separator, path))
        return sum(len(cells) > 1 and fits(cells) for cells in filled)

    scores = [score(separator) for separator in _SEPARATORS]
    # A title may split under a separator that the rows only hold by chance, so near ties go by order.
    separator = next(s for s, hits in zip(_SEPARATORS, scores, strict=True) if hits >= 0.75 * max(scores))
    return _in_columns(list(_split(sample, separator, path)), _split(lines, separator, path)), separator


def _in_columns(head: list[Row], rest: Iterator[Row]) -> Iterator[Row]:
    if len(head) > 1 and all(len(row) == len(head[0][1]) + 1 and row[0].isdigit() for _, row in head[1:]):
        head[0][1].insert(0, "")  # R leaves its rows' numbers without a heading
    used = {column for _, cells in head for column, cell in enumerate(cells) if cell}
    full = max((len(cells) - cells.count("") for _, cells in head), default=0)
    for number, cells in chain(head, rest):
        if "" in cells:
            lacking = len(cells) - cells.count("") < full
            cells = [cell for column, cell in enumerate(cells) if cell or (lacking and column in used)]
        yield number, cells


def _split(lines: Iterable[tuple[int, str]], separator: str, path: Path) -> Iterator[Row]:
    for number, line in lines:
        text = _BLANKS.sub(" ", line.strip()) if separator == " " else line
        try:
            cells = (
                next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                if '"' in text
                else text.split(separator)
            )
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: not a row of a table: {error}.") from error
        yield number, list(map(str.strip, cells))
