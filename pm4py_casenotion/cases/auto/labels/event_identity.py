"""Identification of events by their values, which survives a new export of the log."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.events.table import Events

IDENTITY_COLUMNS = ("stream", "time", "activity", "occurrence")
_SPREADSHEET_RESOLUTIONS = (60_000_000, 1_000_000, 1_000)  # microseconds


def describe_events(events: Events, indices: IntArray) -> pd.DataFrame:
    """Return the ``IDENTITY_COLUMNS`` of events. ``occurrence`` numbers otherwise equal ones."""
    simultaneous = np.flatnonzero(np.isin(events.time, events.time[indices]))
    table = pd.DataFrame(
        {
            "stream": decode_labels(events.streams, events.stream[simultaneous]),
            "time": events.time[simultaneous],
            "activity": decode_labels(events.activities, events.activity[simultaneous]),
        },
        index=simultaneous,
    )
    table["occurrence"] = table.groupby(list(table.columns)).cumcount()
    return table.loc[indices]


def locate_events(descriptions: pd.DataFrame, events: Events) -> IntArray:
    """Return the index of each described event, or -1 where there is none or more than one."""
    keys = [key for key in IDENTITY_COLUMNS if key in descriptions]
    present = describe_events(events, np.flatnonzero(np.isin(events.time, descriptions["time"])))
    present = present[keys].drop_duplicates(keep=False).rename_axis("index").reset_index()
    return descriptions[keys].merge(present, how="left")["index"].fillna(-1).to_numpy(np.int64)


def locate_rounded_excerpt(excerpt: pd.DataFrame, events: Events) -> IntArray:
    """Return the indices of consecutive events with rounded times; -1 unless one run matches."""
    time, size = excerpt["time"].to_numpy(), len(excerpt)
    resolution = next((value for value in _SPREADSHEET_RESOLUTIONS if not (time % value).any()), 1)
    offsets = np.flatnonzero(
        abs(events.time[: max(len(events) - size + 1, 0)] - time[0]) < resolution
    )
    runs = offsets[:, None] + np.arange(size)
    matches = abs(events.time[runs] - time) < resolution
    matches &= events.activity[runs] == events.activities.get_indexer(excerpt["activity"])
    if "stream" in excerpt:
        matches &= events.stream[runs] == events.streams.get_indexer(excerpt["stream"])
    runs = runs[matches.all(axis=1)]
    return runs[0] if len(runs) == 1 else np.full(size, -1)
