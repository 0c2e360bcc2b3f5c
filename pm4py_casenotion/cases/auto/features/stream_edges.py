"""Features of how much a step resembles one stream's end joined to another stream's start."""

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.steps import Partition, Side, Steps
from pm4py_casenotion.core.arrays import FloatArray


def compute_edge_features(steps: Steps) -> Features:
    """Compare the n-grams around each step with those that start and end streams."""
    edge_count = steps.stream_start_count
    features: Features = {"stream_count": np.log(edge_count), "step_count": np.log(steps.size)}
    for side, opposite in steps.sides:
        for length, ngram in side.ngrams.items():
            prefix, observed = f"{side.name}_{length}", side.edge_counts[length]
            expected = ngram.group_sizes * edge_count / steps.size
            features[f"{prefix}_count"] = np.log(ngram.group_sizes + 1e-9)[ngram.code]
            features[f"{prefix}_edge_lift"] = np.log((observed + 0.2) / (expected + 0.2))[
                ngram.code
            ]
            features[f"{prefix}_edge_share"] = np.sqrt(observed / edge_count)[ngram.code]
            if length <= 2:
                # An activity of few users is seldom at a stream's edge, even if it delimits cases.
                expected = ngram.sum_by_group(
                    edge_count / steps.stream.group_count / steps.stream.count
                )
                lift = np.log((observed + 0.2) / (expected + 0.2))
                features[f"{prefix}_own_edge_lift"] = lift[ngram.code]
                features[f"{prefix}_edge_overlap"] = side.compute_overlap(
                    length, opposite.edge_counts[1]
                )
        features |= _compute_edge_distinctness(side, edge_count / steps.size)
    for length, (name, joint) in enumerate({"pair": steps.pair, "quad": steps.quad}.items(), 1):
        end, start = steps.end.ngrams[length], steps.start.ngrams[length]
        expected = (end.count - 1) * (start.count - 1) / steps.size
        join_probability = steps.end.edge_counts[length][end.code] / edge_count**2
        join_probability *= steps.start.edge_counts[length][start.code]
        capacity = _estimate_boundary_capacity(joint, join_probability)
        features |= {
            f"{name}_count": np.log(joint.count),
            f"{name}_association": np.log((joint.count - 0.8) / (expected + 0.2)),
            f"{name}_explained_by_edges": np.log(capacity * join_probability / joint.count + 0.02),
            f"{name}_boundary_capacity": np.log(capacity / steps.size + 1e-3),
            f"{name}_observed_join_mass": (join_probability / joint.count).sum(),
        }
    return features


def _compute_edge_distinctness(side: Side, edge_rate: float) -> Features:
    """Return how far stream edges differ from interiors. In a cropped log they do not."""
    observed, expected = side.edge_counts[1], side.ngrams[1].group_sizes * edge_rate
    leave_one_out = np.log(((observed - 1).clip(0) + expected + 0.01) / (2 * expected + 0.01))
    lift = observed @ leave_one_out / max(observed.sum(), 1)
    return {
        f"{side.name}_edge_distinctness": lift,
        f"{side.name}_edge_significance": np.arcsinh(lift * np.sqrt(observed.sum())),
    }


def _estimate_boundary_capacity(joint: Partition, join_probability: FloatArray) -> float:
    """Estimate the largest boundary count that the rarer joins of an end and a start allow."""
    probability = joint.sum_by_group(join_probability / joint.count)
    is_possible = probability > 0
    if not is_possible.any():
        return 0.0
    capacity = joint.group_sizes[is_possible] / probability[is_possible]
    order = np.argsort(capacity)
    cumulative = np.cumsum(probability[is_possible][order])
    quantile = capacity[order][np.searchsorted(cumulative, 0.3 * cumulative[-1])]
    return float(min(quantile, len(join_probability)))
