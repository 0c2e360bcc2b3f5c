"""Build the ranked table of findings."""

from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.evaluation import EVENT_COLUMNS
from pm4py_casenotion.checks.log import ADDED_COLUMNS, AuditLog, Labels
from pm4py_casenotion.checks.totals import RuleTotals
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import ACTIVITY, CASE, RESOURCE, TIMESTAMP
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.core.options import get_docstring_summary
from pm4py_casenotion.timestamps.utc_offsets import to_offset_datetimes

_LOG_COLUMN_NAMES = {CASE: "case", RESOURCE: "user", ACTIVITY: "activity", TIMESTAMP: "timestamp"}
_STANDARD_COLUMNS = ["rule", "check", "message", *_LOG_COLUMN_NAMES.values()]
_STAKE_COLUMNS = ["vendor", "case_amount", "currency", "period", "row"]


def build_findings_table(totals: list[RuleTotals], log: AuditLog, periods: Labels) -> pd.DataFrame:
    """Return the findings of all rules in the order of ``totals``, with standard columns first."""
    tables = [_build_rule_findings(rule_totals, log, periods) for rule_totals in totals]
    tables = [table.dropna(axis="columns", how="all") for table in tables if len(table)]
    findings = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    first_columns = [*_STANDARD_COLUMNS, *(name for name in _STAKE_COLUMNS if name in findings)]
    other_columns = [name for name in findings if name not in first_columns]
    return findings.reindex(columns=[*first_columns, *other_columns])


def describe_events(log: AuditLog, indices: IntArray) -> dict[str, Any]:
    """Return the standard attributes of the events at ``indices``; -1 gives missing values."""
    events, is_missing = log.events, indices < 0
    labels_by_name = {
        "case": log.cases,
        "user": log.users,
        "activity": Labels(events.activity, events.activities),
        "vendor": log.vendors,
    }
    columns = {
        name: decode_labels(labels.names, np.where(is_missing, -1, labels.codes[indices]))
        for name, labels in labels_by_name.items()
        if len(labels.names)
    }
    timestamps = pd.Series(events.timestamps.array.take(indices, allow_fill=True))
    if events.offsets is not None:
        timestamps = to_offset_datetimes(timestamps, events.offsets[indices])
    rows = pd.arrays.IntegerArray(events.order[indices], is_missing)
    return columns | {"timestamp": timestamps, "row": rows}


def _build_rule_findings(totals: RuleTotals, log: AuditLog, periods: Labels) -> pd.DataFrame:
    rule, table = totals.evaluation.rule, totals.evaluation.findings
    if error := totals.evaluation.error:
        return pd.DataFrame(
            [{"rule": rule.name, "check": rule.check.name, "message": f"not run: {error}"}]
        )
    if not len(table):
        return table
    units, period_codes = totals.finding_units, totals.finding_periods
    if log.amount_columns:
        order = np.argsort(-np.append(log.unit_stakes, 0)[units], kind="stable")
        table = table.take(order).reset_index(drop=True)
        units, period_codes = units[order], period_codes[order]
    # A check may also return rows of the log, which have pm4py's column names.
    renames = {column: name for column, name in _LOG_COLUMN_NAMES.items() if name not in table}
    table = table.rename(columns=renames)
    table = table.drop(columns=ADDED_COLUMNS, errors="ignore")
    for name in table.select_dtypes("category"):
        table[name] = table[name].astype(table[name].cat.categories.dtype)

    zeros = np.zeros(len(table), dtype=np.int8)
    columns: dict[str, Any] = {"period": decode_labels(periods.names, period_codes)}
    if "message" not in table:
        columns["message"] = decode_labels([get_docstring_summary(rule.check.function)], zeros)
    for column, prefix in zip(EVENT_COLUMNS, ("", "other_"), strict=True):
        if column in table:
            attributes = describe_events(log, table.pop(column).to_numpy())
            columns |= {prefix + name: values for name, values in attributes.items()}
    # These usually equal `case` and `vendor`, so a check sets them only where they differ.
    columns.pop("other_case", None)
    columns.pop("other_vendor", None)
    if log.amount_columns:
        amounts, currency_codes = log.unit_amounts
        columns["case_amount"] = case_amounts = np.append(amounts, np.nan)[units]
        if "" not in log.amount_columns:
            codes = np.where(np.isnan(case_amounts), -1, currency_codes[units])
            columns["currency"] = decode_labels(log.currencies.names, codes)
    return table.assign(
        **{name: values for name, values in columns.items() if name not in table},
        rule=decode_labels([rule.name], zeros),
        check=decode_labels([rule.check.name], zeros),
    )
