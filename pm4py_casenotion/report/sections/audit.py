"""The report section on audit checks."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.audit import Audit
from pm4py_casenotion.checks.periods import FALLING, RISING
from pm4py_casenotion.checks.status import (
    HAS_FINDINGS,
    NO_RULE,
    NOT_RUN,
    format_amounts,
    format_result,
)
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.plotting.audit_trend import plot_audit_trend
from pm4py_casenotion.pseudonymization.identifier_columns import is_numeric_column
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import (
    MAX_ROW_COUNT,
    Section,
    format_amount_headings,
)

TITLE = "Audit"
_MAIN_HEADINGS = {"message": "Finding", "case": "Case", "user": "User", "timestamp": "Time"}
_BOOKKEEPING_COLUMNS = ["rule", "check", "row", "other_row", "period", "kind", "step"]
_MAX_COLUMN_COUNT = 6
_KEY_RULE_COUNT = 3
_MAX_SCANNED_ROW_COUNT = 100_000
_PRINTED_FINDING_COUNT = 5
_LISTED_GROUP_COUNT = _MAX_ROWS_PER_USER = 10


def build_section(context: ReportContext) -> Section | None:
    """Rank the rules by what is at stake, and total each rule's findings before listing them."""
    if (audit := context.models.get("check")) is None:
        return None
    sanitize = context.pseudonymizer.pseudonymize_message if context.pseudonymizer else str
    summary = audit.summary
    titles = {rule: _format_title(sanitize(rule)) for rule in summary.index}
    failed_rules = list(summary.index[summary["status"] == HAS_FINDINGS])
    section = Section(
        TITLE,
        "Each rule looks for one kind of deviation. A finding is a reason to look closer, not "
        "proof of a fault. The amount at stake is the value of the cases concerned, not a loss.",
    )
    section.add_finding(
        _format_headline(audit), 79, depends_on_cases=bool(summary["estimated"].any())
    )
    for rank, (rule, figures) in enumerate(summary.iterrows()):
        sentence = f"{titles[rule]}: {_describe_result(figures, audit)}"
        if rule in failed_rules[:_KEY_RULE_COUNT]:
            sentence += _describe_top_user(context, audit, rule)
            section.add_finding(sentence, 78 - rank, depends_on_cases=bool(figures["estimated"]))
        elif figures["status"] == NOT_RUN:
            section.findings.append(f"{sentence} The method notes say why.")
            section.add_method_note(f"{titles[rule]} was not run. {sanitize(figures['reason'])}")
        else:
            section.findings.append(sentence)
        if figures["reason"] and figures["status"] != NOT_RUN:
            section.add_method_note(f"{titles[rule]}. {sanitize(figures['reason'])}")
    amount_headings = format_amount_headings(audit.amount_columns, "At stake")
    rules = summary.mask(summary.isin(["", 0])).assign(
        title=titles.values(), description=summary["description"].map(sanitize)
    )
    section.add_table(
        "The rules",
        rules,
        {
            "title": "Rule",
            "description": "Looks for",
            "status": "Result",
            "cases_checked": "Cases checked",
            "cases_not_checked": "Not checkable",
            "cases": "Failing",
            "rate": "Rate%",
            **amount_headings,
        },
        "Ranked by what is at stake.",
    )
    if trends := [
        _select_rows(audit.trend, rule).assign(rule=titles[rule]) for rule in failed_rules
    ]:
        section.add_plot(plot_audit_trend, pd.concat(trends))
    for rule in failed_rules:
        _add_rule_tables(section, context, rule, titles[rule])
    if len(unused_checks := audit.status.index[audit.status["status"] == NO_RULE]):
        section.add_method_note(f"Checks without a rule: {sanitize(', '.join(unused_checks))}.")
    section.add_method_note(
        "'casenotion check -o audit.xlsx' writes all findings with their events."
    )
    return section


def _format_title(rule: str) -> str:
    is_identifier = re.fullmatch(r"[a-z_]+", rule)
    return rule.replace("_", " ").capitalize() if is_identifier else rule


def _select_rows(table: pd.DataFrame, rule: str) -> pd.DataFrame:
    return table[table["rule"] == rule]


def _format_headline(audit: Audit) -> str:
    statuses, total = audit.summary["status"], audit.total
    failed_count, skipped_count = (
        int((statuses == status).sum()) for status in (HAS_FINDINGS, NOT_RUN)
    )
    rules = format_count(len(statuses) - skipped_count, "rule")
    if not failed_count:
        headline = f"The audit ran {rules} and has no finding."
        if audit.summary["events_not_checked"][statuses != NOT_RUN].any():
            headline += " Some events could not be checked."
    else:
        case_count, amounts = int(total["cases"]), format_amounts(total, audit.amount_columns)
        flagged = format_count(case_count, "case") if case_count else "events"
        worth = f" worth {amounts}" * bool(amounts)
        scope = f", under {failed_count} of its {rules}" * (len(statuses) - skipped_count > 1)
        headline = f"The audit flags {flagged}{worth}{scope}."
    if skipped_count:
        headline += (
            f" The audit is incomplete: {format_count(skipped_count, 'rule')} could not be run."
        )
    return headline


