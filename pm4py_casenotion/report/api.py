"""The `save_report` entry point."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.core.options import (
    validate_call_options,
)
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.path_validation import (
    to_path,
    validate_outputs_are_not_inputs,
    validate_writable,
)
from pm4py_casenotion.recipes import Recipe, read_recipe
from pm4py_casenotion.report.plan import build_plan, nest_analysis_options

_NON_PLAN_PARAMETERS = ("log", "path", "recipe", "options")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The result of `save_report`."""

    path: Path
    key_findings: list[str]
    """The first page: at most seven findings, the most important first."""
    findings: dict[str, list[str]]
    """The summary sentences, by section title."""
    left_out: dict[str, str]
    """The reason for each omitted section, by section title."""
    models: dict[str, Any]
    """The models, under the keys segment, funnel, tasks, patterns, clusters, game and check."""
    complete: bool
    """False if an audit rule was not run, or a plugin's section crashed."""

    def __repr__(self) -> str:
        lines = [f"{rank}. {text}" for rank, text in enumerate(self.key_findings, 1)]
        if self.left_out:
            lines.append(f"Not analysed: {', '.join(self.left_out)}. The method notes say why.")
        return "\n".join([*lines, f"Wrote {self.path}"])


@validate_call_options
def save_report(
    log: Log = None,
    path: str | os.PathLike[str] | None = None,
    *,
    recipe: str | os.PathLike[str] | Mapping[str, Any] | Recipe | None = None,
    title: str | None = None,
    pseudonym_key: str | None = None,
    readable_keys: Sequence[str] | None = None,
    readable_labels: Sequence[str] | None = None,
    skip: Sequence[str] | None = None,
    resegment: bool | None = None,
    goal: str | Sequence[str] | None = None,
    success: str | Sequence[str] | None = None,
    failure: str | Sequence[str] | None = None,
    actors: Mapping[str, str] | pd.DataFrame | str | os.PathLike[str] | None = None,
    object_key: str | None = None,
    rules: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    amount_key: str | None = None,
    currency_key: str | None = None,
    vendor_key: str | None = None,
    segment: Mapping[str, Any] | None = None,
    funnel: Mapping[str, Any] | None = None,
    tasks: Mapping[str, Any] | None = None,
    patterns: Mapping[str, Any] | None = None,
    clusters: Mapping[str, Any] | None = None,
    game: Mapping[str, Any] | None = None,
    check: Mapping[str, Any] | None = None,
    sections: Mapping[str, Any] | None = None,
    random_state: Annotated[int, Ge(0)] | None = None,
    **options: Any,
) -> Report:
    """Run every analysis that `log` supports, and write one self-contained HTML file.

    A log without cases is segmented first. An inapplicable analysis is listed with its
    requirements. An analysis that received options and fails raises an error.

    :param log: a pandas or Polars DataFrame, an EventLog, an EventStream or a file path; by default
        the recipe's. A model or a list of models gives a report on those alone.
    :param path: the `.html` file to write; by default the recipe's `output`.
    :param recipe: a TOML path, a dict or a result of `read_recipe`. Arguments override it.
    :param title: the report's heading.
    :param pseudonym_key: the secret key for pseudonymizing all names and ids. It is not stored.
    :param readable_keys: columns, such as the device, to exempt from pseudonymization.
    :param readable_labels: labels or words that contain no name, to exempt from pseudonymization.
    :param skip: analyses or sections to omit, such as patterns, clusters or quality.
    :param resegment: segment a log that has cases, for example one trace per user.
    :param goal: the activities that mean success. The report then leads with the tasks that users
        attempt and where they drop out.
    :param success: for the game, the activities that end a successful journey.
    :param failure: for the game, the activities that end a failed journey.
    :param actors: for the game, a column of "provider" and "user", or an actor table's path.
    :param object_key: the column whose values are clustered; by default the resource or user.
    :param rules: the audit rules, as in `run_checks`. Without them or `check`, there is no audit.
    :param amount_key: the column of each case's value; detected by name by default.
    :param currency_key: the column of its currency; detected by name by default.
    :param vendor_key: the vendor column; detected by name by default.
    :param segment: the options of `segment`.
    :param funnel: the options of `discover_funnel`.
    :param tasks: the options of `discover_tasks`.
    :param patterns: the options of `discover_patterns`.
    :param clusters: the options of `discover_clusters`.
    :param game: the options of `discover_game`.
    :param check: the options of `run_checks`.
    :param sections: the options of plugins' sections, by section name.
    :param random_state: the seed of every analysis; 0 by default.
    :param options: the column keys, the options for reading files and timestamps, and any option
        that only one analysis has.

    >>> import tempfile
    >>> from pm4py_casenotion import sample_log
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     report = save_report(sample_log("journeys"), f"{directory}/report.html")
    >>> list(report.findings)
    ['Process', 'Cases', 'Data quality']
    """
    arguments = {
        name: value for name, value in locals().items() if name not in _NON_PLAN_PARAMETERS
    }
    # Deferred: these import every method and matplotlib, which --help does not need.
    from pm4py_casenotion.report.analyses import run_analyses
    from pm4py_casenotion.report.document import build_context_from_models, build_document
    from pm4py_casenotion.report.provenance import format_own_text
    from pm4py_casenotion.report.pseudonymization import validate_page

    recipe = read_recipe({} if recipe is None else recipe)
    plan = build_plan(recipe, nest_analysis_options(recipe, arguments, options))
    settings = recipe.settings("report")
    log = settings.get("log") if log is None else log
    if log is None:
        raise CaseNotionError(
            '`log` is required: pass it, or set log = "FILE" at the top of the recipe.'
        )
    output_path = _validate_output_path(settings.get("output") if path is None else path, log)
    context = build_context_from_models(log, plan) or run_analyses(log, plan)
    document = build_document(log, plan, context)
    page = document.render_html()
    if context.pseudonymizer:
        validate_page(page, context.pseudonymizer, format_own_text(document.provenance))
    with write_atomically(output_path) as file:
        file.write(page.encode())
    return Report(
        output_path,
        [str(finding) for finding in document.key_findings],
        {section.title: section.findings for section in document.sections.values()},
        document.omission_reasons,
        context.models,
        document.is_complete,
    )


def _validate_output_path(path: Any, log: Log) -> Path:
    """Validate `path` before the analyses run, and return it as a `Path`."""
    if not is_path(path):
        raise CaseNotionError(
            f"The output path is required, got {path!r}. Set it with -o report.html, with `path` "
            "in Python, or with output under [report] in the recipe."
        )
    output_path = to_path(path)
    if output_path.suffix.lower() not in (".html", ".htm"):
        raise CaseNotionError(
            f"The output path must end in .html, got {str(path)!r}. For a PDF, print the report "
            "from a browser."
        )
    validate_writable(path)
    validate_outputs_are_not_inputs([str(path)], [str(log)] if is_path(log) else [])
    return output_path
