"""Read a recipe: one TOML file with the options of a whole run, for commands and for Python."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.registry import find_variant_with_option, get_variant_options
from pm4py_casenotion.recipes.commands.base import COMMANDS, COMPARISON_OPTIONS
from pm4py_casenotion.recipes.schema import (
    CommandSchema,
    SelectorLookup,
    get_candidate_readers,
    get_no_selector,
    get_usage,
)
from pm4py_casenotion.recipes.values import is_file, parse_recipe_value, resolve_path

SECTIONS = tuple(name for name, command in COMMANDS.items() if command.has_recipe_section)
_SYNONYMS = {
    "cases": "segment",
    "pattern": "patterns",
    "cluster": "clusters",
    "games": "game",
    "checks": "check",
    "audit": "check",
    "seed": "random_state",
    "input": "log",
}
_REJECTED_KEYS = {
    **dict.fromkeys(["plugin", "plugins"], "A recipe never runs code: pass --plugin FILE."),
    **dict.fromkeys(["recipe", "help"], "Pass it on the command line."),
    "path": "Name the input file with log, and the output file with output.",
}


class RecipeError(CaseNotionError):
    """An invalid recipe. The message names recipe keys, even on the command line."""


@dataclass(frozen=True, repr=False)
class Recipe:
    """The options of a run.

    :param shared: the top-level options, which apply to every command.
    :param sections: the options of each command, by command name.
    :param path: the recipe's file, or None for a recipe that was passed as a dict.
    """

    shared: dict[str, Any]
    sections: dict[str, dict[str, Any]]
    path: Path | None = None

    def __repr__(self) -> str:
        return f"<Recipe {self.path or ''}: {format_items(self.sections) or 'no sections'}>"

    @property
    def log(self) -> str | None:
        """The path in the top-level key ``log``."""
        if "log" not in self.shared:
            return None
        return resolve_path("log", self.shared["log"], self._directory)

    def options(self, command: str) -> dict[str, Any]:
        """Return the keyword arguments for the Python verbs of ``command``, without output files.

        :param command: segment, suggest, patterns, clusters, game or check.
        """
        schema = self.build_schema(command)
        names = {*schema.options, *schema.verb_options, "model"}
        if command == "game":
            names.difference_update(COMPARISON_OPTIONS)
        values = self.parse_section(command, schema)
        return {name: value for name, value in values.items() if name in names}

    def settings(self, command: str) -> dict[str, Any]:
        """Return every value that applies to ``command``, including its input and output files."""
        return self.parse_section(command, self.build_schema(command))

    def build_schema(
        self, command: str, get_override: SelectorLookup = get_no_selector
    ) -> CommandSchema:
        """Return the schema of ``command`` for the variant, model and reader of this recipe.

        :param get_override: returns the selectors that take precedence, such as flags.
        """
        if command not in SECTIONS:
            raise RecipeError(_format_unknown_section(command))
        values = {**self.shared, **self.sections.get(command, {})}
        recipe_selectors = []

        def get_selector(name: str) -> Any:
            if (value := get_override(name)) is not None or (value := values.get(name)) is None:
                return value
            recipe_selectors.append(name)
            if (name == "model" and isinstance(value, str)) or is_file(value, self._directory):
                return resolve_path(name, value, self._directory)
            return value

        try:
            return CommandSchema(COMMANDS[command], get_selector)
        except CaseNotionError:
            if not recipe_selectors:
                raise
            with self._locate_errors(command):
                raise

    def parse_section(self, command: str, schema: CommandSchema) -> dict[str, Any]:
        """Return the shared values and the section of ``command``, validated against ``schema``."""
        from pm4py_casenotion.io.config_files import read_key_file

        declared = schema.arguments | schema.options
        with self._locate_errors(command):
            section = dict(self.sections.get(command, {}))
            if command == "check":
                section = _nest_rules(section)
            for name in section:
                _validate_key(name, schema)
            shared = {name: value for name, value in self.shared.items() if name in declared}
            if schema.get_selector("model") is not None:
                shared.pop("random_state", None)  # A stored model has its own seed.
            values = {
                name: parse_recipe_value(declared[name], value, self._directory)
                for name, value in (shared | section).items()
                if value is not None
            }
            if "pseudonym_key_file" in values:
                values["pseudonym_key"] = read_key_file(values.pop("pseudonym_key_file"))
        return schema.nest_reader_options(values)

    @property
    def _directory(self) -> Path:
        return self.path.parent if self.path else Path()

    @contextmanager
    def _locate_errors(self, command: str) -> Iterator[None]:
        try:
            yield
        except CaseNotionError as error:
            source = self.path.name if self.path else "The recipe"
            raise RecipeError(f"{source}, for [{command}]: {error}") from None


def read_recipe(recipe: str | os.PathLike[str] | Mapping[str, Any] | Recipe) -> Recipe:
    """Read a recipe: options for reading the log at the top, then a ``[section]`` per command.

    A section holds the flags of its command. Paths are relative to the recipe's directory.

    :param recipe: a TOML file, or a dict of the same shape.

    >>> recipe = read_recipe({"user_key": "id", "segment": {"variant": "timeout"}})
    >>> recipe.options("segment")
    {'user_key': 'id', 'variant': 'timeout'}
    """
    from pm4py_casenotion.io.compression import wrap_read_errors
    from pm4py_casenotion.io.config_files import read_toml

    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, Mapping):
        return _build_recipe(recipe, None)
    if not isinstance(recipe, str | os.PathLike):
        raise RecipeError(
            f"recipe must be the path of a TOML file or a dict, got {type(recipe).__name__}."
        )
    with wrap_read_errors(recipe) as path:
        if not (content := read_toml(path)):
            raise RecipeError("It contains no options. Check that it was saved.")
        return _build_recipe(content, path.absolute())


def _build_recipe(content: Mapping[str, Any], path: Path | None) -> Recipe:
    from pm4py_casenotion.events.loading import LOG_OPTIONS

    content = _normalize_keys(content)
    shared_names = ["log", "random_state", *LOG_OPTIONS]
    for reader in get_candidate_readers(content.get("reader")):
        shared_names += get_variant_options(reader).keys() - {"text_columns"}
    shared, sections = {}, {}
    for name, value in content.items():
        if name in shared_names:
            shared[name] = value
        elif name in SECTIONS and isinstance(value, Mapping):
            sections[name] = _normalize_keys(value)
        elif name in SECTIONS:
            raise RecipeError(f"Write [{name}] once, on a line above the options of that command.")
        elif name in _REJECTED_KEYS:
            raise RecipeError(f"{name!r} is not allowed in a recipe. {_REJECTED_KEYS[name]}")
        elif _is_table(value):
            raise RecipeError(_format_unknown_section(name))
        else:
            hint = _format_key_hint(name, shared_names)
            raise RecipeError(f"{name!r} is not an option that all commands share.{hint}")
    return Recipe(shared, sections, path)


def _normalize_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``table`` with Python's option names as keys: ``--User-Key`` becomes ``user_key``."""
    normalized: dict[str, Any] = {}
    for key, value in table.items():
        name = re.sub(r"[\s-]+", "_", str(key).strip(" -").lower())
        if name in _SYNONYMS and isinstance(value, Mapping) == (_SYNONYMS[name] in SECTIONS):
            name = _SYNONYMS[name]
        if name in normalized:
            raise RecipeError(f"{name!r} is given twice, once as {key!r}. Remove one.")
        normalized[name] = value
    return normalized


