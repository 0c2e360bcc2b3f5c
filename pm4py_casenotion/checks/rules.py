"""Parse audit rules: the checks to run and their options."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.options import REQUIRED, to_list
from pm4py_casenotion.core.registry import (
    get_variant,
    get_variant_options,
    validate_variant_options,
)
from pm4py_casenotion.events.loading import LOG_OPTIONS
from pm4py_casenotion.io.compression import wrap_read_errors
from pm4py_casenotion.io.config_files import read_toml

type Rules = str | os.PathLike[str] | Mapping[str, Any]

AUDIT_OPTIONS = ("amount_key", "currency_key", "vendor_key", "allow_estimated_cases")
_FILE_OPTIONS = (*LOG_OPTIONS, *AUDIT_OPTIONS)
_HOST_OPTION_TYPES = {"where": (Mapping, "a table of columns and values"), "skip": (str, "text")}
_ACTIVITIES_HEADING = "activities"


@dataclass(frozen=True)
class Rule:
    """A named invocation of a check. ``options`` also holds ``where`` and ``skip``."""

    name: str
    check: Variant
    options: dict[str, Any]

    @property
    def check_options(self) -> dict[str, Any]:
        """The options that the check receives."""
        return _split_options(self.check, self.options)[0]

    @property
    def host_options(self) -> dict[str, Any]:
        """``where`` and ``skip``, unless the check declares an option of that name."""
        return _split_options(self.check, self.options)[1]


def read_rules(rules: Rules) -> tuple[list[Rule], dict[str, Any]]:
    """Return the rules and the top-level options of `rules`, a TOML path or a dict."""
    if isinstance(rules, Mapping):
        return _parse_rules(rules, Path())
    if not isinstance(rules, str | os.PathLike):
        raise CaseNotionError(f"`rules` must be a TOML path or a dict, got {type(rules).__name__}.")
    with wrap_read_errors(rules) as path:
        return _parse_rules(read_toml(path), path.parent)


def list_required_options(check: Variant) -> list[str]:
    """Return the options of `check` that have no default."""
    options = get_variant_options(check)
    return [name for name, option in options.items() if option.default is REQUIRED]


def _parse_rules(content: Mapping[str, Any], directory: Path) -> tuple[list[Rule], dict[str, Any]]:
    rules: list[Rule] = []
    file_options = {name: value for name, value in content.items() if name in _FILE_OPTIONS}
    activities = content.get(_ACTIVITIES_HEADING, {})
    if not isinstance(activities, Mapping):
        raise CaseNotionError(f"[{_ACTIVITIES_HEADING}] must be a table, got {activities!r}.")
    variables = {
        f"${name}": [label for label in to_list(labels) if label != ""]
        for name, labels in activities.items()
    }
    for heading, body in content.items():
        if heading in file_options or heading == _ACTIVITIES_HEADING:
            continue
        tables = body if isinstance(body, list | tuple) else [body]
        if not all(isinstance(table, Mapping) for table in tables):
            raise CaseNotionError(
                f"{heading!r} is neither a check's [heading] nor an option for reading the log."
                f"{format_suggestion(heading, _FILE_OPTIONS)}"
            )
        check = get_variant("checks", heading)
        for number, table in enumerate(tables, 1):
            options = dict(table)
            name = str(options.pop("name", heading if len(tables) == 1 else f"{heading} {number}"))
            if any(rule.name == name for rule in rules):
                raise CaseNotionError(f"`name` must be unique, but two rules are named {name!r}.")
            rules.append(Rule(name, check, _parse_options(check, options, variables, directory)))
    _reject_misplaced_options(activities, _ACTIVITIES_HEADING)
    if not rules:
        raise CaseNotionError("`rules` contains no rule. Add a [heading] with a check's name.")
    return rules, file_options


def _parse_options(
    check: Variant, table: dict[str, Any], variables: Mapping[str, list[Any]], directory: Path
) -> dict[str, Any]:
    """Return the validated options of a rule, with `variables` expanded and paths resolved."""
    declared = get_variant_options(check)
    _reject_misplaced_options(table.keys() - declared.keys(), check.name)
    options, host_options = _split_options(check, _expand_variables(table, variables))
    for name, value in host_options.items():
        expected_type, description = _HOST_OPTION_TYPES[name]
        if not isinstance(value, expected_type):
            raise CaseNotionError(f"{name}={value!r} in [{check.name}] must be {description}.")
    # An empty list would select nothing, or raise, for an option that defaults to "*".
    wildcard_options = [name for name, option in declared.items() if option.default == "*"]
    for name in [*list_required_options(check), *wildcard_options]:
        if options.get(name) == [] and table[name] != []:
            host_options.setdefault(
                "skip", f"No activity is mapped to {format_items(to_list(table[name]))}."
            )
    options = validate_variant_options(check, options, ["name", *_HOST_OPTION_TYPES])
    for name, value in options.items():
        is_path = isinstance(value, str) and "path" in declared[name].kinds
        if is_path and (directory / value).exists():
            options[name] = str(directory / value)
    return options | host_options


def _reject_misplaced_options(names: Iterable[str], heading: str) -> None:
    if misplaced_options := sorted(set(names).intersection(_FILE_OPTIONS)):
        raise CaseNotionError(
            f"Move {format_items(misplaced_options)} out of [{heading}]: options for "
            "reading the log go at the top, above every heading."
        )


def _split_options(
    check: Variant, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    host_names = _HOST_OPTION_TYPES.keys() - get_variant_options(check).keys()
    return (
        {name: value for name, value in options.items() if name not in host_names},
        {name: value for name, value in options.items() if name in host_names},
    )


def _expand_variables(value: Any, variables: Mapping[str, list[Any]]) -> Any:
    """Replace each string in `value` that is a key of `variables` with its activities."""
    if isinstance(value, Mapping):
        return {key: _expand_variables(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [
            label
            for item in value
            for label in (variables.get(item, [item]) if isinstance(item, str) else [item])
        ]
    if isinstance(value, str) and value in variables:
        return variables[value][0] if len(variables[value]) == 1 else variables[value]
    return value
