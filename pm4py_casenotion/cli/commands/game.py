"""Run ``casenotion game``."""

from pathlib import Path
from typing import Any

import pandas as pd

from pm4py_casenotion.cli.parser import format_flag
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.events.loading import split_options
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.journeys.api import (
    compare_games,
    draft_actors,
    load_game_and_events,
)
from pm4py_casenotion.journeys.export.formats import validate_export_path
from pm4py_casenotion.journeys.insertion import compute_game_columns
from pm4py_casenotion.recipes.commands.game import GameCommand
from pm4py_casenotion.serialization.archive import write_model

_MAX_PRINTED_ROWS = 10
_MAX_PRINTED_ACTORS = 40
_COLUMN_FORMATS = {
    "share": "{:.0%}",
    "lost": "{:,.1f}",
    "ranked_first": "{:.0%}",
    "epsilon": "{:g}",
    **dict.fromkeys(("effect", "effect_low", "effect_high"), "{:+.1%}"),
}
_ADVICE_COLUMNS = ["activity", "action", "effect", "effect_low", "effect_high", "verdict"]
_COMPARISON_SELECTORS = ("by", "groups", "split_at")
_SINGLE_GAME_ARGUMENTS = ("output", "model", "save_model", "export", "sweep", "queries")


def run_command(arguments: GameCommand, options: dict[str, Any]) -> None:
    """Draft an actor table, compare two games or analyze one, depending on the flags."""
    options = _merge_actor_flags(arguments, options)
    if arguments.draft_actors:
        _write_actor_draft(arguments.log, arguments.draft_actors, options)
    elif not arguments.model and "success" not in options:
        raise CaseNotionError(
            "Say what success is with --success. For advice, also say who does what with --actors "
            "(a column or a table) or --provider and --user; --draft-actors FILE drafts a table."
        )
    elif any(name in options for name in _COMPARISON_SELECTORS):
        _run_comparison(arguments, options)
    else:
        _run_analysis(arguments, options)


def _merge_actor_flags(arguments: GameCommand, options: dict[str, Any]) -> dict[str, Any]:
    """Return ``options`` with the equivalents of --provider, --user and --only-named."""
    provider, user = arguments.provider, arguments.user
    if not provider and not user:
        if arguments.only_named:
            raise CaseNotionError("--only-named needs --provider and --user.")
        return options
    if overlap := sorted(set(provider) & set(user)):
        raise CaseNotionError(
            f"{format_items(overlap)} is listed under both --provider and --user."
        )
    if "actors" in options:
        raise CaseNotionError("Pass either --actors, or --provider and --user.")
    actors = dict.fromkeys(provider, "provider") | dict.fromkeys(user, "user")
    activity_filter = {"keep_activities": [*provider, *user]} if arguments.only_named else {}
    return {**options, "actors": actors, **activity_filter}


def _write_actor_draft(log: str, path: str, options: dict[str, Any]) -> None:
    if Path(path).expanduser().exists():
        raise CaseNotionError(f"{path} exists and may hold your corrections. Choose another path.")
    draft = draft_actors(log, **split_options(options)[0])
    write_table(draft, path)
    print_result(draft.drop(columns="action").to_string(index=False, max_rows=_MAX_PRINTED_ACTORS))
    print_result(
        f"Wrote {path}. These are guesses: correct them, set 'confirmed' to yes in the rows that "
        f"you checked, then pass --actors {path}"
    )


def _run_comparison(arguments: GameCommand, options: dict[str, Any]) -> None:
    for name in _SINGLE_GAME_ARGUMENTS:
        if getattr(arguments, name):
            raise CaseNotionError(
                f"A comparison has two games, so {format_flag(name)} does not go with it."
            )
    comparison = compare_games(arguments.log, **options)
    print_result(comparison)
    if arguments.tables:
        success = comparison.table.rename_axis("measure")
        _write_tables({"Losses": comparison.losses, "Success": success}, arguments.tables)


def _run_analysis(arguments: GameCommand, options: dict[str, Any]) -> None:
    for path in arguments.export:
        validate_export_path(path)
    resamples = options.pop("resamples", None)
    game, events = load_game_and_events(arguments.log, arguments.model, options)
    bootstrap = game.bootstrap(resamples)
    if arguments.model:
        print_result(f"The stored game was learned from {game.journeys.journey_count:,} journeys:")
    print_result("\n".join(game.findings(bootstrap)))
    best, observed = bootstrap.ranking, game.ranking(play="observed")
    columns = ["label", "share", "lost", "lost_to", "journeys"]
    _print_table("Bottlenecks as the service is run today", observed[columns])
    if len(game.advice):
        _print_table("Effects of the provider's choices", game.advice[_ADVICE_COLUMNS])
    if game.arena.is_provider.any():
        _print_table(
            "Bottlenecks under the model's best strategy", best[[*columns, "ranked_first"]]
        )
    tables = {"Bottlenecks": best, "Bottlenecks today": observed, "Advice": game.advice}
    if arguments.queries:
        tables |= {"Queries": game.queries(), "Trade-offs": game.trade_offs()}
        _print_table("Bounds of the model", tables["Queries"])
        _print_table("Best trade-offs between steps and gas", tables["Trade-offs"])
    if arguments.sweep:
        tables["Sweep"] = game.sweep()
        _print_table("Other values of epsilon", tables["Sweep"])

    if arguments.output:
        labeled_log = build_log_with_columns(events, compute_game_columns(game, events))
        write_log(labeled_log.to_frame(), arguments.output)
    if arguments.save_model:
        write_model(game, arguments.save_model)
    exported_paths = [path for name in arguments.export for path in game.export(name)]
    for written_path in filter(None, [arguments.output, arguments.save_model, *exported_paths]):
        print_result(f"Wrote {written_path}")
    if arguments.tables:
        tables |= {"States": game.states, "Edges": game.edges, "Flows": game.sankey()}
        _write_tables(tables, arguments.tables)


def _print_table(title: str, table: pd.DataFrame) -> None:
    rows = (table.reset_index() if table.index.name else table).head(_MAX_PRINTED_ROWS)
    formatters = {name: spec.format for name, spec in _COLUMN_FORMATS.items() if name in rows}
    text = rows.to_string(
        index=False, formatters=formatters, float_format="{:.3f}".format, na_rep=""
    )
    print_result(f"\n{title}\n{text if len(rows) else 'none'}")


def _write_tables(tables: dict[str, pd.DataFrame], path: str) -> None:
    """Write all ``tables`` if ``path`` is a workbook, and otherwise the first."""
    write_table(tables if path.lower().endswith(".xlsx") else next(iter(tables.values())), path)
    print_result(f"Wrote {path}")
