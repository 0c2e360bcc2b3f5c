"""Run ``casenotion check``."""

import warnings
from typing import Any

from pm4py_casenotion.checks.api import run_checks
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.recipes.commands.check import CheckCommand

_FINDINGS_STATUS = 2


def run_command(arguments: CheckCommand, options: dict[str, Any]) -> int:
    """Run the checks, print their summary and return the exit status."""
    # The summary lists the rules that were not run.
    warnings.filterwarnings("ignore", "The rule .* was not run")
    audit = run_checks(arguments.log, arguments.rules, **options)
    print_result(audit)
    if arguments.output:
        audit.write(arguments.output)
        print_result(f"Wrote {arguments.output}")
    elif len(audit.table):
        print_result("Pass -o FILE to write every finding as CSV, or a workbook with the totals.")
    if not audit.complete:
        return 1
    return _FINDINGS_STATUS if arguments.fail_on_findings and len(audit.table) else 0
