"""GeneRax's and AleRax's families files."""

from pathlib import Path
from typing import Literal

from reconcile.errors import InputError
from reconcile.inputs.discovery import FamilyFiles
from reconcile.inputs.files import MEGABYTE, numbered_lines, read_text
from reconcile.inputs.problems import capped

_TREE_KEYS = ("gene_tree", "starting_gene_tree")


def read_families_file(path: Path) -> tuple[Literal["alignments", "gene_trees"], list[FamilyFiles]]:
    """The families' alignments if every one has one, and else their trees."""
    entries = _entries(path)
    with_alignments = all("alignment" in keys for keys in entries.values())
    wanted = ("alignment",) if with_alignments else _TREE_KEYS
    chosen = {
        name: next((keys[key] for key in wanted if key in keys), None) for name, keys in entries.items()
    }

    # Those programs take paths from the folder that they are run in, which the file does not record.
    given = [entry[1] for entry in chosen.values() if entry][:20]
    bases = [*path.parents, Path.cwd()]
    base = max(bases, key=lambda folder: sum(_is_file(folder / value) for value in given))

    families, faults = [], []
    for name, data in chosen.items():
        if data is None:
            faults.append(
                f"{path}, line {entries[name]['-'][0]}: {name} has no gene tree, and not every family has an "
                "alignment. Give all families one or the other."
            )
            continue
        mapping = entries[name].get("mapping")
        for line, value in filter(None, (data, mapping)):
            if not _is_file(base / value):
                faults.append(
                    f"{path}, line {line}: {value} does not exist, from this file's folder or from any above "
                    "it. Correct the path."
                )
        families.append(FamilyFiles(name, (base / data[1],), mapping and base / mapping[1]))
    if faults:
        raise InputError("\n".join(capped(faults)))
    return "alignments" if with_alignments else "gene_trees", families


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # too long a name, or a folder that is closed to us
        return False


def _entries(path: Path) -> dict[str, dict[str, tuple[int, str]]]:
    """Each family's values by key, with their lines. The key "-" is the family's own line."""
    families: dict[str, dict[str, tuple[int, str]]] = {}
    keys = None
    for line, text in numbered_lines(read_text(path, 50 * MEGABYTE)):
        text = text.partition("#")[0].strip()
        key, equals, value = (part.strip() for part in text.partition("="))
        if text.startswith("-") and (name := " ".join(text[1:].split())):
            if name in families:
                raise InputError(f"{path}, line {line}: a second family is named {name}. Rename one.")
            keys = families[name] = {"-": (line, name)}
        elif text and keys is not None:
            if not equals or key.lower() in keys:
                raise InputError(f"{path}, line {line}: expected `- family`, or a new `key = value`.")
            keys[key.lower()] = (line, value.strip("\"'"))
    if not families:
        raise InputError(f"{path}: lists no family. Each starts with a line `- name`, under [FAMILIES].")
    return families
