"""Reading of valid, irregular and malformed XES files."""

import pandas as pd
import pytest

from pm4py_casenotion import CaseNotionError, CaseNotionWarning
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.xes import tokenizer
from tests.io.xes.documents import (
    ACTIVITY,
    CASE,
    EQUIVALENT_DOCUMENTS,
    SAMPLE_XES,
    TIMESTAMP,
    format_event,
    format_trace,
)

MANY_ATTRIBUTES = "".join(f'<int key="{index}" value="1"/>' for index in range(20_001))
MALFORMED_DOCUMENTS_BY_MESSAGE = {
    "(empty|no events)": "<log/>",
    "not well-formed.*line 9": SAMPLE_XES.replace("&amp;", "&"),
    "not well-formed": SAMPLE_XES + SAMPLE_XES,
    "well-formed.*(after </log>|[Ee]xtra content)": (
        f'<log><x:y key="a"/>{format_event()}</log></log>'
    ),
    "root element is <svg>": "<svg/>",
    "inside another": f"<log><trace><event>{format_event()}</event></trace></log>",
    "encoding=": SAMPLE_XES.encode("cp1252"),
    "[Rr]ow 2.*'soon'": SAMPLE_XES.replace("2024-03-04T09:01:00Z", "soon"),
    "limit of 100": "<log>" + '<list key="a">' * 150 + "</list>" * 150 + "</log>",
    "nesting levels": "<log>" + '<list key="a">' * 100_000,
    "limit.* 8,000,000": f"<log>{format_event('a' * 9_000_000)}</log>",
    "20,000 columns": f"<log><event>{MANY_ATTRIBUTES}</event></log>",
}


def format_single_trace_log(*event_attributes):
    events = [format_event(attributes=attributes) for attributes in event_attributes]
    return f"<log>{format_trace('t', *events)}</log>"


def test_read_xes_parses_typed_and_nested_values(read_document):
    log = read_document(SAMPLE_XES)
    assert log[CASE].tolist() == ["007", "007", "7"]
    assert log["case:size"].tolist() == [2, 2, 1]
    assert log[ACTIVITY][0] == 'Café & "tea" > 5'
    assert log[TIMESTAMP][0] == pd.Timestamp("2024-03-04 09:00:00.123Z")
    assert (log["big"][0], log["paid"][0], log["shop:till no"][0]) == (2**53 + 1, True, "a\nb")
    assert log["tags"][1] == {"value": None, "children": [("t", "x"), ("t", 1)]}
    assert log[CASE].dtype == log[ACTIVITY].dtype == pd.Series(["text"]).dtype


@pytest.mark.parametrize("name", EQUIVALENT_DOCUMENTS)
@pytest.mark.parametrize("block_bytes", [61, 1 << 21])
def test_read_xes_gives_same_log_for_equivalent_xml(read_document, monkeypatch, name, block_bytes):
    expected = read_document(SAMPLE_XES)
    monkeypatch.setattr(tokenizer, "BLOCK_BYTES", block_bytes)
    log = read_document(EQUIVALENT_DOCUMENTS[name])
    pd.testing.assert_frame_equal(log, expected, check_like=True)


def test_read_xes_separates_traces_with_duplicate_or_missing_ids(read_document):
    traces = "".join(format_trace(case_id, format_event()) for case_id in ("a", "a", "a#2"))
    with pytest.warns(CaseNotionWarning, match="same id: 'a'"):
        log = read_document(f"<log>{traces}<trace>{format_event()}</trace></log>")
    assert log[CASE].tolist() == ["a", "a#2_2", "a#2", "trace_4"]


def test_read_xes_reports_empty_traces_and_keeps_events_outside_traces(read_document):
    trace = format_trace("t", format_event("inside"))
    with pytest.warns(CaseNotionWarning, match="1 trace without events"):
        log = read_document(f"<log><trace/>{trace}{format_event('outside')}</log>")
    assert log[ACTIVITY].tolist() == ["inside", "outside"]
    assert log[CASE].isna().tolist() == [False, True]


def test_read_xes_moves_children_of_activity_to_separate_column(read_document):
    nested = '<string key="concept:name" value="a"><int key="n" value="1"/></string>'
    log = read_document(f"<log><trace><event>{nested}</event>{format_event('b')}</trace></log>")
    assert log[ACTIVITY].tolist() == ["a", "b"]
    assert log["concept:name:nested"][0]["children"] == {"n": 1}


def test_read_xes_keeps_values_invalid_for_their_type_as_strings(read_document):
    document = format_single_trace_log(
        '<int key="n" value="1"/>', '<int key="n" value="many"/>', '<date key="d" value="?"/>'
    )
    log = read_document(document)
    assert log["n"].tolist() == [1, "many", None]
    assert log["d"][2] == "?"


def test_read_xes_treats_pm4py_null_literals_as_missing(read_document):
    document = format_single_trace_log(
        '<string key="s" value="x"/><date key="d" value="2024-03-04T09:00:00"/>',
        '<float key="s" value="nan"/><string key="d" value="NaT"/>',
    )
    log = read_document(document, timezone="Asia/Tokyo")
    assert log["d"][0] == pd.Timestamp("2024-03-04 00:00Z")
    assert log[["s", "d"]].iloc[1].isna().all()


def test_read_xes_rejects_file_truncated_at_any_offset(read_document):
    for length in range(60, len(SAMPLE_XES), 23):
        with pytest.raises(CaseNotionError, match=r"in\.xes.*is truncated"):
            read_document(SAMPLE_XES[:length])


@pytest.mark.parametrize("message", MALFORMED_DOCUMENTS_BY_MESSAGE)
def test_read_xes_names_file_and_cause_for_malformed_input(read_document, message):
    with pytest.raises(CaseNotionError, match=rf"in\.xes.*{message}"):
        read_document(MALFORMED_DOCUMENTS_BY_MESSAGE[message])


def test_read_xes_rejects_invalid_reference_after_unclosed_quote(read_document, monkeypatch):
    monkeypatch.setattr(tokenizer, "BLOCK_BYTES", 200)
    with pytest.raises(CaseNotionError, match=r"not well-formed|is truncated"):
        read_document(f"<log><trace '>{format_event('&#x110000;') * 20}</trace></log>")


def test_read_xes_enforces_header_size_limit(read_document, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HEADER_ELEMENTS", 5)
    with pytest.raises(CaseNotionError, match="limit of 5 attributes"):
        read_document(SAMPLE_XES)


def test_read_xes_enforces_event_size_limit(read_document, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ELEMENT_BYTES", 1000)
    monkeypatch.setattr(tokenizer, "BLOCK_BYTES", 500)
    with pytest.raises(CaseNotionError, match="limit of 1,000 bytes"):
        read_document("<log><event>" + '<int key="a" value="1"/>' * 1000)


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY e "text">]',
        '[<!ENTITY e SYSTEM "{uri}">]',
        '[<!ENTITY % p SYSTEM "{uri}"> %p;]',
        'SYSTEM "{uri}"',
    ],
)
def test_read_xes_rejects_entities(read_document, tmp_path, doctype):
    (dtd_path := tmp_path / "private.dtd").write_text('<!ENTITY e "private">')
    prolog = f"<!DOCTYPE log {doctype.format(uri=dtd_path.as_uri())}>"
    with pytest.raises(CaseNotionError, match="XML entities"):
        read_document(f"{prolog}<log>{format_trace('t', format_event('&e;'))}</log>")
