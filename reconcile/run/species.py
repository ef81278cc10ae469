"""The search for the species tree or its root, before the joint phase."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mpi.partition import partition
from mpi.team import Queue, Team
from reconcile.errors import InputError, Stopped
from reconcile.genome.species_fit import Expectation, SearchModel
from reconcile.genome.species_search import Contests, Search
from reconcile.genome.species_support import Verdicts, describe, doubts
from reconcile.inputs.cost import sweep_seconds
from reconcile.inputs.study import Study
from reconcile.run import schedule, species_ranks
from reconcile.run.joint import CHECKPOINT_SECONDS
from reconcile.run.progress import Progress
from reconcile.run.streams import Stream
from reconcile.store.writer import RunStore
from reconcile.trees.clades import CladeGraph
from reconcile.trees.distances import quick_topology
from reconcile.trees.species import Species
from reconcile.trees.topologies import Topology, clades_of, random_topology, species_on, topology

FOUND = "species"  # the checkpoint of a finished search
_GRAPHS, _CONTESTS = "species-graphs", "species-contests"

MOST_FAMILIES = 5000
_STEPS, _STEPS_A_SPECIES = 2000, 40  # of Metropolis-Hastings


def infer_species(study: Study, team: Team, store: RunStore, progress: Progress) -> Study:
    """The study on its best species tree, with a warning for each doubt. A search is made only once."""
    if study.infer == "nothing":
        return study
    if (found := store.load(FOUND)) is None:
        found = SpeciesRun(study, team, store, progress).search()
        store.save(FOUND, found)
        for name in (_GRAPHS, _CONTESTS):
            store.save(name, None)
    species, description = found
    progress.say(f"The species tree was chosen from {description['families']:,} families.")
    for doubt in doubts(description):
        progress.warn(doubt)
    return replace(study, species=species, warnings=(*doubts(description), *study.warnings))


class SpeciesRun:
    def __init__(self, study: Study, team: Team, store: RunStore, progress: Progress) -> None:
        self.study, self.team, self.store, self.progress = study, team, store, progress
        self.stream = Stream(study.settings.seed)
        self._saved, self._worked = time.monotonic(), False

        # Giants cost much and say little, and leaving them out is one more filter.
        sizes = {place: family.genes for place, family in enumerate(study.families) if not family.skip_reason}
        limit = max(schedule.giant_size(len(study.species.tips)), int(np.median(list(sizes.values()))))
        self.observed = study.observed._replace(max_genes=min(limit, study.observed.max_genes))
        able = [place for place, genes in sizes.items() if genes <= limit]
        self.places = self.stream.at("species families").permutation(able)[:MOST_FAMILIES].tolist()

    def search(self, start: Topology | None = None) -> tuple[Species, dict[str, Any]]:
        """The best tree, and what is known of it. `start` replaces the quick starting tree."""
        study, tips = self.study, len(self.study.species.tips)
        outgroup = sum(1 << tip for tip in study.outgroup)
        blind = random_topology(tips, self.stream.at("species guide"))
        graphs = self.load_families(species_on(blind, study.species))
        if study.infer == "root":
            quick = topology(clades_of(study.species.tree))
        else:
            quick = quick_topology(self.team.sum(species_ranks.distances, tips), outgroup)
        guided = 0
        if not study.families[self.places[0]].states:  # large polytomies are resolved along the guide
            unguided, graphs = graphs, self.load_families(species_on(quick, study.species))
            guided = sum(not np.array_equal(a.parts, b.parts) for a, b in zip(unguided, graphs, strict=True))

        contests = Contests(self.store.load(_CONTESTS) or [])
        contests.before_work = partial(self._before_contest, contests)
        expect = partial(self.team.sum, species_ranks.expect, combine=Expectation.plus)
        search = Search(expect, len(graphs), contests, outgroup, only_root=study.infer == "root")
        search.climb(
            start or quick, SearchModel(study.missing, self.observed, study.settings.model.branch_rates)
        )
        visits = search.sample(_STEPS + _STEPS_A_SPECIES * tips, self.stream.at("species trees"))
        self.team.each(species_ranks.adopt, [{}] * self.team.size)

        best = species_on(search.best.tree, study.species, keep_edges=study.infer == "root")
        verdicts = Verdicts(search.best, search.contenders, visits, self.stream.at("species resamples"))
        return best, describe(verdicts, best, guided)

    def load_families(self, guide: Species) -> list[CladeGraph]:
        """Give each rank its share of the families' graphs, and return them all."""
        built = self._build_graphs(guide)
        graphs = [graph for place in self.places if (graph := built[place])]
        if not graphs:
            raise InputError("No family could be read, so there is nothing to infer the species tree from.")
        shares = partition([len(graph.parts) for graph in graphs], self.team.size)
        self.team.each(species_ranks.adopt, [{place: graphs[place] for place in share} for share in shares])
        return graphs

    def _build_graphs(self, guide: Species) -> dict[int, CladeGraph | None]:
        sources, seed, model = self.study.families, self.study.settings.seed, self.study.substitution
        sampled = bool(sources[self.places[0]].states)  # trees are quicker to read again than to save
        graphs: dict[int, CladeGraph | None] = self.store.load(_GRAPHS) or {}
        costs = {place: sweep_seconds(sources[place]) for place in self.places if place not in graphs}
        queue: Queue[int] = Queue()
        for place, cost in costs.items():
            queue.add(place, cost)
        self.progress.begin(
            stage := "Sampling gene trees from sequences alone" if sampled else "Reading gene trees"
        )
        done, total = 0.0, sum(costs.values())
        while queue:
            for place, graph in self.team.work(
                species_ranks.condense, queue, lambda place: (sources[place], guide.tree, seed, model)
            ):
                graphs[place], done = graph, done + costs[place]
                self.progress.update(stage, done, total)
                if sampled:
                    self._save_now_and_then(_GRAPHS, graphs)
            if sampled:
                self.store.save(_GRAPHS, graphs)
                if self.team.stop.wanted:
                    raise Stopped(f"{len(graphs):,} families are saved for the search for the species tree.")
        return graphs

    def _before_contest(self, contests: Contests, stage: str) -> None:
        """Stop only after some work, so that every job gets somewhere."""
        if self.team.stop.wanted and self._worked:
            self.store.save(_CONTESTS, contests.outcomes)
            raise Stopped(f"The search for the species tree is saved after {len(contests.outcomes):,} trees.")
        self._worked = True
        self._save_now_and_then(_CONTESTS, contests.outcomes)
        self.progress.update(f"{stage}, {len(contests.outcomes):,} tried", 0, 0)

    def _save_now_and_then(self, name: str, state: object) -> None:
        if time.monotonic() > self._saved + CHECKPOINT_SECONDS:
            self.store.save(name, state)
            self._saved = time.monotonic()
