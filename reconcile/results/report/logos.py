"""Site profiles as sequence logos."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

_COLOURS = {  # by chemistry
    "AVLIMFWP": "#1c2128", "GSTYC": "#1a7f4b", "NQ": "#8e4fb0", "KRH": "#0072b2", "DE": "#d55e00",
}  # fmt: skip
_SMALLEST = 0.01


class Letter(NamedTuple):
    letter: str
    colour: str
    bottom: float  # from the top of the stack, whose height is 1
    height: float


def stack(frequencies: Mapping[str, float]) -> list[Letter]:
    """The commonest amino acid on top, and each as tall as its frequency."""
    letters = sorted(frequencies, key=lambda letter: -frequencies[letter])
    bottoms = np.cumsum([frequencies[letter] for letter in letters])
    colours = {letter: colour for group, colour in _COLOURS.items() for letter in group}
    return [
        Letter(letter, colours[letter], bottom, frequencies[letter])
        for letter, bottom in zip(letters, bottoms, strict=True)
        if frequencies[letter] >= _SMALLEST
    ]
