"""One family's chains, as they are saved and passed between ranks."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.review import review
from reconcile.family.start import start_chain
from reconcile.history.prior import Prior
from reconcile.inputs.families import Alignment, FamilySource, TreeSample
from reconcile.inputs.study import read_family
from reconcile.model.reconciled import FamilyPosterior
from reconcile.run import schedule
from reconcile.run.convergence import judge_pairs, judge_traces
from reconcile.run.streams import Stream
from reconcile.run.walk import Walk


@dataclass
class FamilyRun:
    source: FamilySource
    genes: tuple[str, ...] = ()
    empty_genes: tuple[str, ...] = ()
    walks: dict[int, Walk] = field(default_factory=dict)  # by chain, once started
    check_at: int = schedule.SHORTEST  # the sweeps at which convergence is next looked at
    scout_at: int = schedule.FIRST_SCOUTS  # and from which a review next sends out scouts

    @property
    def sweeps(self) -> int:
        return sum(walk.sweeps for walk in self.walks.values())

    @property
    def seconds(self) -> float:
        return sum(walk.seconds for walk in self.walks.values())

    @property
    def goal(self) -> int:
        """The length to which both chains must run before the next check."""
        return max([self.check_at, *(walk.sweeps for walk in self.walks.values())])

    def start(self, priors: dict[int, Prior], stream: Stream) -> None:
        """Start those of these chains that have not been. May raise `FamilyError`."""
        data: Alignment | TreeSample | None = None
        for number in priors.keys() - self.walks.keys():
            began = time.thread_time()
            data = data or read_family(self.source)
            self.genes, self.empty_genes = data.genes, getattr(data, "empty_genes", ())
            chain = start_chain(data, priors[number], stream.at("start", data.name, number))
            self.walks[number] = Walk(data.name, number, chain)
            self.walks[number].seconds = time.thread_time() - began

    def review(self, prior: Prior, stream: Stream) -> None:
        """Plan both chains' leaps, until the next review."""
        walks = [self.walks[number] for number in range(schedule.CHAINS)]
        chains = [walk.chain for walk in walks if isinstance(walk.chain, AlignmentChain)]
        if chains:
            began, sweeps, random = time.thread_time(), walks[0].sweeps, None
            if sweeps >= self.scout_at:
                self.scout_at = schedule.SCOUT_GROWTH * sweeps
                random = stream.at("scouts", self.source.name, sweeps)
            samples = np.concatenate([walk.kept() for walk in walks])
            review(chains, prior, samples, len(walks) * (sweeps - schedule.burn_in(sweeps)), random)
            walks[0].seconds += time.thread_time() - began

    def check(self, drawn_rounds: Sequence[int], effort: float) -> FamilyPosterior | None:
        """The posterior if the family is done, converged or not. Otherwise set the next check."""
        walks = [self.walks[number] for number in range(schedule.CHAINS)]
        sweeps = walks[0].sweeps
        most = schedule.most_sweeps(self.source, effort)
        self.check_at = schedule.next_check(sweeps, most)
        if not all(walk.covers(drawn_rounds) for walk in walks):
            return None
        capped = sweeps >= most
        first = schedule.burn_in(sweeps)
        traces = judge_traces(
            np.array([walk.log_posterior[first:] for walk in walks]),
            np.array([walk.duplications[first:] for walk in walks]),
            effort,
        )
        if traces.reason and not capped:
            return None
        orthology = np.array([walk.orthology() for walk in walks])
        pairs = judge_pairs(orthology, len(self.genes), sum(len(walk.kept()) for walk in walks), effort)
        if pairs.reason and not capped:
            return None
        faults = "; ".join(filter(None, (pairs.reason, traces.reason)))
        return FamilyPosterior(
            self.source.name,
            self.genes,
            self.source.species,
            "unconverged" if faults else "converged",
            faults and f"after {sweeps} sweeps, {faults}",
            tuple(draw for walk in walks for draw in walk.draws(drawn_rounds)),
            orthology,
            {"sweeps": sweeps, **traces.diagnostics, **pairs.diagnostics},
            self.empty_genes,
        )


def skipped(source: FamilySource, reason: str) -> FamilyPosterior:
    no_pairs = np.empty((schedule.CHAINS, 0), np.uint16)
    unknown = np.full(source.genes, -1, np.int32)  # its genes' species; the length is their count
    return FamilyPosterior(source.name, (), unknown, "skipped", reason, (), no_pairs, {})


@contextmanager
def blaming(source: FamilySource) -> Iterator[None]:
    """Name the family in an error that nobody expected."""
    try:
        yield
    except Exception as error:
        error.add_note(f"in family {source.name}")
        raise
