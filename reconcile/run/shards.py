"""The finish, split over jobs that share nothing but what the joint phase left in the store."""

from dataclasses import replace

from mpi.partition import partition
from reconcile.inputs.cost import family_seconds
from reconcile.inputs.settings import Settings
from reconcile.inputs.study import Study
from reconcile.run.genome import GenomeRun
from reconcile.store.writer import RunStore

_STUDY = "study"  # as the joint phase saw it, so that a thousand shards need not read every input again


def conclude_joint(store: RunStore, study: Study, genome: GenomeRun) -> None:
    store.save(_STUDY, study)
    store.survey(genome.rounds, genome.checksum(), study.settings.effort)


def resume_after_joint(store: RunStore, settings: Settings) -> tuple[Study, GenomeRun] | None:
    """What an earlier job's joint phase left, unless it has more to do at this effort."""
    study, genome = store.load(_STUDY), store.load_joint()
    if study is None or genome is None or not genome.is_done(settings.effort):
        return None
    store.survey(genome.rounds, genome.checksum(), settings.effort)
    return replace(study, settings=settings), genome


def shard_places(study: Study, total: int) -> list[list[int]]:
    """Each shard's families."""
    return partition([family_seconds(family) for family in study.families], total)


def short_shards(study: Study, store: RunStore, total: int) -> list[int]:
    """The numbers, from 1, of the shards that have a family still to finish."""
    shares = enumerate(shard_places(study, total), 1)
    return [number for number, places in shares if any(place not in store.posteriors for place in places)]
