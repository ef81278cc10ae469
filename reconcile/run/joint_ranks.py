"""Each rank's side of the joint phase: it owns some families, and sums their statistics."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpi.worker import Rank
from reconcile.errors import FamilyError
from reconcile.family.alignment_chain import AlignmentChain
from reconcile.genome.master import Master
from reconcile.history.prior import build_prior
from reconcile.inputs.families import FamilySource
from reconcile.model.mixture import Histories
from reconcile.model.parameters import Parameters
from reconcile.model.statistics import Statistics
from reconcile.run import schedule
from reconcile.run.family import FamilyRun, blaming
from reconcile.run.streams import Stream
from reconcile.store.writer import pack, unpack
from reconcile.trees.species import SpeciesTree


class Saved(NamedTuple):
    place: int  # in the study
    sweeps: int
    seconds: float
    state: bytes


class Update(NamedTuple):
    master: Master
    statistics: Statistics
    moment: tuple[int, int, int]  # the chain, the round and the step
    warmup: float


@dataclass
class _Share:
    species: SpeciesTree
    stream: Stream
    effort: float
    parameters: list[Parameters]  # by chain: those that new families start under
    families: dict[int, FamilyRun]


def prepare(rank: Rank, species: SpeciesTree, seed: int, effort: float, parameters: list[Parameters]) -> None:
    rank.state["joint"] = _Share(species, Stream(seed), effort, parameters, {})


def adopt(rank: Rank, families: dict[int, FamilySource | bytes]) -> None:
    """Take on families, new or saved. One that cannot be read is left for the finish to report."""
    share: _Share = rank.state["joint"]
    priors = {chain: build_prior(share.species, draw) for chain, draw in enumerate(share.parameters)}
    while families:
        place, given = families.popitem()
        family: FamilyRun = unpack(given) if isinstance(given, bytes) else FamilyRun(given)
        with suppress(FamilyError), blaming(family.source):
            family.start(priors, share.stream)
            share.families[place] = family


def step(rank: Rank, round_: int, refresh: int, parameters: list[Parameters]) -> list[Statistics]:
    """Sweep each family, or refresh it where `refresh` > 0, and count the state that it is left in."""
    return [_step(rank.state["joint"], chain, round_, refresh, draw) for chain, draw in enumerate(parameters)]


def add_by_chain(first: list[Statistics], second: list[Statistics]) -> list[Statistics]:
    return list(map(Statistics.plus, first, second))


def update(stream: Stream, task: Update) -> tuple[Master, float]:
    """One chain's global parameters after a step, and the CPU time of their update."""
    began = time.thread_time()
    task.master.update(task.statistics, stream.at("update", *task.moment), task.warmup)
    return task.master, time.thread_time() - began


def _step(share: _Share, chain: int, round_: int, refresh: int, parameters: Parameters) -> Statistics:
    prior = build_prior(share.species, parameters)
    statistics = Statistics.zeros(len(parameters.class_weight), len(share.species.parent))
    for family in share.families.values():
        walk = family.walks[chain]
        with blaming(family.source):
            if not chain and not refresh and schedule.is_review(walk.sweeps):
                family.review(prior, share.stream)
            if not refresh:
                walk.sweep(prior, round_, share.stream, share.effort)
            began = time.thread_time()
            random = share.stream.at("count", walk.family, chain, round_, refresh)
            if refresh:
                walk.chain.refresh(prior, random)
            walk.chain.count(prior, statistics, random)
            walk.seconds += time.thread_time() - began
    return statistics


def histories(rank: Rank, chain: int, round_: int, parameters: Parameters, example_share: float) -> Histories:
    share: _Share = rank.state["joint"]
    prior, total = build_prior(share.species, parameters), Histories.zeros(len(parameters.profile_weight))
    examples = [total.examples]
    for family in share.families.values():
        walk, began = family.walks[chain], time.thread_time()
        assert isinstance(walk.chain, AlignmentChain)
        with blaming(family.source):
            drawn = walk.chain.draw_histories(
                prior, share.stream.at("histories", walk.family, round_), example_share
            )
        total = total.plus(drawn._replace(examples=total.examples))
        examples.append(drawn.examples)
        walk.seconds += time.thread_time() - began
    return total._replace(examples=np.concatenate(examples))


def seconds(rank: Rank) -> dict[int, float]:
    return {place: family.seconds for place, family in rank.state["joint"].families.items()}


def save(rank: Rank, release: bool) -> list[Saved]:
    """The state of this rank's families. With `release` it gives them up."""
    families: dict[int, FamilyRun] = rank.state["joint"].families
    saved = []
    for place in list(families):
        family = families.pop(place) if release else families[place]
        saved.append(Saved(place, family.sweeps, family.seconds, pack(family)))
    return saved
