"""The features that do not depend on an estimate of the boundaries."""

import numpy as np

from pm4py_casenotion.cases.auto import keywords
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.features.gaps import compute_gap_features
from pm4py_casenotion.cases.auto.features.recurrence import compute_recurrence_features
from pm4py_casenotion.cases.auto.features.stream_edges import compute_edge_features
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import IntArray


def compute_static_features(steps: Steps, keyword_classes: IntArray) -> Features:
    """Return all static features. ``keyword_classes`` has one entry per event."""
    features = compute_edge_features(steps) | compute_recurrence_features(steps)
    # Where gaps mark boundaries, the activities look most like a boundary at the long ones.
    for name in ("start_1_edge_lift", "end_1_edge_lift", "pair_association", "spanning_repeats_16"):
        values = features[name]
        features[f"{name}_by_gap"] = steps.gap_bin.average_others(values, weight=5) - values.mean()
    return (
        features | compute_gap_features(steps) | _compute_keyword_features(steps, keyword_classes)
    )


def _compute_keyword_features(steps: Steps, keyword_classes: IntArray) -> Features:
    features: Features = {}
    for side, opposite, offset, weak, strong in (
        (steps.start, steps.end, 1, keywords.WEAK_START, keywords.STRONG_START),
        (steps.end, steps.start, -1, keywords.WEAK_END, keywords.STRONG_END),
    ):
        has_keyword = keyword_classes & (weak | strong) > 0
        features |= {
            f"{side.name}_keyword": has_keyword[side.event_indices],
            f"{side.name}_strong_keyword": keyword_classes[side.event_indices] & strong > 0,
            f"{side.name}_keyword_on_opposite_side": has_keyword[opposite.event_indices],
            f"{side.name}_keyword_nearby": steps.shift_values(
                has_keyword[side.event_indices], offset, 0
            ),
            f"{side.name}_keyword_share": np.sqrt(has_keyword.mean()),
        }
    return features
