"""Cases, behaviour patterns, clusters and journey games for logs that have no case id.

Names load on first use, so that importing the package loads no heavy library.
``__init__.pyi`` lists them for editors and type checkers.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "core.errors": ("CaseNotionError", "CaseNotionWarning"),
    "core.hookspecs": ("Variant", "hookimpl"),
    "core.registry": ("list_variants", "register_plugin", "unregister_plugin"),
    "io.logs": ("read_log", "write_log"),
    "io.tables": ("read_table", "write_table"),
    "timestamps.parsing": ("parse_times",),
    "serialization.archive": ("read_model", "write_model"),
    "events.table": ("Events",),
    "samples.catalog": ("sample_log", "sample_links", "sample_tables"),
    "cases.correlation.tables": ("build_event_log",),
    "cases.api": ("segment", "discover_case_notion"),
    "cases.cuts": ("Cuts",),
    "cases.model": ("CaseNotion",),
    "cases.evaluation": ("evaluate_segmentation",),
    "cases.suggest.api": ("suggest_case_id", "insert_case_id"),
    "review.api": ("create_review",),
    "patterns.model": ("Patterns",),
    "patterns.api": ("discover_patterns", "insert_patterns"),
    "clusters.model": ("Clusters",),
    "clusters.api": ("discover_clusters", "insert_clusters"),
    "report.api": ("save_report",),
    "report.context": ("ReportContext",),
    "report.sections.elements": ("Section",),
    "recipes": ("read_recipe",),
    "checks.audit": ("Audit",),
    "checks.api": ("run_checks",),
    "checks.result": ("CheckResult",),
    "journeys.api": ("discover_game", "insert_game", "compare_games", "draft_actors"),
    "journeys.model": ("JourneyGame",),
    "funnels.api": ("discover_funnel",),
    "funnels.model": ("Funnel",),
    "tasks.api": ("discover_tasks", "insert_tasks"),
    "tasks.model": ("Tasks",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
