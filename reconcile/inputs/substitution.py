"""What `model.substitution` says: a name as IQ-TREE spells it, or a matrix file in PAML's format."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from reconcile.errors import InputError
from reconcile.inputs.files import MEGABYTE, read_text

_STATES = {
    "auto": (4, 20), "CAT-GTR": (20,), "LG": (20,), "WAG": (20,), "JTT": (20,), "GTR": (4,), "HKY": (4,),
}  # fmt: skip
_RICH = ("auto", "CAT-GTR")  # they have gamma rates and frequencies of their own
_SPELLINGS = {name.upper(): name for name in _STATES} | {"CAT+GTR": "CAT-GTR", "HKY85": "HKY"}
_NAME = re.compile(r"(.*?)((?: *\+ *(?:F|G4?)){0,2})", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_PAIRS, _NUMBERS = 190, 210
_RAREST, _SLOWEST = 1e-4, 1e-6  # of the mean; single precision cannot carry a state that is never reached


class Substitution(NamedTuple):
    matrix: str = "auto"  # a known name, or a file's path
    counted: bool = False
    gamma: bool = True
    numbers: tuple[float, ...] = ()  # the file's

    @property
    def states(self) -> tuple[int, ...]:
        """Those that it suits."""
        return _STATES.get(self.matrix, (20,))

    def __str__(self) -> str:
        return self.matrix + "+F" * self.counted + "+G4" * (self.gamma and self.matrix not in _RICH)


def parse_name(name: str) -> Substitution:
    match = _NAME.fullmatch(name.strip())
    assert match
    matrix, options = _SPELLINGS.get(match[1].upper(), match[1]), match[2].upper()
    return Substitution(matrix, "F" in options, "G" in options or matrix in _RICH)


def usual_spelling(name: str, locate: Callable[[Path], Path]) -> str:
    """One text for each model. What is no known name is taken for a path."""
    model = parse_name(name)
    if model.counted and model.matrix in _RICH:
        raise ValueError(f"{model.matrix} learns its frequencies, and takes no +F")
    known = model.matrix in _STATES
    return str(model if known else model._replace(matrix=str(locate(Path(model.matrix)))))


def read_substitution(name: str) -> Substitution:
    model = parse_name(name)
    if model.matrix in _STATES:
        return model
    path = Path(model.matrix)
    if not path.is_file():
        raise InputError(
            f"`model.substitution`: {path.name!r} is unknown, and {path.parent} has no such file. Choose "
            f"from {', '.join(_STATES)} or a matrix file in PAML's format, with +F or +G4 if you wish."
        )
    return model._replace(numbers=_read_matrix(path))


def _read_matrix(path: Path) -> tuple[float, ...]:
    """Lines of words may stand above and between the numbers, and anything below them."""
    rows: list[list[float]] = []
    text = read_text(path, MEGABYTE)
    if len(re.findall(r"\d\.\d", text)) < _NUMBERS - _PAIRS:  # even the frequencies lack a decimal point
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    for line in text.splitlines():
        fields = re.sub(r'#.*|//.*|[,;"]', " ", line).split()
        if fields and all(map(_NUMBER.fullmatch, fields)) and sum(map(len, rows)) < _NUMBERS:
            rows.append([float(field) for field in fields])
    numbers = [number for row in rows for number in row]
    rates, frequencies = numbers[:_PAIRS], numbers[_PAIRS:]
    if len(numbers) != _NUMBERS or not 0.98 < sum(frequencies) < 1.02:
        fault = "does not hold 190 exchangeabilities and then 20 frequencies that add up to 1"
    elif len(rows[0]) == 19 and len(rows[1]) == 18:
        fault = "holds the upper triangle of its matrix"
    elif min(numbers) < 0 or not 0 < sum(rates) < 1e100:
        fault = "has a negative number, or no finite exchangeability above 0"
    else:
        slowest = _SLOWEST * sum(rates) / _PAIRS
        return (*(max(rate, slowest) for rate in rates), *(max(share, _RAREST) for share in frequencies))
    raise InputError(
        f"{path}: {fault}. PAML's format is the lower triangle by rows, without the diagonal, and then "
        "the frequencies, both in the order ARNDCQEGHILKMFPSTWYV."
    )
