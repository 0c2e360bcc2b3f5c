"""Selection of the timestamp, stream, activity and case columns."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from tests.events.logs import ACTIVITY, CASE, TIMESTAMP, make_log


@pytest.fixture(scope="module")
def log():
    clicks = cn.sample_log("clicks")[["user", "screen", "timestamp"]][:1500]
    return clicks.assign(timestamp=clicks["timestamp"].dt.floor("s"))


def compute_case_ids(log, *model, **options):
    return cn.segment(log, *model, variant="timeout", **options)[CASE].sort_index().tolist()


def split_timestamp_column(log, time_column, time_format):
    times = log["timestamp"].dt
    columns = {"Date": times.strftime("%Y-%m-%d"), time_column: times.strftime(time_format)}
    return log.drop(columns="timestamp").assign(**columns)


@pytest.mark.parametrize(
    ("columns", "options", "expected_key"),
    [
        ({CASE: list("aabb"), "user": list("uvuv")}, {"user_key": "user"}, "user"),
        ({CASE: list("aabb"), "user": list("uvuv")}, {}, CASE),
        ({CASE: list("aaaa"), "User ID": list("uvuv"), "org:resource": "r"}, {}, "User ID"),
        ({"org:resource": list("uvuv")}, {}, "org:resource"),
        ({"user": [None] * 4}, {}, None),
        ({}, {}, None),
    ],
)
def test_stream_column_follows_documented_priority(columns, options, expected_key):
    model = cn.discover_case_notion(make_log(**columns), **options)
    assert model.stream_key == expected_key
    assert (repr(expected_key) if expected_key else "whole log") in repr(model)


@pytest.mark.parametrize(
    ("time_column", "time_format"),
    [("Local Time", "%H:%M:%S"), ("time_of_day", "%H%M%S"), ("logged_at", "%Y-%m-%d %H:%M:%S")],
)
def test_date_column_with_unrecognized_time_column_requires_timestamp_key(
    log, time_column, time_format, tmp_path
):
    split_log = split_timestamp_column(log, time_column, time_format)
    split_log.to_csv(path := tmp_path / "log.csv", index=False)
    for source in split_log, path, cn.read_log(path):
        with pytest.raises(cn.CaseNotionError, match=f"'Date'.*timestamp_key='{time_column}'"):
            compute_case_ids(source)
        assert compute_case_ids(source, timestamp_key=time_column) == compute_case_ids(log)
    assert not cn.segment(split_log, timestamp_key="Date")[TIMESTAMP].dt.hour.any()


@pytest.mark.parametrize("dtype", [str, int, float])
def test_six_digit_time_column_is_combined_with_date_column(log, dtype):
    split_log = split_timestamp_column(log, "Time", "%H%M%S").astype({"Time": dtype})
    expected = compute_case_ids(log)
    assert compute_case_ids(split_log) == expected
    assert compute_case_ids(split_log, timestamp_key="Date") == expected


def test_unrelated_columns_are_not_combined_with_date_column(log):
    dated_log = split_timestamp_column(log, "Due", "%Y-%m-%d 00:00")
    dated_log = dated_log.assign(exported="2024-05-01 09:30", busy_time=log.index * 77 + 60_000)
    dated_log["duration"] = dated_log["time spent"] = pd.to_timedelta(log.index, "s")
    assert not cn.segment(dated_log)[TIMESTAMP].dt.hour.any()


@pytest.mark.parametrize("name", ["uid", "Account ID", "anonymous_id", "email", "remote_addr"])
def test_likely_user_column_defines_streams(log, name):
    assert compute_case_ids(log.rename(columns={"user": name})) == compute_case_ids(log)


def test_unique_row_id_is_not_selected_as_user(log):
    with_row_id = log.rename(columns={"user": "ip"}).assign(uid=log.index)
    assert compute_case_ids(with_row_id) == compute_case_ids(log)


def test_two_likely_user_columns_are_ambiguous(log):
    with pytest.raises(cn.CaseNotionError, match="'anonymous_id', 'email' could each be the user"):
        compute_case_ids(log.rename(columns={"user": "anonymous_id"}).assign(email=log["user"]))


def test_sparse_email_column_is_not_selected_as_user(log):
    without_user = log.drop(columns="user")
    with_recipient = without_user.assign(email=log["user"].where(log.index % 5 == 0))
    assert compute_case_ids(with_recipient) == compute_case_ids(without_user)


def test_constant_event_name_with_varying_page_column_is_ambiguous():
    log = cn.sample_log("clicks", events=200).rename(columns={"screen": "Page URL"})
    with pytest.raises(cn.CaseNotionError, match=r"'Event name' has only one value.*activity_key"):
        cn.segment(log.assign(**{"Event name": "page_view"}))


def test_trace_id_is_selected_only_if_it_groups_events(log):
    assert compute_case_ids(log.assign(trace_id=log.index)) == compute_case_ids(log)
    grouped_log = log.assign(trace_id=log.index // 5)
    assert cn.discover_case_notion(grouped_log, variant="timeout").stream_key == "trace_id"


def test_model_prefers_columns_detected_during_fitting(log):
    model = cn.discover_case_notion(log.rename(columns={"user": "visitor"}), variant="timeout")
    new_log = log.assign(visitor=log["user"], customer="a firm", action="tap")
    result = cn.segment(new_log.drop(columns="user"), model).sort_index()
    expected = compute_case_ids(log)
    assert result[ACTIVITY].tolist() == log["screen"].tolist()
    assert result[CASE].tolist() == expected
    assert compute_case_ids(log.rename(columns={"screen": "page"}), model) == expected
    assert compute_case_ids(log.rename(columns={"user": "who"}), model) == expected
    with pytest.warns(cn.CaseNotionWarning, match=r"streams of 'visitor'.*one stream"):
        compute_case_ids(log.drop(columns="user"), model)


def test_stored_model_applies_its_timezone(log, tmp_path):
    naive_log = log.assign(timestamp=log["timestamp"].dt.tz_localize(None))
    options = {"variant": "timeout", "timezone": "Asia/Tokyo"}
    cn.write_model(cn.discover_case_notion(naive_log, **options), path := tmp_path / "model.zip")
    pd.testing.assert_frame_equal(cn.segment(naive_log, path), cn.segment(naive_log, **options))


def test_user_key_rejects_series(log):
    with pytest.raises(cn.CaseNotionError, match=r"(?s)user_key.* must be a (string|column name)"):
        cn.segment(log, user_key=log["user"])
