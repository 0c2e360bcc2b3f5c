"""Logs and options that the word2vec tests share."""

from itertools import pairwise

import numpy as np
import pandas as pd

FAST_OPTIONS = {"variant": "word2vec", "training_events": 20_000, "ensemble": 2}


def make_log(streams):
    """Return a log with one user for each of ``streams`` and one second between events."""
    rows = [(f"u{index:03}", step) for index, stream in enumerate(streams) for step in stream]
    log = pd.DataFrame(rows, columns=["user", "activity"])
    return log.assign(timestamp=pd.date_range("2024-01-01", periods=len(log), freq="s"))


def make_task_log(seed=0):
    """Return a log of 60 users with five cases of five events each, and its links."""
    cases = np.random.default_rng(seed).choice(["sabcx", "sbacx", "sadex", "tdedy"], size=(60, 5))
    log = make_log(["".join(row) for row in cases])
    links = {step for case in cases.ravel() for step in pairwise(str(case))}
    return log.assign(true_case=np.arange(len(log)) // 5), sorted(links)
