"""The variants timeout and markers, link graphs, and the model summary."""

import datetime as dt

import networkx as nx
import pandas as pd
import pm4py
import pytest
from pm4py.objects.dfg.obj import DirectlyFollowsGraph

import pm4py_casenotion as cn
from pm4py_casenotion.cases.link_graph import build_link_table


def make_log(activities, minutes=None, **columns):
    offsets = pd.to_timedelta(list(minutes or range(len(activities))), "min")
    times = pd.Timestamp("2024-03-04", tz="UTC") + offsets
    return pd.DataFrame({"activity": list(activities), "timestamp": times, **columns})


def segment_to_strings(log, **options):
    result = cn.segment(log, **options)
    return result.groupby("case:concept:name", sort=False)["concept:name"].sum().tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["abcd", "ef"]),
        ({"timeout": "29min"}, ["abc", "d", "ef"]),
        ({"timeout": dt.timedelta(hours=1)}, ["abcdef"]),
        ({"max_length": 3}, ["abc", "d", "ef"]),
        ({"max_duration": "10min"}, ["ab", "c", "d", "ef"]),
        ({"max_duration": "35min", "max_length": 2, "timeout": "1 day"}, ["ab", "cd", "ef"]),
    ],
)
def test_timeout_cuts_at_pauses_and_limits(options, expected):
    log = make_log("abcdef", [0, 10, 11, 41, 72, 73])
    assert segment_to_strings(log, variant="timeout", **options) == expected


def test_timeout_ignores_daylight_saving_jump():
    times = pd.to_datetime(["2024-03-31 01:55", "2024-03-31 03:05"])
    log = make_log("ab").assign(timestamp=times)
    assert segment_to_strings(log, variant="timeout", timezone="Europe/Berlin") == ["ab"]


def test_markers_cut_before_starts_and_after_ends():
    log = make_log("xsaesbe")
    assert segment_to_strings(log, variant="markers", start_activities=["s"]) == ["x", "sae", "sbe"]
    assert segment_to_strings(log, variant="markers", end_activities="e") == ["xsae", "sbe"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "timeout", "timeout": 30}, "timeout=30 .*unit"),
        ({"variant": "timeout", "timeout": "-5min"}, "timeout='-5min'"),
        ({"variant": "timeout", "max_length": 0}, "max_length=0 .*1 or more"),
        ({"variant": "markers"}, "needs start_activities or end_activities"),
        ({"variant": "markers", "start_activities": ["hom"]}, "Did you mean 'home'"),
        ({"link_graph": [("x", "y")]}, "No link in link_graph joins"),
        ({"link_graph": 7}, "link_graph must be a networkx graph.* got 7"),
    ],
)
def test_segment_rejects_invalid_options(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(make_log(["home", "pay"]), **options)


def test_link_table_is_equal_for_all_graph_formats(tmp_path):
    pairs = [("007", "NA"), ("NA", "pay")]
    activities = pd.Index(["007", "NA", "pay"])
    integer_graph = nx.convert_node_labels_to_integers(nx.DiGraph(pairs), label_attribute="label")
    nx.write_graphml(nx.DiGraph(pairs), tmp_path / "a.graphml")
    nx.write_graphml(integer_graph, tmp_path / "b.graphml")
    (tmp_path / "a.csv").write_text("source,target\n007,NA\nNA,pay\n")
    (tmp_path / "b.csv").write_text("007,NA\nNA,pay\n")
    (tmp_path / "c.csv").write_text("Weight;To;From\r\n1;NA;007\r\n\r\n2;pay;NA\r\n")
    (tmp_path / "d.csv").write_text("Site map\n\nTarget,Source\nNA,007\npay,NA\n")
    log = cn.segment(make_log(activities))
    dfg = pm4py.discover_dfg(log)
    graphs = [pairs, set(pairs), nx.DiGraph(pairs), pd.DataFrame(pairs), dfg, dfg[0]]
    graphs += [DirectlyFollowsGraph(dfg[0]), {"007": ["NA"], "NA": "pay"}, *tmp_path.iterdir()]
    for graph in graphs:
        links = build_link_table(graph, activities)
        assert {tuple(row) for row in links.to_numpy() if row[0] in activities} == set(pairs), graph
    assert len(build_link_table(nx.Graph(pairs), activities)) == 4


def test_summary_reports_totals_and_groups():
    minutes = [0, 2, 100, 104, 200, 201, 212]
    log = make_log("ababcde", minutes, os=["ios"] * 4 + ["android"] * 3)
    model = cn.discover_case_notion(log, variant="timeout")

    total = model.summary().iloc[0]
    assert (total["cases"], total["mean_length"]) == (3, pytest.approx(7 / 3))
    assert total["median_duration"] == pd.Timedelta(minutes=4)
    assert (total["first_activity"], total["last_activity"]) == ("a", "b")
    assert model.top_variants()[["variant", "cases"]].to_numpy().tolist() == [
        ["a → b", 2],
        ["c → d → e", 1],
    ]
    assert model.summary(by="os")["median_duration"].dt.seconds.to_dict() == {
        "android": 720,
        "ios": 180,
    }
    assert model.start_activities(by="os").set_index("os")["activity"].to_dict() == {
        "android": "c",
        "ios": "a",
    }
    with pytest.raises(cn.CaseNotionError, match=r"by='country'.*summary_by"):
        model.summary(by="country")


def test_notebook_html_escapes_labels():
    html = cn.discover_case_notion(make_log(["<script>", "b"]))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
