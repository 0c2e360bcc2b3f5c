"""Simulated logs for timing. No method was trained or tuned on this generator."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.label_encoding import decode_labels

EVENTS_PER_USER = 80


def simulate_ticket_log(
    events: int, activities: int, seed: int = 0, users: int | None = None
) -> pd.DataFrame:
    """Return a month of tickets in time order, each a random walk that ends in success or failure.

    The link graph depends only on ``activities``. Event counts per user are lognormal.
    """
    site_rng, rng = np.random.default_rng(activities), np.random.default_rng(seed)
    page_count = activities - 2
    links, entry_pages = (
        site_rng.integers(page_count, size=(page_count, 4)),
        site_rng.integers(page_count, size=page_count // 6 + 1),
    )

    length = rng.geometric(1 / 6, events // 4 + 9).clip(max=60) + 1
    ticket = np.repeat(np.arange(len(length)), length)[:events]
    step = np.arange(events) - (length.cumsum() - length)[ticket]
    page = entry_pages[(rng.random(events) ** 2 * len(entry_pages)).astype(int)]
    choice = rng.choice(4, events, p=[0.55, 0.25, 0.15, 0.05])
    for position in range(1, step.max() + 1):
        indices = np.flatnonzero(step == position)
        page[indices] = links[page[indices - 1], choice[indices]]
    last_indices = np.flatnonzero(step == length[ticket] - 1)
    page[last_indices] = page_count + (
        rng.random(len(last_indices)) < 0.2 + 0.6 * (page[last_indices - 1] % 2)
    )

    user_weights = rng.lognormal(0, 1.2, users or max(events // EVENTS_PER_USER, 1))
    ticket_users = np.sort(
        rng.choice(len(user_weights), len(length), p=user_weights / user_weights.sum())
    )
    user = ticket_users[ticket]
    # A user's tickets follow one another, a fifth of them without a break.
    mean_break_seconds = (
        30 * 86_400 / np.bincount(ticket_users, minlength=len(user_weights)).clip(1)
    )
    pause = rng.lognormal(2.3, 1, events)
    pause += ((step == 0) & (rng.random(events) < 0.8)) * rng.exponential(mean_break_seconds[user])
    elapsed = pd.Series(pause).groupby(user).cumsum().to_numpy()
    milliseconds = (elapsed * 1000).astype(np.int64) + 1_728_000_000_000

    order = np.argsort(milliseconds, kind="stable")
    user, page = user[order], page[order]
    names = [*(f"/page/{number}" for number in range(page_count)), "gave up", "done"]
    return pd.DataFrame(
        {
            "user": decode_labels(
                [f"u{seed}-{number}" for number in range(len(user_weights))], user
            ),
            "concept:name": decode_labels(names, page),
            "time:timestamp": pd.to_datetime(milliseconds[order], unit="ms", utc=True),
            "device": decode_labels(["phone", "desktop"], user % 2),
            "actor": decode_labels(["user", "provider"], (page % 3 == 0).astype(int)),
            "ticket": decode_labels([f"t{seed}-{n}" for n in range(ticket[-1] + 1)], ticket[order]),
        }
    )
