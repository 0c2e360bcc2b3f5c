"""Normalization of motif counts by the group mean or by each user's volume."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.patterns.preprocessing.motifs import (
    POSITION_CLASS_COUNT,
    AnyMotif,
    count_classes,
    get_window,
)
from pm4py_casenotion.patterns.preprocessing.sessions import (
    Sessions,
    aggregate_rows,
    build_aggregation_matrix,
    find_main_groups,
)
from pm4py_casenotion.serialization.codec import register_record

ROOT_OFFSET = 0.375  # Anscombe's offset, which stabilizes the variance of the root of a count
_LONG_SESSION_QUANTILE = 0.95
_PRIOR_WEIGHT = 0.2  # in units of the mean user's count
_BLOCK_ROW_COUNT = 20_000
_MAX_DENSE_COLUMN_COUNT = 200


class _Measure(ABC):
    """A mapping from sessions to normalized motif counts.

    ``output_rows`` gives the row of each session in the result: a user, or a user and period.
    """

    def compute_values(self, sessions: Sessions, output_rows: IntArray) -> FloatArray:
        """Return the normalized counts, of shape (rows, motifs)."""
        return np.vstack(list(self._iter_blocks(sessions, output_rows)))

    def compute_scores(
        self, sessions: Sessions, output_rows: IntArray, weights: FloatArray
    ) -> FloatArray:
        """Return the normalized counts times ``weights``, in blocks to limit memory use."""
        return np.vstack([block @ weights for block in self._iter_blocks(sessions, output_rows)])

    @abstractmethod
    def _iter_blocks(self, sessions: Sessions, output_rows: IntArray) -> Iterator[FloatArray]: ...


@register_record("patterns.raw_counts")
@dataclass(frozen=True, eq=False)
class RawCounts(_Measure):
    """The paper's measure: counts minus the mean of the user's group."""

    motifs: list[AnyMotif]
    groups: list[str]
    means: FloatArray
    """Mean counts, of shape (groups, motifs)."""

    @classmethod
    def from_sessions(cls, sessions: Sessions, motifs: list[AnyMotif]) -> RawCounts:
        """Estimate the group means of ``motifs`` from ``sessions``."""
        main_groups = find_main_groups(sessions.session_groups, sessions.session_users)
        membership = build_aggregation_matrix(main_groups, len(sessions.groups))
        aggregation = membership @ build_aggregation_matrix(sessions.session_users)
        totals = (aggregation @ sessions.steps.count_motifs(motifs)).toarray()
        group_sizes = np.maximum(membership.sum(axis=1), 1).astype(float)
        return cls(motifs, sessions.groups.tolist(), totals / group_sizes[:, None])

    def select_motifs(self, motif_indices: IntArray) -> RawCounts:
        """Return the measure restricted to ``motif_indices``."""
        return replace(
            self,
            motifs=[self.motifs[index] for index in motif_indices],
            means=self.means[:, motif_indices],
        )

    def _iter_blocks(self, sessions: Sessions, output_rows: IntArray) -> Iterator[FloatArray]:
        log_means = RawCounts.from_sessions(sessions, self.motifs).means
        means = _merge_group_parameters(sessions.groups, log_means, self.groups, self.means)
        counts = build_aggregation_matrix(output_rows) @ sessions.steps.count_motifs(self.motifs)
        group_indices = find_main_groups(sessions.session_groups, output_rows)
        for rows in _iter_row_slices(len(group_indices)):
            yield counts[rows].toarray() - means[group_indices[rows]]


@register_record("patterns.residuals")
@dataclass(frozen=True, eq=False)
class Residuals(_Measure):
    """Counts minus their expectation given the number, length and group of the sessions.

    The probability that a window is a motif depends on its group and its position class, so
    neither the number nor the length of a user's sessions affects the residual. For a flexible
    motif, the rate per step depends on the group and the class of the session's length.
    """

    motifs: list[AnyMotif]
    groups: list[str]
    probabilities: FloatArray
    """The probability of each motif, of shape (groups, classes, motifs)."""
    mean_counts: FloatArray
    """The mean count of each motif per user."""
    max_session_length: float
    """A longer session is weighted by ``max_session_length / length``."""

    @classmethod
    def from_sessions(
        cls, sessions: Sessions, motifs: list[AnyMotif], tables: SessionTables
    ) -> Residuals:
        """Estimate the measure from ``tables``, the counts of ``motifs`` in ``sessions``."""
        mean_counts = tables.counts.sum(axis=0).astype(float) / len(sessions.active_streams)
        return cls(
            motifs,
            sessions.groups.tolist(),
            tables.probabilities,
            mean_counts,
            tables.max_session_length,
        )

    def select_motifs(self, motif_indices: IntArray) -> Residuals:
        """Return the measure restricted to ``motif_indices``."""
        motifs = [self.motifs[index] for index in motif_indices]
        return replace(
            self,
            motifs=motifs,
            probabilities=self.probabilities[:, : count_classes(motifs), motif_indices],
            mean_counts=self.mean_counts[motif_indices],
        )

    def _iter_blocks(self, sessions: Sessions, output_rows: IntArray) -> Iterator[FloatArray]:
        """Yield the relative excess of each motif, shrunk toward 0 for low expected counts."""
        tables = SessionTables.from_sessions(sessions, self.motifs, self.max_session_length)
        probabilities = _merge_group_parameters(
            sessions.groups, tables.probabilities, self.groups, self.probabilities
        )
        aggregation = build_aggregation_matrix(output_rows)
        for rows in _iter_row_slices(aggregation.shape[0]):
            observed, expected = tables.compute_observed_and_expected(
                aggregation[rows], probabilities
            )
            denominator = expected + _PRIOR_WEIGHT * self.mean_counts + 1
            yield (observed - expected) * np.sqrt(self.mean_counts + ROOT_OFFSET) / denominator


@dataclass(frozen=True, eq=False)
class SessionTables:
    """Motif and window counts per session, with long sessions down-weighted."""

    counts: sparse.csr_array
    """Motif counts, of shape (sessions, motifs)."""
    window_counts: sparse.csr_array
    """Window counts, of shape (sessions, groups * classes)."""
    probabilities: FloatArray
    """The probability of each motif, of shape (groups, classes, motifs)."""
    max_session_length: float

    @classmethod
    def from_sessions(
        cls,
        sessions: Sessions,
        motifs: Sequence[AnyMotif],
        max_session_length: float | None = None,
        session_mask: BoolArray | None = None,
    ) -> SessionTables:
        """Count ``motifs`` in ``sessions``.

        :param max_session_length: longer sessions are down-weighted; by default the longest 5%.
        :param session_mask: the sessions to count. The other rows are zero.
        """
        steps, motif_count = sessions.steps, len(motifs)
        if max_session_length is None:
            max_session_length = float(np.quantile(steps.lengths, _LONG_SESSION_QUANTILE))
        weights = np.minimum(1, max_session_length / steps.lengths).astype(np.float32)
        if session_mask is not None:
            weights *= session_mask
        # A stratum is a combination of a group and a position or length class.
        class_count = count_classes(motifs)
        stratum_count = len(sessions.groups) * class_count
        group_offsets = sessions.session_groups * np.int32(class_count)

        parts: list[tuple[IntArray, IntArray, FloatArray]] = []
        if window := get_window(motifs):
            class_counts = steps.count_windows(window)
            rows, classes = (indices.astype(np.int32) for indices in np.nonzero(class_counts))
            parts.append((rows, classes, class_counts[rows, classes]))
        if class_count > POSITION_CLASS_COUNT:
            rows = np.arange(len(weights), dtype=np.int32)
            parts.append((rows, steps.length_classes, steps.lengths.astype(np.float32)))
        rows, classes, exposures = map(np.concatenate, zip(*parts, strict=True))
        window_counts = sparse.csr_array(
            (exposures * weights[rows], (rows, group_offsets[rows] + classes)),
            shape=(len(weights), stratum_count),
        )
        window_totals = np.bincount(window_counts.indices, window_counts.data, stratum_count)

        match_rows, match_motifs, match_classes = steps.find_occurrences(motifs)
        counts = sparse.csr_array(
            (weights[match_rows], (match_rows, match_motifs)), shape=(len(weights), motif_count)
        )
        strata = (group_offsets[match_rows] + match_classes).astype(np.int64)
        motif_totals = np.bincount(
            strata * motif_count + match_motifs, weights[match_rows], stratum_count * motif_count
        ).reshape(stratum_count, motif_count)
        probabilities = motif_totals / np.maximum(window_totals, 1e-12)[:, None]
        probabilities = probabilities.reshape(-1, class_count, motif_count)
        return cls(counts, window_counts, probabilities, max_session_length)

    def compute_observed_and_expected(
        self, aggregation: sparse.csr_array, probabilities: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the observed and expected motif counts for each row of ``aggregation``."""
        window_counts = aggregate_rows(aggregation, self.window_counts)
        if window_counts.shape[1] <= _MAX_DENSE_COLUMN_COUNT:
            window_counts = window_counts.toarray()
        else:
            window_counts.sum_duplicates()
        observed = aggregate_rows(aggregation, self.counts).toarray()
        return observed, window_counts @ probabilities.reshape(-1, probabilities.shape[-1])


def _iter_row_slices(row_count: int) -> Iterator[slice]:
    for start in range(0, row_count, _BLOCK_ROW_COUNT):
        yield slice(start, min(start + _BLOCK_ROW_COUNT, row_count))


def _merge_group_parameters(
    log_groups: Iterable[str],
    log_parameters: FloatArray,
    model_groups: list[str],
    model_parameters: FloatArray,
) -> FloatArray:
    """Return the model's parameters for each of ``log_groups``, or the log's for a new group."""
    model_rows = {group: row for row, group in enumerate(model_groups)}
    return np.array(
        [
            model_parameters[model_rows[name]] if name in model_rows else log_parameters[index]
            for index, name in enumerate(log_groups)
        ]
    )
