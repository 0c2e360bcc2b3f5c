import pandas as pd
import pm4py
import pytest

import pm4py_casenotion as cn

CASE, PATTERN = "case:concept:name", "casenotion:pattern"


@pytest.fixture(scope="module")
def small_course(course):
    return course[course["user"] <= "s020"]


def test_insert_patterns_preserves_events_and_adds_user_columns(course, model):
    original = course.copy()
    log = cn.insert_patterns(course, model)
    pd.testing.assert_frame_equal(course, original)
    pd.testing.assert_frame_equal(log[course.columns].sort_index(), course)
    assert log[PATTERN].tolist() == model.groups["pattern"][log["user"]].tolist()
    assert log[f"{PATTERN}_class:P2"].tolist() == model.classes["P2"][log["user"]].tolist()
    assert log[f"{PATTERN}_score:P2"].tolist() == model.scores["P2"][log["user"]].round(3).tolist()
    assert log[CASE].tolist() == cn.segment(course, variant="timeout")[CASE].tolist()


def test_pattern_column_supports_pm4py_filtering_and_discovery(course, model):
    log = cn.insert_patterns(course, model)
    pattern = model.names.index[model.names.str.contains("leaderboard")][0]
    pattern_cases = pm4py.filter_event_attribute_values(log, PATTERN, [pattern], level="case")
    other_cases = pm4py.filter_event_attribute_values(log, PATTERN, ["none"], level="case")
    edge = ("View profile", "View badges")
    frequencies = [
        pm4py.discover_dfg(cases)[0][edge] / cases[CASE].nunique()
        for cases in (pattern_cases, other_cases)
    ]
    assert frequencies[0] > 5 * frequencies[1]
    assert pm4py.discover_petri_net_inductive(pattern_cases.head(300))[0].transitions


def test_pattern_columns_round_trip_through_xes(small_course, model, tmp_path):
    log = cn.insert_patterns(small_course, model)
    cn.write_log(log, tmp_path / "casenotion.xes")
    pm4py.write_xes(log, str(tmp_path / "pm4py.xes"), variant_str="line_by_line")
    columns = [CASE, *log.filter(like=PATTERN)]
    for reloaded in (
        pm4py.read_xes(str(tmp_path / "casenotion.xes"), variant="iterparse"),
        cn.read_log(tmp_path / "pm4py.xes"),
    ):
        assert reloaded[columns].to_numpy().tolist() == log[columns].to_numpy().tolist()
    pd.testing.assert_frame_equal(
        model.score(tmp_path / "casenotion.xes"), model.score(small_course)
    )


def test_insert_patterns_preserves_log_type(small_course, model, tmp_path):
    polars = pytest.importorskip("polars")
    cases = cn.segment(small_course, variant="timeout")
    expected = cn.insert_patterns(cases, model)
    assert expected[CASE].equals(cases[CASE])
    cn.write_log(small_course, tmp_path / "log.csv")
    assert cn.insert_patterns(tmp_path / "log.csv", model)[PATTERN].tolist() == [*expected[PATTERN]]
    lazy_result = cn.insert_patterns(polars.from_pandas(small_course).lazy(), model)
    assert lazy_result.collect()[PATTERN].to_list() == [*expected[PATTERN]]
    traces = cn.insert_patterns(pm4py.convert_to_event_log(cases), model)
    assert [event[PATTERN] for trace in traces for event in trace] == [*expected[PATTERN]]


def test_events_without_user_get_no_pattern(small_course, model):
    log = small_course.assign(user=small_course["user"].mask(small_course["user"] == "s002"))
    with pytest.warns(cn.CaseNotionWarning, match="is empty in"):
        result = cn.insert_patterns(log, model)
    assert len(result) == len(log)
    assert set(result.loc[result["user"].isna(), PATTERN]) == {"none"}


def test_insert_patterns_removes_stale_columns(model):
    labeled_noise = cn.insert_patterns(cn.sample_log("course", rate=0, users=40), model)
    relabeled = cn.insert_patterns(labeled_noise)
    assert set(relabeled[PATTERN]) == {"none"}
    assert relabeled.filter(like="P1").columns.empty


def test_placeholder_users_are_excluded_from_scores():
    log = cn.sample_log("course", users=40)
    log.loc[log["user"].isin(["s001", "s002"]), "user"] = "NONE"
    with pytest.warns(cn.CaseNotionWarning, match="The user is 'NONE' in"):
        model = cn.discover_patterns(log, resamples=0)
        labeled = cn.insert_patterns(log, model)
    filtered_model = cn.discover_patterns(log[log["user"] != "NONE"], resamples=0)
    pd.testing.assert_frame_equal(model.scores, filtered_model.scores)
    pd.testing.assert_frame_equal(labeled[log.columns].sort_index(), log)
    assert "NONE" in cn.discover_patterns(log, resamples=0, placeholders=[]).scores.index
