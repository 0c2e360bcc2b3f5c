"""The `run_checks` entry point."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pm4py_casenotion.checks.audit import Audit
from pm4py_casenotion.checks.evaluation import Evaluation, evaluate_rule
from pm4py_casenotion.checks.findings import build_findings_table
from pm4py_casenotion.checks.log import AuditLog, load_audit_log
from pm4py_casenotion.checks.periods import assign_periods
from pm4py_casenotion.checks.rules import (
    AUDIT_OPTIONS,
    Rule,
    Rules,
    list_required_options,
    read_rules,
)
from pm4py_casenotion.checks.status import HAS_FINDINGS, NO_RULE, NOT_CHECKED, NOT_RUN, PASSED
from pm4py_casenotion.checks.totals import RuleTotals, compute_totals
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import (
    get_docstring_summary,
    to_list,
    validate_call_options,
    validate_option_names,
)
from pm4py_casenotion.core.registry import get_variant, get_variants
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options


@validate_call_options
def run_checks(
    log: Log,
    rules: Rules | None = None,
    *,
    checks: Sequence[str] | None = None,
    amount_key: str | None = None,
    currency_key: str | None = None,
    vendor_key: str | None = None,
    allow_estimated_cases: bool | None = None,
    placeholders: Sequence[str] | None = None,
    **options: Any,
) -> Audit:
    """Run the audit checks that plugins provide, such as those of pm4py_casenotion_audit.

    A check that raises an exception is reported as "not run"; the other checks still run.

    :param log: a pandas or Polars DataFrame, an EventLog, an EventStream or a file path.
    :param rules: a TOML path or a dict with a table of options under each check's name. By default,
        every check without required options runs.
    :param checks: the names of the checks to run.
    :param amount_key: the column of amounts; detected by name by default. The first amount of a
        failing case is at stake.
    :param currency_key: the currency column; detected by name by default.
    :param vendor_key: the vendor column; detected by name by default.
    :param allow_estimated_cases: run case rules on the cases that `segment` estimated, although a
        wrong link appears as a finding.
    :param placeholders: user names that denote a missing user; by default NONE, N/A and similar.
    :param options: the column keys and the options for reading files and timestamps. Times of day
        are in `timezone`, or else in the offsets of the log.

    >>> import pm4py_casenotion as cn
    >>> def find_large_purchases(events, *, above: float = 50_000):
    ...     "A purchase exceeds the limit."
    ...     return events.frame[events.first & (events.frame["case:amount"] > above)]
    >>> class Plugin:
    ...     @staticmethod
    ...     @cn.hookimpl
    ...     def casenotion_checks():
    ...         yield cn.Variant("large", find_large_purchases)
    >>> name = cn.register_plugin(Plugin)
    >>> audit = run_checks(cn.sample_log("invoices"), {"large": {"above": 10_000}})
    >>> audit.status.loc["large", "status"], audit.complete
    ('findings', True)
    >>> cn.unregister_plugin(name)
    """
    validate_option_names(
        options, LOG_OPTIONS, "run_checks", ["rules", "checks", "placeholders", *AUDIT_OPTIONS]
    )
    if not get_variants("checks"):
        raise CaseNotionError(
            "No check is installed. Install the audit plugin (pip install ./plugins/audit in "
            "the project directory), or load your own with register_plugin or --plugin."
        )
    parsed_rules, file_options = ([], {}) if rules is None else read_rules(rules)
    check_names = to_list(checks)
    selected_rules = _select_rules(parsed_rules, check_names)
    options |= {
        "amount_key": amount_key,
        "currency_key": currency_key,
        "vendor_key": vendor_key,
        "allow_estimated_cases": allow_estimated_cases,
    }
    audit_log = load_audit_log(log, file_options | drop_unset_options(options), placeholders)
    evaluations = [evaluate_rule(rule, audit_log) for rule in selected_rules]
    used_checks = {rule.check.name for rule in selected_rules}
    unused_checks = (
        [] if check_names else [name for name in get_variants("checks") if name not in used_checks]
    )
    return _build_audit(evaluations, audit_log, unused_checks)


def _select_rules(rules: list[Rule], check_names: list[str]) -> list[Rule]:
    """Restrict `rules` to `check_names`, adding a default rule for each check without one.

    If both are empty, select every check that has no required options.
    """
    if not check_names:
        checks = get_variants("checks").values()
        selected = rules or [
            Rule(check.name, check, {}) for check in checks if not list_required_options(check)
        ]
        if not selected:
            raise CaseNotionError("Every installed check needs a rule. Pass a TOML file as rules.")
        return selected
    selected = [rule for rule in rules if rule.check.name in check_names]
    for check in [get_variant("checks", name) for name in check_names]:
        if any(rule.check.name == check.name for rule in selected):
            continue
        if required_options := list_required_options(check):
            raise CaseNotionError(
                f"The check {check.name!r} needs a rule that sets "
                f"{format_items(required_options)}. Add one under [{check.name}] in rules."
            )
        selected.append(Rule(check.name, check, {}))
    return selected


def _build_audit(evaluations: list[Evaluation], log: AuditLog, unused_checks: list[str]) -> Audit:
    # A temporary instance, so that the audit does not retain the cached local times.
    periods = assign_periods(replace(log.events).local_time)
    totals = [compute_totals(evaluation, log, periods) for evaluation in evaluations]
    ranked = sorted(
        totals, key=lambda item: (-item.stake, -item.failing_units.sum(), -item.figures["findings"])
    )
    rows = [_build_status_row(item) | {"rank": ranked.index(item) + 1} for item in totals]
    empty_row = {name: type(value)() for name, value in rows[0].items()} | {"rate": float("nan")}
    rows += [empty_row | {"rule": name, "check": name, "status": NO_RULE} for name in unused_checks]
    counts, amounts = ["findings", "cases"], list(log.amount_columns.values())
    rates = [*counts, "cases_checked", "rate", *amounts]
    return Audit(
        build_findings_table(ranked, log, periods),
        pd.DataFrame(rows).set_index("rule"),
        len(log.events),
        by_user=_concatenate_totals(ranked, ["user", *rates]),
        by_vendor=_concatenate_totals(ranked, ["vendor", *rates]),
        by_kind=_concatenate_totals(ranked, ["kind", "step", *counts, *amounts]),
        trend=_concatenate_totals(ranked, ["period", *rates]),
        _log=log,
        _failing_units={item.evaluation.rule.name: item.failing_units for item in totals},
        _unchecked_events={item.evaluation.rule.name: item.unchecked_events for item in totals},
    )


def _build_status_row(totals: RuleTotals) -> dict[str, Any]:
    evaluation, figures = totals.evaluation, totals.figures
    rule = evaluation.rule
    reason = f"{figures['reason']} {evaluation.limitation}".strip()
    reason = evaluation.error or rule.host_options.get("skip") or reason
    if evaluation.error:
        status = NOT_RUN
    elif figures["findings"]:
        status = HAS_FINDINGS
    else:
        reason = reason or ("" if figures["events_checked"] else "The rule applies to no event.")
        status = NOT_CHECKED if reason else PASSED
    return {
        "rule": rule.name,
        "check": rule.check.name,
        "status": status,
        **figures,
        "reason": reason,
        "description": get_docstring_summary(rule.check.function),
    }


def _concatenate_totals(totals: list[RuleTotals], columns: list[str]) -> pd.DataFrame:
    """Concatenate each rule's totals by the first of `columns`."""
    tables = [
        table.assign(rule=item.evaluation.rule.name)
        for item in totals
        if len(table := item.tables[columns[0]])
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return table.reindex(columns=["rule", *columns])
