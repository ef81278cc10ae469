"""The species tree as the results give it."""

from pathlib import Path

import numpy as np

from reconcile.results.tables import Text, writing
from reconcile.trees.newick import write_newick
from reconcile.trees.species import Species


def write_species(path: Path, species: Species) -> None:
    with writing(path) as stream:
        print(write_newick(species.tree.parent, species.names, species.tree.length, digits=10), file=stream)


def species_below(species: Species) -> Text:
    """A column with each branch's species, sorted and between commas."""
    tips = np.array(species.tips, object)
    below = species.tree.common_ancestor[:, : len(tips)] == np.arange(len(species.names))[:, None]
    return Text.of([",".join(sorted(tips[inside])) for inside in below])
