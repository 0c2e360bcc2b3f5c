"""Segmentation of Spark DataFrames, compared with pandas."""

import warnings

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from tests.model_files.option_fixtures import FIXTURE_DIRECTORY

MASTER = "local[2]"


def call_recording_warnings(verb, *arguments, **options):
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        result = verb(*arguments, **options)
    return result, [
        str(record.message) for record in records if record.category is cn.CaseNotionWarning
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"context_keys": "OS"},
        {"variant": "timeout"},
        {"variant": "markers", "start_activities": ["booking"]},
        {"variant": "word2vec", "training_events": 5000, "ensemble": 2},
    ],
    ids=str,
)
def test_small_log_is_fitted_and_cut_as_in_pandas(
    to_spark, assert_results_equal, dst_clicks, options
):
    expected = cn.segment(dst_clicks, **options)
    if options.get("variant") == "timeout":
        cases = expected.groupby("user")["case:concept:name"].nunique()
        assert (cases["near"], cases["far"]) == (1, 2)
    assert_results_equal(cn.segment(to_spark(dst_clicks), **options), expected)


def test_log_without_users_is_cut_in_windows(
    to_spark, assert_results_equal, dst_clicks, monkeypatch
):
    monkeypatch.setattr("pm4py_casenotion.spark.windows.WINDOW_SIZE", 300)
    log = dst_clicks[["screen", "timestamp"]]
    model = cn.discover_case_notion(log)
    assert_results_equal(cn.segment(to_spark(log), model), cn.segment(log, model))


