"""The flags and recipe keys of ``casenotion suggest``."""

from collections.abc import Sequence

from pm4py_casenotion.recipes.commands.base import (
    LogInput,
    LogOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("suggest")
class SuggestCommand(Command):
    """Rank the columns, and pairs of columns, that could be the case id, and optionally apply one.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the log with the likely case id, or with that of --use
    :param use: the columns that form the case id in the output
    :param table: write the whole ranking as CSV or xlsx
    """

    summary = "rank the columns that could be the case id"
    verbs = ("suggest_case_id", "insert_case_id")

    log: LogInput
    output: LogOutput = None
    use: Sequence[str] = ()
    table: TableOutput = None

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        from pm4py_casenotion.cases.suggest.api import READING_OPTIONS

        schema.add_log_options(READING_OPTIONS)
        schema.add_verb_options("the search")
