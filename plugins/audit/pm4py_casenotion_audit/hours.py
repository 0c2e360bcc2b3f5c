"""Events outside working hours."""

import datetime as dt
import functools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from pm4py_casenotion_audit.selection import (
    MICROSECONDS_PER_DAY,
    NO_USER_REASON,
    USER,
    Names,
    format_distinct,
    match_activities,
    match_ignored_users,
    to_list,
)

_WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FINDING_KINDS = ("outside working hours", "weekend", "holiday")
_SECONDS_PER_DAY = 86_400
_MICROSECONDS_PER_SECOND = 1_000_000
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
_MIN_DATE_ONLY_EVENT_COUNT = 10


def check_unusual_hours(
    events: cn.Events,
    *,
    start: str | dt.time = "06:00",
    end: str | dt.time = "22:00",
    weekend: Names = ("Saturday", "Sunday"),
    holidays: Sequence[str | dt.date] = (),
    activities: Names = "*",
    ignore_users: Names = (),
) -> cn.CheckResult:
    """Someone worked at night, at the weekend or on a holiday.

    :param start: the start of the working day.
    :param end: the end of the working day; earlier than `start` for a night shift.
    :param weekend: the non-working days of the week.
    :param holidays: additional non-working dates.
    :param activities: the activities to check.
    :param ignore_users: users to exclude, such as system users; * is a wildcard.
    """
    start_second, end_second = _parse_time_of_day(start), _parse_time_of_day(end)
    checks_hours = (start_second, end_second) != (0, _SECONDS_PER_DAY)
    days, seconds, offsets, is_date_only = _split_local_times(events)
    if is_date_only.all() and checks_hours:
        raise cn.CaseNotionError(
            f"The log has dates but no times of day, so its {len(events):,} events were not "
            'checked. To check days alone, set start = "00:00" and end = "24:00".'
        )
    after_start, before_end = seconds >= start_second, seconds <= end_second
    in_hours = after_start & before_end if start_second < end_second else after_start | before_end
    is_holiday = np.isin(days, [_parse_date(date) for date in to_list(holidays)])
    weekdays = ((days + _EPOCH_WEEKDAY) % 7).astype(np.int8)
    is_weekend = np.isin(weekdays, [_parse_weekday(name) for name in to_list(weekend)])
    is_unusual = ~(in_hours | is_date_only) | is_holiday | is_weekend
    scope = match_activities(events, activities)
    unchecked = {"a date without a time of day": is_date_only & checks_hours}
    if USER in events.source:
        scope &= ~match_ignored_users(events, ignore_users)
        # An event without a user may be automatic.
        unchecked[NO_USER_REASON] = is_unusual & (events.encode_column(USER)[0] < 0)
        is_unusual &= ~unchecked[NO_USER_REASON]

    indices = np.flatnonzero(is_unusual & scope)
    kind_codes = np.where(is_holiday[indices], _FINDING_KINDS.index("holiday"), is_weekend[indices])
    minutes = np.where(is_date_only[indices], -1, seconds[indices] // 60)
    names = events.activities.tolist()

    def format_message(activity: int, weekday: int, minute: int, offset: int, kind: int) -> str:
        time = f" at {minute // 60:02}:{minute % 60:02} {_format_utc_offset(offset)}" * (
            minute >= 0
        )
        return f"'{names[activity]}' on a {_WEEKDAY_NAMES[weekday]}{time} ({_FINDING_KINDS[kind]})"

    messages = format_distinct(
        format_message,
        events.activity[indices],
        weekdays[indices],
        minutes,
        offsets[indices],
        kind_codes,
    )
    kinds = pd.Categorical.from_codes(kind_codes, pd.Index(_FINDING_KINDS))
    findings = pd.DataFrame({"event": indices, "kind": kinds, "message": messages})
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked)


def _split_local_times(events: cn.Events) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each event's local day, second of that day and UTC offset, and the date-only mask."""
    local_seconds = events.local_time.as_unit("us").asi8 // _MICROSECONDS_PER_SECOND
    offsets = (local_seconds - events.time // _MICROSECONDS_PER_SECOND).astype(np.int32)
    days, seconds = (part.astype(np.int32) for part in np.divmod(local_seconds, _SECONDS_PER_DAY))
    # An activity that always occurs at a day boundary was recorded without a time of day.
    is_midnight = seconds == 0
    is_date_only = _match_constant_activities(events, is_midnight, min_event_count=1)
    is_date_only |= _match_constant_activities(events, seconds >= _SECONDS_PER_DAY - 60)
    # So were its events at exactly midnight, if they outnumber all others within an hour of it.
    is_near_midnight = ((seconds < 3600) | (seconds >= _SECONDS_PER_DAY - 3600)) & ~is_midnight
    exact_counts, near_counts = (
        _count_by_activity(events, mask) for mask in (is_midnight, is_near_midnight)
    )
    has_spike = exact_counts >= np.maximum(near_counts, _MIN_DATE_ONLY_EVENT_COUNT)
    is_date_only |= is_midnight & has_spike[events.activity]
    is_utc_date = _match_constant_activities(events, events.time % MICROSECONDS_PER_DAY == 0)
    is_utc_date &= ~is_date_only
    days[is_utc_date] = events.time[is_utc_date] // MICROSECONDS_PER_DAY
    return days, seconds, offsets, is_date_only | is_utc_date


def _match_constant_activities(
    events: cn.Events, mask: np.ndarray, min_event_count: int = _MIN_DATE_ONLY_EVENT_COUNT
) -> np.ndarray:
    """Return a mask of the activities with `min_event_count` or more events, all in `mask`."""
    if mask.all() or not mask.any():
        return mask.copy()
    true_counts, false_counts = _count_by_activity(events, mask), _count_by_activity(events, ~mask)
    return ((true_counts >= min_event_count) & (false_counts == 0))[events.activity]


def _count_by_activity(events: cn.Events, mask: np.ndarray) -> np.ndarray:
    return np.bincount(events.activity[mask], minlength=len(events.activities))


@functools.cache
def _format_utc_offset(seconds: int) -> str:
    return dt.timezone(dt.timedelta(seconds=seconds)).tzname(None)


def _parse_time_of_day(time: object) -> int:
    """Return `time` as seconds since midnight."""
    parts = re.fullmatch(r"(\d\d?)(?::([0-5]\d))?(?::([0-5]\d))?", str(time).strip())
    if parts:
        hour, minute, second = map(int, parts.groups("0"))
        if (total := 3600 * hour + 60 * minute + second) <= _SECONDS_PER_DAY:
            return total
    raise cn.CaseNotionError(f'{time!r} is not a time of day. Write it as in "18:30".')


def _parse_date(date: object) -> int:
    """Return `date` as days since the Unix epoch."""
    try:
        return (dt.date.fromisoformat(str(date).strip()[:10]) - dt.date(1970, 1, 1)).days
    except ValueError:
        raise cn.CaseNotionError(f"{date!r} is not a date. Write it as in 2024-12-25.") from None


def _parse_weekday(name: object) -> int:
    for index, day in enumerate(_WEEKDAY_NAMES):
        if str(name).strip().lower() in (day.lower(), day[:3].lower()):
            return index
    raise cn.CaseNotionError(f"{name!r} is not a day of the week, such as 'Saturday'.")
