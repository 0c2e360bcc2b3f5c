"""Parse timestamps that are split into a date column and a time-of-day column."""

import re

import pandas as pd

from pm4py_casenotion.core.columns import TIMESTAMP, normalize_column_name
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.timestamps.parsing import parse_times

SAMPLE_ROW_COUNT = 1000
"""The number of leading rows from which a column's content is inferred."""

_TIME_OF_DAY_PATTERN = r"\s*\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*"
_PACKED_TIME_PATTERN = r"([01]\d|2[0-4])([0-5]\d)([0-5]\d)"
_DATETIME_PATTERN = r"\s*\d{1,4}[-./]\d\d?[-./]\d{1,4}[ T,]+(?!0?0:00)\d\d?:\d\d.*"
# Databases and spreadsheets without a time type store a time of day on their epoch date.
_DUMMY_DATE_PATTERN = (
    r"^(?:1899-12-3[01]|19[07]0-01-01|0001-01-01)[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(?:Z|\+00:00)?$"
)
_SPREADSHEET_DAY_ONE_PATTERN = r"^(?:1899-12-31|1900-01-01)(?:[ T]00:00:00(?:\.0+)?)?$"
_DATE_KEYWORDS = "date|day|datum|fecha"
_TIME_KEYWORDS = "time|clock|uhrzeit|zeit|heure|hora|tijd"
_DURATION_KEYWORDS = "duration|elapsed|spent|taken|wait|handling|processing|response|total"
# Small integers such as durations also match HHMMSS, so one value must reach 06:00:00.
_MIN_LATEST_PACKED_TIME = "060000"


def parse_time_columns(
    frame: pd.DataFrame,
    name: str,
    *,
    timestamp_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    drop_untimed: bool = False,
) -> pd.Series:
    """Apply ``parse_times`` to the column ``name``, joined with its date or time counterpart.

    >>> frame = pd.DataFrame({"Date": ["2024-03-04"], "Time": ["9:30"]})
    >>> parse_time_columns(frame, "Date").tolist()
    [Timestamp('2024-03-04 09:30:00+0000', tz='UTC')]
    """
    values = frame[name]
    if column_pair := find_date_and_time_columns(frame, name, timestamp_format):
        date_key, time_key = column_pair
        dates, times_of_day = _to_strings(frame[date_key]), _format_times_of_day(frame[time_key])
        values = (dates + " " + times_of_day).rename(name)
    return parse_times(
        values,
        timestamp_format=timestamp_format,
        dayfirst=dayfirst,
        timezone=timezone,
        drop_untimed=drop_untimed,
    )


def find_date_and_time_columns(
    frame: pd.DataFrame, name: str, timestamp_format: str | None
) -> tuple[str, str] | None:
    """Return the names of the date and time-of-day columns if ``name`` is one of such a pair."""
    if isinstance(frame[name].dtype, pd.DatetimeTZDtype):
        return None
    columns = frame.columns
    if _contains_times_of_day(frame[name]):
        date_key = _find_counterpart(columns, name, _TIME_KEYWORDS, _DATE_KEYWORDS)
        return None if date_key is None else (date_key, name)

    is_date_name = re.search(_DATE_KEYWORDS, normalize_column_name(name))
    expects_hour = not timestamp_format or re.search("%[HI]", timestamp_format)
    if not (is_date_name and expects_hour):
        return None
    time_key = _find_counterpart(columns, name, _DATE_KEYWORDS, _TIME_KEYWORDS)
    if time_key is None:
        return None
    if _find_counterpart(columns, time_key, _TIME_KEYWORDS, _DATE_KEYWORDS) not in (None, name):
        return None  # The time column pairs with another date column.
    if _contains_times_of_day(frame[time_key]) and _contains_only_dates(frame[name]):
        return name, time_key
    return None


def validate_time_resolution(frame: pd.DataFrame, name: str, times: pd.Series) -> None:
    """Reject the inferred column ``name`` if ``times`` are dates and another column has times."""
    # The leading rows decide for almost every log, so they are tested first.
    if name == TIMESTAMP or not all(map(_are_midnights, (times.head(SAMPLE_ROW_COUNT), times))):
        return
    for other_name, values in frame.head(SAMPLE_ROW_COUNT).items():
        normalized_name = normalize_column_name(other_name)
        is_time_name = re.search(_TIME_KEYWORDS, normalized_name) and not re.search(
            _DURATION_KEYWORDS, normalized_name
        )
        has_times_of_day = _matches_first_value(values, _DATETIME_PATTERN) or (
            is_time_name and _contains_times_of_day(values)
        )
        if has_times_of_day and other_name != name and values.nunique() > 1:
            raise CaseNotionError(
                f"The column {name!r} holds only days, and {other_name!r} holds times of day. "
                f"Pass timestamp_key={other_name!r} if those are the event times, or else "
                f"timestamp_key={name!r}."
            )


