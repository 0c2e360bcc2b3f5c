"""The cases of a log as activity sequences: its own cases, or else those of ``segment``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.api import find_cases
from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.estimation import get_case_estimates
from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.column_resolution import FrameProfile, resolve_case_column
from pm4py_casenotion.events.loading import load_events, load_frame
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.table import Events


@dataclass(frozen=True, eq=False)
class Traces:
    """Events in contiguous cases.

    :param starts: true at the first event of each case.
    :param segmentation: the segmenter's result, if the log had no cases.
    """

    events: Events
    starts: BoolArray
    segmentation: Cases | None = None

    def __len__(self) -> int:
        return len(self.first_indices)

    @cached_property
    def case(self) -> IntArray:
        """The case index of each event."""
        return np.cumsum(self.starts) - 1

    @cached_property
    def first_indices(self) -> IntArray:
        """The index of each case's first event."""
        return np.flatnonzero(self.starts)

    @cached_property
    def last_indices(self) -> IntArray:
        """The index of each case's last event."""
        return np.append(self.first_indices[1:], len(self.starts)) - 1

    @cached_property
    def is_first_occurrence(self) -> BoolArray:
        """True at the first event of each activity within its case."""
        keys = self.case * len(self.events.activities) + self.events.activity
        return ~pd.Index(keys).duplicated()

    def select(self, is_selected: BoolArray) -> Traces:
        """Return the events at ``is_selected``, which must be a prefix of each case."""
        if is_selected.all():
            return self
        return replace(
            self, events=self.events.select(is_selected), starts=self.starts[is_selected]
        )

    def select_owned(self) -> Traces:
        """Return the cases without the events that lack a user or a case id."""
        return self.select(~self.events.unowned)

    def mark_cases(self, is_marked: BoolArray) -> BoolArray:
        """Return whether each case has an event at which ``is_marked`` is true."""
        return np.bincount(self.case[is_marked], minlength=len(self)) > 0

    def count_earlier(self, is_marked: BoolArray) -> IntArray:
        """Return, for each event, the number of earlier events of its case at ``is_marked``."""
        counts = np.cumsum(is_marked) - is_marked
        return counts - counts[self.first_indices][self.case]

    def describe_origin(self) -> list[str]:
        """Return a note if the cases are estimated, and an empty list if they are recorded."""
        if self.segmentation is not None:
            return [
                "The log has no case id, so it was first segmented into "
                f"{format_count(len(self), 'case')}. They are estimates, as is every figure here."
            ]
        if get_case_estimates(self.events) is not None:
            return ["The cases were estimated by segmentation, and so is every figure here."]
        return []

    def build_log(self, columns: Mapping[str, Any]) -> OutputLog:
        """Return the log with its case ids and ``columns``, which are in event order."""
        if self.segmentation is None:
            return build_log_with_columns(self.events, columns)
        log = build_segmented_log(self.segmentation)
        return replace(log, added_columns={**log.added_columns, **columns})


def load_traces(log: Log, log_options: Mapping[str, Any], random_state: int = 0) -> Traces:
    """Return the cases of ``log``, from the default segmenter if it has no case id."""
    frame, options = load_frame(log, log_options)
    profile, case_id_key = FrameProfile(frame), options.get("case_id_key")
    case_column = resolve_case_column(profile, case_id_key)
    # A single trace is how XES stores a log without cases.
    if case_column and (case_id_key or profile.has_multiple_values(case_column)):
        events = load_events(frame, "case", **options)
        return Traces(events, events.first)
    cases = find_cases(frame, random_state=random_state, **options)[1]
    return Traces(cases.events, cases.starts, cases)
