"""The chains of the global parameters, with their traces and the draws that a run stores."""

import copy
import zlib

import numpy as np

from reconcile.genome.master import Master
from reconcile.inputs.study import Study
from reconcile.model.mixture import given_fields
from reconcile.model.parameters import LEARNED, Parameters
from reconcile.run import schedule
from reconcile.run.convergence import Verdict, judge_genome
from reconcile.run.profiles import Profiles
from reconcile.run.streams import Stream


class GenomeRun:
    def __init__(self, study: Study) -> None:
        # Leaving the giants out is one more filter that the joint families have passed.
        limit = schedule.joint_size_limit(study.families)
        self.observed = study.observed._replace(max_genes=limit or study.observed.max_genes)
        stream = Stream(study.settings.seed)
        self.masters = [
            Master(study.species.tree, study.missing, self.observed, study.settings.model, random)
            for random in (stream.at("master", chain) for chain in range(schedule.CHAINS))
        ]
        self._given = given_fields(study.substitution, study.families[0].states)
        self.profiles = Profiles() if self._given["scheme"] & LEARNED else None
        self.rounds = 0
        self.update_seconds = 0.0  # of CPU time in the masters' updates
        self._rows: list[list[dict[str, float]]] = [[] for _ in self.masters]
        self._kept: dict[int, list[Parameters]] = {}  # by round: what each chain's sweep was under

    @property
    def parameters(self) -> list[Parameters]:
        substitution = self._given
        if self.profiles:
            substitution = {"scheme": self._given["scheme"] | self.profiles.scheme, **self.profiles.fields}
        return [master.parameters._replace(**substitution) for master in self.masters]

    def begin_round(self, effort: float) -> None:
        """Keep the global parameters of the same rounds whose samples the families keep."""
        self.rounds += 1
        self._kept[self.rounds] = copy.deepcopy(self.parameters)
        first, stride = schedule.burn_in(self.rounds), schedule.stride(self.rounds, effort)
        self._kept = {kept: draws for kept, draws in self._kept.items() if kept > first and not kept % stride}

    def end_round(self) -> None:
        shared = self.profiles.trace() if self.profiles else {}
        for rows, master in zip(self._rows, self.masters, strict=True):
            rows.append(master.trace() | shared)

    def verdict(self, effort: float) -> Verdict:
        first = schedule.burn_in(self.rounds)
        traces = {
            name: np.array([[row[name] for row in rows[first:]] for rows in self._rows], float)
            for name in self.masters[0].MONITORED
        }
        return judge_genome(traces, effort)

    def is_done(self, effort: float) -> bool:
        if len(self._kept) < schedule.DRAWS or self.rounds < schedule.SHORTEST:
            return False
        if self.rounds >= schedule.most_rounds(effort):
            return True
        return self.rounds % schedule.ROUNDS_PER_CHECK == 0 and not self.verdict(effort).reason

    def drawn_rounds(self) -> list[int]:
        """The rounds of the stored draws, spread evenly after burn-in."""
        rounds = list(self._kept)
        return [
            rounds[(2 * draw + 1) * len(rounds) // (2 * schedule.DRAWS)] for draw in range(schedule.DRAWS)
        ]

    def draws(self) -> list[list[Parameters]]:
        """By chain."""
        return [
            [self._kept[round_][chain] for round_ in self.drawn_rounds()] for chain in range(schedule.CHAINS)
        ]

    def trace(self) -> dict[str, np.ndarray]:
        rounds = np.tile(np.arange(1, self.rounds + 1), schedule.CHAINS)
        rows = [row for rows in self._rows for row in rows]
        return {
            "chain": np.repeat(np.arange(schedule.CHAINS), self.rounds),
            "round": rounds,
            "warmup": (rounds <= schedule.burn_in(self.rounds)).astype(int),
            **{name: np.array([row[name] for row in rows]) for name in rows[0]},
        }

    def checksum(self) -> int:
        """Tells these draws from those of the same study at another effort."""
        columns = (np.array(self.drawn_rounds()), *self.trace().values())
        return zlib.crc32(b"".join(column.tobytes() for column in columns))
