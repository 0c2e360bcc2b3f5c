"""Simulated logs with log-normal user volume and optional planted patterns."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray

type SessionGenerator = Callable[[np.random.Generator, IntArray], list[list[int]]]

_NON_CARRIER_RATE = 0.02
FORMS = {"consecutive": 4, "gapped": 3, "unordered": 3, "scattered": 3}
"""The number of actions in a planted pattern of each form."""


def _simulate_walks(
    rng: np.random.Generator, lengths: IntArray, action_count: int, order: int
) -> list[list[int]]:
    """Return walks of ``lengths`` on one random Markov chain of the given ``order``."""
    state_count = (action_count + 1) ** order
    cdfs = rng.dirichlet(np.full(action_count, 6 / action_count), state_count).cumsum(axis=1)
    steps = np.zeros((len(lengths), lengths.max()), dtype=np.int16)
    states = np.zeros(len(lengths), dtype=np.int64)
    for step in range(lengths.max()):
        active = np.flatnonzero(lengths > step)
        next_actions = (cdfs[states[active], :-1] < rng.random((len(active), 1))).sum(axis=1)
        steps[active, step] = next_actions
        states[active] = (states[active] * (action_count + 1) + next_actions + 1) % state_count
    return [row[:length].tolist() for row, length in zip(steps, lengths, strict=True)]


def simulate_markov_sessions(rng: np.random.Generator, session_users: IntArray) -> list[list[int]]:
    """Return sessions from a first-order Markov chain over 12 actions."""
    return _simulate_walks(rng, 1 + rng.poisson(5, len(session_users)), 12, 1)


def simulate_variable_length_sessions(
    rng: np.random.Generator, session_users: IntArray
) -> list[list[int]]:
    """Return sessions from a second-order chain over 20 actions, with user-specific lengths."""
    mean_lengths = 1 + 4 * rng.lognormal(0, 0.6, session_users.max() + 1)
    return _simulate_walks(
        rng, np.minimum(rng.geometric(1 / mean_lengths[session_users]), 150), 20, 2
    )


def simulate_task_sessions(rng: np.random.Generator, session_users: IntArray) -> list[list[int]]:
    """Return sessions composed of fixed tasks over 30 actions, with omissions and repetitions."""
    templates = [rng.choice(30, rng.integers(2, 6), replace=False).tolist() for _ in range(25)]
    weights = 1 / np.arange(1, 26)
    task_counts = rng.geometric(0.6, len(session_users))
    template_indices = iter(rng.choice(25, task_counts.sum(), p=weights / weights.sum()).tolist())
    repeats = iter(np.minimum(rng.zipf(3, task_counts.sum()), 30).tolist())
    sessions = []
    for task_count in task_counts.tolist():
        steps = [
            step
            for _ in range(task_count)
            for step in templates[next(template_indices)] * next(repeats)
        ]
        mask = rng.random(len(steps)) > 0.1
        sessions.append(
            [step for step, is_retained in zip(steps, mask, strict=True) if is_retained] or steps
        )
    return sessions


GENERATORS: dict[str, tuple[SessionGenerator, int]] = {
    "markov": (simulate_markov_sessions, 12),
    "long_and_short": (simulate_variable_length_sessions, 20),
    "tasks": (simulate_task_sessions, 30),
}


def _insert_steps(
    rng: np.random.Generator, session: list[int], steps: list[int], form: str, action_count: int
) -> None:
    if form in ("unordered", "scattered"):
        steps = rng.permutation(steps).tolist()
    elif form == "gapped":
        steps = [item for step in steps for item in (step, int(rng.integers(action_count)))][:-1]
    for part in [[step] for step in steps] if form == "scattered" else [steps]:
        offset = rng.integers(len(session) + 1)
        session[offset:offset] = part


def simulate_log(
    generator: str,
    seed: int,
    *,
    rate: float = 0.0,
    users: int = 300,
    median_sessions: float = 30,
    volume_sigma: float = 1.0,
    patterns: int = 3,
    carrier_fraction: float = 0.3,
    form: str = "consecutive",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a log and a boolean table of users by planted pattern, labeled by its actions.

    :param generator: a key of ``GENERATORS``.
    :param rate: the fraction of a carrier's sessions that contain the pattern; 0 plants none.
    :param median_sessions: the median of the log-normal number of sessions per user.
    :param volume_sigma: the shape parameter of that distribution.
    :param carrier_fraction: the probability that a user carries a pattern.
    :param form: how the steps of a pattern are inserted; one of ``FORMS``.
    """
    rng = np.random.default_rng([seed, list(GENERATORS).index(generator)])
    generate_sessions, action_count = GENERATORS[generator]
    volume_factors = rng.lognormal(0, volume_sigma, users)
    session_counts = np.ceil(median_sessions * volume_factors).astype(np.int64)
    session_users = np.repeat(np.arange(users), session_counts)
    sessions = generate_sessions(rng, session_users)
    is_carrier = rng.random((users, patterns if rate else 0)) < carrier_fraction
    planted_actions = []
    for carrier_mask in is_carrier.T:
        steps = rng.choice(action_count, FORMS[form], replace=False).tolist()
        planted_actions.append([f"a{step:02d}" for step in steps])
        session_rates = np.where(carrier_mask[session_users], rate, _NON_CARRIER_RATE)
        for session_index in np.flatnonzero(rng.random(len(session_users)) < session_rates):
            _insert_steps(rng, sessions[session_index], steps, form, action_count)

    lengths = np.array([len(session) for session in sessions])
    gaps = rng.integers(5, 120, lengths.sum())
    gaps[np.cumsum(lengths) - lengths] = rng.integers(3600, 86_400, len(lengths))
    event_users = np.repeat(session_users, lengths)
    seconds = pd.Series(gaps).groupby(event_users).cumsum()
    user_ids = np.array([f"u{number:05d}" for number in range(users)], dtype=object)
    action_names = np.array([f"a{number:02d}" for number in range(action_count)], dtype=object)
    log = pd.DataFrame(
        {
            "user": user_ids[event_users],
            "activity": action_names[np.concatenate(sessions)],
            "timestamp": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(seconds, unit="s"),
        }
    )
    sorted_log = log.sort_values("timestamp", kind="stable", ignore_index=True)
    return sorted_log, pd.DataFrame(
        is_carrier, user_ids, [" ".join(row) for row in planted_actions]
    )


def compute_best_aucs(scores: pd.DataFrame, is_carrier: pd.DataFrame) -> list[float]:
    """Return the best AUC over the columns of ``scores`` for each column of ``is_carrier``."""
    ranks = scores.loc[is_carrier.index].rank().to_numpy()
    return [
        max((ranks[mask].mean(axis=0) - (mask.sum() + 1) / 2) / (~mask).sum(), default=0.5)
        for mask in is_carrier.to_numpy().T
    ]
