"""P-values of the attribute values that the outlier rules propose.

A value must be improbable under two null hypotheses, so its p-value is the larger of two:

- the object's days are a random sample of its cluster's days;
- the object deviates no more than the members of its cluster vary among themselves.
"""

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import ACTIVE_DAYS
from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.outliers.attributes import (
    compute_attribute_scores,
    fit_shares,
    sample_peer_groups,
    select_tested_attributes,
)
from pm4py_casenotion.clusters.outliers.details import NETWORK
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

_MIN_MAX_DAY_COUNT = 3
"""If no object has this many days, the variation between members includes that between days."""
_POOLED_DEGREES_OF_FREEDOM = 15
"""The information that the pooled variance adds to the variance estimate of one cluster."""
_MAX_TRIALS = 1000
_COMMON_SHARE = 0.05
"""The overdispersion of a rarer activity cannot be estimated, and is taken from the others."""
_EXPONENTIAL_RATE = np.log(3) / 1.349
"""The rate of the exponential distribution whose interquartile range is a standard normal's."""
_GRID = np.linspace(-1, 1, 257)
_TILTS = np.geomspace(0.02, 300, 48)


def compute_p_values(
    candidates: pd.DataFrame,
    tested: tuple[ObjectTable, IntArray],
    objects: ObjectTable,
    labels: IntArray,
    scaler: Scaler,
) -> FloatArray:
    """Return the p-value of each of ``candidates``, corrected for the number of attributes.

    :param candidates: detail rows, which refer to the ``tested`` objects.
    :param tested: objects, and for each the cluster of ``labels`` to compare it with.
    """
    from scipy.special import stdtr

    tested_objects, tested_labels = tested
    p_values = np.ones(len(candidates))
    groups = {labels[group[0]]: group for group in sample_peer_groups(labels)}
    if candidates.empty or not groups:
        return p_values
    names = select_tested_attributes(objects).union(candidates["attribute"].unique(), sort=False)
    rows, inverse_indices = np.unique(candidates["row"].to_numpy(int), return_inverse=True)
    scores = compute_attribute_scores(
        objects, labels, scaler, (tested_objects.select_rows(rows), tested_labels[rows]), names
    )[inverse_indices, names.get_indexer(candidates["attribute"])]
    has_days = _has_days(objects) and tested_objects.daily_values is not None
    candidates = candidates.reset_index(drop=True).assign(
        peers=tested_labels[rows][inverse_indices]
    )
    for (label, name), batch in candidates.groupby(["peers", "attribute"]):
        members, subjects = objects.select_rows(groups[label]), batch["row"].to_numpy(int)
        batch_objects = tested_objects.select_rows(subjects)
        is_high = (batch_objects.values[name] > members.values[name].median()).to_numpy()
        measure = objects.attributes.loc[name, "measure"]
        if measure in ("mix", "hours") and objects.is_sampled:
            tails = _compute_share_tails(batch_objects, members, name, is_high)
        elif measure == "events":
            # Event counts are too heavy-tailed for a parametric test, unless nothing else applies.
            tails = np.zeros(len(batch)) if has_days else _compute_volume_tails(batch, objects)
            tails[scores[batch.index] == 0] = 1
        else:
            degrees_of_freedom = _POOLED_DEGREES_OF_FREEDOM + len(groups[label]) / 2
            tails = stdtr(degrees_of_freedom, -scores[batch.index])
        # A distant object may be extreme in no single attribute.
        distance_tails = np.exp(-_EXPONENTIAL_RATE * batch["score"].to_numpy(float)) / 2
        tails = np.where(batch["kind"] == NETWORK, np.fmin(tails, distance_tails), tails)
        if has_days:
            tails = np.maximum(tails, _bound_day_tails(batch_objects, members, name, is_high))
        p_values[batch.index] = np.nan_to_num(tails, nan=1)
    test_count = 2 * max(len(select_tested_attributes(objects)), 1)  # both tails
    return np.minimum(p_values * test_count, 1)


def _has_days(objects: ObjectTable) -> bool:
    days = objects.daily_values
    return days is not None and days.day_counts.max() >= _MIN_MAX_DAY_COUNT


