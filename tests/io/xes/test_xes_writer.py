"""Written XES files are well-formed, lossless and readable by pm4py."""

import datetime as dt
import gzip
import re

import pandas as pd
import pytest
from lxml import etree

import pm4py_casenotion as cn
from tests.io.xes.documents import (
    ACTIVITY,
    CASE,
    SAMPLE_XES,
    TIMESTAMP,
    format_event,
    format_trace,
    list_traces,
    read_with_pm4py,
)

PUBLIC_LOG_NAMES = [
    "running-example.xes",
    "receipt.xes.gz",
    "helpdesk.xes.gz",
    "bpic2012.xes.gz",
    "bpic2019_disco_export.xes.gz",
]


@pytest.fixture
def clicks():
    times = pd.date_range("2024-03-31 01:59:59.5", periods=3, freq="s", tz="Europe/Berlin")
    return pd.DataFrame(
        {CASE: ["b", "a", "b"], ACTIVITY: ["x", "y", "z"], TIMESTAMP: times, "org:resource": "Ana"}
    )


def test_write_xes_matches_layout_of_disco_export(clicks, export_to_pm4py, tmp_path):
    log = export_to_pm4py(clicks.assign(**{"@@index": 1, "gap": [None, 1.5, None]}))
    assert list(log.extensions) == ["Concept", "Lifecycle", "Time", "Organizational"]
    assert log.classifiers == {"Activity": [ACTIVITY], "Resource": ["org:resource"]}
    standard_keys = {ACTIVITY, TIMESTAMP, "org:resource", "lifecycle:transition"}
    assert set(log.omni_present["event"]) == set(log[0][0]) == standard_keys
    assert [[event[ACTIVITY] for event in trace] for trace in log] == [["x", "z"], ["y"]]
    xml = (tmp_path / "out.xes").read_text()
    assert 'value="2024-03-31T01:59:59.500+01:00"' in xml
    assert 'value="2024-03-31T03:00:01.500+02:00"' in xml


def test_xes_round_trips_through_parquet(read_document, export_to_pm4py, tmp_path):
    cn.write_log(read_document(SAMPLE_XES), tmp_path / "log.parquet")
    actual = export_to_pm4py(cn.read_log(tmp_path / "log.parquet"))
    expected = read_with_pm4py(tmp_path / "in.xes")
    assert list_traces(actual) == list_traces(expected)
    assert actual.extensions["Shop"] == expected.extensions["Shop"]
    for field in ("attributes", "omni_present", "classifiers"):
        assert getattr(actual, field) == getattr(expected, field)
    assert '<id key="identity:id"' in (tmp_path / "out.xes").read_text(encoding="utf-8")


def test_xes_2_containers_and_lists_are_written_as_ieee_1849(read_document, tmp_path):
    child = '<int key="n" value="1"/>'
    attributes = f'<container key="c">{child}</container><list key="l">{child}</list>'
    log = read_document(f"<log>{format_trace('t', format_event(attributes=attributes))}</log>")
    assert log["c"][0] == log["l"][0] == {"value": None, "children": {"n": 1}}
    cn.write_log(log, tmp_path / "out.xes")
    expected = (
        f'<string key="c" value="">{child}</string>'
        f'<list key="l"><values key="values">{child}</values></list>'
    )
    assert cn.read_log(tmp_path / "out.xes")["c"][0] == log["c"][0]
    assert expected in re.sub("[\t\n]", "", (tmp_path / "out.xes").read_text())


def test_write_xes_moves_varying_trace_attribute_to_events(read_document, export_to_pm4py):
    log = export_to_pm4py(read_document(SAMPLE_XES).assign(**{CASE: "one"}))
    assert list(log.omni_present["trace"]) == ["concept:name"]
    assert [event["case:size"] for event in log[0]] == [2, 2, 1]


def test_write_xes_escapes_special_characters_in_keys_and_values(clicks, tmp_path):
    labels = pd.Series(["<&>\"'\t\r\n]]>", "\x00\x1b", "\ud800\uffff"], dtype=object)
    with pytest.warns(cn.CaseNotionWarning, match="control characters"):
        cn.write_log(clicks.assign(**{CASE: "c", '"<\x01': labels}), tmp_path / "out.xes")
    values = etree.parse(tmp_path / "out.xes").xpath("//*[@key=$key]/@value", key='"<␁')
    assert values == [labels[0], "␀␛", "\ufffd\ufffd"]


def test_write_xes_serializes_python_objects(clicks, export_to_pm4py):
    frame = clicks.assign(
        mixed=[1, None, "a"],
        items=[[1, "a"], None, []],
        day=dt.date(2024, 3, 4),
        duration=pd.Timedelta(seconds=5),
        large_integer=2**70,
        infinity=float("inf"),
    )
    first_event, second_event = export_to_pm4py(frame)[0]
    assert (first_event["mixed"], second_event["mixed"]) == (1, "a")
    assert first_event["items"]["children"] == [("item", 1), ("item", "a")]
    assert first_event["day"] == dt.datetime(2024, 3, 4, tzinfo=dt.UTC)
    assert first_event["duration"] == "0 days 00:00:05"
    assert first_event["large_integer"] == str(2**70)
    assert first_event["infinity"] == float("inf")


def test_write_xes_adds_standard_keys_for_other_column_names(export_to_pm4py):
    frame = pd.DataFrame({"Order": [1, 2], "user": "u", "Screen": [7, 8], "Time": "2024-03-04"})
    log = export_to_pm4py(frame, case_id_key="order")
    assert [trace.attributes["concept:name"] for trace in log] == ["1", "2"]
    assert (log[0][0][ACTIVITY], log[0][0]["Screen"], log[0][0][TIMESTAMP].day) == ("7", 7, 4)
    with pytest.warns(cn.CaseNotionWarning, match="each 'user' is written as one trace"):
        assert len(export_to_pm4py(frame)) == 1


