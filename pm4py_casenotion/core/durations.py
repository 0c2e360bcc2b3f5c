"""Parse and format durations."""

import datetime as dt
import math
import re

import numpy as np
import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError

type Duration = str | dt.timedelta

_DISPLAY_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))
_SECONDS_BY_UNIT = {
    unit: seconds
    for units, seconds in {
        "ms millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3_600,
        "d day days": 86_400,
        "w week weeks": 604_800,
    }.items()
    for unit in units.split()
}
# A comma before three digits is rejected: it may be a thousands or a decimal separator.
_AMOUNT_AND_UNIT = re.compile(r"(?<![\d.,])(\d*\.\d+|\d+(?:,\d\d?)?) *([a-zA-Z]+)")
_CLOCK_OR_ISO_8601 = re.compile(r"(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?|P(\d+[WD])*(T(\d+[HMS])+)?")


def parse_duration_seconds(duration: Duration, option: str) -> float:
    """Return ``duration`` in seconds. A number without a unit is rejected as ambiguous.

    :param option: the parameter that supplied ``duration``, for the error message.

    >>> parse_duration_seconds("1h 30min", "timeout")
    5400.0
    """
    try:
        seconds = _convert_to_seconds(duration)
    except ValueError, TypeError:
        seconds = math.nan
    if not 0 <= seconds <= pd.Timedelta.max.total_seconds():
        raise CaseNotionError(
            f"{option}={duration!r} is not a length of time. Pass a non-negative duration with "
            "a unit, such as '90s', '30min', '2h' or '7 days'."
        )
    return seconds


def format_duration(seconds: float) -> str:
    """Format ``seconds`` in the largest applicable unit, to about two significant digits.

    >>> format_duration(1800), format_duration(5400), format_duration(0.25)
    ('30 min', '1.5 h', '0.25 s')
    """
    unit, unit_seconds = next(
        ((unit, size) for unit, size in _DISPLAY_UNITS if seconds >= size), _DISPLAY_UNITS[-1]
    )
    amount = seconds / unit_seconds
    return f"{amount:,.0f} {unit}" if amount >= 10 else f"{amount:.2g} {unit}"


def _convert_to_seconds(duration: object) -> float:
    """Return ``duration`` in seconds, or NaN if its format is unknown or ambiguous."""
    if isinstance(duration, dt.timedelta | np.timedelta64 | pd.DateOffset):
        return float(pd.Timedelta(duration).total_seconds())
    text = duration.strip() if isinstance(duration, str) else ""
    if _CLOCK_OR_ISO_8601.fullmatch(text):
        return float(pd.Timedelta(text).total_seconds())
    # pd.Timedelta reads "1,5h" as 15 hours and rejects "2 weeks".
    terms = _AMOUNT_AND_UNIT.findall(text)
    unparsed_text = _AMOUNT_AND_UNIT.sub("", text).strip(", ")
    may_be_months = any(unit == "M" for _, unit in terms)
    if not terms or unparsed_text or may_be_months:
        return math.nan
    return sum(
        float(amount.replace(",", ".")) * _SECONDS_BY_UNIT.get(unit.lower(), math.nan)
        for amount, unit in terms
    )
