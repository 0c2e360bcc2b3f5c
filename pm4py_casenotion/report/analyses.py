"""Run the analyses of a report. Rendering is in `document` and `sections`."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pm4py_casenotion.cases.api import find_cases
from pm4py_casenotion.cases.cuts import FIRST_EVENT, Cases
from pm4py_casenotion.cases.estimation import CONFIDENCE, ESTIMATED, get_case_estimates
from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.checks.api import run_checks
from pm4py_casenotion.checks.audit import Audit
from pm4py_casenotion.checks.log import load_audit_log, resolve_audit_keys
from pm4py_casenotion.clusters.api import discover_clusters
from pm4py_casenotion.clusters.features.system_accounts import match_system_names
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.core.columns import (
    CASE,
    find_candidate_columns,
    find_column,
    require_column,
    resolve_column,
)
from pm4py_casenotion.core.errors import CaseNotionError, CaseNotionWarning, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import EncodedColumn, encode_labels
from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.core.options import call_with_declared_options, to_list
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.events.loading import load_events, load_frame, split_options
from pm4py_casenotion.events.placeholders import find_resource_columns
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.funnels.api import discover_funnel
from pm4py_casenotion.funnels.model import Funnel
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.io.tables import read_table
from pm4py_casenotion.journeys.api import compare_games, discover_game
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.patterns.api import discover_patterns
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer
from pm4py_casenotion.recipes import COMPARISON_OPTIONS
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.data_quality import measure_data_quality
from pm4py_casenotion.report.parties import compute_party_totals
from pm4py_casenotion.report.plan import COLUMN_OPTIONS, Plan
from pm4py_casenotion.report.pseudonymization import (
    build_pseudonymizer,
    pseudonymize_log,
    pseudonymize_option,
)
from pm4py_casenotion.tasks.api import discover_tasks
from pm4py_casenotion.tasks.model import Tasks
from pm4py_casenotion.timestamps.split_columns import parse_time_columns
from pm4py_casenotion.timestamps.utc_offsets import propagate_offsets

_ACTIVITY_OPTIONS = ("success", "failure", "actors", "actions", "keep_activities",
                     "drop_activities", "start_activities", "end_activities", "goal", "steps",
                     "ignore")  # fmt: skip
_DECOMPOSITION_DEPTH = 2
_MISSING_USER_REASON = "It needs a column that says who did each event. Name it with user_key"


def run_analyses(log: Log, plan: Plan) -> ReportContext:
    """Read `log` once and run the analyses of `plan`. A failure in a requested one raises."""
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", CaseNotionWarning)
        context = _AnalysisRunner(log, plan).run_all()
    messages = [
        str(warning.message) for warning in caught_warnings if warning.category is CaseNotionWarning
    ]
    context.warnings = list(dict.fromkeys(messages))
    for message in context.warnings:
        warn(message)
    if context.pseudonymizer and (words := sorted(context.pseudonymizer.replaced_words)):
        warn(  # not added to `context.warnings`, which would put the names in the report
            f"These parts of labels may be names and were pseudonymized: {format_items(words)}. To "
            "keep them, list them in readable_labels, or add their column to readable_keys."
        )
    for warning in caught_warnings:
        if warning.category is not CaseNotionWarning:
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )
    return context


class _AnalysisRunner:
    """The state shared by the analyses of one report. All of them use the same cases."""

    def __init__(self, log: Log, plan: Plan) -> None:
        self.plan, self.context = plan, ReportContext()
        frame, log_options = load_frame(
            log, plan.log_options, plan.get_option_values(*COLUMN_OPTIONS)
        )
        self.context.log_options = log_options
        self.activity_column = ""
        self.original_frame = self.frame = _parse_timestamps(to_dataframe(frame), log_options)
        # A misspelled column must raise here; later it would only omit sections.
        self.audit_keys = _resolve_keys(self.frame.columns, log_options.get("user_key"), plan)
        self.user_column = self.audit_keys["user_key"]
        self.log = log
        if plan.pseudonym_key is not None:
            compute_pseudonym("", plan.pseudonym_key)  # raises for an invalid key

    def run_all(self) -> ReportContext:
        runners: dict[str, Callable[[dict[str, Any]], Any]] = {
            "funnel": self._run_funnel,
            "tasks": self._run_tasks,
            "patterns": self._run_patterns,
            "clusters": self._run_clusters,
            "game": self._run_game,
            "check": self._run_audit,
        }
        report_progress("Analysing", 0)
        self._establish_cases(self._get_options("segment"))
        self._total_parties()
        for completed_count, (name, run_analysis) in enumerate(runners.items(), 1):
            report_progress("Analysing", completed_count / (len(runners) + 1))
            try:
                if name not in self.plan.skip:
                    self.context.models[name] = run_analysis(self._get_options(name))
            except CaseNotionError as error:
                if name in self.plan.analysis_options:
                    raise CaseNotionError(f"In the report's {name}: {error}") from None
                self.context.omission_reasons[name] = str(error)
            # Arrow would keep the memory that one analysis freed from NumPy in the next.
            pa.default_memory_pool().release_unused()
        report_progress("Analysing", 1)
        return self.context

    def _get_options(self, name: str) -> dict[str, Any]:
        options = dict(self.plan.analysis_options.get(name, {}))
        if name == "check":
            return {**self.context.log_options, **self.plan.audit_keys, **options}
        for option in options.keys() & _ACTIVITY_OPTIONS:
            options[option] = self._pseudonymize_option(option, options[option])
        return {**self.context.log_options, "random_state": self.plan.random_state, **options}

    def _pseudonymize_option(self, option: str, value: Any) -> Any:
        """Return `value` with its activity names as they are in the pseudonymized log."""
        if (pseudonymizer := self.context.pseudonymizer) is None:
            return value
        if option in ("actors", "actions") and is_path(value):
            if not Path(value).expanduser().is_file():
                return value  # a column name
            value = read_table(value)
        return pseudonymize_option(value, pseudonymizer, self.activity_column)

    def _establish_cases(self, options: dict[str, Any]) -> None:
        """Discover the cases or take the log's own, and make them those of `self.frame`."""
        context, recorded_frame = self.context, self.frame
        log_options, by = split_options(options)[0], options.pop("by", None)
        case_id = find_column(self.frame.columns, "case_id", options.get("case_id_key"))
        has_cases = case_id is not None and self.frame[case_id].nunique() > 1
        is_requested = "segment" in self.plan.analysis_options
        if "segment" in self.plan.skip or (has_cases and not is_requested):
            events = load_events(self.frame, "case" if has_cases else "stream", **log_options)
            context.cases = _build_existing_cases(events)
            context.has_estimated_cases = get_case_estimates(events) is not None
            context.log_options |= {"case_id_key": case_id} if has_cases else {}
        else:
            segmenter, context.cases = find_cases(self.frame, **options)
            context.models["segment"] = segmenter.build_model(context.cases, log_options, by or ())
            if by is not None:
                context.group_key = resolve_column(self.frame.columns, by, "by")
            self.frame = _insert_case_columns(context.cases)
            context.has_estimated_cases = True
            context.log_options |= {"case_id_key": CASE}
        keys = context.cases.events.keys
        if self.user_column is None and keys.stream not in (None, keys.case_id):
            self.user_column = context.log_options["user_key"] = keys.stream
        self.original_frame, self.activity_column = self.frame, keys.activity
        context.data_quality = measure_data_quality(
            recorded_frame,
            context.cases.events,
            self.user_column,
            self.plan.get_option_values("placeholders") or None,
        )
        if self.plan.pseudonym_key is not None:
            plan = replace(self.plan, audit_keys=self.audit_keys)
            context.pseudonymizer = build_pseudonymizer(self.log, context.cases.events, plan)
            frame = self.frame if "segment" in context.models else context.cases.events.source
            self.frame, context.cases = pseudonymize_log(
                frame, context.cases, context.pseudonymizer, plan
            )
        context.log = self.frame
        context.goal = to_list(self._pseudonymize_option("goal", self.plan.goal))

    def _total_parties(self) -> None:
        if self.audit_keys["vendor_key"] or self.audit_keys["amount_key"]:
            options = self.context.log_options | self.audit_keys | {"allow_estimated_cases": True}
            placeholders = self.plan.get_option_values("placeholders") or None
            try:
                audit_log = load_audit_log(self.frame, options, placeholders)
            except CaseNotionError as error:
                if any(self.plan.audit_keys.values()):
                    raise
                self.context.omission_reasons["parties"] = str(error)
            else:
                self.context.party_totals = compute_party_totals(audit_log)

    def _run_funnel(self, options: dict[str, Any]) -> Funnel:
        if not options.keys() & {"goal", "steps"}:
            raise CaseNotionError("It needs the activity that means success: the option goal.")
        return discover_funnel(self.frame, **options)

    def _run_tasks(self, options: dict[str, Any]) -> Tasks:
        # An audit's first page is about violations, and recorded cases have known types.
        is_click_log = (
            self.context.has_estimated_cases and "check" not in self.plan.analysis_options
        )
        if not (is_click_log or self.context.goal or "tasks" in self.plan.analysis_options):
            raise CaseNotionError("It runs with the option goal, or with [tasks] in a recipe.")
        return discover_tasks(self.frame, **{"goal": self.context.goal, **options})

    def _run_patterns(self, options: dict[str, Any]) -> Patterns:
        if "patterns" not in self.plan.analysis_options and not self._has_user_column():
            raise CaseNotionError(f"{_MISSING_USER_REASON}.")
        outcomes = options.pop("outcomes", None)
        model = discover_patterns(self.frame, **options)
        if outcomes is None:
            return model
        if pseudonymizer := self.context.pseudonymizer:
            outcomes = _pseudonymize_outcomes(outcomes, str(model.scores.index.name), pseudonymizer)
        return replace(model, outcomes=model.relate(outcomes))

    def _run_clusters(self, options: dict[str, Any]) -> Clusters:
        if "clusters" not in self.plan.analysis_options and not self._has_user_column():
            raise CaseNotionError(
                f"{_MISSING_USER_REASON}, or name other objects to group with object_key."
            )
        model = discover_clusters(self.frame, **options | self._find_system_accounts(options))
        if len(model.clusters):
            self.context.decomposition = model.decompose(max_depth=_DECOMPOSITION_DEPTH)
        vendor_column = self.audit_keys["vendor_key"]
        if vendor_column and "object_key" not in options:
            with suppress(CaseNotionError):  # the vendors' totals are shown regardless
                self.context.vendor_clusters = discover_clusters(
                    self.frame,
                    object_key=vendor_column,
                    random_state=self.plan.random_state,
                    **self.context.log_options,
                )
        return model

    def _find_system_accounts(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the option `system_accounts` with pseudonyms, since these hide the names."""
        pseudonymizer, patterns = self.context.pseudonymizer, options.get("system_accounts")
        if not pseudonymizer or self.user_column not in self.original_frame:
            return {}
        users = encode_labels(self.original_frame[self.user_column])[1]
        names = pd.Series(users[match_system_names(users, patterns)])
        if names.empty and patterns is None:
            return {}
        return {"system_accounts": pseudonymizer.pseudonymize_column(names).tolist()}

    def _run_game(self, options: dict[str, Any]) -> JourneyGame:
        if "game" in self.plan.analysis_options and self.context.goal:
            options.setdefault("success", self.context.goal)
        if "success" not in options and "outcome_key" not in options:
            raise CaseNotionError(
                "It needs the activities that mean success: the option success. For advice, actors "
                "must say whether the provider or the user does each activity. The command "
                "'casenotion game --draft-actors' drafts that table."
            )
        comparison_options = {
            name: options.pop(name) for name in COMPARISON_OPTIONS if name in options
        }
        game = discover_game(self.frame, **options)
        if "resamples" in comparison_options:
            self.context.bootstrap = game.bootstrap(comparison_options["resamples"])
        if comparison_options.keys() - {"resamples"}:
            self.context.comparison = compare_games(self.frame, **comparison_options, **options)
        return game

    def _run_audit(self, options: dict[str, Any]) -> Audit:
        if "check" not in self.plan.analysis_options:
            raise CaseNotionError("It runs with the option rules, or with [check] in a recipe.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The rule .* was not run")  # the findings report it
            return run_checks(self.original_frame, **options)

    def _has_user_column(self) -> bool:
        return bool(self.user_column or find_candidate_columns(self.frame.columns, "user"))


def _resolve_keys(columns: pd.Index, user_key: str | None, plan: Plan) -> dict[str, str | None]:
    """Return the user, vendor, amount and currency columns. An ambiguous user is None."""
    if user_key is None and len(find_resource_columns(columns)) > 1:
        columns = pd.Index([name for name in columns if not find_candidate_columns([name], "user")])
    return resolve_audit_keys(columns, {"user_key": user_key, **plan.audit_keys})


def _parse_timestamps(frame: pd.DataFrame, log_options: dict[str, Any]) -> pd.DataFrame:
    """Parse the timestamp column of `frame` once, so that the analyses do not repeat it."""
    column = require_column(frame.columns, "timestamp", log_options.get("timestamp_key"))
    if isinstance(frame[column].dtype, pd.DatetimeTZDtype):
        return frame
    frame = frame.copy(deep=False)
    frame[column] = timestamps = call_with_declared_options(
        parse_time_columns, frame, column, **log_options
    )
    return propagate_offsets(frame, timestamps)


def _insert_case_columns(cases: Cases) -> pd.DataFrame:
    """Return the log with the case columns of `segment`, but in input order to avoid a copy."""
    output = build_segmented_log(cases)
    columns = {**output.gathered_columns, **output.added_columns}
    frame = output.source.copy(deep=False)
    for name in (CASE, CONFIDENCE, ESTIMATED):
        column = columns[name]
        sorted_values = np.asarray(column.codes if isinstance(column, EncodedColumn) else column)
        values = np.empty_like(sorted_values)
        values[output.order] = sorted_values
        if isinstance(column, EncodedColumn):
            frame[name] = pd.Categorical.from_codes(values, pd.Index(column.labels))
        else:
            frame[name] = values
    return frame


def _build_existing_cases(events: Events) -> Cases:
    starts = events.first | events.unowned
    reason_codes = np.zeros(len(events), dtype=np.int32)
    return Cases(events, starts, starts.astype(float), reason_codes, [FIRST_EVENT])


def _pseudonymize_outcomes(
    outcomes: Any, user_key: str, pseudonymizer: Pseudonymizer
) -> pd.DataFrame:
    table = read_table(outcomes) if is_path(outcomes) else outcomes
    if not isinstance(table, pd.DataFrame):
        table = (
            pd.Series(table)
            .rename_axis(user_key)
            .to_frame(getattr(table, "name", None) or "outcome")
        )
    table = to_dataframe(table)
    user_column = user_key if user_key in table else find_column(table.columns, "user")
    if user_column is None:
        raise CaseNotionError(
            f"`outcomes` has no user column among {format_items(table.columns)}. "
            f"Rename one to {user_key!r}."
        )
    return table.assign(**{user_column: pseudonymizer.pseudonymize_column(table[user_column])})
