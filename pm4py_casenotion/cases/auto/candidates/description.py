"""The table ``CaseNotion.candidates``: each candidate's cases, and what marks its cuts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.auto.sampling import Sample
from pm4py_casenotion.cases.auto.segmentation import Segmentation
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.events.table import Events

_MIN_COVERAGE = 0.4
_MIN_TIMEOUT_AGREEMENT = 0.93
_MAX_LABEL_LENGTH = 40


def describe_candidates(
    events: Events, sample: Sample, candidates: Mapping[str, Segmentation], max_gap: float = np.inf
) -> pd.DataFrame:
    """Return one row per candidate. The sizes are estimated from ``sample``.

    :param max_gap: the gap in seconds above which every step is a cut.
    """
    streams, size = sample.streams, len(sample.event_indices)
    stream_count = int(events.first.sum())
    scale = (len(events) - stream_count) / max(1, int((~streams.first[:size]).sum()))
    rows = []
    for label, candidate in candidates.items():
        starts = streams.first.copy()
        starts[streams.step_indices] = candidate.cuts
        starts = np.where(
            np.isfinite(sample.labels),
            (sample.labels > 0) | streams.first,
            starts | (streams.gap > max_gap),
        )
        sizes = measure_cases(events.time[sample.event_indices], starts[:size])
        sizes["cases"] = stream_count + round((starts & ~streams.first)[:size].sum() * scale)
        description = _describe_cuts(sample, candidate.cuts)
        rows.append(
            {
                "candidate": label,
                "probability": candidate.probability,
                **sizes,
                "description": description,
            }
        )
    return pd.DataFrame(rows).set_index("candidate")


def measure_cases(time: IntArray, starts: BoolArray) -> dict[str, Any]:
    """Return the number of cases, and their median length and duration. ``time`` is in µs."""
    offsets = np.flatnonzero(starts)
    lengths = np.diff(offsets, append=len(starts))
    return {
        "cases": len(offsets),
        "median_length": float(np.median(lengths)),
        "median_duration": pd.Timedelta(
            microseconds=np.median(time[offsets + lengths - 1] - time[offsets])
        ),
    }


def _describe_cuts(sample: Sample, cuts: BoolArray) -> str:
    """Return a sentence on the pauses, activities and column changes at ``cuts``."""
    if not cuts.any():
        return "Each stream is one case."
    if cuts.mean() > 0.9:
        return "Nearly every event is a case of its own."
    indices = sample.streams.step_indices
    gap, activity = sample.streams.gap[indices], sample.streams.activity
    timeout = np.quantile(gap, 1 - cuts.mean(), method="higher")
    is_long = gap >= timeout
    if 2 * (cuts & is_long).sum() >= _MIN_TIMEOUT_AGREEMENT * (cuts.sum() + is_long.sum()):
        return f"A case begins after a pause of {format_duration(float(timeout))} or more."
    phrases = [
        f"at a change of {column.name!r}"
        for column in sample.context
        if _is_characteristic(column.changes[indices], cuts)
    ]
    for preposition, codes in (("after", activity[indices - 1]), ("with", activity[indices])):
        if names := _list_characteristic_activities(sample.activities, codes, cuts):
            phrases.append(f"{preposition} {names}")
    pause = np.quantile(gap[cuts], 0.25)
    if pause > 0 and _is_characteristic(gap >= pause, cuts):
        phrases.append(f"when the pause is {format_duration(float(pause))} or more")
    if not phrases:
        return "A case begins where the order of activities is unusual for the inside of a case."
    return f"A case usually begins {', '.join(phrases)}."


def _is_characteristic(flag: BoolArray, cuts: BoolArray) -> bool:
    rate = flag[cuts].mean()
    return bool(rate >= _MIN_COVERAGE and rate > 2 * flag[~cuts].mean())


def _list_characteristic_activities(labels: pd.Index, codes: IntArray, cuts: BoolArray) -> str:
    """Return up to two activities that are far more frequent at ``cuts`` than elsewhere."""
    cut_share = np.bincount(codes, cuts) / cuts.sum()
    cut_share *= cut_share > 2 * np.bincount(codes, ~cuts) / (~cuts).sum()
    best = [code for code in np.argsort(-cut_share)[:2] if cut_share[code] >= _MIN_COVERAGE / 3]
    if cut_share[best].sum() < _MIN_COVERAGE:
        return ""
    return " or ".join(
        repr(labels[code][:_MAX_LABEL_LENGTH] + "…" * (len(labels[code]) > _MAX_LABEL_LENGTH))
        for code in best
    )
