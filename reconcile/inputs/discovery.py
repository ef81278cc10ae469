"""Finds the families' files in a folder or a glob, and names the families."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from reconcile.errors import InputError
from reconcile.inputs.problems import counted, some

Kind = Literal["alignments", "gene_trees", "mapping"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ALIGNMENTS = _words(
    "a2m afa ali aln clustal clw fa faa fas fasta ffn fna fst mfa msa phy phyl phylip sth stk sto"
)
_SAMPLES = _words("ale boottrees bootstraps t treelist trees treesample ufboot")
_TREES = _words("besttree contree newick nhx nw nwk support tre tree treefile")
_TABLES = _words("csv link map tsv")
_EITHER = _words("gz nex nexus nxs txt")
# What tree programs, indexers and people leave beside the data.
_BYPRODUCTS = _words(
    "bak bestmodel besttreecollapsed bionj chain ckp ckp~ err fai html iqtree json log lstat mcmc md mldist "
    "mltrees model monitor p param parts pdf png pstat py rba reduced run sh splits starttree trace trprobs "
    "tstat uniqueseq vstat xlsx yaml yml"
)
_FOREIGN = {
    "alignments": _SAMPLES | _TREES | _TABLES | _BYPRODUCTS,
    "gene_trees": _ALIGNMENTS | _TABLES | _BYPRODUCTS,
    "mapping": _ALIGNMENTS | _SAMPLES | _TREES | _BYPRODUCTS,
}
_KNOWN = _ALIGNMENTS | _SAMPLES | _TREES | _TABLES | _EITHER
_NOT_A_FAMILY = re.compile(
    r"(?i:readme|licen[cs]e|thumbs\.db|desktop\.ini)(\.\w+)?|SpeciesTreeAlignment\..*|RAxML_(info|log)\..*|.*~"
    r"|.*\.(splits\.nex|uniqueseq\.phy|reduced\.phy)"
)
_RUN = re.compile(r"[._-](?:run|chain)_?\d+(?=\.(?:t|treelist|trees)(?:\.gz)?$)")
_DECORATION = re.compile(r"^RAxML_[a-zA-Z]+\.|(?<=^OG\d{7})_tree(?=\.)")


class FamilyFiles(NamedTuple):
    name: str
    paths: tuple[Path, ...]
    mapping: Path | None = None  # its own
    in_table: bool = False


def list_files(location: Path) -> list[Path]:
    """The files that a file's name, a folder or a glob stands for, without hidden ones."""
    try:
        if location.is_dir():
            paths = [path for path in location.iterdir() if not path.name.startswith(".")]
        elif location.exists():
            return [location]
        else:
            # The folders that exist are meant literally, whatever brackets their names hold.
            base = next(folder for folder in location.parents if folder.is_dir())
            pattern = str(location.relative_to(base))
            if pattern == glob.escape(pattern):
                raise InputError(f"{location}: does not exist. Paths start from the study file's folder.")
            paths = [base / name for name in glob.glob(pattern, root_dir=base, recursive=True)]  # noqa: PTH207
        files = sorted((path for path in paths if not path.is_dir()), key=str)
    except (OSError, ValueError) as error:
        raise InputError(f"{location}: cannot be read: {getattr(error, 'strerror', error)}.") from error
    if not files:
        remedy = (
            f"For files in its subfolders, give a glob such as {location.name}/*/*.fasta." if paths else ""
        )
        raise InputError(
            f"{location}: {'holds' if location.is_dir() else 'matches'} no files. {remedy}".strip()
        )
    return files


def find_families(location: Path, kind: Kind, notes: list[str]) -> list[FamilyFiles]:
    """The families at a location, in the order of their files' names."""
    files = list_files(location)
    wanted = [path for path in files if not _NOT_A_FAMILY.fullmatch(path.name)]
    if location.is_dir():
        wanted = [path for path in wanted if _extension(path) not in _FOREIGN[kind]]
    if not wanted:
        raise InputError(
            f"{location}: none of its files ({some(p.name for p in files)}) is named as {kind} are."
        )

    families, clashes = [], []
    for name, paths in _grouped(wanted, _short_name).items():
        if kind == "gene_trees":  # a sample makes its program's other trees needless
            _, paths = max(_grouped(paths, _worth).items())
        for naming in (lambda _, name=name: name, _long_name, lambda path: path.parent.name):
            groups = _grouped(paths, naming)
            if all(len({_RUN.sub("", str(path)) for path in group}) == 1 for group in groups.values()):
                families += [
                    FamilyFiles(" ".join(key.split()), tuple(group)) for key, group in groups.items()
                ]
                break
        else:
            clashes.append(paths)
    by_name: dict[str, list[Path]] = {}
    for family in families:
        by_name.setdefault(family.name, []).append(family.paths[0])
    if clashes := clashes + [paths for paths in by_name.values() if len(paths) > 1]:
        raise InputError(
            "\n".join(
                f"{paths[0].parent}: {some(path.name for path in paths)} would be one family. Rename them, "
                f"or pick one kind with a glob such as {location.name}/*{paths[0].suffix}."
                for paths in clashes
            )
        )
    used = {path for family in families for path in family.paths}
    if left := [path.name for path in files if path not in used]:
        notes.append(f"Left aside {counted(len(left), 'other file')} in {location}: {some(left, 4)}.")
    return families


def _grouped(paths: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(key(path), []).append(path)
    return groups


def _extension(path: Path) -> str:
    _, dot, extension = path.name.lower().removesuffix(".gz").rpartition(".")
    return extension if dot and not path.name.startswith("RAxML_") else ""


def _worth(path: Path) -> str:
    """A grade, in which later letters are better."""
    extension = _extension(path)
    if extension in _SAMPLES or path.name.startswith("RAxML_bootstrap."):
        return "e" if extension == "ale" else "f"
    if extension in ("treefile", "support") or path.name.startswith("RAxML_bipartitions."):
        return "d"
    return "c" if extension in _TREES or path.name.startswith("RAxML_bestTree.") else "b"


def _stem(path: Path, is_extension: Callable[[str], bool]) -> str:
    name = _DECORATION.sub("", _RUN.sub("", path.name))
    parts = os.fsencode(name).decode(errors="backslashreplace").split(".")
    while len(parts) > 1 and is_extension(parts[-1]):
        parts.pop()
    return ".".join(parts)


def _short_name(path: Path) -> str:
    """Without any extension. What starts with a digit is a version, as in AT1G01010.1, and stays."""
    return _stem(path, lambda part: part[:1].isalpha())


def _long_name(path: Path) -> str:
    return _stem(path, lambda part: part.lower() in _KNOWN)
