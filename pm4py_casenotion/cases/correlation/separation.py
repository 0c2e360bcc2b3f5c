"""Separate the cases within the groups of a partial key, and extend recorded ids to their cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.blocks import Blocks, find_previous
from pm4py_casenotion.cases.correlation.columns import Column, combine_codes
from pm4py_casenotion.cases.correlation.link_model import LinkModel
from pm4py_casenotion.cases.correlation.matching import (
    Matching,
    find_chain_starts,
    infer_links,
    select_predecessors,
)
from pm4py_casenotion.cases.correlation.membership import reassign_by_membership
from pm4py_casenotion.cases.correlation.references import find_components
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.grouping_evidence import sample_groups

_CHUNK_SIZE = 20_000
# The candidate links of a larger block would not fit in memory.
_MAX_BLOCK_SIZE = 200_000
_MAX_ATTRIBUTE_COUNT = 4
_MIN_PERSISTENCE = 0.05
_MAX_AGREEMENT_CORRELATION = 0.8
_MIN_START_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Separation:
    """For each event of ``Blocks``, the event that represents its case, and its link's probability.

    The representative is an event with a recorded id, if the case has one.
    """

    representative: IntArray
    probability: FloatArray


def find_group_predecessors(group: IntArray) -> tuple[IntArray, IntArray]:
    """Return the earlier and the later index of each two consecutive events of a group."""
    indices = np.flatnonzero(group >= 0)
    return find_previous(group[indices], indices, group[indices], indices, 1)


def merge_groups_of_known_cases(group: IntArray, known_case: IntArray) -> IntArray:
    """Return ``group`` coarsened so that no known case spans two groups or lies outside of one."""
    if known_case.max() < 0:
        return group
    pairs = zip(*map(find_group_predecessors, (group, known_case)), strict=True)
    earlier, later = map(np.concatenate, pairs)
    merged = find_components(earlier, later, len(group))
    return np.where((group < 0) & (known_case < 0), -1, merged)


def select_attributes(columns: Sequence[Column], group: IntArray, state: IntArray) -> list[Column]:
    """Return the columns whose values vary within groups but tend to persist between neighbors."""
    rows = sample_groups(group)
    earlier, later = find_group_predecessors(group[rows])
    state, ratings = state[rows], []
    for column in columns:
        values = column.codes[rows]
        agreement, cell = values[earlier] == values[later], combine_codes(state, values)
        if agreement.all():
            continue
        base_rate = ((np.bincount(cell)[cell] - 1) / np.bincount(state)[state])[later]
        is_filled = values[later] >= 0
        persistence = ((agreement - base_rate) * is_filled).sum() / (1 - base_rate).sum()
        if persistence >= _MIN_PERSISTENCE and agreement.any():
            ratings.append((persistence * -np.log(base_rate.mean() + 1e-6), column, agreement))
    selected: list[tuple[Column, BoolArray]] = []
    for _, column, agreement in sorted(ratings, key=lambda rating: -rating[0]):
        # Columns that change together would be counted twice.
        correlations = [np.corrcoef(agreement, other)[0, 1] for _, other in selected]
        if max(correlations, default=0) < _MAX_AGREEMENT_CORRELATION:
            selected.append((column, agreement))
    return [column for column, _ in selected[:_MAX_ATTRIBUTE_COUNT]]


def separate_cases(blocks: Blocks, model: LinkModel | None) -> Separation:
    """Return the cases of ``blocks``. Without ``model``, only known ids divide a block."""
    indices = np.arange(len(blocks))
    if model is None:
        previous = np.where(blocks.is_first, -1, indices - 1)
        representative = _find_representatives(blocks, previous, np.ones(len(blocks)))
        _, next_known = blocks.known_neighbors
        case_counts = np.bincount(
            blocks.block, (blocks.known_case >= 0) & (next_known == len(blocks))
        )
        return Separation(representative, 1 / np.maximum(case_counts, 1)[blocks.block])
    representative, probability = np.empty(len(blocks), dtype=np.int64), np.empty(len(blocks))
    for rows in _split_into_chunks(blocks):
        chunk = blocks.select(rows)
        matching = infer_links(chunk, model)
        predecessor = select_predecessors(matching)
        local = _find_representatives(chunk, predecessor, matching.get_probabilities(predecessor))
        local = _attach_fragments(chunk, model, matching, local)
        if chunk.known_case.max() >= 0:
            local = reassign_by_membership(chunk, matching, local)
        known_case = chunk.known_case[local]
        earlier, later = find_group_predecessors(
            np.where(known_case < 0, local, known_case + len(chunk))
        )
        predecessor = np.full(len(chunk), -1)
        predecessor[later] = earlier
        representative[rows] = local + rows.start
        probability[rows] = matching.get_probabilities(predecessor)
        report_progress("Linking events", rows.stop / len(blocks))
    return Separation(representative, probability)


def _split_into_chunks(blocks: Blocks) -> Iterator[slice]:
    indices = np.arange(len(blocks))
    positions = indices - np.flatnonzero(blocks.is_first)[blocks.block]
    borders = np.flatnonzero(positions % _MAX_BLOCK_SIZE == 0)
    starts = borders[mark_run_starts(borders // _CHUNK_SIZE)].tolist()
    return (slice(start, end) for start, end in pairwise([*starts, len(blocks)]))


def _find_representatives(
    blocks: Blocks, predecessor: IntArray, probability: FloatArray
) -> IntArray:
    """Return a known event of each event's chain, or else the chain's first event.

    A chain that passes from one known case to another is cut at its least probable link.
    """
    chain = find_chain_starts(predecessor)
    if blocks.known_case.max() < 0:
        return chain
    order = argsort_events(chain)
    is_known, chain = blocks.known_case[order] >= 0, chain[order]
    known_index = pd.Series(order).where(is_known).groupby(chain)
    earlier, later = known_index.ffill().to_numpy(), known_index.bfill().to_numpy()
    # A run holds the links from one known event of a chain up to the next.
    run = np.cumsum(np.roll(is_known, 1) | mark_run_starts(chain))
    weakest = pd.Series(probability[order]).groupby(run).transform("idxmin").to_numpy()
    prefers_later = (np.arange(len(order)) >= weakest) & ~np.isnan(later)
    selected = np.where(prefers_later | np.isnan(earlier), later, earlier)
    representative = np.empty_like(order)
    representative[order] = np.where(np.isnan(selected), chain, selected)
    return representative


def _attach_fragments(
    blocks: Blocks, model: LinkModel, matching: Matching, representative: IntArray
) -> IntArray:
    """Join each chain that cannot be a case to the case of its most likely predecessor.

    A one-to-one matching turns concurrent activities of a case into such chains.
    """
    indices, start_counts = np.arange(len(blocks)), model.counts[-1]
    is_rare_start = (start_counts < _MIN_START_SHARE * start_counts.sum())[blocks.state]
    is_fragment = (representative == indices) & (blocks.known_case < 0) & ~blocks.is_first
    is_fragment &= is_rare_start
    links = np.flatnonzero(is_fragment[matching.links.target])
    links = links[np.argsort(matching.log_odds[links], kind="stable")]
    source = indices - 1
    source[matching.links.target[links]] = matching.links.source[links]
    return find_chain_starts(np.where(is_fragment, source, representative))
