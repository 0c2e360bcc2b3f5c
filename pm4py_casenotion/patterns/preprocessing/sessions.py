"""The input of a pattern miner: events grouped into sessions, and their motif counts."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE, decode_labels
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.output import build_case_ids
from pm4py_casenotion.events.table import NO_CASE, NO_USER, Events
from pm4py_casenotion.patterns.preprocessing.motifs import (
    CASE_MARKERS,
    SESSION_MARKERS,
    AnyMotif,
    Steps,
    format_motif,
)

DEFAULT_MOTIF_COUNT = 36  # the paper's choice
MIN_USER_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Sessions(Events):
    """``Events`` sorted by session, whose streams are users and whose activities are actions.

    ``frame`` has the session id of each event in ``case:concept:name``.
    """

    session: IntArray
    """The session id of each event, in ascending order."""
    group: IntArray
    """The index into ``groups`` of each event, constant within a session."""
    groups: pd.Index
    """The values of ``group_key``, or one empty string if it is not set."""
    window: int = 3
    n_motifs: int | None = None
    """The option ``n_motifs``, if it was set."""
    are_cases: bool = False
    """Whether the sessions are parts of the log's cases, which have no login or logout."""

    @cached_property
    def starts(self) -> BoolArray:
        """True at each session's first event."""
        return mark_run_starts(self.session)

    @cached_property
    def steps(self) -> Steps:
        """The sessions with repeats collapsed, between login and logout markers."""
        markers = CASE_MARKERS if self.are_cases else SESSION_MARKERS
        return Steps.from_events(self.activity, self.starts, self.activities, markers)

    @cached_property
    def active_streams(self) -> IntArray:
        """The indices into ``streams`` of the users with at least one session."""
        return self.stream[self.first]

    @cached_property
    def session_users(self) -> IntArray:
        """The index into ``active_streams`` of each session's user."""
        return np.cumsum(self.first[self.starts]) - 1

    @cached_property
    def session_groups(self) -> IntArray:
        """The index into ``groups`` of each session."""
        return self.group[self.starts]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The sorted input, with session, action, time and user in the standard columns."""
        ids = decode_labels(build_case_ids(self, self.starts), np.cumsum(self.starts) - 1)
        return super().frame.assign(**{CASE: ids})

    @cached_property
    def users(self) -> pd.Index:
        """The user id of each stream: integers for an integer column, otherwise strings."""
        column = self.source[self.keys.stream]
        if pd.api.types.is_integer_dtype(column) and NO_USER not in self.streams:
            return pd.Index([int(label) for label in self.streams.tolist()], name=column.name)
        return self.streams.rename(column.name)

    def build_user_table(self, rows: IntArray | FloatArray, columns: Any) -> pd.DataFrame:
        """Index ``rows`` by active user, and add zeros for users whose events were all dropped."""
        is_user = ~self.streams.isin([NO_USER, NO_CASE])
        table = pd.DataFrame(rows, self.users[self.active_streams], columns, copy=False)
        return table.reindex(self.users[is_user].sort_values(), fill_value=0)

    def count_motifs_by_user(self, motifs: Sequence[AnyMotif]) -> pd.DataFrame:
        """Return the user-by-motif counts of ``motifs``."""
        counts = aggregate_rows(
            build_aggregation_matrix(self.session_users),
            self.steps.count_motifs(motifs).astype(np.int32),
        )
        return self.build_user_table(counts.toarray(), self.format_motifs(motifs))

    def select(self, selection: IntArray | BoolArray) -> Sessions:
        """Return the events in ``selection``, a mask or ascending indices."""
        event_fields = ("order", "stream", "activity", "timestamps", "session", "group")
        return replace(self, **{name: getattr(self, name)[selection] for name in event_fields})

    def select_users(self, selection: IntArray | BoolArray) -> Sessions:
        """Return the events of the users at ``selection`` in ``active_streams``."""
        return self.select(np.isin(self.stream, self.active_streams[selection]))

    def configure_motifs(self, window: int, n_motifs: int | None) -> Sessions:
        """Return a copy with ``window`` and ``n_motifs`` set, sharing the cached properties."""
        configured = copy.copy(self)
        vars(configured).update(window=window, n_motifs=n_motifs)
        return configured

    def format_motifs(self, motifs: Sequence[AnyMotif]) -> pd.Index:
        """Return the labels of ``motifs``, such as ``login > Quiz > Grades``."""
        labels = [format_motif(motif, self.steps.markers) for motif in motifs]
        return pd.Index(labels, dtype=TEXT_DTYPE, name="motif")

    def motif_counts(self, n_motifs: int | None = None) -> pd.DataFrame:
        """Return the user-by-motif counts of the ``n_motifs`` most frequent motifs.

        :param n_motifs: by default the option of ``discover_patterns``, or 36 if that is not set.
        """
        motifs = self.steps.find_frequent_motifs(
            self.window, n_motifs or self.n_motifs or DEFAULT_MOTIF_COUNT
        )
        counts = self.count_motifs_by_user(motifs)
        return counts[counts.index.isin(self.users[self.active_streams])]


def build_aggregation_matrix(
    output_rows: IntArray, row_count: int | None = None
) -> sparse.csr_array:
    """Return the 0/1 matrix that adds input row ``i`` to row ``output_rows[i]``."""
    if row_count is None:
        row_count = int(output_rows.max(initial=-1)) + 1
    input_count = len(output_rows)
    coordinates = (output_rows.astype(np.int32), np.arange(input_count, dtype=np.int32))
    ones = np.ones(input_count, dtype=np.float32)
    return sparse.csr_array((ones, coordinates), shape=(row_count, input_count))


def aggregate_rows(aggregation: sparse.csr_array, table: sparse.csr_array) -> sparse.csr_array:
    """Return ``aggregation @ table`` for a 0/1 matrix, leaving duplicates unsummed for speed."""
    rows = table[aggregation.indices]
    sparse_data = (rows.data, rows.indices, rows.indptr[aggregation.indptr])
    return sparse.csr_array(sparse_data, shape=(aggregation.shape[0], table.shape[1]))


def find_main_groups(session_groups: IntArray, output_rows: IntArray) -> IntArray:
    """Return the most frequent of ``session_groups`` for each value of ``output_rows``."""
    # Each (row, group) pair is packed into one 64-bit integer.
    pairs, session_counts = np.unique(
        output_rows.astype(np.int64) << 32 | session_groups, return_counts=True
    )
    pairs = pairs[np.lexsort([-session_counts, pairs >> 32])]
    return pairs[mark_run_starts(pairs >> 32)] & 0xFFFFFFFF
