"""Timestamp parsing and chronological ordering of an export's rows."""

from typing import Any

import pandas as pd

import pm4py_casenotion as cn

_TIME_PATTERN = r"\d{1,2}[:.]\d\d(?:[:.]\d\d)?(?: ?[AaPp]\.?[Mm]\.?)?"
_DAY_PATTERN = r"\d{1,2}\.? [^\W\d]+\.?|[^\W\d]+\.? \d{1,2}|\d{1,2}[/.]\d{1,2}\.?"
_YEARLESS_PATTERN = rf"^({_DAY_PATTERN}),? +({_TIME_PATTERN})$"
_LEAP_YEAR = 2000
_FIRST_LOG_YEAR = 2014  # Moodle 2.7 introduced this log.
_HALF_YEAR = pd.Timedelta(days=183)
_MAX_CLOCK_SHIFT = pd.Timedelta(hours=2)


def order_chronologically(table: pd.DataFrame, year: int | None, **options: Any) -> pd.DataFrame:
    """Add ``timestamp`` to ``table``, and reverse it if it is newest first.

    Timestamps have minute resolution, so only row order determines the order within a minute.
    """
    texts = table["time"].rename("Time")
    non_empty = texts.dropna()
    if len(non_empty) and non_empty.head(1).str.match(_YEARLESS_PATTERN).all():
        texts = _insert_years(texts, year, options["dayfirst"])
        options["timestamp_format"] = None
    elif year is not None:
        raise cn.CaseNotionError(f"year={year} is set, but the timestamps have a year. Omit year.")
    elif options["dayfirst"] is None and options["timestamp_format"] is None:
        options["dayfirst"] = _infer_dayfirst(non_empty)
    naive_options: dict[str, Any] = {**options, "timezone": None}
    timestamps = cn.parse_times(texts, **naive_options)
    if _is_newest_first(timestamps.dropna().diff()):
        texts, timestamps = texts.iloc[::-1], timestamps.iloc[::-1]
    if options["timezone"] is not None:
        # Row order disambiguates the hour that repeats when daylight saving time ends.
        timestamps = cn.parse_times(texts, **options)
    return table.loc[timestamps.index].assign(timestamp=timestamps)


def _infer_dayfirst(texts: pd.Series) -> bool | None:
    """Return the field order of ``texts`` such as "14/03/24, 09:02", or None if it is ambiguous.

    Moodle's year-last formats have a comma, and Japanese and Basque write "24/03/14 09:02".
    """
    dates = texts.str.partition(" ")[0].drop_duplicates() if len(texts) else texts
    fields = dates.str.extract(r"^(\d\d?)/(\d\d?)/(\d\d),$").astype(float)
    years = 2000 + fields[2]
    if not years.between(_FIRST_LOG_YEAR, pd.Timestamp.now().year + 1).all():
        return None
    has_day_first, has_day_second = (fields[[0, 1]] > 12).any()
    return None if has_day_first == has_day_second else bool(has_day_first)


def _is_newest_first(deltas: pd.Series) -> bool:
    """Return whether most ``deltas`` are negative. Concatenated exports have a few positive."""
    return bool((deltas < pd.Timedelta(0)).sum() >= (deltas > pd.Timedelta(0)).sum())


def _insert_years(texts: pd.Series, year: int | None, dayfirst: bool | None) -> pd.Series:
    """Add years to ``texts`` such as "17 Oct, 12:39", given the ``year`` of the newest row.

    Year boundaries are inferred from the row order.
    """
    if year is None:
        raise cn.CaseNotionError(
            f"The timestamps, such as {texts.dropna().iloc[0]!r}, have no year. Set year to that "
            "of the newest row, as in year=2016."
        )
    parts = texts.str.extract(_YEARLESS_PATTERN)
    days = parts[0].str.rstrip(".")
    days += days.str.extract(r"^\d+([/.])\d", expand=False).fillna(" ")

    def format_with_years(years: str | pd.Series) -> pd.Series:
        return (days + years + " " + parts[1]).fillna(texts).rename(texts.name)

    yearless_times = cn.parse_times(format_with_years(str(_LEAP_YEAR)), dayfirst=dayfirst).dropna()
    deltas = yearless_times.diff()
    if not _is_newest_first(deltas[deltas.abs() <= _HALF_YEAR]):
        yearless_times = yearless_times.iloc[::-1]
    ordered_deltas = yearless_times.diff()
    crosses_year = ordered_deltas > _HALF_YEAR
    if (is_ambiguous := (ordered_deltas > _MAX_CLOCK_SHIFT) & ~crosses_year).any():
        row = is_ambiguous.idxmax()
        raise cn.CaseNotionError(
            f"The timestamps have no year, and row {row + 1:,} ({texts[row]!r}) is out of order or "
            "at least half a year from the adjacent row, so its year is ambiguous. Split the file "
            "at that row, and set year for each part."
        )
    years = (year - crosses_year.cumsum()).reindex(texts.index, fill_value=year)
    return format_with_years(years.astype(str))
