"""Features that the current estimate of the boundaries implies.

This is the counting half of expectation-maximization: the estimate shows how cases tend to
end, start and pause, and those statistics are the evidence for the next estimate.
"""

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.log_odds import logit
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.cases.auto.streams import NO_PREVIOUS
from pm4py_casenotion.core.arrays import FloatArray


def compute_feedback_features(steps: Steps, probability: FloatArray) -> Features:
    """Return the features that follow from each step's ``probability`` of being a boundary."""
    rate, total = probability.mean(), probability.sum() + 1e-6
    features: Features = {
        "estimate": logit(probability),
        "estimate_probability": probability,
        "estimated_rate": logit(rate),
        "estimated_uncertainty": probability @ (1 - probability) / total,
        "estimate_by_gap": logit(steps.gap_bin.average_others(probability, weight=3)),
        "estimate_by_stream": logit(steps.stream.average_others(probability, weight=5)),
    }
    for side, opposite in steps.sides:
        smoothed: FloatArray | float = float(rate)
        for length, ngram in side.ngrams.items():
            smoothed = ngram.average_others(probability, smoothed)
            features[f"estimate_by_{side.name}_{length}"] = logit(smoothed)
        opposite_counts = opposite.ngrams[1].sum_by_group(probability)
        features[f"{side.name}_estimated_overlap"] = side.compute_overlap(1, opposite_counts)
        for length in (1, 2):
            # True cases end and start as the streams themselves do.
            ngram, edge_counts = side.ngrams[length], side.edge_counts[length]
            estimated = ngram.sum_by_group(probability)
            base = (ngram.group_sizes + 0.5) / (steps.size + 0.5 * ngram.group_count)
            ratio = (estimated + 2 * base) / (total + 2) / base
            agreement = edge_counts @ np.log(0.95 * ratio + 0.05) / max(1, edge_counts.sum())
            residual = np.log((edge_counts + 1) / (edge_counts.sum() * estimated / total + 1))
            features[f"{side.name}_{length}_edge_agreement"] = agreement
            features[f"{side.name}_{length}_edge_residual"] = residual[ngram.code]

    for length, (name, joint) in enumerate({"pair": steps.pair, "quad": steps.quad}.items(), 1):
        # Across a boundary, the start is independent of the end.
        end, start = steps.end.ngrams[length], steps.start.ngrams[length]
        join_count = (end.sum_others(probability) + 0.3 * rate) / total
        join_count *= start.sum_others(probability) + 0.3 * rate
        boundary_count = joint.sum_others(probability)
        interior_count = (joint.count - 0.98 - boundary_count).clip(0.02)
        interior_count += 0.3 * np.minimum(1, end.count * start.count / steps.size)
        features[f"estimate_by_{name}"] = logit((boundary_count + 0.5 * rate) / (joint.count - 0.5))
        features[f"{name}_explained_by_estimate"] = np.log(join_count / joint.count + 0.005)
        features[f"{name}_odds"] = np.log(join_count / interior_count + 1e-4)
    misfit = np.minimum(features["pair_explained_by_estimate"], 0)
    features["join_independence"] = probability @ misfit / total
    for offset in (-2, -1, 1, 2):
        features[f"estimate_at_{offset:+}"] = steps.shift_values(features["estimate"], offset, 7)
    return (
        features
        | _compute_gap_odds(steps, probability)
        | _compute_case_features(steps, probability)
    )


def _compute_gap_odds(steps: Steps, probability: FloatArray) -> Features:
    """Return the likelihood ratio of each gap between cases and within a case."""
    partitions = (steps.gap_bin, steps.pair, steps.pair_and_gap)
    bin_boundaries, pair_boundaries, cell_boundaries = (
        p.sum_others(probability) for p in partitions
    )
    bin_interior = steps.gap_bin.count - 1 - bin_boundaries
    pair_interior = steps.pair.count - 1 - pair_boundaries
    cell_interior = steps.pair_and_gap.count - 1 - cell_boundaries
    total, base = probability.sum(), steps.gap_bin.count / steps.size
    if_boundary = (bin_boundaries + base) / (total + 1)
    if_interior = (bin_interior + base) / (steps.size - total + 1)
    if_interior = (cell_interior + 8 * if_interior) / (pair_interior + 8)
    # A frequent pair that was estimated wrongly would otherwise confirm itself.
    odds = ((bin_boundaries - cell_boundaries).clip(0) + 3 * base) / (total - pair_boundaries + 3)
    odds *= (steps.size - total - pair_interior + 3) / (
        (bin_interior - cell_interior).clip(0) + 3 * base
    )
    log_odds = np.log(odds)
    return {
        "gap_odds_at_pair": np.log(if_boundary / if_interior),
        "gap_odds_at_other_pairs": log_odds,
        "pair_gap_odds_at_other_pairs": steps.pair.average_others(log_odds, 0.0),
    }


def _compute_case_features(steps: Steps, probability: FloatArray) -> Features:
    """Return features of each step's position among the estimated boundaries around it."""
    indices = steps.streams.step_indices
    case_count = np.cumsum(steps.to_events(probability, 1))
    distance = steps.streams.repeat_distance[indices]
    boundaries_between = case_count[indices - 1] - case_count[(indices - distance).clip(0)]
    seen_in_case = np.where(distance < NO_PREVIOUS, np.exp(-2 * boundaries_between), 0)
    before = np.log(indices - np.searchsorted(case_count, case_count[indices - 1] - 0.5))
    after = np.log(np.searchsorted(case_count, case_count[indices] + 0.5) - indices)
    weights = (probability + 1e-6) / (probability + 1e-6).sum()
    mean_length = weights @ before
    stream_totals = steps.stream.sum_by_group(probability) + 1
    excess = np.log(stream_totals / np.median(stream_totals))
    return {
        "seen_in_case": seen_in_case,
        "start_seen_in_case": steps.start.ngrams[1].average_others(seen_in_case),
        "length_before": before,
        "length_after": after,
        "pair_length_before": steps.pair.average_others(before),
        "pair_length_after": steps.pair.average_others(after),
        "mean_case_length": mean_length,
        "case_length_std": np.sqrt(weights @ (before - mean_length) ** 2),
        "stream_case_excess": excess[steps.stream.code],
        "stream_case_count_std": excess.std(),
    }
