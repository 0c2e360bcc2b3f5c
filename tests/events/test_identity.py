"""Joining of anonymous and logged-in ids, and placeholder and damaged ids."""

import json

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.loading import load_events
from tests.events.logs import CASE, list_variants, make_log, parse_log

pytestmark = pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")
VISITS = """\
    device,login,event,second
    d1,,home,0
    d2,,home,10
    d1,,price,20
    d2,,help,30
    d1,u1,login,60
    d1,u1,pay,120
"""
EXPECTED_VARIANTS = ["home help", "home price login pay"]


def segment_variants(log, **options):
    return list_variants(cn.segment(log, variant="timeout", **options))


@pytest.mark.parametrize(
    "names",
    [
        {"device": "anonymous_id", "login": "user_id"},
        {"device": "anonymousId", "login": "userId"},
        {
            "device": "device_id",
            "login": "user_id",
            "event": "event_type",
            "timestamp": "event_time",
        },
        {"device": "domain_userid", "login": "user_id", "timestamp": "derived_tstamp"},
        {"device": "user_pseudo_id", "login": "user_id", "event": "event_name"},
        {
            "device": "properties.$device_id",
            "login": "properties.$user_id",
            "timestamp": "properties.time",
        },
        {"device": "session_id", "login": "username"},
        {"device": "visitor_id", "login": "customer_id"},
        {"device": "ip", "login": "user"},
    ],
)
def test_anonymous_events_join_the_login_of_their_visit(names):
    log = parse_log(VISITS).rename(columns=names)
    result = cn.segment(log, variant="timeout")
    assert list_variants(result) == EXPECTED_VARIANTS
    pd.testing.assert_frame_equal(result.sort_index()[log.columns], log)
    assert f"user {names['login']!r} with {names['device']!r}" in load_events(log).notes[0]


@pytest.mark.parametrize("export", ["Mixpanel", "PostHog", "PostHog JSON", "PostHog person"])
def test_distinct_id_that_changes_at_the_login_is_joined(export):
    log = parse_log(VISITS)
    devices, logins = log.pop("device"), log.pop("login")
    log["distinct_id"] = logins.fillna("$device:" * (export == "Mixpanel") + devices)
    previous_ids = devices.where(log["event"] == "login")
    if export == "PostHog":
        log["properties.$anon_distinct_id"] = previous_ids
    elif export == "PostHog JSON":
        log["properties"] = [json.dumps({"$device_id": device}) for device in devices]
    else:
        log["$device_id"] = devices
    if export == "PostHog person":
        log["person_id"] = "person " + log["distinct_id"]
    assert segment_variants(log) == EXPECTED_VARIANTS


def test_users_of_a_shared_device_stay_apart():
    log = parse_log("""\
        anonymous_id,user_id,event,second
        d,,home,0
        d,ann,login,10
        d,ann,pay,20
        d,,home,30
        d,ben,login,40
        d,ben,help,50
        d,,browse,60
        phone,ann,read,70
    """)
    assert segment_variants(log) == ["browse", "home login help", "home login pay read"]


def test_events_after_a_logout_or_a_pause_are_not_attributed_to_the_user():
    log = parse_log("""\
        anonymous_id,user_id,event,second
        7,7a,login,0
        7,,pay,10
        7,7a,Signed Out,20
        7,,home,30
        7,,help,9000
        e,7,login,0
    """)
    users = cn.segment(log, variant="timeout").sort_index()["casenotion:user"]
    assert users.tolist() == ["7a", "7a", "7a", "anonymous 7", "anonymous 7", "7"]


def test_explicit_user_key_is_not_joined():
    log = parse_log(VISITS).rename(columns={"device": "anonymous_id", "login": "user_id"})
    assert "login pay" in segment_variants(log, user_key="user_id")


def test_empty_user_id_gives_way_to_the_device_id():
    log = parse_log(VISITS).rename(columns={"device": "user_pseudo_id"}).drop(columns="login")
    assert segment_variants(log.assign(user_id=None)) == EXPECTED_VARIANTS
    assert segment_variants(log.assign(user_id="(not set)")) == EXPECTED_VARIANTS


def test_model_joins_the_ids_of_a_later_log():
    log = parse_log(VISITS).rename(columns={"device": "anonymous_id", "login": "user_id"})
    for training_log in log, log.dropna():
        model = cn.discover_case_notion(training_log, variant="timeout")
        assert list_variants(cn.segment(log, model)) == EXPECTED_VARIANTS


def test_segment_page_calls_take_their_name_as_activity():
    log = parse_log("""\
        anonymousId,type,event,name,second
        d,page,,Home,0
        d,identify,,,5
        d,track,Paid,,9
    """)
    result = cn.segment(log, variant="timeout")
    assert list_variants(result) == ["Home identify Paid"]
    assert result["event"].isna().sum() == 2


def test_matomo_page_views_take_their_url_as_activity():
    log = parse_log("""\
        idVisit,type,url,eventName,second
        1,action,home,,0
        1,event,home,play,5
    """)
    assert segment_variants(log) == ["home play"]


def test_session_column_separates_visitors():
    log = parse_log(VISITS).drop(columns="login").rename(columns={"device": "session_id"})
    assert segment_variants(log) == EXPECTED_VARIANTS


def test_browsers_behind_one_address_stay_apart():
    log = parse_log(VISITS).drop(columns="login").rename(columns={"device": "user_agent"})
    assert segment_variants(log.assign(ip="192.0.2.1")) == EXPECTED_VARIANTS


def test_system_events_belong_to_the_only_user():
    log = make_log(
        [0, 1, 2, 120, 121, 122], user=["ana", None, "ana"] * 2, activity=list("acb") * 2
    )
    assert segment_variants(log) == ["a c b", "a c b"]


@pytest.mark.parametrize(
    "placeholder",
    ["00000000-0000-0000-0000-000000000000", "undefined", "-", "NULL", "guest", "0", "-1"],
)
def test_placeholder_counts_as_no_user(placeholder):
    result = cn.segment(make_log(range(10), user=[placeholder] * 7 + ["71", "71", "72"]))
    assert (result["casenotion:reason"] == "no user").sum() == 7
    assert (result["user"] == placeholder).sum() == 7


@pytest.mark.parametrize(
    "users", [["0"] * 7 + ["1", "1", "2"], ["null"] * 3 + ["a"] * 4 + ["b"] * 3]
)
def test_ordinary_id_that_resembles_a_placeholder_is_kept(users):
    assert cn.segment(make_log(range(10), user=users), variant="timeout")[CASE].nunique() == 3


@pytest.mark.parametrize("column", ["user", "case", "zorp"])
@pytest.mark.parametrize(
    "ids",
    [
        ["1.23457E+18", "1,23458E+18"],
        ["1234567890123450000", "1234567890123460000"],
        [1.23457e18, 1.23458e18],
    ],
)
def test_rounded_ids_are_rejected(column, ids):
    with pytest.raises(cn.CaseNotionError, match=f"'{column}'.*scientific notation"):
        cn.segment(make_log(**{column: np.repeat(ids, 2)}))


def test_long_exact_ids_are_accepted():
    ids = ["1234567890123450000", "1234567890123460000", "1234567890123461234", "12e4567"]
    assert cn.segment(make_log(user=ids))[CASE].nunique() == 4