def _describe_result(figures: pd.Series, audit: Audit) -> str:
    """Return the result of a rule in terms of cases, or of findings if the log has no cases."""
    if figures["status"] != HAS_FINDINGS or not figures["cases_checked"] or not figures["cases"]:
        return format_result(figures, audit.amount_columns)
    text = (
        f"{figures['cases']:,} of {format_count(figures['cases_checked'], 'checked case')} "
        f"({format_percent(figures['cases'] / figures['cases_checked'])})"
    )
    if amounts := format_amounts(figures, audit.amount_columns):
        text += f", worth {amounts}"
    if figures["trend"] in (RISING, FALLING):
        text += f"; the share is {figures['trend']}"
    return f"{text}."


def _describe_top_user(context: ReportContext, audit: Audit, rule: str) -> str:
    users = _select_rows(audit.by_user, rule)
    if len(users) < 2 or pd.isna(audit.status.loc[rule, "rate"]):
        return ""
    top = context.pseudonymize_table(users.nlargest(1, "findings")[["user", "findings"]]).iloc[0]
    finding_count = audit.status.loc[rule, "findings"]
    share = f"{top['findings']:,} of {finding_count:,}"
    return f" The user with the most findings is {top['user']} ({share})."


def _add_rule_tables(section: Section, context: ReportContext, rule: str, title: str) -> None:
    """Add the totals of `rule` by user, vendor and kind, and then its findings."""
    audit = context.models["check"]
    headings = {"findings": "Findings", "cases": "Cases", "rate": "Rate%"}
    headings |= format_amount_headings(audit.amount_columns, "At stake")
    figures = audit.status.loc[rule]
    has_totals = pd.notna(figures["rate"]) and figures["findings"] > _PRINTED_FINDING_COUNT
    for kind in ("user", "vendor") if has_totals else ():
        totals = _select_rows(getattr(audit, f"by_{kind}"), rule)
        top = totals.head(_LISTED_GROUP_COUNT)
        # The party with the most findings is listed even if their cases are worth little.
        top = pd.concat([top, totals.nlargest(1, "findings")]).drop_duplicates(kind)
        section.add_table(
            f"{title}, by {kind}",
            top.assign(**context.pseudonymize_table(top[[kind]])),
            {kind: kind.capitalize(), **headings},
            total_row_count=len(totals),
            is_narrow=len(audit.amount_columns) < 2,
        )
    if len(kinds := _select_rows(audit.by_kind, rule)) > 1:
        top = kinds.head(MAX_ROW_COUNT)
        section.add_table(
            f"{title}, by kind",
            top.assign(**context.pseudonymize_table(top[["kind", "step"]].replace("", None))),
            {"kind": "Kind", "step": "Step", **headings},
            total_row_count=len(kinds),
        )
    # Selecting all of a rule's rows would copy a table that can have millions.
    indices = np.flatnonzero(audit.table["rule"] == rule)
    table = findings = audit.table.take(indices[:_MAX_SCANNED_ROW_COUNT])
    caption = "Those with the most at stake come first."
    if len(findings) > MAX_ROW_COUNT and findings["user"].nunique() > 1:
        table = findings.drop_duplicates("case") if figures["cases"] else findings
        table = table.groupby("user", dropna=False, observed=True).head(_MAX_ROWS_PER_USER)
        caption += f" At most {_MAX_ROWS_PER_USER} are listed for each user, from different cases."
    table = table.head(MAX_ROW_COUNT).drop(columns=_BOOKKEEPING_COLUMNS, errors="ignore")
    table = context.pseudonymize_table(table.dropna(axis="columns", how="all"))
    section.add_table(
        f"{title}: the findings",
        table,
        _select_headings(table),
        caption,
        len(indices),
        printed_row_count=_PRINTED_FINDING_COUNT,
    )


def _select_headings(table: pd.DataFrame) -> dict[Any, str]:
    """Return headings for the main columns of `table` and the first non-redundant others."""
    main_headings = _MAIN_HEADINGS | {"case_amount": "Case value", "currency": "Currency"}
    headings: dict[Any, str] = {name: text for name, text in main_headings.items() if name in table}
    texts = table.map(str)
    for name in table.columns.drop(list(headings)):
        selected_texts = texts[list(headings)].to_numpy()
        is_informative = is_numeric_column(table[name]) or not all(
            any(text in selected_text for selected_text in row)
            for text, row in zip(texts[name], selected_texts, strict=True)
        )
        if is_informative and len(headings) < _MAX_COLUMN_COUNT:
            # The trailing space prevents a name that ends in % from selecting the percent format.
            headings[name] = f"{str(name).replace('_', ' ').capitalize()} "
    return headings
