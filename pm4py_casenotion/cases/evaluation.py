"""Comparison of predicted cases with true cases."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pm4py_casenotion.cases.estimation import REASON
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import find_column, resolve_column
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options, validate_option_names
from pm4py_casenotion.core.sorting import argsort_events, mark_run_starts
from pm4py_casenotion.events.loading import LOG_OPTIONS, load_events
from pm4py_casenotion.events.output import ORIGINAL_CASE
from pm4py_casenotion.events.table import NO_CASE, NO_USER, Events

# The suffix that ``segment`` appends to a stream's name to form a case id.
_CASE_ID_SUFFIX = r"#\d{8}T\d{6}(?:_\d+)?$"


@validate_call_options
def evaluate_segmentation(
    log: Log,
    true_case_key: str = "true_case",
    *,
    case_id_key: str | None = None,
    user_key: str | None = None,
    **options: Any,
) -> dict[str, float]:
    """Score the cases of ``log`` against the true cases in column ``true_case_key``.

    Each user's events are sorted stably by time. A step from one event to the next is a boundary
    if the case changes. ``precision``, ``recall`` and ``f1`` compare predicted and true boundaries
    at exact positions, pooled over users. ``overlap`` gives partial credit to a near miss: it is
    the Jaccard index of each segment with its best match on the other side, averaged over events
    and both directions. The underlying counts are ``true_boundaries``, ``found_boundaries`` and
    ``correct_boundaries``.

    Events without a user or a true case are not scored, so a log may be partly labelled.

    :param log: a log of any type that has cases, such as a result of ``segment``.
    :param true_case_key: the column of true cases.
    :param case_id_key: the column of predicted cases; ``case:concept:name`` by default.
    :param user_key: the column of the streams that were cut. By default they are parsed from the
        ids that ``segment`` wrote. With other ids they are a column named like a user, else the
        original traces, else the whole log.
    :param options: the options for reading the log, such as ``timestamp_key``.

    >>> from pm4py_casenotion import sample_log, segment
    >>> scores = evaluate_segmentation(segment(sample_log("clicks"), variant="timeout"))
    >>> scores["precision"] > 0.9 > scores["recall"]
    True
    """
    validate_option_names(options, LOG_OPTIONS, "evaluate_segmentation", also=["true_case_key"])
    id_columns = [key for key in (true_case_key, user_key) if key]
    events = load_events(
        log, "case", id_columns, as_recorded=True, case_id_key=case_id_key, **options
    )
    true_column = resolve_column(events.source.columns, true_case_key, "true_case_key")
    if true_column == events.keys.case_id:
        raise CaseNotionError(
            f"true_case_key={true_column!r} would be compared with itself. Segment the log first, "
            "or name the predicted cases with case_id_key. segment keeps an existing case id in "
            f"{ORIGINAL_CASE!r}."
        )
    stream, tie_rank = _recover_streams(events, user_key, true_column)
    order = _argsort_by_stream(events, stream, tie_rank)
    true_cases = events.encode_column(true_column)[0][order]
    is_scored = (true_cases >= 0) & (stream[order] >= 0)
    if not is_scored.any():
        raise CaseNotionError(f"No event has both a user and a true case in {true_column!r}.")
    excluded = mark_run_starts(stream[order]) | ~np.roll(is_scored, 1)
    predicted_starts = mark_run_starts(events.stream[order]) | events.unowned[order]
    masks = predicted_starts[is_scored], mark_run_starts(true_cases)[is_scored], excluded[is_scored]
    return {**compute_boundary_scores(*masks), "overlap": compute_overlap_score(*masks)}


def compute_boundary_scores(
    predicted_starts: ArrayLike, true_starts: ArrayLike, excluded: ArrayLike
) -> dict[str, float]:
    """Return the precision, recall and F1 of boundaries, with their counts.

    Each argument is a mask over the events in stream order.

    :param predicted_starts: true where a predicted case starts.
    :param true_starts: true where a true case starts.
    :param excluded: true where the step is not counted, as at the first event of a stream.

    >>> compute_boundary_scores([1, 0, 1, 1], [1, 0, 1, 0], excluded=[1, 0, 0, 0])["precision"]
    0.5
    """
    included = ~np.asarray(excluded, bool)
    predicted = np.logical_and(predicted_starts, included)
    actual = np.logical_and(true_starts, included)
    predicted_count, true_count = int(predicted.sum()), int(actual.sum())
    correct_count = int((predicted & actual).sum())

    def divide_counts(numerator: int, denominator: int) -> float:
        # Predicting no boundary is correct if there is none.
        return numerator / denominator if denominator else float(predicted_count == true_count)

    return {
        "precision": divide_counts(correct_count, predicted_count),
        "recall": divide_counts(correct_count, true_count),
        "f1": divide_counts(2 * correct_count, predicted_count + true_count),
        "true_boundaries": true_count,
        "found_boundaries": predicted_count,
        "correct_boundaries": correct_count,
    }


def compute_overlap_score(
    predicted_starts: ArrayLike, true_starts: ArrayLike, excluded: ArrayLike
) -> float:
    """Return the mean Jaccard index of predicted and true segments with their best matches.

    The arguments are those of ``compute_boundary_scores``.

    >>> round(compute_overlap_score([1, 0, 0, 1], [1, 0, 1, 0], excluded=[1, 0, 0, 0]), 3)
    0.604
    """
    segmentations = [
        np.asarray(np.logical_or(starts, excluded)) for starts in (predicted_starts, true_starts)
    ]
    for starts in segmentations:
        starts[0] = True
    # Two segments intersect in one interval at most, so these are all the intersections.
    interval_starts = np.flatnonzero(segmentations[0] | segmentations[1])
    intersection = np.diff(interval_starts, append=len(segmentations[0]))
    segment_offsets = [np.flatnonzero(starts[interval_starts]) for starts in segmentations]
    segment_sizes = [np.add.reduceat(intersection, offsets) for offsets in segment_offsets]
    union = -intersection
    for sizes, offsets in zip(segment_sizes, segment_offsets, strict=True):
        union = union + np.repeat(sizes, np.diff(offsets, append=len(interval_starts)))
    directed_scores = [
        np.average(np.maximum.reduceat(intersection / union, offsets), weights=sizes)
        for sizes, offsets in zip(segment_sizes, segment_offsets, strict=True)
    ]
    return float(np.mean(directed_scores))


def _recover_streams(
    events: Events, user_key: str | None, true_column: str
) -> tuple[IntArray, IntArray]:
    """Return each event's stream code (-1 if missing), and a rank that breaks timestamp ties."""
    case_ids, columns = pd.Series(events.streams), events.source.columns
    has_suffix = case_ids.str.contains(_CASE_ID_SUFFIX)
    is_cut = has_suffix.all()
    if not is_cut and ORIGINAL_CASE in columns and REASON in columns:
        # A trace that is not cut keeps its id.
        codes, original_ids = events.encode_column(ORIGINAL_CASE, missing="")
        is_kept = events.streams.get_indexer(original_ids)[codes] == events.stream
        is_cut = (is_kept | has_suffix.to_numpy()[events.stream]).all()
    if user_key is None and is_cut:
        users = case_ids.str.replace(_CASE_ID_SUFFIX, "", regex=True)
        user_codes = encode_labels(users.mask(users.isin([NO_USER, NO_CASE])))[0]
        # Cases that start in the same second are numbered, and a text sort puts _10 before _2.
        start_times = case_ids.str.replace(r"(?s)^.*#(\d{8})T(\d{6}).*$", r"\1\2", regex=True)
        case_rank = np.argsort(
            np.lexsort((case_ids.str.len(), start_times.where(has_suffix, "0").astype(np.int64)))
        )
        return user_codes[events.stream], case_rank[events.stream]
    column = find_column(columns, "user", user_key)
    if column is None and ORIGINAL_CASE in columns and true_column != ORIGINAL_CASE:
        column = ORIGINAL_CASE
    stream = np.zeros(len(events), np.int32) if column is None else events.encode_column(column)[0]
    return stream, events.order


def _argsort_by_stream(events: Events, stream: IntArray, tie_rank: IntArray) -> IntArray:
    """Return the order by ``stream`` and time, with ties in their order before segmentation."""
    order = argsort_events(stream, events.time, ties=tie_rank)
    # Making interleaved cases contiguous reorders ties, but a DataFrame's index preserves them.
    is_interleaved = mark_run_starts(events.stream[order]).sum() > len(events.streams)
    if is_interleaved and pd.api.types.is_integer_dtype(events.source.index):
        row_labels = events.source.index.to_numpy()[events.order]
        if (row_labels[1:] > row_labels[:-1])[events.gap[1:] == 0].all():
            return argsort_events(stream, events.time, ties=np.argsort(np.argsort(row_labels)))
    return order
