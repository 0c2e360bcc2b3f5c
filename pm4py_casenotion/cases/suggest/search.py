"""Scoring of columns, pairs and chains: all on a sample of whole groups, the best on all events."""

from dataclasses import replace

import numpy as np

from pm4py_casenotion.cases.correlation.boundaries import measure_false_starts
from pm4py_casenotion.cases.correlation.columns import Column, combine_codes
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Notion
from pm4py_casenotion.cases.correlation.search import find_chain, rate_seed
from pm4py_casenotion.cases.suggest.ranking import Candidate
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import normalize_column_name
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.events.grouping_evidence import Evidence, compute_evidence

_EXACT_SCORE_COUNT = 3
# Every pair has one of this many columns, which keeps the search linear in the column count.
_SEED_COUNT = 6
_MAX_PAIR_COUNT = 10
_MIN_GAIN = 1.01
# A column with more distinct values per event leaves a pair almost nothing to group.
_MAX_PAIR_CARDINALITY_RATIO = 0.8
_MAX_FALSE_STARTS = 0.2
_PROGRESS_LABEL = "Weighing columns"


def encode_groups(
    log: EncodedLog, notion: Notion, rows: IntArray | slice = slice(None)
) -> IntArray:
    """Return a code for the group of each of ``rows``, or -1 if a key column is empty."""
    if notion.number_ranges:
        return log.group_events(notion).group[rows]
    first, *others = (log.columns[name].codes[rows] for name in notion.key)
    return np.where(others[0] < 0, -1, combine_codes(first, others[0])) if others else first


def rank_candidates(log: EncodedLog, pairs: bool) -> list[Candidate]:
    """Return all columns, the best chain and, if ``pairs``, the best pairs, by descending score."""
    singles = [_score_on_sample(log, (column,)) for column in log.columns.values()]
    candidates = singles + (_find_best_pairs(log, singles) if pairs else [])
    columns = [column for column in log.columns.values() if column.filled_share > 0]
    rivals = [candidate.evidence for candidate in candidates if not candidate.has_measurement]
    if (chain := find_chain(log, columns, rivals)) is not None:
        candidates.append(Candidate(chain.notion, chain.evidence, is_exact=True))
    while True:
        candidates.sort(key=lambda candidate: (-candidate.score, -candidate.evidence.score))
        for index, candidate in enumerate(candidates[:_EXACT_SCORE_COUNT]):
            if not candidate.is_exact and candidate.score > 0:
                evidence = compute_evidence(encode_groups(log, candidate.notion), log.activity)
                candidates[index] = replace(candidate, evidence=evidence, is_exact=True)
                break
        else:
            report_progress(_PROGRESS_LABEL, 1)
            return candidates


def _score_on_sample(log: EncodedLog, columns: tuple[Column, ...]) -> Candidate:
    # Whole groups of either column contain whole groups of the pair; the finer one has more.
    finest_column = max(columns, key=lambda column: column.cardinality)
    notion, rows = Notion(tuple(column.name for column in columns)), finest_column.sample_indices
    evidence = Evidence()
    if len(rows):
        evidence = compute_evidence(encode_groups(log, notion, rows), log.activity[rows])
        evidence = replace(evidence, filled=evidence.filled * finest_column.filled_share)
    return Candidate(
        notion,
        evidence,
        is_exact=len(rows) == np.count_nonzero(finest_column.codes >= 0),
        has_measurement=any(column.is_measurement for column in columns),
        has_amount=any(column.is_amount for column in columns),
        has_resource=any(normalize_column_name(name).endswith("resource") for name in notion.key),
    )


def _find_best_pairs(log: EncodedLog, singles: list[Candidate]) -> list[Candidate]:
    """Return the best pairs of ``singles`` whose evidence exceeds that of both their columns."""
    max_cardinality = _MAX_PAIR_CARDINALITY_RATIO * len(log.activity)
    eligible = [
        (position, column, single.evidence)
        for position, (column, single) in enumerate(zip(log.columns.values(), singles, strict=True))
        if 1 < column.cardinality < max_cardinality
    ]
    eligible.sort(key=lambda entry: -rate_seed(entry[2]))
    pairs = []
    for index, (position, seed, seed_evidence) in enumerate(eligible[:_SEED_COUNT]):
        report_progress(_PROGRESS_LABEL, index / _SEED_COUNT)
        for other_position, other, other_evidence in eligible[index + 1 :]:
            pair = _score_on_sample(
                log, (seed, other) if position < other_position else (other, seed)
            )
            if pair.evidence.score > _MIN_GAIN * max(seed_evidence.score, other_evidence.score):
                # A column that changes in mid-case says who performs a step, whatever its name.
                rows = seed.sample_indices[other.codes[seed.sample_indices] >= 0]
                share = measure_false_starts(
                    seed.codes[rows], other.codes[rows], log.activity[rows]
                )
                is_resource = share > _MAX_FALSE_STARTS and seed_evidence.start_agreement > 0.5
                pairs.append(replace(pair, has_resource=pair.has_resource or is_resource))
    return sorted(pairs, key=lambda pair: -pair.score)[:_MAX_PAIR_COUNT]
