"""An OCEL in any encoding works as a log, and its object types are the candidates."""

import json

import pandas as pd
import pm4py
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.events.loading import load_events

CASE = "case:concept:name"


def build_document(order_count=20):
    """Return an OCEL 2.0 in which each order has two items, and one event has no object."""
    events, objects = [{"id": "e", "type": "close books", "time": "2024-04-01T09:00:00+09:00"}], []
    for number in range(order_count):
        order, items = f"o{number}", [f"i{number}a", f"i{number}b"]
        objects += [
            {"id": order, "type": "order"},
            *({"id": item, "type": "item"} for item in items),
        ]
        steps = [
            ("place", [order, *items]),
            *(("pick", [order, item]) for item in items),
            ("pay", [order]),
        ]
        events += [
            {
                "id": f"e{number}_{index}",
                "type": activity,
                "time": f"2024-03-{index + 4:02}T09:{number:02}:00+09:00",
                "attributes": [{"name": "user", "value": f"clerk{index}"}],
                "relationships": [{"objectId": name, "qualifier": ""} for name in names],
            }
            for index, (activity, names) in enumerate(steps)
        ]
    return {"eventTypes": [], "objectTypes": [], "events": events, "objects": objects}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "log.json"
    path.write_text(json.dumps(build_document()))
    return path


def test_object_types_are_candidates(path):
    model = cn.discover_case_notion(path)
    assert model.candidates["cases"].to_dict() == {"order": 21, "item": 61}
    assert "duplicates 0 and leaves out 1," in repr(model)
    items = cn.segment(path, model, candidate="item")
    assert (len(items), items["ocel:eid"].nunique(), items[CASE].nunique()) == (101, 81, 61)
    assert "duplicates 20 and leaves out 21," in repr(
        cn.discover_case_notion(path, case_id_key="item")
    )
    assert items["casenotion:estimated"].sum() == 21


def test_local_time_is_kept(path):
    with pytest.warns(cn.CaseNotionWarning):
        assert set(load_events(path, "case").local_time.hour) == {9}


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        *((f"write_ocel{version}_json", "a.jsonocel") for version in ("", "2")),
        *((f"write_ocel{version}_xml", "a.xmlocel") for version in ("", "2")),
        *((f"write_ocel{version}_sqlite", "a.sqlite") for version in ("", "2")),
    ],
)
def test_all_encodings_give_the_same_cases(path, writer, name):
    ocel, other_path = pm4py.read_ocel2_json(str(path)), path.with_name(name)
    getattr(pm4py, writer)(ocel, str(other_path))
    if name.endswith("ocel"):
        other_path = other_path.rename(
            other_path.with_suffix(other_path.suffix.removesuffix("ocel"))
        )
    columns = [CASE, "concept:name", "user"]
    expected = cn.segment(ocel)[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(cn.segment(other_path)[columns].reset_index(drop=True), expected)
    assert expected[CASE].nunique() == 20


def test_segment_command_writes_flattened_log(path):
    output = path.with_name("items.xes")
    assert main(["segment", str(path), "--case-id-key", "item", "-o", str(output)]) == 0
    assert len(cn.read_log(output)) == 101


def test_invalid_file_is_rejected(tmp_path):
    (tmp_path / "a.jsonocel").write_text("[1]")
    with pytest.raises(cn.CaseNotionError, match="not a valid OCEL"):
        cn.segment(tmp_path / "a.jsonocel")
