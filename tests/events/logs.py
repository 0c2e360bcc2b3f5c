"""A minimal log for the tests of event loading and output."""

import io
import textwrap

import pandas as pd

CASE, ACTIVITY, TIMESTAMP = "case:concept:name", "concept:name", "time:timestamp"


def make_log(minutes=(0, 1, 100, 101), **columns):
    """Return a log with one event at each of ``minutes`` after 09:00 UTC, and ``columns``."""
    times = pd.Timestamp("2024-03-04 09:00", tz="UTC") + pd.to_timedelta(list(minutes), "min")
    return pd.DataFrame({"activity": "click", "timestamp": times, **columns})


def parse_log(text):
    """Return the CSV ``text`` as strings, with a column ``second`` converted to ``timestamp``."""
    log = pd.read_csv(
        io.StringIO(textwrap.dedent(text)), dtype=str, keep_default_na=False, na_values=""
    )
    if "second" in log:
        seconds = pd.to_timedelta(log.pop("second").astype(float), "s")
        log["timestamp"] = pd.Timestamp("2024-03-14 09:00", tz="UTC") + seconds
    return log


def list_variants(result):
    """Return the activities of each case of ``result``, joined by spaces, in sorted order."""
    return sorted(result.groupby(CASE)[ACTIVITY].agg(" ".join))
