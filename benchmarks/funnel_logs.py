"""Simulated shop logs whose drivers are known."""

import numpy as np
import pandas as pd

GOAL = "payment_done"
STEPS = ("home", "product", "cart", "checkout", GOAL)
PAGES = ("reviews", "help", "blog", "size_guide")
EFFECTS = {
    "attribute": "payment",
    "late attribute": "payment",
    "number": "age",
    "activity": "reviews",
    "alternative": "pay by ",
}
"""The planted effects, each with the start of the name of its driver."""
NULLS = ("independent", "leaks", "late pages", "wandering", "returning users")


def simulate_shop(scenario: str, seed: int = 0, case_count: int = 4000) -> pd.DataFrame:
    """Simulate one of ``EFFECTS`` or ``NULLS``.

    The nulls have no driver, but tempt one: "leaks" has columns and activities that follow from
    the outcome, "late pages" has pages that only continuing cases see, "wandering" has a chance of
    leaving before each page, and "returning users" has users with their own conversion rates.
    """
    rng = np.random.default_rng(seed)
    has_returning_users = scenario == "returning users"
    users = rng.integers(150, size=case_count) if has_returning_users else np.arange(case_count)
    is_cash, age = rng.random(case_count) < 0.3, rng.integers(18, 80, case_count)
    user_offsets = rng.normal(0, 0.15 * has_returning_users, case_count)[users]
    is_active, rows = np.ones(case_count, dtype=bool), []

    def add_events(activity, is_selected=True):
        rows.append(
            pd.DataFrame({"case": np.flatnonzero(is_active & is_selected), "activity": activity})
        )

    for step in STEPS[:-1]:
        add_events(step)
        rate = np.full(case_count, 0.85) + user_offsets
        if scenario == "late pages":
            is_active &= rng.random(case_count) < rate
            rate[:] = 1
        if scenario == "wandering":
            is_browsing = np.ones(case_count, dtype=bool)
            for _ in range(4):
                is_browsing &= rng.random(case_count) < 0.5
                is_active &= ~is_browsing | (rng.random(case_count) < 0.8)
                pages = rng.integers(len(PAGES), size=case_count)
                for index, page in enumerate(PAGES):
                    add_events(page, is_browsing & (pages == index))
        else:
            for page in PAGES:
                is_viewed = rng.random(case_count) < (0.3 if step == "product" else 0.05)
                add_events(page, is_viewed)
                if (scenario, step, page) == ("activity", "product", "reviews"):
                    rate = np.where(is_viewed, 0.85, 0.6)
        if step == "cart" and scenario == "number":
            rate = np.where(age > 50, 0.6, 0.85)
        if step == "checkout" and scenario in ("attribute", "late attribute", "alternative"):
            rate = np.where(is_cash, 0.53, 0.9)
            if scenario == "alternative":
                is_active &= rng.random(case_count) < 0.8
                add_events("pay by cash", is_cash)
                add_events("pay by card", ~is_cash)
        continues = rng.random(case_count) < rate
        if scenario == "leaks":
            cancels = ~continues & (rng.random(case_count) < 0.5)
            add_events("cancel", cancels)
            add_events("help", cancels)
        is_active &= continues
    add_events(GOAL)
    add_events("receipt")
    add_events("blog", rng.random(case_count) < 0.5)

    log = pd.concat(rows).sort_values("case", kind="stable", ignore_index=True)
    cases = log["case"].to_numpy()
    seconds = cases * 600 + log.groupby("case").cumcount() * 10
    log["timestamp"] = pd.to_datetime(1_700_000_000 + seconds, unit="s")
    log["user"], log["age"] = users[cases], age[cases]
    log["payment"] = np.where(is_cash, "cash", "card")[cases]
    for name, count in (("device", 2), ("country", 12), ("campaign", 5)):
        log[name] = rng.choice([f"{name}{i}" for i in range(count)], case_count)[users[cases]]
    if scenario == "alternative":
        del log["payment"]
    if scenario == "late attribute":
        log["payment"] = log["payment"].where(log["activity"].isin(STEPS[-2:]))
    if scenario == "leaks":
        log["status"] = np.where(is_active, "paid", "open")[cases]
        log["revenue"] = (is_active * rng.lognormal(3, 1, case_count))[cases]
        log["is_refunded"] = (is_active & (rng.random(case_count) < 0.1))[cases]
        log["carrier"] = np.where(log["activity"].isin([GOAL, "receipt"]), "post", "none")
        log["click_count"] = log.groupby("case")["case"].transform("size")
        log["last_page"] = log.groupby("case")["activity"].transform("last")
    return log
