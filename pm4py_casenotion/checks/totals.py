"""Count the cases that a rule checked and failed, and total them by user, vendor and period."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.evaluation import Evaluation
from pm4py_casenotion.checks.log import AuditLog, Labels
from pm4py_casenotion.checks.periods import classify_trend
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import CASE, RESOURCE
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import NO_CASE


@dataclass(frozen=True, eq=False)
class RuleTotals:
    """The figures of one rule."""

    evaluation: Evaluation
    figures: dict[str, Any]
    """Its row of `Audit.status`."""
    tables: dict[str, pd.DataFrame]
    """The totals by user, vendor, kind and period."""
    finding_units: IntArray
    """The unit of each finding, or -1."""
    finding_periods: IntArray
    failing_units: BoolArray
    unchecked_events: dict[str, BoolArray]
    """For each reason, the events without a finding; each event has its first reason only."""
    stake: float


def compute_totals(evaluation: Evaluation, log: AuditLog, periods: Labels) -> RuleTotals:
    """Return the figures of ``evaluation``. A unit belongs to the period of its first event."""
    findings = evaluation.findings
    events = findings["event"].to_numpy() if "event" in findings else np.full(len(findings), -1)
    units = _get_finding_codes(findings, ("case", CASE), events, Labels(log.units, log.cases.names))
    is_flagged = _mark_indices(events, len(log.events))
    is_unchecked = np.zeros(len(log.events), dtype=bool)
    unchecked_events = {}
    for reason, mask in evaluation.unchecked.items():
        if (remaining := mask & ~is_flagged & ~is_unchecked).any():
            unchecked_events[reason] = remaining
            is_unchecked |= remaining
    failing = _mark_indices(units, log.unit_count)
    unchecked = _mark_indices(log.units[is_unchecked], log.unit_count) & ~failing
    checked_events = np.flatnonzero((evaluation.scope & ~is_unchecked) | is_flagged)
    checked_event_count = len(checked_events)
    checked_events = checked_events[~unchecked[log.units[checked_events]]]
    first_events = log.find_first_events(checked_events)
    unit_periods = np.where(first_events >= 0, periods.codes[first_events], -1)
    finding_periods = np.where(units >= 0, unit_periods[units], -1)

    counter = _GroupCounter(log, units)
    tables = {
        name: counter.total_by_labels(
            name, _get_finding_codes(findings, columns, events, labels), labels, checked_events
        )
        for name, columns, labels in (
            ("user", ("user", RESOURCE), log.users),
            ("vendor", ("vendor",), log.vendors),
        )
    }
    tables["kind"] = counter.total_by_kind(findings)
    tables["period"] = counter.total_by_period(finding_periods, unit_periods, periods.names)

    case_count = len(log.cases.names)
    # A finding about a user or vendor as a whole has no case, so its rule has no rate.
    has_rate = not len(findings) or (units >= 0).any()
    counted = counter.is_counted
    checked_count = int((((first_events >= 0) | failing) & counted).sum())
    trend = tables["period"]
    figures = {
        "findings": len(findings),
        "cases": int(failing[:case_count].sum()),
        "users": len(tables["user"]),
        "reason": _describe_unchecked(unchecked_events, int(unchecked[:case_count].sum())),
        "cases_checked": checked_count if case_count else 0,
        "cases_not_checked": int(unchecked[:case_count].sum()),
        "events_checked": checked_event_count,
        "events_not_checked": int(is_unchecked.sum()),
        "rate": (failing & counted).sum() / checked_count if has_rate and checked_count else np.nan,
        **sum_amounts(log, failing),
        "trend": classify_trend(trend["period"], trend["cases"], trend["cases_checked"]),
        "estimated": bool(log.is_estimated[checked_events].any()),
    }
    if not has_rate:
        figures |= dict.fromkeys(log.amount_columns.values(), np.nan)
        tables["period"] = trend.head(0)
    stake = float(log.unit_stakes[failing].sum())
    return RuleTotals(
        evaluation, figures, tables, units, finding_periods, failing, unchecked_events, stake
    )


def sum_amounts(log: AuditLog, unit_mask: BoolArray) -> dict[str, float]:
    """Return the total amount of the units in ``unit_mask``, for each amount column."""
    amounts, currency_codes = (values[unit_mask] for values in log.unit_amounts)
    return {
        column: float(np.nansum(amounts[currency_codes == log.currencies.names.get_loc(currency)]))
        for currency, column in log.amount_columns.items()
    }


class _GroupCounter:
    """Totals the findings of a rule by group, counting each unit once per group."""

    def __init__(self, log: AuditLog, finding_units: IntArray) -> None:
        self.log, self.finding_units = log, finding_units
        # Rates count cases, or events in a log without cases.
        self.is_counted = np.arange(log.unit_count) < (len(log.cases.names) or log.unit_count)

    def total_by_labels(
        self, name: str, finding_codes: IntArray, labels: Labels, checked_events: IntArray
    ) -> pd.DataFrame:
        """Return the ranked totals of the ``labels`` with findings."""
        if finding_codes.max(initial=-1) < 0:
            return pd.DataFrame()
        main_codes = labels.find_main_spellings()
        finding_codes = main_codes[finding_codes]
        table = self._total_by_code(finding_codes, len(labels.names))
        has_findings = np.append(table["findings"] > 0, False)[main_codes]
        events = checked_events[has_findings[labels.codes[checked_events]]]
        codes, units = self._select_distinct_pairs(
            np.concatenate([main_codes[labels.codes[events]], finding_codes]),
            np.concatenate([self.log.units[events], self.finding_units]),
        )
        checked = np.bincount(codes[self.is_counted[units]], minlength=len(table))
        table = _insert_rate(table, checked)
        table["rate"] = table["rate"].where(table["cases"] > 0)
        table.insert(0, name, labels.names)
        return _rank_groups(table)

    def total_by_kind(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Return the ranked totals for each value of the columns ``kind`` and ``step``."""
        if "kind" not in findings or findings.empty:
            return pd.DataFrame()
        codes, kinds = encode_labels(findings["kind"], "")
        steps = pd.Index([""])
        if "step" in findings:
            step_codes, steps = encode_labels(findings["step"], "")
            codes = codes * len(steps) + step_codes
        table = self._total_by_code(codes, len(kinds) * len(steps))
        table.insert(0, "kind", kinds.repeat(len(steps)))
        table.insert(1, "step", np.tile(steps, len(kinds)))
        return _rank_groups(table)

    def total_by_period(
        self, finding_periods: IntArray, unit_periods: IntArray, names: pd.Index
    ) -> pd.DataFrame:
        """Return the totals of every period with a checked unit, in time order."""
        checked_periods = unit_periods[(unit_periods >= 0) & self.is_counted]
        checked = np.bincount(checked_periods, minlength=len(names))
        table = _insert_rate(self._total_by_code(finding_periods, len(names)), checked)
        table.insert(0, "period", names)
        return table[(checked > 0) | (table["findings"] > 0)].drop(columns="stake")

    def _total_by_code(self, finding_codes: IntArray, code_count: int) -> pd.DataFrame:
        log = self.log
        codes, units = self._select_distinct_pairs(finding_codes, self.finding_units)
        columns = {
            "findings": np.bincount(finding_codes[finding_codes >= 0], minlength=code_count),
            "cases": np.bincount(codes[self.is_counted[units]], minlength=code_count),
            "stake": np.bincount(codes, log.unit_stakes[units], code_count),
        }
        amounts, currency_codes = (values[units] for values in log.unit_amounts)
        for currency, column in log.amount_columns.items():
            mask = (currency_codes == log.currencies.names.get_loc(currency)) & ~np.isnan(amounts)
            columns[column] = np.bincount(codes[mask], amounts[mask], code_count).astype(float)
        return pd.DataFrame(columns)

    def _select_distinct_pairs(self, codes: IntArray, units: IntArray) -> tuple[IntArray, IntArray]:
        is_valid = (codes >= 0) & (units >= 0)
        pairs = codes[is_valid].astype(np.int64) * self.log.unit_count + units[is_valid]
        return np.divmod(pd.unique(pairs), self.log.unit_count)


