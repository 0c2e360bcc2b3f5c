"""Assets, crawlers and URL normalization."""

import pandas as pd
import polars as pl
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.events.web import match_crawlers, normalize_url_labels
from tests.events.logs import ACTIVITY, CASE, list_variants, parse_log

TRAFFIC = "casenotion:traffic"


@pytest.fixture
def log():
    return parse_log("""\
        ip,url,user_agent,second
        192.0.2.1,/favicon.ico,Browser/1.0,0
        192.0.2.1,/home,Browser/1.0,0
        192.0.2.1,/app.css?v=2,Browser/1.0,1
        192.0.2.1,/item/17?ref=a,Browser/1.0,20
        192.0.2.1,/item/3,Googlebot/2.1,21
        192.0.2.2,/robots.txt,Browser/1.0,22
        192.0.2.2,/secret,Browser/1.0,23
        192.0.2.1,/favicon.ico,Browser/1.0,9000
        192.0.2.1,/item/4,Browser/1.0,9001
    """)


def test_automated_traffic_is_marked_and_not_learned(log):
    assert load_events(log).activities.tolist() == ["/home", "/item/{id}"]
    model = cn.discover_case_notion(log)
    assert set(model.start_activities()["activity"]) == {"/home", "/item/{id}"}
    result = cn.segment(log, variant="timeout")
    assert list_variants(result) == [
        "/favicon.ico /item/{id}",
        "/home /favicon.ico /app.css /item/{id}",
        "/item/{id}",
        "/robots.txt /secret",
    ]
    expected = ["asset", "user", "asset", "user", *["crawler"] * 3, "asset", "user"]
    assert result[TRAFFIC].sort_index().tolist() == expected
    assert result["casenotion:confidence"].notna().all()
    pd.testing.assert_frame_equal(result.sort_index()[log.columns], log)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(("handling", "row_count"), [("mark", 9), ("drop", 3), ("keep", 9)])
def test_automated_traffic_option(log, container, handling, row_count):
    result = cn.segment(container(log), automated_traffic=handling)
    assert len(result) == row_count
    assert (TRAFFIC in result.columns) == (handling == "mark")


def test_other_verbs_exclude_automated_traffic_and_return_every_row(log):
    cases = cn.segment(log, variant="timeout")
    assert load_events(cases, "case").activities.tolist() == ["/home", "/item/{id}"]
    events = load_events(cases, "case")
    result = build_log_with_columns(events, {"step": events.activity}).to_frame()
    assert result["step"].sort_index().fillna(-1).tolist() == [0, 0, 0, 1, -1, -1, -1, 1, 1]
    assert result[CASE].sort_index().equals(cases[CASE].sort_index())


def test_normalized_standard_column_keeps_its_original(log):
    log = log.rename(columns={"url": ACTIVITY})
    assert cn.segment(log)["casenotion:original_activity"].sort_index().tolist() == list(
        log[ACTIVITY]
    )
    assert cn.segment(log, normalize_urls=False)[ACTIVITY].sort_index().equals(log[ACTIVITY])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("/", "/"),
        ("/?utm_source=x", "/"),
        ("/a/1/2/3/edit/", "/a/{id}/{id}/{id}/edit"),
        ("/u/7c1e0a52-aaaa-4bbb-8ccc-000000000001", "/u/{id}"),
        ("/p/red-shoe-4711.html#reviews", "/p/{id}.html"),
        ("/commit/deadbeef1", "/commit/{id}"),
        ("/api/v2/step-1;jsessionid=A1", "/api/v2/step-1"),
        ("https://192.0.2.1:8080", "https://192.0.2.1:8080/"),
        ("https://shop.example/#/order/5?tab=1", "https://shop.example/order/{id}"),
        ("/index.php?route=product/view&id=3", "/index.php?route=product/view"),
        ("/list?page=2", "/list"),
        ("Order 4711?", "Order 4711?"),
    ],
)
def test_url_is_reduced_to_its_page(url, expected):
    assert normalize_url_labels(pd.Index([url, expected])).tolist() == [expected] * 2


def test_file_names_outside_web_logs_are_no_assets(log):
    events = load_events(log.assign(url=log["url"].str[1:], user_agent="python-requests/2.3"))
    assert len(events) == len(log)


def test_apps_and_phones_are_no_crawlers():
    agents = pd.Index(
        ["okhttp/4.9", "Mozilla/5.0 (Linux; Android 9; CUBOT X19)", "curl/8.1", "Newbot/1"]
    )
    assert match_crawlers(agents, is_web_log=True).tolist() == [False, False, True, True]
