"""The user's species tree: read, rooted, cut down to the study's species, and named."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from reconcile.errors import InputError
from reconcile.inputs.files import MEGABYTE, read_text
from reconcile.inputs.names import Names
from reconcile.inputs.problems import counted, repeats, some
from reconcile.inputs.tree_files import read_tree_text
from reconcile.trees.newick import NewickError, Tree, child_lists, read_next
from reconcile.trees.rooting import leaves_below, pruned, rooted_above
from reconcile.trees.species import Species, species_tree

MAX_SPECIES = 1000

_CLADE_NAME = re.compile(r"[^\W\d_][\w .+-]*")  # and so neither a support nor a calibration
_DECIMAL_COMMA = re.compile(rb":(\d++,\d++)[,);]")
_ANOTHER_TREE = re.compile(rb"\s*+(\[[^\[\]]*+\]\s*+)*+\(")


def read_species(path: Path, outgroup: Sequence[str] = ()) -> Species:
    """A rooted, resolved species tree, whole: a study's is cut down to the species that have genes."""
    tree = read_species_tree(path)
    rooted = root_species_tree(tree, path, match_outgroup(outgroup, Names(tree.leaves)))
    return index_species(resolved(rooted, path), [])


def read_species_tree(path: Path) -> Tree:
    """The file's tree, which may be unrooted or unresolved."""
    text = read_tree_text(path, read_text(path, 50 * MEGABYTE))
    if length := _DECIMAL_COMMA.search(text.newick):
        raise InputError(f"{path}: the length {length[1].decode()} has a decimal comma. Write a point.")
    try:
        tree, end = read_next(text.newick)
        for _ in range(100):  # a longer sample of one topology is that topology
            if not tree or not _ANOTHER_TREE.match(text.newick, end):
                break
            other, end = read_next(text.newick, end)
            if not other or other.leaves != tree.leaves or not np.array_equal(other.parent, tree.parent):
                raise InputError(f"{path}: holds several different trees. Keep the one species tree.")
            tree = tree if np.isnan(other.length).all() else other  # MCMCtree lists its dated tree last
    except NewickError as error:
        raise InputError(f"{path}, {error}. Mend the tree.") from error
    if tree is None:
        raise InputError(f"{path}: holds no tree.")
    names = (
        " ".join((text.translation.get(name, name) if leaf else name).split())
        for name, leaf in zip(tree.names, tree.is_leaf, strict=True)
    )
    tree = pruned(replace(tree, names=tuple(names)))
    if "" in tree.leaves:
        raise InputError(f"{path}: a leaf has no name. Look for a stray comma.")
    if repeated := repeats(tree.leaves):
        raise InputError(f"{path}: more than one leaf is named {repeated}. Keep one of each.")
    if len(tree.names) == 1:
        raise InputError(f"{path}: the tree has one species, and orthology needs two or more.")
    return tree


def match_outgroup(outgroup: Sequence[str], species: Names) -> set[str]:
    """The species that `outgroup` names. One entry may list several, between commas."""
    names = [
        part.strip()
        for entry in outgroup
        for part in ([entry] if species.readings(entry) else entry.split(","))
    ]
    if faults := [name for name in names if len(species.readings(name)) != 1]:
        raise InputError("\n".join(f"`outgroup`: {species.why_not(name)}. Correct it." for name in faults))
    matched = {species.readings(name)[0] for name in names}
    if len(matched) == len(species.names):
        raise InputError("`outgroup` lists every species. List those on one side of the root.")
    return matched


def root_species_tree(tree: Tree, path: Path, outgroup: Collection[str] = (), any_root: bool = False) -> Tree:
    top = child_lists(tree.parent)[0]
    if outgroup:
        sizes, inside = leaves_below(tree), leaves_below(tree, outgroup)
        for node in range(1, len(sizes)):
            if (sizes[node], inside[node]) in ((len(outgroup), len(outgroup)), (sizes[0] - len(outgroup), 0)):
                return rooted_above(tree, node)
        raise InputError(
            f"{path}: no branch has just the outgroup ({some(sorted(outgroup))}) on one side. "
            "List every species of one side of the root."
        )
    if len(top) > 2 and not any_root:
        raise InputError(
            f"{path}: the species tree looks unrooted, with {'three' if len(top) == 3 else len(top)} "
            "children at its root. Root it, or add `outgroup: [a species]` or `root: infer` to the study."
        )
    return rooted_above(tree, top[0])


def resolved(tree: Tree, path: Path) -> Tree:
    """The same tree, once it is known to have no polytomy."""
    first_leaf = list(tree.names)
    children = child_lists(tree.parent)
    for node in reversed(range(len(children))):
        first_leaf[node] = first_leaf[children[node][0]] if children[node] else first_leaf[node]
    faults = [
        f"{path}: the node that joins {some(sorted(first_leaf[child] for child in below))} is unresolved, "
        f"with {len(below)} children. Resolve it, or use `species_tree: infer`."
        for below in children
        if len(below) > 2
    ]
    if faults:
        raise InputError("\n".join(faults))
    return tree


def placeholder_tree(species: Collection[str], outgroup: Collection[str]) -> Tree:
    """A balanced tree with no lengths, and with any outgroup on one side, for a search to replace."""
    inside, outside = sorted(set(species) - set(outgroup)), sorted(set(species) & set(outgroup))
    groups, parent = ([[], inside, outside], [-1, 0, 0]) if inside and outside else ([sorted(species)], [-1])
    for node, group in enumerate(groups):  # which grows
        if len(group) > 1:
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
            parent += [node, node]
    names = tuple(group[0] if len(group) == 1 else "" for group in groups)
    return pruned(Tree(np.array(parent, np.int32), names, np.full(len(names), np.nan), ("",) * len(names)))


def index_species(tree: Tree, warnings: list[str]) -> Species:
    """A resolved tree in the model's order, with a length for each branch and a name for each node."""
    if len(tree.leaves) > MAX_SPECIES:
        raise InputError(
            f"The study has {len(tree.leaves):,} species, and the limit is {MAX_SPECIES:,}. Use fewer."
        )
    order = np.concatenate([np.flatnonzero(tree.is_leaf), np.flatnonzero(~tree.is_leaf)[::-1]])
    place = np.append(np.argsort(order), -1)

    length = tree.length[order]
    known = length[:-1][length[:-1] > 0]
    if not len(known):
        length[:] = 1.0
    if absent := int(np.isnan(length[:-1]).sum()):
        warnings.append(f"The species tree lacks {counted(absent, 'branch length')}; the median is used.")
    if negative := int((length[:-1] < 0).sum()):
        warnings.append(f"The species tree has {counted(negative, 'negative branch length')}, read as 0.")
    length = np.nan_to_num(length, nan=np.median(known) if len(known) else 1.0).clip(min=0.0)

    times = Counter(tree.names)
    spare = (name for number in count() if (name := f"N{number}") not in times)
    names = [
        name if leaf or (times[name] == 1 and _CLADE_NAME.fullmatch(name)) else next(spare)
        for name, leaf in zip(tree.names, tree.is_leaf, strict=True)
    ]
    return Species(species_tree(place[tree.parent[order]], length), tuple(names[node] for node in order))
