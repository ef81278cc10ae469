"""The master's side: one sequential program that asks a team for sums and hands it tasks.

Each function given to a team is called as `function(rank, ...)` with a `Rank`. It must be defined at the
top of a module, and its arguments and result must pickle. The master does its own share in the same
way, so a single process is a team of one.
"""

import heapq
import itertools
import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from mpi.link import Link
from mpi.stop import Stop
from mpi.worker import MASTER, Order, Rank, Tag, children, subtree_sum

Task = TypeVar("Task")
Result = TypeVar("Result")

_DISPATCH_PAUSE = 2e-3
_LARGEST_WITH_WORKING_MASTER = 64  # in a larger team, handing out tasks is work enough


class Queue(Generic[Task]):
    """Tasks that wait, the costliest first. More may be added while a team works on them."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Task]] = []
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, task: Task, cost: float) -> None:
        heapq.heappush(self._heap, (-cost, next(self._arrivals), task))

    def take(self) -> Task:
        return heapq.heappop(self._heap)[2]


class Team:
    def __init__(self, link: Link | None = None, stop: Stop | None = None) -> None:
        self._link = link or Link()
        self.stop = stop or Stop()
        self.size = self._link.size
        self.rank = Rank(self._link, self.stop)  # the master's own
        self._summing = False
        self._busy: dict[int, Any] = {}  # the task that each rank has in hand
        self._told_to_stop: set[int] = set()

    @property
    def idle(self) -> bool:
        """Whether no other rank owes an answer."""
        return self.size == 1 or not (self._summing or self._busy.keys() - {MASTER})

    def sum(
        self, function: Callable[..., Result], *arguments: Any, combine: Callable = operator.add
    ) -> Result:
        """Results are combined in an order that depends on the team's size: sum integers, not floats."""
        self._summing = True
        total = subtree_sum(self._link, self.stop, self.rank, Order(function, arguments, combine))
        self._summing = False
        return total

    def tell(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call a function on every rank."""
        self.sum(function, *arguments, combine=_nothing)

    def each(self, function: Callable[[Rank, Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """Give each of the first ranks its own task, and return their results in order."""
        assert 0 < len(tasks) <= self.size
        for number in range(1, len(tasks)):
            self._hand(number, function, tasks[number])
        self._link.flush()
        results = {MASTER: function(self.rank, tasks[MASTER])}
        while self._busy:
            number, _, results[number] = self._link.wait(self._poll_result)
        return [results[number] for number in range(len(tasks))]

    def spread(self, function: Callable[[Task], Result], items: Sequence[Task]) -> list[Result]:
        """Like Python's `map`, for many quick calls of a function that needs no rank."""
        ranks = max(min(self.size, len(items)), 1)
        shares = self.each(_apply, [(function, items[rank::ranks]) for rank in range(ranks)])
        return [shares[place % ranks][place // ranks] for place in range(len(items))]

    def work(
        self,
        function: Callable[[Rank, Any], Result],
        queue: Queue[Task],
        prepare: Callable[[Task], Any] = lambda task: task,
    ) -> Iterator[tuple[Task, Result]]:
        """Hand each task to the next free rank, and yield it with its result as that comes.

        `prepare` turns a task into the function's argument at the last moment, so that waiting tasks
        can be small. After a request to stop, the tasks in hand come back and the rest stay queued.
        """
        free = deque([*range(1, self.size), *([MASTER] if self.size <= _LARGEST_WITH_WORKING_MASTER else [])])
        own: Future[Result] | None = None  # in a thread, so that the master goes on handing out tasks

        def fill() -> None:
            nonlocal own
            while free and queue:
                number, task = free.popleft(), queue.take()
                if number == MASTER:
                    own = thread.submit(function, self.rank, prepare(task))
                else:
                    self._hand(number, function, prepare(task))
                self._busy[number] = task

        def poll() -> tuple[int, Task, Result] | None:
            if own and MASTER in self._busy and (own.done() or self.size == 1):
                return MASTER, self._busy.pop(MASTER), own.result()
            return self._poll_result()

        with ThreadPoolExecutor(1) as thread:
            try:
                fill()  # even if time is up, so that every run gets somewhere
                while self._busy:
                    number, task, result = self._link.wait(poll, _DISPATCH_PAUSE)
                    free.append(number)
                    yield task, result
                    if not self.stop.wanted:
                        fill()
            except BaseException:
                self.stop.request()  # or leaving this block would wait for the thread's whole task
                raise

    def dismiss(self) -> None:
        """Let the other ranks go. The master is a team of one from here on."""
        assert self.idle
        self._link.send(None, children(self._link), Tag.ORDER)
        self._link.close()
        self._link, self.size = Link(), 1

    def _hand(self, number: int, function: Callable[..., Any], task: Any) -> None:
        self._link.send(Order(function, (task,)), [number], Tag.ORDER)
        self._busy[number] = task

    def _poll_result(self) -> tuple[int, Any, Any] | None:
        if self.stop.wanted:
            untold = self._busy.keys() - self._told_to_stop - {MASTER}
            self._link.send(None, untold, Tag.STOP)
            self._told_to_stop |= untold
        if not (message := self._link.poll(Tag.RESULT)):
            return None
        number, (result, stopping) = message
        if stopping:
            self.stop.request()
        return number, self._busy.pop(number), result


def _apply(_: Rank, share: tuple[Callable[[Any], Any], Sequence[Any]]) -> list[Any]:
    return list(map(*share))


def _nothing(*_: None) -> None:
    """Combines the results of a function that has none."""
