"""Features of whole segmentations: their support, and the regularity of the resulting cases."""

from collections.abc import Sequence

import numpy as np

from pm4py_casenotion.cases.auto.boundaries import BoundaryPrediction
from pm4py_casenotion.cases.auto.candidates.proposals import PROPOSAL_KINDS, Proposal
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.log_odds import logit, sigmoid
from pm4py_casenotion.cases.auto.steps import Side, Steps
from pm4py_casenotion.cases.rule_based import DEFAULT_TIMEOUT_SECONDS
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_AVERAGED_FEATURES = (
    "gap_rank",
    "gap_over_10_minutes",
    "gap_over_3_hours",
    "long_component_posterior",
    "gap_under_near_max",
    "is_repeat",
    "start_keyword",
    "end_keyword",
    "start_strong_keyword",
    "end_strong_keyword",
)
_CONTRASTED_FEATURES = (
    "pair_association",
    "spanning_repeats_16",
    "start_1_edge_lift",
    "end_1_edge_lift",
)
_LOG_FEATURES = (
    "stream_count",
    "step_count",
    "activity_count",
    "component_separation",
    "zero_gap_share",
)


def compute_proposal_features(
    proposals: Sequence[Proposal],
    steps: Steps,
    static_features: Features,
    hints: Hints,
    prediction: BoundaryPrediction,
) -> Features:
    """Return features with one entry per proposal, or one number for the log."""
    cuts = np.array([proposal.cuts for proposal in proposals])
    cut_counts = cuts.sum(axis=1)
    probability = sigmoid(prediction.log_odds)
    targets = _collect_reference_cuts(steps, static_features, hints) | {"network": probability}
    averaged = {name: static_features[name] for name in _AVERAGED_FEATURES}
    averaged |= {
        name: static_features[name] - static_features[name].mean() for name in _CONTRASTED_FEATURES
    }
    averaged["log_odds"] = prediction.log_odds.clip(-6, 6)
    columns = np.array([*targets.values(), *averaged.values()], dtype=np.float32)
    sums = dict(zip([*targets, *averaged], columns @ cuts.T.astype(np.float32), strict=True))

    features: Features = {f"mean_{name}": sums[name] / cut_counts.clip(1) for name in averaged}
    for name, target in targets.items():
        features[f"{name}_precision"] = sums[name] / cut_counts.clip(1) * np.any(target)
        features[f"{name}_recall"] = sums[name] / (target.sum() + 0.1)
    expected_f1 = 2 * sums["network"] / (cut_counts + probability.sum() + 1e-3)
    kinds = np.array([proposal.kind for proposal in proposals])
    rows, indices = np.nonzero(cuts)
    features |= {
        "expected_f1": expected_f1,
        "expected_f1_log_odds": logit(expected_f1, 0.01),
        "expected_f1_deficit": np.log(expected_f1.max() - expected_f1 + 0.01),
        "rate": logit(cut_counts / steps.size),
        "rate_over_expected": np.log((cut_counts + 0.5) / (probability.sum() + 0.5)),
        "cuts_per_stream": np.log(cut_counts / steps.stream.group_count + 0.05),
        **{f"is_{kind}": kinds == kind for kind in PROPOSAL_KINDS},
        **{f"{name}_probability": value for name, value in prediction.class_probabilities.items()},
        **{name: static_features[name] for name in _LOG_FEATURES},
        **_compute_stability_features(proposals, cut_counts),
        **_compute_length_features(steps, cuts),
        **_compute_count_features(
            steps,
            _count_by_group(rows, steps.stream.code[indices], len(cuts), steps.stream.group_count),
        ),
    }
    features["context_novelty"] = max((column.novelty for column in hints.context), default=0.0)
    features["context_is_requested"] = any(column.is_requested for column in hints.context)
    for side, _ in steps.sides:
        features |= _compute_activity_features(side, rows, indices, len(cuts))
    return features


def _collect_reference_cuts(steps: Steps, features: Features, hints: Hints) -> dict[str, BoolArray]:
    """Return simple segmentations with which each proposal is compared."""
    indices = steps.streams.step_indices
    empty = np.zeros(steps.size, dtype=bool)
    listed = empty if hints.is_listed_start is None else hints.is_listed_start[indices]
    listed = listed if hints.is_listed_end is None else listed | hints.is_listed_end[indices - 1]
    column = max(hints.context, key=lambda c: c.novelty + c.is_requested, default=None)
    return {
        "timeout": steps.gap > DEFAULT_TIMEOUT_SECONDS,
        "longest_gaps": steps.gap_rank > 0.99,
        "valley": features["valley_below_gap"]
        > max(0.7, features["valley_below_gap"].max() - 1e-6),
        "end_keywords": features["end_strong_keyword"] & ~features["is_repeat"],
        "start_keywords": features["start_strong_keyword"] & ~features["is_repeat"],
        "unlinked": empty
        if hints.is_linked is None
        else ~hints.is_linked[indices] & ~features["is_backtrack"],
        "listed": listed,
        "context": empty if column is None else column.changes[indices],
    }


def _count_by_group(rows: IntArray, groups: IntArray, row_count: int, group_count: int) -> IntArray:
    counts = np.bincount(rows * group_count + groups, minlength=row_count * group_count)
    return counts.reshape(row_count, group_count)


