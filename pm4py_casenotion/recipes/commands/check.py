"""The flags and recipe keys of ``casenotion check``."""

from collections.abc import Mapping
from typing import Any

from pm4py_casenotion.recipes.commands.base import (
    FileInput,
    LogInput,
    TableOutput,
    register_command,
)
from pm4py_casenotion.recipes.schema import Command


@register_command("check")
class CheckCommand(Command):
    """Run audit checks on a log. The exit status is 1 if a check could not be run.

    :param log: the log: CSV, XES, Parquet or xlsx
    :param output: write the findings as CSV, or as xlsx with the summary and totals
    :param rules: a TOML file with a [heading] for each rule
    :param fail_on_findings: exit with status 2 if there are findings
    """

    summary = "run audit checks"
    verbs = ("run_checks",)

    log: LogInput
    output: TableOutput = None
    rules: FileInput | Mapping[str, Any] = None
    fail_on_findings: bool = False
