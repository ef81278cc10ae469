"""The orthologs of two species, as one-to-one, one-to-many and many-to-many relations."""

from collections.abc import Iterator

import numpy as np

from reconcile.results.family import Family, families_in
from reconcile.results.fdr import Ranking
from reconcile.results.pairs import HEADER, Pairs, Question, pair_rows, pairs_between
from reconcile.results.tables import Block, Table, Text
from reconcile.store.reader import Store

RELATIONS = ("one-to-one", "one-to-many", "many-to-one", "many-to-many")


def relation_table(store: Store, first: int, second: int, ranking: Ranking, lowest: int) -> Table:
    """The ortholog calls between two tips. A call's relation counts its two genes' other calls."""

    def blocks() -> Iterator[Block]:
        for family in families_in(store):
            posterior = family.posterior
            pairs = pairs_between(
                posterior, *(np.flatnonzero(posterior.species == tip) for tip in (first, second))
            )
            levels = Question().levels(posterior, pairs)
            pairs, levels = pairs.where(levels >= lowest), levels[levels >= lowest]
            if len(levels):
                yield {
                    **pair_rows(posterior, store.species, pairs, levels, ranking),
                    **_relations(family, pairs),
                }

    return Table((*HEADER, "relation", "relation_probability"), blocks)


def _relations(family: Family, pairs: Pairs) -> Block:
    many_first = np.bincount(pairs.second)[pairs.second] > 1
    many_second = np.bincount(pairs.first)[pairs.first] > 1

    # Two species' genes are orthologs when they descend from one copy at the species' ancestor.
    species, draws = family.posterior.species, family.draws
    tips = species[pairs.first[0]], species[pairs.second[0]]
    copy = draws.founders(int(draws.species.common_ancestor[tips]))
    copy = copy + np.arange(len(draws))[:, None] * draws.parent.shape[1]
    holds = copy[:, pairs.first] == copy[:, pairs.second]
    for tip, genes, many in zip(tips, pairs[:2], (many_first, many_second), strict=True):
        holds &= (np.bincount(copy[:, species == tip].ravel())[copy[:, genes]] > 1) == many
    return {
        "relation": Text(RELATIONS, 2 * many_first + many_second),
        "relation_probability": family.probability(holds),
    }
