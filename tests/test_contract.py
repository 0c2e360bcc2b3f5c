"""The guarantees on the result of ``segment``, for each variant and log type."""

import copy

import pandas as pd
import pm4py
import polars as pl
import pytest
from pm4py.objects.log.obj import Event, EventLog, EventStream, Trace

import pm4py_casenotion as cn

CASE, ACTIVITY, TIME = "case:concept:name", "concept:name", "time:timestamp"
VARIANTS = {
    "auto": {},
    "timeout": {},
    "markers": {"start_activities": ["map_dashboard"]},
    "word2vec": {},
}


@pytest.fixture(scope="module")
def clicks():
    log = cn.sample_log("clicks")
    return log[log["user"].isin(log["user"].unique()[:25])].reset_index(drop=True)


@pytest.fixture(scope="module", params=["frame", "eventlog"])
def segmented(request):
    """A small segmented log, because pm4py's alignments take minutes on the click sample."""
    tasks = ["open find book pay", "open find find book pay", "open help", "open find book pay"]
    steps = " ".join(tasks * 15).split()
    pauses = pd.to_timedelta([7_200 if step == "open" else 20 for step in steps], "s")
    times = pd.Timestamp("2024-03-04") + pd.Series(pauses).cumsum()
    log = pd.DataFrame({"user": times.dt.day, "screen": steps, "timestamp": times})
    return cn.segment(log if request.param == "frame" else to_event_stream(log))


def to_event_stream(frame):
    return EventStream([Event(row) for row in frame.to_dict("records")])


def count_cases(log):
    return len(log) if isinstance(log, EventLog) else log[CASE].nunique()


@pytest.mark.parametrize("variant", VARIANTS)
def test_cases_are_contiguous_ordered_and_complete(clicks, variant):
    shuffled = clicks.sample(frac=1, random_state=0)
    original = shuffled.copy(deep=True)
    result = cn.segment(shuffled, variant=variant, **VARIANTS[variant])

    pd.testing.assert_frame_equal(shuffled, original)
    pd.testing.assert_frame_equal(result[clicks.columns].sort_index(), clicks)
    assert result[CASE].ne(result[CASE].shift()).sum() == result[CASE].nunique()
    assert result.groupby(CASE)[TIME].is_monotonic_increasing.all()
    assert result.groupby(CASE)["user"].nunique().max() == 1
    assert result[CASE].dtype == result[ACTIVITY].dtype == pd.Series(["text"]).dtype
    assert result[TIME].dt.tz is not None
    assert result["casenotion:confidence"].between(0, 1).all()
    assert result["casenotion:reason"].notna().all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_stored_model_reproduces_cases_and_accepts_unseen_activities(clicks, variant, tmp_path):
    model = cn.discover_case_notion(clicks, variant=variant, **VARIANTS[variant])
    cn.write_model(model, tmp_path / "model.zip")
    expected = cn.segment(clicks, variant=variant, **VARIANTS[variant])

    pd.testing.assert_frame_equal(cn.segment(clicks, tmp_path / "model.zip"), expected)
    assert repr(cn.read_model(tmp_path / "model.zip")) == repr(model)
    renamed = clicks.assign(screen=clicks["screen"].where(clicks.index % 3 > 0, "unseen"))
    assert len(cn.segment(renamed, model)) == len(clicks)


def test_pm4py_discovers_and_replays_the_result(segmented):
    _, starts, _ = pm4py.discover_dfg(segmented)
    assert sum(starts.values()) == count_cases(segmented)
    assert pm4py.discover_petri_net_heuristics(segmented)[0].transitions
    net = pm4py.discover_petri_net_inductive(segmented)
    assert pm4py.fitness_token_based_replay(segmented, *net)["log_fitness"] > 0.9
    alignments = pm4py.conformance_diagnostics_alignments(segmented, *net, multi_processing=False)
    assert [alignment["fitness"] for alignment in alignments] == [1] * count_cases(segmented)


def test_pm4py_filters_the_result(segmented):
    variants = pm4py.get_variants(segmented)
    case_counts = {
        key: value if isinstance(value, int) else len(value) for key, value in variants.items()
    }
    top_variant = max(case_counts, key=case_counts.get)
    assert count_cases(pm4py.filter_variants(segmented, [top_variant])) == case_counts[top_variant]
    assert count_cases(pm4py.filter_variants_top_k(segmented, 1)) == case_counts[top_variant]
    time_range = ("2000-01-01 00:00:00", "2100-01-01 00:00:00")
    filtered = pm4py.filter_time_range(segmented, *time_range, mode="traces_contained")
    assert count_cases(filtered) == count_cases(segmented)


def test_pm4py_writes_the_result(segmented, tmp_path):
    pm4py.write_xes(segmented, str(tmp_path / "log.xes"), variant_str="line_by_line")
    reloaded = pm4py.read_xes(str(tmp_path / "log.xes"), variant="iterparse")
    assert (len(reloaded), count_cases(reloaded)) == (225, count_cases(segmented))


@pytest.mark.parametrize("user", [1001, "1001-1", "2024", "1.2.3", "May"])
def test_ids_survive_format_dataframe(clicks, user):
    result = cn.segment(clicks.head(40).assign(user=user), variant="timeout")
    formatted = pm4py.format_dataframe(result.copy())
    assert sorted(formatted[CASE]) == sorted(result[CASE])


def test_case_ids_of_different_periods_do_not_collide(clicks):
    shifted_log = clicks.assign(timestamp=clicks["timestamp"] + pd.Timedelta(days=400))
    assert set(cn.segment(clicks)[CASE]).isdisjoint(cn.segment(shifted_log)[CASE])


def test_log_type_is_preserved_and_cases_are_equal(clicks, tmp_path):
    expected = cn.segment(clicks)[CASE].tolist()
    for name in ("log.csv", "log.parquet"):
        cn.write_log(clicks, tmp_path / name)
        assert cn.segment(tmp_path / name)[CASE].tolist() == expected
    assert cn.segment(pl.from_pandas(clicks))[CASE].to_list() == expected
    assert cn.segment(pl.from_pandas(clicks).lazy()).collect()[CASE].to_list() == expected

    traces = EventLog(
        [
            Trace(to_event_stream(rows), attributes={ACTIVITY: user})
            for user, rows in clicks.groupby("user")
        ]
    )
    for log in (to_event_stream(clicks), traces):
        original = copy.deepcopy(log)
        result = cn.segment(log)
        assert type(result) is EventLog
        assert [trace.attributes[ACTIVITY] for trace in result for _ in trace] == expected
        assert log == original


def test_polars_columns_keep_their_types(clicks):
    log = pl.from_pandas(clicks.head(30)).with_columns(
        amount=pl.Series([2**53 + 1, None] * 15),
        tags=pl.Series([["a"], []] * 15),
        size=pl.Series(["s", "m"] * 15, dtype=pl.Enum(["s", "m", "l"])),
        kind=pl.col("screen").cast(pl.Categorical),
    )
    result = cn.segment(log, variant="timeout")
    assert (
        result.select(log.columns).sort("timestamp", "user").equals(log.sort("timestamp", "user"))
    )
    assert result.select(log.columns).schema == log.schema
