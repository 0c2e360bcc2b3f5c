"""Regular expressions of the supported timestamp formats, and parsers of their fields."""

import re

UNKNOWN_OFFSET = 2**15 - 1
"""The sentinel of ``parse_offset_minutes``: the largest value of the int16 field arrays."""
AM, PM = 1, 2

_WEEKDAY = r"(?:[^\W\d_]{2,10}\.?,? +)?"
_TIME_OF_DAY = (
    r"(?P<hour>\d{1,2})[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?"
    r"\s*(?P<meridiem>[ap]\.?m\.?)?"
)
_PACKED_TIME_OF_DAY = (
    r"(?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d)[.,]?(?P<fraction>\d*))?"
    r"(?P<meridiem>)"
)
_ZONE = r" *(?P<zone>(?:utc|gmt)? ?[+-]\d{1,2}(?::?\d\d)?|[a-z]{1,4})?(?: ?[(\[][^\d]*[)\]])?"
_TIME_SUFFIX = rf"(?:(?:[T\s,_:-]+| at ){_TIME_OF_DAY})?{_ZONE}"
_DAY, _MONTH_NAME = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<month>[^\W\d_]{3,10})\.?"
# In "Mar 14 15:04:05", 15 is the hour, not a year.
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d(?![:.]\d))"
FORMAT_PATTERNS = tuple(
    _WEEKDAY + pattern
    for pattern in (
        rf"{_YEAR}[-/.] ?(?P<month>\d{{1,2}}|[^\W\d_]{{3,10}})[-/.] ?{_DAY}{_TIME_SUFFIX}",
        rf"(?P<left>\d{{1,2}})(?P<separator>[-/.]) ?(?P<right>\d{{1,2}})[-/.] ?"
        rf"{_ANY_YEAR}{_TIME_SUFFIX}",
        rf"{_DAY}[-/. ]*{_MONTH_NAME}[-/, ]*{_ANY_YEAR}{_TIME_SUFFIX}",
        rf"{_MONTH_NAME}[-/ ]+{_DAY}[-/, ]+{_ANY_YEAR}{_TIME_SUFFIX}",
        rf"{_MONTH_NAME} +{_DAY} {_TIME_OF_DAY}{_ZONE} {_YEAR}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:[T _-]?{_PACKED_TIME_OF_DAY})?{_ZONE}",
    )
)
"""Each pattern has one named group per field. ``left`` and ``right`` are day and month."""

# English, German, French, Spanish and Dutch.
_MONTH_NAMES = (
    "january januar janvier enero januari",
    "february februar février febrero februari",
    "march märz mrz mars marzo maart mrt",
    "april avril abril",
    "may mai mayo mei",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto augustus",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
# Ambiguous abbreviations, such as CST, IST and BST, are excluded.
_OFFSET_HOURS_BY_ABBREVIATION = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"jst": 9, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}
_TWO_DIGIT_YEAR_PIVOT = 69  # As in POSIX strptime.


def parse_year(digits: str) -> int:
    """Return the year of ``digits``. Two digits map to the years 1969 to 2068."""
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < _TWO_DIGIT_YEAR_PIVOT else 1900)


def parse_month(text: str) -> int:
    """Return the month of a number or of a prefix of one month's name, or 0 if there is none."""
    if text.isdigit():
        return int(text)
    matches = [
        month for month, names in enumerate(_MONTH_NAMES, 1) if f" {text.lower()}" in f" {names}"
    ]
    return matches[0] if len(matches) == 1 else 0


def parse_meridiem(text: str) -> int:
    """Return ``AM`` or ``PM`` for a suffix such as "am" or "P.M."."""
    return PM if text[0] in "pP" else AM


def parse_offset_minutes(text: str) -> int:
    """Return the minutes east of UTC of an offset or abbreviation, or ``UNKNOWN_OFFSET``."""
    if match := re.search(r"([+-])(\d{1,2}?)(\d\d)?$", text.replace(":", "")):
        sign, hours, minutes = match.groups("0")
        if int(hours) < 24 and int(minutes) < 60:
            return int(f"{sign}1") * (int(hours) * 60 + int(minutes))
    offset_hours = _OFFSET_HOURS_BY_ABBREVIATION.get(text.lower())
    return UNKNOWN_OFFSET if offset_hours is None else offset_hours * 60
