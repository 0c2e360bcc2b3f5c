"""Loading of logs with missing values, split timestamps or invalid content."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pm4py_casenotion as cn
from tests.events.logs import ACTIVITY, CASE, TIMESTAMP, make_log

TIMES = pd.Series(pd.to_datetime(["2024-03-25 00:00", "2024-03-24 15:00", "2024-03-25 09:01"]))


def test_events_without_user_get_separate_cases_and_a_warning():
    with pytest.warns(cn.CaseNotionWarning, match=r"'user' is empty in 2 events of 4.*rows 2, 3"):
        result = cn.segment(make_log([0, 1, 2, 3], user=["u", None, " ", "u"])).sort_index()
    assert result[CASE].nunique() == 3
    expected_reasons = ["first event", "no user", "no user", "first event"]
    assert result["casenotion:reason"].tolist() == expected_reasons


def test_events_with_user_placeholder_get_separate_cases():
    users = ["(not set)", "(not set)", "anonymous", "anonymous", "NA", "NA"]
    log = make_log([0] * 6, user=users)
    with pytest.warns(cn.CaseNotionWarning, match="empty"):
        result = cn.segment(log).sort_index()
    assert pd.factorize(result[CASE])[0].tolist() == [0, 1, 2, 3, 4, 4]
    assert result["user"].tolist() == users
    assert cn.segment(log.assign(user="anonymous"))[CASE].nunique() == 1


@pytest.mark.parametrize("literal", ["NULL", "\\N", "-"])
def test_frequent_null_literal_is_treated_as_missing_case_id(literal):
    log = cn.sample_log("invoices").rename(columns={CASE: "order"})
    ids_with_nulls = log["order"].mask(log.index % 10 == 0)
    log_with_literals = log.assign(order=ids_with_nulls.fillna(literal))
    with pytest.warns(cn.CaseNotionWarning, match="empty in 476 events"):
        result = cn.insert_case_id(log_with_literals, "order")
    assert result[CASE].eq("(no case)").sum() == ids_with_nulls.isna().sum()
    expected_ranking = cn.suggest_case_id(log.assign(order=ids_with_nulls))
    pd.testing.assert_frame_equal(cn.suggest_case_id(log_with_literals), expected_ranking)
    log_with_literal_id = log.replace({"order": {log["order"][0]: literal}})
    assert literal in set(cn.insert_case_id(log_with_literal_id, "order")[CASE])


def test_events_without_activity_are_kept_with_a_warning():
    with pytest.warns(cn.CaseNotionWarning, match="'activity' is empty in 1 event"):
        result = cn.segment(make_log(activity=["a", np.nan, "b", "c"]))
    assert result[ACTIVITY].tolist() == ["a", "(no activity)", "b", "c"]


def test_events_without_timestamp_require_drop_untimed():
    log = make_log([0, np.nan, 2, 3])
    with pytest.raises(cn.CaseNotionError, match=r"1 event of 4 \(data row 2\).*drop_untimed"):
        cn.segment(log)
    with pytest.warns(cn.CaseNotionWarning, match="left out"):
        assert cn.segment(log, drop_untimed=True).index.tolist() == [0, 2, 3]


@pytest.mark.parametrize("timestamp_key", [None, "Date"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    "dates", [TIMES.dt.strftime("%d.%m.%Y"), TIMES.dt.date, TIMES.dt.normalize()]
)
@pytest.mark.parametrize(
    "times_of_day", [TIMES.dt.strftime("%H:%M"), TIMES.dt.time, TIMES - TIMES.dt.normalize()]
)
def test_segment_combines_date_and_time_columns(timestamp_key, container, dates, times_of_day):
    log = container(pd.DataFrame({"activity": "x", "Date": dates, "Time": times_of_day}))
    result = cn.segment(log, variant="timeout", timestamp_key=timestamp_key)
    assert list(result[TIMESTAMP]) == sorted(TIMES.dt.tz_localize("UTC"))


def test_named_index_levels_are_used_as_columns():
    result = cn.segment(make_log(user=list("uuvv")).set_index(["user", "timestamp"]))
    assert result[CASE].str[0].tolist() == list("uuvv")


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (make_log().iloc[:0], {}, "no events"),
        (make_log().drop(columns="activity"), {}, "No column .* the activity.*activity_key"),
        (
            make_log(page="p", screen="s").drop(columns="activity"),
            {},
            "'page', 'screen'.*activity_key",
        ),
        (make_log(user="u"), {"user_key": "usr"}, "user_key='usr' is not a .*Did you mean 'user'"),
        (pd.concat([make_log(), make_log()], axis=1), {}, "'activity', 'timestamp'"),
        (make_log(), {"sep": ";"}, "'sep'.* for files"),
        (make_log(activity=pd.Series(["\udce9"] * 4, dtype=object)), {}, "'activity'.* Unicode"),
        (pl.from_pandas(make_log()).with_columns(n=pl.lit(1, pl.Int128)), {}, "128-bit.*'n'"),
        ([1, 2], {}, "(not|got) list"),
    ],
)
def test_segment_rejects_invalid_log(log, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(log, **options)
