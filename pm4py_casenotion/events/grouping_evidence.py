"""Measures of how closely a grouping of events resembles cases.

Each measure is compared with a baseline in which activities are shuffled within groups. A column
therefore gains nothing from predicting the activity, as a role does, or from a high cardinality.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import FloatArray, IntArray
from pm4py_casenotion.core.sorting import argsort_events, gather_codes, mark_run_starts

_SAMPLE_SIZE = 20_000
_SHUFFLE_EVENT_BUDGET = 20_000
_MAX_SHUFFLE_COUNT = 30
_MIN_NORMALIZER = 1e-9


@dataclass(frozen=True)
class Evidence:
    """The measures of one grouping, each from 0 to 1."""

    order: float = 0.0
    """The share of the next activity's entropy that the order within groups removes."""
    starts: float = 0.0
    """How well the activity predicts that an event is the first of its group."""
    ends: float = 0.0
    """How well the activity predicts that an event is the last of its group."""
    filled: float = 0.0
    """The share of events that belong to a group."""
    start_agreement: float = 0.0
    """How often two groups begin with the same activity. Groups of several cases keep it."""

    @property
    def score(self) -> float:
        """A geometric mean, as coarse groups lose starts and ends, and fine groups lose order."""
        return self.filled * (self.order * ((self.starts + self.ends) / 2)) ** 0.5


def sample_groups(group: IntArray, size: int = _SAMPLE_SIZE) -> IntArray:
    """Return the ascending indices of about ``size`` events in randomly chosen whole groups."""
    indices = np.flatnonzero(group >= 0)
    if len(indices) <= size:
        return indices
    ranks = np.random.default_rng(0).permutation(group.max() + 1)[group[indices]]
    last_rank = np.cumsum(np.bincount(ranks)).searchsorted(size)
    return np.sort(np.append(indices[ranks < last_rank], indices[ranks == last_rank][:size]))


def estimate_evidence(group: IntArray, activity: IntArray) -> Evidence:
    """Return ``compute_evidence`` for a sample of whole groups."""
    indices = sample_groups(group)
    if not len(indices):
        return Evidence()
    evidence = compute_evidence(group[indices], activity[indices])
    return replace(evidence, filled=float((group >= 0).mean()))


def compute_evidence(group: IntArray, activity: IntArray) -> Evidence:
    """Return the evidence for the codes in ``group`` (-1 for none), each group in time order."""
    has_group = group >= 0
    filled = float(has_group.mean())
    if filled < 1:
        group, activity = group[has_group], activity[has_group]
    event_count = len(group)
    group_starts = mark_run_starts(np.sort(group))
    if group_starts.all():
        return Evidence(filled=filled)
    first_indices = np.flatnonzero(group_starts)
    last_indices = np.append(first_indices[1:], event_count) - 1

    rng = np.random.default_rng(0)
    grouped_activity = gather_codes(activity, argsort_events(group))
    observed = _measure_regularity(grouped_activity, first_indices, last_indices)
    shuffled = [
        _measure_regularity(_shuffle_in_groups(activity, group, rng), first_indices, last_indices)
        for _ in range(min(_MAX_SHUFFLE_COUNT, 1 + _SHUFFLE_EVENT_BUDGET // event_count))
    ]
    # The margin of one standard deviation offsets the sampling noise of small tables.
    baseline = np.mean(shuffled, axis=0) + np.std(shuffled, axis=0)
    boundary_counts = np.array([len(first_indices), event_count - len(first_indices)])
    total_bits = _compute_code_length(np.bincount(activity)) + _compute_code_length(boundary_counts)
    normalizer = np.maximum([total_bits, *(1 - baseline[1:])], _MIN_NORMALIZER)
    order, starts, ends, agreement = np.clip((observed - baseline) / normalizer, 0, 1).tolist()
    return Evidence(order, starts, ends, filled, agreement)


def _shuffle_in_groups(activity: IntArray, group: IntArray, rng: np.random.Generator) -> IntArray:
    """Return ``activity`` sorted by ``group``, in random order within each group.

    An event gets the same random key under any grouping, so similar groupings share their noise.
    """
    activity_bits = int(activity.max()).bit_length()
    group_shift = 63 - int(group.max()).bit_length()
    # The group, the random key and the activity are packed in one integer for a single sort.
    packed = rng.integers(1 << 63, size=len(group))
    packed >>= 63 - group_shift + activity_bits
    packed <<= activity_bits
    packed |= activity
    packed |= np.left_shift(group, group_shift, dtype=np.int64)
    packed.sort()
    packed &= (1 << activity_bits) - 1
    return packed


def _measure_regularity(
    activity: IntArray, first_indices: IntArray, last_indices: IntArray
) -> FloatArray:
    """Return the Markov log likelihood of ``activity``, its purities and its start agreement."""
    activity_counts = np.bincount(activity)
    label_count = len(activity_counts)
    successors = np.roll(activity, -1)
    successors[last_indices] = label_count
    steps = activity.astype(np.int64) * (label_count + 1) + successors
    is_dense = label_count**2 < 4 * len(steps)
    step_counts = np.bincount(steps if is_dense else pd.factorize(steps)[0])
    start_counts = np.bincount(activity[first_indices], minlength=label_count)
    end_counts = np.bincount(activity[last_indices], minlength=label_count)
    log_likelihood = (
        _compute_code_length(activity_counts)
        - _compute_code_length(step_counts)
        - _compute_code_length(start_counts)
    )
    # Purity: the share of starts (ends) among the other events with a start's (end's) activity.
    purities = [
        (counts * (counts - 1) / np.maximum(activity_counts - 1, 1)).sum() / len(first_indices)
        for counts in (start_counts, end_counts)
    ]
    agreement = (start_counts * (start_counts - 1.0)).sum() / len(first_indices) ** 2
    return np.array([log_likelihood, *purities, agreement])


def _compute_code_length(counts: IntArray) -> float:
    """Return the length in bits of an optimal code for symbols with these ``counts``."""
    counts = counts[counts > 0]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


def normalize_scores(scores: Sequence[float]) -> FloatArray:
    """Return weights that sum to 1, in which a score that is 15% lower counts half."""
    weights = (np.asarray(scores) + _MIN_NORMALIZER) ** 4
    return weights / weights.sum()


def measure_groups(group: IntArray, time: IntArray) -> dict[str, Any]:
    """Return the count, median length and median duration of the cases that ``group`` yields.

    An event with code -1 is a case of its own. ``time`` is in microseconds.
    """
    case = np.where(group < 0, -1 - np.arange(len(group)), group)
    sizes = pd.Series(time).groupby(case, sort=False).agg(["size", "min", "max"])
    return {
        "cases": len(sizes),
        "median_length": sizes["size"].median(),
        "median_duration": pd.Timedelta(microseconds=(sizes["max"] - sizes["min"]).median()),
    }
