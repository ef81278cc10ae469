"""A run from start to end, or one job's part of it: the master's whole program."""

import time
from importlib.metadata import version
from typing import Any

from mpi.team import Team
from reconcile.errors import InputError
from reconcile.inputs.problems import some
from reconcile.inputs.settings import Settings
from reconcile.inputs.study import Study
from reconcile.run import schedule
from reconcile.run.finish import run_finish
from reconcile.run.genome import GenomeRun
from reconcile.run.joint import run_joint
from reconcile.run.progress import Progress
from reconcile.run.shards import conclude_joint, resume_after_joint, shard_places, short_shards
from reconcile.run.species import FOUND, infer_species
from reconcile.store.index import Genome
from reconcile.store.writer import RunStore, Shard


class Driver:
    def __init__(self, team: Team, store: RunStore, progress: Progress) -> None:
        self.team, self.store, self.progress = team, store, progress
        self._began = time.monotonic()
        self._ranks = team.size

    def joint(self, study: Study) -> tuple[Study, GenomeRun]:
        """Everything that needs all ranks at once."""
        study = infer_species(study, self.team, self.store, self.progress)
        genome = run_joint(study, self.team, self.store, self.progress)
        conclude_joint(self.store, study, genome)
        return study, genome

    def after_joint(self, settings: Settings) -> tuple[Study, GenomeRun]:
        """What an earlier job's joint phase left."""
        if not (resumed := resume_after_joint(self.store, settings)):
            raise InputError(
                f"{settings.output}: the joint phase has not finished at this effort. "
                "Run the study with `--phase joint` first."
            )
        return resumed

    def finish(self, study: Study, genome: GenomeRun, shard: Shard | None = None) -> None:
        places = shard_places(study, shard.total)[shard.number - 1] if shard else range(len(study.families))
        try:
            run_finish(study, genome, places, self.team, self.store, self.progress)
        finally:
            self.store.close()

    def merge(self, study: Study, genome: GenomeRun) -> list[str]:
        """Complete the store, if every family is in it, and return their statuses."""
        if missing := set(range(len(study.families))) - self.store.posteriors.keys():
            raise InputError(self._explain_missing(study, missing))
        draws = [draw for chain in genome.draws() for draw in chain]
        metadata = self._metadata(study, genome)
        if reason := metadata["diagnostics"]["reason"]:
            self.progress.warn(
                f"The genome's parameters have not converged after {genome.rounds} rounds: {reason}. "
                "A larger `effort` extends the run."
            )
        return self.store.seal(Genome(study.settings, study.species, draws, genome.trace(), metadata), genome)

    def _explain_missing(self, study: Study, missing: set[int]) -> str:
        lack = f"{study.settings.output}: {len(missing):,} of {len(study.families):,} families are not done"
        if not (total := self.store.shard_count()):
            return f"{lack}, and no shard has run. Run the shards, or the study without `--phase`."
        short = short_shards(study, self.store, total)
        return (
            f"{lack}, so no tables were written. Missing or unfinished: "
            f"{some((f'shard {number}' for number in short), 50)}, of {total}. "
            f"Submit the jobs again, or run each with `--shard {short[0]}/{total}`."
        )

    def _metadata(self, study: Study, genome: GenomeRun) -> dict[str, Any]:
        verdict = genome.verdict(study.settings.effort)
        sampling = sum(record.label.seconds for record in self.store.posteriors.values())
        return {
            "version": version("reconcile"),
            "checksums": study.checksums,
            "observed": study.observed._asdict(),
            "joint_observed": genome.observed._asdict(),  # what the class weights are conditioned on
            "warnings": study.warnings,
            "notes": study.notes,
            **({"species_search": found[1]} if (found := self.store.load(FOUND)) else {}),
            "diagnostics": {
                "converged": not verdict.reason,
                "reason": verdict.reason,
                "rounds": genome.rounds,
                "warmup": schedule.burn_in(genome.rounds),
                "joint_families": len(schedule.joint_families(study.families, study.settings.seed)),
                "parameters": verdict.diagnostics,
            },
            "timings": {
                "cpu_seconds": sampling + genome.update_seconds,  # of sampling, over all jobs
                "master_seconds": genome.update_seconds,
                "wall_seconds": time.monotonic() - self._began,  # of the last job
                "ranks": self._ranks,
            },
        }
