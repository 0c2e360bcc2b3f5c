"""The sentences of a model's summary: how far to trust the result, and what to do next."""

from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.explanation import build_evidence_table
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.sampling import Sample
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_percent

_RELIABILITY_LEVELS = {0.8: "high", 0.6: "moderate", 0: "low"}
_MIN_LEAD = 2.5
"""The first candidate is clearly ahead if it is this many times as probable as the second."""
_VERY_LONG_PAUSE = 8 * 3600
_MAX_CUT_RATE = 0.4
_REVIEW_ADVICE = "answer about 20 questions with create_review or casenotion review"
_CASE_ID_ADVICE = "If a column holds the case id, suggest_case_id finds it."
_FALLBACK_CAUSES = {
    "small": "The log is too small to learn from",
    "noise": "Neither the pauses nor the order of activities show where cases begin",
}


def describe_fallback(log_class: str, timeout: float) -> dict[str, Any]:
    """Return the ``learned`` entries of a log that is cut at ``timeout`` seconds."""
    note = (
        f"Reliability: low. {_FALLBACK_CAUSES[log_class]}, so the cuts fall back to a plain "
        f"timeout of {format_duration(timeout)}. {_CASE_ID_ADVICE}"
    )
    evidence = build_evidence_table({})
    return {"scorecards": {}, "log_class": log_class, "notes": [note], "evidence": evidence}


def write_notes(
    sample: Sample,
    log_class: str,
    segmentation: Segmentation,
    candidates: pd.DataFrame,
    evidence: pd.DataFrame,
    max_gap: float,
) -> list[str]:
    """Return the notes on ``segmentation``, the first of ``candidates``, most important first."""
    cuts, label_count = segmentation.cuts, len(sample.get_step_labels()[0])
    if segmentation.kind == "hints":
        verdict = f"Reliability: low. {_FALLBACK_CAUSES[log_class]}. The cuts rest on the hints "
        notes = [verdict + "and a timeout: check them."]
    elif cuts.any():
        notes = [_describe_reliability(segmentation, label_count)]
    else:
        verdict = "The streams already look like single cases, so they are left uncut."
        return [verdict, *_describe_rivals(candidates)]
    notes += [*_describe_rivals(candidates), *_describe_long_pauses(sample, cuts, max_gap)]
    if cuts.mean() > _MAX_CUT_RATE:
        notes.append(
            "Most cases are one or two events long. They may be parts of longer, interleaved "
            f"cases. {_CASE_ID_ADVICE}"
        )
    sources = [f"{name} ({row.strength}, {row.explains:.0%})" for name, row in evidence.iterrows()]
    sources += [format_count(label_count, "labelled step")] * (label_count > 0)
    heading = "Evidence, with the share of the cuts' positions that each explains"
    return notes + [f"{heading}: {', '.join(sources)}."] * bool(sources)


def _describe_reliability(segmentation: Segmentation, label_count: int) -> str:
    expected_f1 = segmentation.expected_f1
    level = next(name for minimum, name in _RELIABILITY_LEVELS.items() if expected_f1 >= minimum)
    precision = sigmoid(segmentation.log_odds[segmentation.cuts]).mean()
    if level == "high":
        advice = "Check that the usual first and last activities fit the cases that you mean"
    elif label_count:
        advice = "More answers or examples would improve them"
    else:
        advice = f"Before you rely on them, {_REVIEW_ADVICE}"
    percent = np.clip(5 * round(20 * precision), 5, 95)
    return f"Reliability: {level}. About {percent}% of the cuts should be right. {advice}."


def _describe_rivals(candidates: pd.DataFrame) -> list[str]:
    probability = candidates["probability"]
    rivals = candidates.iloc[1:][probability.iloc[1:] * _MIN_LEAD > probability.iloc[0]]
    if rivals.empty:
        return []
    descriptions = [
        f"{label!r} ({row.probability:.0%}, {format_count(row.cases, 'case')}): {row.description}"
        for label, row in rivals.iterrows()
    ]
    return [
        f"This case notion ({probability.iloc[0]:.0%}) has rivals, which the option candidate "
        "applies.",
        *(f"  {description}" for description in descriptions),
    ]


def _describe_long_pauses(sample: Sample, cuts: BoolArray, max_gap: float) -> list[str]:
    streams = sample.streams
    starts = streams.first | (streams.gap > max_gap)
    starts[streams.step_indices] |= cuts
    is_spanned = ~starts & (streams.gap > _VERY_LONG_PAUSE)
    if not is_spanned.any():
        return []
    share = len(np.unique(np.cumsum(starts)[is_spanned])) / starts.sum()
    longest = format_duration(float(streams.gap[is_spanned].max()))
    return [
        f"Very long pauses: {format_percent(share)} of the cases span one of more than "
        f"{format_duration(_VERY_LONG_PAUSE)} (up to {longest}). If no case lasts that long, set "
        "the option longest_pause."
    ]
