"""Resolve a report's recipe and arguments into a plan, before any analysis runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pm4py_casenotion.checks.rules import read_rules
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.options import to_list, validate_option_names
from pm4py_casenotion.core.registry import get_variants
from pm4py_casenotion.events.loading import LOG_OPTIONS, drop_unset_options
from pm4py_casenotion.recipes import COMPARISON_OPTIONS, Recipe

ANALYSES = ("segment", "funnel", "tasks", "patterns", "clusters", "game", "check")
COLUMN_OPTIONS = ("activity_key", "user_key", "case_id_key", "object_key", "group_key", "role_key",
                  "related_keys", "vendor_key")  # fmt: skip
"""The options that name a column of ids or labels."""
_AUDIT_KEYS = ("amount_key", "currency_key", "vendor_key")
_SHORTCUT_ANALYSES = {
    "goal": "funnel",
    "success": "game",
    "failure": "game",
    "actors": "game",
    "object_key": "clusters",
    "rules": "check",
}
_INHERITED_KEYS = ("activity_key", "timestamp_key")
_PER_ANALYSIS_KEYS = (*_INHERITED_KEYS, "user_key", "case_id_key")
_REPORT_ONLY_OPTIONS = {"segment": ("by",), "patterns": ("outcomes",), "game": COMPARISON_OPTIONS}


@dataclass(frozen=True)
class Plan:
    """The resolved options of a report."""

    log_options: dict[str, Any]
    """The options for reading the log, shared by all analyses."""
    analysis_options: dict[str, dict[str, Any]]
    """The options of each requested analysis. Other analyses run if the log supports them."""
    skip: list[str]
    random_state: int
    title: str | None = None
    pseudonym_key: str | None = None
    readable_keys: tuple[str, ...] = ()
    readable_labels: tuple[str, ...] = ()
    goal: tuple[str, ...] = ()
    audit_keys: dict[str, Any] = field(default_factory=dict)
    """The amount, currency and vendor columns, which all sections share."""
    section_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The options of plugins' sections, by section name."""

    def get_option_values(self, *names: str) -> list[str]:
        """Return the string values that any analysis has for the options `names`."""
        strings = []
        for options in (self.log_options, self.audit_keys, *self.analysis_options.values()):
            for value in map(options.get, names):
                items = value if isinstance(value, list | tuple) else [value]
                strings += [item for item in items if isinstance(item, str)]
        return strings


def build_plan(recipe: Recipe, arguments: Mapping[str, Any]) -> Plan:
    """Merge `recipe` with the `arguments` of `save_report`, which take precedence."""
    options = recipe.settings("report") | drop_unset_options(arguments)
    skip = to_list(options.get("skip", ()))
    section_names = list(get_variants("report_sections"))
    if not {*skip} <= {*ANALYSES, *section_names}:
        valid_names = format_items(dict.fromkeys([*ANALYSES, *section_names]), 30)
        raise CaseNotionError(f"skip={skip!r} must be among {valid_names}.")
    validate_option_names(options.get("sections", {}), section_names, "`sections`")
    analysis_options = {
        name: _read_recipe_options(recipe, name) for name in ANALYSES if name in recipe.sections
    }
    for shortcut, name in _SHORTCUT_ANALYSES.items():
        if shortcut in options:
            analysis_options.setdefault(name, {})[shortcut] = options[shortcut]
    for name in options.keys() & ANALYSES:
        analysis_options.setdefault(name, {}).update(drop_unset_options(options[name]))
    if options.get("resegment"):
        analysis_options.setdefault("segment", {})
    goal = to_list(analysis_options.get("funnel", {}).get("goal", ()))
    # A clusters key applies to the whole report, because other sections show the same names.
    clusters_pseudonym_key = analysis_options.get("clusters", {}).pop("pseudonym_key", None)
    analysis_options = {
        name: analysis_options[name] for name in ANALYSES if name in analysis_options.keys() - skip
    }
    for name, verb_options in analysis_options.items():
        if name != "segment" and "model" in verb_options:
            raise CaseNotionError(
                f"A report fits its {name} to the log, so {name} cannot take a model. Remove "
                f"`model` or skip {name!r}. To report on a stored model, pass it as `log`."
            )
    shared_options = {name: value for name, value in options.items() if name in LOG_OPTIONS}
    if "rules" in analysis_options.get("check", {}):
        analysis_options["check"] = _expand_rules(analysis_options["check"], shared_options)
    check_options = analysis_options.get("check", {})
    # A flag or argument of the report takes precedence over the rules file.
    audit_keys = {name: options.get(name, check_options.pop(name, None)) for name in _AUDIT_KEYS}
    return Plan(
        _merge_log_options(shared_options, analysis_options),
        analysis_options,
        skip,
        options.get("random_state", 0),
        options.get("title"),
        options.get("pseudonym_key", clusters_pseudonym_key),
        tuple(to_list(options.get("readable_keys", ()))),
        tuple(to_list(options.get("readable_labels", ()))),
        tuple(goal),
        audit_keys,
        dict(options.get("sections", {})),
    )