def _are_midnights(times: pd.Series) -> bool:
    return bool(times.equals(times.dt.floor("D", ambiguous="NaT", nonexistent="NaT")))


def _to_strings(values: pd.Series) -> pd.Series:
    """Convert dates or times of day to strings, without the midnight suffix of a date."""
    if values.dtype.kind == "m":  # Database drivers return a time of day as a timedelta.
        durations = values.astype("m8[ns]").astype("string").replace("0 days", "00:00:00")
        return durations.str.removeprefix("0 days ").str.replace(
            r"^1 days( 00:00:00)?$", "24:00:00", regex=True
        )
    strings = values.astype("string").str.strip()
    strings = strings.str.replace(_DUMMY_DATE_PATTERN, r"\1", regex=True)
    strings = strings.str.replace(r"^(\d{8})\.0+$", r"\1", regex=True)
    return strings.str.replace(r"[ T]00:00:00(\.0+)?(\+00:00|Z)?$", "", regex=True)


def _format_times_of_day(values: pd.Series) -> pd.Series:
    """Convert times of day to strings, with HHMMSS expanded to HH:MM:SS."""
    if not _contains_packed_times(values):
        if values.dtype.kind != "m" and _matches_first_value(values, _TIME_OF_DAY_PATTERN):
            # Among plain times, a spreadsheet gives only 24:00 a date: its day 1.
            values = values.astype("string").str.replace(
                _SPREADSHEET_DAY_ONE_PATTERN, "24:00:00", regex=True
            )
        return _to_strings(values)
    digits = _pad_packed_times(values)
    return digits.str.replace(f"^{_PACKED_TIME_PATTERN}$", r"\1:\2:\3", regex=True)


def _pad_packed_times(values: pd.Series) -> pd.Series:
    return _to_strings(values).str.replace(r"\.0+$", "", regex=True).str.zfill(len("HHMMSS"))


def _contains_only_dates(values: pd.Series) -> bool:
    """Return False if ``values`` include a time of day or are Unix times."""
    distinct_strings = _to_strings(values.drop_duplicates())
    return bool(distinct_strings.str.fullmatch(r"[^:]*[^\d:][^:]*|\d{8}").all())


def _contains_times_of_day(values: pd.Series) -> bool:
    return _matches_first_value(
        values, f"{_TIME_OF_DAY_PATTERN}|{_DUMMY_DATE_PATTERN}"
    ) or _contains_packed_times(values)


def _contains_packed_times(values: pd.Series) -> bool:
    """Return whether ``values`` are HHMMSS, as in SAP. Other numbers have fields of 60 or more."""
    is_time_name = re.search(_TIME_KEYWORDS, normalize_column_name(values.name))
    if not (is_time_name and _matches_first_value(values, r"\d{1,6}(\.0+)?")):
        return False
    digits = _pad_packed_times(values.head(SAMPLE_ROW_COUNT).dropna())
    return bool(
        digits.str.fullmatch(_PACKED_TIME_PATTERN).all() and digits.max() >= _MIN_LATEST_PACKED_TIME
    )


def _matches_first_value(values: pd.Series, pattern: str) -> bool:
    """Return whether ``pattern`` matches the first non-null value in the leading rows."""
    first_values = values.head(SAMPLE_ROW_COUNT).dropna().head(1)
    if first_values.dtype.kind == "m":
        first_values = _to_strings(first_values)
    return any(re.fullmatch(pattern, str(value)) for value in first_values)


def _find_counterpart(
    columns: pd.Index, name: str, keywords: str, counterpart_keywords: str
) -> str | None:
    """Return the unique column that pairs with ``name``, or None.

    For "Entry date" this is "Entry time" or, if that is absent, "Time" or "Event time".

    :param keywords: the pattern that is removed from ``name`` to obtain its stem.
    :param counterpart_keywords: the pattern that the counterpart's name must contain.
    """
    stem = re.sub(keywords, "", normalize_column_name(name))
    stem_by_column = {
        column: re.sub(counterpart_keywords, "", normalize_column_name(column))
        for column in columns
        if column != name and re.search(counterpart_keywords, normalize_column_name(column))
    }
    for accepted_stems in ([stem], ["", "event"]):
        matches = [column for column in stem_by_column if stem_by_column[column] in accepted_stems]
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None
