"""Replace the Python names in errors and warnings with their command-line equivalents."""

import ast
import re
import shlex
from dataclasses import fields

import pm4py_casenotion
from pm4py_casenotion.cli.parser import CommandParser, format_flag
from pm4py_casenotion.io.reader_options import LITERAL_PATTERN
from pm4py_casenotion.recipes.commands.base import COMMANDS
from pm4py_casenotion.recipes.schema import get_usage

# Quoted text is matched first, and file names are excluded, so that user data stays unchanged.
_IDENTIFIER = re.compile(
    r"(?<!\w)'[^']*'|(?<![\w/.-])(?P<name>[a-z][a-z0-9_]*+)(?P<assignment>=(True|False)?)?(?!\.\w|\()"
)
_READER_OPTION = re.compile(rf"reader_options=\{{'(\w+)': ({LITERAL_PATTERN})\}}")
_LIST_ARGUMENT = re.compile(r"(--[a-z-]+ )(\['[^'\\]*'(?:, '[^'\\]*')*\])")
_ANALYSIS_PREFIX = re.compile(rf"\b({'|'.join(COMMANDS)})\b\W?:")


def translate_message(message: str, parser: CommandParser) -> str:
    """Return ``message`` with option names as flags of ``parser``, and verbs as commands."""
    commands_by_verb = _map_verbs_to_commands()
    analysis = _ANALYSIS_PREFIX.search(message)

    def translate_identifier(match: re.Match[str]) -> str:
        name, assignment = match["name"], match["assignment"] or ""
        # A name such as `window` is also an ordinary word.
        if name is None or not (assignment or "_" in name):
            return match[0]
        if name in parser.flag_options and not get_usage(parser.flag_options[name]).is_positional:
            destinations = [name]
        elif name in parser.qualified_names:
            destinations = parser.qualified_names[name]
            if analysis and f"{analysis[1]}_{name}" in destinations:
                destinations = [f"{analysis[1]}_{name}"]
        else:
            return commands_by_verb.get(match[0], match[0])
        prefix = "no_" if assignment == "=False" else ""
        flags = " or ".join(format_flag(prefix + destination) for destination in destinations)
        return flags + " " * (assignment == "=")

    message = _IDENTIFIER.sub(translate_identifier, _READER_OPTION.sub(r"\1=\2", message))
    return _LIST_ARGUMENT.sub(
        lambda match: match[1] + shlex.join(ast.literal_eval(match[2])), message
    )


def _map_verbs_to_commands() -> dict[str, str]:
    """Return the command line that corresponds to each public function that has one."""
    commands_by_verb: dict[str, str] = {}
    for name, command in COMMANDS.items():
        commands_by_verb |= dict.fromkeys(command.verbs, f"'casenotion {name}'")
        for field in fields(command):  # type: ignore[arg-type]
            if field.name in dir(pm4py_casenotion):
                commands_by_verb[field.name] = f"'casenotion {name} {format_flag(field.name)}'"
    return commands_by_verb
