"""Simulation of free trials of a web service, with a planted bottleneck and best action."""

from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.core.arrays import IntArray

# Transition probabilities. The ID check is the bottleneck, offering a call is the best provider
# action, and the gift is a rare action that is no better than the tips.
_TRANSITIONS = {
    "sign up": {"send welcome mail": 1.0},
    "send welcome mail": {"create project": 0.8, "read guide": 0.15, "cancel": 0.05},
    "read guide": {"create project": 0.9, "cancel": 0.1},
    "create project": {"invite colleague": 0.3, "request ID check": 0.7},
    "invite colleague": {"invite colleague": 0.2, "request ID check": 0.8},
    "request ID check": {"upload ID": 0.75, "cancel": 0.25},
    "upload ID": {"confirm ID": 1.0},
    "confirm ID": {"send tips": 0.695, "offer a call": 0.3, "send a gift": 0.005},
    "send tips": {"view prices": 0.68, "cancel": 0.32},
    "offer a call": {"book call": 0.6, "view prices": 0.32, "cancel": 0.08},
    "send a gift": {"subscribe": 0.6, "cancel": 0.4},
    "book call": {"view prices": 1.0},
    "view prices": {"subscribe": 0.88, "cancel": 0.12},
    "subscribe": {},
    "cancel": {},
}
_PHONE_TRANSITIONS = {"request ID check": {"upload ID": 0.45, "cancel": 0.55}}
_PROVIDER_ACTIVITIES = (
    "send welcome mail",
    "request ID check",
    "confirm ID",
    "send tips",
    "offer a call",
    "send a gift",
)
_SECONDS_PER_DAY = 86_400
_DAY_COUNT = 120
_START_EPOCH_SECONDS = 1_704_067_200  # 2024-01-01


def simulate_log(*, random_state: int = 0, journeys: Annotated[int, Ge(1)] = 800) -> pd.DataFrame:
    """Simulate trials that end in ``subscribe`` or ``cancel``. The latest ones are incomplete.

    Most users are lost after ``request ID check``, more on a phone than on a desktop. After
    ``confirm ID``, ``offer a call`` succeeds more often than the usual ``send tips``.

    :param random_state: the seed.
    :param journeys: the number of users who sign up. Each has about 8 events.

    >>> simulate_log().columns.tolist()
    ['case', 'activity', 'timestamp', 'actor', 'device']
    """
    rng = np.random.default_rng(random_state)
    activity_names = list(_TRANSITIONS)
    cdfs = np.cumsum(
        [
            [[table[name].get(target, 0) for target in activity_names] for name in activity_names]
            for table in (_TRANSITIONS, _TRANSITIONS | _PHONE_TRANSITIONS)
        ],
        axis=2,
    )
    devices = (rng.random(journeys) < 0.5).astype(int)
    cases, activities = np.arange(journeys), np.zeros(journeys, dtype=int)
    seconds = np.sort(rng.integers(0, _DAY_COUNT * _SECONDS_PER_DAY, journeys))
    steps = []
    while len(cases):
        steps.append((cases, activities, seconds))
        step_cdfs = cdfs[devices[cases], activities]
        activities = (rng.random(len(cases))[:, None] * step_cdfs[:, -1:] >= step_cdfs).sum(axis=1)
        seconds = seconds + 60 + rng.exponential(_SECONDS_PER_DAY, len(cases)).astype(int)
        is_active = (step_cdfs[:, -1] > 0) & (seconds < _DAY_COUNT * _SECONDS_PER_DAY)
        cases = cases[is_active]
        activities = activities[is_active]
        seconds = seconds[is_active]

    cases, activities, seconds = (np.concatenate(column) for column in zip(*steps, strict=True))
    order = np.argsort(cases, kind="stable")
    cases, activities = cases[order], activities[order]

    def decode_codes(labels: list[str], codes: IntArray) -> pd.Series:
        return pd.Series(labels).take(codes).reset_index(drop=True)

    actors = ["provider" if name in _PROVIDER_ACTIVITIES else "user" for name in activity_names]
    return pd.DataFrame(
        {
            "case": decode_codes(
                [f"trial_{number:04}" for number in range(1, journeys + 1)], cases
            ),
            "activity": decode_codes(activity_names, activities),
            "timestamp": pd.to_datetime(seconds[order] + _START_EPOCH_SECONDS, unit="s", utc=True),
            "actor": decode_codes(actors, activities),
            "device": decode_codes(["desktop", "phone"], devices[cases]),
        }
    )
