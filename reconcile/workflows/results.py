"""Questions put to a finished run. Each method imports its own work, so that quick ones start quickly."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reconcile.errors import InputError
from reconcile.inputs.names import Names
from reconcile.model.reconciled import Status
from reconcile.results.destinations import output_file, output_folder
from reconcile.results.export.formats import Format
from reconcile.results.fdr import MIN_PROBABILITY, Calls, check_thresholds
from reconcile.results.orthologs import called_pairs, families_of, load_pair_counts
from reconcile.results.pairs import PairCounts, Question
from reconcile.results.tables import Table
from reconcile.store.reader import Store

if TYPE_CHECKING:
    import ete3

    from reconcile.results.family import Family
    from reconcile.results.survey import Survey


@dataclass(frozen=True)
class Gene:
    name: str
    species: str | None  # None for a gene that had no residues
    family: str
    status: Status  # its family's
    orthologs: Table  # at the study's FDR, with this gene as `gene_a`
    paralogs: Table


class Results:
    """A run's `output` folder. An `fdr` that is left out is the study's.

    A species node is given by its name in species_tree.nwk, or as `"Human,Mouse"` for the last common
    ancestor of those species.
    """

    def __init__(self, folder: Path | str) -> None:
        self.store = Store.open(folder)

    def __repr__(self) -> str:
        return f"Results({str(self.store.folder)!r})"

    def calls(
        self,
        fdr: float | None = None,
        min_probability: float = MIN_PROBABILITY,
        *,
        paralogs: bool = False,
        cautious: bool = False,
    ) -> Calls:
        """How many pairs a threshold calls, with their expected FDR and recall."""
        return self._pair_counts.ranking(Question(paralogs, cautious)).calls(self._fdr(fdr), min_probability)

    def orthologs(
        self,
        fdr: float | None = None,
        min_probability: float = MIN_PROBABILITY,
        *,
        gene: str | None = None,
        paralogs: bool = False,
        cautious: bool = False,
    ) -> Table:
        """The called pairs. The threshold is the whole study's, also where `gene` picks a few of them."""
        question = Question(paralogs, cautious)
        ranking = self._pair_counts.ranking(question)
        lowest = ranking.calls(self._fdr(fdr), min_probability).level
        return called_pairs(self.store, question, ranking, lowest, gene)

    def gene(self, name: str) -> list[Gene]:
        """The genes of this name: one, unless the name recurs in several families."""
        tips = self.store.species.tips
        ranked = [
            (question, ranking, ranking.calls(self._fdr(None)).level)
            for question in (Question(), Question(paralogs=True))
            for ranking in [self._pair_counts.ranking(question)]
        ]
        return [
            Gene(
                name,
                tips[family.species[family.genes.index(name)]] if name in family.genes else None,
                family.name,
                family.status,
                *(called_pairs(self.store, *asked, name, [family]) for asked in ranked),
            )
            for family in families_of(self.store, name)
        ]

    def relations(
        self, first: str, second: str, fdr: float | None = None, min_probability: float = MIN_PROBABILITY
    ) -> Table:
        """Two species' ortholog calls, each one-to-one, one-to-many, many-to-one or many-to-many."""
        from reconcile.results.relations import relation_table

        tips = self._node(first), self._node(second)
        if tips[0] == tips[1] or max(tips) >= len(self.store.species.tips):
            raise InputError(f"Give two different living species, not {first} and {second}.")
        ranking = self._pair_counts.ranking(Question())
        return relation_table(
            self.store, *tips, ranking, ranking.calls(self._fdr(fdr), min_probability).level
        )

    def expansions(
        self,
        fdr: float | None = None,
        min_probability: float = MIN_PROBABILITY,
        *,
        branch: str | None = None,
        contractions: bool = False,
    ) -> Table:
        """Families that grew, or shrank, along a branch. With `branch`, the FDR is that branch's own."""
        from reconcile.results.changes import Changes
        from reconcile.results.family import families_in

        check_thresholds(self._fdr(fdr), min_probability)
        node = None if branch is None else self._node(branch)
        missing = self.store.global_draws[0].missing
        changes = Changes(self.store.species, missing, contractions, min_probability, node)
        for family in families_in(self.store):
            changes.add(family)
        return changes.table(self._fdr(fdr))

    def gene_content(self, family: str | None = None) -> Table:
        """Copies, duplications, losses and origins by family and branch, as in gene_content.tsv."""
        from reconcile.results.family import CONTENT_HEADER

        names = () if family is None else (family,)
        return Table(CONTENT_HEADER, lambda: (found.content_rows() for found in self._chosen(names)))

    def groups(self, node: str | None = None, *, support: bool = False) -> Table:
        """Hierarchical orthologous groups at a species node, by default the root: members or support."""
        from reconcile.results.groups import group_table

        return group_table(self.store, self._node(node), support)

    def single_copy(
        self,
        node: str | None = None,
        fdr: float | None = None,
        min_probability: float = MIN_PROBABILITY,
        *,
        min_species: int | None = None,
        alignments: Path | str | None = None,
    ) -> Table:
        """Groups with one gene in each of `min_species`, by default all under `node`, and no duplication.

        `alignments` is a new folder for each group's rows of its family's alignment.
        """
        from reconcile.results.single_copy import (
            aligned_sources,
            marker_table,
            single_copy_markers,
            write_alignments,
        )

        check_thresholds(self._fdr(fdr), min_probability)
        species, ancestor = self.store.species, self._node(node)
        lineages = species.tree.common_ancestor[ancestor]
        tips = [name for tip, name in enumerate(species.tips) if lineages[tip] == ancestor]
        wanted = len(tips) if min_species is None else min_species
        if not 1 <= wanted <= len(tips):
            raise InputError(f"{species.names[ancestor]} has {len(tips)} species: ask for 1 to {len(tips)}.")
        with nullcontext() if alignments is None else output_folder(alignments) as folder:
            sources = aligned_sources(self.store) if folder else {}
            markers = single_copy_markers(self.store, ancestor, wanted, self._fdr(fdr), min_probability)
            if folder:
                write_alignments(markers, sources, folder)
        return marker_table(markers, tips)

    def branches(self) -> Table:
        return self._survey.branches()

    def families(self) -> Table:
        return self._survey.families()

    def trace(self) -> Table:
        return Table.of(self.store.trace)

    def summary(self) -> dict[str, Any]:
        from reconcile.results.summary import summarise

        return summarise(self._survey)

    def family(self, name: str) -> "Family":
        """One family, whose `tree()` is its summary tree in ete3."""
        from reconcile.results.family import Family

        posterior = self.store.family(name)
        if posterior.status == "skipped":
            raise InputError(f"{self.store.folder}: the family {name} was skipped: {posterior.reason}")
        return Family(posterior, self.store.species)

    def species_tree(self) -> "ete3.Tree":
        from reconcile.results.family import ete_nodes

        species = self.store.species
        return ete_nodes(species.tree.parent.tolist(), species.names, species.tree.length.tolist())[-1]

    def draw(self, family: str, output: Path | str) -> None:
        """Draw a family's summary tree inside the species tree, as SVG, PDF or PNG by `output`'s ending."""
        from reconcile.results.drawing.figure import draw_family

        draw_family(self.family(family), output_file(output))

    def export(self, format: Format, output: Path | str, families: Sequence[str] = ()) -> None:
        """Write all families, or those named, in another program's format."""
        from reconcile.results.export.write import write_export

        write_export(self.store, format, output, self._chosen(families))

    def report(self) -> Path:
        """Write report.html again, and return its path."""
        from reconcile.results.report.page import REPORT, write_report

        path = output_file(self.store.folder / REPORT)
        write_report(self._survey, self.summary())
        return path

    @cached_property
    def _pair_counts(self) -> PairCounts:
        return load_pair_counts(self.store)

    @cached_property
    def _survey(self) -> "Survey":
        from reconcile.results.survey import Survey

        return Survey.of(self.store)

    def _fdr(self, fdr: float | None) -> float:
        return self.store.settings.fdr if fdr is None else fdr

    def _chosen(self, names: Sequence[str]) -> "Iterator[Family]":
        from reconcile.results.family import families_in

        return map(self.family, dict.fromkeys(names)) if names else families_in(self.store)

    def _node(self, name: str | None) -> int:
        species = self.store.species
        if name is None:
            return len(species.names) - 1
        known = Names(dict.fromkeys(species.names))
        nodes = []
        for part in [name] if known.readings(name) else map(str.strip, name.split(",")):
            if len(readings := known.readings(part)) != 1:
                raise InputError(f"{known.why_not(part)}. branches.tsv lists the species and ancestors.")
            nodes.append(species.names.index(readings[0]))
        return reduce(lambda a, b: int(species.tree.common_ancestor[a, b]), nodes)
