"""Run ``casenotion variants``."""

import textwrap
from typing import Any

from pm4py_casenotion.cli.parser import format_flag
from pm4py_casenotion.cli.terminal import print_result
from pm4py_casenotion.core.options import REQUIRED
from pm4py_casenotion.core.registry import get_variant, get_variant_options, list_variants
from pm4py_casenotion.recipes.commands.variants import VariantsCommand

_LINE_WIDTH = 100


def run_command(arguments: VariantsCommand, options: dict[str, Any]) -> None:
    """Print each registered variant with its flags."""
    for kind, variants in list_variants(arguments.kind).groupby("kind", sort=False):
        print_result(f"{kind}:")
        for row in variants.itertuples():
            _print_wrapped(f"{row.variant} ({row.plugin}): {row.purpose}", indent=2)
            for option in get_variant_options(get_variant(kind, row.variant)).values():
                default = "required" if option.default is REQUIRED else option.default
                suffix = "" if default is None else f" [{default}]"
                _print_wrapped(f"{format_flag(option.name)}{suffix}  {option.help}", indent=6)


def _print_wrapped(text: str, indent: int) -> None:
    margin = " " * indent
    text = text.replace("``", "").strip()
    print_result(
        textwrap.fill(text, _LINE_WIDTH, initial_indent=margin, subsequent_indent=margin + "    ")
    )
