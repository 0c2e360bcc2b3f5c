"""Group cases into tasks: over-cluster, merge the groups with a common core, and reassign.

The core of a group is the set of activities, directly-follows pairs and final activity that nearly
all its cases have. A detour that rejoins the path vanishes from the core when groups merge, while
a branch with a different ending remains, so tasks follow what a case aims at.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.cases.traces import Traces
from pm4py_casenotion.clusters.variants import lrnet
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.tasks.classifier import (
    NO_TASK,
    TaskClassifier,
    Transitions,
    count_transitions,
    sum_rows_by_label,
)

_MAX_SAMPLE_CASES, _MIN_SAMPLE_CASES, _MAX_SAMPLE_EVENTS = 4000, 300, 150_000
_MAX_FEATURE_COUNT = 800
_MAX_NETWORK_NODES, _NEIGHBOR_COUNT = 600, 6
_MIN_SEED_SHARE = 0.004
_MIN_TASK_CASES = 3
_MAX_ROUNDS, _MAX_REASSIGNMENTS = 6, 4
_ENDING_WEIGHT = 2.5
_MIN_CORE_SIMILARITY = 0.55
# Groups that share a long sequence are one task with two endings, even at a lower similarity.
_MIN_LONG_CORE_SIMILARITY, _MIN_LONG_CORE_OVERLAP = 0.33, 4.0
# Squared distances between presence probabilities: one exclusive activity or pair contributes 1.
_MIN_TASK_DISTANCE, _MAX_PREFIX_DISTANCE = 1.75, 0.5
# A larger group that stops where another continues is a task, and a smaller one is its drop-out.
_MAX_DROP_OUT_RATIO, _MIN_DROP_OUT_SIMILARITY = 0.35, 0.25


@dataclass(frozen=True, eq=False)
class _Features:
    """A binary case-by-feature matrix, with each feature's weight and each case's ending."""

    matrix: sparse.csr_array
    weights: FloatArray
    is_ending: BoolArray
    endings: IntArray


def fit_classifier(
    traces: Traces, task_count: int | None, min_share: float, random_state: int
) -> TaskClassifier:
    """Find the tasks in a sample of ``traces``. ``discover_tasks`` documents the options."""
    sample = _sample_cases(traces, random_state)
    transitions = count_transitions(sample)
    features = _build_features(sample, transitions)
    labels = _find_seed_groups(features, random_state)
    min_size = max(min_share * len(sample), _MIN_TASK_CASES)
    for _ in range(_MAX_ROUNDS):
        group_count = labels.max() + 1
        labels = _merge_groups(features, labels, min_size, task_count)
        labels = _reassign_cases(transitions, labels, min_size, task_count)
        if labels.max() + 1 == group_count:
            break
    return TaskClassifier.from_labels(transitions, labels)


def _sample_cases(traces: Traces, random_state: int) -> Traces:
    affordable_count = _MAX_SAMPLE_EVENTS * len(traces) // len(traces.events)
    count = np.clip(affordable_count, _MIN_SAMPLE_CASES, _MAX_SAMPLE_CASES)
    is_sampled = np.random.default_rng(random_state).permutation(len(traces)) < count
    return traces.select(is_sampled[traces.case])


def _find_endings(traces: Traces) -> tuple[IntArray, FloatArray]:
    """Return the activity of each case that the log places closest to the end of cases.

    The last event would often be a stray click or a return to a hub such as the home page.
    The second array rates each activity from 0 (anywhere in a case) to 1 (always last).
    """
    activity, activity_count = traces.events.activity, len(traces.events.activities)
    is_last = ~pd.Index(traces.case * activity_count + activity).duplicated(keep="last")
    remaining_counts = (traces.last_indices[traces.case] - np.arange(len(activity)))[is_last]
    sums = np.bincount(activity[is_last], remaining_counts**2.0, activity_count)
    distances = sums / np.maximum(np.bincount(activity[is_last], minlength=activity_count), 1)
    order = np.argsort(distances, kind="stable")
    endings = order[np.minimum.reduceat(np.argsort(order)[activity], traces.first_indices)]
    return endings, np.maximum(1 - distances / max(np.mean(remaining_counts**2.0), 1), 0)


def _build_features(traces: Traces, transitions: Transitions) -> _Features:
    shape = case_count, activity_count = len(traces), len(transitions.activities)
    sources, targets = transitions.sources, transitions.targets
    endings, finality = _find_endings(traces)
    is_inner = (sources != targets) & (np.maximum(sources, targets) < activity_count)
    blocks = [
        sparse.csr_array((np.ones(case_count), (np.arange(case_count), endings)), shape),
        sparse.csr_array((np.ones(len(traces.case)), (traces.case, traces.events.activity)), shape),
        transitions.counts[:, np.flatnonzero(is_inner)],
    ]
    matrix = (sparse.hstack(blocks, format="csr") > 0).astype(float)
    shares = matrix.sum(axis=0) / case_count
    columns = np.argsort(-shares, kind="stable")[: min(_MAX_FEATURE_COUNT, (shares > 0).sum())]
    is_ending = columns < activity_count
    # A feature that every case has, such as logging in, is no evidence of a common task.
    weights = 1 - shares[columns]
    weights[is_ending] *= _ENDING_WEIGHT * finality[columns[is_ending]]
    return _Features(matrix[:, columns], np.sqrt(weights), is_ending, endings)


def _find_seed_groups(features: _Features, random_state: int) -> IntArray:
    """Return small, homogeneous groups: frequent variants, and LRNet communities by ending."""
    matrix = features.matrix
    matrix.sort_indices()
    keys = [row.tobytes() for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    variants = pd.factorize(np.array(keys, dtype=object))[0]
    _, first_cases, sizes = np.unique(variants, return_index=True, return_counts=True)
    points = matrix[first_cases].multiply(features.weights).toarray()
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    nodes = np.argsort(-sizes, kind="stable")[:_MAX_NETWORK_NODES]
    communities: IntArray = np.zeros(len(nodes), dtype=np.int64)
    if len(nodes) > 1:
        communities = lrnet(
            pd.DataFrame(points[nodes]), max_neighbours=_NEIGHBOR_COUNT, random_state=random_state
        ).labels
    labels = communities[(points @ points[nodes].T).argmax(axis=1)][variants].astype(np.int64)
    min_size = max(_MIN_SEED_SHARE * len(labels), _MIN_TASK_CASES)
    for key in (features.endings, variants):
        parts = pd.factorize(labels * (key.max() + 1) + key)[0]
        is_large = np.bincount(parts)[parts] >= min_size
        labels = pd.factorize(np.where(is_large, parts + labels.max() + 1, labels))[0]
    return labels


def _merge_groups(
    features: _Features, labels: IntArray, min_size: float, task_count: int | None
) -> IntArray:
    """Merge the most similar groups, until all are distinct or ``task_count`` large ones remain."""
    sums, sizes = sum_rows_by_label(features.matrix, labels), np.bincount(labels[labels != NO_TASK])
    profiles = sums / sizes[:, None]
    paths, cores = profiles[:, ~features.is_ending], profiles * features.weights
    parents, groups = np.arange(len(sizes)), np.arange(len(sizes))
    overlap = cores @ cores.T
    # The part of the row's profile that the column's lacks. It is near 0 for a prefix.
    excess = np.array([(np.maximum(path - paths, 0) ** 2).sum(axis=1) for path in paths])
    while len(groups) > 1:
        block = np.ix_(groups, groups)
        norms = np.maximum(np.sqrt(overlap[groups, groups]), 1e-9)
        similarity = overlap[block] / np.outer(norms, norms)
        is_long = overlap[block] >= _MIN_LONG_CORE_OVERLAP
        is_drop_out = (excess[block] < _MAX_PREFIX_DISTANCE) & (
            sizes[groups, None] < _MAX_DROP_OUT_RATIO * sizes[groups]
        )
        is_mergeable = (
            (similarity >= np.where(is_long, _MIN_LONG_CORE_SIMILARITY, _MIN_CORE_SIMILARITY))
            | (excess[block] + excess[block].T < _MIN_TASK_DISTANCE)
            | (is_drop_out & (similarity >= _MIN_DROP_OUT_SIMILARITY))
        )
        is_small = sizes[groups] < min_size
        # Groups of one task merge first. Then each small group joins the most similar one.
        priority = np.where(is_mergeable, 2, is_small[:, None] & (similarity > 0))
        scores = similarity + 2 * priority
        np.fill_diagonal(scores, -1)
        pair = list(np.unravel_index(scores.argmax(), scores.shape))
        is_required = priority[*pair] > 0
        if task_count is not None:
            has_excess_tasks = (~is_small).sum() > task_count
            is_required = has_excess_tasks or (is_required and is_small[pair].any())
        if not is_required:
            break
        source, target = groups[pair]
        sums[target] += sums[source]
        sizes[target] += sizes[source]
        parents[parents == source], groups = target, groups[groups != source]
        profile = sums[target] / sizes[target]
        paths[target] = profile[~features.is_ending]
        cores[target] = profile * features.weights
        overlap[target] = overlap[:, target] = cores @ cores[target]
        differences = paths[target] - paths[groups]
        excess[target, groups] = (np.maximum(differences, 0) ** 2).sum(axis=1)
        excess[groups, target] = (np.minimum(differences, 0) ** 2).sum(axis=1)
    return np.append(np.searchsorted(groups, parents), NO_TASK)[labels]


def _reassign_cases(
    transitions: Transitions, labels: IntArray, min_size: float, task_count: int | None
) -> IntArray:
    """Dissolve the groups below ``min_size``, and move each case to its most probable group."""
    for _ in range(_MAX_REASSIGNMENTS):
        sizes = np.bincount(labels[labels != NO_TASK])
        kept_count = task_count or max(int((sizes >= min_size).sum()), 1)
        kept_groups = np.argsort(-sizes, kind="stable")[: min(kept_count, (sizes > 0).sum())]
        previous_labels = pd.Index(kept_groups).get_indexer(labels)
        labels = TaskClassifier.from_labels(transitions, previous_labels).predict_tasks(transitions)
        if labels.max() == NO_TASK:  # the groups differ in no step
            return np.zeros_like(labels)
        if np.array_equal(labels, previous_labels):
            break
    return pd.Index(np.unique(labels[labels != NO_TASK])).get_indexer(labels)
