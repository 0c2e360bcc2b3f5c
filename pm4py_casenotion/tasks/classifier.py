"""A mixture of Markov chains, one per task, that assigns a task to each case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.cases.traces import Traces
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.serialization.codec import register_record

NO_TASK = -1
# Pseudo-counts: transitions back off to the task's activity frequencies, and those to the log's.
_TRANSITION_PRIOR, _ACTIVITY_PRIOR = 2.0, 1.0
_MAX_SPECIFIC_RATE_RATIO = 0.4


@dataclass(frozen=True, eq=False)
class Transitions:
    """The directly-follows counts of each case.

    :param sources: the first activity code of each pair; ``len(activities)`` is the case start.
    :param targets: the second activity code of each pair; ``len(activities)`` is the case end.
    :param counts: a case-by-pair matrix.
    """

    activities: pd.Index
    sources: IntArray
    targets: IntArray
    counts: sparse.csr_array

    @cached_property
    def presence(self) -> sparse.csr_array:
        """Whether each case has each pair. Repetition shows a user's habit more than the task."""
        presence = self.counts.copy()
        presence.sum_duplicates()
        presence.data[:] = (self.sources != self.targets)[presence.indices]
        presence.eliminate_zeros()
        return presence


def sum_rows_by_label(matrix: sparse.csr_array, labels: IntArray) -> FloatArray:
    """Return the dense sum of the rows of ``matrix`` for each non-negative value of ``labels``."""
    rows = np.flatnonzero(labels != NO_TASK)
    shape = (labels.max() + 1, len(labels))
    return (sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), shape) @ matrix).toarray()


def count_transitions(traces: Traces) -> Transitions:
    """Return the directly-follows counts of ``traces``, including case starts and ends."""
    activities = traces.events.activities
    boundary = len(activities)
    targets = np.insert(traces.events.activity.astype(np.int64), traces.last_indices + 1, boundary)
    pair_codes, pairs = pd.factorize(np.roll(targets, 1) * (boundary + 1) + targets, sort=True)
    offsets = np.append(traces.first_indices + np.arange(len(traces)), len(targets))
    counts = sparse.csr_array((np.ones(len(targets)), pair_codes, offsets))
    return Transitions(activities, pairs // (boundary + 1), pairs % (boundary + 1), counts)


@register_record("tasks.classifier")
@dataclass(frozen=True, eq=False)
class TaskClassifier:
    """The sufficient statistics of the mixture. ``Transitions`` describes the pairs.

    :param counts: a task-by-pair matrix of numbers of cases.
    """

    activities: pd.Index
    sources: IntArray
    targets: IntArray
    counts: FloatArray

    @classmethod
    def from_labels(cls, transitions: Transitions, labels: IntArray) -> TaskClassifier:
        """Estimate one chain for each non-negative value of ``labels``."""
        counts = sum_rows_by_label(transitions.presence, labels)
        return cls(transitions.activities, transitions.sources, transitions.targets, counts)

    def predict_tasks(self, transitions: Transitions) -> IntArray:
        """Return each case's most probable task.

        A case gets ``NO_TASK`` if it has only unknown steps or steps that all tasks take, such as
        opening the home page.
        """
        boundary = len(self.activities)
        unknown = boundary + 1
        codes = np.append(self.activities.get_indexer(transitions.activities), boundary)
        codes[codes < 0] = unknown
        sources, targets = codes[transitions.sources], codes[transitions.targets]
        totals = np.array([np.bincount(self.targets, row, unknown + 1) for row in self.counts])
        frequencies = totals + _ACTIVITY_PRIOR * totals.sum(axis=0) / totals.sum()
        frequencies /= frequencies.sum(axis=1, keepdims=True)
        pair_indices = pd.Index(self.sources * (unknown + 1) + self.targets).get_indexer(
            sources * (unknown + 1) + targets
        )
        counts = np.where(pair_indices >= 0, self.counts[:, pair_indices], 0)
        departures = np.array([np.bincount(self.sources, row, unknown + 1) for row in self.counts])
        probabilities = (counts + _TRANSITION_PRIOR * frequencies[:, targets]) / (
            departures[:, sources] + _TRANSITION_PRIOR
        )
        is_known = totals.any(axis=0)[targets]
        scores = transitions.presence @ np.log(np.where(is_known, probabilities, 1)).T
        labels = (scores + np.log(totals[:, boundary])).argmax(axis=1)
        is_evidence = is_known & (targets != boundary)
        if len(totals) > 1:
            is_specific_pair = _is_specific(counts, totals[:, boundary]) & (sources != boundary)
            is_evidence &= _is_specific(totals, totals[:, boundary])[targets] | is_specific_pair
        return np.where(transitions.presence @ is_evidence, labels, NO_TASK)


def _is_specific(counts: FloatArray, case_counts: FloatArray) -> BoolArray:
    """Return whether each column of ``counts`` is rare in a quarter of the tasks, its rows."""
    low_rates = np.quantile(counts / case_counts[:, None], 0.25, axis=0, method="lower")
    return low_rates < _MAX_SPECIFIC_RATE_RATIO * counts.sum(axis=0) / case_counts.sum()
