"""Evidence on whether a key identifies each case, or is partial and shared by several."""

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.boundaries import mark_hubs, mark_start_events
from pm4py_casenotion.cases.correlation.columns import mark_first_events
from pm4py_casenotion.cases.correlation.notions import EncodedLog
from pm4py_casenotion.cases.correlation.search import RatedNotion
from pm4py_casenotion.core.arrays import IntArray

# An id also covers reopened cases, so it is split only if many of its groups hold several.
_MIN_RESTART_SHARE_OF_ID = 0.15
_MIN_RESTART_SHARE_OF_COMPOSITE = 0.08
_MIN_RESTART_SHARE_OF_MEASUREMENT = 0.002
_MIN_DECISIVE_EXAMPLE_COUNT = 10
_MAX_SHARED_GROUP_SHARE = 0.01
_MIN_START_SHARE = 0.2
_MIN_SINGLE_START_SHARE = 0.75
_MIN_HUB_SHARE = 0.02


def get_min_restart_share(log: EncodedLog, rated: RatedNotion, example_case: IntArray) -> float:
    """Return the share of cases that must follow another in their group for a key to be split."""
    group, key = rated.group, rated.notion.key
    example_groups = group[mark_first_events(example_case)]
    is_shared = np.isin(example_groups, group[(example_case < 0) & (group >= 0)])
    is_shared |= pd.Series(example_groups).duplicated(keep=False).to_numpy()
    if is_shared.sum() > _MIN_RESTART_SHARE_OF_ID * len(example_groups):
        return 0
    if log.columns[key[0]].is_measurement:
        return _MIN_RESTART_SHARE_OF_MEASUREMENT
    if len(example_groups) >= _MIN_DECISIVE_EXAMPLE_COUNT and not is_shared.any():
        return 1
    return _MIN_RESTART_SHARE_OF_ID if len(key) == 1 else _MIN_RESTART_SHARE_OF_COMPOSITE


def measure_restart_share(group: IntArray, activity: IntArray) -> float:
    """Return the share of the most specific start activity's events that do not begin a group.

    An extract that omits earlier events also begins with activities that recur within a case.
    """
    first_counts = np.bincount(activity, mark_first_events(group))
    is_start = first_counts >= _MIN_START_SHARE * first_counts.max()
    return float(1 - (first_counts[is_start] / np.bincount(activity, group >= 0)[is_start]).max())


def is_key_unique(group: IntArray, known_case: IntArray) -> bool:
    """Return whether hardly any known cases share a group."""
    case_groups = group[mark_first_events(known_case)]
    return 1 - len(np.unique(case_groups)) / len(case_groups) < _MAX_SHARED_GROUP_SHARE


def remove_key_hubs(group: IntArray, activity: IntArray) -> IntArray:
    """Return ``group`` with -1 for a very frequent value of a key whose other values are cases."""
    is_filled = group >= 0
    sizes = np.bincount(group[is_filled])
    start_counts = np.bincount(group[is_filled], mark_start_events(group, activity)[is_filled])
    if (start_counts[sizes > 0] <= 1).mean() < _MIN_SINGLE_START_SHARE:
        return group
    is_hub = mark_hubs(group, activity) & (sizes > _MIN_HUB_SHARE * len(group))
    return np.where(is_hub[group], -1, group)
