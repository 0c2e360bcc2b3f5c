"""The columns, row order and container type of a returned log."""

import pandas as pd
import polars as pl
import pytest

import pm4py_casenotion as cn
from tests.events.logs import ACTIVITY, CASE, TIMESTAMP, make_log


def test_repeated_segmentation_keeps_every_previous_case_id():
    first_result = cn.segment(make_log(**{CASE: list("aabb")}))
    second_result = cn.segment(first_result)
    assert second_result["casenotion:original_case"].tolist() == list("aabb")
    assert second_result["casenotion:original_case_2"].tolist() == first_result[CASE].tolist()


def test_replaced_standard_column_is_kept_under_another_name():
    result = cn.segment(make_log(**{ACTIVITY: list("wxyz")}), activity_key="activity")
    assert set(result[ACTIVITY]) == {"click"}
    assert result["casenotion:original_activity"].tolist() == list("wxyz")


def test_case_attribute_that_varies_within_new_case_loses_prefix():
    log = make_log(user="u", **{"case:plan": list("abbb"), "case:city": "Aachen", "plan": 1})
    result = cn.segment(log, user_key="user")
    assert result["plan_2"].tolist() == list("abbb")
    assert [name for name in result if name.startswith("case:")] == ["case:city", CASE]


def test_tied_events_keep_input_order_and_get_distinct_case_ids():
    log = make_log([5, 0, 0, 0], activity=list("dbac"))
    result = cn.segment(log, variant="timeout", max_length=1)
    assert result[ACTIVITY].tolist() == list("bacd")
    assert result[CASE].is_unique


def test_standard_columns_are_strings_for_numeric_input():
    result = cn.segment(make_log(user=[7.0, 7.0, 8.0, 8.0], activity=[1, 2, 1, 2]))
    assert result[CASE].iloc[0] == "7#20240304T090000"
    assert result[ACTIVITY].tolist() == list("1212")
    assert result["activity"].tolist() == [1, 2, 1, 2]


def test_large_log_keeps_input_columns_independent_of_standard_columns():
    log = cn.sample_log("clicks", events=300_000)
    log = log.assign(os=log["os"].where(log.index % 3 > 0), note=log.index.astype(str), blank=" ")
    result = cn.segment(log, variant="timeout")
    pd.testing.assert_frame_equal(result.iloc[:, : log.shape[1]].sort_index(), log)
    result.loc[0, ACTIVITY] = "edited"
    result.loc[0, TIMESTAMP] += pd.Timedelta(days=1)
    assert result.loc[0, ["screen", "timestamp"]].equals(log.loc[0, ["screen", "timestamp"]])


@pytest.mark.parametrize(
    "index", [[1, 0, 1], [900, 0, 900], ["a", "b", "a"], pd.Index([2, 0, 1], name="event_no")]
)
def test_rows_keep_duplicate_and_named_index_labels(index):
    log = pd.DataFrame({"activity": "x", "time": pd.date_range("2024", periods=3)}, index)
    result = cn.segment(log.assign(user=list("wvu")))
    assert result["user"].tolist() == list("uvw")
    assert result.index.tolist() == list(index)[::-1]


def test_concatenated_logs_keep_their_common_utc_offset(tmp_path):
    for month in "12":
        content = f"case,activity,timestamp\n{month},a,2024-0{month}-08T17:05:00-08:00\n"
        (tmp_path / f"{month}.csv").write_text(content)
    combined = pd.concat([cn.read_log(tmp_path / f"{month}.csv") for month in "12"])
    cn.write_log(combined, tmp_path / "combined.csv")
    assert (tmp_path / "combined.csv").read_text().count("-08:00") == 2


def test_polars_result_keeps_timestamp_strings_with_offsets():
    times = ["2024-03-04T09:00:00+09:00", "2024-03-04T09:00:00-05:00"]
    log = pl.DataFrame({"user": ["b", "a"], "activity": "x", TIMESTAMP: times})
    assert cn.segment(log)["casenotion:original_timestamp"].to_list() == times[::-1]


def test_polars_result_keeps_object_and_enum_dtypes():
    objects, size_dtype = [object() for _ in range(4)], pl.Enum(["small", "large"])
    log = pl.from_pandas(make_log(minutes=(3, 2, 1, 0))).with_columns(
        pl.Series("payload", objects, dtype=pl.Object),
        pl.Series("case:size", ["small", "large"] * 2, dtype=size_dtype),
    )
    result = cn.segment(log, variant="timeout")
    assert result["payload"].to_list() == objects[::-1]
    assert result["size"].dtype == size_dtype


def test_lazy_frame_with_nondeterministic_row_order_is_collected_once():
    times = [f"2024-03-04T09:{minute:02}:00+09:00" for minute in range(60)]
    log = pl.LazyFrame({"row": range(60), "activity": "x", TIMESTAMP: times})
    shuffled_log = log.map_batches(lambda batch: batch.sample(fraction=1, shuffle=True))
    result = cn.segment(shuffled_log).collect()
    assert result["row"].to_list() == list(range(60))
    assert result["casenotion:original_timestamp"].to_list() == times


def test_uncut_trace_keeps_its_id():
    log = make_log([0, 1, 0, 100], **{CASE: ["Case 1", "Case 1", "Case 2", "Case 2"]})
    expected = ["Case 1", "Case 1", "Case 2#20240304T090000", "Case 2#20240304T104000"]
    assert cn.segment(log, variant="timeout")[CASE].tolist() == expected
