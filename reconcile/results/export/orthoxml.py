"""OrthoXML 0.5: each summary tree as nested groups of orthologs and paralogs."""

import shutil
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from tempfile import TemporaryFile
from typing import TextIO

from reconcile.errors import InputError
from reconcile.results.export.markup import DECLARATION, nest, nest_species, text
from reconcile.results.family import Family
from reconcile.trees.newick import child_lists
from reconcile.trees.species import Species


def write_orthoxml(stream: TextIO, species: Species, families: Iterable[Family]) -> None:
    names = [text(name) for name in species.names]
    genes: list[list[str]] = [[] for _ in species.tips]
    numbered = 0
    # The genes must all come first, so the groups wait in a file.
    with TemporaryFile("w+", encoding="utf-8") as groups:
        for family in families:
            groups.writelines(_groups(family, names, numbered + 1))
            for gene, tip in zip(map(text, family.genes), family.posterior.species.tolist(), strict=True):
                numbered += 1
                genes[tip].append(f'<gene id="{numbered}" geneId="{gene}" protId="{gene}"/>\n')
        if not groups.tell():
            raise InputError("OrthoXML needs a group of orthologs, and these families have none.")

        release = version("reconcile")
        stream.write(
            f'{DECLARATION}<orthoXML xmlns="http://orthoXML.org/2011/" version="0.5" origin="Reconcile" '
            f'originVersion="{release}">\n'
        )
        for tip, own in enumerate(genes):
            if own:
                stream.write(
                    f'<species name="{names[tip]}" taxonId="{tip + 1}">\n'
                    f'<database name="study" version="{release}">\n<genes>\n{"".join(own)}</genes>\n'
                    "</database>\n</species>\n"
                )
        stream.write("<taxonomy>\n")
        stream.writelines(
            nest_species(
                species, lambda node: (f'<taxon id="{node + 1}" name="{names[node]}">\n', "</taxon>\n")
            )
        )
        stream.write(
            '</taxonomy>\n<scores>\n<scoreDef id="support" desc="Posterior probability of the clade"/>\n'
            "</scores>\n<groups>\n"
        )
        groups.seek(0)
        shutil.copyfileobj(groups, stream)
        stream.write("</groups>\n</orthoXML>\n")


def _groups(family: Family, species_names: list[str], first_gene: int) -> Iterator[str]:
    """Readers want orthologs at the top level, so each speciation with none above it starts a group."""
    tree, support = family.summary.tree, family.summary.support
    children, positions, parents = child_lists(tree.parent), tree.position.tolist(), tree.parent.tolist()

    def tags(node: int) -> tuple[str, str]:
        if not children[node]:
            return f'<geneRef id="{first_gene + node}"/>\n', ""
        if not positions[node] & 1:  # duplications on one branch make one group
            merged = positions[parents[node]] == positions[node]
            return ("", "") if merged else ("<paralogGroup>\n", "</paralogGroup>\n")
        return (
            f'<orthologGroup id="{first_gene + node - len(family.genes)}">\n'
            f'<score id="support" value="{support[node]:.3f}"/>\n'
            f'<property name="TaxRange" value="{species_names[positions[node] >> 1]}"/>\n'
            f'<property name="Family" value="{text(family.name)}"/>\n'
            f'<property name="Clade" value="{family.node_name(node)}"/>\n',
            "</orthologGroup>\n",
        )

    pending = [len(parents) - 1]
    while pending:
        node = pending.pop()
        if not positions[node] & 1:
            pending += children[node]
        elif children[node]:
            yield from nest(node, children, tags)
