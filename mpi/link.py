"""Messages between ranks, waited for by polling: MPI's own blocking calls spin at full CPU."""

import pickle
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Found = TypeVar("Found")

_SHORTEST_PAUSE = 5e-5
_IDLE_PAUSE = 0.02
_TRANSFER_PAUSE = 3e-4  # a large message moves only while both of its ends poll


class Link:
    """One rank's end. A process that is alone has no `world`, and nobody to talk to."""

    def __init__(self, world: Any = None) -> None:
        self.world = world
        self.rank: int = world.Get_rank() if world else 0
        self.size: int = world.Get_size() if world else 1
        self._sending: list[Any] = []

    def send(self, message: Any, ranks: Iterable[int], tag: int) -> None:
        """Start sending, and return at once."""
        if ranks := list(ranks):
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._sending += [self.world.Isend(data, rank, tag) for rank in ranks]

    def flush(self) -> None:
        """Wait until everything that was sent has left."""
        self.wait(lambda: not self._sending)

    def close(self) -> None:
        self.flush()
        if self.world:
            from mpi4py import MPI

            MPI.Finalize()

    def poll(self, tag: int, source: int | None = None) -> tuple[int, Any] | None:
        """The sender and content of a message, if one has come."""
        if self.world is None:
            return None
        from mpi4py import MPI

        status = MPI.Status()
        sender = MPI.ANY_SOURCE if source is None else source
        # A probe that finds nothing may be the very call that takes a message in.
        matched = self.world.Improbe(sender, tag, status) or self.world.Improbe(sender, tag, status)
        if not matched:
            return None
        data = bytearray(status.Get_count(MPI.BYTE))
        self.wait(matched.Irecv(data).Test, _TRANSFER_PAUSE)
        return status.Get_source(), pickle.loads(data)

    def receive(self, tag: int, source: int | None = None) -> tuple[int, Any]:
        return self.wait(lambda: self.poll(tag, source))

    def wait(self, attempt: Callable[[], Found | None], longest_pause: float = _IDLE_PAUSE) -> Found:
        """Repeat an attempt until it succeeds. Pauses grow with the wait, and add at most a tenth to it."""
        began = time.monotonic()
        while True:
            self._sending = [request for request in self._sending if not request.Test()]
            if found := attempt():
                return found
            longest = min(longest_pause, _TRANSFER_PAUSE) if self._sending else longest_pause
            time.sleep(min(max((time.monotonic() - began) / 10, _SHORTEST_PAUSE), longest))
