"""Assemble the report's sections and render them as one HTML page."""

import base64
import hashlib
from dataclasses import dataclass, replace
from importlib import resources
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup

from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.checks.audit import Audit
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.hookspecs import PROJECT, Variant
from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.core.registry import get_variants, validate_variant_options
from pm4py_casenotion.funnels.model import Funnel
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.plotting.drawing.text import sanitize_text
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.plan import Plan
from pm4py_casenotion.report.provenance import describe_provenance, format_file_name
from pm4py_casenotion.report.recipe_export import format_recipe
from pm4py_casenotion.report.sections import (
    audit,
    clusters,
    funnel,
    games,
    parties,
    patterns,
    tasks,
)
from pm4py_casenotion.report.sections.elements import (
    Element,
    Finding,
    Section,
    Table,
)
from pm4py_casenotion.report.sections.quality import format_period
from pm4py_casenotion.tasks.model import Tasks

MAX_KEY_FINDING_COUNT = 7
_ANALYSIS_BY_MODEL_TYPE = {
    CaseNotion: "segment",
    Funnel: "funnel",
    Tasks: "tasks",
    Patterns: "patterns",
    Clusters: "clusters",
    JourneyGame: "game",
    Audit: "check",
}
_SECTION_TITLES = {
    "funnel": funnel.TITLE,
    "tasks": tasks.TITLE,
    "patterns": patterns.TITLE,
    "clusters": clusters.TITLE,
    "game": games.TITLE,
    "check": audit.TITLE,
    "parties": parties.TITLE,
}
_DEFAULT_TITLE = "What the event log shows"


@dataclass(frozen=True)
class KeyFinding:
    """A finding on the first page, with the name of the section that supports it."""

    text: str
    section_name: str
    is_estimated: bool

    def __str__(self) -> str:
        return self.text + " [estimated cases]" * self.is_estimated


@dataclass(frozen=True)
class Document:
    """The variables of the page template."""

    title: str
    subtitle: str
    key_findings: list[KeyFinding]
    sections: dict[str, Section]
    has_estimated_cases: bool
    omission_reasons: dict[str, str]
    warnings: list[str]
    provenance: dict[str, str]
    recipe: str
    is_complete: bool

    def render_html(self) -> str:
        """Render the page. Its content security policy allows one script and no requests."""
        template_directory = resources.files(__package__) / "templates"
        template, style, script = (
            (template_directory / f"report.{suffix}").read_text("utf-8")
            for suffix in ("html", "css", "js")
        )
        environment = jinja2.Environment(
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: value if isinstance(value, Markup) else sanitize_text(value),
        )
        environment.tests["table"] = lambda part: isinstance(part, Table)
        environment.filters["group_into_rows"] = _group_into_rows
        return environment.from_string(template).render(
            **vars(self),
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


def build_document(log: Log, plan: Plan, context: ReportContext) -> Document:
    """Build the sections, the first page and the provenance of a report."""
    pseudonymizer, audit_result = context.pseudonymizer, context.models.get("check")
    omission_reasons = {
        _SECTION_TITLES[name]: reason for name, reason in context.omission_reasons.items()
    }
    sections, is_complete = {}, audit_result is None or audit_result.complete
    for name, variant in get_variants("report_sections").items():
        if name in plan.skip:
            continue
        options = validate_variant_options(variant, plan.section_options.get(name, {}))
        try:
            if section := _build_section(variant, context, options):
                sections[name] = section
        except Exception as error:
            is_crash = not isinstance(error, CaseNotionError)
            if is_crash and getattr(variant.function, "__module__", "").startswith(f"{PROJECT}."):
                raise
            omission_reasons[name] = f"It crashed: {error!r}" if is_crash else str(error)
            if is_crash:
                warn(f"The report section {name!r} is omitted. {omission_reasons[name]}")
                is_complete = False
    sanitize = pseudonymizer.pseudonymize_message if pseudonymizer else str
    shown_texts = tuple(
        text
        for section in sections.values()
        for text in (*section.findings, *section.method_notes)
        if text
    )
    return Document(
        title=sanitize(str(plan.title or _DEFAULT_TITLE)),
        subtitle=_format_subtitle(log, context),
        key_findings=_rank_findings(sections, context.has_estimated_cases),
        sections=sections,
        has_estimated_cases=context.has_estimated_cases,
        omission_reasons={title: sanitize(reason) for title, reason in omission_reasons.items()},
        warnings=[sanitize(text) for text in context.warnings if not text.startswith(shown_texts)],
        provenance=describe_provenance(log, plan, context),
        recipe=format_recipe(log, plan, pseudonymizer) if context.cases else "",
        is_complete=is_complete,
    )


def _build_section(
    variant: Variant, context: ReportContext, options: dict[str, Any]
) -> Section | None:
    # A shallow copy keeps a column that one section assigns from reaching the others.
    log = None if context.log is None else context.log.copy(deep=False)
    section = variant.function(replace(context, log=log), **options)
    if not isinstance(section, Section | None):
        raise TypeError(f"it must return a Section or None, got {type(section).__name__}")
    return section


def _rank_findings(sections: dict[str, Section], has_estimated_cases: bool) -> list[KeyFinding]:
    """Return the findings with the highest priorities. Ties keep the order of the sections."""
    candidates: list[tuple[str, Finding]] = [
        (name, finding) for name, section in sections.items() for finding in section.key_findings
    ]
    candidates.sort(key=lambda candidate: -candidate[1].priority)
    return [
        KeyFinding(finding.text, name, has_estimated_cases and finding.depends_on_cases)
        for name, finding in candidates[:MAX_KEY_FINDING_COUNT]
    ]


def _format_subtitle(log: Log, context: ReportContext) -> str:
    parts = [format_file_name(log, None)] if is_path(log) and not context.pseudonymizer else []
    if context.cases and (quality := context.data_quality):
        period = "mostly " * bool(quality.is_stray.any()) + format_period(*quality.period)
        parts += [format_count(len(context.cases.events), "event"), period]
    if context.pseudonymizer:
        parts.append("names replaced by pseudonyms")
    return " · ".join(parts)


def build_context_from_models(log: Any, plan: Plan) -> ReportContext | None:
    """Return a context if `log` is a model or a list of models, else None."""
    models = log if isinstance(log, list | tuple) else [log]
    if not models or not all(type(model) in _ANALYSIS_BY_MODEL_TYPE for model in models):
        return None
    if plan.pseudonym_key is not None:
        raise CaseNotionError(
            "`pseudonym_key` requires a log, got models, which already contain the names."
        )
    if plan.analysis_options or plan.log_options:
        names = format_items([*plan.analysis_options, *plan.log_options])
        raise CaseNotionError(f"The options {names} require a log, got fitted models.")
    models_by_analysis = {_ANALYSIS_BY_MODEL_TYPE[type(model)]: model for model in models}
    if len(models_by_analysis) < len(models):
        type_names = [type(model).__name__ for model in models]
        raise CaseNotionError(f"`log` must hold at most one model of each type, got {type_names}.")
    return ReportContext(
        {name: model for name, model in models_by_analysis.items() if name not in plan.skip},
        has_estimated_cases="segment" in models_by_analysis,
    )


def _group_into_rows(elements: list[Element]) -> list[list[Element]]:
    """Group consecutive narrow elements in pairs, so that a page break cannot separate them."""
    rows = []
    for is_narrow, group in groupby(elements, lambda element: getattr(element, "is_narrow", False)):
        items, row_size = list(group), 1 + is_narrow
        rows += [items[start : start + row_size] for start in range(0, len(items), row_size)]
    return rows
