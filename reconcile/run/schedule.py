"""How long each part of a run lasts. Everything here counts sweeps or rounds, and never time."""

import hashlib
import math
from collections.abc import Sequence
from statistics import median_high

from reconcile.inputs.cost import sweep_cap
from reconcile.inputs.families import FamilySource

CHAINS = 2
DRAWS = 50  # stored of each chain, for the genome and for every family

WARMUP = 40  # rounds of the joint phase, or sweeps of a family that starts after it
BURN_IN_SHARE = 0.25  # of all sweeps so far, so that a longer run also drops a longer stuck start
KEPT = 256  # samples that a chain holds at most, times the effort; thinning leaves at least half
MOST_KEPT_NODES = 5_000_000  # bounds a giant's memory at a high effort

REFRESHES = 2  # rounds of classes and reconciliations after each sweep of the joint phase
TREE_REFRESHES = 1  # for families of trees, whose refresh is a whole sweep
ROUNDS_PER_CHECK = 10
MOST_ROUNDS = 600  # times the effort
JOINT_FAMILIES = 1000
JOINT_GENES = 50_000
# Trees are so quick to finish that the joint phase would be most of the run: it takes a share of them.
JOINT_TREE_SHARE, FEWEST_JOINT_TREES = 0.125, 200
GIANT = 250  # genes, in a study of up to 60 species

FIRST_REVIEW = 60
FIRST_SCOUTS, SCOUT_GROWTH = 200, 2  # sweeps, which easy families never reach
CHECK_GROWTH = 1.25

SHORTEST = WARMUP + DRAWS + 1  # the fewest sweeps that give every stored draw a sample
_LEAP = 20  # through the draws; shares no factor with their periods


def burn_in(sweeps: int) -> int:
    return max(WARMUP, int(BURN_IN_SHARE * sweeps))


def stride(sweeps: int, effort: float, nodes: int = 1) -> int:
    """Samples are kept at multiples of this. A power of two, so that a later stride only drops some."""
    capacity = max(KEPT, min(KEPT * min(effort, 8), MOST_KEPT_NODES / nodes))
    return stride_for(sweeps - burn_in(sweeps), capacity)


def stride_for(sweeps: int, capacity: float) -> int:
    return 1 << (max(math.ceil(sweeps / capacity), 1) - 1).bit_length()


def draw_at(chain: int, sweep: int) -> tuple[int, int]:
    """The (chain, draw) of the global parameters that a sweep of the finish is under, as a rule.

    A chain first meets its own draws, which it must store, and then everyone's: chains that kept to their
    own would differ for ever, however well the family mixed. The period is odd, so any stride meets every
    draw. Neighbouring draws are alike, and taking them in order would put a slow cycle into the traces.
    """
    pool = DRAWS if sweep <= SHORTEST else CHAINS * DRAWS
    other, draw = divmod(sweep * _LEAP % (pool | 1) % pool, DRAWS)
    return (chain + other) % CHAINS, draw


def most_rounds(effort: float) -> int:
    return max(SHORTEST, round(MOST_ROUNDS * effort))


def most_sweeps(family: FamilySource, effort: float) -> int:
    return max(SHORTEST, round(sweep_cap(family) * effort))


def next_check(sweeps: int, most: int) -> int:
    """Checks grow apart, so they cost little and give a family few chances to pass by luck."""
    grown = max(SHORTEST, math.ceil(CHECK_GROWTH * sweeps))
    return min(grown, most) if sweeps < most else sweeps + DRAWS + 1


def is_review(rounds: int) -> bool:
    """Whether families plan their leaps anew after so many rounds. In the finish they do at each check."""
    review = FIRST_REVIEW
    while review < rounds:
        review += review // 2
    return review == rounds


def giant_size(species: int) -> int:
    """Well above one gene a species, or the families that span the tree would all be giants."""
    return GIANT * max(species, 60) // 60


def joint_size_limit(families: Sequence[FamilySource]) -> int | None:
    """The most genes of a joint family, where that leaves some out. Giants that are the rule stay in."""
    sizes = [family.genes for family in families if not family.skip_reason]
    limit = giant_size(1 + max(int(family.species.max()) for family in families if not family.skip_reason))
    return limit if median_high(sizes) <= limit < max(sizes) else None


def joint_families(families: Sequence[FamilySource], seed: int) -> list[int]:
    """The places of the families that move with the master: in a huge study, a random subset."""
    limit = joint_size_limit(families) or math.inf
    able = [
        place for place, family in enumerate(families) if not family.skip_reason and family.genes <= limit
    ]
    able.sort(key=lambda place: hashlib.sha256(ascii((seed, families[place].name)).encode()).digest())
    if not any(family.states for family in families):
        able = able[: max(FEWEST_JOINT_TREES, round(JOINT_TREE_SHARE * len(able)))]
    chosen, genes = [], 0
    for place in able[:JOINT_FAMILIES]:
        if genes < JOINT_GENES:
            chosen.append(place)
            genes += families[place].genes
    return sorted(chosen)
