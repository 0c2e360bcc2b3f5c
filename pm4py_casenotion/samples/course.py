"""Simulation of an online course with planted behaviour patterns."""

from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge, Le

PLANTED_PATTERNS = {
    "retries_quizzes": ("Start quiz", "Submit quiz", "Review answers", "Start quiz"),
    "watches_rank": ("View grades", "View leaderboard", "View profile", "View badges"),
    "answers_peers": ("Open forum", "Read post", "Write reply", "Read post"),
}
# The empty string is the start and end state of a session.
_TRANSITION_WEIGHTS: dict[str, dict[str, float]] = {
    "": {"Course page": 8, "Open forum": 1, "Read notes": 1},
    "Course page": {
        "Watch video": 5, "Read notes": 5, "Open assignment": 3, "Start quiz": 2,
        "Open forum": 2, "View grades": 1, "": 2,
    },
    "Watch video": {"Watch video": 2, "Read notes": 2, "Course page": 2, "Start quiz": 1, "": 3},
    "Read notes": {"Read notes": 2, "Watch video": 1, "Course page": 3, "": 3},
    "Open assignment": {"Submit assignment": 2, "Read notes": 2, "Course page": 1, "": 1},
    "Submit assignment": {"Course page": 1, "View grades": 1, "": 3},
    "Start quiz": {"Submit quiz": 6, "Read notes": 1},
    "Submit quiz": {"Review answers": 1, "Course page": 3, "": 3},
    "Review answers": {"Course page": 3, "Read notes": 1, "": 2},
    "Open forum": {"Read post": 3, "Course page": 2, "": 1},
    "Read post": {"Read post": 2, "Write reply": 0.3, "Course page": 2, "": 2},
    "Write reply": {"Course page": 1, "": 1},
    "View grades": {"View leaderboard": 0.4, "Course page": 2, "": 2},
    "View leaderboard": {"View profile": 0.5, "Course page": 1, "": 1},
    "View profile": {"Course page": 1, "": 1},
    "View badges": {"Course page": 1, "": 1},
}  # fmt: skip
_HOUR_COUNT = 10 * 7 * 24
_PATTERN_PROBABILITY = 0.3
_BASELINE_RATE = 0.02
_REMINDER_PROBABILITY = 0.03


def simulate_log(
    *,
    random_state: int = 0,
    users: Annotated[int, Ge(1)] = 150,
    rate: Annotated[float, Ge(0), Le(1)] = 0.3,
) -> pd.DataFrame:
    """Simulate ten weeks of a course, with three planted patterns and log-normal user volume.

    About 30% of the students have each pattern, as listed in ``true_patterns``. ``grade``
    increases with volume and with retrying quizzes. "Reminder sent" is a system event.

    :param random_state: the seed.
    :param users: the number of students.
    :param rate: the fraction of a student's sessions that contain their pattern. With 0, all
        students follow the same process.

    >>> simulate_log(users=5).columns.tolist()
    ['user', 'activity', 'timestamp', 'grade', 'true_patterns']
    """
    rng = np.random.default_rng(random_state)
    rows = []
    for number in range(1, users + 1):
        patterns = [
            name for name in PLANTED_PATTERNS if rng.random() < _PATTERN_PROBABILITY and rate
        ]
        activity_level = rng.normal()
        grade = 60 + 6 * activity_level + 10 * ("retries_quizzes" in patterns) + rng.normal(0, 8)
        student = (f"s{number:03d}", int(np.clip(grade, 0, 100)), " + ".join(patterns) or "none")
        session_count = int(np.clip(16 * np.exp(0.7 * activity_level), 2, _HOUR_COUNT // 6))
        for hour in np.sort(rng.choice(_HOUR_COUNT // 3, session_count, replace=False)) * 3:
            steps = _simulate_session(
                rng,
                {name: rate if name in patterns else _BASELINE_RATE for name in PLANTED_PATTERNS},
            )
            if rng.random() < _REMINDER_PROBABILITY:
                steps = ["Reminder sent"]
            seconds = hour * 3600 + rng.integers(3600) + rng.integers(5, 150, len(steps)).cumsum()
            rows += [(*student, step, second) for step, second in zip(steps, seconds, strict=True)]
    log = pd.DataFrame(rows, columns=["user", "grade", "true_patterns", "activity", "timestamp"])
    log["timestamp"] = pd.Timestamp("2024-09-02", tz="UTC") + pd.to_timedelta(log["timestamp"], "s")
    log = log[["user", "activity", "timestamp", "grade", "true_patterns"]]
    return log.sort_values("timestamp", kind="stable", ignore_index=True)


def _simulate_session(rng: np.random.Generator, rates: dict[str, float]) -> list[str]:
    """Return a random walk, with each pattern inserted at its probability in ``rates``."""
    steps, step = [], ""
    while True:
        successors = list(_TRANSITION_WEIGHTS[step])
        cumulative_weights = np.cumsum(list(_TRANSITION_WEIGHTS[step].values()))
        if not (
            step := successors[
                cumulative_weights.searchsorted(rng.random() * cumulative_weights[-1])
            ]
        ):
            break
        steps.append(step)
    for name, rate in rates.items():
        if rng.random() < rate:
            index = rng.integers(1, len(steps) + 1)
            steps[index:index] = PLANTED_PATTERNS[name]
    return steps
