"""Every file that a run leaves for its user, from the store alone."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from reconcile.results.family import CONTENT_HEADER
from reconcile.results.groups import SUPPORT_HEADER, GroupRows, support_rows
from reconcile.results.orthologs import called_pairs, save_pair_counts
from reconcile.results.pairs import Question
from reconcile.results.report.page import write_report
from reconcile.results.species_search import write_species_search
from reconcile.results.species_tree import write_species
from reconcile.results.substitution import substitution_tables
from reconcile.results.summary import summarise
from reconcile.results.survey import Survey
from reconcile.results.tables import Table, cell, write_header, write_rows, writing
from reconcile.store.reader import Store


def write_results(folder: Path | str) -> dict[str, Any]:
    """One pass over the families gives their own tables and the threshold; a second gives the calls."""
    store = Store.open(folder)
    folder, species, fdr = store.folder, store.species, store.settings.fdr
    survey = _write_by_family(store)
    save_pair_counts(store, survey.pairs)
    ranking = survey.pairs.ranking(Question())
    summary = summarise(survey)
    tables = {
        "orthologs.tsv": called_pairs(store, Question(), ranking, ranking.calls(fdr).level),
        "families.tsv": survey.families(),
        "branches.tsv": survey.branches(),
        "expansions.tsv": survey.expansions.table(fdr),
        "contractions.tsv": survey.contractions.table(fdr),
        "trace.tsv": Table.of(store.trace),
        **substitution_tables(store.global_draws, summary["substitution"]),
    }
    for name, table in tables.items():
        table.save(folder / name)
    write_species(folder / "species_tree.nwk", species)
    write_species_search(store)
    with writing(folder / "summary.json") as stream:
        print(json.dumps(summary, indent=2, ensure_ascii=False), file=stream)
    write_report(survey, summary)
    return summary


def _write_by_family(store: Store) -> Survey:
    survey = Survey(store)
    group_rows = GroupRows(store.species, len(store.species.names) - 1)
    headers = {
        "gene_trees.tsv": ("family", "tree"),
        "gene_content.tsv": CONTENT_HEADER,
        "groups.tsv": group_rows.header,
        "group_support.tsv": SUPPORT_HEADER,
    }
    with ExitStack() as stack:
        streams: list[TextIO] = [stack.enter_context(writing(store.folder / name)) for name in headers]
        for stream, header in zip(streams, headers.values(), strict=True):
            write_header(stream, header)
        trees, content, members, support = streams
        for posterior in store.families():
            if family := survey.add(posterior):
                trees.write(f"{cell(family.name)}\t{family.nhx()}\n")
                write_rows(content, family.content_rows())
                groups = group_rows.next_groups(family)
                write_rows(members, group_rows.member_rows(family, groups))
                write_rows(support, support_rows(family, groups))
    return survey
