"""Detection of batch jobs and other technical users, by name or by schedule."""

import fnmatch
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import Calendar, ObjectAggregator
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.core.sorting import mark_run_starts

# "Job" and "Bot" are also personal names, so they only count alone or as a suffix.
_SYSTEM_NAME_PATTERN = (
    r"(?:^|[^a-z])(?:(?:wf|sap)?batch|system|svc|cron|daemon|robot|rpa|rfc|ddic|scheduler|"
    r"interface|automation|automatic|service[ _-]?account)(?:user|job)?(?:[^a-z]|$)|"
    r"^(?:job|bot|sys|auto|api)[ _-]?\d*$|[_\[-]bot\]?$|^sap\*$"
)
_MIN_SCHEDULED_DAYS, _MIN_SCHEDULED_SHARE, _SCHEDULE_WINDOW_MINUTES = 20, 0.9, 5
_MAX_SCHEDULED_OBJECT_SHARE = 0.2
"""If more of the users keep to a schedule, the timestamps are rounded or planned."""


def match_system_names(names: pd.Index, patterns: Sequence[str] | None = None) -> BoolArray:
    """Return the mask of ``names`` that match the wildcard ``patterns``, or else look technical.

    >>> match_system_names(pd.Index(["WF-BATCH", "batch_07", "Job de Bot", "Batchelor"])).tolist()
    [True, True, False, False]
    """
    expression = re.compile(
        _SYSTEM_NAME_PATTERN
        if patterns is None
        else "|".join(
            ["(?!)", *(f"^{fnmatch.translate(text.lower())}" for text in to_list(patterns))]
        )
    )
    return np.array([bool(expression.search(str(name).lower())) for name in names.tolist()], bool)


def mark_scheduled_objects(aggregator: ObjectAggregator, calendar: Calendar) -> BoolArray:
    """Return the mask of objects that almost always act in the same few minutes of the hour.

    The hour is ignored, because it shifts with daylight saving time. Each minute counts once per
    day, so that one mass transaction is no schedule.
    """
    has_time = ~calendar.is_date_only
    is_eligible = aggregator.count_distinct(calendar.days, has_time) >= _MIN_SCHEDULED_DAYS
    keys = (aggregator.object_indices * 60 + calendar.minutes) << 32 | calendar.days
    keys = np.sort(keys[has_time & is_eligible[aggregator.object_indices]])
    counts = np.bincount(keys[mark_run_starts(keys)] >> 32, minlength=len(is_eligible) * 60)
    counts = counts.reshape(-1, 60)[is_eligible]
    windows = sum(np.roll(counts, shift, axis=1) for shift in range(_SCHEDULE_WINDOW_MINUTES))
    is_scheduled = np.zeros_like(is_eligible)
    is_scheduled[is_eligible] = np.max(windows, axis=1) > _MIN_SCHEDULED_SHARE * counts.sum(axis=1)
    return is_scheduled & (is_scheduled.sum() <= _MAX_SCHEDULED_OBJECT_SHARE * len(counts))
