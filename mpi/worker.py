"""What every rank holds, and the loop of those that are not the master."""

import enum
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from mpi.link import Link
from mpi.stop import Stop

MASTER = 0
_FAN_OUT = 8  # sums go through a tree, so 512 ranks are three messages deep
_LISTEN_SECONDS = 0.1


class Tag(enum.IntEnum):
    ORDER = 1
    SUM = 2
    RESULT = 3
    STOP = 4


class Order(NamedTuple):
    """Call `function(rank, *arguments)`. With `combine` every rank does, and the results are summed."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    combine: Callable[[Any, Any], Any] | None = None


class Rank:
    """The first argument of every function that a team calls."""

    def __init__(self, link: Link, stop: Stop) -> None:
        self.number = link.rank
        self.state: dict[str, Any] = {}  # what this rank owns from one call to the next
        self._link = link
        self._stop = stop
        self._listened = 0.0

    def stopping(self) -> bool:
        """Whether a long task should return what it has. Cheap enough to ask at every step."""
        if self.number != MASTER and time.monotonic() > self._listened + _LISTEN_SECONDS:
            self._listened = time.monotonic()
            if self._link.poll(Tag.STOP, MASTER):
                self._stop.request()
        return self._stop.wanted


def children(link: Link) -> range:
    return range(link.rank * _FAN_OUT + 1, min((link.rank + 1) * _FAN_OUT + 1, link.size))


def subtree_sum(link: Link, stop: Stop, rank: Rank, order: Order) -> Any:
    """Pass an order on to the ranks below this one, and combine their results with its own."""
    assert order.combine is not None
    link.send(order, children(link), Tag.ORDER)
    link.flush()  # a large message moves only while its sender polls
    total = order.function(rank, *order.arguments)
    for child in children(link):
        _, (part, stopping) = link.receive(Tag.SUM, child)
        total = order.combine(total, part)
        if stopping:
            stop.request()
    return total


def serve(link: Link, stop: Stop) -> None:
    """Follow the master's orders, until an empty one comes."""
    rank = Rank(link, stop)
    while order := link.receive(Tag.ORDER)[1]:
        if order.combine:
            total = subtree_sum(link, stop, rank, order)
            link.send((total, stop.wanted), [(link.rank - 1) // _FAN_OUT], Tag.SUM)
        else:
            link.send((order.function(rank, *order.arguments), stop.wanted), [MASTER], Tag.RESULT)
        link.flush()
    link.send(None, children(link), Tag.ORDER)
    link.poll(Tag.STOP, MASTER)  # one that came too late to matter
    link.close()
