"""``parse_times`` on every supported format and dtype."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pm4py_casenotion import CaseNotionError, CaseNotionWarning, parse_times
from pm4py_casenotion.timestamps import text_formats

INSTANT = pd.Timestamp("2024-03-14 15:04:05", tz="UTC")


def parse_values(values, dtype=None, **options):
    return parse_times(pd.Series(values, name="when", dtype=dtype), **options)


def format_utc_times(times):
    return times.dt.tz_convert("UTC").dt.strftime("%H:%M").tolist()


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-14T15:04:05Z",
        "2024-03-14 15:04:05",
        " 2024-03-14 16:04:05+01:00 ",
        "2024-03-14 10:04:05 -0500",
        "2024-03-14 20:34:05+05:30",
        "2024-03-14 20:34:05 GMT+5:30",
        "2024-03-14 16:04:05+01",
        "2024-03-14 15:04:05 UTC",
        "2024-03-14 16:04:05 CET",
        "2024-03-14T16:04:05+01:00[Europe/Berlin]",
        "2024-03-14 15:04:05,000",
        "2024/3/14 15:04:05",
        "14.03.2024 15:04:05",
        "14.03.24, 15:04:05",
        "14-03-2024 15.04.05",
        "3/14/2024 3:04:05 PM",
        "3/14/2024, 3:04:05\u202fPM",
        "14 March 2024 15:04:05",
        "14. März 2024 15:04:05",
        "14-MAR-24 03.04.05.000000 PM",
        "14MAR2024:15:04:05",
        "14/Mar/2024:16:04:05 +0100",
        "March 14th, 2024 at 3:04:05 pm",
        "Thu, 14 Mar 2024 15:04:05 GMT",
        "Thu Mar 14 15:04:05 UTC 2024",
        "Thu Mar 14 2024 16:04:05 GMT+0100 (Central European Standard Time)",
        "20240314T150405Z",
        "20240314150405",
        20240314150405,
        20240314150405000,
        1710428645,
        1710428645.0,
        "1710428645.000",
        1710428645000,
        "1710428645000000",
        1710428645000000000,
        dt.datetime(2024, 3, 14, 15, 4, 5),
    ],
)
def test_parse_times_gives_same_instant_for_every_format(value):
    times = parse_values([value, None], object)
    assert times[0] == INSTANT
    assert times[1] is pd.NaT


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(["2024-03-14 15:04:05", None], dtype="category"),
        pd.Series(["2024-03-14 15:04:05", None], dtype="string"),
        pd.Series(["2024-03-14 15:04:05", " "], dtype=pd.ArrowDtype(pa.string())),
        pd.Series([INSTANT, None], dtype=pd.ArrowDtype(pa.timestamp("ms", "Asia/Tokyo"))),
        pd.Series([1710428645, None], dtype=pd.ArrowDtype(pa.int64())),
        pd.Series([1710428645, None], dtype="Int64"),
        pd.Series([1710428645, np.nan]),
        pd.Series([INSTANT, None]).astype("category"),
    ],
)
def test_parse_times_preserves_index_for_every_dtype(values):
    times = parse_times(values.set_axis([7, 3]))
    assert isinstance(times.dtype, pd.DatetimeTZDtype)
    assert times[7] == INSTANT
    assert times[3] is pd.NaT


def test_parse_times_returns_aware_column_unchanged():
    times = pd.Series([INSTANT]).dt.tz_convert("Asia/Tokyo")
    assert parse_times(times, timezone="Europe/Berlin") is times


def test_timezone_localizes_only_naive_values_of_mixed_column():
    strings = ["2024-03-14 10:00+01:00", "2024-03-14 10:00Z", "2024-03-14 10:00"]
    datetimes = [dt.datetime.fromisoformat(string) for string in strings]
    expected = ["09:00", "10:00", "01:00"]
    assert format_utc_times(parse_values(strings, timezone="Asia/Tokyo")) == expected
    assert format_utc_times(parse_values(datetimes, object, timezone="Asia/Tokyo")) == expected
    assert format_utc_times(parse_values(datetimes[:2], object)) == expected[:2]


def test_timezone_does_not_shift_unix_time():
    assert parse_values([1710428645], timezone="Asia/Tokyo")[0] == INSTANT


def test_date_order_is_resolved_by_one_unambiguous_value_or_by_option():
    assert parse_values(["01/02/2024"] * 500 + ["13/02/2024"])[0].month == 2
    assert parse_values(["01/02/2024"] * 500 + ["02/13/2024"])[0].month == 1
    assert parse_values(["01/02/2024"], dayfirst=True)[0].month == 2
    assert parse_values(["01/02/2024"], timestamp_format="%m/%d/%Y")[0].month == 1


def test_two_digit_year_is_rejected_if_year_first_is_plausible():
    with pytest.raises(CaseNotionError, match=r"'24/03/01 10:00'.*year could be first or last"):
        parse_values(["24/03/01 10:00", "24/03/28 10:00"])
    assert parse_values(["01/03/24", "28/03/24"])[1] == pd.Timestamp("2024-03-28", tz="UTC")
    assert parse_values(["31/12/23", "02/01/24"])[1] == pd.Timestamp("2024-01-02", tz="UTC")


def test_12_am_is_midnight_and_12_pm_is_noon():
    times = parse_values(["3/14/2024 12:10 AM", "3/14/2024 12:10 PM"])
    assert format_utc_times(times) == ["00:10", "12:10"]


def test_parse_times_preserves_nanoseconds():
    assert parse_values(["2024-03-14 15:04:05.123456789"])[0].nanosecond == 789
    assert parse_values([1710428645123456789, None], "Int64")[0].nanosecond == 789


def test_parse_times_accepts_years_beyond_nanosecond_range():
    expected = dt.datetime(2890, 5, 1, 9, tzinfo=ZoneInfo("UTC"))
    for value in ("2890-05-01 09:00", "1 May 2890 09:00", expected):
        assert parse_values([value], object)[0] == expected


@pytest.mark.parametrize(
    ("number", "timestamp_format", "expected"),
    [
        (2, "s", "1970-01-01 00:00:02"),
        (45365.5, "excel", "2024-03-14 12:00"),
        (20240314, None, "2024-03-14"),
        (14032024, "%d%m%Y", "2024-03-14"),
    ],
)
def test_timestamp_format_determines_meaning_of_numbers(number, timestamp_format, expected):
    times = parse_values([number], timestamp_format=timestamp_format)
    assert times[0] == pd.Timestamp(expected, tz="UTC")


def test_repeated_dst_hour_is_resolved_by_row_order():
    local_times = ["01:50", "02:10", "02:50", "02:10", "02:50", "03:10"]
    times = parse_values([f"2024-10-27 {time}" for time in local_times], timezone="Europe/Berlin")
    assert format_utc_times(times) == ["23:50", "00:10", "00:50", "01:10", "01:50", "02:10"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2024-10-27 02:30", "2024-03-31 02:30"], ["00:30", "01:00"]),
        (["2024-10-27 02:10", "2024-10-27 02:30"], ["00:10", "00:30"]),
        (["2024-03-31 02:10", "2024-03-31 02:30"], ["01:00", "01:00"]),
    ],
)
def test_unresolvable_dst_times_are_localized_with_warning(values, expected):
    with pytest.warns(CaseNotionWarning, match="clock change in Europe/Berlin .* 2 times"):
        times = parse_values(values, timezone="Europe/Berlin")
    assert format_utc_times(times) == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["01/02/2024", "03/02/2024"], {}, "Row 1 .*'when'.*'01/02/2024'.*dayfirst"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], {}, "Row 3 .*day first"),
        (["13/02/2024"], {"dayfirst": False}, "month first, because dayfirst=False"),
        (["24-03-14 10:00"], {}, "year could be first or last"),
        (["2024-03-14", "soon"], {}, "Row 2 .*'soon'.*timestamp_format"),
        (["2024-03-14", "14/03/2024"], {}, "Row 2 .*format of the other values"),
        (["2023-02-29"], {}, "not a valid date"),
        (["0000-00-00 00:00:00"], {}, "not a valid date"),
        (["0001-01-01T00:00:00+05:00"], {}, "outside the years"),
        (["2024-03-14 25:00"], {}, "not a valid date"),
        (["2024-03-14 10:00 IST"], {}, "zone is unknown"),
        (["59:41.2"], {}, "without a date"),
        (["Mar 14 15:04:05"], {}, "cannot be read"),
        (["14.03. 15:04:05"], {}, "cannot be read"),
        ([240314150405], {}, "plain number"),
        ([2024031415, 2024031416], {}, "fits both Unix time"),
        ([1, 2, 10], {}, "plain number"),
        ([True, False], {}, "cannot be read"),
        (["1.71043E+12"], {}, "spreadsheet has rounded"),
        ([1710428645, 1710428646, 0], {}, "Row 3 .*far from the other"),
        ([1710428645, 1710428646, 2710428647000], {}, "Row 3 .*far from the other"),
        ([1710428645.0, np.inf], {}, "Row 2"),
        ([1710428645000], {"timestamp_format": "s"}, "outside the years"),
        (["now"], {"timestamp_format": "%Y-%m-%d"}, "does not fit"),
        (["10:00"], {"timestamp_format": "%H:%M"}, "no year"),
        (["2024"], {"timestamp_format": "%Y %Q"}, "not valid"),
        (["2024-03-14"], {"dayfirst": "yes"}, "dayfirst='yes'"),
        (["2024-03-14"], {"timezone": "Berlin"}, "timezone='Berlin'"),
    ],
)
def test_parse_times_rejects_invalid_values_and_options(values, options, message):
    with pytest.raises(CaseNotionError, match=message):
        parse_values(values, **options)


@pytest.mark.parametrize(
    ("pattern", "offset_minutes"),
    [("%d.%m.%Y %H:%M:%S,%f", 0), ("%b %d, %Y %I:%M:%S.%f %p -0330", -210)],
)
def test_parse_times_inverts_strftime_across_blocks(pattern, offset_minutes, monkeypatch):
    monkeypatch.setattr(text_formats, "_BLOCK_SIZE", 64)
    microseconds = np.random.default_rng(0).integers(-(10**15), 8 * 10**15, 500)
    datetimes = [None] * 130 + microseconds.astype("M8[us]").tolist()
    strings = [value and value.strftime(pattern) for value in datetimes]
    expected = pd.to_datetime(datetimes, utc=True) - pd.Timedelta(minutes=offset_minutes)
    assert parse_values(strings).tolist() == expected.tolist()
    with pytest.raises(CaseNotionError, match=r"Row 631 .*'soon'"):
        parse_values([*strings, "soon"])
