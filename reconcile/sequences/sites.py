"""An alignment laid out for the kernels."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from reconcile.arrays import Floats, Indices, Masks
from reconcile.compiled import kernel
from reconcile.model.substitution import codon_positions, counted_frequencies, state_counts
from reconcile.sequences.vectors import LANES

PART, FIRST, END = 0, 1, 2  # the columns of `Sites.runs`
_FALSE_CODING = 1e-4  # the chance to see codon positions in an alignment that has none


class Sites(NamedTuple):
    """Columns in blocks of `LANES`. A *run* of blocks holds the columns of one part, with similar gaps side
    by side so that whole blocks can be skipped. Spare lanes and blocks are all gaps."""

    states: int
    residues: Masks  # [gene, site]
    present: Masks  # [gene, block] the states of all but its gaps
    category: Indices  # [site] its rate category: part of a chain's state
    place: Indices  # [column] its site
    part: Indices  # [column] its profile, which is part of a chain's state too, or its codon position
    runs: Indices  # [run, (part, first block, end)] ended by a part of -1


class Letters(NamedTuple):
    """What the moves of the substitution model need to know of the residues."""

    seen: Masks  # [column, (once, twice or more)] a bit for each state
    lone: Floats  # [codon position, state] DNA columns with one residue, which are not laid out
    evidence: Floats  # [codon position, (columns, the fewest substitutions on any tree)]
    frequencies: Floats  # [state] as counted


def telling_columns(residues: Masks, states: int) -> Indices:
    """Those that the tree can affect, in the order of their gaps."""
    present = residues != (1 << states) - 1
    kept = np.flatnonzero(present.sum(axis=0) > 1)
    # Genes that split the columns most evenly decide the order first.
    evenness = np.argsort(-np.abs(present[:, kept].sum(axis=1) - len(kept) / 2), kind="stable")
    return kept[np.lexsort(present[np.ix_(evenness, kept)])].astype(np.int32)


def coding_positions(residues: Masks) -> Indices | None:
    """Each DNA column's codon position, if the three differ in their bases or in how often they vary.

    That holds under any genetic code. The third is the most variable, where the frame starts elsewhere.
    """
    positions = codon_positions(residues != 15)
    counts = state_counts(residues, 4)
    kinds = counts.argmax(axis=0) + 4 * (np.count_nonzero(counts, axis=0) > 1)
    table = np.bincount(8 * positions + kinds, counts.any(axis=0), 24).reshape(3, 8)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) + 1e-9) / max(table.sum(), 1.0)
    if chdtrc(14, ((table - expected) ** 2 / np.maximum(expected, 1.0)).sum()) > _FALSE_CODING:
        return None
    varying = table[:, 4:].sum(axis=1)
    varying[2] += 2.0 * np.sqrt(varying.sum())
    return ((positions + 2 - varying.argmax()) % 3).astype(np.int32)


def lay_out(residues: Masks, states: int, part: Indices, parts: int) -> Sites:
    """With room for the columns to be in any of so many `parts`."""
    genes, columns = residues.shape
    blocks = max(1, min(columns, (columns + (LANES - 1) * parts) // LANES))
    padded = np.full((genes, blocks * LANES), (1 << states) - 1, np.uint32)
    padded[:, :columns] = residues
    sites = Sites(
        states,
        padded,
        np.zeros((genes, blocks), np.uint32),
        np.zeros(blocks * LANES, np.int32),
        np.arange(columns, dtype=np.int32),
        part.astype(np.int32),
        np.zeros((parts + 1, 3), np.int32),
    )
    regroup(sites)
    return sites


@kernel
def select_columns(sites: Sites, columns: Indices, part: Indices, category: Indices) -> Sites:
    """Some of the columns, or some several times, each in a part and a category."""
    genes, parts = len(sites.residues), len(sites.runs) - 1
    blocks = (len(columns) + (LANES - 1) * parts) // LANES + 1
    chosen = Sites(
        sites.states,
        np.empty((genes, blocks * LANES), np.uint32),
        np.empty((genes, blocks), np.uint32),
        np.zeros(blocks * LANES, np.int32),
        np.empty(len(columns), np.int32),
        part,
        np.zeros((parts + 1, 3), np.int32),
    )
    for column in range(len(columns)):
        chosen.place[column], chosen.category[column] = column, category[column]
    for gene in range(genes):
        for column in range(len(columns)):
            chosen.residues[gene, column] = sites.residues[gene, sites.place[columns[column]]]
    regroup(chosen)
    return chosen


@kernel
def regroup(sites: Sites) -> None:
    """Follow a change in `sites.part`. Each column keeps its category."""
    columns, gap = len(sites.place), (1 << sites.states) - 1
    filling = np.zeros(len(sites.runs) - 1, np.int32)
    for column in range(columns):
        filling[sites.part[column]] += 1
    run = blocks = 0
    for part in range(len(filling)):
        first, blocks = blocks, blocks + (filling[part] + LANES - 1) // LANES
        sites.runs[run, PART], sites.runs[run, FIRST], sites.runs[run, END] = part, first, blocks
        run += blocks > first
        filling[part] = first * LANES
    sites.runs[run, PART], sites.runs[run, FIRST] = -1, blocks

    source = np.full(blocks * LANES, len(sites.category), np.int32)  # past the end is a gap
    held = np.zeros(len(sites.category) + 1, np.uint32)
    for column in range(columns):
        site = filling[sites.part[column]]
        source[site], sites.place[column] = sites.place[column], site
        filling[sites.part[column]] += 1
    for site in range(len(sites.category)):
        held[site] = sites.category[site]
    for site in range(len(source)):
        sites.category[site] = held[source[site]]
    held[-1] = gap
    for gene in range(len(sites.residues)):
        row = sites.residues[gene]
        for site in range(len(row)):
            held[site] = row[site]
        for block in range(blocks):
            present = 0
            for site in range(block * LANES, (block + 1) * LANES):
                row[site] = held[source[site]]
                present |= 0 if row[site] == gap else row[site]
            sites.present[gene, block] = present


def count_letters(residues: Masks, states: int, position: Indices, positions: int, kept: Indices) -> Letters:
    counts = state_counts(residues, states)
    at_position = position == np.arange(positions)[:, None]
    laid_out = np.isin(np.arange(len(position)), kept)
    seen = (1 << np.arange(states)) @ np.array([counts[:, kept] > 0, counts[:, kept] > 1])
    changes = np.maximum(np.count_nonzero(counts, axis=0) - 1, 0)
    return Letters(
        np.ascontiguousarray(seen.T, np.uint32),
        (at_position & ~laid_out).astype(float) @ counts.T * (states == 4),
        at_position.astype(float) @ np.column_stack([laid_out, changes]),
        counted_frequencies(residues, states),
    )