def _compute_stability_features(proposals: Sequence[Proposal], cut_counts: IntArray) -> Features:
    """Return how much the number of cuts changes when the threshold moves: little in a valley."""
    ascending = {id(proposal.score): proposal.score for proposal in proposals}
    ascending = {key: np.sort(score) for key, score in ascending.items()}
    offsets = np.array([-1.2, -0.4, 0.4, 1.2])
    counts = [
        len(proposal.score)
        - ascending[id(proposal.score)].searchsorted(proposal.threshold + offsets)
        for proposal in proposals
    ]
    changes = np.log(abs(np.log((np.array(counts) + 1) / (cut_counts[:, None] + 1))) + 0.02)
    return {f"sensitivity_{index}": column for index, column in enumerate(changes.T)}


def _compute_length_features(steps: Steps, cuts: BoolArray) -> Features:
    """Return statistics of case lengths. True cases at stream edges are as long as the others."""
    streams, row_count = steps.streams, len(cuts)
    starts = np.ones((row_count, len(streams.first)), dtype=bool)
    starts[:, streams.step_indices] = cuts
    flat_indices = np.flatnonzero(starts)
    rows, first = np.divmod(flat_indices, starts.shape[1])
    lengths = np.diff(flat_indices, append=starts.size)
    last, log_length = first + lengths - 1, np.log(lengths)
    time = np.cumsum(steps.to_events(steps.gap, 0))
    log_duration = np.log((time[last] - time[first]).clip(0) + steps.gap_offset)
    offsets = np.searchsorted(rows, np.arange(row_count))
    case_counts = np.diff(offsets, append=len(rows))

    def average(values: np.ndarray) -> FloatArray:
        return np.add.reduceat(values, offsets, dtype=float) / case_counts

    mean_length, mean_duration = average(log_length), average(log_duration)
    deviation = log_length - mean_length[rows]
    variance = average(deviation**2)
    features: Features = {
        "mean_length": mean_length,
        "length_std": np.sqrt(variance),
        "length_variation": np.log(average(lengths**2) / average(lengths) ** 2 - 0.98),
        "length_autocorrelation": average(deviation * np.roll(deviation, 1)) / (variance + 0.05),
        "single_event_share": np.sqrt(average(lengths == 1)),
        "short_case_share": np.sqrt(average(deviation < -1.4)),
        "mean_duration": mean_duration,
        "duration_std": np.sqrt((average(log_duration**2) - mean_duration**2).clip(0)),
    }
    for name, is_edge in (
        ("first", streams.stream_starts[first]),
        ("last", streams.stream_ends[last]),
    ):
        features[f"{name}_case_length_excess"] = average(deviation * is_edge) / (
            average(is_edge) + 3 / case_counts
        )
    return features


def _compute_count_features(steps: Steps, cut_counts: IntArray) -> Features:
    """Return how evenly cases are spread over streams. In a study, all users get equally many."""
    stream_count, sizes = steps.stream.group_count, steps.stream.group_sizes
    reliability = (stream_count - 1) / (stream_count + 3)
    log_counts, log_sizes = np.log1p(cut_counts), np.log1p(sizes)
    median = np.median(cut_counts, axis=1, keepdims=True)
    deviation = abs(cut_counts - median).mean(axis=1)
    expected = cut_counts.sum(axis=1, keepdims=True) * sizes / steps.size
    return {
        "count_at_median_share": reliability
        * (cut_counts == median).mean(axis=1)
        * (median[:, 0] > 0),
        "count_deviation": reliability
        * np.log((deviation + 0.1) / np.sqrt(cut_counts.mean(axis=1) + 0.1)),
        "count_std_ratio": reliability
        * np.log((log_counts.std(axis=1) + 0.03) / (log_sizes.std() + 0.03)),
        "count_residual": reliability
        * np.log(((cut_counts - expected) ** 2 / (expected + 0.3)).mean(axis=1) + 0.1),
        "uncut_stream_share": (cut_counts == 0).mean(axis=1),
    }


def _compute_activity_features(
    side: Side, rows: IntArray, indices: IntArray, row_count: int
) -> Features:
    """Return how specific the activities beside the cuts are, and how like the streams' edges."""
    activity, edge_counts = side.ngrams[1], side.edge_counts[1]
    counts = _count_by_group(rows, activity.code[indices], row_count, activity.group_count)
    totals = counts.sum(axis=1, keepdims=True)
    base = (activity.group_sizes + 0.5) / (activity.group_sizes + 0.5).sum()
    prior_count = 3 + activity.group_count / 2
    ratio = (counts + prior_count * base) / (totals + prior_count) / base
    share = counts / totals.clip(1)
    agreement = np.log(0.97 * ratio + 0.03) @ edge_counts / max(1, edge_counts.sum())
    return {
        f"{side.name}_edge_agreement": agreement,
        f"{side.name}_edge_agreement_deficit": np.log1p(
            (agreement.max() - agreement) * np.sqrt(edge_counts.sum())
        ),
        f"{side.name}_edge_overlap": np.minimum(
            share, edge_counts / max(1, float(edge_counts.sum()))
        ).sum(axis=1),
        f"{side.name}_concentration": (share**2).sum(axis=1),
        f"{side.name}_specificity": (share * counts / (activity.group_sizes + 2)).sum(axis=1),
    }
