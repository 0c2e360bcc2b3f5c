"""JSON Lines and JSON documents."""

import gzip
import json

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.io import lines


def make_event(index=0, **fields):
    time = f"2024-03-14T09:{index // 60:02}:{index % 60:02}+01:00"
    return {"user": "ana", "activity": "play", "time": time, **fields}


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def read_text(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_FIRST_BLOCK_BYTES", 200)
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 400)

    def read(text, name="log.jsonl", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return cn.read_log(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "serialize",
    [
        format_lines,
        lambda records: "\ufeff" + format_lines(records).replace("\n", "\r\n\r\n"),
        json.dumps,
        lambda records: json.dumps({"total": 30, "data": {"results": records}}, indent=2),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    ],
)
@pytest.mark.parametrize("name", ["log.json", "tracking.log", "export"])
def test_every_layout_gives_same_flat_table(read_text, serialize, name):
    records = [make_event(i, context={"page": {"depth": i}}, tags=["a", "é"]) for i in range(30)]
    log = read_text(serialize(records), name)
    assert list(log.columns) == ["user", "activity", "time", "context.page.depth", "tags"]
    assert log["context.page.depth"].tolist() == list(range(30))
    assert list(log["tags"].iloc[-1]) == ["a", "é"]
    assert log["time"].iloc[-1] == pd.Timestamp("2024-03-14 08:00:29Z")
    assert "utc_offsets" in log.attrs


def test_keys_and_types_may_change_between_lines(read_text):
    records = [make_event(i, event={"n": 1}, size=1, user_id=2**62 + 1) for i in range(30)]
    records[20] = make_event(20, event="GET", size=1.5, user_id=2**64 + 1, late=True)
    records[25] = make_event(25, event={"n": "007"}, user_id=None)
    log = read_text(format_lines(records))
    assert log["event.n"][[0, 25, 29]].tolist() == ["1", "007", "1"]
    assert log["event"].dropna().to_dict() == {20: "GET"}
    assert log["size"][[0, 20]].tolist() == [1, 1.5]
    assert log["user_id"][[19, 20, 29]].tolist() == [str(2**62 + 1), str(2**64 + 1), str(2**62 + 1)]
    assert log["late"].dropna().to_dict() == {20: True}


def test_ids_written_as_floats_become_text(read_text):
    log = read_text(format_lines([make_event(user=7.0), make_event(user=None), make_event(user=8)]))
    assert log["user"].dropna().tolist() == ["7", "8"]


def test_visits_with_nested_events_give_one_row_per_event(read_text):
    actions = [{"url": url, "timestamp": 1710406800 + i} for i, url in enumerate(["/a", "/b"])]
    visits = [{"visitorId": name, "actionDetails": actions} for name in ("x", "y")]
    log = read_text(json.dumps(visits), "visits.json")
    assert (log["visitorId"] + log["url"]).tolist() == ["x/a", "x/b", "y/a", "y/b"]


def test_invalid_lines_are_counted_and_can_be_skipped(read_text):
    text = format_lines(map(make_event, range(20))) + 'backup failed\n{"user": "ana", "acti'
    with pytest.raises(cn.CaseNotionError, match=r"Line 21 .* 2 invalid rows.*drop_untimed=True"):
        read_text(text)
    with pytest.warns(cn.CaseNotionWarning, match="Skipped 2 invalid rows"):
        assert len(read_text(text, drop_untimed=True)) == 20


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize("depth", [150, 200_000])
def test_deep_nesting_is_rejected(read_text, opening, closing, depth):
    deep_line = f'{{"tags": {opening * depth}1{closing * depth}}}\n'
    with pytest.raises(cn.CaseNotionError, match="limit of 100 nesting levels"):
        read_text(format_lines(make_event(i, tags=[1]) for i in range(20)) + deep_line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps([make_event(**{f"key{i}": 1 for i in range(20_001)})]), "20,000 columns"),
        (json.dumps([make_event(), make_event()])[:-9], "cut short"),
        ('{"events": [], "objects": []}', "object-centric"),
        ("[1, 2]", "one JSON object per event"),
        ("[]", "no events"),
    ],
    ids=["wide", "truncated", "ocel", "scalars", "empty"],
)
def test_other_documents_are_rejected(read_text, text, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        read_text(text, "log.json")


def test_compressed_lines_are_segmented_and_written(tmp_path):
    records = [make_event(i, items=[{"sku": "a"}], event={"id": i}) for i in range(3)]
    (tmp_path / "log.ndjson.gz").write_bytes(gzip.compress(format_lines(records).encode()))
    cases = cn.segment(tmp_path / "log.ndjson.gz", variant="timeout")
    for name in ("out.csv", "out.xes", "out.parquet"):
        cn.write_log(cases, tmp_path / name)
        assert cn.read_log(tmp_path / name)["event.id"].tolist() == ["0", "1", "2"]
    assert json.loads(cn.read_log(tmp_path / "out.csv")["items"][0]) == [{"sku": "a"}]
