"""The flags and recipe keys of ``casenotion patterns``."""

from typing import Literal

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    LogOutput,
    OtherOutput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("patterns")
class PatternsCommand(Command):
    """Find how groups of users behave differently, and write their patterns on the log.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the log with its patterns
    :param scores: write the users' scores as CSV or xlsx
    :param by: the period of each row in --scores
    :param tables: write the model's tables as one xlsx file
    :param outcomes: relate the patterns to a table of the users' outcomes
    :param model: apply a stored model
    :param save_model: store the model
    """

    summary = "find how groups of users behave differently"
    verbs = ("discover_patterns", "insert_patterns")

    log: LogInput
    output: LogOutput = None
    scores: TableOutput = None
    by: Literal["day", "week", "month"] | None = None
    tables: TableOutput = None
    outcomes: FileInput = None
    model: FileInput = None
    save_model: OtherOutput = None

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        from pm4py_casenotion.patterns.preprocessing.pipeline import (
            get_session_options,
            resolve_session_source,
        )
        from pm4py_casenotion.patterns.variants import DEFAULT_VARIANT

        super().add_options(schema)
        schema.add_variant_options("pattern_miners", DEFAULT_VARIANT)
        session_source = resolve_session_source(schema.get_selector("sessions"))
        schema.add_group("the segmenter of the sessions", get_session_options(session_source))
