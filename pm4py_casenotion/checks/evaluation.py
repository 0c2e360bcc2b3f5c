"""Run one rule, and validate what its check returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.log import AuditLog
from pm4py_casenotion.checks.result import CheckResult
from pm4py_casenotion.checks.rules import Rule
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import CASE, TIMESTAMP
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_suggestion
from pm4py_casenotion.core.label_encoding import decode_labels, make_label_matcher, to_label
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.table import NO_CASE, Events

CRASH_REASON_PREFIX = "It crashed"
EVENT_COLUMNS = ("event", "other_event")
_NO_CASE_REASON = "no recorded case id"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The outcome of a rule. Indices and masks refer to all events of the audit log."""

    rule: Rule
    findings: pd.DataFrame
    """As the check returned them, with -1 for a missing ``event`` or ``other_event``."""
    scope: BoolArray
    unchecked: dict[str, BoolArray] = field(default_factory=dict)
    limitation: str = ""
    error: str = ""
    """Why the rule was not run."""


def evaluate_rule(rule: Rule, log: AuditLog) -> Evaluation:
    """Run ``rule`` on ``log``. An exception becomes the ``error`` of the result."""
    empty = Evaluation(rule, pd.DataFrame(), np.zeros(len(log.events), dtype=bool))
    if rule.host_options.get("skip"):
        return empty
    try:
        selection = _match_values(log.events, rule.host_options.get("where", {}))
        evaluation, reports_coverage = _run_check(rule, log.events, selection)
        has_no_case = log.events.unowned & selection
        if reports_coverage or log.cases.names.empty or not has_no_case.any():
            return evaluation
        if _is_independent_of_cases(rule, log.events, selection, evaluation):
            return evaluation
        if log.is_estimated[has_no_case].any():
            raise CaseNotionError(
                "Its findings depend on the cases, which are estimates. Pass recorded ids as "
                "case_id_key, or accept false findings with allow_estimated_cases."
            )
        has_case = selection & ~has_no_case
        evaluation = _run_check(rule, log.events, has_case)[0] if has_case.any() else empty
        return replace(evaluation, scope=selection, unchecked={_NO_CASE_REASON: has_no_case})
    except (Exception, SystemExit) as error:
        is_crash = not isinstance(error, CaseNotionError)
        reason = f"{CRASH_REASON_PREFIX}: {error!r}" if is_crash else str(error)
        warn(f"The rule {rule.name!r} was not run. {reason}")
        return replace(empty, error=reason)


def _match_values(events: Events, values_by_column: Mapping[str, Any]) -> BoolArray:
    """Return the mask of the events that have one of the listed values in every column."""
    mask = np.ones(len(events), dtype=bool)
    for column, values in values_by_column.items():
        codes, labels = events.encode_column(column, option="where")
        names = list(map(make_label_matcher(labels), map(to_label, to_list(values))))
        for name in names:
            if name not in labels:
                raise CaseNotionError(
                    f"where: the column {column!r} has no value {name!r}."
                    f"{format_suggestion(name, labels)}"
                )
        mask &= np.append(labels.isin(names), False)[codes]
    if not mask.any():
        raise CaseNotionError("where: no event has all of these values.")
    return mask


def _run_check(rule: Rule, events: Events, selection: BoolArray) -> tuple[Evaluation, bool]:
    """Run the check on the ``selection`` of ``events``. The flag is true for a `CheckResult`."""
    indices = None if selection.all() else np.flatnonzero(selection)
    # Each check receives a new instance, since it may mutate the cached `frame`.
    selected = replace(events) if indices is None else events.select(indices)
    returned = rule.check.function(selected, **rule.check_options)
    result = returned if isinstance(returned, CheckResult) else CheckResult(returned)
    if not isinstance(result.findings, pd.DataFrame):
        raise CaseNotionError(
            f"It returned a {type(result.findings).__name__}, not a table of findings."
        )
    findings = result.findings.reset_index(drop=not any(result.findings.index.names))
    if "event" not in findings and _are_log_rows(result.findings, selected):
        findings["event"] = result.findings.index
    for column in findings.columns.intersection(EVENT_COLUMNS):
        values = _parse_event_indices(findings[column], len(selected))
        findings[column] = values if indices is None else np.append(indices, -1)[values]

    def expand_mask(mask: Any, name: str) -> BoolArray:
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (len(selected),):
            raise CaseNotionError(f"Its {name} must have one boolean per event.")
        expanded = selection.copy()
        expanded[selection] = mask
        return expanded

    scope = selection if result.scope is None else expand_mask(result.scope, "scope")
    unchecked = {
        reason: expanded
        for reason, mask in result.unchecked.items()
        if (expanded := expand_mask(mask, "unchecked") & scope).any()
    }
    evaluation = Evaluation(rule, findings, scope, unchecked, str(result.limitation))
    return evaluation, isinstance(returned, CheckResult)


def _are_log_rows(table: pd.DataFrame, events: Events) -> bool:
    """Return whether ``table`` consists of rows of ``events.frame``, with their index."""
    index = table.index
    if TIMESTAMP not in table or index.dtype.kind != "i" or table.empty:
        return False
    if index.min() < 0 or index.max() >= len(events):
        return False
    return bool((table[TIMESTAMP].array == events.timestamps.array.take(index)).all())


def _parse_event_indices(values: pd.Series, event_count: int) -> IntArray:
    """Return `values` as row indices, with -1 for a missing value."""
    if values.isna().all():
        return np.full(len(values), -1)
    if values.dtype.kind not in "iuf" or values.min() < 0 or values.max() >= event_count:
        raise CaseNotionError(f"Its column {values.name!r} must hold rows of events.frame.")
    return values.fillna(-1).to_numpy(dtype=np.int64)


def _is_independent_of_cases(
    rule: Rule, events: Events, selection: BoolArray, evaluation: Evaluation
) -> bool:
    """Return whether the findings stay the same if the events without a case get case ids.

    A check that returns a plain table does not say whether it uses cases, so it is run on both
    extremes: those events as one case, and each as a case of its own.
    """
    has_no_case = events.unowned
    ranks = np.cumsum(has_no_case, dtype=np.int32) - 1
    # Codes must ascend, so the new cases are inserted at the position of the stream NO_CASE.
    position = events.streams.get_loc(NO_CASE)
    for case_count in (1, int(has_no_case.sum())):
        new_names = f"{NO_CASE} " + pd.RangeIndex(case_count).astype(str)
        streams = events.streams[:position].append([new_names, events.streams[position + 1 :]])
        stream = np.where(events.stream > position, events.stream + case_count - 1, events.stream)
        stream[has_no_case] += ranks[has_no_case] % case_count
        case_codes = np.empty_like(stream)
        case_codes[events.order] = stream
        source = events.source.assign(**{CASE: decode_labels(streams, case_codes)})
        regrouped = replace(events, source=source, stream=stream, streams=streams)
        findings = _run_check(rule, regrouped, selection)[0].findings
        if len(findings) != len(evaluation.findings) or not np.array_equal(
            np.sort(findings.get("event", [])), np.sort(evaluation.findings.get("event", []))
        ):
            return False
    return True
