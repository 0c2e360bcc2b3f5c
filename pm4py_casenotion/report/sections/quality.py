"""The report section on the quality of the data."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section

TITLE = "Data quality"
_MIN_MATERIAL_SHARE = 0.01
_LISTED_ACTIVITY_COUNT = 8


def build_section(context: ReportContext) -> Section | None:
    """Count the identical rows, stray dates and missing users of the log."""
    if (quality := context.data_quality) is None or context.cases is None:
        return None
    events, row_count = context.cases.events, quality.row_count
    duplicate_count = int(quality.duplicates.sum())
    missing_count = 0 if quality.missing_users is None else int(quality.missing_users.sum())
    stray_times = events.local_time[quality.is_stray]
    faults = []
    if duplicate_count:
        faults.append(
            f"{format_count(duplicate_count, 'row')} "
            f"({format_percent(duplicate_count / row_count)}) "
            f"{'repeats' if duplicate_count == 1 else 'repeat'} another row exactly"
        )
    if missing_count:
        faults.append(
            f"{format_count(missing_count, 'event')} ({format_percent(missing_count / row_count)}) "
            f"{'names' if missing_count == 1 else 'name'} no user"
        )
    if len(stray_times):
        faults.append(_describe_stray_times(stray_times, *quality.period))
    section = Section(
        TITLE, "Faults in the export. No row was corrected or removed because of them."
    )
    if faults:
        listed = " and ".join(filter(None, [", ".join(faults[:-1]), faults[-1]]))
        is_material = max(duplicate_count, missing_count) >= _MIN_MATERIAL_SHARE * row_count
        priority = 72 if is_material else 45 if len(stray_times) else 25
        section.add_finding(f"Check the export: {listed}.", priority)
    else:
        section.findings.append("The log has no identical rows and no stray dates.")
    rows = [
        (
            "Identical rows",
            duplicate_count,
            "Counts of events, steps and findings may be too high.",
        ),
        ("Stray dates", len(stray_times), "Their cases seem to take longer than they did."),
    ]
    if quality.missing_users is not None:
        rows.append(("No user", missing_count, "Nothing can be said about who did this work."))
    if (excluded_count := row_count - len(events)) > 0:
        effect = "Not counted as events: no time, a start row, a web asset or a crawler."
        rows.append(("Other rows", excluded_count, effect))
    if events.keys.case_id and events.keys.stream == events.keys.case_id:
        rows.append(("No case", int(events.unowned.sum()), "These events are on no path."))
    tied_count = np.count_nonzero(
        (np.diff(events.time) == 0) & (np.diff(events.activity) != 0) & ~context.cases.starts[1:]
    )
    rows.append(
        ("Two steps at the same time", int(tied_count), "Their order is that of the export.")
    )
    table = pd.DataFrame(rows, columns=["fault", "events", "effect"])
    table = table.assign(
        share=table["events"] / row_count, effect=table["effect"].where(table["events"] > 0)
    )
    headings = {"fault": "Checked for", "events": "Events", "share": "Share%", "effect": "Effect"}
    section.add_table("The checks", table, headings)
    for title, counts in (
        ("Identical rows by activity", quality.duplicates),
        ("Events without a user", quality.missing_users),
    ):
        if counts is not None:
            top = (
                counts.head(_LISTED_ACTIVITY_COUNT)
                .rename_axis("Activity")
                .reset_index(name="Events")
            )
            if pseudonymizer := context.pseudonymizer:
                column = events.keys.activity
                top["Activity"] = [
                    pseudonymizer.pseudonymize_label(label, column) for label in top["Activity"]
                ]
            section.add_table(title, top, total_row_count=len(counts), is_narrow=True)
    stray_activities = events.activities[events.activity[quality.is_stray]]
    strays = pd.DataFrame({"Year": stray_times.year.astype(str), "Activity": stray_activities})
    section.add_table("Stray dates", strays.value_counts().sort_index().reset_index(name="Events"))
    section.add_method_note(
        "Rows are identical if all columns of the export are equal; a column that was not exported "
        "may tell them apart. A date is stray if it lies further from the period of the central "
        "98% of events than half that period's length, and over 30 days. A placeholder such as "
        "NONE counts as no user."
    )
    section.method_notes += events.notes
    return section


def format_period(start: pd.Timestamp, end: pd.Timestamp) -> str:
    """Return the dates of `start` and `end`, once if they are equal."""
    return " to ".join(dict.fromkeys(map(_format_date, (start, end))))


def _format_date(time: pd.Timestamp) -> str:
    return f"{time.day} {time.month_name()} {time.year}"


def _describe_stray_times(times: pd.DatetimeIndex, start: pd.Timestamp, end: pd.Timestamp) -> str:
    extremes = [f"as early as {_format_date(times.min())}"] * (times.min() < start)
    extremes += [f"as late as {_format_date(times.max())}"] * (times.max() > end)
    return (
        f"{format_count(len(times), 'event')} {'is' if len(times) == 1 else 'are'} dated far from "
        f"the rest ({' and '.join(extremes)})"
    )
