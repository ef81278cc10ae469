"""The climb to the best species topology, and Metropolis-Hastings around it.

A challenger is scored on ever more families, with its rates refitted, and is dropped as soon as it is
clearly out of reach of the best tree. Only those that stay to the end have a score, and a posterior
above zero.
"""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b

from numpy.random import Generator

from reconcile.arrays import Flags
from reconcile.genome.draws import accept
from reconcile.genome.species_fit import Expect, Fit, Fitter, SearchModel, carried_over, first_guess
from reconcile.trees.topologies import (
    Topology,
    interchanged,
    other_roots,
    parents,
    randomly_regrafted,
    randomly_rerooted,
    regrafted,
    rerooted,
    targets,
    toggled,
)

FIRST_FAMILIES = 32
OUT_OF_REACH = 12.0  # in log posterior
STANDARD_ERRORS = 3.0  # over families: a challenger within these could win in a resample
RADIUS = 4  # of the climb's regrafts
_GROWTH = 4
_ROUGH, _SETTLED = 2.0, 0.02  # gains in a step of refitting, on some families and on all
_MOST_STEPS = 40
_GAIN_TO_COME = 4.0  # a generous guess at all later steps' gains, in units of the last one
_BETTER = 0.05  # the least gain that the climb follows


@dataclass
class Contests:
    """The outcome of each contest in order. The search is a function of these, so it can be replayed."""

    outcomes: list[Fit | None] = field(default_factory=list)
    before_work: Callable[[str], None] = lambda stage: None
    _read: int = 0

    def outcome(self, stage: str, work: Callable[[], Fit | None]) -> Fit | None:
        if self._read == len(self.outcomes):
            self.before_work(stage)
            self.outcomes.append(work())
        self._read += 1
        return self.outcomes[self._read - 1]