def test_sample_of_large_log_contains_whole_streams(to_spark, dst_clicks, plug_in, monkeypatch):
    monkeypatch.setattr("pm4py_casenotion.spark.sampling.SAMPLE_SIZE", 1000)
    samples = []

    def record_sample(events, *, examples=None):
        samples.append(events)
        return {}

    plug_in(
        "segmenters", cn.Variant("spy", lambda events, learned: events.stream, learn=record_sample)
    )
    log = dst_clicks.assign(user=np.minimum(np.arange(len(dst_clicks)) // 10, 200))
    log.loc[::10, "screen"] = [f"rare {number}" for number in range(301)]
    examples = log[log["user"].isin([7, 200])].assign(case="c")
    frame = to_spark(log)
    model = cn.discover_case_notion(frame, variant="spy", examples=examples)
    cn.discover_case_notion(frame, variant="spy", random_state=1)

    sizes = samples[0].frame.groupby("user").size()
    assert sizes.sum() == 1000
    assert sizes[7] == 10 and set(sizes.drop(200)) == {10}
    bot_events = log.query("user == 200").sort_values("timestamp", kind="stable")
    assert samples[0].frame.query("user == 200")["label"].tolist() == list(bot_events.index[:50])
    assert set(samples[0].activities) == set(log["screen"])
    assert len(set(samples[1].streams) - set(samples[0].streams)) > 20
    assert "a sample from a log of 3,004 events" in repr(model)


def test_other_columns_keep_their_types_and_values(spark):
    expressions = {
        "user id": "if(id < 3, 9007199254740993, 9007199254740992)",
        "page.url": "concat('/page', id)",
        "time": "timestamp_micros(1729989000000001 + id * 1200000000)",
        "big": "if(id = 1, null, 9223372036854775807 - id)",
        "a:price": "cast('12345678901234567890.123456789' as decimal(38, 9)) + id",
        "odd`name": "element_at(array(double('nan'), null, -0.0d, double('inf')), int(id % 4 + 1))",
        "Stream_Id": "timestamp_ntz'2024-10-27 02:30:00'",
        "c0": "timestamp'0001-01-01 00:00:00Z'",
        "nested": "named_struct('a.b', array(id, null), 'm', map(id, timestamp_micros(id)))",
        "bytes": "if(id = 2, null, x'00ff')",
        "day": "date'9999-12-31'",
        "wait": "make_dt_interval(1, 2, 3, 4.000005)",
    }
    frame = spark.range(6, numPartitions=2).selectExpr(*expressions.values()).toDF(*expressions)
    result = cn.segment(frame, variant="timeout")
    assert result.dtypes[: len(expressions)] == frame.dtypes

    def collect_as_text(log):
        aliased = log.toDF(*(f"n{index}" for index in range(len(log.columns))))
        texts = [f"string(n{index})" for index in range(len(expressions))]
        return sorted(aliased.selectExpr(*texts, "unix_micros(n2)").collect(), key=repr)

    assert collect_as_text(result) == collect_as_text(frame)
    assert {row[0] for row in result.select("case:concept:name").collect()} == {
        "9007199254740993#20241027T003000",
        "9007199254740992#20241027T013000",
    }


def test_incomplete_events_raise_or_warn_with_counts(to_spark, assert_results_equal, dst_clicks):
    log = dst_clicks.assign(timestamp=dst_clicks["timestamp"].dt.floor("h"))
    log.loc[0:299, "user"] = [None, "", " \u00a0", "(not set)"] * 75
    log.loc[298:301, "screen"] = [None, " "] * 2
    log.loc[[5, 400], "timestamp"] = pd.NaT
    frame = to_spark(log)
    with pytest.raises(cn.CaseNotionError, match=r"empty in 2 events of 3,004.*drop_untimed"):
        cn.segment(frame)
    options = {"variant": "timeout", "drop_untimed": True}
    result, messages = call_recording_warnings(cn.segment, frame, **options)
    assert_results_equal(result, call_recording_warnings(cn.segment, log, **options)[0])
    assert [message.partition(" of ")[0] for message in messages] == [
        "The column 'timestamp' is empty in 2 events",
        "The column 'screen' is empty in 4 events",
        "The column 'user' is empty in 299 events",
    ]


def test_case_attributes_keep_prefix_only_if_constant_in_all_cases(to_spark, assert_results_equal):
    log = pd.DataFrame(
        {
            "case:concept:name": np.repeat(list("abcdef"), 4),
            "concept:name": 7.0,
            "time:timestamp": pd.to_datetime([0, 1, 9000, 9001] * 6, unit="s", utc=True),
            "user": "same",
            "case:fixed": np.repeat(range(6), 4),
            "case:visit": np.repeat(range(12), 2),
            "case:step": [None] * 23 + ["only here"],
        }
    )
    result = cn.segment(to_spark(log), variant="timeout")
    assert {"case:fixed", "case:visit", "step", "casenotion:original_case"} < set(result.columns)
    assert_results_equal(result, cn.segment(log, variant="timeout"))


def test_unprefixed_column_avoids_case_insensitive_collision(spark):
    columns = ["'a' screen", "timestamp_seconds(id) time", "1 team", "id `case:Team`"]
    result = cn.segment(spark.range(3).selectExpr(*columns), variant="timeout")
    assert result.columns[2:4] == ["team", "Team_2"]


@pytest.mark.parametrize("kind", ["day first", "nanoseconds", "local"])
def test_text_numeric_and_local_timestamps_match_pandas(to_spark, assert_results_equal, kind):
    # Whole batches hold only dates that would also fit month first.
    times = pd.Series(pd.date_range("2024-03-01", periods=600, freq="37min"))
    columns_by_kind = {
        "day first": times.dt.strftime("%d/%m/%Y %H:%M"),
        "nanoseconds": 1_700_000_000_000_000_000 - np.arange(600) * 7,
        "local": times,
    }
    log = pd.DataFrame({"user": np.arange(600) % 2, "screen": "a", "time": columns_by_kind[kind]})
    options = {"variant": "timeout", "max_length": 3, "timezone": "America/New_York"}
    result = call_recording_warnings(cn.segment, to_spark(log), **options)[0]
    assert_results_equal(result, call_recording_warnings(cn.segment, log, **options)[0])


def test_invalid_input_is_rejected_eagerly(spark):
    frame = spark.range(3).selectExpr("'a' screen", "timestamp_seconds(id) time")
    for log, options, message in [
        (frame.limit(0), {}, "no events"),
        (frame.drop("time"), {}, "No column looks like the timestamp"),
        (frame.select("*", "time"), {}, "More than one column"),
        (frame.selectExpr("*", "make_ym_interval(1, 2) age"), {}, "'age' holds an interval"),
        (frame, {"sep": ";"}, "are for files"),
        (frame, {"timezone": "Mars"}, "not a time zone"),
        (frame, {"variant": "timeout", "max_length": 0}, "max_length"),
        (frame.selectExpr("screen", "'soon' time"), {}, "A row of the column 'time' holds 'soon'"),
        (frame.selectExpr("screen", "string(null) time"), {}, "That is all of them"),
        (frame.selectExpr("*", "'' user"), {}, "That is all of them"),
        (
            frame.selectExpr("screen", "date(time) date", "'09:30' time"),
            {"timestamp_key": "date"},
            "date is in 'date' and the time of day in 'time'",
        ),
        (
            spark.range(100).selectExpr("id url", "id time", "'page_view' event_name"),
            {},
            "'event_name', 'url' could each be the activity",
        ),
        (spark.readStream.format("rate").load(), {}, "streaming"),
    ]:
        with pytest.raises(cn.CaseNotionError, match=message):
            cn.segment(log, **options)


def test_other_verbs_reject_spark_frames(spark):
    frame = spark.range(3)
    for verb in (cn.discover_patterns, cn.discover_clusters, cn.suggest_case_id, cn.run_checks):
        with pytest.raises(cn.CaseNotionError, match="reduce the log first"):
            verb(frame)


def test_candidate_is_cut_as_in_pandas(to_spark, assert_results_equal, dst_clicks):
    label = cn.discover_case_notion(dst_clicks).candidates.index[1]
    expected = cn.segment(dst_clicks, candidate=label)
    assert not expected["case:concept:name"].equals(cn.segment(dst_clicks)["case:concept:name"])
    assert_results_equal(cn.segment(to_spark(dst_clicks), candidate=label), expected)


def test_reviewed_model_is_applied_as_in_pandas(to_spark, assert_results_equal, dst_clicks):
    review = cn.create_review(dst_clicks)
    answered_indices = []
    for is_boundary in (True, False, True, False):
        question = review.get_next_question()
        review.record_answer(question, is_boundary=is_boundary)
        answered_indices.append(question.event_index)
    model = review.build_model()
    expected = cn.segment(dst_clicks, model)
    assert expected.loc[answered_indices[0], "casenotion:confidence"] == 1
    assert_results_equal(cn.segment(to_spark(dst_clicks), model), expected)


def test_detected_context_column_is_used_as_in_pandas(to_spark, assert_results_equal, dst_clicks):
    log = dst_clicks.assign(basket=pd.factorize(dst_clicks["true_case"])[0].astype(str))
    expected = cn.segment(log)
    assert expected["casenotion:reason"].str.contains("change of basket").any()
    frame = to_spark(log)
    assert_results_equal(cn.segment(frame), expected)
    assert_results_equal(cn.segment(frame, cn.discover_case_notion(log)), expected)


@pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")
def test_format_1_model_reads_raw_events_as_in_pandas(to_spark, assert_results_equal):
    log = cn.read_log(FIXTURE_DIRECTORY / "export.csv")
    model_path = FIXTURE_DIRECTORY / "export_cases.zip"
    assert_results_equal(cn.segment(to_spark(log), model_path), cn.segment(log, model_path))
