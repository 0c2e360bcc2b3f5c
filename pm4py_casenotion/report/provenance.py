"""Provenance of a report: its input, seed and software versions."""

import hashlib
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from pm4py_casenotion import __version__
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.hookspecs import PROJECT
from pm4py_casenotion.core.log_types import Log, is_file_input, is_path
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.core.registry import list_variants
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.plan import Plan

_LIBRARIES = ("numpy", "pandas", "scipy", "pyarrow", "networkx", "igraph", "matplotlib", "pm4py")


def describe_provenance(log: Log, plan: Plan, context: ReportContext) -> dict[str, str]:
    """Return the labeled properties of the run, for the report's last section."""
    if context.cases is None:
        properties = _describe_models(context.models)
    else:
        properties = _describe_input(log, context.pseudonymizer)
        properties |= _describe_events(context.cases.events) | {"Seed": str(plan.random_state)}
    if context.pseudonymizer:
        columns = ", ".join(f"'{name}'" for name in context.pseudonymizer.label_columns)
        properties["Pseudonyms"] = (
            "Names and ids are replaced with a secret key, which is not in this file. Times and "
            f"amounts are real. So are the values of {columns}, but for words that may be names."
        )
    return properties | _describe_versions()


def _describe_models(models: Mapping[str, Any]) -> dict[str, str]:
    seeds = ", ".join(
        f"{name} {getattr(model, 'settings', model).random_state}"
        for name, model in models.items()
        if name in ("segment", "patterns", "clusters", "game")
    )
    return {"Input": "Models that were made earlier", "Seed": seeds or "none"}


def _describe_input(log: Log, pseudonymizer: Pseudonymizer | None) -> dict[str, str]:
    if not is_file_input(log):
        return {"Input": f"A log in memory ({type(log).__name__})"}
    if not is_path(log) or not (path := Path(log).expanduser()).is_file():
        return {"Input": ", ".join(format_file_name(path, pseudonymizer) for path in to_list(log))}
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "Input": f"{format_file_name(log, pseudonymizer)} ({path.stat().st_size:,} bytes)",
        "SHA-256": digest,
    }


def _describe_events(events: Events) -> dict[str, str]:
    keys = events.keys
    log_timezone = events.timestamps.tz if events.offsets is None else "local time, as written"
    timezone = events.time_options.get("timezone") or log_timezone
    roles = {"activity": keys.activity, "time": keys.timestamp, "case": keys.case_id}
    roles["user"] = keys.stream if keys.stream != keys.case_id else None
    start, end = events.local_time.min(), events.local_time.max()
    return {
        "Events": f"{len(events):,}, of {format_count(len(events.activities), 'activity')}",
        "Period": f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({timezone})",
        "Columns": ", ".join(f"{role}: '{key}'" for role, key in roles.items() if key),
    }


def _describe_versions() -> dict[str, str]:
    versions = [f"{PROJECT} {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {metadata.version(name)}" for name in _LIBRARIES]
    properties = {"Versions": ", ".join(versions)}
    entry_points = metadata.entry_points(group=PROJECT)
    plugin_versions = {entry.name: entry.dist.version for entry in entry_points if entry.dist}
    if plugins := sorted(set(list_variants()["plugin"]) - {"built in"}):
        properties["Plugins"] = ", ".join(
            f"{name} {plugin_versions.get(name, '(no version)')}" for name in plugins
        )
    return properties


def format_file_name(path: str | os.PathLike[str], pseudonymizer: Pseudonymizer | None) -> str:
    """Return the base name of `path`. Its directories may be confidential."""
    name = Path(path).name
    return pseudonymizer.pseudonymize_label(name) if pseudonymizer else name


def format_own_text(properties: Mapping[str, str]) -> str:
    """Return the time zone and software names in `properties`, which a surname can equal."""
    return " ".join(properties.get(name, "") for name in ("Period", "Versions"))
