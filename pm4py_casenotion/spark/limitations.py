"""Reject the logs whose interpretation in memory has no equivalent on Spark.

The tests use column names and whole-log counts, so no result depends on a sample.
"""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import pandas as pd

from pm4py_casenotion.core.column_names import ADDRESS_NAMES, USER_AGENT_NAMES
from pm4py_casenotion.core.columns import PreferredColumn, find_named_columns, find_preset_columns
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.events.column_resolution import Profile
from pm4py_casenotion.events.identity import find_anonymous_id_columns, has_mixed_ids
from pm4py_casenotion.events.table import ColumnKeys
from pm4py_casenotion.events.user_inference import find_user_candidates
from pm4py_casenotion.events.web import MIN_URL_SHARE, match_assets, normalize_url_labels

_MAX_URL_COUNT = 100_000


def raise_unsupported(feature: str, advice: str) -> NoReturn:
    """Raise the error for a ``feature`` of the in-memory loader, followed by ``advice``."""
    raise CaseNotionError(
        f"On Spark, segment cannot {feature}, so its cases would differ from those in memory. "
        f"{advice}, or segment the log in memory."
    )


def validate_user_support(
    profile: Profile, keys: ColumnKeys, options: Mapping[str, Any], counts: Any
) -> None:
    """Reject a log whose users must be inferred or joined. ``counts`` are ``SparkLog``'s."""
    if options.get("raw_events"):
        return
    columns, user_key = list(profile.columns), options.get("user_key")
    if keys.stream is None:
        candidates = find_user_candidates(columns, (keys.activity, keys.timestamp))
        names = [
            name
            for name in ([] if options.get("single_user") else candidates)
            if 1 < profile.count_distinct(name) < profile.count_non_null(name)
        ]
        if names:
            raise_unsupported(
                f"test whether {format_items(names, 6)} identify users",
                "Pass user_key, pass single_user=True",
            )
        return
    if keys.stream == keys.case_id:
        return
    missing_count = counts.event_count - counts.stream_event_count
    if counts.stream_count == 1 and 0 < 2 * missing_count < counts.event_count:
        raise_unsupported(
            "assign the events without a user to the only user", f"Fill {keys.stream!r} with fillna"
        )
    if user_key is not None and not isinstance(user_key, PreferredColumn):
        return
    id_columns = find_anonymous_id_columns(columns, keys.stream)
    if find_named_columns([keys.stream], ADDRESS_NAMES):
        id_columns = find_named_columns(columns, USER_AGENT_NAMES)
    elif has_mixed_ids(columns, keys.stream):
        id_columns += ["properties"] * ("properties" in columns)
    elif not missing_count:
        return
    if id_columns:
        raise_unsupported(
            f"join the ids in {format_items([keys.stream, *id_columns])}",
            "Select one column with user_key",
        )


def validate_activity_support(
    columns: list[str],
    keys: ColumnKeys,
    options: Mapping[str, Any],
    counts: Any,
    collect_activities: Callable[[int], pd.Index],
) -> None:
    """Reject a log whose activities must be filtered, normalized or filled in.

    :param collect_activities: returns at most the given number of distinct activities.
    """
    keeps_traffic = options.get("automated_traffic") == "keep"
    normalizes_urls = options.get("normalize_urls", True)
    is_web_log = counts.url_count >= MIN_URL_SHARE * counts.event_count
    if is_web_log and (normalizes_urls or not keeps_traffic):
        urls = collect_activities(_MAX_URL_COUNT)
        if (
            len(urls) == _MAX_URL_COUNT
            or (normalizes_urls and not normalize_url_labels(urls).equals(urls))
            or (not keeps_traffic and match_assets(urls).any())
        ):
            raise_unsupported(
                f"recognize assets and ids in the URLs of {keys.activity!r}",
                "Clean them in Spark, pass automated_traffic='keep' and normalize_urls=False",
            )
    if not keeps_traffic and (agent_columns := find_named_columns(columns, USER_AGENT_NAMES)):
        raise_unsupported(
            f"recognize crawlers by {agent_columns[0]!r}",
            "Filter them in Spark and pass automated_traffic='keep'",
        )
    activity_columns = find_preset_columns(columns, "activity")
    if counts.missing_activity_count and keys.activity in activity_columns[:-1][:1]:
        raise_unsupported(
            f"fill the empty cells of {keys.activity!r}",
            f"Combine {format_items(activity_columns)} with coalesce",
        )
