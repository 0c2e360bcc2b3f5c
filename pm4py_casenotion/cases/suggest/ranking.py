"""The ranking table of case id candidates, and its textual descriptions."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.notions import Notion
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.events.grouping_evidence import Evidence

LIKELY, POSSIBLE, UNLIKELY = "likely", "possible", "unlikely"
_LIKELY_THRESHOLD, _POSSIBLE_THRESHOLD = 0.3, 0.2
_CLEAR_EVIDENCE_THRESHOLD = 0.15
_MIN_MEAN_LENGTH = 1.25
_COMPLETE_SHARE = 0.99
# These factors break near ties in favor of single columns, and of labels over measurements.
_PAIR_FACTOR = 0.9
_MEASUREMENT_FACTOR = 0.95
_MAX_NON_ID_SCORE = 0.29


@dataclass(frozen=True, eq=False)
class Candidate:
    """A key or a chain with its evidence, which is exact if computed on all events."""

    notion: Notion
    evidence: Evidence
    is_exact: bool
    has_measurement: bool = False
    has_amount: bool = False
    has_resource: bool = False

    @property
    def score(self) -> float:
        score = self.evidence.score * (_PAIR_FACTOR if len(self.notion.key) > 1 else 1)
        score *= _MEASUREMENT_FACTOR if self.has_measurement else 1
        # Two cases can share an amount, and one case can have two resources.
        return min(score, _MAX_NON_ID_SCORE) if self.has_amount or self.has_resource else score


def format_conclusion(ranking: pd.DataFrame) -> str:
    """Return a sentence on the best candidate in ``ranking``, with the recommended next step."""
    best = ranking.iloc[0]
    notion = parse_notion(best)
    name = " + ".join(map(repr, notion.key))
    if notion.number_ranges:
        name = f"given by {notion.description}"
    if best["verdict"] == LIKELY:
        return f"The case id is most likely {name} ({format_count(best['cases'], 'case')})."
    if best["verdict"] == POSSIBLE:
        return (
            f"The case id may be {name}, but the evidence is weak. Look at some of its cases, "
            "or let segment correlate the events."
        )
    is_stream = ranking["paired_with"].isna() & (ranking["order"] >= _CLEAR_EVIDENCE_THRESHOLD)
    streams = ranking["column"][is_stream]
    hint = f", perhaps in the streams of {streams.iloc[0]!r}" if len(streams) else ""
    return f"No column or pair works as a case id. Let segment find the cases{hint}."


def parse_notion(row: pd.Series) -> Notion:
    """Return the key or the chain in a ``row`` of the ranking."""
    if isinstance(chain := row.get("chain"), str) and chain:
        return Notion(**json.loads(chain))
    return Notion(tuple(row[["column", "paired_with"]].dropna()))


def build_ranking_row(candidate: Candidate, group: IntArray, time: IntArray) -> dict[str, object]:
    """Return the row for ``candidate`` and its groups. ``time`` holds ascending microseconds."""
    notion, evidence = candidate.notion, candidate.evidence
    # The last of repeated assignments wins, and group -1 is written to an extra last element.
    first_indices, last_indices = np.full((2, group.max() + 2), -1)
    indices = np.arange(len(group))
    first_indices[group[::-1]], last_indices[group] = indices[::-1], indices
    case_codes = np.flatnonzero(last_indices[:-1] >= 0)
    durations = time[last_indices[case_codes]] - time[first_indices[case_codes]]
    case_count, event_count = len(case_codes), int((group >= 0).sum())
    median_seconds = round(np.median(durations) / 1e6) if event_count else 0
    names = notion.reference_columns[:1] or notion.key
    return {
        "candidate": notion.label,
        "score": round(candidate.score, 3),
        "verdict": _classify_score(candidate.score),
        "cases": case_count,
        "mean_length": round(event_count / max(case_count, 1), 1),
        "median_duration": pd.Timedelta(seconds=median_seconds),
        "order": round(evidence.order, 3),
        "starts": round(evidence.starts, 3),
        "ends": round(evidence.ends, 3),
        "filled": round(event_count / len(group), 3),
        "evidence": _describe_evidence(candidate, case_count, event_count),
        "column": names[0],
        "paired_with": names[1] if len(names) > 1 else None,
        "chain": json.dumps(asdict(notion), default=str) if notion.number_ranges else None,
    }


def _classify_score(score: float) -> str:
    if score >= _LIKELY_THRESHOLD:
        return LIKELY
    return POSSIBLE if score >= _POSSIBLE_THRESHOLD else UNLIKELY


def _describe_evidence(candidate: Candidate, case_count: int, event_count: int) -> str:
    evidence = candidate.evidence
    if case_count < 2:
        return "only one value" if case_count else "always empty"
    if event_count < _MIN_MEAN_LENGTH * case_count:
        return "a new value for nearly every event"
    boundaries = " and ".join(
        name for name in ("starts", "ends") if getattr(evidence, name) >= _CLEAR_EVIDENCE_THRESHOLD
    )
    phrases = [
        "regular order" if evidence.order >= _CLEAR_EVIDENCE_THRESHOLD else "little order",
        f"distinct {boundaries}" if boundaries else "no distinct starts or ends",
    ]
    if evidence.filled < _COMPLETE_SHARE:
        phrases.append(f"empty in {1 - evidence.filled:.0%} of events")
    if candidate.has_measurement:
        phrases.append("holds dates or amounts")
    if candidate.has_resource:
        phrases.append("changes with who performs a step")
    if candidate.notion.number_ranges:
        phrases.append("follows references")
    return ", ".join(phrases)
