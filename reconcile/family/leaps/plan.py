"""How often a family leaps, and where to: a plan that holds from one review of its samples to the next."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from reconcile.arrays import Flags, Floats, Indices
from reconcile.family.generators import under
from reconcile.family.leaps.atlas import Atlas, build_atlas
from reconcile.family.leaps.ensemble import PROBES, find_touchy, widen
from reconcile.family.leaps.move import leap
from reconcile.family.state import Held, borrow_workspace, room_for
from reconcile.history.prior import Prior
from reconcile.trees.nesting import nest
from reconcile.trees.sums import sum_over_genes

_TREES = 256  # in an atlas
BATCHES = 8  # of the samples, over both chains
_FEWEST_TRIES = 0.5  # in a sweep
_IDLE = 0.15  # the worth of a clade that goes with no change in events


class Kind(NamedTuple):
    wide: bool  # whether the touchy columns' states are summed out, which about triples a try's cost
    most_rows: int  # of a patch
    least_need: float
    tries_per_need: float
    most_tries_per_node: float


_KINDS = Kind(False, 11, 0.1, 4.0, 0.6), Kind(True, 27, 0.5, 1.0, 0.4)


class Course(NamedTuple):
    """Leaps of one kind, at clades in proportion to their `tries`."""

    touchy: Flags  # [column]
    most_rows: int
    clades: Indices  # neighbours in the tree are neighbours here, which spares messages
    tries: Floats  # [clade] in a sweep, added up along the clades


class Leaping(NamedTuple):
    atlas: Atlas
    courses: list[Course]

    def leap(self, held: Held, prior: Prior, random: Generator) -> None:
        """Tries come in batches, since each batch starts with a pass over the whole tree."""
        for touchy, most_rows, clades, tries in self.courses:
            batch = max(len(held.history.position) * 3 // 5, int(tries[-1]))
            if random.random() * batch < tries[-1]:
                family = under(held, prior)
                ensemble = widen(family, prior, touchy, random)
                work = borrow_workspace(room_for(family._replace(sites=ensemble.sites)))
                places = np.searchsorted(tries, (np.arange(batch) + random.random()) * (tries[-1] / batch))
                leap(
                    family,
                    ensemble,
                    work,
                    prior,
                    self.atlas,
                    clades.take(places, mode="clip"),
                    most_rows,
                    random,
                )


def _spread(samples: int, count: int) -> NDArray:
    return np.arange(count) * samples // count


def _needs(atlas: Atlas, speciation: NDArray, sweeps: int) -> Floats:
    """Each clade's variance times its correlation time, by batch means, as far as it goes with the number of
    duplications or of orthologous pairs."""
    (trees, nodes), clades = atlas.clade.shape, len(atlas.keys)
    batch = _spread(BATCHES, trees)
    seen = np.bincount((atlas.clade * BATCHES + batch[:, None]).ravel(), minlength=clades * BATCHES)
    slowness = (seen.reshape(-1, BATCHES) / np.bincount(batch)).var(axis=1, ddof=1) * sweeps / BATCHES

    sizes = sum_over_genes(atlas.parent, np.ones_like(atlas.gene_keys)).astype(float)
    above = np.arange(trees)[:, None], atlas.parent
    pairs = speciation[above] * sizes * (sizes[above] - sizes) * (atlas.parent >= 0)
    share, explained = np.diff(atlas.first) / trees, np.zeros(clades)
    for trace in (speciation.sum(axis=1), pairs.sum(axis=1)):
        covariance = np.bincount(atlas.clade.ravel(), np.repeat(trace - trace.mean(), nodes)) / trees
        explained = np.maximum(
            explained, covariance**2 / ((share * (1 - share) + 1e-9) * (trace.var() + 0.01))
        )
    return slowness * (_IDLE + (1 - _IDLE) * explained)


def _in_tree_order(atlas: Atlas) -> Indices:
    """The clades, by their genes' mean place along one tree."""
    pieces = nest(atlas.parent[-1].astype(np.int32))
    rank = np.argsort(pieces[(pieces >= 0) & (pieces < len(atlas.gene_keys))]).astype(np.uint64)
    place = np.empty(len(atlas.keys))
    place[atlas.clade] = sum_over_genes(atlas.parent, rank) / sum_over_genes(atlas.parent, np.ones_like(rank))
    return np.argsort(place, kind="stable").astype(np.int32)


def plan_leaps(held: Held, prior: Prior, samples: NDArray, sweeps: int) -> Leaping | None:
    """`samples` has each chain's in turn, which stand for so many `sweeps` in all."""
    nodes, touchy = len(held.history.position), np.zeros(len(held.sites.place), bool)
    chosen = samples[_spread(len(samples), min(len(samples), _TREES))]
    atlas = build_atlas(np.ascontiguousarray(chosen["parent"]), chosen["length"])
    order = _in_tree_order(atlas)
    needs, courses = _needs(atlas, chosen["speciation"].astype(float), sweeps)[order], []
    for kind in _KINDS:
        need = np.maximum(needs - kind.least_need, 0.0)
        tries = min(kind.tries_per_need * need.sum(), kind.most_tries_per_node * nodes)
        if tries >= _FEWEST_TRIES:
            if kind.wide:
                probes, partials = (
                    samples[_spread(len(samples), PROBES)],
                    borrow_workspace(room_for(held)).partials,
                )
                touchy = find_touchy(under(held, prior), partials, probes["parent"], probes["length"])
            running = need[need > 0].cumsum() * (tries / need.sum())
            courses.append(Course(touchy, kind.most_rows, order[need > 0], running))
    return Leaping(atlas, courses) if courses else None