def _insert_rate(table: pd.DataFrame, checked: IntArray) -> pd.DataFrame:
    table.insert(2, "cases_checked", checked)
    table.insert(3, "rate", table["cases"] / table["cases_checked"])
    return table


def _rank_groups(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["findings"] > 0]
    ranked = table.sort_values(["stake", "cases", "findings"], ascending=False, kind="stable")
    return ranked.drop(columns="stake")


def _get_finding_codes(
    findings: pd.DataFrame, columns: tuple[str, ...], events: IntArray, labels: Labels
) -> IntArray:
    """Return each finding's code: that of its value in one of ``columns``, else its event's."""
    codes = np.where(events >= 0, labels.codes[events], -1)
    for column in findings.columns.intersection(columns):
        value_codes, values = encode_labels(findings[column])
        stated_codes = np.append(labels.names.get_indexer(values.where(values != NO_CASE)), -1)[
            value_codes
        ]
        codes = np.where(stated_codes >= 0, stated_codes, codes)
    return codes


def _mark_indices(indices: IntArray, length: int) -> BoolArray:
    """Return a mask of ``length`` that is true at ``indices``, ignoring -1."""
    mask = np.zeros(length + 1, dtype=bool)
    mask[indices] = True
    return mask[:-1]


def _describe_unchecked(masks: dict[str, BoolArray], case_count: int) -> str:
    """Return the number of unchecked events for each reason, as a sentence."""
    parts = [
        f"{format_count(int(mask.sum()), 'event')} ({reason})" for reason, mask in masks.items()
    ]
    cases = f", which leaves {format_count(case_count, 'case')} undecided" if case_count else ""
    return f"Not checked: {', '.join(parts)}{cases}." if parts else ""