def _nest_rules(section: dict[str, Any]) -> dict[str, Any]:
    """Return the ``[check]`` section with its ``[[check.NAME]]`` tables moved into ``rules``."""
    rules = {
        name: value
        for name, value in section.items()
        if name not in ("rules", "reader_options") and _is_table(value)
    }
    if not rules:
        return section
    if "rules" in section:
        raise RecipeError(f"rules conflicts with the tables {format_items(rules)}. Use only one.")
    return {name: section[name] for name in section if name not in rules} | {"rules": rules}


def _is_table(value: Any) -> bool:
    """Return whether ``value`` is a TOML table or an array of tables."""
    tables = value if isinstance(value, list) and value else [value]
    return all(isinstance(table, Mapping) for table in tables)


def _validate_key(name: str, schema: CommandSchema) -> None:
    declared = schema.arguments | schema.options
    is_declared = name in declared
    advice = (
        get_usage(declared[name]).recipe_alternative if is_declared else _REJECTED_KEYS.get(name)
    )
    if advice:
        raise RecipeError(f"{name!r} is not allowed in a recipe. {advice}")
    if is_declared:
        return
    if schema.variant and (variant := find_variant_with_option(name, schema.variant)):
        raise RecipeError(f'There is no option {name!r}. It needs variant = "{variant}".')
    raise RecipeError(f"There is no option {name!r}.{_format_key_hint(name, declared)}")


def _format_key_hint(name: str, valid_names: Collection[str]) -> str:
    """Return a sentence that names the sections with the key ``name``, or a similar valid key."""
    schemas = {section: CommandSchema(COMMANDS[section]) for section in SECTIONS}
    headings = [
        f"[{section}]"
        for section, schema in schemas.items()
        if name in schema.arguments or name in schema.options
    ]
    if headings:
        return f" It belongs under {' or '.join(headings)}."
    return format_suggestion(name, valid_names)


def _format_unknown_section(name: str) -> str:
    return (
        f"A recipe has no section [{name}].{format_suggestion(name, SECTIONS)} Its sections are "
        f"{format_items(SECTIONS)}. Options for reading the log go at the top, and an audit rule "
        "under [[check.NAME]]."
    )
