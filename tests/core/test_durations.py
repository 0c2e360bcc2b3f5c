"""Parsing of durations in the formats that users type."""

import datetime as dt

import numpy as np
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.core.durations import parse_duration_seconds

NINETY_MINUTES = [
    *("1.5h", "1,5 h", "90 mins", "90m", " 90 MIN", "1h30min", "1 hour, 30 minutes", "5400s"),
    *(".0625d", "01:30:00", "0 days 01:30:00", "PT1H30M"),
    *(dt.timedelta(minutes=90), np.timedelta64(90, "m")),
]
AMBIGUOUS = ["90", 90, "1,800", "1 800 s", "1,800s", "+5", "1:30", "1h30", "3M", "1 month"]
INVALID = ["-5min", "", "P", "9" * 400 + "s", None]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("duration", NINETY_MINUTES, ids=repr)
def test_parse_duration_seconds_accepts_equivalent_formats(duration):
    assert parse_duration_seconds(duration, "timeout") == 5400


@pytest.mark.parametrize("duration", AMBIGUOUS + INVALID, ids="{!r:.9}".format)
def test_parse_duration_seconds_rejects_ambiguous_or_invalid_value(duration):
    with pytest.raises(cn.CaseNotionError) as error:
        parse_duration_seconds(duration, "timeout")
    assert str(error.value).startswith(f"timeout={duration!r} is not a length of time")
