"""The joint phase: families move with the master, until the global parameters have converged."""

import operator
import time
from collections.abc import Mapping
from functools import partial

from mpi.partition import partition
from mpi.team import Team
from reconcile.errors import Stopped
from reconcile.inputs.cost import family_seconds, sweep_seconds
from reconcile.inputs.families import FamilySource
from reconcile.inputs.problems import counted
from reconcile.inputs.study import Study
from reconcile.model.mixture import Histories
from reconcile.run import joint_ranks, schedule
from reconcile.run.genome import GenomeRun
from reconcile.run.profiles import CHAIN, Profiles
from reconcile.run.progress import Progress
from reconcile.run.streams import Stream
from reconcile.store.journal import Kind, Label
from reconcile.store.writer import RunStore, read

CHECKPOINT_SECONDS = 120.0
_SETTLING_ROUNDS = 2  # after a start, when the times include loading compiled code
_BALANCE_AFTER = (6, 30, 60)  # rounds since the start
_WORTH_MOVING = 1.01  # the slowest rank's time now, over what it could be


def run_joint(study: Study, team: Team, store: RunStore, progress: Progress) -> GenomeRun:
    """Start or continue the phase. Its families are left in the store, for the finish."""
    genome: GenomeRun = store.load_joint() or GenomeRun(study)
    if not genome.is_done(study.settings.effort):
        _Joint(study, genome, team, store, progress).run()
    return genome


class _Joint:
    def __init__(
        self, study: Study, genome: GenomeRun, team: Team, store: RunStore, progress: Progress
    ) -> None:
        self.study, self.genome, self.team, self.store, self.progress = study, genome, team, store, progress
        self.effort = study.settings.effort
        self.places = schedule.joint_families(study.families, study.settings.seed)
        self.stream = Stream(study.settings.seed)
        self.shares: list[list[int]] = []  # each rank's families
        self.guesses = {place: sweep_seconds(study.families[place]) for place in self.places}
        self.whole_cost = sum(family_seconds(family, self.effort) for family in study.families)
        self.settled: dict[int, float] = {}  # each family's seconds, when they were last looked at

    def run(self) -> None:
        genome, first = self.genome, self.genome.rounds
        self.progress.say(
            f"Learning the genome's parameters from {counted(len(self.places), 'family', 'families')}"
            + (f", from round {first + 1}." if first else ".")
        )
        self.progress.begin("Starting the families")
        self._start()
        saved = time.monotonic()
        while True:
            self._round()
            self._report()
            done = genome.is_done(self.effort)
            if done or self.team.stop.wanted:
                self._save(release=True)
                if done:
                    return
                raise Stopped(f"The joint phase is saved at round {genome.rounds}.")
            if time.monotonic() > saved + CHECKPOINT_SECONDS:
                self._save(release=False)
                saved = time.monotonic()
            if self.team.size > 1:
                self._balance(genome.rounds - first)

    def _start(self) -> None:
        study, genome = self.study, self.genome
        self.store.survey(genome.rounds, 0, self.effort)
        self.team.tell(
            joint_ranks.prepare, study.species.tree, study.settings.seed, self.effort, genome.parameters
        )
        saved = self.store.chains
        self.shares = self._share_out(self.guesses)
        self._hand_out(
            {place: read(saved[place]) if place in saved else study.families[place] for place in self.places}
        )

    def _round(self) -> None:
        """Two ranks update the two chains' global parameters at once, since all others wait for that."""
        from_trees = not self.study.families[self.places[0]].states
        genome, steps = self.genome, 1 + (schedule.TREE_REFRESHES if from_trees else schedule.REFRESHES)
        genome.begin_round(self.effort)
        for step in range(steps):
            totals = self.team.sum(
                joint_ranks.step, genome.rounds, step, genome.parameters, combine=joint_ranks.add_by_chain
            )
            warmup = min((genome.rounds - 1 + step / steps) / schedule.WARMUP, 1.0)
            tasks = [
                joint_ranks.Update(master, totals[chain], (chain, genome.rounds, step), warmup)
                for chain, master in enumerate(genome.masters)
            ]
            updated = self.team.spread(partial(joint_ranks.update, self.stream), tasks)
            genome.masters = [master for master, _ in updated]
            genome.update_seconds += sum(seconds for _, seconds in updated)
        if genome.profiles and genome.profiles.is_due(genome.rounds):
            self._update_profiles(genome.profiles)
        genome.end_round()

    def _update_profiles(self, profiles: Profiles) -> None:
        rounds, parameters = self.genome.rounds, self.genome.parameters[CHAIN]
        histories = self.team.sum(
            joint_ranks.histories,
            CHAIN,
            rounds,
            parameters,
            profiles.example_share(rounds),
            combine=Histories.plus,
        )
        began = time.thread_time()
        profiles.update(histories, rounds, self.stream.at("profiles", rounds))
        self.genome.update_seconds += time.thread_time() - began

    def _balance(self, rounds: int) -> None:
        """Move families between ranks, once their costs have been measured."""
        if rounds not in (_SETTLING_ROUNDS, *_BALANCE_AFTER):
            return
        spent = self.team.sum(joint_ranks.seconds, combine=operator.or_)
        before, self.settled = self.settled, spent
        if rounds == _SETTLING_ROUNDS:
            return
        costs = {place: seconds - before[place] for place, seconds in spent.items()}

        def slowest(shares: list[list[int]]) -> float:
            return max(sum(costs.get(place, 0.0) for place in share) for share in shares)

        better = self._share_out(costs)
        if slowest(self.shares) > _WORTH_MOVING * slowest(better):
            self.shares = better
            self._hand_out({family.place: family.state for family in self._gather(release=True)})

    def _share_out(self, costs: Mapping[int, float]) -> list[list[int]]:
        places = list(costs)
        shares = partition(list(costs.values()), self.team.size)
        return [[places[item] for item in share] for share in shares]

    def _hand_out(self, families: dict[int, FamilySource | bytes]) -> None:
        parcels = [{place: families.pop(place) for place in share} for share in self.shares]
        self.team.each(joint_ranks.adopt, parcels)

    def _gather(self, release: bool) -> list[joint_ranks.Saved]:
        shares = self.team.each(joint_ranks.save, [release] * self.team.size)
        return [family for share in shares for family in share]

    def _save(self, release: bool) -> None:
        stamp = Label(Kind.CHAINS, rounds=self.genome.rounds, effort=self.effort)
        families = [
            (stamp._replace(family=place, sweeps=sweeps, seconds=seconds), state)
            for place, sweeps, seconds, state in self._gather(release)
        ]
        self.store.save_joint(self.genome, families)

    def _report(self) -> None:
        rounds, per_round = self.genome.rounds, schedule.CHAINS * sum(self.guesses.values())
        total = max(self.whole_cost, 1.2 * rounds * per_round)
        self.progress.update(f"Joint phase, round {rounds}", rounds * per_round, total)
