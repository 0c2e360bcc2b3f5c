"""Measure a report's size, and its rendering time relative to its analyses, on a million events.

Run `python -m benchmarks.report`. The exit status is 1 if a target is missed.
"""

import time
import warnings
from typing import Any

import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion.report.analyses import run_analyses
from pm4py_casenotion.report.document import build_document
from pm4py_casenotion.report.plan import build_plan

EVENT_COUNT = 1_000_000
MAX_MEGABYTES = 10


def measure_report(log: pd.DataFrame, **options: Any) -> dict[str, float]:
    """Return the size of the report on `log`, and the CPU seconds to analyze and render it."""
    plan = build_plan(cn.read_recipe({}), options)
    start = time.process_time()
    context = run_analyses(log, plan)
    analysis_seconds = time.process_time() - start
    page = build_document(log, plan, context).render_html()
    rendering_seconds = time.process_time() - start - analysis_seconds
    return {
        "events": len(log),
        "plots": page.count("<figure>"),
        "MB": len(page.encode()) / 1e6,
        "analyses s": analysis_seconds,
        "drawing s": rendering_seconds,
        "drawing/analyses": rendering_seconds / analysis_seconds,
    }


def main() -> int:
    warnings.simplefilter("ignore", cn.CaseNotionWarning)
    clicks = cn.sample_log("clicks", events=EVENT_COUNT, random_state=7).drop(columns="true_case")
    actors = dict.fromkeys(clicks["screen"].unique(), "user") | {"booking_confirmed": "provider"}
    game = {"success": "booking_confirmed", "actors": actors, "abandoned_after": "1h"}
    scenarios = {
        "no options": {},
        "with a goal": {"goal": "booking_confirmed"},
        "with a game": {"game": {**game, "cut_at_outcome": True}},
        "with pseudonyms": {"pseudonym_key": "benchmark"},
    }
    rows = {name: measure_report(clicks, **options) for name, options in scenarios.items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string(float_format="{:.2f}".format))
    return int((table["MB"] >= MAX_MEGABYTES).any() or (table["drawing/analyses"] >= 1).any())


if __name__ == "__main__":
    raise SystemExit(main())
