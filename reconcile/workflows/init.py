"""Writes a study file for the folder or the families file that a user already has."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from reconcile.errors import InputError
from reconcile.inputs.alignment_files import alignment_format
from reconcile.inputs.discovery import Kind, find_families, list_files
from reconcile.inputs.files import read_text
from reconcile.inputs.generax import read_families_file
from reconcile.inputs.names import SpeciesInNames
from reconcile.inputs.problems import some
from reconcile.inputs.residues import HOW_TO_ALIGN, UNALIGNED
from reconcile.inputs.species import read_species_tree
from reconcile.inputs.survey import Survey, mostly_unaligned, survey_alignment, survey_trees
from reconcile.inputs.tree_samples import tree_table
from reconcile.trees.newick import child_lists

_PROBED = 20  # families that are read to see what a folder holds
_ORTHOFINDER_FOLDERS = (
    "MultipleSequenceAlignments",
    "Gene_Trees",
    "Resolved_Gene_Trees",
    "Orthogroup_Sequences",
)
_SPECIES_TREE = re.compile(r"species[_-]?(tree)?\.(nwk|newick|nw|tre|tree|nex|nexus|txt)", re.IGNORECASE)
_MAPPING = re.compile(r"mappings?(\.(tsv|csv|txt|link))?", re.IGNORECASE)
_ENDING = """\
output: results/  # beside this file
fdr: 0.05  # the share of ortholog calls that may be false

# If the families were picked by their size, say how, or the rates will be biased:
# observed: {min_genes: 4, min_species: 1, max_genes: 200}
"""


class _Line(NamedTuple):
    key: str
    value: Path | str
    comment: str = ""

    def __str__(self) -> str:
        pair = yaml.safe_dump({self.key: str(self.value)}, allow_unicode=True, width=1 << 20).strip()
        return f"{pair}  # {self.comment}\n" if self.comment else f"{pair}\n"


def draft_study(path: Path | str, species_tree: Path | str | None = None) -> str:
    """The text of a study file, with absolute input paths."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    tree = Path(os.path.abspath(species_tree)) if species_tree else None  # noqa: PTH100
    if not path.exists():
        raise InputError(f"{path}: does not exist. Give a folder of your data, or a families file.")
    if path.is_file():
        lines = _from_file(path)
    elif results := _orthofinder_results(path):
        found = results / "Species_Tree" / "SpeciesTree_rooted_node_labels.txt"
        candidates = (tree, found, found.with_name("SpeciesTree_rooted.txt"))
        tree = tree or next((file for file in candidates if file and file.is_file()), None)
        lines = _from_orthofinder(results, path, tree)
    else:
        inner = (path / name for name in ("alignments", "gene_trees"))
        path = next((folder for folder in inner if folder.is_dir()), path)
        lines = [_Line(_probe(path)[0], path, "one family a file"), *_nearby_mapping(path)]
    if not tree:
        tree = _nearby(path, _SPECIES_TREE)
    header = "# A Reconcile study. Save it as study.yaml, then: reconcile run study.yaml\n"
    return "".join([header, *map(str, _tree_lines(tree) + lines), _ENDING])


def _tree_lines(path: Path | None) -> list[_Line]:
    if path is None:
        return [_Line("species_tree", "infer", "or a Newick or NEXUS file, if you have one")]
    if len(child_lists(read_species_tree(path).parent)[0]) > 2:
        return [
            _Line("species_tree", path),
            _Line("root", "infer", "the tree is unrooted; or `outgroup: [...]`"),
        ]
    return [_Line("species_tree", path)]


def _from_file(path: Path) -> list[_Line]:
    if re.search(r"^\s*\[FAMILIES\]|^- *\S", read_text(path)[:10_000], re.MULTILINE | re.IGNORECASE):
        kind, _ = read_families_file(path)
        return [_Line("families", path, f"its {kind.replace('_', ' ')} and mappings are used")]
    if tree_table(path):
        return [_Line("gene_trees", path, "a table of family and tree"), *_nearby_mapping(path)]
    raise InputError(
        f"{path}: is neither a families file nor a table of trees. Give the folder of your families."
    )


def _nearby(path: Path, name: re.Pattern[str]) -> Path | None:
    """The one file with such a name in a folder, or else beside it."""
    for folder in (path, path.parent):
        with suppress(OSError):
            if found := [file for file in folder.iterdir() if name.fullmatch(file.name)]:
                return found[0] if len(found) == 1 else None
    return None


def _nearby_mapping(path: Path) -> list[_Line]:
    mapping = _nearby(path, _MAPPING)
    if not mapping and path.is_dir() and any(path.glob("*.link")):
        mapping = path / "*.link"
    if mapping:
        return [_Line("mapping", mapping, "genes and their species")]
    return [_Line("species_in_name", "anywhere", "or `mapping: FILE`, a table of genes and their species")]


def _probe(folder: Path) -> tuple[Kind, list[Survey]]:
    """What a folder holds, by its first families. Alignments come before trees, which say less."""
    files, faults = list_files(folder), []
    for kind in ("alignments", "gene_trees"):
        try:
            families = find_families(folder, kind, [])[:_PROBED]
        except InputError as error:
            faults.append(str(error))
            continue
        if kind == "alignments":
            surveys = [survey_alignment(f) for f in families if alignment_format(read_text(f.paths[0]))]
            if mostly_unaligned(surveys):
                raise InputError(f"{folder}: {UNALIGNED}. {HOW_TO_ALIGN}")
        else:
            surveys = [survey_trees(family, None) for family in families]
        if readable := [survey for survey in surveys if not survey.fault]:
            return kind, readable
        faults += [survey.fault for survey in surveys[:3]]
    names = some((file.name for file in files), 4)
    raise InputError("\n".join([f"{folder}: found no alignments and no gene trees among {names}.", *faults]))


def _orthofinder_results(path: Path) -> Path | None:
    """The results folder that a path is, is in, or holds."""
    if path.name in _ORTHOFINDER_FOLDERS:
        return path.parent
    folders = (path, *sorted(path.glob("Results_*")), *sorted(path.glob("OrthoFinder/Results_*")))
    runs = [
        f for f in folders if any((f / name).is_dir() for name in ("Species_Tree", *_ORTHOFINDER_FOLDERS))
    ]
    if len(runs) > 1 and runs[0] != path:
        raise InputError(f"{path}: holds several OrthoFinder runs ({some(f.name for f in runs)}). Give one.")
    return runs[0] if runs else None


def _from_orthofinder(results: Path, asked: Path, tree: Path | None) -> list[_Line]:
    usable = [results / name for name in _ORTHOFINDER_FOLDERS[:2] if any((results / name).glob("OG*"))]
    if not usable:
        raise InputError(
            f"{results}: has no MultipleSequenceAlignments and no Gene_Trees. Resolved_Gene_Trees are "
            "already fitted to the species tree, and Orthogroup_Sequences are unaligned. "
            f"{HOW_TO_ALIGN}"
        )
    folder = asked if asked in usable else usable[0]
    kind, surveys = _probe(folder)
    lines = [_Line(kind, folder, "from OrthoFinder")]
    if tree:
        finder = SpeciesInNames(read_species_tree(tree).leaves, "start")
        if all(finder.mentions(gene) for survey in surveys for gene in survey.labels):
            return [*lines, _Line("species_in_name", "start", "OrthoFinder puts it before each gene's name")]
    table = results / "Orthogroups" / "Orthogroups.tsv"
    if table.is_file():
        return [*lines, _Line("mapping", table, "genes and their species")]
    return lines + _nearby_mapping(results)
