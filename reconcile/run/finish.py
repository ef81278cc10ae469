"""The finish: each family that the joint phase left short, or left out, runs on alone, largest first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mpi.team import Queue, Team
from reconcile.errors import Stopped
from reconcile.inputs.cost import family_seconds, sweep_seconds
from reconcile.inputs.study import Study
from reconcile.run import finish_ranks, schedule
from reconcile.run.finish_ranks import BOTH, Finisher, Leg, Outcome
from reconcile.run.genome import GenomeRun
from reconcile.run.progress import Progress
from reconcile.run.streams import Stream
from reconcile.store.journal import Kind
from reconcile.store.writer import RunStore, read

CHECKPOINT_SECONDS = 120.0  # of one family's work: the most that a kill can lose, give or take a leg
SPLIT_SECONDS = 2.0  # a leg this long is worth sending its two chains to two ranks


class _Task(NamedTuple):
    place: int
    chains: tuple[int, ...]
    states: tuple[bytes, ...] = ()  # where these are newer than the store's


def run_finish(
    study: Study, genome: GenomeRun, places: Sequence[int], team: Team, store: RunStore, progress: Progress
) -> None:
    """Leave a posterior in the store for each of these families."""
    waiting = [place for place in places if place not in store.posteriors]
    if waiting:
        progress.say(f"Finishing {len(waiting):,} of {len(places):,} families.")
        progress.begin("Finishing the families")
        _Finish(study, places, team, store, progress).run(genome, waiting)


class _Finish:
    def __init__(
        self, study: Study, places: Sequence[int], team: Team, store: RunStore, progress: Progress
    ) -> None:
        self.study, self.team, self.store, self.progress = study, team, store, progress
        self.split_seconds = SPLIT_SECONDS if team.size > 1 else math.inf
        self.costs = {place: family_seconds(study.families[place], study.settings.effort) for place in places}
        self.queue: Queue[_Task] = Queue()
        self.apart: dict[int, dict[int, Outcome]] = {}  # families whose other chain is still running

    def run(self, genome: GenomeRun, waiting: list[int]) -> None:
        settings = self.study.settings
        finisher = Finisher(
            self.study.species.tree,
            genome.draws(),
            genome.drawn_rounds(),
            Stream(settings.seed),
            settings.effort,
            CHECKPOINT_SECONDS,
            self.split_seconds,
        )
        self.team.tell(finish_ranks.prepare, finisher)
        for place in waiting:
            first_leg = schedule.CHAINS * schedule.SHORTEST * sweep_seconds(self.study.families[place])
            new = self.costs[place] and place not in self.store.chains
            self._enqueue(place, (), self._saved_seconds(place), first_leg if new else 0.0)

        total, left = sum(self.costs.values()), len(waiting)
        done = total - sum(self.costs[place] for place in waiting)
        credit: dict[int, float] = {}  # for families under way, as if each would run to the cap
        for task, outcome in self.team.work(finish_ranks.run_leg, self.queue, self._leg):
            finished = self._take(task, outcome)
            left -= finished
            most_sweeps = schedule.CHAINS * schedule.most_sweeps(
                self.study.families[task.place], settings.effort
            )
            before = credit.get(task.place, 0.0)
            credit[task.place] = 1.0 if finished else max(before, min(outcome.sweeps / most_sweeps, 1.0))
            done += (credit[task.place] - before) * self.costs[task.place]
            self.progress.update(f"{len(self.costs) - left:,} of {len(self.costs):,} families", done, total)
        if left:
            self._save_paused()
            raise Stopped(f"{len(self.costs) - left:,} of {len(self.costs):,} families are done.")

    def _leg(self, task: _Task) -> Leg:
        saved = self.store.chains.get(task.place)
        states = task.states or ((read(saved),) if saved else ())
        return Leg(self.study.families[task.place], states, task.chains)

    def _enqueue(self, place: int, states: tuple[bytes, ...], spent: float, next_seconds: float) -> None:
        """A family that has already cost much is likely to cost as much again."""
        for chains in [(chain,) for chain in BOTH] if next_seconds > self.split_seconds else [BOTH]:
            self.queue.add(_Task(place, chains, states), max(self.costs[place], spent))

    def _take(self, task: _Task, outcome: Outcome) -> bool:
        """Store or requeue what came back, and say whether the family is done."""
        place = task.place
        if task.chains != BOTH:
            parts = self.apart.setdefault(place, {})
            parts[task.chains[0]] = outcome
            if len(parts) < len(BOTH):
                return False
            del self.apart[place]
            outcome = next((part for part in parts.values() if part.posterior), outcome)
            if not outcome.posterior:
                self._enqueue(place, tuple(parts[chain].state for chain in BOTH), outcome.seconds, 0.0)
                return False
        if outcome.posterior:
            self.store.add(Kind.POSTERIOR, place, outcome.sweeps, outcome.seconds, outcome.posterior)
            if outcome.skip_reason and not self.study.families[place].skip_reason:
                self.progress.warn(f"Skipped {self.study.families[place].name}: {outcome.skip_reason}")
        due = outcome.seconds > self._saved_seconds(place) + CHECKPOINT_SECONDS / 2
        if outcome.state and (outcome.posterior or due):
            self._save(place, outcome)
        if not outcome.posterior:
            self._enqueue(place, (outcome.state,), outcome.seconds, outcome.next_seconds)
        return bool(outcome.posterior)

    def _save_paused(self) -> None:
        """After a stop, the newest states are in the queue, or are of one chain alone."""
        paused: dict[int, tuple[bytes, ...]] = {}
        while self.queue:
            task = self.queue.take()
            if task.place in self.apart:
                [(chain, other)] = self.apart[task.place].items()
                before = self._leg(task).states or (b"",)
                paused[task.place] = tuple(other.state if each == chain else before[0] for each in BOTH)
            elif task.states:
                paused[task.place] = task.states
        for place, states in paused.items():
            self._save(place, finish_ranks.pause(finish_ranks.restore(self.study.families[place], states)))

    def _save(self, place: int, outcome: Outcome) -> None:
        self.store.add(Kind.CHAINS, place, outcome.sweeps, outcome.seconds, outcome.state)

    def _saved_seconds(self, place: int) -> float:
        return self.store.chains[place].label.seconds if place in self.store.chains else 0.0
