"""Serialize a report's plan as a TOML recipe that reproduces the run."""

import datetime as dt
import json
import math
import numbers
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pm4py_casenotion.core.log_types import Log, is_path
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer
from pm4py_casenotion.report.plan import Plan
from pm4py_casenotion.report.pseudonymization import PERSON_OPTION_PATTERN

_NAMELESS_OPTIONS = ("timezone", "timestamp_format", "variant", "reader", "encoding", "skip")


def format_recipe(log: Log, plan: Plan, pseudonymizer: Pseudonymizer | None) -> str:
    """Return the recipe of `plan`. Paths are reduced to their base names."""
    log_path = Path(log) if is_path(log) else None
    tables = [("", {"log": log_path, **plan.log_options, "random_state": plan.random_state})]
    for analysis, options in plan.analysis_options.items():
        plain_options = {name: value for name, value in options.items() if name != "rules"}
        tables.append((f"[{analysis}]", plain_options))
        for check, rules in options.get("rules", {}).items():
            tables += [(f"[[{analysis}.{_format_key(check)}]]", rule) for rule in rules]
    report_options = {
        "title": plan.title,
        "skip": plan.skip or None,
        "pseudonym_key_file": "key.txt" if pseudonymizer else None,
        "readable_keys": list(plan.readable_keys) or None,
        "readable_labels": list(plan.readable_labels) or None,
        **plan.audit_keys,
        "sections": plan.section_options or None,
        "output": "report.html",
    }
    tables.append(("[report]", report_options))
    return "\n\n".join(_format_table(header, options, pseudonymizer) for header, options in tables)


def _format_table(
    header: str, options: Mapping[str, Any], pseudonymizer: Pseudonymizer | None
) -> str:
    lines = [
        _format_option(name, value, pseudonymizer)
        for name, value in options.items()
        if value is not None
    ]
    return "\n".join([header, *lines] if header else lines)


def _format_option(name: str, value: Any, pseudonymizer: Pseudonymizer | None) -> str:
    """Return a TOML assignment, or a comment if `value` is confidential or not serializable."""
    key = _format_key(name)
    is_schema = name.endswith("_key") or name in _NAMELESS_OPTIONS
    try:
        text = _format_value(value, None if is_schema else pseudonymizer)
    except TypeError:
        return f"# {key} was given from Python ({type(value).__name__})"
    if pseudonymizer and (
        (PERSON_OPTION_PATTERN.search(name) and not isinstance(value, bool))
        or pseudonymizer.find_leaks(text)
    ):
        return f"# {key} is withheld, because it may hold names"
    return f"{key} = {text}"


def _format_value(value: Any, pseudonymizer: Pseudonymizer | None) -> str:
    """Return `value` as a TOML literal. Raise `TypeError` if TOML cannot represent it."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and Path(value).is_file()):
        value = Path(value).name
    match value:
        case str() | dt.timedelta():
            text = pseudonymizer.pseudonymize_message(str(value)) if pseudonymizer else str(value)
            return json.dumps(text, ensure_ascii=False)
        case bool():
            return str(value).lower()
        case numbers.Real() if not math.isnan(value):
            return str(value)
        case dt.date() | dt.time():
            return value.isoformat()
        case Mapping():
            assignments = (
                f"{_format_value(str(key), pseudonymizer)} = "
                f"{_format_value('' if item is None else item, pseudonymizer)}"
                for key, item in value.items()
            )
            return f"{{ {', '.join(assignments)} }}"
        case list() | tuple() | set():
            items = sorted(value) if isinstance(value, set) else value
            return f"[{', '.join(_format_value(item, pseudonymizer) for item in items)}]"
    raise TypeError(f"TOML cannot represent a value of type {type(value).__name__}.")


def _format_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name)
