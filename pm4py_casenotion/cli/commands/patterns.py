"""Run ``casenotion patterns``."""

from dataclasses import replace
from typing import Any

import pandas as pd

from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.patterns.api import find_patterns
from pm4py_casenotion.patterns.insertion import build_labeled_log
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.patterns.scoring.user_scores import assign_groups, score_users
from pm4py_casenotion.recipes.commands.patterns import PatternsCommand
from pm4py_casenotion.serialization.archive import write_model


def run_command(arguments: PatternsCommand, options: dict[str, Any]) -> None:
    """Fit or apply a pattern model, print its summary and write the requested outputs."""
    _validate_arguments(arguments)
    model, events, sessions, scores = find_patterns(arguments.log, arguments.model, options)
    if arguments.outcomes:
        model = replace(model, outcomes=model.relate(arguments.outcomes))
    if arguments.model:
        print_result(f"Scored {format_count(len(scores), 'user')} with a stored model, which says:")
    print_result(model)
    if arguments.output:
        write_log(build_labeled_log(events, sessions, model, scores).to_frame(), arguments.output)
    if arguments.scores:
        if arguments.by:
            scores = score_users(sessions, model.measure, model.weights, arguments.by)
        write_table(_build_score_table(scores, model), arguments.scores)
    if arguments.tables:
        write_table(_collect_tables(model), arguments.tables)
    if arguments.save_model:
        write_model(model, arguments.save_model)
    paths = [arguments.output, arguments.scores, arguments.tables, arguments.save_model]
    if any(paths):
        print_result(f"Wrote {', '.join(filter(None, paths))}")
    elif len(model.patterns):
        print_result(
            "Pass -o FILE to write the log with its patterns, or --scores FILE for each user's."
        )


def _validate_arguments(arguments: PatternsCommand) -> None:
    if arguments.by and not arguments.scores:
        raise CaseNotionError(f"--by {arguments.by} needs --scores FILE to write to.")
    if arguments.model and arguments.outcomes:
        raise CaseNotionError("--outcomes applies only to a new model. Leave out --model.")
    if arguments.tables and get_format_suffix(arguments.tables) != ".xlsx":
        raise CaseNotionError(f"--tables {arguments.tables!r} must end in .xlsx.")


def _build_score_table(scores: pd.DataFrame, model: Patterns) -> pd.DataFrame:
    classes = model.classify(scores).add_suffix(" class")
    return pd.concat([assign_groups(scores, model.class_limits), scores.round(3), classes], axis=1)


def _collect_tables(model: Patterns) -> dict[str, pd.DataFrame]:
    """Return the non-empty tables of ``model`` by sheet name."""
    tables = {
        "Patterns": model.patterns,
        "Scores": _build_score_table(model.scores, model),
        "Loadings": model.loadings,
        "Outcomes": model.outcomes,
        "Trend": model.trend,
        "Motif counts": model.motif_counts,
        "Windows": model.window_table,
        "Motifs tried": model.motif_curve,
    }
    return {name: table for name, table in tables.items() if len(table)}