def test_write_xes_combines_date_and_time_columns(tmp_path):
    times = pd.Series(pd.to_datetime(["2024-03-24 15:00", "2024-03-25 00:00", "2024-03-25 09:01"]))
    log = pd.DataFrame({"case": "c", "activity": "x", "Date": times.dt.date, "Time": times.dt.time})
    cn.write_log(log, tmp_path / "out.xes", timestamp_key="Date")
    assert list(cn.read_log(tmp_path / "out.xes")[TIMESTAMP]) == list(times.dt.tz_localize("UTC"))


def test_write_xes_handles_traces_that_span_chunks(tmp_path):
    trace_lengths = [1, 70_000, 1, 29_998, 3]
    case_ids = [str(index) for index, length in enumerate(trace_lengths) for _ in range(length)]
    frame = pd.DataFrame({CASE: case_ids, ACTIVITY: "a", "row": range(len(case_ids))})
    cn.write_log(frame, tmp_path / "out.xes")
    log = cn.read_log(tmp_path / "out.xes")
    assert log[CASE].tolist() == case_ids
    assert log["row"].tolist() == list(range(len(case_ids)))


@pytest.mark.parametrize("name", PUBLIC_LOG_NAMES)
def test_public_log_matches_pm4py_and_round_trips(
    shared_data, read_document, export_to_pm4py, tmp_path, name
):
    path = shared_data / "xes" / name
    # pm4py takes a minute for the large logs, so it reads only the first 300 traces.
    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
        *trace_fragments, _ = file.read(8_000_000).split(b"</trace>")
    head = read_document(b"</trace>".join([*trace_fragments[:300], b"</log>"]))
    expected, log = read_with_pm4py(tmp_path / "in.xes"), cn.read_log(path)
    expected_rows = [
        event | {f"case:{key}": value for key, value in attributes.items()}
        for attributes, events in list_traces(expected)
        for event in events
    ]
    rows = log.head(len(head)).to_dict("records")
    for row, expected_row in zip(rows, expected_rows, strict=True):
        assert {key: value for key, value in row.items() if pd.notna(value)} == expected_row

    exported = export_to_pm4py(head)
    assert list_traces(exported) == list_traces(expected)
    assert exported.attributes == expected.attributes
    for field in ("extensions", "omni_present", "classifiers"):
        assert getattr(exported, field).items() >= getattr(expected, field).items()
    cn.write_log(log, tmp_path / "full.xes")
    pd.testing.assert_frame_equal(cn.read_log(tmp_path / "full.xes"), log, check_like=True)


@pytest.mark.parametrize("user_key", ["user", "employee"])
def test_click_log_has_resource_and_each_value_once(tmp_path, user_key):
    times = ["2024-03-14T10:00:00+01:00", "2024-03-14T10:01:00+01:00"]
    log = pd.DataFrame({user_key: 4711, "screen": ["home", "pay"], "timestamp": times})
    cases = cn.segment(log, variant="timeout", user_key=user_key)
    for _ in range(2):
        cn.write_log(cases, tmp_path / "out.xes")
        xml = (tmp_path / "out.xes").read_text()
        assert (xml.count('"pay"'), xml.count("10:01:00"), xml.count('"4711"')) == (1, 1, 2)
        assert '<string key="org:resource" value="4711"/>' in xml
        cases = cn.read_log(tmp_path / "out.xes")
        assert cases["screen"].tolist() == ["home", "pay"]
        assert cases[user_key].tolist() == ["4711", "4711"]
        assert cases["timestamp"].equals(cases[TIMESTAMP])


def test_interval_is_written_as_start_and_complete_events(clicks, export_to_pm4py):
    starts = (clicks[TIMESTAMP] - pd.Timedelta(seconds=5)).where([True, False, True])
    log = export_to_pm4py(clicks.assign(start_timestamp=starts))
    assert [
        [(event[ACTIVITY], event["lifecycle:transition"]) for event in trace] for trace in log
    ] == [
        [("x", "start"), ("z", "start"), ("x", "complete"), ("z", "complete")],
        [("y", "complete")],
    ]
    assert log[0][0][TIMESTAMP] == log[0][2]["start_timestamp"] == starts[0]


def test_start_times_equal_to_end_times_add_no_events(clicks, export_to_pm4py):
    log = export_to_pm4py(clicks.assign(start_timestamp=clicks[TIMESTAMP]))
    assert list(map(len, log)) == [2, 1]


def test_output_has_only_elements_and_attributes_of_ieee_schema(read_document, tmp_path):
    log = read_document(SAMPLE_XES)
    cn.write_log(log.assign(nested=[{"a": {"b": [1, {}]}}] * len(log)), tmp_path / "out.xes")
    attributes_by_tag = {
        "log": {"xes.version", "xes.features"},
        "extension": {"name", "prefix", "uri"},
        "global": {"scope"},
        "classifier": {"name", "keys"},
        **dict.fromkeys(("trace", "event"), frozenset()),
        **dict.fromkeys(("list", "values"), frozenset({"key"})),
        **dict.fromkeys(
            ("string", "date", "int", "float", "boolean", "id"), frozenset({"key", "value"})
        ),
    }
    for element in etree.parse(tmp_path / "out.xes").iter():
        assert set(element.attrib) == attributes_by_tag[element.tag]
        assert (element.tag == "list") == (element.find("values") is not None)
