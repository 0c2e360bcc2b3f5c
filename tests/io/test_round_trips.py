"""Property tests: written logs read back unchanged, and corrupted XES never crashes the reader."""

import datetime as dt
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from pm4py.objects.log.obj import Event, EventLog, Trace

import pm4py_casenotion as cn
from pm4py_casenotion.io.eventlog import convert_frame_to_eventlog
from tests.io.xes.documents import SAMPLE_XES, list_traces

DETERMINISTIC = settings(derandomize=True, deadline=None, max_examples=60, database=None)
CHARACTERS = st.sampled_from("<>&\"' \t\n\r,;|=0#é€") | st.characters(
    exclude_categories=["Cs", "Cc", "Cn"]
)
LABELS = st.text(CHARACTERS, min_size=1, max_size=6)
TIMES = st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(3000, 1, 1), timezones=st.just(dt.UTC))
SCALARS = st.one_of(
    LABELS, st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.booleans(), TIMES
)
VALUES = st.recursive(
    SCALARS,
    lambda values: (
        st.fixed_dictionaries(
            {"value": SCALARS, "children": st.dictionaries(LABELS, values, min_size=1, max_size=2)}
        )
        | st.fixed_dictionaries(
            {"value": st.none(), "children": st.lists(st.tuples(LABELS, values), max_size=2)}
        )
    ),
    max_leaves=3,
)
ATTRIBUTES = st.dictionaries(st.sampled_from(["x", 'value="', "a <b>"]), VALUES, max_size=3)
EVENTS = st.builds(
    lambda label, time, attributes: {"concept:name": label, "time:timestamp": time, **attributes},
    LABELS,
    TIMES,
    ATTRIBUTES,
)
CASES = st.dictionaries(
    LABELS, st.tuples(ATTRIBUTES, st.lists(EVENTS, min_size=1, max_size=3)), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@DETERMINISTIC
@given(CASES, st.sampled_from(["log.xes", "log.parquet"]))
def test_eventlog_round_trips_through_file(output_directory, cases, file_name):
    expected = [
        ({"concept:name": case_id, **attributes}, events)
        for case_id, (attributes, events) in cases.items()
    ]
    traces = [Trace(map(Event, events), attributes=attributes) for attributes, events in expected]
    path = output_directory / file_name
    cn.write_log(EventLog(traces, attributes={"origin": "test"}), path)
    assert list_traces(convert_frame_to_eventlog(cn.read_log(path))) == expected


@DETERMINISTIC
@given(
    st.lists(st.tuples(LABELS, LABELS, TIMES), min_size=1, max_size=5),
    st.sampled_from(["log.csv", "log.tsv"]),
)
def test_labels_round_trip_through_csv(output_directory, rows, file_name):
    rows.sort(key=lambda row: row[2])
    path = output_directory / file_name
    cn.write_log(pd.DataFrame(rows, columns=["user", "activity", "timestamp"]), path)
    assert list(cn.read_log(path).itertuples(index=False, name=None)) == rows


@pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")
def test_corrupted_xes_is_read_completely_or_rejected(tmp_path):
    rng, path = random.Random(0), tmp_path / "corrupted.xes"
    read_count = rejected_count = 0
    for _ in range(300):
        data = bytearray(SAMPLE_XES.encode())
        for _ in range(rng.randint(1, 2)):
            start, length = rng.randrange(len(data)), rng.choice([1, 1, 2, 40])
            data[start : start + length] = rng.choices(b"ax7 <>/\"'&\0\xff", k=rng.randint(0, 2))
        path.write_bytes(data)
        try:
            log = cn.read_log(path)
        except cn.CaseNotionError:
            rejected_count += 1
        else:
            read_count += 1
            root = etree.fromstring(bytes(data), etree.XMLParser(recover=True))
            assert len(log) == len(root.findall(".//{*}event"))
    assert read_count >= 20
    assert rejected_count >= 100