def _compute_volume_tails(batch: pd.DataFrame, objects: ObjectTable) -> FloatArray:
    """Return the log-normal tail probability of the event counts in ``batch``."""
    from scipy.special import ndtr

    log_counts = np.log1p(objects.values[batch["attribute"].iloc[0]])
    lower, median, upper = log_counts.quantile([0.25, 0.5, 0.75])
    deviation = max((upper - lower) / 1.349, 1e-9)
    return ndtr((median - np.log1p(batch["value"].to_numpy(float))) / deviation)


def _compute_share_tails(
    tested: ObjectTable, members: ObjectTable, name: str, is_high: BoolArray
) -> FloatArray:
    """Return the beta-binomial tail probability of each ``tested`` object's share ``name``."""
    from scipy.special import betaln

    measure = members.attributes.loc[name, "measure"]
    names = members.get_attribute_names(measure)
    trial_name = ACTIVE_DAYS if measure == "hours" else members.get_attribute_names("events")[0]
    means, overdispersions = fit_shares(
        members.values[names].to_numpy(float), np.maximum(members.values[trial_name].to_numpy(), 1)
    )
    mean, overdispersion = means[names.index(name)], overdispersions[names.index(name)]
    if (is_common := (means >= _COMMON_SHARE) & (means <= 1 - _COMMON_SHARE)).any():
        overdispersion = max(overdispersion, np.median(overdispersions[is_common]))
    # Mirroring turns a lower tail into an upper tail.
    expected = np.where(is_high, mean, 1 - mean)[:, None]
    shares = np.where(is_high, tested.values[name], 1 - tested.values[name])[:, None]
    trials = np.nan_to_num(tested.values[trial_name].to_numpy(float)).clip(1, _MAX_TRIALS)[:, None]
    successes = np.arange(trials.max() + 1)
    failures = np.maximum(trials - successes, 0)
    alpha, beta = expected / overdispersion, (1 - expected) / overdispersion
    log_masses = betaln(successes + alpha, failures + beta) - betaln(alpha, beta)
    log_masses -= np.log(trials + 1) + betaln(successes + 1, failures + 1)
    is_in_tail = (successes >= np.rint(np.nan_to_num(shares) * trials)) & (successes <= trials)
    return np.exp(np.where(is_in_tail, log_masses, -np.inf)).sum(axis=1)


def _bound_day_tails(
    tested: ObjectTable, members: ObjectTable, name: str, is_high: BoolArray
) -> FloatArray:
    """Return an upper bound on the permutation p-value of each ``tested`` object's daily mean.

    Chernoff's bound also holds for sampling without replacement (Hoeffding, 1963). It needs no
    random numbers, and resolves far smaller p-values than a simulation.
    """
    assert tested.daily_values is not None and members.daily_values is not None
    if name not in tested.daily_values.values or name not in members.daily_values.values:
        return np.ones(len(is_high))
    rows, owners = tested.daily_values.get_rows(tested.values.index)
    values = tested.daily_values.values[name].to_numpy()[rows]
    values, owners = values[np.isfinite(values)], owners[np.isfinite(values)]
    pool_rows = members.daily_values.get_rows(members.values.index)[0]
    pool = members.daily_values.values[name].to_numpy()[pool_rows]
    pool = pool[np.isfinite(pool)]
    if not len(values) or not len(pool):
        return np.ones(len(is_high))
    low, high = min(values.min(), pool.min()), max(values.max(), pool.max())

    def find_bins(numbers: FloatArray) -> IntArray:
        return np.rint((numbers - low) / (high - low or 1) * (len(_GRID) - 1)).astype(np.int64)

    own_counts = np.bincount(
        owners * len(_GRID) + find_bins(values), minlength=len(is_high) * len(_GRID)
    ).reshape(len(is_high), -1)
    # The permutation includes the object's own days, also if it is no member.
    is_member = tested.values.index.isin(members.values.index)
    is_member &= tested.daily_values is members.daily_values
    pool_counts = np.bincount(find_bins(pool), minlength=len(_GRID))
    pool_counts = pool_counts + own_counts * ~is_member[:, None]
    own_counts, pool_counts = (
        np.where(is_high[:, None], counts, counts[:, ::-1]) for counts in (own_counts, pool_counts)
    )
    moments = pool_counts @ np.exp(np.outer(_GRID, _TILTS)) / pool_counts.sum(axis=1, keepdims=True)
    log_bounds = own_counts.sum(axis=1, keepdims=True) * np.log(moments)
    log_bounds -= np.outer(own_counts @ _GRID, _TILTS)
    return np.exp(log_bounds.min(axis=1, initial=0))
