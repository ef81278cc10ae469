"""A request to stop, from a signal or a deadline, which the work honours at its next safe point."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

STOPPED = 75  # the exit status of a run that stopped early and can be resumed
SIGNALS = (signal.SIGUSR1, signal.SIGINT, signal.SIGTERM)


class Stop:
    def __init__(self) -> None:
        self.deadline = math.inf  # on the clock of `time.monotonic`
        self._requested = False
        self._interrupted = False

    @property
    def wanted(self) -> bool:
        return self._requested or time.monotonic() > self.deadline

    def request(self) -> None:
        self._requested = True

    def on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGINT:
            if self._interrupted:
                raise KeyboardInterrupt  # a second Ctrl-C does not wait
            self._interrupted = True
            os.write(2, b"\nStopping at the next safe point. Press Ctrl-C again to quit at once.\n")
        self.request()


@contextmanager
def handling(handler: Callable[[int, Any], None], signals: tuple[int, ...] = SIGNALS) -> Iterator[None]:
    """Handle signals for a while. Only the main thread can, so in any other this does nothing."""
    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in signals if main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)
