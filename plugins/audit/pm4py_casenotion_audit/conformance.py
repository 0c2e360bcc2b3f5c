"""Conformance with a reference model."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from annotated_types import Ge

import pm4py_casenotion as cn
from pm4py_casenotion_audit.alignment import Alignment, ReferenceModel, read_reference_model
from pm4py_casenotion_audit.selection import (
    MICROSECONDS_PER_DAY,
    NO_CASE_REASON,
    Names,
    get_case_codes,
    mark_events,
    match_activities,
    match_completions,
    match_names,
    may_be_unassigned,
    to_list,
)

_SKIPPED, _OUT_OF_ORDER, _REPEATED = "skipped", "out of order", "repeated"
_UNEXPECTED, _STOPPED = "unexpected", "stopped early"
_MESSAGES = {
    _SKIPPED: "'{}' was skipped",
    _OUT_OF_ORDER: "'{}' is out of order",
    _REPEATED: "'{}' was repeated",
    _UNEXPECTED: "'{}' is not expected here",
    _STOPPED: "The case stopped after '{}'",
}
_IDLE_QUANTILE = 0.99
_LOG_END_QUANTILE = 0.999  # a stray date in the future must not end the log


class _Deviation(NamedTuple):
    position: int
    kind: str
    step: str


def check_conformance(
    events: cn.Events,
    *,
    model: str | Path,
    activities: Mapping[str, Any] | None = None,
    ignore_activities: Names = (),
    ignore_unmodeled: bool = False,
    max_idle_days: Annotated[float, Ge(0)] | None = None,
) -> cn.CheckResult:
    """A case deviates from the reference model.

    :param model: a BPMN or PNML file.
    :param activities: for a step of the model, the log's activities, if their names differ.
    :param ignore_activities: activities to remove from the cases first.
    :param ignore_unmodeled: remove every activity that the model lacks, instead of reporting it.
    :param max_idle_days: an unfinished case has stopped if the log continues for this long after
        its last event, and is still open otherwise. By default, the longest wait in 99% of cases.
    """
    cases = get_case_codes(events)
    reference = read_reference_model(Path(model))
    step_codes, steps = _map_activities(events, reference, activities or {})
    scope = match_completions(events) & ~match_activities(events, ignore_activities, optional=True)
    if ignore_unmodeled:
        scope &= step_codes < len(reference.labels)
    findings = _align_cases(
        events, np.flatnonzero(scope & (cases >= 0)), step_codes, steps, reference
    )

    is_open = (findings["kind"] == _STOPPED) & _match_recent_cases(events, max_idle_days)[
        cases[findings["event"]]
    ]
    is_uncertain = (findings["kind"] == _STOPPED) & ~is_open
    is_uncertain &= may_be_unassigned(events, scope, is_uncertain.sum())
    for step, group in findings[findings["kind"] == _SKIPPED].groupby("step"):
        is_uncertain[group.index] = may_be_unassigned(
            events, step_codes == steps.index(str(step)), len(group)
        )
    unchecked = {
        NO_CASE_REASON: cases < 0,
        "the case is still open": mark_events(events, findings["event"][is_open]),
        "a step may be among the events without a case id": mark_events(
            events, findings["event"][is_uncertain]
        ),
    }
    findings = findings[~(is_open | is_uncertain)]
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked)


def _map_activities(
    events: cn.Events, reference: ReferenceModel, activities: Mapping[str, Any]
) -> tuple[np.ndarray, list[str]]:
    """Return each event's index into the returned steps: the model's, then other activities."""
    steps = [*reference.labels, *events.activities]
    activity_steps = np.arange(len(events.activities), dtype=np.int32) + len(reference.labels)
    for index, label in enumerate(reference.labels):
        activity_steps[events.activities.isin(match_names(label, events.activities))] = index
    codes = activity_steps[events.activity]
    for label, names in activities.items():
        if len(matches := match_names(label, reference.labels)) != 1:
            raise cn.CaseNotionError(
                f"activities names {label!r}, which is not one of the model's steps: "
                f"{', '.join(map(repr, reference.labels))}."
            )
        codes[match_activities(events, to_list(names), optional=True)] = steps.index(matches[0])
    used_codes = set(pd.unique(codes).tolist())
    absent_steps = [
        label for index, label in enumerate(reference.labels) if index not in used_codes
    ]
    # If most steps are absent, the names differ, and every case would be reported.
    if 2 * len(absent_steps) > len(reference.labels):
        raise cn.CaseNotionError(
            f"The log has no activity for the model's steps {', '.join(map(repr, absent_steps))}. "
            "Map them in activities."
        )
    return codes, steps


def _align_cases(
    events: cn.Events,
    indices: np.ndarray,
    step_codes: np.ndarray,
    steps: list[str],
    reference: ReferenceModel,
) -> pd.DataFrame:
    """Return the deviations of the events at `indices`, aligning each variant once."""
    is_start = np.diff(events.stream[indices], prepend=-1) != 0
    is_tied = (np.diff(events.time[indices], prepend=0) == 0) & ~is_start
    encoded = (2 * step_codes[indices] + is_tied).astype(np.int32)
    data, bounds = encoded.tobytes(), np.append(np.flatnonzero(is_start), len(indices))
    variants = [
        data[start:end] for start, end in itertools.pairwise((bounds * encoded.itemsize).tolist())
    ]
    variant_codes, distinct_variants = pd.factorize(np.array(variants, dtype=object))
    align_trace = functools.cache(reference.align_trace)
    rows = []
    for code, variant in enumerate(distinct_variants):
        codes, ties = np.divmod(np.frombuffer(variant, dtype=np.int32), 2)
        trace = [steps[step] for step in codes.tolist()]
        rows += [
            (code, *deviation, _MESSAGES[deviation.kind].format(deviation.step))
            for deviation in _find_deviations(trace, ties.tolist(), reference, align_trace)
        ]
    deviations = pd.DataFrame(rows, columns=["variant", *_Deviation._fields, "message"])
    findings = pd.DataFrame({"variant": variant_codes, "start": bounds[:-1]}).merge(
        deviations.astype({"variant": int, "position": int})
    )
    return findings[["kind", "step", "message"]].assign(
        event=indices[findings["start"] + findings["position"]]
    )


def _find_deviations(
    trace: list[str], ties: list[int], reference: ReferenceModel, align_trace: Any
) -> list[_Deviation]:
    """Return one deviation per kind and step. `ties` marks the events tied with the previous."""
    labels = set(reference.labels)
    deviations = [
        _Deviation(index, _UNEXPECTED, step)
        for index, step in enumerate(trace)
        if step not in labels
    ]
    order = [index for index, step in enumerate(trace) if step in labels]
    alignment = align_trace(tuple(trace[index] for index in order))
    if alignment.cost and any(ties):
        ranks = list(itertools.accumulate(1 - tie for tie in ties))
        groups = [list(group) for _, group in itertools.groupby(order, ranks.__getitem__)]
        new_order = reference.order_ties(trace, groups)
        new_alignment = align_trace(tuple(trace[index] for index in new_order))
        if new_alignment.cost < alignment.cost:
            order, alignment = new_order, new_alignment
    deviations += _classify_moves(trace, order, alignment)
    first_deviations = {deviation[1:]: deviation for deviation in sorted(deviations, reverse=True)}
    return sorted(first_deviations.values())


def _classify_moves(
    trace: list[str], order: list[int], alignment: Alignment
) -> Iterator[_Deviation]:
    """Yield the kind of each move in `alignment`, whose positions index `order`."""
    positions, log_moves = [*order, len(trace) - 1], set(alignment.log_moves)
    matched_steps = {
        trace[index] for position, index in enumerate(order) if position not in log_moves
    }
    missing_steps = [label for _, label in alignment.model_moves]
    moved_steps = set()
    for position in alignment.log_moves:
        if (step := trace[order[position]]) in missing_steps:
            missing_steps.remove(step)
            moved_steps.add(step)
            yield _Deviation(order[position], _OUT_OF_ORDER, step)
        elif step in matched_steps | moved_steps:
            yield _Deviation(order[position], _REPEATED, step)
        else:
            is_early = step in alignment.next_labels
            yield _Deviation(order[position], _OUT_OF_ORDER if is_early else _UNEXPECTED, step)
            moved_steps.add(step)
    for position, label in alignment.model_moves:
        if label in missing_steps:
            yield _Deviation(positions[position], _SKIPPED, label)
    if alignment.next_labels and moved_steps.isdisjoint(alignment.next_labels):
        last_index = order[-1] if order else len(trace) - 1
        yield _Deviation(last_index, _STOPPED, trace[last_index])


def _match_recent_cases(events: cn.Events, max_idle_days: float | None) -> np.ndarray:
    """Return whether each stream's last event is within `max_idle_days` of the end of the log."""
    starts = np.flatnonzero(events.first)
    if max_idle_days is None:
        longest_waits = np.maximum.reduceat(np.nan_to_num(events.gap), starts)
        max_idle_days = np.quantile(longest_waits[~events.unowned[starts]], _IDLE_QUANTILE) / 86_400
    end_time = np.quantile(events.time, _LOG_END_QUANTILE, method="higher")
    idle_days = (end_time - np.maximum.reduceat(events.time, starts)) / MICROSECONDS_PER_DAY
    is_recent = np.zeros(len(events.streams), dtype=bool)
    is_recent[events.stream[starts]] = idle_days.clip(0) < max_idle_days
    return is_recent
