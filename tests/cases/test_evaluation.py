"""``evaluate_segmentation`` and its boundary and overlap scores."""

import numpy as np
import pandas as pd
import pm4py
import polars as pl
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.evaluation import compute_boundary_scores, compute_overlap_score

CASE = "case:concept:name"


def make_labeled_log(predicted, actual, users=None, minutes=None):
    """Return a log with one event per character, where "." is a missing case."""
    return pd.DataFrame(
        {
            "user": list(users or "u" * len(actual)),
            "activity": "a",
            "timestamp": pd.to_datetime(minutes or range(len(actual)), unit="m", utc=True),
            CASE: [None if label == "." else label for label in predicted],
            "true_case": [None if label == "." else label for label in actual],
        }
    )


def count_boundaries(log, **options):
    scores = cn.evaluate_segmentation(log, **options)
    return [scores[f"{kind}_boundaries"] for kind in ("true", "found", "correct")]


@pytest.fixture(scope="module")
def clicks():
    return cn.sample_log("clicks", events=1500)


@pytest.fixture(scope="module")
def expected_counts(clicks):
    """The boundary counts of the 30-minute timeout, computed from the definition."""
    previous = clicks.groupby("user").shift().dropna()
    actual = clicks["true_case"][previous.index] != previous["true_case"]
    predicted = clicks["timestamp"][previous.index] - previous["timestamp"] > pd.Timedelta("30min")
    return [actual.sum(), predicted.sum(), (actual & predicted).sum()]


def test_scores_match_worked_example():
    scores = cn.evaluate_segmentation(make_labeled_log("aabbbcdd", "xxyyzzzz"))
    assert (scores["precision"], scores["recall"], scores["f1"]) == (1 / 3, 1 / 2, 2 / 5)
    true_overlap = 2 + 2 * 2 / 3 + 4 * 2 / 4
    predicted_overlap = 2 + 3 * 2 / 3 + 1 / 4 + 2 * 2 / 4
    assert scores["overlap"] == pytest.approx((true_overlap + predicted_overlap) / 16)


def test_overlap_gives_partial_credit_to_near_miss():
    true_cases = "x" * 10 + "y" * 10
    near, far = (
        cn.evaluate_segmentation(make_labeled_log("a" * n + "b" * (20 - n), true_cases))
        for n in (9, 2)
    )
    assert near["f1"] == far["f1"] == 0
    assert near["overlap"] > 0.9 > 0.6 > far["overlap"]


def test_overlap_matches_set_based_reference():
    rng = np.random.default_rng(0)
    predicted, actual, excluded = rng.random((3, 300)) < [[0.3], [0.15], [0.03]]
    segmentations = [
        list(map(set, np.split(np.arange(300), np.flatnonzero((starts | excluded)[1:]) + 1)))
        for starts in (predicted, actual)
    ]
    total = sum(
        len(segment) * max(len(segment & match) / len(segment | match) for match in matches)
        for segments, matches in (segmentations, segmentations[::-1])
        for segment in segments
    )
    assert compute_overlap_score(predicted, actual, excluded) == pytest.approx(total / 600)


@pytest.mark.parametrize(
    ("predicted", "actual", "f1"), [(0, 0, 1), (1, 0, 0), (0, 1, 0), (1, 1, 1)]
)
def test_f1_is_defined_without_boundaries(predicted, actual, f1):
    assert compute_boundary_scores([1, predicted], [1, actual], [1, 0])["f1"] == f1


def test_counts_pool_users_and_exclude_stream_starts():
    assert count_boundaries(make_labeled_log("acadbd", "xzxzyw", users="uvuvuv")) == [2, 2, 1]


def test_unlabeled_events_are_not_scored():
    assert count_boundaries(make_labeled_log("abbcdde", "xy..zww")) == [2, 2, 1]


@pytest.mark.parametrize(
    "convert",
    [
        lambda log: log,
        lambda log: log.drop(columns="user"),
        lambda log: log.sample(frac=1, random_state=0),
        lambda log: log.assign(**{CASE: "s" + log[CASE].str.replace("#", "")}),
        pl.from_pandas,
        pm4py.convert_to_event_log,
        pm4py.convert_to_event_stream,
    ],
)
def test_counts_are_equal_for_all_log_types(clicks, expected_counts, convert):
    assert count_boundaries(convert(cn.segment(clicks, variant="timeout"))) == expected_counts


@pytest.mark.parametrize("name", ["cases.xes", "cases.csv"])
def test_counts_are_equal_for_log_files(clicks, expected_counts, tmp_path, name):
    cn.write_log(cn.segment(clicks, variant="timeout"), tmp_path / name)
    assert count_boundaries(tmp_path / name) == expected_counts


@pytest.mark.parametrize(("column", "options"), [(CASE, {}), ("who", {"user_key": "who"})])
def test_streams_are_recovered_from_case_ids(clicks, expected_counts, column, options):
    log = clicks.rename(columns={"user": column, "team": "user"})
    assert count_boundaries(cn.segment(log, variant="timeout", **options)) == expected_counts


def test_tie_order_is_recovered_after_sorting_by_case_id():
    true_cases = "".join(letter * 3 for letter in "abcdefghijklmn")
    log = make_labeled_log(true_cases, true_cases, minutes=[0] * len(true_cases)).drop(columns=CASE)
    result = cn.segment(log, variant="timeout", max_length=2)
    assert (
        count_boundaries(result)
        == count_boundaries(result.sort_values(CASE, kind="stable"))
        == [13, 20, 6]
    )


def test_row_labels_do_not_reorder_ties():
    log = make_labeled_log("aabb", "xxyy", minutes=[0, 1, 1, 2]).set_axis([3, 2, 1, 0])
    assert count_boundaries(log) == [1, 1, 1]


def test_interleaved_cases_are_scored_in_original_order(plug_in):
    plug_in("segmenters", cn.Variant("from_column", lambda events: events.column("prediction")))
    log = make_labeled_log("abaabb", "xyxxxy", minutes=[0, 1, 1, 2, 3, 4]).rename(
        columns={CASE: "prediction"}
    )
    assert count_boundaries(cn.segment(log, variant="from_column")) == [3, 3, 2]


def test_events_without_a_user_are_not_scored():
    log = make_labeled_log("aaaa", "xyzz").drop(columns=CASE).assign(user=["u", "u", None, None])
    with pytest.warns(cn.CaseNotionWarning):
        assert count_boundaries(cn.segment(log, variant="timeout")) == [1, 0, 0]


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (make_labeled_log("ab", "xy").drop(columns=CASE), {}, "case.*segment"),
        (make_labeled_log("ab", "xy"), {"true_case_key": "tru_case"}, "Did you mean 'true_case'"),
        (
            make_labeled_log("ab", "xy"),
            {"true_case_key": CASE},
            "true_case_key='case:concept:name' would be compared",
        ),
        (make_labeled_log("ab", ".."), {}, "No event has both"),
        (make_labeled_log("ab", "xy"), {"true_key": "x"}, "Did you mean 'true_case_key'"),
    ],
)
def test_evaluate_segmentation_rejects_invalid_input(log, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.evaluate_segmentation(log, **options)
