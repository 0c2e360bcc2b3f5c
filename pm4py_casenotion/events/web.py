"""Recognize assets and crawlers in web logs, and reduce URLs to pages."""

import functools
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.column_names import ADDRESS_NAMES, USER_AGENT_NAMES
from pm4py_casenotion.core.columns import find_named_columns
from pm4py_casenotion.core.label_encoding import encode_labels
from pm4py_casenotion.events.table import Events

TRAFFIC = "casenotion:traffic"
TRAFFIC_LABELS = ("user", "asset", "crawler")
USER_TRAFFIC, ASSET_TRAFFIC, CRAWLER_TRAFFIC = range(len(TRAFFIC_LABELS))

# These patterns run on Arrow's RE2, which has no lookaround.
URL_PATTERN = r"^(?:[A-Z]{3,7} )?(?:https?://|/)"
_ASSET_PATTERN = (
    r"(?i)^(?:[A-Z]+ )?(?:https?://[^/]*)?/(?:[^/?#][^?#]*)?\.(?:css|m?js|map|ico|png|jpe?g|gif|svg|webp|avif|bmp|xbm|woff2?|ttf|otf|eot"
    r"|wasm|webmanifest|axd)(?:[?#; ].*)?$"
    r"|^[^?#]*/(?:robots\.txt|manifest\.json|browserconfig\.xml|sitemap[^/]*\.xml|\.well-known/"
    r"|_next/(?:static|image))"
)
_ROUTE_PATTERN = (
    r"^([^?#]*/(?:index\.(?:php|aspx?|jsp|cgi))?)\?(?:[^#]*&)?"
    r"((?:page|action|view|route|controller|module)=[A-Za-z][\w/.-]*).*$"
)
_ID_SEGMENT_PATTERN = (
    r"/(?:\d+|(?:[^/.]*\d){3}[^/.]*|[0-9a-f]{7,}\d[0-9a-f]*|[0-9a-f]*\d[0-9a-f]{7,})"
    r"(/|\.[A-Za-z0-9]+$|$)"
)
_GENERIC_CRAWLER_PATTERN = r"[bB]ot(?:[/;)]|$)|[cC]rawler|[sS]pider"
_MOBILE_APP_PATTERNS = ("okhttp", "HttpUrlConnection")
# One alternation of all patterns exceeds the memory of RE2's DFA, which makes it far slower.
_PATTERN_BATCH_SIZE = 100
MIN_URL_SHARE = 0.5


def has_url_activities(codes: IntArray, labels: pd.Index) -> bool:
    """Return whether most of the activities ``labels[codes]`` are URLs or request lines."""
    is_url = np.asarray(labels.str.contains(URL_PATTERN))
    return bool(is_url.any() and is_url[codes].mean() >= MIN_URL_SHARE)


def normalize_url_labels(labels: pd.Index) -> pd.Index:
    """Return ``labels`` with each URL reduced to its page. Other labels are unchanged.

    >>> urls = ["/item/81/?ref=a", "GET /item/9 HTTP/1.1", "/index.php?id=3&page=cart", "Step 12"]
    >>> normalize_url_labels(pd.Index(urls)).tolist()
    ['/item/{id}', 'GET /item/{id}', '/index.php?page=cart', 'Step 12']
    """
    pages = labels.str.replace(r" HTTP/[\d.]+$", "", regex=True)
    is_routed = pages.str.match(_ROUTE_PATTERN)
    routes = pages.str.replace(_ROUTE_PATTERN, r"\1?\2", regex=True)
    # A fragment that starts with a slash is the route of a single-page application.
    pages = pages.str.replace(r"/?(?:\?[^#]*)?#!?/", "/", regex=True)
    pages = pages.str.replace(r"[?#;].*$", "", regex=True)
    origins = pages.str.replace(r"^((?:[A-Z]+ )?(?:https?://[^/]*)?).*$", r"\1", regex=True)
    paths = pages.str.replace(r"^(?:[A-Z]+ )?(?:https?://[^/]*)?", "", regex=True)
    for _ in range(2):  # Adjacent ids share a slash, so one pass replaces every second.
        paths = paths.str.replace(_ID_SEGMENT_PATTERN, r"/{id}\1", regex=True)
    paths = paths.str.rstrip("/")
    pages = origins + paths.where(paths != "", "/")
    return pages.where(~is_routed, routes).where(labels.str.contains(URL_PATTERN), labels)


def classify_traffic(events: Events, is_web_log: bool) -> IntArray | None:
    """Return each event's index into ``TRAFFIC_LABELS``, or None if all are users' events.

    :param is_web_log: the result of ``has_url_activities``.
    """
    agent_columns = find_named_columns(events.source, USER_AGENT_NAMES)
    if not (is_web_log or agent_columns):
        return None
    traffic = np.full(len(events), USER_TRAFFIC, dtype=np.int8)
    if is_web_log:
        urls = events.activities
        is_asset = match_assets(urls)
        traffic[is_asset[events.activity]] = ASSET_TRAFFIC
        id_column = (*events.keys.identity_columns, events.keys.stream)[0]
        if find_named_columns([id_column], ADDRESS_NAMES):
            is_robots_file = urls.str.contains(r"/robots\.txt(?:$|[? ])")[events.activity]
            crawlers = events.stream[is_robots_file & ~events.unowned]
            traffic[np.isin(events.stream, crawlers)] = CRAWLER_TRAFFIC
    if TRAFFIC in events.source:  # A result log, whose streams may no longer be addresses.
        is_marked = events.column(TRAFFIC).isin([TRAFFIC_LABELS[CRAWLER_TRAFFIC]])
        traffic[is_marked.to_numpy()] = CRAWLER_TRAFFIC
    if agent_columns:
        codes, agents = encode_labels(events.source[agent_columns[0]], missing="")
        traffic[match_crawlers(agents, is_web_log)[codes[events.order]]] = CRAWLER_TRAFFIC
    return traffic if traffic.any() else None


def match_assets(labels: pd.Index) -> BoolArray:
    """Return a mask of the ``labels`` that are URLs of assets."""
    return np.asarray(labels.str.contains(URL_PATTERN) & labels.str.contains(_ASSET_PATTERN))


def match_crawlers(user_agents: pd.Index, is_web_log: bool) -> BoolArray:
    """Return a mask of the ``user_agents`` that belong to crawlers.

    Outside web logs, HTTP libraries do not count: servers send users' events with them.
    """
    strings = pa.array(user_agents, pa.large_string())
    patterns = _build_crawler_patterns(is_web_log)
    return np.any([pc.match_substring_regex(strings, pattern) for pattern in patterns], axis=0)


@functools.cache
def _build_crawler_patterns(include_libraries: bool) -> list[str]:
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA

    patterns = [
        crawler["pattern"]
        for crawler in CRAWLER_USER_AGENTS_DATA
        if crawler["pattern"] not in _MOBILE_APP_PATTERNS
        and (include_libraries or "http-library" not in crawler.get("tags", ()))
    ]
    batches = itertools.batched(
        [_GENERIC_CRAWLER_PATTERN, *patterns], _PATTERN_BATCH_SIZE, strict=False
    )
    return ["|".join(batch) for batch in batches]
