"""Run ``casenotion report``, which also takes the options of its analyses as flags."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pm4py_casenotion.cli.parser import CommandParser
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.registry import get_variant_options, get_variants
from pm4py_casenotion.io.config_files import read_key_file
from pm4py_casenotion.recipes.commands.report import ReportCommand
from pm4py_casenotion.recipes.schema import Command, CommandSchema
from pm4py_casenotion.report.api import save_report
from pm4py_casenotion.report.plan import ANALYSES


class Parser(CommandParser):
    """Adds ``--ANALYSIS-OPTION`` for each analysis option, and ``--OPTION`` if it is unambiguous.

    The errors and warnings of an analysis name its options, so each needs a flag here.
    """

    def __init__(self, name: str, tokens: Sequence[str]) -> None:
        super().__init__(name, tokens)
        self.epilog = (
            f"The options of the commands {', '.join(ANALYSES)} apply too. Prefix them with the "
            "command, as in --game-outcome-key, or put them in a recipe. The prefix is optional "
            "if only one analysis has the option, as in --abandoned-after."
        )
        self._targets: dict[str, tuple[str, str]] = {}
        schemas = {analysis: self._build_analysis_schema(analysis) for analysis in ANALYSES}
        analysis_counts = Counter(
            option_name for schema in schemas.values() for option_name in _collect_names(schema)
        )
        report_names = {*self.schema.arguments, *self.schema.options}
        for analysis, schema in schemas.items():
            for option_name, option in schema.options.items():
                if option_name in report_names:
                    continue
                destinations = [f"{analysis}_{option_name}"]
                if analysis_counts[option_name] == 1:
                    destinations.append(option_name)
                self.add_flags(None, dict.fromkeys(destinations, option))
                self._targets |= dict.fromkeys(destinations, (analysis, option_name))
                if option_name not in destinations and destinations[0] in self.flag_options:
                    self.qualified_names.setdefault(option_name, []).append(destinations[0])

    def _build_analysis_schema(self, analysis: str) -> CommandSchema:
        def get_override(name: str) -> str | None:
            # Several analyses have these two selectors, so they always have a prefix.
            unprefixed = None if name in ("variant", "model") else self.peek_value(name)
            return self.peek_value(f"{analysis}_{name}") or unprefixed

        return self.recipe.build_schema(analysis, get_override)

    def parse_command(self) -> tuple[Command, dict[str, Any]]:
        """Return the arguments, and the options with those of each analysis in one dict."""
        arguments, options = super().parse_command()
        for destination, (analysis, name) in self._targets.items():
            if destination in options:
                options[analysis] = {**options.get(analysis, {}), name: options.pop(destination)}
        return arguments, {**options, "recipe": self.recipe}


def _collect_names(schema: CommandSchema) -> set[str]:
    """Return the names that the command of ``schema`` accepts with any of its variants."""
    variants = get_variants(schema.variant_kind).values() if schema.variant_kind else ()
    return {*schema.arguments, *schema.options}.union(*map(get_variant_options, variants))


def run_command(arguments: ReportCommand, options: dict[str, Any]) -> int:
    """Write the report, print its findings and return the exit status."""
    if arguments.pseudonym_key_file:
        options["pseudonym_key"] = read_key_file(arguments.pseudonym_key_file)
    report = save_report(arguments.log, arguments.output, rules=arguments.rules, **options)
    print_result(report)
    return 0 if report.complete else 1
