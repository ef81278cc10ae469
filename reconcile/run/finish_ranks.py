"""Each rank's side of the finish: one family at a time runs on alone, under the stored global draws."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from mpi.worker import Rank
from reconcile.errors import FamilyError
from reconcile.family.alignment_chain import AlignmentChain
from reconcile.family.diversity import diversity
from reconcile.history.prior import Prior, build_prior
from reconcile.inputs.families import FamilySource
from reconcile.model.parameters import Parameters
from reconcile.model.reconciled import FamilyPosterior
from reconcile.run import schedule
from reconcile.run.family import FamilyRun, blaming, skipped
from reconcile.run.streams import Stream
from reconcile.run.walk import UNTIED, Walk
from reconcile.store.posteriors import encode_posterior
from reconcile.store.writer import pack, unpack
from reconcile.trees.species import SpeciesTree

_PRIOR_BYTES = 400_000_000  # priors beyond this are built each time that they are needed
_UNCLOCKED = -1
BOTH = tuple(range(schedule.CHAINS))


class Leg(NamedTuple):
    """A stretch of one family's run."""

    source: FamilySource
    states: tuple[bytes, ...]  # none at first; one for each chain after they have run apart
    chains: tuple[int, ...]  # those to advance. With both, the family is also checked


class Outcome(NamedTuple):
    state: bytes
    sweeps: int
    seconds: float
    next_seconds: float = 0.0  # expected, until its next check
    posterior: bytes = b""  # once it is done
    skip_reason: str = ""


@dataclass
class Finisher:
    species: SpeciesTree
    draws: list[list[Parameters]]  # by chain
    rounds: list[int]  # of the joint phase, that the draws come from
    stream: Stream
    effort: float
    leg_seconds: float  # after this long a family goes back to the master, to be saved
    split_seconds: float  # and so it does before a leg this long, for its chains to run apart
    _priors: dict[tuple[int, int], Prior] = field(default_factory=dict)

    def prior(self, chain: int, draw: int) -> Prior:
        """`_UNCLOCKED` is for the first sweeps, since a clock traps a chain in its starting tree."""
        prior = self._priors.get((chain, draw))
        if prior is None:
            parameters = self.draws[chain][draw]
            prior = build_prior(
                self.species, parameters._replace(clock_weight=0.0) if draw == _UNCLOCKED else parameters
            )
            if len(self._priors) * (prior.events.nbytes + prior.clock.nbytes) < _PRIOR_BYTES:
                self._priors[chain, draw] = prior
        return prior

    def sweeps(self, walk: Walk, goal: int) -> Iterator[None]:
        """Sweep on to `goal`. Draws that would have no sample by then come first, or its check must wait."""
        walk.skip_warmup()
        stride, lacking = walk.outlook(self.rounds, goal, self.effort)
        while (sweep := walk.sweeps + 1) <= goal:
            chain, draw = schedule.draw_at(walk.number, sweep)
            if lacking and sweep > schedule.burn_in(goal) and not sweep % stride:
                chain, draw = walk.number, lacking.pop(bisect_left(lacking, draw) % len(lacking))
            under = self.rounds[draw] if chain == walk.number else UNTIED
            prior = self.prior(chain, draw if sweep > schedule.WARMUP // 2 else _UNCLOCKED)
            walk.sweep(prior, under, self.stream, self.effort)
            yield


def prepare(rank: Rank, finisher: Finisher) -> None:
    rank.state["finish"] = finisher


def restore(source: FamilySource, states: tuple[bytes, ...]) -> FamilyRun:
    """A family from its one state, or from the state of each chain. An empty one has not started."""
    parts: dict[int, FamilyRun] = {chain: unpack(state) for chain, state in enumerate(states) if state}
    family = next(iter(parts.values()), FamilyRun(source))
    family.walks |= {chain: part.walks[chain] for chain, part in parts.items() if chain in part.walks}
    family.source = source  # its files may have moved
    return family


def pause(family: FamilyRun) -> Outcome:
    return Outcome(pack(family), family.sweeps, family.seconds, _next_seconds(family))


def run_leg(rank: Rank, leg: Leg) -> Outcome:
    finisher: Finisher = rank.state["finish"]
    family = restore(leg.source, leg.states)
    try:
        with blaming(leg.source):
            family.start({chain: finisher.prior(chain, _UNCLOCKED) for chain in leg.chains}, finisher.stream)
            posterior = _advance(rank, finisher, family, leg.chains)
    except FamilyError as error:
        return Outcome(b"", 0, 0.0, 0.0, encode_posterior(skipped(leg.source, str(error))), str(error))
    if posterior is None:
        return pause(family)
    if leg.source.states == 20:
        chains = [cast(AlignmentChain, family.walks[chain].chain) for chain in BOTH]
        random = finisher.stream.at("diversity", posterior.name)
        posterior.diagnostics.update(diversity(chains, finisher.draws[0], random))
    for walk in family.walks.values():
        walk.retire()
    return Outcome(pack(family), family.sweeps, family.seconds, 0.0, encode_posterior(posterior))


def _advance(
    rank: Rank, finisher: Finisher, family: FamilyRun, chains: tuple[int, ...]
) -> FamilyPosterior | None:
    """Where a leg ends changes no result: each sweep's stream and prior follow from its number alone."""
    pause_at = time.monotonic() + finisher.leg_seconds
    while chains != BOTH or _next_seconds(family) <= finisher.split_seconds:
        goal = family.goal
        for walk in (family.walks[chain] for chain in chains):
            for _ in finisher.sweeps(walk, goal):
                if rank.stopping() or time.monotonic() > pause_at:
                    return None
        if chains != BOTH:
            return None
        if posterior := family.check(finisher.rounds, finisher.effort):
            return posterior
        family.review(finisher.prior(*schedule.draw_at(0, goal)), finisher.stream)
    return None


def _next_seconds(family: FamilyRun) -> float:
    sweeps_left = schedule.CHAINS * family.goal - family.sweeps
    return family.sweeps and sweeps_left * family.seconds / family.sweeps
