"""The table of how incomplete each genome is."""

import math
import re
from pathlib import Path

from reconcile.errors import InputError
from reconcile.inputs.names import Names
from reconcile.inputs.tables import read_rows

_NUMBER = re.compile(r"([-+\u2212]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(%?)")


def read_missing(path: Path, species: Names) -> tuple[dict[str, float], list[str]]:
    """Each listed species' missing fraction, and the listed names that are no species of the study."""
    rows, separator = read_rows(path, lambda cells: not math.isnan(_fraction(cells[-1])))
    fractions: dict[str, float] = {}
    faults, strangers = [], []
    for line, cells in rows:
        if len(cells) == 1 or separator == " ":  # typed with spaces, which a name may hold too
            cells = " ".join(cells).replace(" %", "%").rsplit(maxsplit=1)
        if len(cells) < 2 and not species.readings("".join(cells)):
            continue
        if len(cells) == 2 and not species.readings(cells[0]) and species.readings(cells[1]):
            cells.reverse()
        name, text, where = cells[0], " ".join(cells[1:]), f"{path}, line {line}"
        readings, value = species.readings(name), _fraction(text)
        if not readings:
            if 0 <= value < 100:  # or else a title or a header
                strangers.append(f"{where}: {species.why_not(name)}")
        elif len(readings) > 1:
            faults.append(f"{where}: {species.why_not(name)}. Spell it as the species tree does.")
        elif math.isnan(value):
            faults.append(f"{where}: {name} has {text!r}. Give one number for it, such as 0.05.")
        elif not 0 <= value < 1:
            remedy = "Divide percentages by 100." if 1 <= value < 100 else "Correct it."
            faults.append(f"{where}: {name} {text} is not a fraction from 0 up to below 1. {remedy}")
        elif fractions.setdefault(readings[0], value) != value:
            faults.append(f"{where}: {name} has a second, different value. Keep one.")
    if not fractions and not faults:
        faults = [f"{path}: no row holds a species of the study and its fraction.", *strangers]
    if faults:
        raise InputError("\n".join(faults))
    return fractions, strangers


def _fraction(text: str) -> float:
    if not (number := _NUMBER.fullmatch(text)):
        return math.nan
    value = float(number[1].replace(",", ".").replace("\u2212", "-"))
    return round(value / 100, 12) if number[2] else value
