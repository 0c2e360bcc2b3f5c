import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.samples.course import PLANTED_PATTERNS


@pytest.fixture(scope="session")
def course():
    return cn.sample_log("course")


@pytest.fixture(scope="session")
def model(course):
    return cn.discover_patterns(course, drop_activities=["Reminder sent"], outcome_key="grade")


@pytest.fixture(scope="session")
def carrier_table_factory():
    """A function from a course sample to a boolean table of users by planted pattern."""

    def build_carrier_table(log):
        true_patterns = log.groupby("user")["true_patterns"].first()
        return pd.DataFrame({name: true_patterns.str.contains(name) for name in PLANTED_PATTERNS})

    return build_carrier_table


@pytest.fixture(scope="session")
def session_log_factory():
    """A function from ``[(user, actions), ...]`` to a log with one session per pair and day."""

    def build_log(sessions):
        rows = [
            (user, action, day * 86_400 + step * 60)
            for day, (user, actions) in enumerate(sessions)
            for step, action in enumerate(actions)
        ]
        log = pd.DataFrame(rows, columns=["user", "activity", "timestamp"])
        return log.assign(timestamp=pd.to_datetime(log["timestamp"] + 1_700_000_000, unit="s"))

    return build_log


@pytest.fixture
def action_sampler():
    """A function that returns a random sequence of two to six ``actions``."""
    rng = np.random.default_rng(0)
    return lambda actions="abcdef": rng.choice(list(actions), rng.integers(2, 7)).tolist()
