"""The text summary of a table of tasks."""

from collections.abc import Sequence

import pandas as pd

from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.tasks.description import OTHER_TASK, PATH_SEPARATOR

_MAX_NAMED_TASKS, _MAX_PATH_STEPS = 4, 8
_MIN_DROP_OUTS = 5
_MIN_REPORTED_OTHER_SHARE = 0.1


def list_findings(table: pd.DataFrame) -> list[str]:
    """Return sentences on the main tasks and, if any loses cases, on the one that loses most."""
    tasks = table.drop(OTHER_TASK, errors="ignore")
    shares = [
        f"'{name}' ({format_percent(share)})"
        for name, share in tasks["share"].head(_MAX_NAMED_TASKS).items()
    ]
    case_count = format_count(table["cases"].sum(), "case")
    if len(tasks) == 1:
        findings = [f"The {case_count} are one kind of task, which leads to '{tasks.index[0]}'."]
    else:
        verb = "the most common lead to" if len(tasks) > len(shares) else "they lead to"
        other_share = table["share"].get(OTHER_TASK, 0)
        other_text = ""
        if other_share >= _MIN_REPORTED_OTHER_SHARE:
            other_text = f", while {format_percent(other_share)} of the cases show no task"
        findings = [
            f"Users attempt {len(tasks)} kinds of task in {case_count}; {verb} "
            f"{', '.join(shares[:-1])} and {shares[-1]}{other_text}."
        ]
    for name, row in tasks.sort_values("drop_outs", ascending=False, kind="stable").iterrows():
        # A case that stops off the typical path may have reached another valid ending.
        is_on_path = row["drop_out_after"] in row["typical_path"].split(PATH_SEPARATOR)[:-1]
        if is_on_path and row["drop_outs"] >= _MIN_DROP_OUTS:
            findings.append(
                f"In the task '{name}', {format_percent(1 - row['completion_rate'])} of "
                f"{row['cases']:,} cases are left unfinished, most often after "
                f"'{row['drop_out_after']}'."
            )
            break
    return findings


def format_path(path: str) -> str:
    """Return ``path`` with the middle of a long one elided."""
    steps, half = path.split(PATH_SEPARATOR), _MAX_PATH_STEPS // 2
    if len(steps) > _MAX_PATH_STEPS + 1:
        steps[half:-half] = [f"({len(steps) - 2 * half} more)"]
    return PATH_SEPARATOR.join(steps)


def format_summary(table: pd.DataFrame, notes: Sequence[str]) -> str:
    """Return the findings, two lines for each task, and ``notes``."""
    lines = [*list_findings(table), ""]
    for name, row in table.iterrows():
        facts = [f"{format_count(row['cases'], 'case')} ({format_percent(row['share'])})"]
        if name != OTHER_TASK:
            facts.append(
                f"{format_percent(row['completion_rate'])} complete "
                f"({row['completion_low']:.0%} to {row['completion_high']:.0%})"
            )
        if row.get("goal_rate"):
            facts.append(f"{format_percent(row['goal_rate'])} reach the goal")
        facts.append(f"median {format_duration(row['median_duration'].total_seconds())}")
        lines += [f"{name}: {', '.join(facts)}", f"    {format_path(row['typical_path'])}"]
    return "\n".join([*lines, "", *notes]).rstrip()
