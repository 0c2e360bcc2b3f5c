"""Attribute outliers: values outside a cluster's Tukey fences (section 2.3 of the paper).

With twenty attributes, the fences alone flag about half of all objects. A value must therefore
also deviate by more than the cluster's variance and the object's sampling error explain.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import ACTIVE_DAYS
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, REPRESENTATIVE, ObjectTable
from pm4py_casenotion.clusters.features.sampling_error import (
    MAX_EVENT_WEIGHT,
    MIN_OVERDISPERSION,
    compute_deviance,
    estimate_overdispersion,
    estimate_variance_components,
    score_activity_mix,
)
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.indexing import group_indices, subsample_indices
from pm4py_casenotion.clusters.outliers.details import ATTRIBUTE, MIN_SCORE, build_detail_rows
from pm4py_casenotion.clusters.outliers.fences import (
    FAR_OUT_FACTOR,
    FENCE_FACTOR,
    MIN_MEMBER_COUNT,
    compute_medians,
    mark_outside_fences,
)
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class AttributeOutlierThresholds:
    """The criteria for attribute outliers, in addition to the fences and ``MIN_SCORE``."""

    sample_size: int = 5000
    """The number of members from which a cluster's distribution is estimated."""
    min_share_difference: float = 0.05
    pooling_size: int = 20
    """The cluster size at which the variance is bounded below by half the pooled variance."""
    min_pooled_ratio: float = 0.25
    """The lower bound on any cluster's variance, relative to the pooled variance."""
    min_trimmed_count: int = 3
    """A minority share based on fewer events always contributes to the expected share."""
    volume_fence_factors: tuple[float, float] = (1.5, 1.8)
    """An event count must be this many IQRs outside the quartiles of all objects."""
    volume_fence_sizes: tuple[int, int] = (100, 400)
    """The object counts between which that factor rises, as the largest of more counts does."""
    min_volume_ratio: float = 5
    """An event count must also be at least this multiple of its cluster's median."""


_THRESHOLDS = AttributeOutlierThresholds()


class _AttributeArrays:
    """The columns ``names`` of ``objects`` as arrays, with the sample size behind each share."""

    def __init__(
        self, objects: ObjectTable, labels: IntArray, names: pd.Index, scaler: Scaler
    ) -> None:
        values, event_counts = objects.values, objects.event_counts
        self.labels = labels
        self.measures = objects.attributes["measure"][names].to_numpy()
        self.raw = values[names].to_numpy(dtype=float)
        self.scaled = scaler.scale_values(values[names]).to_numpy()
        self.event_counts = np.ones(len(values)) if event_counts is None else event_counts
        trial_columns = {"mix": objects.get_attribute_names("events"), "hours": [ACTIVE_DAYS]}
        self.trials_by_measure = {
            measure: np.maximum(values[columns[0]].to_numpy(), 1)
            for measure, columns in trial_columns.items()
            if columns and columns[0] in values
        }


def select_tested_attributes(objects: ObjectTable, includes_volume: bool = True) -> pd.Index:
    """Return the representative attributes, and if ``includes_volume`` the totals."""
    attributes = objects.attributes
    is_tested = (attributes["kind"] == REPRESENTATIVE) & (attributes["measure"] != "share")
    if includes_volume:
        is_tested |= attributes["measure"].isin(
            ["events"] if objects.is_sampled else ["events", "number"]
        )
    return attributes.index[is_tested & ~objects.is_informational & objects.values.notna().any()]


def sample_peer_groups(labels: IntArray) -> list[IntArray]:
    """Return a sample of the members of each cluster that is large enough to compare with."""
    return [
        subsample_indices(group, _THRESHOLDS.sample_size)
        for group in group_indices(labels)
        if labels[group[0]] != NO_CLUSTER and len(group) >= MIN_MEMBER_COUNT
    ]


def compute_attribute_scores(
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
    tested: tuple[ObjectTable, IntArray],
    names: pd.Index,
) -> FloatArray:
    """Return the z-scores on ``names`` of the ``tested`` objects, each in the given cluster."""
    members = _AttributeArrays(objects, labels, names, scaler)
    tested_arrays = _AttributeArrays(*tested, names, scaler)
    return _score_values(members, sample_peer_groups(labels), tested_arrays)[0]


def find_attribute_outliers(
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
    new_data: tuple[ObjectTable, IntArray] | None = None,
) -> pd.DataFrame:
    """Return a detail row for each value of ``objects`` that is extreme in its cluster.

    :param new_data: other objects and their nearest clusters. They are tested instead of
        ``objects``, on representative attributes only.
    """
    names = select_tested_attributes(objects, includes_volume=new_data is None)
    groups = sample_peer_groups(labels)
    if not groups or not len(names):
        return build_detail_rows()
    tested = members = _AttributeArrays(objects, labels, names, scaler)
    scores, is_outside, medians = _score_values(members, groups, members)
    # Real logs have heavy tails, so a score must also be extreme among the members' scores.
    is_volume = members.measures == "events"
    lower, upper = np.quantile(scores[:, ~is_volume].max(axis=1, initial=0), [0.25, 0.75])
    score_fence = 1.01 * upper + FENCE_FACTOR * (upper - lower)  # above ties with the quartile
    min_scores = np.where(is_volume, MIN_SCORE, max(MIN_SCORE, score_fence))
    if new_data is not None:
        tested = _AttributeArrays(*new_data, names, scaler)
        scores, is_outside, medians = _score_values(members, groups, tested)
    index = rows, columns = np.nonzero(is_outside & (scores >= min_scores))
    return build_detail_rows(
        row=rows,
        kind=ATTRIBUTE,
        attribute=names[columns],
        value=tested.raw[index],
        typical=medians[index],
        score=scores[index],
    )


