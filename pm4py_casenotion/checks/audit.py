"""The result of ``run_checks``."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.log import AuditLog, normalize_names
from pm4py_casenotion.checks.status import (
    HAS_FINDINGS,
    NO_RULE,
    NOT_RUN,
    format_amounts,
    format_finding,
    format_headline,
    format_result,
)
from pm4py_casenotion.checks.totals import sum_amounts
from pm4py_casenotion.checks.workbook import write_workbook
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count, format_items, format_suggestion
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.tables import write_table

_EXAMPLE_COUNT = 3
_RULE_TABLES = ("table", "by_user", "by_vendor", "by_kind", "trend")


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The findings of an audit, and what is at stake for each rule.

    A case's amount is its first value of ``amount_key``, and it counts once in each figure. In a
    log without cases, the columns ``cases`` and ``cases_checked`` of the totals count events.
    """

    table: pd.DataFrame
    """One row per finding, ranked, and one per rule that was not run, so that a failed audit is
    never mistaken for a clean one. ``row`` is the event's position in the log, from 0."""
    status: pd.DataFrame
    """Per rule: the status (passed, findings, not checked, not run, no rule), the cases that
    fail, were checked and were not, the rate, the amounts, the trend and a reason."""
    event_count: int
    by_user: pd.DataFrame
    """Per rule and user, ranked: findings, cases, cases checked, rate and amounts."""
    by_vendor: pd.DataFrame
    """The same per vendor."""
    by_kind: pd.DataFrame
    """Per rule, kind of finding and step, ranked: findings, cases and amounts."""
    trend: pd.DataFrame
    """Per rule and month, week or day. A case counts where the rule first applies to it."""
    _log: AuditLog = field(kw_only=True)
    _failing_units: Mapping[str, BoolArray] = field(kw_only=True)
    _unchecked_events: Mapping[str, Mapping[str, BoolArray]] = field(kw_only=True)

    @property
    def complete(self) -> bool:
        """Whether every rule was run."""
        return not (self.status["status"] == NOT_RUN).any()

    @property
    def summary(self) -> pd.DataFrame:
        """The rules of ``status``, ranked by what is at stake."""
        return self.status[self.status["status"] != NO_RULE].sort_values("rank")

    @property
    def keys(self) -> dict[str, str | None]:
        """The columns used as ``user_key``, ``amount_key``, ``currency_key`` and ``vendor_key``."""
        return dict(self._log.keys)

    @property
    def amount_columns(self) -> dict[str, str]:
        """The column of the totals for each currency: "amount EUR", or "amount" for ""."""
        return dict(self._log.amount_columns)

    @property
    def total(self) -> dict[str, float]:
        """The number of cases that fail any rule, and their amounts."""
        failing = np.zeros(self._log.unit_count, dtype=bool)
        for rule in self.status.index[self.status["status"] == HAS_FINDINGS]:
            failing |= self._failing_units[rule]
        case_count = int(failing[: len(self._log.cases.names)].sum())
        return {"cases": case_count, **sum_amounts(self._log, failing)}

    def describe_rule(self, rule: str) -> str:
        """Return the result of ``rule`` in a sentence or two."""
        figures = self.status.loc[self._validate_rule(rule)]
        return f"{format_result(figures, self.amount_columns)} {figures['reason']}".strip()

    def select_rules(self, rules: Iterable[str]) -> Audit:
        """Return the audit of ``rules`` alone."""
        rules = list(map(self._validate_rule, rules))
        tables = {name: getattr(self, name) for name in _RULE_TABLES}
        tables = {name: table[table["rule"].isin(rules)] for name, table in tables.items()}
        return replace(self, status=self.status.loc[rules], **tables)

    def get_events(
        self,
        rule: str,
        *,
        user: str | None = None,
        vendor: str | None = None,
        period: str | None = None,
        kind: str | None = None,
    ) -> pd.DataFrame:
        """Return the log's rows for the cases that fail ``rule``, or for one row of its totals.

        For a finding about a user or vendor as a whole, these are all of their events.
        """
        findings = self.table[self.table["rule"] == self._validate_rule(rule)]
        filters = {"user": user, "vendor": vendor, "period": period, "kind": kind}
        for column, value in filters.items():
            if value is not None:
                names = normalize_names(findings.reindex(columns=[column])[column])
                findings = findings[names == normalize_names(pd.Series([str(value)]))[0]]
        return self._log.source.take(self._log.events.order[self._log.find_events(findings)])

    def get_unchecked_events(self, rule: str) -> pd.DataFrame:
        """Return the log's rows that ``rule`` could not check, with the column ``reason``."""
        source, order = self._log.source, self._log.events.order
        tables = [
            source.take(order[mask]).assign(reason=reason)
            for reason, mask in self._unchecked_events.get(self._validate_rule(rule), {}).items()
        ]
        return pd.concat(tables) if tables else source.head(0).assign(reason="")

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the findings to `path` as CSV, or as xlsx with the summary, totals and events.

        Text that starts like a spreadsheet formula is written as text.
        """
        if get_format_suffix(path) != ".xlsx":
            write_table(self.table, path)
            return
        sheets = {
            "Summary": self.summary.reset_index(),
            "Users": self.by_user,
            "Vendors": self.by_vendor,
            "Kinds": self.by_kind,
            "Trend": self.trend,
            "Findings": self.table,
            "Status": self.status[["check", "status", "findings", "cases", "users", "reason"]],
        }
        unchecked = {rule: self._unchecked_events[rule] for rule in self.summary.index}
        write_workbook(sheets, unchecked, self._log, path)

    def findings(self) -> list[str]:
        """Return the summary as a list of sentences."""
        lines = [self._format_headline()]
        lines += [f"{rule}: {self.describe_rule(rule)}" for rule in self.summary.index]
        return lines + self._format_unused_checks()

    def __repr__(self) -> str:
        lines = [self._format_headline()]
        for rule, status in self.summary["status"].items():
            lines.append(f"{rule}: {self.describe_rule(str(rule))}")
            if status == HAS_FINDINGS:
                lines += [f"  {line}" for line in self._format_details(str(rule))]
        return "\n".join(lines + self._format_unused_checks())

    def _repr_html_(self) -> str:
        tables = {"By user": self.by_user, "By vendor": self.by_vendor, "Findings": self.table}
        return render_notebook_html("\n".join(self.findings()), tables)

    def _validate_rule(self, rule: str) -> str:
        if rule not in self.status.index:
            raise CaseNotionError(
                f"rule={rule!r} is not among {format_items(self.status.index)}."
                f"{format_suggestion(rule, self.status.index)}"
            )
        return rule

    def _format_headline(self) -> str:
        headline, total = format_headline(self.summary, self.event_count), self.total
        if amounts := format_amounts(total, self.amount_columns):
            cases = f" in {format_count(int(total['cases']), 'case')}" if total["cases"] else ""
            headline += f" At stake: {amounts}{cases}, by the column {self.keys['amount_key']!r}."
        return headline

    def _format_details(self, rule: str) -> list[str]:
        """Return the first kinds, users and vendors of ``rule``, and its first findings."""
        lines = []
        has_rate = pd.notna(self.status.loc[rule, "rate"])
        for name in ("kind", "user", "vendor") if has_rate else ():
            table = getattr(self, f"by_{name}")
            rows = table[table["rule"] == rule].head(_EXAMPLE_COUNT).to_dict("records")
            if len(rows) > (name == "kind"):
                lines.append(
                    f"By {name}: {'; '.join(self._format_group(row, name) for row in rows)}"
                )
        indices = np.flatnonzero(self.table["rule"] == rule)[:_EXAMPLE_COUNT]
        return lines + list(map(format_finding, self.table.iloc[indices].to_dict("records")))

    def _format_group(self, row: Mapping[str, object], column: str) -> str:
        label = f"{row[column]} {row['step']!r}" if row.get("step") else row[column]
        count = format_count(int(str(row["findings"])), "finding")
        amounts = format_amounts(row, self.amount_columns)
        return f"{label} ({count}, {amounts})" if amounts else f"{label} ({count})"

    def _format_unused_checks(self) -> list[str]:
        names = self.status.index[self.status["status"] == NO_RULE]
        return [f"Checks without a rule: {', '.join(names)}."] if len(names) else []
