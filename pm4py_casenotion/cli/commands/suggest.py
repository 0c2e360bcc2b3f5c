"""Run ``casenotion suggest``."""

from typing import Any

from pm4py_casenotion.cases.correlation.notions import Notion
from pm4py_casenotion.cases.suggest.api import (
    assign_case_id,
    load_single_stream,
    rank_columns,
)
from pm4py_casenotion.cases.suggest.ranking import (
    format_conclusion,
    parse_notion,
)
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.io.logs import write_log
from pm4py_casenotion.io.tables import write_table
from pm4py_casenotion.recipes.commands.suggest import SuggestCommand

_MAX_PRINTED_CANDIDATES = 10
_PRINTED_COLUMNS = ["candidate", "score", "verdict", "cases", "mean_length", "evidence"]


def run_command(arguments: SuggestCommand, options: dict[str, Any]) -> None:
    """Print the ranking of case id candidates, and write the log with the selected one."""
    if arguments.use and not arguments.output:
        raise CaseNotionError("--use needs -o FILE to write the log to.")
    pairs, notion = options.pop("pairs", True), Notion(list(arguments.use))
    events = load_single_stream(arguments.log, options, "suggest", notion.columns)
    if arguments.table or not notion.columns:
        ranking = rank_columns(events, pairs)
        print_result(ranking[_PRINTED_COLUMNS].head(_MAX_PRINTED_CANDIDATES).to_string(index=False))
        print_result(format_conclusion(ranking))
        if arguments.table:
            write_table(ranking, arguments.table)
        if not notion.columns and ranking["verdict"].iloc[0] == "likely":
            notion = parse_notion(ranking.iloc[0])
    if arguments.output and not notion.columns:
        raise CaseNotionError(
            f"No candidate is likely, so {arguments.output} was not written. Choose one with --use."
        )
    if arguments.output:
        log = assign_case_id(events, notion).to_frame()
        write_log(log, arguments.output)
        print_result(f"Wrote {format_count(log[CASE].nunique(), 'case')} to {arguments.output}")
    elif notion.columns:
        print_result("Pass -o FILE to write the log with that case id.")
