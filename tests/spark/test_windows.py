"""Windowed segmentation equals segmentation of the whole log. These tests need no Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.api import find_cases
from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.spark.layout import MICROS, STREAM_ID, Layout
from pm4py_casenotion.spark.windows import FORCED_CUT_REASON, RESULT_COLUMNS, cut_partition

pytestmark = pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")


@pytest.fixture(scope="module")
def clicks():
    """Short streams, a bot and events without a user, with a sparse ``os`` column."""
    log = cn.sample_log("clicks").iloc[:4000].copy()
    group = pd.factorize(log["user"])[0] % 4
    log["user"] = log["user"].mask(group < 2, "u1_bot").mask(np.arange(len(log)) % 9 == 0)
    log["os"] = log["os"].where(np.random.default_rng(0).random(len(log)) < 0.02)
    return log


def cut_windowed_and_whole(log, window_size, max_stream_length=10**9, **options):
    """Return the result columns of ``cut_partition`` and those for the whole ``log``."""
    segmenter, cases = find_cases(log, **options)
    events = cases.events.select(np.argsort(cases.events.order))
    layout = Layout(tuple(log.columns), events.keys, "UTC")
    table = pa.table(
        {layout.get_alias(name): pa.array(log[name]) for name in log.columns}
        | {
            STREAM_ID: pa.array(decode_labels(events.streams, events.stream), pa.string()),
            MICROS: events.time,
            "label": log.index.to_numpy(),
        }
    ).sort_by([(STREAM_ID, "descending"), (MICROS, "ascending")])
    batches = cut_partition(
        iter(table.to_batches(37)), segmenter, layout, window_size, max_stream_length
    )
    actual = pa.Table.from_batches(list(batches)).to_pandas().set_index("label").rename_axis(None)
    actual = actual.rename(columns={alias: name for name, (alias, _) in RESULT_COLUMNS.items()})
    expected = build_segmented_log(cases).to_frame()
    return actual[list(RESULT_COLUMNS)].sort_index(), expected[list(RESULT_COLUMNS)].sort_index()


@pytest.mark.parametrize("resolution", ["ms", "D"], ids=["exact times", "dates only"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"context_keys": ["os"], "longest_pause": "10min"},
        {"variant": "timeout", "timeout": "1min"},
        {"variant": "timeout", "max_length": 7},
        {"variant": "timeout", "timeout": "30D", "max_duration": "2D"},
        {"variant": "markers", "end_activities": ["booking"]},
        {"variant": "word2vec", "training_events": 5000, "ensemble": 2, "context": 2, "k": 45},
    ],
    ids=str,
)
def test_built_in_variants_are_independent_of_windowing(clicks, options, resolution):
    log = clicks.assign(timestamp=clicks["timestamp"].dt.floor(resolution))
    pd.testing.assert_frame_equal(*cut_windowed_and_whole(log, 150, **options), check_exact=True)


def test_last_context_value_is_carried_across_windows():
    rng = np.random.default_rng(0)
    case = np.repeat(np.arange(40), 90)
    log = pd.DataFrame(
        {
            "screen": rng.choice(list("abcdef"), len(case)),
            "time": pd.to_datetime(np.cumsum(rng.integers(1, 9, len(case))), unit="s", utc=True),
            "device": pd.Series(case % 3).astype(str).where(np.diff(case, prepend=-1) > 0),
        }
    )
    examples = log.assign(case=case).iloc[:900]
    actual, expected = cut_windowed_and_whole(log, 100, context_keys=["device"], examples=examples)
    assert expected["casenotion:reason"].iloc[1000:].str.contains("change of device").any()
    pd.testing.assert_frame_equal(actual, expected)


def test_examples_among_tied_events_stay_pinned():
    timestamp = pd.Timestamp("2024-03-04", tz="UTC")
    log = pd.DataFrame({"user": "u", "screen": ["a", "b"] * 300, "time": timestamp})
    actual, expected = cut_windowed_and_whole(
        log, 100, examples=log.assign(case=np.arange(600) // 70)
    )
    assert expected["case:concept:name"].nunique() == 9
    pd.testing.assert_frame_equal(actual, expected)


def test_plugin_without_context_size_receives_whole_streams(clicks, plug_in):
    def label_by_reverse_index(events):
        return events.frame.groupby("casenotion:stream").cumcount(ascending=False) % 3

    plug_in("segmenters", cn.Variant("thirds", label_by_reverse_index))
    pd.testing.assert_frame_equal(*cut_windowed_and_whole(clicks, 100, variant="thirds"))


def test_stream_over_max_length_is_cut_at_longest_pauses(plug_in):
    input_sizes = []

    def never_cut(events):
        input_sizes.append(len(events))
        return np.zeros(len(events))

    plug_in("segmenters", cn.Variant("never", never_cut))
    pause = np.where(np.arange(1000) % 300 == 0, 2, 1)
    log = pd.DataFrame({"screen": "a", "time": pd.to_datetime(pause.cumsum(), unit="us", utc=True)})
    actual, _ = cut_windowed_and_whole(log, 50, max_stream_length=400, variant="never")
    assert input_sizes[1:] == [300, 300, 400]
    assert actual.drop_duplicates().drop(columns="concept:name").to_numpy().tolist() == [
        ["log#19700101T000000", 1, "first event", True],
        ["log#19700101T000000_2", 0, FORCED_CUT_REASON, True],
        ["log#19700101T000000_3", 0, FORCED_CUT_REASON, True],
    ]


def test_plugin_with_declarations_is_cut_in_bounded_windows(clicks, plug_in):
    inputs = []

    def cut_at_new_os(events, *, os_key="os"):
        inputs.append((len(events), list(events.source.columns)))
        values = events.column(os_key)
        previous = values.groupby(events.stream).transform(lambda stream: stream.ffill().shift())
        return cn.Cuts((values.notna() & (values != previous)).to_numpy())

    def select_last_os(events, starts, end, learned, options):
        return np.flatnonzero(events.column(options["os_key"]).notna().to_numpy()[:end])[-1:]

    variant = cn.Variant(
        "new_os",
        cut_at_new_os,
        context_size=0,
        columns=lambda learned, options: [options["os_key"]],
        carry_over=select_last_os,
    )
    plug_in("segmenters", variant)
    pd.testing.assert_frame_equal(*cut_windowed_and_whole(clicks, 100, variant="new_os"))
    assert max(event_count for event_count, _ in inputs[1:]) < 300
    assert inputs[-1][1] == ["screen", "os"]


def test_plugin_with_context_size_must_not_interleave_cases(clicks, plug_in):
    variant = cn.Variant("parity", lambda events: np.arange(len(events)) % 2, context_size=1)
    plug_in("segmenters", variant)
    with pytest.raises(cn.CaseNotionError, match="'parity' declares context_size"):
        cn.segment(clicks, variant="parity")
