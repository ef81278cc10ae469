"""Progress and time left: a bar in a terminal, lines in a log, and a note for `reconcile status`."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from reconcile.errors import Stopped
from reconcile.store.files import LOG, naming
from reconcile.store.progress import JobProgress, clock_time, write_progress
from reconcile.store.writer import Shard

_NOTE_SECONDS = 5.0
_LINE_SECONDS = 30.0  # at first; lines thin out as a run goes on


class Progress:
    """Shards speak only to standard error, which their scheduler keeps: they would share one log."""

    def __init__(self, folder: Path, ranks: int = 1, shard: Shard | None = None, bar: bool = False) -> None:
        self._folder = folder
        self._shard = shard
        self._now = JobProgress(str(shard or "run"), "running", "starting", 0.0, None, ranks, 0.0)
        self._began = self._printed = self._noted = time.monotonic()
        self._first: tuple[float, float] | None = None  # when the pace was first seen, and the work done then
        self._bar: Any = _bar() if bar else None

    def __enter__(self) -> Self:
        self._note()
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, _: type | None, error: BaseException | None, __: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()
        state = "stopped" if isinstance(error, Stopped | KeyboardInterrupt) else "failed"
        if error is None:
            self._now = self._now._replace(state="done", share_done=1.0, seconds_left=0.0)
            self._note()
            return
        with suppress(OSError):  # a full disk must not hide the error that it caused
            self._now = self._now._replace(state=state)
            self._log(f"{state.capitalize()}: {error}")
            self._note()

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        self._log(message)

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")

    def begin(self, stage: str) -> None:
        """Start a stage, whose pace is measured afresh."""
        self._first = None
        self._now = self._now._replace(stage=stage, seconds_left=None)
        self._show(stage)
        self._note()

    def update(self, stage: str, done: float, total: float) -> None:
        """Report the work that is done, of that expected in the whole job, in any one unit."""
        now = time.monotonic()
        since, before = self._first = self._first or (now, done)
        left = (now - since) * max(total - done, 0) / (done - before) if done > before else None
        share = min(done / total, 1.0) if total else 0.0
        self._now = self._now._replace(stage=stage, share_done=share, seconds_left=left)
        line = f"{stage}; {share:.0%} done" if total else stage
        line += "" if left is None else f", about {clock_time(left)} left"
        self._show(line)
        if now > self._noted + _NOTE_SECONDS:
            self._note()
        if now > self._printed + max(_LINE_SECONDS, (now - self._began) / 30):
            self._printed = now
            (self._log if self._bar else self.say)(line)

    def _show(self, line: str) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=line, completed=self._now.share_done)

    def _note(self) -> None:
        self._noted = time.monotonic()
        write_progress(self._folder, self._now._replace(updated=time.time()))

    def _log(self, message: str) -> None:
        if not self._shard:
            path = self._folder / LOG
            with naming(path), path.open("a", encoding="utf-8", errors="backslashreplace") as log:
                print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=log)


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    bar = Bar(
        TimeElapsedColumn(),
        BarColumn(20),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, force_terminal=True),
        transient=True,
        refresh_per_second=2,
    )
    bar.add_task("", total=1.0)
    return bar
