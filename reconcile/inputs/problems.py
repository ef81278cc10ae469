"""Everything that is wrong with a study's inputs, gathered so that one message can tell it all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from reconcile.errors import InputError

SHOWN = 100  # lines of one group


def some(names: Iterable[str], most: int = 8) -> str:
    """A list of names that is short enough to read."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name if len(name) < 120 else name[:100] + "..." for name in names[:most]) + rest


def repeats(names: Iterable[str]) -> str:
    """The names that stand more than once, for a message. Empty if there are none."""
    return some(name for name, times in Counter(names).items() if times > 1)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def capped(lines: Sequence[str]) -> list[str]:
    return [*lines[:SHOWN], *([f"... and {len(lines) - SHOWN:,} more"] if len(lines) > SHOWN else [])]


class Findings:
    def __init__(self) -> None:
        self.problems: dict[str, list[str]] = {}  # by group; any of them stops the run
        self.skipped: list[str] = []
        self.warnings: list[str] = []
        self.notes: list[str] = []

    def add(self, group: str, problem: str) -> None:
        self.problems.setdefault(group, []).append(problem)

    @contextmanager
    def under(self, group: str) -> Iterator[None]:
        """File an `InputError` from the block under a group, and carry on after the block."""
        try:
            yield
        except InputError as error:
            for line in str(error).split("\n"):
                self.add(group, line)

    def stop_on_problems(self) -> None:
        if not self.problems:
            return
        count = sum(map(len, self.problems.values()))
        lines = [f"the study's inputs have {counted(count, 'problem')}."]
        for group, entries in {**self.problems, "Families that would be skipped": self.skipped}.items():
            if entries:
                lines += ["", f"{group}:", *(f"  {entry}" for entry in capped(entries))]
        raise InputError("\n".join(lines))
