"""Logs with planted cases, which the training simulator did not generate."""

import numpy as np
import pandas as pd

import pm4py_casenotion as cn

CASE, REASON, CONFIDENCE = "case:concept:name", "casenotion:reason", "casenotion:confidence"
ORDERS = ["order check pack ship pay", "order check check refuse", "order pack ship remind pay"]
ROUTINES = [
    "sheet copy name copy mail copy phone save ok",
    "inbox open read reply type type send",
    "tickets pick solve note close",
]


def build_log(cases, user_count, mean_gap=20.0, case_gap=0, seed=0):
    """Assign `cases` to users in turn. Gaps are exponential, plus `case_gap` before each case."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{index % user_count}", activity, index)
        for index, case in enumerate(cases)
        for activity in case
    ]
    log = pd.DataFrame(rows, columns=["user", "activity", "true_case"])
    seconds = rng.exponential(mean_gap, len(log)) + case_gap * (log["true_case"].diff() != 0)
    elapsed = pd.to_timedelta(seconds.groupby(log["user"]).cumsum().round(3), "s")
    return log.assign(timestamp=pd.Timestamp("2024-03-04", tz="UTC") + elapsed)


def draw_variants(variants, count, seed=0):
    return [variant.split() for variant in np.random.default_rng(seed).choice(variants, count)]


def draw_random_cases(count, seed=0):
    rng = np.random.default_rng(seed)
    return [list(rng.choice(list("abcdefghij"), rng.integers(3, 12))) for _ in range(count)]


def build_nested_log(seed=0):
    """Return visits (`true_visit`), a day apart, of about five orders (`true_case`) each."""
    log = build_log(draw_variants(ORDERS, 600, seed), 12, seed=seed)
    is_new_visit = (log["true_case"].diff() != 0) & (
        np.random.default_rng(seed).random(len(log)) < 0.2
    )
    visit = is_new_visit.groupby(log["user"]).cumsum()
    return log.assign(true_visit=visit, timestamp=log["timestamp"] + pd.to_timedelta(visit, "D"))


def compute_f1(log, *model, true_case_key="true_case", **options):
    return cn.evaluate_segmentation(
        cn.segment(log, *model, **options), true_case_key=true_case_key
    )["f1"]
