"""Search the columns for keys and chains of references, from their values alone."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pm4py_casenotion.cases.correlation.boundaries import mark_hubs, measure_false_starts
from pm4py_casenotion.cases.correlation.columns import Column, combine_codes
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Notion
from pm4py_casenotion.cases.correlation.references import count_shared_ids
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.events.grouping_evidence import (
    Evidence,
    compute_evidence,
    estimate_evidence,
    sample_groups,
)

# These limits keep the search linear in the number of columns.
_SEED_COUNT = 3
_MAX_KEY_LENGTH = 6
_MAX_ID_COLUMNS = 10
_MAX_COLUMN_PAIRS = 6
_MAX_SCOPE_COLUMNS = 4
_MIN_GAIN = 1.015
_MIN_CHAIN_GAIN = 1.03
_MAX_LOSS = 0.99
_MAX_FALSE_STARTS = 0.08
_MIN_RELATIVE_SEED_RATING = 0.4
_MEASUREMENT_FACTOR = 0.95
_MAX_MEDIAN_MENTIONS = 30
_MAX_SCOPE_CARDINALITY = 100
_MIN_SHARED_ID_SHARE = 0.1
_USABLE_SCORE, _MIN_ENDS, _MIN_GROUP_COUNT = 0.2, 0.03, 2
_MIN_START_AGREEMENT, _MIN_ORDER, _MIN_PARTIAL_GROUP_COUNT = 0.5, 0.2, 20
_FULL_SHARE = 0.98


@dataclass(frozen=True, eq=False)
class RatedNotion:
    """A notion with its groups and their evidence."""

    notion: Notion
    group: IntArray
    evidence: Evidence
    has_measurement: bool = False

    @property
    def score(self) -> float:
        """The evidence, with near ties broken in favor of few columns and against amounts."""
        factor = _MEASUREMENT_FACTOR if self.has_measurement else 1
        return self.evidence.score * factor * _MAX_LOSS ** len(self.notion.key)

    @property
    def chain_score(self) -> float:
        return score_chain(self.evidence)

    @property
    def is_usable(self) -> bool:
        """Whether the groups are cases, or hold several cases with a common start."""
        evidence, sizes = self.evidence, np.bincount(self.group + 1)[1:]
        group_count = int(np.count_nonzero(sizes > 1))
        if evidence.score >= _USABLE_SCORE and evidence.ends >= _MIN_ENDS:
            return group_count >= _MIN_GROUP_COUNT
        return (
            evidence.filled * evidence.start_agreement >= _MIN_START_AGREEMENT
            and evidence.order >= _MIN_ORDER
            and group_count >= _MIN_PARTIAL_GROUP_COUNT
        )


def rate_notion(log: EncodedLog, notion: Notion) -> RatedNotion:
    """Return the groups of the key ``notion`` with their evidence. Hub values are kept."""
    key = [log.columns[name] for name in notion.key]
    codes = [column.codes for column in key] or [np.zeros(len(log.activity), dtype=np.int32)]
    return _rate_key(log, key, functools.reduce(combine_codes, codes))


def find_notions(log: EncodedLog, excluded: Collection[Any] = ()) -> list[RatedNotion]:
    """Return the keys and chains of ``log``, best first."""
    columns = [
        column
        for name, column in log.columns.items()
        if name not in excluded and column.cardinality > 1 and column.filled_share > 0
    ]
    singles = [_rate_key(log, [column], column.codes) for column in columns]
    seeds = sorted(singles, key=lambda single: -rate_seed(single.evidence))[:_SEED_COUNT]
    ratings = [rate_seed(seed.evidence) for seed in seeds]
    seeds = seeds[: sum(rating > _MIN_RELATIVE_SEED_RATING * ratings[0] for rating in ratings)]
    extended = [_extend_key(log, seed, columns) for seed in seeds]
    notions = [*singles, *(rated for rated in extended if rated not in seeds)]
    notions.sort(key=lambda rated: -rated.score)
    rivals = [rated.evidence for rated in notions if not rated.has_measurement]
    if (chain := find_chain(log, columns, rivals)) is None:
        return notions
    return [chain, *notions] if chain.is_usable else [*notions, chain]


def score_chain(evidence: Evidence) -> float:
    """Return the score with more weight on the order, as each part of a chain has a clear start."""
    return (evidence.score * evidence.filled * evidence.order) ** 0.5


def rate_seed(evidence: Evidence) -> float:
    """Return how likely a column with ``evidence`` is to be part of a key."""
    boundaries = evidence.start_agreement + evidence.starts + evidence.ends
    return evidence.filled * evidence.order * boundaries


def find_finer_notions(
    log: EncodedLog, rated: RatedNotion, excluded: Collection[Any]
) -> Iterator[RatedNotion]:
    """Yield the key of ``rated`` with each further label column, such as an item number."""
    key = [log.columns[name] for name in rated.notion.key]
    for name, column in log.columns.items():
        if key and name not in (*excluded, *rated.notion.key) and not column.is_measurement:
            group = combine_codes(rated.group, column.codes)
            yield _rate_key(log, [*key, column], np.where(column.codes < 0, -1, group))


def find_chain(
    log: EncodedLog, columns: Sequence[Column], rivals: Sequence[Evidence]
) -> RatedNotion | None:
    """Return the best chain among ``columns``, or None unless it beats the keys in ``rivals``."""
    names = [column.name for column in _select_id_columns(columns)]
    mentions = {name: log.get_mentions(name) for name in names}
    shared_counts = count_shared_ids(mentions)
    sizes = {name: len(column.labels) for name, column in mentions.items()}
    pairs = [
        pair
        for pair in sorted(shared_counts, key=lambda pair: -shared_counts[pair])
        if shared_counts[pair] >= max(2, _MIN_SHARED_ID_SHARE * min(map(sizes.__getitem__, pair)))
    ][:_MAX_COLUMN_PAIRS]
    # A column that is never empty and refers to nothing is a key, not a link of a chain.
    parts: list[tuple[Any, ...]] = [
        (name,)
        for name in names
        if mentions[name].has_lists or _is_sparse(log.columns[name], log.activity)
    ]
    if not pairs and len(parts) < 2 and not any(mentions[name].has_lists for (name,) in parts):
        return None
    rated_notions: dict[Notion, RatedNotion] = {}

    def rate_parts(parts: Sequence[tuple[Any, ...]], **settings: Any) -> RatedNotion:
        notion = Notion(number_ranges=_merge_number_ranges(log, parts), **settings)
        if notion not in rated_notions:
            group = log.group_events(notion).group
            # An event that nothing joins is not explained by the chain.
            joined = np.where(np.bincount(group + 1)[group + 1] > 1, group, -1)
            rated_notions[notion] = RatedNotion(
                notion, group, estimate_evidence(joined, log.activity)
            )
        return rated_notions[notion]

    def select_parts(
        options: Sequence[tuple[Any, ...]], **settings: Any
    ) -> tuple[RatedNotion, list[tuple[Any, ...]]]:
        def score_parts(parts: Sequence[tuple[Any, ...]]) -> float:
            return rate_parts(parts, **settings).chain_score

        remaining, selected = list(options), list[tuple[Any, ...]]()
        # A column that adds nothing yet may bridge two others, so only a loss rejects it.
        while remaining:
            part = max(remaining, key=lambda part: score_parts([*selected, part]))
            if selected and score_parts([*selected, part]) < _MAX_LOSS * score_parts(selected):
                break
            selected.append(part)
            remaining.remove(part)
        for part in selected[:0:-1]:
            others = [other for other in selected if other != part]
            selected = others if score_parts(others) >= score_parts(selected) else selected
        return rate_parts(selected, **settings), selected

    # Each further assumption must raise the evidence: shared numbers, document types, a scope.
    best, selected = select_parts(parts or pairs)
    if parts and pairs:
        linked, linked_parts = select_parts([*parts, *pairs])
        if linked.chain_score > _MIN_CHAIN_GAIN * best.chain_score:
            best, selected = linked, linked_parts
    alternatives = [select_parts([*parts, *pairs], is_typed=True)[0]] if pairs else []
    # Numbers may be unique only within a scope, such as the company code.
    scopes = [
        column
        for column in sorted(columns, key=lambda column: column.cardinality)
        if 1 < column.cardinality <= _MAX_SCOPE_CARDINALITY
        and column.filled_share >= _FULL_SHARE
        and not column.is_measurement
    ]
    for scope in scopes[:_MAX_SCOPE_COLUMNS]:
        if rate_parts(selected, key=(scope.name,)).chain_score > _MIN_CHAIN_GAIN * best.chain_score:
            alternatives.append(select_parts([*parts, *pairs], key=(scope.name,))[0])
    for alternative in alternatives:
        if alternative.chain_score > _MIN_CHAIN_GAIN * best.chain_score:
            best = alternative
    is_plain = len(used := best.notion.reference_columns) == 1 and not mentions[used[0]].has_lists
    # Serial numbers of different documents look like a key, but then nothing would refer to them.
    min_ratio = 1 / _MIN_CHAIN_GAIN if best.notion.is_typed else _MIN_CHAIN_GAIN
    is_better = best.chain_score > min_ratio * max(map(score_chain, rivals), default=0)
    return best if is_better and not is_plain else None


def _rate_key(log: EncodedLog, key: Sequence[Column], group: IntArray) -> RatedNotion:
    notion = Notion(tuple(column.name for column in key))
    has_measurement = any(column.is_measurement for column in key)
    return RatedNotion(notion, group, estimate_evidence(group, log.activity), has_measurement)


def _extend_key(log: EncodedLog, seed: RatedNotion, columns: Sequence[Column]) -> RatedNotion:
    """Add columns while they raise the evidence and are constant within cases."""
    key, group = [log.columns[seed.notion.key[0]]], seed.group
    remaining = [column for column in columns if column is not key[0]]
    while remaining and len(key) < _MAX_KEY_LENGTH:
        rows = sample_groups(group)
        sample, activity = group[rows], log.activity[rows]
        remaining = [
            column
            for column in remaining
            if measure_false_starts(sample, column.codes[rows], activity) <= _MAX_FALSE_STARTS
        ]
        scores = [
            compute_evidence(combine_codes(sample, column.codes[rows]), activity).score
            * (_MEASUREMENT_FACTOR if column.is_measurement else 1)
            for column in remaining
        ]
        min_score = _MIN_GAIN * compute_evidence(sample, activity).score
        if max(scores, default=0) <= min_score:
            break
        key.append(remaining[int(np.argmax(scores))])
        group = combine_codes(group, key[-1].codes)
        remaining = [
            column
            for column, score in zip(remaining, scores, strict=True)
            if score > min_score / _MIN_GAIN and column is not key[-1]
        ]
    return _rate_key(log, key, group) if len(key) > 1 else seed


def _is_sparse(column: Column, activity: IntArray) -> bool:
    """Return whether some events have no value in ``column``, or only a hub value."""
    hub_share = np.append(mark_hubs(column.codes, activity), True)[column.codes].mean()
    return bool(1 - hub_share < _FULL_SHARE)


def _select_id_columns(columns: Sequence[Column]) -> list[Column]:
    """Return the columns whose values are mostly rare, as document numbers are."""
    id_columns = []
    for column in columns:
        counts = np.bincount(column.codes + 1)[1:]
        if not column.is_measurement and np.median(counts[counts > 0]) <= _MAX_MEDIAN_MENTIONS:
            id_columns.append(column)
    return sorted(id_columns, key=lambda column: -column.cardinality)[:_MAX_ID_COLUMNS]


def _merge_number_ranges(
    log: EncodedLog, parts: Sequence[tuple[Any, ...]]
) -> tuple[tuple[Any, ...], ...]:
    """Merge the ``parts`` that share a column. The columns that are filled first come first."""

    def get_position(name: Any) -> tuple[int, float, str]:
        column = log.columns[name]
        return int((column.codes >= 0).argmax()), -column.cardinality, str(name)

    ranges: list[set[Any]] = []
    for part in map(set, parts):
        merged = part.union(*(names for names in ranges if names & part))
        ranges = [*(names for names in ranges if not names & part), merged]
    ordered = [tuple(sorted(names, key=get_position)) for names in ranges]
    return tuple(sorted(ordered, key=lambda names: get_position(names[0])))
