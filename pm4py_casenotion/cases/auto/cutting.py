"""The cutting step of ``auto``: application of a scorecard, with a reason for each cut."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt, Lt

from pm4py_casenotion.cases.auto.context_columns import mark_column_changes
from pm4py_casenotion.cases.auto.labels.event_identity import locate_events
from pm4py_casenotion.cases.auto.log_analysis import (
    MAIN_CANDIDATE,
    resolve_timeout,
    validate_candidate,
)
from pm4py_casenotion.cases.auto.scorecard.keys import (
    CONTEXT_SIZE,
    CONTEXT_TABLE_PREFIX,
    StepKeys,
    build_gap_bin_table,
)
from pm4py_casenotion.cases.auto.scorecard.scoring import Scorer
from pm4py_casenotion.cases.auto.streams import Streams
from pm4py_casenotion.cases.auto.vocabulary import encode_activities
from pm4py_casenotion.cases.cuts import Cuts
from pm4py_casenotion.cases.link_graph import LinkIndex
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import resolve_column
from pm4py_casenotion.core.durations import Duration, format_duration
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.events.table import Events

# Blocks of this many events keep the work inside the processor's cache.
_BLOCK_SIZE = 1 << 15
_MAX_REASON_FLAGS = 32
_MISSING_LINK = "no such link"


def cut_by_scorecard(
    events: Events,
    learned: dict[str, Any],
    *,
    candidate: str | None = None,
    min_confidence: Annotated[float, Gt(0), Lt(1)] | None = None,
    longest_pause: Duration | None = None,
) -> Cuts:
    """Cut wherever a boundary is likely enough.

    :param candidate: the label of a case notion in model.candidates; by default the first.
    :param min_confidence: the confidence that a cut needs. Lower gives more cases, higher gives
        fewer. By default the model's own threshold, which matches its estimated boundary rate.
    :param longest_pause: a pause that no case outlasts, such as 2h. A longer one always cuts.
    """
    timeout, scorecards = resolve_timeout(longest_pause), learned["scorecards"]
    if candidate is not None:
        # A model without a table of candidates lists one, named after the variant.
        validate_candidate(candidate, list(scorecards) if "candidates" in learned else ["auto"])
    scorecard = scorecards.get(candidate, scorecards.get(MAIN_CANDIDATE))
    if scorecard is None:
        score = _score_timeout(events.gap, timeout)
    else:
        codes, code_count = encode_activities(learned, events.activities)
        score, flags = _score_events(events, learned, scorecard, codes, code_count)
    overrides = {}
    if longest_pause is not None:
        is_too_long = overrides[f"pause over {format_duration(timeout)}"] = events.gap > timeout
        score[is_too_long] = 1
    if learned["pinned"] is not None:
        indices = locate_events(learned["pinned"], events)
        is_pinned = overrides["shown by the examples"] = np.zeros(len(events), dtype=bool)
        is_pinned[indices[indices >= 0]] = True
        score[indices[indices >= 0]] = learned["pinned"]["starts"].to_numpy()[indices >= 0]

    starts = score > (min_confidence or (scorecard["min_confidence"] if scorecard else 0.5))
    reason = np.zeros(len(events), dtype=np.int32)
    if scorecard is None:
        reasons = [f"plain timeout of {format_duration(timeout)}"]
    else:
        indices = np.flatnonzero(starts)
        reason[indices], reasons = _build_reasons(
            events, learned, scorecard["markers"], codes, indices, flags
        )
    for text, applies in overrides.items():
        reason[applies] = len(reasons)
        reasons.append(text)
    return Cuts(starts, score, reason, reasons)


def _score_events(
    events: Events,
    learned: dict[str, Any],
    scorecard: dict[str, Any],
    codes: IntArray,
    code_count: int,
) -> tuple[FloatArray, dict[str, BoolArray]]:
    """Return each event's probability of starting a case, and where each hint marks a boundary."""
    scorer, gap_bins = Scorer(scorecard), build_gap_bin_table(scorecard["gap_edges"])
    # A later log must have the columns that the analyst named, but may lack the detected ones.
    columns = {name: name for name in learned.get("detected_context", ())}
    columns |= {
        name: resolve_column(events.source.columns, name, "context_keys")
        for name in learned["context"]
    }
    changes = {
        name: mark_column_changes(events, column)
        for name, column in columns.items()
        if CONTEXT_TABLE_PREFIX + name in scorecard["tables"]
    }
    flags = {
        CONTEXT_TABLE_PREFIX + name: changes[name]
        for name in scorecard["markers"]["context"]
        if name in changes
    }
    links = None if learned["links"] is None else LinkIndex(learned["links"], events.activities)
    if links is not None:
        flags[_MISSING_LINK] = np.empty(len(events), dtype=bool)

    score = np.empty(len(events))
    for start in range(0, len(events), _BLOCK_SIZE):
        report_progress("Cutting", start / len(events))
        margin, block = min(start, CONTEXT_SIZE), slice(start, start + _BLOCK_SIZE)
        window, interior = (
            slice(start - margin, block.stop + CONTEXT_SIZE),
            slice(margin, margin + _BLOCK_SIZE),
        )
        streams = Streams.from_complete(
            events.activity[window], events.gap[window], events.first[window]
        )
        is_linked = None if links is None else links.mark_linked_steps(streams.activity)
        window_changes = {name: flag[window] for name, flag in changes.items()}
        step_keys = StepKeys(streams, codes, code_count, gap_bins, is_linked, window_changes)
        score[block] = scorer.predict_probability(step_keys)[interior]
        if is_linked is not None:
            flags[_MISSING_LINK][block] = ~is_linked[interior]
    report_progress("Cutting", 1)
    return score, flags


def _score_timeout(gap: FloatArray, timeout: float) -> FloatArray:
    """Return 0.5 at ``timeout`` and at most 0.75: nothing in the log supports these cuts."""
    ratio = np.nan_to_num(gap) / max(timeout, 1e-6)
    return np.where(ratio > 1, 0.75 - 0.25 / np.sqrt(ratio.clip(1)), ratio / 2)


def _build_reasons(
    events: Events,
    learned: dict[str, Any],
    markers: dict[str, Any],
    codes: IntArray,
    indices: IntArray,
    flags: Mapping[str, BoolArray],
) -> tuple[IntArray, list[str]]:
    """Return a code for each cut at ``indices``, and for each code the markers that apply."""
    last, first = events.activity[indices - 1], events.activity[indices]
    is_listed_end = events.activities.isin(learned["listed_ends"])[last]
    is_listed_start = events.activities.isin(learned["listed_starts"])[first]
    is_usual_end = markers["usual_ends"][codes][last] & ~is_listed_end
    is_usual_start = markers["usual_starts"][codes][first] & ~is_listed_start
    conditions = {
        "long pause": events.gap[indices] > markers["long_pause"],
        **{text: flag[indices] for text, flag in list(flags.items())[-_MAX_REASON_FLAGS:]},
        "known end": is_listed_end,
        "usual end then usual start": is_usual_end & is_usual_start,
        "usual end": is_usual_end & ~is_usual_start,
        "usual start": is_usual_start & ~is_usual_end,
        "known start": is_listed_start,
    }
    masks = np.sum(
        [flag.astype(np.int64) << bit for bit, flag in enumerate(conditions.values())], axis=0
    )
    distinct_masks, reason = np.unique(masks, return_inverse=True)
    texts = [
        ", ".join(text for bit, text in enumerate(conditions) if mask >> bit & 1)
        or "an unusual step inside a case"
        for mask in distinct_masks
    ]
    return reason, texts
