"""The table of how incomplete each genome is."""

import difflib
import math
import re
from itertools import islice
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.names import Names
from reconcile.inputs.problems import SHOWN
from reconcile.inputs.tables import read_rows

_HEADING = re.compile("missing|fraction", re.IGNORECASE)
_COMPLETENESS = re.compile("(?<!in)complete|present|found", re.IGNORECASE)
_PERCENT = re.compile("%|percent|pct", re.IGNORECASE)
_NUMBER = re.compile(r"([-+\u2212]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][-+]?\d++)?)\s*+(%?)")


def read_missing(path: Path, species: Names) -> tuple[dict[str, float], list[str]]:
    """Each listed species' missing fraction, and a line for each row that is of no species of the study."""
    rows, separator = read_rows(path, lambda cells: not all(math.isnan(_fraction(cell)) for cell in cells))
    fractions: dict[str, float] = {}
    faults, strangers = [], {}
    column, heading, wide = None, "", False  # of the fractions, where a header says
    for line, cells in rows:
        if not any(cells[1:]) or separator == " ":  # typed with spaces, which a name may hold too
            cells = " ".join(cells).replace(" %", "%").rsplit(maxsplit=1)
        where = f"{path}, line {line}"
        name = next((cell for cell in cells if species.readings(cell)), None)
        numbers = [cell for cell in cells if cell is not name and not math.isnan(_fraction(cell))]
        if name is None:
            headings = [place for place, cell in enumerate(cells) if _HEADING.search(cell)]
            if numbers and len(cells) > 1 and 0 <= _fraction(numbers[-1]) < 100:
                strangers[where] = next((cell for cell in cells if cell and cell not in numbers), cells[0])
            elif len(cells) > 1 and not fractions:
                heading = cells[headings[0]] if len(headings) == 1 else " ".join(cells)
                column = headings[0] if len(cells) > 2 and len(headings) == 1 else None
            continue
        wide = wide or len(numbers) > 1 or "" in cells
        if column is not None and wide:
            numbers = cells[column : column + 1] or [""]
        text = " ".join(numbers or (cell for cell in cells if cell is not name))
        readings, value = species.readings(name), _fraction(text)
        if len(readings) > 1:
            faults.append(f"{where}: {species.why_not(name)}. Spell it as the species tree does.")
        elif math.isnan(value):
            faults.append(f"{where}: {name} has {text[:80]!r}. Give one number for it, such as 0.05.")
        elif value > 0.5 and _COMPLETENESS.search(heading) and "missing" not in heading.lower():
            faults.append(f"{where}: {name} {text} stands under {heading!r}. Give the share that is missing.")
        elif 0 < value < 1 and _PERCENT.search(heading) and "%" not in text:
            faults.append(
                f"{where}: {name} {text} under {heading!r} may be a fraction or a percentage. "
                f"Write {text}%, or head the column `missing`."
            )
        elif not 0 <= value < 1:
            remedy = "Divide percentages by 100." if 1 <= value < 100 else "Correct it."
            faults.append(f"{where}: {name} {text} is not a fraction from 0 up to below 1. {remedy}")
        elif fractions.setdefault(readings[0], value) != value:
            faults.append(f"{where}: {name} has a second, different value. Keep one.")

    spare, unlisted = [], [name for name in species.names if name not in fractions]
    for where, name in islice(strangers.items(), SHOWN):
        if not faults and (near := difflib.get_close_matches(name[:200], unlisted, n=1, cutoff=0.8)):
            faults.append(f"{where}: {name!r} is no species, and {near[0]!r} has no row. Correct or add it.")
        spare.append(f"{where}: {name!r} is not a species of the study, so its row is unused.")
    if not fractions and not faults:
        faults = [f"{path}: no row holds a species of the study and its fraction.", *spare]
    if faults:
        raise InputError("\n".join(faults))
    return fractions, spare


def _fraction(text: str) -> float:
    if not (number := _NUMBER.fullmatch(text)):
        return math.nan
    value = float(number[1].replace(",", ".").replace("\u2212", "-"))
    return round(value / 100, 12) if number[2] else value
