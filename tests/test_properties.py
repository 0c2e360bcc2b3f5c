"""Property-based tests of ``segment`` on arbitrary logs."""

import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import pm4py_casenotion as cn
from pm4py_casenotion.core.columns import CASE

LABELS = st.text(min_size=1, max_size=4).filter(str.strip)
VARIANTS = st.sampled_from(["auto", "timeout"])
DETERMINISTIC_SETTINGS = settings(max_examples=40, deadline=None, derandomize=True, database=None)
GAP_SECONDS = [1, 5, 40, 2_000, 90_000]
START_TIME = pd.Timestamp("2024-10-26 22:00", tz="UTC")  # Three hours before DST ends in Berlin.


@st.composite
def generate_logs(draw, allow_ties=True):
    users, activities = (draw(st.lists(LABELS, min_size=1, max_size=5)) for _ in range(2))
    gaps = st.sampled_from([0, *GAP_SECONDS] if allow_ties else GAP_SECONDS)
    row_count = draw(st.sampled_from([1, 2, 8, 30, 90]))
    row_strategy = st.tuples(st.sampled_from(users), st.sampled_from(activities), gaps)
    rows = draw(st.lists(row_strategy, min_size=row_count, max_size=row_count))
    log = pd.DataFrame(rows, columns=["user", "activity", "gap_seconds"])
    timestamps = START_TIME + pd.to_timedelta(log["gap_seconds"].cumsum(), "s")
    return log.assign(row_number=range(row_count), timestamp=timestamps)


def map_rows_to_cases(result):
    return dict(zip(result["row_number"], result[CASE], strict=True))


@DETERMINISTIC_SETTINGS
@given(generate_logs(), VARIANTS)
def test_segment_partitions_events_into_ordered_single_user_cases(log, variant):
    result = cn.segment(log, variant=variant)
    pd.testing.assert_frame_equal(result[log.columns].sort_index(), log)
    assert len(set(zip(result[CASE], result["user"], strict=True))) == len(set(result[CASE]))
    assert result.groupby(CASE)["row_number"].is_monotonic_increasing.all()


@DETERMINISTIC_SETTINGS
@given(generate_logs(allow_ties=False), VARIANTS, st.integers(0, 99))
def test_segment_is_invariant_to_row_order_timezone_dtype_and_container(log, variant, seed):
    expected = map_rows_to_cases(cn.segment(log, variant=variant))
    equivalent_logs = [
        log.sample(frac=1, random_state=seed),
        log.assign(timestamp=log["timestamp"].dt.tz_convert("Europe/Berlin")),
        log.astype({"user": "category", "activity": object}),
        pl.from_pandas(log),
    ]
    for equivalent_log in equivalent_logs:
        assert map_rows_to_cases(cn.segment(equivalent_log, variant=variant)) == expected


@DETERMINISTIC_SETTINGS
@given(generate_logs(), VARIANTS)
def test_case_notion_round_trips_through_model_file(tmp_path_factory, log, variant):
    path = tmp_path_factory.getbasetemp() / "model.zip"
    model = cn.discover_case_notion(log, variant=variant)
    cn.write_model(model, path)
    restored = cn.read_model(path)
    assert repr(restored) == repr(model)
    pd.testing.assert_frame_equal(restored.uncertain_cuts(), model.uncertain_cuts())
    pd.testing.assert_frame_equal(cn.segment(log, restored), cn.segment(log, variant=variant))