def _score_values(
    members: _AttributeArrays, groups: list[IntArray], tested: _AttributeArrays
) -> tuple[FloatArray, BoolArray, FloatArray]:
    """Return for each value of ``tested`` its z-score, its fence test and its cluster's median."""
    scores, medians = np.zeros(tested.raw.shape), np.zeros(tested.raw.shape)
    is_outside = np.zeros(tested.raw.shape, dtype=bool)
    centers = [compute_medians(members.scaled[group]) for group in groups]
    residuals = np.vstack(
        [members.scaled[group] - center for group, center in zip(groups, centers, strict=True)]
    )
    event_counts = members.event_counts[np.concatenate(groups)]
    pooled_between, pooled_within = estimate_variance_components(residuals, event_counts)
    # The robust estimates are 0 where most members have the same value.
    min_variances = (
        np.average(np.nan_to_num(residuals) ** 2, axis=0, weights=event_counts) / 3 + 1e-18
    )
    volume_fence_factor = float(
        np.interp(
            len(members.raw), _THRESHOLDS.volume_fence_sizes, _THRESHOLDS.volume_fence_factors
        )
    )
    for group, center in zip(groups, centers, strict=True):
        rows = np.flatnonzero(tested.labels == members.labels[group[0]])
        between, within = estimate_variance_components(
            members.scaled[group] - center, members.event_counts[group]
        )
        # A small cluster's variance estimate is unreliable, so the pooled one bounds it below.
        pooling_size = _THRESHOLDS.pooling_size
        ratio = max(_THRESHOLDS.min_pooled_ratio, pooling_size / (pooling_size + len(group)))
        between = np.maximum(between, ratio * pooled_between)
        within = np.maximum(within, ratio * pooled_within)
        variances = np.maximum(between + within / tested.event_counts[rows, None], min_variances)
        scores[rows] = np.nan_to_num(np.abs(tested.scaled[rows] - center) / np.sqrt(variances))
        is_outside[rows] = mark_outside_fences(tested.scaled[rows], members.scaled[group])
        medians[rows] = compute_medians(members.raw[group])
        for measure, trials in tested.trials_by_measure.items():
            if not (is_measure := members.measures == measure).any():
                continue
            index = np.ix_(rows, is_measure)
            samples = (
                tested.raw[index],
                trials[rows],
                members.raw[group][:, is_measure],
                members.trials_by_measure[measure][group],
            )
            share_scores = _score_shares(*samples)
            if measure == "mix":  # the score of the whole mix goes to its most extreme share
                extreme = np.arange(len(rows)), (share_scores * is_outside[index]).argmax(axis=1)
                mix_scores = score_activity_mix(*samples) * (share_scores[extreme] > 0)
                share_scores[extreme] = np.maximum(share_scores[extreme], mix_scores)
            scores[index] = share_scores
        for column in np.flatnonzero(members.measures == "events"):
            # Event counts are heavy-tailed, so only the highest of all objects qualify.
            is_extreme = mark_outside_fences(
                tested.scaled[rows, column],
                members.scaled[:, column],
                volume_fence_factor,
            )
            is_extreme &= (
                tested.raw[rows, column] >= _THRESHOLDS.min_volume_ratio * medians[rows, column]
            )
            scores[rows, column] = np.where(is_extreme, MIN_SCORE, 0)
    return scores, is_outside, medians


def _score_shares(
    shares: FloatArray, trials: FloatArray, member_shares: FloatArray, member_trials: FloatArray
) -> FloatArray:
    """Return overdispersed binomial z-scores of ``shares``, relative to ``member_shares``."""
    expected, overdispersion = fit_shares(member_shares, member_trials)
    scores = np.sqrt(
        compute_deviance(shares, expected, trials) / (1 + overdispersion * trials[:, None])
    )
    return np.where(np.abs(shares - expected) >= _THRESHOLDS.min_share_difference, scores, 0)


def fit_shares(
    member_shares: FloatArray, member_trials: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return robust estimates of the mean and overdispersion of each column of shares."""
    weights = np.minimum(member_trials, MAX_EVENT_WEIGHT)
    # Outliers are excluded from the expected shares.
    is_inlier = ~mark_outside_fences(member_shares, member_shares, FAR_OUT_FACTOR)
    is_inlier |= (member_shares * member_trials[:, None] < _THRESHOLDS.min_trimmed_count) & (
        member_shares < 0.5
    )
    expected = (weights @ (member_shares * is_inlier) + 0.5) / (weights @ is_inlier + 1)
    member_deviances = compute_deviance(member_shares, expected, member_trials)
    overdispersion = estimate_overdispersion(member_deviances, member_trials)
    return expected, np.maximum(overdispersion, MIN_OVERDISPERSION)
