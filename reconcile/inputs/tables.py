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
_BLANKS = re.compile(r"\s+")

csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole tree


def read_rows(path: Path, fits: Callable[[list[str]], bool]) -> tuple[Iterator[Row], str]:
    """A table's rows and its separator: the one under which most rows have two cells or more and `fits`."""
    lines = (
        (number, line)
        for number, line in numbered_lines(read_text(path))
        if line.strip(' \t;,"') and not line.startswith("# ")
    )
    sample = list(islice(lines, _SAMPLE))

    def score(separator: str) -> int:
        return sum(len(cells) > 1 and fits(cells) for _, cells in _split(sample, separator, path))

    scores = [score(separator) for separator in _SEPARATORS]
    # A title may split under a separator that the rows only hold by chance, so near ties go by order.
    separator = next(s for s, hits in zip(_SEPARATORS, scores, strict=True) if hits >= 0.75 * max(scores))
    return _split(chain(sample, lines), separator, path), separator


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
        yield number, [cell for cell in map(str.strip, cells) if cell]
