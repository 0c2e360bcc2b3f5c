"""Format values for messages and summaries."""

import difflib
from collections.abc import Iterable


def format_items(items: Iterable[object], limit: int = 12) -> str:
    """Return the first ``limit`` of ``items`` as a comma-separated list, with strings quoted.

    >>> format_items("abcd", limit=2)
    "'a', 'b' and 2 more"
    """
    texts = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    joined = ", ".join(texts[:limit])
    return f"{joined} and {len(texts) - limit:,} more" if len(texts) > limit else joined


def format_suggestion(name: object, candidates: Iterable[object]) -> str:
    """Return a sentence that suggests the candidate closest to ``name``, or an empty string.

    >>> format_suggestion("usr", ["User", "time"])
    " Did you mean 'User'?"
    """
    by_lower_case = {str(candidate).lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[matches[0]]!r}?" if matches else ""


def format_count(count: int, noun: str) -> str:
    """Return ``count`` followed by ``noun``, pluralized unless ``count`` is 1.

    >>> format_count(1, "row"), format_count(1200, "row"), format_count(2, "activity")
    ('1 row', '1,200 rows', '2 activities')
    """
    plural = noun[:-1] + "ies" if noun.endswith("ty") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def format_percent(fraction: float) -> str:
    """Return ``fraction`` as a whole percentage, without rounding it to 0% or 100%.

    >>> format_percent(0.004), format_percent(0.25), format_percent(1)
    ('under 1%', '25%', '100%')
    """
    if 0 < fraction < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < fraction < 1 - 1e-9 else f"{fraction:.0%}"
