"""recPhyloXML: the species tree, then each family's summary tree with its losses."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from reconcile.results.export.markup import DECLARATION, nest, nest_species, text
from reconcile.results.family import Family
from reconcile.results.history import unfold
from reconcile.trees.newick import child_lists
from reconcile.trees.species import Species


def write_recphyloxml(stream: TextIO, species: Species, families: Iterable[Family]) -> None:
    names = [text(name) for name in species.names]
    stream.write(f"{DECLARATION}<recPhylo>\n<spTree>\n<phylogeny>\n")
    stream.writelines(
        nest_species(species, lambda node: (f"<clade>\n<name>{names[node]}</name>\n", "</clade>\n"))
    )
    stream.write("</phylogeny>\n</spTree>\n")
    for family in families:
        stream.write(f'<recGeneTree>\n<phylogeny rooted="true">\n<name>{text(family.name)}</name>\n')
        stream.writelines(_clades(family, names))
        stream.write("</phylogeny>\n</recGeneTree>\n")
    stream.write("</recPhylo>\n")


def _clades(family: Family, species_names: list[str]) -> Iterator[str]:
    events = unfold(family.species.tree, family.summary.tree)
    children = child_lists([event.parent for event in events])

    def tags(index: int) -> tuple[str, str]:
        kind, branch, node, _ = events[index]
        name, confidence = "loss" if kind == "loss" else "NULL", ""
        if kind == "leaf":
            name = text(family.genes[node])
        elif node >= 0:
            name, confidence = family.node_name(node), f' confidence="{family.summary.support[node]:.3f}"'
        event = f'<{kind} speciesLocation="{species_names[branch]}"{confidence}/>'
        return f"<clade>\n<name>{name}</name>\n<eventsRec>\n{event}\n</eventsRec>\n", "</clade>\n"

    return nest(0, children, tags)
