"""Simulation of a purchase-to-pay log with planted roles, outliers and rule violations."""

from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge, Le

from pm4py_casenotion.core.errors import CaseNotionError

# Activity, probability per purchase, median duration in working hours, and responsible role.
_STEPS = (
    ("Create requisition", 1.0, 1.0, "requester"),
    ("Edit requisition", 0.3, 2.0, "requester"),
    ("Approve requisition", 0.98, 9.0, "approver"),
    ("Create order", 1.0, 5.0, "buyer"),
    ("Change price", 0.35, 7.0, "buyer"),
    ("Record goods receipt", 0.99, 30.0, "warehouse"),
    ("Inspect goods", 0.5, 3.0, "inspector"),
    ("Record invoice", 1.0, 12.0, "clerk"),
    ("Block payment", 0.3, 2.0, "clerk"),
    ("Release invoice", 0.6, 6.0, "controller"),
    ("Pay invoice", 0.97, 40.0, "treasury"),
)
# Each role and its fallback, which takes over its activities if ``roles`` excludes it.
_FALLBACK_ROLES = {
    "requester": "", "buyer": "", "clerk": "", "warehouse": "requester", "approver": "buyer",
    "treasury": "clerk", "inspector": "warehouse", "controller": "approver",
}  # fmt: skip
_OUTLIER_TYPES = ("slow", "two desks", "nights", "large amounts")
_SPEND_AREAS = ("Packaging", "Logistics", "IT", "Marketing")
_VENDOR_COUNT = 60
_SUBSTITUTE_WEIGHT = 0.04
_LARGE_AMOUNT_PROBABILITY = 0.02
_NIGHT_PROBABILITY = 0.8
_ORDER_VIOLATION_PROBABILITY = 0.015
_SELF_APPROVAL_PROBABILITY = 0.01
_WORKDAY_COUNT = 240
_WORKDAY_HOURS = 9
_WORKDAY_START_HOUR = 8


