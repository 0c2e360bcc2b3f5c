"""The flags and recipe keys of ``casenotion report``."""

from collections.abc import Mapping
from typing import Any

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    OtherOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command, CommandSchema


@register_command("report")
class ReportCommand(Command):
    """Run every analysis that a log allows, and write the results as one HTML file.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: the HTML file to write
    :param rules: a TOML file of audit rules
    :param pseudonym_key_file: read --pseudonym-key from a file, to keep it out of shell history
    """

    summary = "write every analysis that a log allows as one HTML file"
    verbs = ("save_report",)

    log: LogInput
    output: OtherOutput = None
    rules: FileInput | Mapping[str, Any] = None
    pseudonym_key_file: FileInput = None

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        schema.add_log_options()
        schema.add_verb_options("the report", skip=["path", "recipe"])
