"""The status of a rule, and the sentences that describe its figures."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd

from pm4py_casenotion.checks.periods import FALLING, RISING
from pm4py_casenotion.core.formatting import format_count

PASSED, HAS_FINDINGS, NOT_CHECKED = "passed", "findings", "not checked"
NOT_RUN, NO_RULE = "not run", "no rule"
_MIN_PRINTED_RATE = 0.001


def format_headline(status: pd.DataFrame, event_count: int) -> str:
    """Return the number of rules in ``status`` that ran, and the number of their findings."""
    failure_count = int((status["status"] == NOT_RUN).sum())
    headline = (
        f"{format_count(len(status) - failure_count, 'rule')} ran on "
        f"{format_count(event_count, 'event')}, with "
        f"{format_count(int(status['findings'].sum()), 'finding')}."
    )
    if failure_count:
        headline += f" The audit is incomplete: {failure_count:,} could not be run."
    return headline


def format_result(figures: pd.Series, amount_columns: Mapping[str, str]) -> str:
    """Return the result in ``figures``, a row of `Audit.status`, without its ``reason``."""
    if figures["status"] != HAS_FINDINGS:
        if figures["status"] in (NOT_RUN, NO_RULE) or not figures["events_checked"]:
            return f"{figures['status']}."
        noun = "case" if figures["cases_checked"] else "event"
        checked = format_count(figures[f"{noun}s_checked"], noun)
        return f"{'passed' if figures['status'] == PASSED else 'no finding'} in {checked}."
    text = format_count(figures["findings"], "finding")
    if pd.notna(rate := figures["rate"]) and rate > 0:
        percent = f"{rate:.1%}" if rate >= _MIN_PRINTED_RATE else "under 0.1%"
        if figures["cases_checked"]:
            noun = "estimated case" if figures["estimated"] else "case"
            text += f" in {figures['cases']:,} of {format_count(figures['cases_checked'], noun)}"
        else:
            text += f" among {format_count(figures['events_checked'], 'event')}"
        text += f" ({percent})"
    if figures["users"]:
        text += f", by {format_count(figures['users'], 'user')}"
    if amounts := format_amounts(figures, amount_columns):
        text += f", with {amounts} at stake"
    if figures["trend"] in (RISING, FALLING):
        text += f"; the rate is {figures['trend']}"
    return f"{text}."


def format_amounts(figures: Any, amount_columns: Mapping[str, str]) -> str:
    """Return the positive amounts in the mapping ``figures``, such as "1,200 EUR and 80 USD"."""
    return " and ".join(
        f"{figures[column]:,.{0 if figures[column] >= 1 else 2}f} {currency}".strip()
        for currency, column in amount_columns.items()
        if figures[column] > 0
    )


def format_finding(finding: Mapping[Any, Any]) -> str:
    """Return a row of `Audit.table` on one line."""
    timestamp = finding["timestamp"]
    if isinstance(timestamp, datetime) and pd.notna(timestamp):
        timestamp = f"{timestamp:%Y-%m-%d %H:%M}"
    fields = (finding.get("object"), finding["case"], finding["user"], timestamp)
    location = ", ".join(dict.fromkeys(str(field) for field in fields if pd.notna(field)))
    return f"{location}: {finding['message']}" if location else str(finding["message"])