def nest_analysis_options(
    recipe: Recipe, arguments: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `arguments` and `options`, with each option of an analysis in that analysis's dict.

    The messages of an analysis name its options, so `save_report` accepts them as they are.
    """
    result = {**arguments, **{name: options[name] for name in options if name in LOG_OPTIONS}}
    if not (unnested_names := [name for name in options if name not in LOG_OPTIONS]):
        return result
    schemas = {
        analysis: recipe.build_schema(analysis, dict(result[analysis] or {}).get)
        for analysis in ANALYSES
    }
    requested = build_plan(recipe, result).analysis_options
    for name in unnested_names:
        owners = [analysis for analysis, schema in schemas.items() if name in schema.options]
        if not owners:
            other_names = [option for schema in schemas.values() for option in schema.options]
            validate_option_names([name], [*arguments, *LOG_OPTIONS], "save_report", other_names)
        candidates = [analysis for analysis in owners if analysis in requested] or owners
        if len(candidates) > 1:
            alternatives = " or ".join(f"{analysis}={{{name!r}: ...}}" for analysis in candidates)
            raise CaseNotionError(
                f"Several analyses have the option {name!r}. Pass {alternatives}."
            )
        result[candidates[0]] = {**(result[candidates[0]] or {}), name: options[name]}
    return result


def _read_recipe_options(recipe: Recipe, name: str) -> dict[str, Any]:
    """Return the options that `recipe` sets in its section `name`, without top-level ones."""
    settings, options = recipe.settings(name), recipe.options(name)
    options |= {key: settings[key] for key in _REPORT_ONLY_OPTIONS.get(name, ()) if key in settings}
    inherited_names = {*recipe.shared} - {*recipe.sections[name]}
    return {key: value for key, value in options.items() if key not in inherited_names}


def _expand_rules(
    verb_options: dict[str, Any], shared_options: Mapping[str, Any]
) -> dict[str, Any]:
    """Replace `rules` with its parsed tables, and add the log options that it sets."""
    rules, log_options = read_rules(verb_options["rules"])
    tables: dict[str, list[dict[str, Any]]] = {}
    for rule in rules:
        tables.setdefault(rule.check.name, []).append({"name": rule.name, **rule.options})
    unset_options = {
        name: value for name, value in log_options.items() if name not in shared_options
    }
    return {**unset_options, **verb_options, "rules": tables}


def _merge_log_options(
    shared_options: dict[str, Any], analysis_options: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """Move log options from `analysis_options` to `shared_options`, except for column keys."""
    for verb_options in analysis_options.values():
        for name in [name for name in verb_options if name in LOG_OPTIONS]:
            if name in _INHERITED_KEYS:
                shared_options.setdefault(name, verb_options[name])
            elif name not in _PER_ANALYSIS_KEYS:
                value = verb_options.pop(name)
                if shared_options.setdefault(name, value) != value:
                    raise CaseNotionError(
                        f"A report reads its log once, and {name} has two values: "
                        f"{shared_options[name]!r} and {value!r}. Set it once, at the top of "
                        "the recipe."
                    )
    return shared_options
