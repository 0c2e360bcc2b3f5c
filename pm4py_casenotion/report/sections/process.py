"""The report section on the process map, waiting times and rework."""

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.plotting.performance_map import plot_performance_map
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.cases import select_owned_cases
from pm4py_casenotion.report.sections.elements import Section, spell_out_units

TITLE = "Process"
_LISTED_STEP_COUNT = 10


def build_section(context: ReportContext) -> Section | None:
    """Draw the process map with waiting times and deviations, and rank the waits."""
    cases, quality = context.cases, context.data_quality
    if cases is None or quality is None or "case_id_key" not in context.log_options:
        return None
    section = Section(TITLE, "How cases really flow, and where they wait.", depends_on_cases=True)
    waits = _compute_waits(cases, quality.is_stray)
    if len(waits):
        top = waits.iloc[0]
        median = spell_out_units(format_duration(top["median"].total_seconds()))
        step = (
            f"between one '{top['source']}' and the next"
            if top["source"] == top["target"]
            else f"between '{top['source']}' and '{top['target']}'"
        )
        section.add_finding(
            f"Cases wait most {step}: {format_percent(top['share'])} of all waiting time. "
            f"This wait occurs {format_count(top['count'], 'time')} and typically takes "
            f"{median}.",
            70,
        )
    else:
        section.findings.append("No time passes between the steps of a case.")
    longest_wait = waits[["source", "target"]].head(1).to_numpy().ravel().tolist()
    deviations = _count_deviations(context)
    section.add_plot(
        plot_performance_map, select_owned_cases(cases), context.goal, deviations, longest_wait
    )
    section.add_table(
        "Where the time goes",
        waits.head(_LISTED_STEP_COUNT),
        {
            "source": "After",
            "target": "Until",
            "count": "Times",
            "median": "Typical wait",
            "slow": "1 in 10 waits over",
            "share": "Share of waiting time%",
        },
        "The steps that directly follow each other, ranked by their total wait.",
    )
    section.add_method_note(
        "A wait is the time between consecutive events of a case, and the typical wait is its "
        "median. The table omits waits that begin or end at a stray date."
    )
    return section


def _compute_waits(cases: Cases, is_stray: BoolArray) -> pd.DataFrame:
    """Return the directly-follows pairs with the highest total waiting time."""
    events, activity_count = cases.events, len(cases.events.activities)
    is_counted = ~(cases.starts[1:] | is_stray[1:] | is_stray[:-1])
    microseconds = (events.start_time[1:] - events.end_time[:-1])[is_counted].clip(min=0)
    pair_codes, pairs = pd.factorize(
        (events.activity[:-1].astype(np.int64) * activity_count + events.activity[1:])[is_counted]
    )
    totals = np.bincount(pair_codes, microseconds)
    rows = []
    for code in np.argsort(-totals, kind="stable")[
        : min(_LISTED_STEP_COUNT, np.count_nonzero(totals))
    ]:
        values = microseconds[pair_codes == code]
        source, target = events.activities[list(divmod(pairs[code], activity_count))]
        median, slow = pd.to_timedelta(np.quantile(values, [0.5, 0.9]).astype(np.int64), unit="us")
        rows.append((source, target, len(values), median, slow, totals[code] / totals.sum()))
    return pd.DataFrame(rows, columns=["source", "target", "count", "median", "slow", "share"])


def _count_deviations(context: ReportContext) -> dict[str, int]:
    """Return the number of audit findings at each activity, as the map names it."""
    if (audit := context.models.get("check")) is None or context.cases is None:
        return {}
    # A skipped step has no event, so a conformance finding names it in `step`.
    activities = audit.table["activity"]
    if "step" in audit.table:
        steps = audit.table["step"].dropna()
        steps = steps[steps != ""]
        activities = pd.concat([activities.drop(steps.index), steps])
    counts = activities.value_counts()
    if pseudonymizer := context.pseudonymizer:
        column = context.cases.events.keys.activity
        counts = counts.rename(lambda label: pseudonymizer.pseudonymize_label(str(label), column))
    return {str(label): int(count) for label, count in counts.items() if count}
