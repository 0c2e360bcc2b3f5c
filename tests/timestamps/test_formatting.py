"""Vectorized ISO 8601 formatting, compared with the standard library."""

import numpy as np
import pandas as pd
import pytest

from pm4py_casenotion.timestamps.formatting import format_iso_8601


@pytest.mark.parametrize(("unit", "timespec"), [("s", "milliseconds"), ("us", "microseconds")])
def test_format_iso_8601_matches_isoformat(unit, timespec):
    seconds = np.random.default_rng(2).integers(-(10**9), 2 * 10**9, 300)
    instants = seconds.astype("M8[s]").astype(f"M8[{unit}]") + np.timedelta64(7, unit)
    naive_times = pd.DatetimeIndex([*instants, None], dtype=instants.dtype)
    times = naive_times.tz_localize("UTC").tz_convert("Asia/Kolkata")
    expected = [timestamp.isoformat(timespec=timespec) for timestamp in times[:-1]]
    assert format_iso_8601(times).to_pylist() == [*expected, None]


def test_format_iso_8601_rejects_year_10000():
    with pytest.raises(OverflowError, match="years 1 to 9999"):
        format_iso_8601(pd.DatetimeIndex(np.array(["10000-01-01"], "M8[s]")))
