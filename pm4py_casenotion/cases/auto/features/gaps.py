"""Features of the gap at each step, relative to the log, the user and the activities."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, uniform_filter1d

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.log_odds import sigmoid
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.sorting import argsort_events

_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
_HOUR = 3600


def compute_gap_features(steps: Steps) -> Features:
    """Return features of long gaps, and of the activities around which gaps tend to be long."""
    gap, rank = steps.log_gap, steps.gap_rank
    sorted_gaps = np.log(steps.sorted_gaps + steps.gap_offset)
    quantiles = sorted_gaps[(_QUANTILES * steps.size).astype(int)]
    pair_mean = steps.pair.average_others(gap, weight=0.5)
    pair_std = np.sqrt(steps.pair.average_others((gap - pair_mean) ** 2, weight=2) + 0.05)
    next_rank, previous_rank = steps.shift_values(rank, 1, 0.5), steps.shift_values(rank, -1, 0.5)
    return {
        "log_gap": gap,
        "gap_over_10_minutes": np.tanh(gap - np.log(600)),
        "gap_over_3_hours": np.tanh((gap - np.log(3 * _HOUR)) / 2),
        "gap_rank": rank,
        "gap_rarity": -np.log(1.001 - rank),
        "gap_over_median": np.tanh((gap - quantiles[2]) / (3 * (quantiles[3] - quantiles[1]) + 1)),
        "gap_over_top_decile": np.arcsinh(gap - quantiles[4]),
        "previous_gap_rank": previous_rank,
        "next_gap_rank": next_rank,
        "gap_autocorrelation": 12 * np.mean((rank - 0.5) * (next_rank - 0.5)),
        "stream_gap_rank": steps.stream.average_others(rank, weight=5),
        "pair_log_gap": np.arcsinh(pair_mean - quantiles[2]),
        "pair_gap_rank": steps.pair.average_others(rank),
        "pair_gap_std": np.log(pair_std),
        "gap_within_pair": np.tanh((gap - pair_mean) / pair_std / 3),
        "zero_gap_share": np.mean(steps.gap == 0),
        "overnight_share": np.sqrt(np.mean((steps.gap > 8 * _HOUR) & (steps.gap < 22 * _HOUR))),
        **{f"gap_quantile_{index}": value for index, value in enumerate(quantiles)},
        **_compute_local_features(steps, quantiles[2]),
        **_compute_density_features(gap, sorted_gaps),
        **_fit_gap_mixture(gap, sorted_gaps[steps.sorted_gaps > 0]),
        **_compute_long_gap_lifts(steps),
    }


def _compute_local_features(steps: Steps, median: float) -> Features:
    """Compare each gap with its neighbors, and the gaps beside it with those at stream edges."""
    indices, gap = steps.streams.step_indices, steps.log_gap
    event_gaps = steps.to_events(gap, median)
    features: Features = {
        "gap_over_local_mean": np.arcsinh(gap - uniform_filter1d(event_gaps, 11)[indices]),
        "gap_under_near_max": np.log1p(maximum_filter1d(event_gaps, 5)[indices] - gap),
        "gap_under_far_max": np.log1p(maximum_filter1d(event_gaps, 17)[indices] - gap),
    }
    for side, offset in ((steps.start, 1), (steps.end, -1)):
        at_edge = side.is_stream_edge[indices - (offset > 0)]
        excess = (steps.gap_rank[at_edge] - 0.5).sum() / (at_edge.sum() + 4)
        neighbor_rank = steps.shift_values(steps.gap_rank, offset, 0.5)
        features[f"{side.name}_gap_like_stream_edge"] = excess * (neighbor_rank - 0.5)
    return features


def _compute_density_features(gap: FloatArray, sorted_gaps: FloatArray) -> Features:
    """Return the depth of the deepest density valley between the median and each gap."""
    median = sorted_gaps[len(sorted_gaps) // 2]
    bins = ((gap - sorted_gaps[0]) * 4).astype(int)
    density = gaussian_filter1d(np.bincount(bins).astype(float), 1.6, mode="constant") + 0.5
    left_peak, right_peak = (
        np.maximum.accumulate(density),
        np.maximum.accumulate(density[::-1])[::-1],
    )
    depth = np.log(np.minimum(left_peak, right_peak) / density)
    depth[: int((median - sorted_gaps[0]) * 4)] = 0
    return {
        "gap_density": np.log(density / left_peak)[bins],
        "valley_below_gap": np.maximum.accumulate(depth)[bins],
        "valley_above_gap": np.maximum.accumulate(depth[::-1])[::-1][bins],
    }


def _fit_gap_mixture(gap: FloatArray, sorted_positive: FloatArray) -> Features:
    """Fit two normal distributions to the positive log gaps by expectation-maximization."""
    values = sorted_positive if len(sorted_positive) > 5 else np.sort(gap)
    points = values[np.linspace(0, len(values) - 1, 300).astype(int)]
    posterior: FloatArray = np.linspace(0, 1, len(points)) ** 4
    for _ in range(20):
        weights = np.array([1 - posterior, posterior]) + 1e-6
        totals = weights.sum(axis=1)
        mean = weights @ points / totals
        squares = (points - mean[:, None]) ** 2
        variance = (weights * squares).sum(axis=1) / totals + 0.1
        log_density = np.log(totals**2 / variance)[:, None] - squares / variance[:, None]
        posterior = sigmoid((log_density[1] - log_density[0]) / 2)
    monotone = np.maximum.accumulate(np.where(points > mean[0], posterior, posterior.min()))
    return {
        "long_component_posterior": np.interp(gap, points, monotone),
        "long_component_share": totals[1] / len(points),
        "component_separation": np.log1p(abs(mean[1] - mean[0]) / np.sqrt(variance.mean())),
    }


def _compute_long_gap_lifts(steps: Steps) -> Features:
    """Return how much more often than average each context has a long gap."""
    rank, stream = steps.gap_rank, steps.stream
    # A gap that is long for a fast user may be short for the log.
    order = argsort_events(stream.code, (rank * steps.size).astype(np.int64))
    longer_count = np.empty(steps.size)
    longer_count[order] = np.cumsum(stream.group_sizes)[stream.code[order]] - np.arange(steps.size)
    flags = {
        "top_15_percent": rank > 0.85,
        "top_2_percent": rank > 0.975,
        "stream_top": (longer_count <= 0.04 * stream.count + 0.5) & (rank > 0.5),
    }
    partitions = {"pair": steps.pair, "end": steps.end.ngrams[1], "start": steps.start.ngrams[1]}
    features: Features = {"gap_rarity_in_stream": np.log((stream.count + 1) / longer_count)}
    for flag_name, flag in flags.items():
        values, share = flag.astype(float), flag.mean() + 0.005
        for name, partition in partitions.items():
            lift = partition.average_others(values, share, weight=0.7 / share) / share
            features[f"{name}_{flag_name}_gap_lift"] = np.log(lift + 0.02)
    return features
