from itertools import pairwise

import numpy as np
import pandas as pd
import pm4py
import pytest
from scipy import stats

import pm4py_casenotion as cn
from benchmarks.patterns_simulation import compute_best_aucs
from pm4py_casenotion.samples.course import PLANTED_PATTERNS


def find_pattern_by_action(model, action):
    return model.names.index[model.names.str.contains(action)][0]


def test_model_detects_and_names_planted_patterns(course, model, carrier_table_factory):
    # Some carriers have no session with their pattern, so an AUC of 1 is unattainable.
    assert min(compute_best_aucs(model.scores, carrier_table_factory(course))) > 0.9
    for steps in PLANTED_PATTERNS.values():
        assert model.names.str.contains(" → ".join(steps[1:])).sum() == 1
    assert model.stability.min() > 0.9
    assert (model.patterns["share_if_high"] > 2 * model.patterns["share_otherwise"]).all()
    assert all(name in " ".join(model.findings()) for name in model.names)


def test_classes_and_groups_are_consistent_with_scores(model):
    scores, classes = model.scores["P1"], model.classes["P1"]
    assert scores[classes == "low"].max() < scores[classes == "medium"].min()
    assert scores[classes == "medium"].max() < scores[classes == "high"].min()
    assert model.groups["group"].str.contains("P1").equals(classes == "high")
    assigned = model.groups["pattern"][model.groups["pattern"] != "none"]
    assert assigned.tolist() == model.scores.loc[assigned.index].idxmax(axis=1).tolist()


def test_nets_replay_planted_sequence(model):
    pattern = find_pattern_by_action(model, "leaderboard")
    steps = PLANTED_PATTERNS["watches_rank"]
    assert set(pairwise(steps)) <= set(model.causal_net(pattern).edges)
    net = model.petri_net(model.names[pattern])
    traces = pm4py.parse_event_log_string([",".join(steps), ",".join(steps[::-1])])
    replay = pm4py.conformance_diagnostics_token_based_replay(traces, *net)
    assert [trace["trace_is_fit"] for trace in replay] == [True, False]
    assert all(
        pm4py.check_is_workflow_net(model.petri_net(pattern_id)[0])
        for pattern_id in model.names.index
    )


@pytest.mark.parametrize("variant", ["shuffle", "paper"])
def test_score_is_independent_of_other_users(course, variant):
    model = cn.discover_patterns(course, variant=variant, n_motifs=40, resamples=0)
    pd.testing.assert_frame_equal(model.score(course), model.scores)
    single_user_scores = model.score(course[course["user"] == "s007"])
    np.testing.assert_allclose(single_user_scores, model.scores.loc[["s007"]], atol=1e-5)


def test_score_accepts_new_users_and_activities(model, carrier_table_factory):
    new_log = cn.sample_log("course", random_state=3, users=80)
    new_log["activity"] = new_log["activity"].replace({"Watch video": "login"})
    assert min(compute_best_aucs(model.score(new_log), carrier_table_factory(new_log))) > 0.9
    dropped_scores = model.score(new_log.assign(activity="Reminder sent"))
    assert dropped_scores.shape == (80, 3)
    assert (dropped_scores == 0).all(axis=None)


def test_period_scores_show_pattern_onset(model, session_log_factory):
    pattern_steps = ["Course page", *PLANTED_PATTERNS["watches_rank"]]
    baseline_steps = ["Course page", "Read notes"]
    # Daily sessions from 14 November to 29 January.
    log = session_log_factory([("u", baseline_steps)] * 46 + [("u", pattern_steps)] * 31)
    months = model.score(log, by="month").loc["u", find_pattern_by_action(model, "leaderboard")]
    assert months.index.strftime("%m-%d").tolist() == ["11-01", "12-01", "01-01"]
    assert months.iloc[0] < 0 < 2 < months.iloc[-1]
    weeks = model.score(log, by="week").index.get_level_values("week")
    assert set(weeks.day_name()) == {"Monday"}


def test_trend_counts_sum_to_session_count(model):
    totals = model.trend.groupby("pattern")["sessions"].sum()
    assert set(totals) == {model.users["sessions"].sum()}


def test_relate_detects_planted_grade_effect(course, model, tmp_path):
    row = model.outcomes.set_index("pattern").loc[find_pattern_by_action(model, "Review")]
    assert 0 < row["ci_low"] < row["correlation"] < row["ci_high"]
    assert row["p_value"] < 0.01
    grades = course.groupby("user")["grade"].first()
    expected_correlation = stats.spearmanr(model.scores[row.name], grades).statistic
    assert row["raw_correlation"] == pytest.approx(expected_correlation)
    table = grades.div(8).reset_index().assign(name=lambda frame: "Student " + frame["user"])
    table.to_csv(tmp_path / "grades.csv", sep=";", decimal=",", index=False)
    for outcome in (grades, grades.to_dict(), table, tmp_path / "grades.csv"):
        np.testing.assert_allclose(
            model.relate(outcome)["correlation"], model.outcomes["correlation"]
        )
    binary_result = model.relate(grades.ge(60).map({True: "pass", False: "fail"}))
    assert set(binary_result["outcome"]) == {"grade = pass"}


def test_relate_ignores_missing_grades_and_text_columns(course, model, tmp_path):
    grades = course.groupby("user")["grade"].first()
    gradebook = (
        grades.astype(object).mask(grades.index == "s001", "-").to_frame().assign(remark="ok")
    )
    gradebook.to_csv(tmp_path / "grades.csv")
    pd.testing.assert_frame_equal(model.relate(tmp_path / "grades.csv"), model.relate(grades[1:]))


def test_relate_controls_for_volume(course):
    paper_model = cn.discover_patterns(course, variant="paper", n_motifs=24, starts=2, resamples=0)
    noise = np.random.default_rng(0).normal(0, 0.2, len(paper_model.users))
    table = paper_model.relate(np.log(paper_model.users["events"]) + noise)
    assert table["raw_correlation"].max() > 0.5
    assert table["p_value"].min() > 0.05


def test_integer_user_ids_are_preserved(course):
    log = course.assign(user=course["user"].str[1:].astype(int))
    assert cn.discover_patterns(log, resamples=0).scores.index.tolist() == list(range(1, 151))


@pytest.mark.parametrize(
    "options",
    [
        {"outcome_key": "grade", "timeout": "1h", "actions": {"Read *": "Read"}},
        {"variant": "paper", "n_motifs": 15, "starts": 2, "group_key": "true_patterns"},
        {"group_key": "true_patterns"},
    ],
)
def test_model_round_trips_through_file(course, tmp_path, options):
    model = cn.discover_patterns(course, resamples=2, **options)
    cn.write_model(model, tmp_path / "model.zip")
    loaded = cn.read_model(tmp_path / "model.zip")
    assert repr(loaded) == repr(model)
    for name in ("scores", "loadings", "patterns", "motif_counts", "window_table", "users"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(model, name))
    pd.testing.assert_frame_equal(loaded.score(course), model.scores)


def test_notebook_html_escapes_labels(course):
    log = course.replace({"View leaderboard": "</pre><b>x"})
    html = cn.discover_patterns(log, resamples=0)._repr_html_()
    assert "<b>" not in html
    assert "&lt;b&gt;x" in html
