"""One chain of one family, with what it has sampled so far."""

import time
from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.chain import Chain
from reconcile.family.graph_chain import GraphChain
from reconcile.history.prior import Prior
from reconcile.model.reconciled import Reconciled, Sample
from reconcile.run import schedule
from reconcile.run.pairs import pair_probabilities
from reconcile.run.streams import Stream

UNTIED = -1  # in place of a round: under none of the draws that this chain stores
_FEWEST_KEPT = 64
_TREE_WARMUP = 13  # sweeps; the last of them reviews the clade graph


class Walk:
    def __init__(self, family: str, number: int, chain: Chain) -> None:
        self.family = family
        self.number = number
        self.chain = chain
        self.sweeps = 0
        self.seconds = 0.0  # of CPU time; may decide where it runs, and nothing else
        self.log_posterior = array("d")  # one a sweep
        self.duplications = array("d")
        self._samples: NDArray = np.empty(0)  # a table, since a list of objects would be slow to pickle
        self._count = 0
        self._stride = 1

    def sweep(self, prior: Prior, under: int, stream: Stream, effort: float) -> None:
        """`under` is the round of the joint phase whose global parameters made the prior."""
        began = time.thread_time()
        self.sweeps += 1
        sample = self.chain.sweep(prior, stream.at("sweep", self.family, self.number, self.sweeps))
        position = sample.tree.position
        self.log_posterior.append(sample.log_posterior)
        self.duplications.append(len(position) - int(np.count_nonzero(position & 1)))
        if self.sweeps > schedule.WARMUP:
            stride = schedule.stride(self.sweeps, effort, len(position))
            if stride > self._stride:
                self._thin(stride)
            self._stride = stride
            if self.sweeps % stride == 0:
                self._keep(sample, under)
        self.seconds += time.thread_time() - began

    def skip_warmup(self) -> None:
        """Under settled global parameters, a new chain on a clade graph has only its rate class to find."""
        if not self.sweeps and isinstance(self.chain, GraphChain):
            self.sweeps = schedule.WARMUP - _TREE_WARMUP
            for trace in (self.log_posterior, self.duplications):
                trace.extend([np.nan] * self.sweeps)

    def kept(self) -> NDArray:
        """The samples after burn-in."""
        samples = self._samples[: self._count]
        return samples[np.searchsorted(samples["sweep"], schedule.burn_in(self.sweeps), side="right") :]

    def orthology(self) -> NDArray[np.uint16]:
        """Each sample stands for the sweeps since the one before it."""
        kept = self.kept()
        weights = np.diff(kept["sweep"], prepend=schedule.burn_in(self.sweeps))
        return pair_probabilities(kept["parent"], kept["speciation"], weights)

    def covers(self, rounds: Sequence[int]) -> bool:
        """Whether it holds a sample under each of these rounds' global parameters."""
        return self._count > 0 and set(self.kept()["under"].tolist()).issuperset(rounds)

    def outlook(self, rounds: Sequence[int], goal: int, effort: float) -> tuple[int, list[int]]:
        """The stride at `goal` sweeps, and the places in `rounds` that no present sample covers by then."""
        if not self._count:
            return 1, list(range(len(rounds)))
        kept = self.kept()
        stride = schedule.stride(goal, effort, kept["parent"].shape[1])
        lasting = set(
            kept["under"][(kept["sweep"] > schedule.burn_in(goal)) & (kept["sweep"] % stride == 0)].tolist()
        )
        return stride, [place for place, under in enumerate(rounds) if under not in lasting]

    def draws(self, rounds: Sequence[int]) -> list[Reconciled]:
        """A sample under each round's global parameters, chosen so that they spread over the run."""
        kept = self.kept()
        places: dict[int, list[int]] = {}
        for place, under in enumerate(kept["under"].tolist()):
            places.setdefault(under, []).append(place)
        chosen = kept[[places[under][draw % len(places[under])] for draw, under in enumerate(rounds)]]
        return list(map(Reconciled, *(chosen[field] for field in Reconciled._fields)))

    def retire(self) -> None:
        """Drop all but the little that a run at a larger effort builds on."""
        self._thin(schedule.stride_for(self.sweeps - schedule.burn_in(self.sweeps), _FEWEST_KEPT))
        self._samples["under"] = UNTIED
        if isinstance(self.chain, AlignmentChain):
            self.chain.leaping = None
        for field in ("length", "position", "traits"):
            self._samples[field] = 0

    def __getstate__(self) -> dict:
        return {**self.__dict__, "_samples": self._samples[: self._count]}

    def _thin(self, stride: int) -> None:
        if self._count:
            kept = self.kept()
            self._samples = kept[kept["sweep"] % stride == 0]
            self._count = len(self._samples)

    def _keep(self, sample: Sample, under: int) -> None:
        if self._count == len(self._samples):
            layout = self._samples.dtype if self._count else _layout(sample.tree)
            roomier = np.empty(self._count + max(self._count // 2, _FEWEST_KEPT), layout)
            if self._count:
                roomier[: self._count] = self._samples
            self._samples = roomier
        self._samples[self._count] = (*sample.tree, sample.speciation, self.sweeps, under)
        self._count += 1


def _layout(tree: Reconciled) -> np.dtype:
    nodes = tree.parent.shape
    return np.dtype(
        [
            ("parent", np.int16, nodes),
            ("length", np.float16, nodes),
            ("position", np.int16, nodes),
            ("origin", np.int16),
            ("rate_class", np.int16),
            ("traits", np.float32, tree.traits.shape),
            ("speciation", np.float32, nodes),
            ("sweep", np.int64),
            ("under", np.int32),
        ]
    )