class Search:
    """`outgroup` is a clade that must be one side of the root, or 0. `only_root` keeps the topology."""

    def __init__(
        self, expect: Expect, families: int, contests: Contests, outgroup: int = 0, only_root: bool = False
    ) -> None:
        self._expect, self._families, self._contests = expect, families, contests
        self._outgroup, self._only_root = outgroup, only_root

    def climb(self, start: Topology, model: SearchModel) -> None:
        """In three stages, each dearer than the last: under fixed low rates, under fitted rates that all
        branches share, and with each challenger's rates refitted under the whole model.

        Rates fitted to a poor start would explain every gene by duplications above the root, which says
        nothing of the topology.
        """
        self.best, plain = first_guess(start), SearchModel(model.missing, model.observed)
        self._stage = "Climbing to the best species tree"
        self._begin(plain, lambda fitter: fitter.measure(self._families, for_maximising=False))
        self._ascend(1)
        self._ascend(RADIUS)
        self._begin(plain, self._settled)
        self._ascend(1)
        self._stage = "Refitting rates around the best species tree"
        self._begin(model, self._settled, refits=True)
        self._ascend(1)

    def sample(self, steps: int, random: Generator) -> Counter[Topology]:
        """Visits to each topology, from the best. If it meets a better one it climbs, and starts again."""
        self._stage = "Sampling species trees"
        while True:
            moves = self._moves()
            current, visits = self.best, Counter[Topology]()
            for _ in range(steps):
                movable = len(current.tree) > 3
                tree = moves[random.integers(len(moves))](current.tree, random) if movable else current.tree
                fit = self._challenge(tree)
                if fit and accept(fit.score - current.score, random):
                    current = fit
                visits[current.tree] += 1
            before, self.best = self.best, max(self.contenders, key=lambda fit: fit.score)
            self._ascend(1)
            if self.best.score < before.score + OUT_OF_REACH / 2:
                return visits

    @property
    def contenders(self) -> list[Fit]:
        return [fit for fit in self._scored.values() if fit]

    def _moves(self) -> list[Callable[[Topology, Generator], Topology]]:
        """Each as often as it should be drawn. Few random moves touch the parts that are in doubt."""
        moves: list[Callable[[Topology, Generator], Topology]] = []
        moves += [randomly_rerooted] * 3 * (not self._outgroup)
        moves += ([interchanged] * 6 + [randomly_regrafted]) * (not self._only_root)
        close = [fit.tree for fit in self.contenders if fit.score > self.best.score - OUT_OF_REACH / 2]
        doubtful = [frozenset(tree) ^ {*self.best.tree} for tree in close if tree != self.best.tree]
        return moves + [partial(toggled, doubtful)] * 2 * bool(doubtful)

    def _begin(self, model: SearchModel, score: Callable[[Fitter], Fit], refits: bool = False) -> None:
        """Score the best tree anew for a stage, and forget the scores of the last one."""
        self._model, self._refits = model, refits
        fitter = Fitter(model, self.best, self._expect)
        self.best = self._contests.outcome(self._stage, lambda: score(fitter)) or self.best
        self._scored: dict[bytes, Fit | None] = {_key(self.best.tree): self.best}

    def _settled(self, fitter: Fitter) -> Fit:
        *_, (fit, _) = _refit(fitter, self._families, _SETTLED, None)
        return fit

    def _ascend(self, radius: int) -> None:
        """Roots are told apart only by many families, so they wait until the topology has settled."""
        before = None
        while self.best is not before:
            before = self.best
            # Large clades first: they are the likeliest, and a good root soon drops the others.
            for side in () if self._outgroup else reversed(other_roots(before.tree)):
                self._try(rerooted(before.tree, side))
            while self._regraft(radius):
                pass

    def _regraft(self, radius: int) -> bool:
        """One pass over the best tree's neighbours, which moves to each better one as it comes."""
        before = self.best
        for moved in () if self._only_root else self.best.tree[:-1]:
            if moved in (tree := self.best.tree):
                for target in targets(tree, moved, radius):
                    self._try(regrafted(tree, moved, target))
        return self.best is not before

    def _try(self, tree: Topology) -> None:
        fit = self._challenge(tree)
        if fit and fit.score > self.best.score + _BETTER:
            self.best = fit

    def _challenge(self, tree: Topology) -> Fit | None:
        if self._outgroup and not (self._outgroup in tree and tree[-1] ^ self._outgroup in tree):
            return None
        if (key := _key(tree)) not in self._scored:
            self._scored[key] = self._contests.outcome(self._stage, lambda: self._race(tree))
        return self._scored[key]

    def _race(self, tree: Topology) -> Fit | None:
        start, changed = carried_over(self.best, tree)
        families = FIRST_FAMILIES
        while True:
            families = families if 2 * families <= self._families else self._families
            whole = families == self._families
            fitter = Fitter(self._model, start, self._expect)
            if self._refits:
                free = changed if self._model.branch_rates and not whole else None
                steps = _refit(fitter, families, _SETTLED if whole else _ROUGH, free)
            else:
                steps = iter([(fitter.measure(families, for_maximising=False), 0.0)])
            for fit, gain in steps:
                if self._is_hopeless(fit, gain):
                    return None
                if whole and abs(gain) < _SETTLED * (self.best.score - fit.score):
                    break  # the further a tree trails, the less its exact score matters
            if whole:
                return fit if self._refits or fit.score > self.best.score else None
            start, families = replace(fit, late=start.late), _GROWTH * families

    def _is_hopeless(self, fit: Fit, gain: float) -> bool:
        families = len(fit.log_likelihood)
        lead = fit.log_likelihood - self.best.log_likelihood[:families]
        hope = lead.sum() + STANDARD_ERRORS * math.sqrt(families) * lead.std() + _GAIN_TO_COME * max(gain, 0)
        return hope * self._families / families + fit.log_prior - self.best.log_prior < -OUT_OF_REACH


def _key(tree: Topology) -> bytes:
    """Stands for a tree that was tried: there may be a hundred thousand, of a thousand species."""
    return blake2b(array("h", parents(tree)), digest_size=16).digest()


def _refit(
    fitter: Fitter, families: int, tolerance: float, free: Flags | None
) -> Iterator[tuple[Fit, float]]:
    """The fit after each step, and what the step gained."""
    score = fitter.measure(families).score
    for _ in range(_MOST_STEPS):
        fitter.maximise(free)
        fit = fitter.measure(families)
        gain, score = fit.score - score, fit.score
        yield fit, gain
        if abs(gain) < tolerance:
            return