def simulate_log(
    *,
    random_state: int = 0,
    cases: Annotated[int, Ge(1)] = 600,
    users: Annotated[int, Ge(3)] = 90,
    roles: Annotated[int, Ge(3), Le(8)] = 6,
    outliers: Annotated[int, Ge(0)] = 4,
) -> pd.DataFrame:
    """Simulate a purchase log, with each user's ground truth in ``true_role`` and ``true_outlier``.

    :param random_state: the seed.
    :param cases: the number of purchases.
    :param users: the number of users. Their workloads are heavy-tailed.
    :param roles: the number of roles, from 3 to 8.
    :param outliers: the number of users who are slow, have two roles, work at night or handle
        large amounts.
    """
    if users < max(roles, outliers):
        raise CaseNotionError(
            f"users={users} must be at least roles={roles} and outliers={outliers}."
        )
    rng = np.random.default_rng(random_state)
    role_names = list(_FALLBACK_ROLES)[:roles]
    user_roles = rng.permutation(np.arange(users) % roles)
    workload = rng.lognormal(0, 1.0, users)
    duration_scales = rng.lognormal(0, 0.15, users)
    outlier_types = np.full(users, "none", dtype=object)
    outlier_indices = rng.choice(users, outliers, replace=False)
    outlier_types[outlier_indices] = np.resize(_OUTLIER_TYPES, outliers)
    workload[outlier_indices] = np.maximum(workload[outlier_indices], 2)
    duration_scales[outlier_types == "slow"] *= 10
    secondary_roles = np.where(
        outlier_types == "two desks", (user_roles + rng.integers(1, roles, users)) % roles, -1
    )

    vendors = np.minimum(rng.zipf(1.3, cases), rng.integers(1, _VENDOR_COUNT + 1, cases))
    amounts = rng.lognormal(7, 0.8, cases)
    elapsed_hours = np.sort(rng.uniform(0, _WORKDAY_COUNT * _WORKDAY_HOURS, cases))
    is_large = rng.random(cases) < _LARGE_AMOUNT_PROBABILITY * ("large amounts" in outlier_types)
    amounts[is_large] *= 40
    activity_tables: list[pd.DataFrame] = []
    for activity, probability, median_hours, role in _STEPS:
        while role not in role_names:
            role = _FALLBACK_ROLES[role]
        role_index = role_names.index(role)
        has_role = (user_roles == role_index) | (secondary_roles == role_index)
        case_indices = np.flatnonzero(rng.random(cases) < probability)
        weights = workload * np.where(has_role, 1, _SUBSTITUTE_WEIGHT / roles)
        handles_large = (outlier_types == "large amounts") & has_role
        regular_weights = weights * (outlier_types != "large amounts")
        user_indices = rng.choice(
            users, len(case_indices), p=regular_weights / regular_weights.sum()
        )
        if handles_large.any():
            user_indices[is_large[case_indices]] = rng.choice(
                np.flatnonzero(handles_large), is_large[case_indices].sum()
            )
        if activity_tables:
            elapsed_hours[case_indices] += (
                median_hours
                * duration_scales[user_indices]
                * rng.lognormal(0, 0.6, len(case_indices))
            )
        day, hour = np.divmod(elapsed_hours[case_indices], _WORKDAY_HOURS)
        is_night = rng.random(len(case_indices)) < _NIGHT_PROBABILITY
        is_night &= outlier_types[user_indices] == "nights"
        hour = np.where(is_night, 22 + hour / 5, _WORKDAY_START_HOUR + hour)
        elapsed_hours[case_indices[is_night]] = (day[is_night] + 1) * _WORKDAY_HOURS
        seconds = ((day // 5 * 7 + day % 5) * 24 + hour) * 3600
        columns = {"case": case_indices, "step": activity, "seconds": seconds, "user": user_indices}
        activity_tables.append(pd.DataFrame(columns))

    events = pd.concat(activity_tables, ignore_index=True)
    events = events.sort_values(["case", "seconds"], kind="stable")
    case_indices, user_indices = events["case"].to_numpy(), events["user"].to_numpy()
    # Plant order violations by swapping the last two activities.
    last_events = np.flatnonzero(np.diff(case_indices, append=-1) != 0)
    swapped_events = last_events[rng.random(len(last_events)) < _ORDER_VIOLATION_PROBABILITY]
    order = np.arange(len(case_indices))
    order[swapped_events], order[swapped_events - 1] = swapped_events - 1, swapped_events
    user_indices = user_indices[order]
    # Plant segregation-of-duties violations: requesters approve their own requisitions.
    activities = events["step"].to_numpy()[order]
    self_approvals = np.flatnonzero(
        (activities == "Approve requisition")
        & (rng.random(len(activities)) < _SELF_APPROVAL_PROBABILITY)
    )
    requisitions = np.searchsorted(case_indices, case_indices[self_approvals])
    user_indices[self_approvals] = user_indices[requisitions]
    minutes = events["seconds"].to_numpy() // 60
    start_time = pd.Timestamp("2024-01-01", tz="UTC")  # a Monday
    return pd.DataFrame(
        {
            "case:concept:name": _format_ids("purchase", cases)[case_indices],
            "concept:name": activities,
            "time:timestamp": start_time + pd.to_timedelta(minutes, unit="min"),
            "org:resource": _format_ids("user", users)[user_indices],
            "case:vendor": _format_ids("vendor", _VENDOR_COUNT)[vendors[case_indices] - 1],
            "case:spend_area": np.array(_SPEND_AREAS)[vendors[case_indices] % len(_SPEND_AREAS)],
            "case:amount": amounts[case_indices].round(2),
            "true_role": np.array(role_names)[user_roles[user_indices]],
            "true_outlier": outlier_types[user_indices],
        }
    )


def _format_ids(prefix: str, count: int) -> np.ndarray:
    return np.array(
        [f"{prefix}_{number:0{len(str(count))}d}" for number in range(1, count + 1)], dtype=object
    )
