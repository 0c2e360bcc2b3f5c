"""Segmentation on two executor processes that have no plugin registered."""

import pm4py_casenotion as cn

MASTER = "local-cluster[2,1,1024]"
PLUGIN_SOURCE = """
import pm4py_casenotion as cn

def compute_gap_quantile(events, quantile):
    return float(events.frame.assign(gap=events.gap)["gap"].quantile(quantile))

def learn_pause(events, *, quantile=0.9):
    return {"pause": compute_gap_quantile(events, quantile)}

def cut_at_pause(events, learned):
    team = events.column("team")
    return ((events.gap > learned["pause"]) | (team != team.shift())).cumsum()

@cn.hookimpl
def casenotion_segmenters():
    yield cn.Variant("long_pause", cut_at_pause, learn=learn_pause)
"""


def test_cases_match_pandas_across_dst_transition(to_spark, assert_results_equal, dst_clicks):
    model = cn.discover_case_notion(dst_clicks, longest_pause="30min")
    expected = cn.segment(dst_clicks, model)
    assert expected.query("user == 'far'")["case:concept:name"].nunique() == 2
    assert_results_equal(cn.segment(to_spark(dst_clicks), model), expected)


def test_uninstalled_plugin_is_sent_to_executors(
    to_spark, assert_results_equal, dst_clicks, tmp_path
):
    (path := tmp_path / "long_pause.py").write_text(PLUGIN_SOURCE)
    name = cn.register_plugin(path)
    try:
        expected = cn.segment(dst_clicks, variant="long_pause", quantile=0.8)
        result = cn.segment(to_spark(dst_clicks), variant="long_pause", quantile=0.8)
    finally:
        cn.unregister_plugin(name)
    path.unlink()
    assert_results_equal(result, expected)
