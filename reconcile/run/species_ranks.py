"""Each rank's side of the search for a species tree: it holds some families' clade graphs."""

import numpy as np

from mpi.worker import Rank
from reconcile.arrays import Counts, Floats
from reconcile.errors import FamilyError
from reconcile.family.graph_chain import family_graph
from reconcile.family.start import sample_topologies
from reconcile.genome.species_fit import Expectation
from reconcile.history.graph_events import add_family
from reconcile.inputs.families import FamilySource, TreeSample
from reconcile.inputs.study import read_family
from reconcile.inputs.substitution import Substitution
from reconcile.run.family import blaming
from reconcile.run.streams import Stream
from reconcile.trees.clades import CladeGraph
from reconcile.trees.distances import add_distances
from reconcile.trees.forks import gene_codes
from reconcile.trees.samples import topologies_graph
from reconcile.trees.smoothing import LIGHT
from reconcile.trees.species import SpeciesTree

# Sampled from each alignment. A lone chain that is stuck would speak for a wrong tree with certainty.
CHAINS, TOPOLOGIES = 3, 40
# So few trees cannot show that an edge is certain: one that they all have is doubted as by one tree more.
_SMOOTHING = LIGHT._replace(least=1 / (CHAINS * TOPOLOGIES + 1))


def condense(rank: Rank, task: tuple[FamilySource, SpeciesTree, int, Substitution]) -> CladeGraph | None:
    """A family's graph, given a guide tree, the seed and the model. An unreadable one is reported later."""
    source, guide, seed, model = task
    with blaming(source):
        try:
            data = read_family(source)
        except FamilyError:
            return None
        if isinstance(data, TreeSample):
            return family_graph(data, guide, LIGHT)
        random = Stream(seed).at("topologies", data.name)
        parents = np.concatenate([sample_topologies(data, TOPOLOGIES, random, model) for _ in range(CHAINS)])
        return topologies_graph(parents, gene_codes(data.genes), data.species, _SMOOTHING)


def adopt(rank: Rank, graphs: dict[int, CladeGraph]) -> None:
    """`graphs` is by place in the order in which families enter a contest."""
    rank.state["graphs"] = sorted(graphs.items())


def distances(rank: Rank, species: int) -> Counts:
    totals = np.zeros((2, species, species), np.int64)
    for _, graph in rank.state["graphs"]:
        add_distances(graph, totals)
    return totals


def expect(rank: Rank, species: SpeciesTree, events: Floats, families: int, with_events: bool) -> Expectation:
    found = Expectation(np.zeros(families), np.zeros((3 * with_events, len(events)), np.int64))
    for place, graph in rank.state["graphs"]:
        if place >= families:
            break
        found.log_likelihood[place] = add_family(graph, species, events, found.events)
    return found
