"""Names that users spell in more than one way."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from reconcile.errors import InputError

_WORD = re.compile(r"[^\W_]+")


def loose(name: str) -> str:
    """What is left of a name when letter case, and space against underscore, do not count."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


class Names:
    def __init__(self, names: Collection[str]) -> None:
        self.names = names  # a dict or a set

    @cached_property
    def _by_loose_form(self) -> dict[str, list[str]]:
        forms: dict[str, list[str]] = {}
        for name in self.names:
            forms.setdefault(loose(name), []).append(name)
        return forms

    def readings(self, name: str) -> list[str]:
        """The known names that `name` may mean: itself alone, if it is one."""
        return [name] if name in self.names else self._by_loose_form.get(loose(name), [])

    def why_not(self, name: str) -> str:
        """Why a species' name does not have exactly one reading."""
        if readings := self.readings(name):
            return f"{name!r} may be the species {' or '.join(map(repr, readings))}"
        nearest = difflib.get_close_matches(name[:200], self.names, n=1)
        return f"{name!r} is not a species of the study" + "".join(
            f" (the nearest is {n!r})" for n in nearest
        )


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """With no species tree to say how species are spelt: each name's commonest spelling."""
    usual: dict[str, str] = {}
    counts = Counter(names)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        first = usual.setdefault(" ".join(_words(name)) or name, name)
        if loose(first) != loose(name):
            raise InputError(f"{first!r} and {name!r} may be one species or two. Spell them alike, or apart.")
    return {name: usual[" ".join(_words(name)) or name] for name in counts}


class Mention(NamedTuple):
    """A species' name among the words of a gene's."""

    species: str
    start: int
    end: int


class SpeciesInNames:
    """Finds species in genes' names, as whole words between any separators."""

    def __init__(self, species: Iterable[str], where: Literal["anywhere", "start", "end"]) -> None:
        self._where = where
        # By first word and then by size, since a whole study may be of one genus.
        self._index: dict[str, dict[int, dict[tuple[str, ...], list[str]]]] = {}
        for name in species:
            if words := tuple(_words(name)):
                self._index.setdefault(words[0], {}).setdefault(len(words), {}).setdefault(words, []).append(
                    name
                )

    def mentions(self, gene: str) -> list[Mention]:
        words = tuple(_words(gene))
        found = [
            Mention(species, start, start + size)
            for start, word in enumerate(words[:1] if self._where == "start" else words)
            if word in self._index
            for size, by_words in self._index[word].items()
            for species in by_words.get(words[start : start + size], ())
        ]
        return [m for m in found if m.end == len(words)] if self._where == "end" else found

    def readings(self, genes: Iterable[str]) -> list[list[str]]:
        """The species that each gene of one family may belong to: the longest that its name holds."""
        mentions = {gene: self.mentions(gene) for gene in genes}
        # Where every name starts with a species, a longer one further on may be a mere accession.
        prefixed = all(found and found[0].start == 0 for found in mentions.values())
        readings = {}
        for gene, found in mentions.items():
            best = _longest(gene, found)
            if prefixed and len(found) > 1:
                best = _longest(gene, [m for m in found if m.start == 0]) + best
            readings[gene] = list(dict.fromkeys(best))
        return [readings[gene] for gene in genes]


def _words(name: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", name).casefold())


def _longest(gene: str, mentions: list[Mention]) -> list[str]:
    if len(mentions) < 2:
        return [mention.species for mention in mentions]
    size = max(len(mention.species) for mention in mentions)
    best = [mention for mention in mentions if len(mention.species) == size]
    if len({mention.start for mention in best}) == 1:  # one stretch, so its spelling may decide
        best = [mention for mention in best if mention.species in gene] or best
    return [mention.species for mention in best]
