"""Spark gives the cases of the in-memory loader, or an error that names what it cannot do."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from tests.events.logs import CASE, make_log

MASTER = "local[1]"
pytestmark = pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")
USERS = list("uuvv")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (make_log(user=USERS, duration=60), "working time from 'duration'"),
        (
            make_log(user=USERS, lifecycle=["start", "complete"] * 2),
            "working time from 'lifecycle'",
        ),
        (make_log([0] * 4, user=USERS, seq=[2, 1, 3, 4]), "order tied timestamps by 'seq'"),
        (make_log(user=["u", None, None, "v"], device_id="d"), "join the ids"),
        (make_log(user=["u", None, "u", "u"]), "the only user"),
        (make_log(zorp=USERS), "'zorp'.*user_key"),
        (make_log(user=USERS, activity="/item/1"), "automated_traffic='keep'"),
        (make_log(user=["1.23457E+18", "7"] * 2), "scientific notation"),
    ],
)
def test_unsupported_log_is_rejected(to_spark, log, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(to_spark(log), variant="timeout")


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (make_log(range(10), user=["NULL"] * 7 + ["a", "a", "(not set)"]), {}),
        (make_log(range(10), user=[0.0] * 7 + [5.0, 5.0, 6.0]), {}),
        (make_log(zorp=USERS), {"single_user": True}),
        (make_log([0, 1, 0, 100], **{CASE: USERS}), {}),
        (
            make_log(user=USERS, timestamp=pd.Series(["1710406800"] * 3 + ["x"])),
            {"drop_untimed": True},
        ),
    ],
)
def test_cases_equal_those_in_memory(to_spark, assert_results_equal, log, options):
    options = {"variant": "timeout", **options}
    assert_results_equal(cn.segment(to_spark(log), **options), cn.segment(log, **options))
