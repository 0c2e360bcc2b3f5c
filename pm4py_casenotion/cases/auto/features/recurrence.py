"""Features of the predictability and repetition of activities."""

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.steps import Partition, Side, Steps
from pm4py_casenotion.cases.auto.streams import NO_PREVIOUS, Streams, compute_repeat_distance
from pm4py_casenotion.core.arrays import IntArray

_MAX_DISTANCE = 200
_PERSISTENCE_LAG = 12


def compute_recurrence_features(steps: Steps) -> Features:
    """Return features of where the next activity is unpredictable and what recurs once a case."""
    streams, indices = steps.streams, steps.streams.step_indices
    next_distance = compute_repeat_distance(streams.activity[::-1], streams.fragment[::-1])[::-1]
    since = np.log(np.minimum(streams.repeat_distance[indices], _MAX_DISTANCE))
    until = np.log(np.minimum(next_distance[indices - 1], _MAX_DISTANCE))
    # Across a boundary, the event before the pair says nothing about the event after it.
    dependence = steps.quad.count * steps.pair.count
    dependence /= steps.end.extended_ngrams[2].count * steps.start.extended_ngrams[2].count
    features: Features = {
        "activity_count": np.log(np.count_nonzero(steps.start.ngrams[1].group_sizes)),
        "distance_to_previous": since,
        "distance_to_next": until,
        "pair_distance_to_previous": steps.pair.average_others(since),
        "pair_distance_to_next": steps.pair.average_others(until),
        "is_backtrack": streams.is_backtrack[indices],
        "pair_dependence": steps.pair.average_others(np.log(dependence), 0.0),
        "follows_stream_start": streams.first[indices - 1],
        "precedes_stream_end": np.roll(streams.first, -1)[indices],
    }
    for max_distance in (4, 16):
        spanning = np.log1p(count_spanning_repeats(streams, max_distance)[indices])
        features[f"spanning_repeats_{max_distance}"] = spanning
        features[f"pair_spanning_repeats_{max_distance}"] = steps.pair.average_others(spanning)
    for side, _ in steps.sides:
        features |= _compute_ngram_features(steps, side)
    return features | _compute_batch_features(steps)


def count_spanning_repeats(streams: Streams, max_distance: int) -> IntArray:
    """Count the repeats within ``max_distance`` events that span the step into each event."""
    indices = np.flatnonzero(streams.repeat_distance <= max_distance)
    size = len(streams.first) + 1
    opened = np.bincount(indices - streams.repeat_distance[indices] + 1, minlength=size)
    return np.cumsum(opened - np.bincount(indices + 1, minlength=size))[:-1]


def _compute_ngram_features(steps: Steps, side: Side) -> Features:
    features: Features = {}
    for length, extended in side.extended_ngrams.items():
        ngram = side.ngrams[length]
        surprisal = np.log(ngram.count / extended.count)
        entropy = ngram.sum_by_group(surprisal)[ngram.code] / ngram.count
        features[f"{side.name}_{length}_surprisal"] = surprisal
        features[f"{side.name}_{length}_entropy"] = entropy
    for length in (1, 3):
        ngram = side.ngrams[length]
        distance = compute_repeat_distance(ngram.code, steps.stream.code)
        is_repeat = (distance < NO_PREVIOUS).astype(float)
        log_distance = np.log(distance) * is_repeat
        count = ngram.sum_by_group(is_repeat) + 0.01
        mean = ngram.sum_by_group(log_distance) / count
        variance = (ngram.sum_by_group(log_distance**2) / count - mean**2).clip(0) + 1 / (count + 1)
        features[f"{side.name}_{length}_period"] = mean[ngram.code]
        features[f"{side.name}_{length}_period_std"] = np.sqrt(variance)[ngram.code]
    gain = features[f"{side.name}_1_surprisal"] - features[f"{side.name}_3_surprisal"]
    features[f"{side.name}_dependence"] = side.ngrams[1].average_others(gain, 0.0)
    # An activity that occurs once a case has equal counts in streams with equally many cases.
    activity = side.ngrams[1]
    cell_count = Partition.from_codes(steps.stream.code, activity.code).count
    stream_count = activity.sum_by_group(1 / cell_count) + 1e-9
    mean = activity.group_sizes / stream_count
    variance = activity.sum_by_group(cell_count) / stream_count - mean**2
    dispersion = (variance.clip(0) * stream_count + 2 * mean + 1e-9) / (
        mean * (stream_count + 1) + 1e-9
    )
    features[f"{side.name}_count_dispersion"] = np.log(dispersion + 0.05)[activity.code]
    features[f"{side.name}_stream_coverage"] = (stream_count / steps.stream.group_count)[
        activity.code
    ]
    return features


def _compute_batch_features(steps: Steps) -> Features:
    """Return features of whether users have roles and repeat one type of work, as at a desk."""
    streams, indices, activity = steps.streams, steps.streams.step_indices, steps.start.ngrams[1]
    share = activity.count / steps.size
    own_count = Partition.from_codes(steps.stream.code, activity.code).count
    preference = np.log((own_count - 1 + 10 * share) / (steps.stream.count + 9) / share)
    is_repeat = streams.repeat_distance[indices] == 1
    run = np.cumsum(streams.repeat_distance != 1)
    run_length = np.log(np.bincount(run)[run])
    lag = _PERSISTENCE_LAG
    is_comparable = streams.fragment[lag:] == streams.fragment[:-lag]
    equal_count = ((streams.activity[lag:] == streams.activity[:-lag]) & is_comparable).sum()
    stream_lengths = np.log(steps.stream.group_sizes + 1)
    return {
        "user_preference": preference,
        "mean_user_preference": preference.mean(),
        "is_repeat": is_repeat,
        "repeat_share": is_repeat.mean(),
        "start_run_length": run_length[indices],
        "end_run_length": run_length[indices - 1],
        "pair_run_length": steps.pair.average_others(run_length[indices]),
        "activity_persistence": np.log(
            (equal_count + 3) / (is_comparable.sum() * share.mean() + 3)
        ),
        "stream_length": np.log(steps.stream.count),
        "stream_length_std": stream_lengths.std(),
    }
