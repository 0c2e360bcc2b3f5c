"""Conversion between pm4py's EventLog and a DataFrame."""

import copy
import datetime as dt
import gc

import pandas as pd
import pytest
from pm4py.objects.log.obj import Event, EventLog, EventStream, Trace

import pm4py_casenotion as cn
from pm4py_casenotion.io.eventlog import convert_eventlog_to_frame, convert_frame_to_eventlog

CASE = "case:concept:name"
NOON = dt.datetime(2024, 3, 4, 12, tzinfo=dt.UTC)


def make_event(activity, **attributes):
    return Event({"concept:name": activity, "time:timestamp": NOON, **attributes})


@pytest.fixture
def log():
    tags = {"value": None, "children": [("tag", "red")]}
    return EventLog(
        [
            Trace(
                [make_event("a", n=2**53 + 1, tags=tags), make_event("b", ok=True)],
                attributes={"concept:name": "007", "size": 2},
            ),
            Trace([make_event("c", price=1.5)], attributes={"concept:name": "7", "size": 1}),
        ],
        attributes={"source": {"value": "shop", "children": {"year": 2024}}},
        extensions={"Shop": {"prefix": "shop", "uri": "http://example.org/shop.xesext"}},
        omni_present={"trace": {"concept:name": "?", "size": 0}},
        classifiers={"Both": ["concept:name", "till no"]},
        properties={"note": ["text"]},
    )


def test_eventlog_round_trips_with_builtin_value_types(log):
    restored = convert_frame_to_eventlog(convert_eventlog_to_frame(log), like=log)
    assert restored == log
    assert restored.properties == log.properties
    assert [[type(value) for value in event.values()] for event in restored[0]] == [
        [str, dt.datetime, int, dict],
        [str, dt.datetime, bool],
    ]
    assert gc.isenabled()


def test_converted_frame_equals_frame_read_from_xes(log, tmp_path):
    cn.write_log(log, tmp_path / "log.xes")
    frame = convert_eventlog_to_frame(log)
    pd.testing.assert_frame_equal(cn.read_log(tmp_path / "log.xes"), frame)
    assert convert_frame_to_eventlog(frame) == log


def test_converted_eventlog_shares_no_state_with_input(log):
    expected = copy.deepcopy(log)
    restored = convert_frame_to_eventlog(convert_eventlog_to_frame(log), like=log)
    restored[0][0]["tags"]["children"].clear()
    restored[0].attributes.clear()
    restored.attributes["source"]["children"].clear()
    restored.classifiers["Both"].clear()
    restored.properties["note"].clear()
    assert log == expected
    assert log.properties == {"note": ["text"]}


def test_conversion_removes_global_of_varying_trace_attribute(log):
    frame = convert_eventlog_to_frame(log).assign(**{CASE: "one"})
    restored = convert_frame_to_eventlog(frame, like=log)
    assert restored.omni_present == {"trace": {"concept:name": "?"}}
    assert [event["case:size"] for event in restored[0]] == [2, 2, 1]


def test_conversion_generates_id_for_unnamed_trace():
    traces = [Trace([make_event("a")]), Trace([make_event("b")], attributes={"concept:name": 5})]
    assert convert_eventlog_to_frame(EventLog(traces))[CASE].tolist() == ["trace_1", "5"]


def test_event_stream_takes_case_ids_only_from_its_events():
    assert CASE not in convert_eventlog_to_frame(EventStream([make_event("a")]))
    stream = EventStream([make_event("a", **{CASE: 1}), make_event("b", **{CASE: 2})])
    assert convert_eventlog_to_frame(stream)[CASE].tolist() == ["1", "2"]


def test_conversion_handles_mixed_offsets_distant_years_and_nan():
    distant_time = dt.datetime(2890, 3, 4, 13, tzinfo=dt.timezone(dt.timedelta(hours=1)))
    events = [
        make_event("a", due=distant_time, owner="Ana"),
        make_event("b", due=NOON, owner=float("nan")),
    ]
    restored = convert_frame_to_eventlog(convert_eventlog_to_frame(EventLog([Trace(events)])))
    assert [event["due"] for event in restored[0]] == [distant_time, NOON]
    assert "owner" not in restored[0][1]
