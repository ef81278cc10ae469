"""Newick and NEXUS files, reduced to bare Newick on the same lines."""

import re
from pathlib import Path
from typing import NamedTuple

from reconcile.errors import InputError
from reconcile.inputs.files import read_text
from reconcile.trees.newick import unquote_name

_COMMENT = r"\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]"
_QUOTED = r"'(?:[^'\n]++|'')*+'"
_GAP = rf"(?:[\s;]++|{_COMMENT})*+"
_STATEMENT = re.compile(rf"{_GAP}(\w*+)((?:[^;'\[]++|{_QUOTED}|{_COMMENT}|')*+)(;?)")
_TREE_NAME = re.compile(rf"(?:[^='\[(]++|{_QUOTED}|{_COMMENT})*+=")
_TOKEN = re.compile(rf'{_COMMENT}|({_QUOTED}|"[^"\n]*+"|[^\s,\[]++|,)')
_MCMC_NAME = re.compile(r"\s*(gen\.|rep\.|STATE_)\d")
_FIRST_TREE = re.compile(r"^[ \t]*+[(\[]", re.MULTILINE)


class TreeText(NamedTuple):
    newick: bytes
    translation: dict[str, str]  # from a leaf's label to its name
    from_mcmc: bool = False


def read_tree_text(path: Path, text: str | None = None) -> TreeText:
    text = read_text(path) if text is None else text
    if text.lstrip()[:6].upper() == "#NEXUS":
        return _from_nexus(path, re.sub("#.{5}", "", text, count=1))
    if first := _FIRST_TREE.search(text):  # past any title, or PAML's line of counts
        text = "\n" * text.count("\n", 0, first.start()) + text[first.start() :]
    elif not re.fullmatch(r"\s*+[^\n>;()]++;\s*+", text):  # a tree of one leaf
        cause = "is empty" if not text.strip() else "holds no Newick or NEXUS tree"
        raise InputError(f"{path}: {cause}. A Newick tree starts its line with a bracket.")
    return TreeText(text.encode(), {}, path.name.removesuffix(".gz").endswith(".treelist"))


def _from_nexus(path: Path, text: str) -> TreeText:
    pieces, translation = [], {}
    from_mcmc, has_consensus, at = False, False, 0
    while at < len(text):
        statement = _STATEMENT.match(text, at)
        assert statement is not None  # every part of it may be empty
        command, kept = statement[1].lower(), statement.end()
        if not statement[3] and statement.end() < len(text):
            line = text.count("\n", 0, statement.end()) + 1
            raise InputError(f"{path}, line {line}: a [comment is never closed.")
        if command == "translate":
            translation = _translation(statement, path)
        elif command in ("tree", "utree") and not has_consensus:
            name = _TREE_NAME.match(statement[2])
            kept = statement.start(2) + (name.end() if name else 0)
            from_mcmc = from_mcmc or bool(_MCMC_NAME.match(statement[2]))
            has_consensus = statement[2].lstrip().startswith("con_")  # MrBayes may write it twice
        pieces += ["\n" * text.count("\n", at, kept), text[kept : statement.end()]]
        at = statement.end()
    newick = "".join(pieces)
    if not newick.strip():
        raise InputError(f"{path}: this NEXUS file holds no tree.")
    return TreeText(newick.encode(), translation, from_mcmc)


def _translation(statement: re.Match[str], path: Path) -> dict[str, str]:
    entries: list[list[str]] = [[]]
    for token in filter(None, _TOKEN.findall(statement[2])):
        if token == ",":
            entries.append([])
        else:
            entries[-1].append(unquote_name(token))
    pairs = [(words[0], " ".join(words[1:])) for words in entries if words]
    if not all(name for _, name in pairs) or len(dict(pairs)) < len(pairs):
        line = statement.string.count("\n", 0, statement.start(1)) + 1
        raise InputError(f"{path}, line {line}: the translate block must give each label one name.")
    return dict(pairs)
