"""Features of the hints, and of how well each hint agrees with the current estimate.

No hint is trusted outright, so an incomplete link graph or an irrelevant column has little effect.
"""

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.hints import ContextColumn, Hints, estimate_flag_rates
from pm4py_casenotion.cases.auto.log_odds import logit
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import BoolArray, FloatArray


def compute_hint_features(
    steps: Steps, hints: Hints, probability: FloatArray, seen_in_case: FloatArray
) -> Features:
    """Return the features of the given ``hints``. The network reads absent ones as zero."""
    features: Features = {}
    if hints.is_linked is not None:
        is_unlinked = ~hints.is_linked[steps.streams.step_indices]
        features |= _compute_link_features(steps, is_unlinked, probability, seen_in_case)
    for side, is_listed in ((steps.start, hints.is_listed_start), (steps.end, hints.is_listed_end)):
        if is_listed is not None:
            name, edges = f"listed_{side.name}", side.is_stream_edge
            features |= _compute_flag_features(name, is_listed[side.event_indices], probability)
            features[f"{name}_edge_share"] = is_listed[edges].sum() / max(1, int(edges.sum()))
    if hints.context:
        features |= _compute_context_features(steps, hints.context, probability)
    return features


def _compute_flag_features(name: str, flag: BoolArray, probability: FloatArray) -> Features:
    boundary_rate, interior_rate = estimate_flag_rates(flag, probability)
    odds = np.log([(1.01 - boundary_rate) / (1.01 - interior_rate), boundary_rate / interior_rate])
    return {
        f"{name}_true": flag,
        f"{name}_false": ~flag,
        f"{name}_share": logit(flag.mean()),
        f"{name}_boundary_rate": boundary_rate,
        f"{name}_interior_rate": logit(interior_rate),
        f"{name}_odds": odds[flag.astype(int)],
    }


def _compute_link_features(
    steps: Steps, is_unlinked: BoolArray, probability: FloatArray, seen_in_case: FloatArray
) -> Features:
    pair, is_backtrack = steps.pair, steps.streams.is_backtrack[steps.streams.step_indices]
    # A return to a page of the same case needs no link.
    unexplained = is_unlinked * (1 - seen_in_case)
    # Links are missing pair by pair, so a frequent pair counts no more than a rare one.
    interior = pair.sum_by_group((1 - probability) ** 4 * (1 - seen_in_case * is_backtrack))
    weight = np.minimum(1, interior / 3) * interior / pair.group_sizes
    missing = weight * pair.sum_by_group(is_unlinked) / pair.group_sizes
    missing_rate = (missing.sum() - missing + 0.02) / (weight.sum() - weight + 1)
    features = _compute_flag_features("unlinked", is_unlinked, probability) | {
        "unlinked_forward": unexplained,
        "unlinked_backtrack": is_unlinked & is_backtrack,
        "missing_link_rate": logit(missing_rate, 0.002)[pair.code],
        "missing_link_surprisal": -np.log(missing_rate)[pair.code] * is_unlinked,
        "interior_pair_count": np.log1p(weight.sum()),
        "unlinked_return_rate": (seen_in_case @ is_unlinked + 0.05) / (seen_in_case.sum() + 0.5),
        "unlinked_pair_share": (is_unlinked / pair.count).sum() / pair.group_count,
        "unlinked_at_-1": steps.shift_values(unexplained, -1, 1.0),
        "unlinked_at_+1": steps.shift_values(unexplained, 1, 1.0),
    }
    total = unexplained.sum() + 1
    join_count: FloatArray | float = float(1 / total)
    for side, opposite in steps.sides:
        activity = side.ngrams[1]
        other_count = activity.sum_others(unexplained)
        opposite_counts = opposite.ngrams[1].sum_by_group(unexplained)
        other_pair_count = (other_count - pair.sum_others(unexplained)).clip(0)
        features[f"unlinked_by_{side.name}"] = activity.average_others(unexplained)
        features[f"other_unlinked_by_{side.name}"] = np.log1p(other_pair_count)
        features[f"{side.name}_unlinked_overlap"] = side.compute_overlap(1, opposite_counts)
        join_count = join_count * (other_count + 0.1)
    fit = features["pair_explained_by_unlinked"] = np.log(join_count / pair.count + 0.01)
    features["unlinked_join_independence"] = unexplained @ np.minimum(fit, 0) / total
    return features


def _compute_context_features(
    steps: Steps, columns: tuple[ContextColumn, ...], probability: FloatArray
) -> Features:
    """Return the features of the most informative column, and the summed odds of the others."""
    changes = [column.changes[steps.streams.step_indices] for column in columns]
    per_column = [_compute_flag_features("context", flag, probability) for flag in changes]
    strengths = [
        probability @ features["context_odds"] / (probability.sum() + 1)
        + 0.3 * (column.novelty + column.is_requested)
        for column, features in zip(columns, per_column, strict=True)
    ]
    best = int(np.argmax(strengths))
    column, flag, features = columns[best], changes[best], per_column[best]
    return features | {
        "other_context_odds": sum(
            other["context_odds"] for other in per_column if other is not features
        ),
        "context_novelty": column.novelty * np.where(flag, 1, -0.3),
        "context_is_requested": column.is_requested * np.where(flag, 1, -0.3),
        "pair_context_change_rate": steps.pair.average_others(flag.astype(float)),
    }
