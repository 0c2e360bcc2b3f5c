"""Partition of a log into the two groups or periods of a comparison."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.preprocessing.outcomes import get_last_by_case, to_labels


def split_by_column(events: Events, by: str, groups: Sequence[str] | None) -> dict[str, BoolArray]:
    """Return an event mask for each of two ``groups``, from each case's last value in ``by``."""
    codes, labels = events.encode_column(by, option="by")
    case_codes = get_last_by_case(events, codes, codes >= 0, -1)
    names = to_labels(groups) or labels[np.unique(case_codes[case_codes >= 0])].tolist()
    if len(names) != 2 or names[0] == names[1] or not set(names) <= set(labels):
        raise CaseNotionError(
            f"Two groups are needed, and the column by={by!r} has "
            f"{format_items(labels) or 'no values'}. Select two values with the option groups."
        )
    return {f"{by} = {name}": (case_codes == labels.get_loc(name))[events.stream] for name in names}


def split_by_date(events: Events, split_at: str | dt.date) -> dict[str, BoolArray]:
    """Return event masks for the cases that start before ``split_at`` and for the others."""
    date_format = "ISO8601" if isinstance(split_at, str) else None
    try:
        boundary = pd.Timestamp(pd.to_datetime(split_at, format=date_format))
    except ValueError, TypeError:
        raise CaseNotionError(f"split_at={split_at!r} is not a date like 2024-07-01.") from None
    start_times = events.get_comparable_times(boundary)[events.first]
    is_before = (start_times < boundary)[np.cumsum(events.first) - 1]
    if is_before.all() or not is_before.any():
        raise CaseNotionError(
            f"split_at={split_at!r} leaves one period empty: the journeys start between "
            f"{start_times.min():%Y-%m-%d} and {start_times.max():%Y-%m-%d}."
        )
    return {f"begun before {split_at}": is_before, f"begun from {split_at}": ~is_before}
