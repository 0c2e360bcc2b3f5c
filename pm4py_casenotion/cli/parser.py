"""Parse a command line against the schema of its command."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.options import REQUIRED, Option, get_docstring_summary
from pm4py_casenotion.core.registry import find_variant_with_option, register_plugin
from pm4py_casenotion.recipes import read_recipe
from pm4py_casenotion.recipes.commands.base import COMMANDS
from pm4py_casenotion.recipes.schema import Command, CommandSchema, get_usage
from pm4py_casenotion.recipes.values import infer_kinds, infer_value_types, parse_text


def format_flag(name: str) -> str:
    """Return the flag of the option ``name``."""
    return "--" + name.replace("_", "-")


class RaisingParser(argparse.ArgumentParser):
    """An argument parser that raises ``CaseNotionError`` on invalid input."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise CaseNotionError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


class CommandParser(RaisingParser):
    """The parser of the command ``name`` for the command-line ``tokens`` that follow the name.

    Plugins, the recipe and selectors such as ``--variant`` determine which flags exist, so the
    constructor reads them in a first pass.

    :ivar flag_options: the option behind each flag, by the flag's destination.
    :ivar qualified_names: for an option that is only available with a prefix, the destinations
        of its prefixed flags.
    """

    def __init__(self, name: str, tokens: Sequence[str]) -> None:
        command = COMMANDS[name]
        super().__init__(prog=f"casenotion {name}", description=get_docstring_summary(command))
        self.tokens = list(tokens)
        self.flag_options: dict[str, Option] = {}
        self.qualified_names: dict[str, list[str]] = {}

        self.add_argument("--plugin", action="append", metavar="FILE", help="load a plugin file")
        for path in self._peek_values("plugin"):
            register_plugin(path)
        if command.has_recipe_section:
            recipe_path = self.peek_value("recipe")
            self.recipe = read_recipe({} if recipe_path is None else recipe_path)
            self.add_argument("--recipe", metavar="FILE", help="take options from a TOML file")
            self.schema = self.recipe.build_schema(name, self.peek_value)
            self._recipe_values = self.recipe.parse_section(name, self.schema)
        else:
            self.schema = CommandSchema(command, self.peek_value)
            self._recipe_values = {}

        self.add_flags("the command", self.schema.arguments)
        for title, options in self.schema.groups.items():
            self.add_flags(title, options)

    def peek_value(self, name: str) -> str | None:
        """Return the last value of the flag for the option ``name``, before full parsing."""
        return next(reversed(self._peek_values(name)), None)

    def _peek_values(self, name: str) -> list[str]:
        first_pass = RaisingParser(prog=self.prog, add_help=False)
        first_pass.add_argument(format_flag(name), action="append", default=[], dest="values")
        return first_pass.parse_known_args(self.tokens)[0].values

    def add_flags(self, title: str | None, options: Mapping[str, Option]) -> None:
        """Add a flag for each key of ``options`` that has none, unless it takes only a mapping.

        :param title: the heading in the help, or None to leave the flags out of the help.
        """
        group = self.add_argument_group(title)
        # Help needs the docstrings, which are slow to parse.
        needs_help = title is not None and not {"-h", "--help"}.isdisjoint(self.tokens)
        for name, option in options.items():
            is_taken = name in self.flag_options or name in ("plugin", "recipe", "help")
            if is_taken or infer_kinds(option) == {"mapping"}:
                continue
            self.flag_options[name] = option
            settings: dict[str, Any] = {
                "default": argparse.SUPPRESS,
                "help": _format_help(option) if needs_help else argparse.SUPPRESS,
            }
            if get_usage(option).is_positional:
                is_required = option.default is REQUIRED and name not in self._recipe_values
                nargs = None if is_required else "?"
                if name == "log":
                    nargs = "+" if is_required else "*"
                metavar = "IN" if name == "log" else name.upper()
                group.add_argument(name, nargs=nargs, metavar=metavar, **settings)  # type: ignore[arg-type]
            else:
                flags = ["-o"] * (name == "output") + [format_flag(name)]
                group.add_argument(*flags, **settings, **_get_action_settings(name, option))

    def parse_command(self) -> tuple[Command, dict[str, Any]]:
        """Return the command's arguments and its verb's options. Flags override the recipe."""
        namespace, unknown_tokens = self.parse_known_args(self.tokens)
        if unknown_tokens:
            self._reject_tokens(unknown_tokens)
        flag_values = {
            name: _parse_flag_value(self.flag_options[name], value)
            for name, value in vars(namespace).items()
            if name in self.flag_options and name != "log"
        }
        if paths := getattr(namespace, "log", None):
            flag_values["log"] = paths if len(paths) > 1 else paths[0]
        options = self.schema.nest_reader_options(self._recipe_values | flag_values)
        arguments = {name: options.pop(name) for name in self.schema.arguments if name in options}
        return self.schema.command(**arguments), options

    def _reject_tokens(self, tokens: Sequence[str]) -> NoReturn:
        token = next((token for token in tokens if token.startswith("--")), tokens[0])
        flag = token.partition("=")[0]
        name = flag.lstrip("-").replace("-", "_")
        variant = self.schema.variant and find_variant_with_option(name, self.schema.variant)
        if name in self.qualified_names:
            flags = map(format_flag, self.qualified_names[name])
            hint = f" Name the analysis: {' or '.join(flags)}."
        elif variant:
            hint = f" It needs --variant {variant}."
        else:
            hint = format_suggestion(
                flag, map(format_flag, [*self.flag_options, "plugin", "recipe"])
            )
        raise CaseNotionError(f"There is no option {token!r}.{hint} See {self.prog} --help.")


def _format_help(option: Option) -> str:
    text = option.help.replace("``", "")
    if choices := [choice for member in infer_value_types(option) for choice in member.choices]:
        text += f" (one of {format_items(choices, 30)})"
    if isinstance(option.default, str | int | float) and option.default is not False:
        text += f" (default: {option.default})"
    return text.replace("%", "%%")


def _get_action_settings(name: str, option: Option) -> dict[str, Any]:
    kinds, is_file = infer_kinds(option), get_usage(option).file is not None
    if kinds == {"bool"}:
        # argparse cannot negate a flag that already begins with --no-.
        return {
            "action": "store_true" if name.startswith("no_") else argparse.BooleanOptionalAction
        }
    if "list" not in kinds:
        return {"metavar": "FILE" if is_file else "VALUE"}
    if is_file:
        return {"metavar": "FILE", "action": "append"}
    return {"metavar": "VALUE", "action": "extend", "nargs": "*" if "bool" in kinds else "+"}


def _parse_flag_value(option: Option, value: bool | str | list[str]) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return option.validate_value(parse_text(option, value))
    # The flag of a `bool | Sequence[str]` option means True if it has no values.
    return option.validate_value([parse_text(option, text) for text in value] or True)
