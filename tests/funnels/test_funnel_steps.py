"""The main path, the counts at each step, and the command."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.task_logs import build_log
from pm4py_casenotion.cli.main import main


def make_log(**case_counts):
    """Return a log with the given number of cases of each path. A letter is an activity."""
    paths = [list(path) for path, count in case_counts.items() for _ in range(count)]
    log = build_log(paths, np.zeros(len(paths)))
    return log.rename(columns={"true_case": "case"})


LOG = make_log(abcgz=30, axbcg=10, acg=2, ab=15, abx=25, abc=8, a=6, y=4)


def test_main_path_omits_optional_and_later_activities():
    steps = cn.discover_funnel(LOG, goal="g").steps
    assert steps["activity"].tolist() == ["a", "b", "c", "g"]
    assert steps["cases"].tolist() == [96, 90, 50, 42]
    assert steps["lost"].tolist() == [6, 40, 8, 0]
    assert steps["skipped"].tolist() == [0, 2, 0, 0]
    assert steps["conversion"].tolist() == pytest.approx([0.96, 90 / 96, 50 / 90, 42 / 50])
    assert steps["median_time"][2] == pd.Timedelta(seconds=10)
    assert steps["loss_low"][2] < 40 / 90 < steps["loss_high"][2]


def test_exits_name_the_next_activity():
    funnel = cn.discover_funnel(LOG, goal="g")
    exits = funnel.exits[funnel.exits["activity"] == "b"]
    assert exits[["destination", "cases"]].to_numpy().tolist() == [["x", 25], ["(end of case)", 15]]
    assert "after 'b': 40 of 90 cases (44%) never get to 'c'" in funnel.findings()[1]


def test_given_steps_must_occur_in_order():
    log = make_log(abg=10, bag=5, gabg=3, ab=2)
    funnel = cn.discover_funnel(log, steps=["a", "b", "g"])
    assert funnel.steps["cases"].tolist() == [20, 15, 13]
    assert funnel.steps["bypassed"].tolist() == [5, 0, 0]
    assert funnel.converted_count == 18
    assert "leaves out 5 cases" in repr(funnel)


def test_given_steps_allow_repeats_and_alternatives():
    log = make_log(axag=10, ayag=5, axg=3, az=2)
    steps = cn.discover_funnel(log, goal="g", steps=["a", ["x", "y"], "a"]).steps
    assert steps["activity"].tolist() == ["a", "x or y", "a", "g"]
    assert steps["cases"].tolist() == [20, 18, 15, 15]


def test_any_of_several_goals_converts():
    funnel = cn.discover_funnel(make_log(ag=10, ah=5, a=5), goal=["g", "h"])
    assert funnel.steps["cases"].tolist() == [20, 15]


def test_unordered_activities_are_not_consecutive_steps():
    steps = cn.discover_funnel(make_log(abcg=20, acbg=20, a=10), goal="g").steps
    assert steps["activity"].tolist() == ["a", "b", "g"]


@pytest.mark.parametrize(
    ("case_counts", "expected"),
    [
        ({"ag": 3, "a": 2}, "5 cases, too few to estimate"),
        ({"abg": 1, "ab": 30}, "Too few cases reach 'g' to find the path"),
        ({"ag": 30}, "Too few cases miss 'g'"),
        ({"g": 20, "a": 20}, "No step is common"),
    ],
)
def test_degenerate_logs_are_explained(case_counts, expected):
    assert expected in repr(cn.discover_funnel(make_log(**case_counts), goal="g"))


def test_too_few_cases_give_no_rates():
    funnel = cn.discover_funnel(make_log(ag=3, a=2), goal="g")
    assert funnel.steps["conversion"].isna().all()
    assert "%" not in repr(funnel)
    with pytest.raises(cn.CaseNotionError, match="too few"):
        funnel.plot.steps()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass goal"),
        ({"goal": "paid"}, "'paid', which is not in the log"),
        ({"goal": "b", "steps": ["b", "c"]}, "must be the last of steps"),
        ({"goal": "g", "ignore": ["unknown"]}, "neither a column nor an activity"),
        ({"gaol": "g"}, "Did you mean 'goal'"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.discover_funnel(LOG, **options)


def test_events_without_a_case_id_are_not_a_case():
    log = LOG.assign(case=LOG["case"].where(LOG["activity"] != "y"))
    with pytest.warns(cn.CaseNotionWarning, match="empty in 4 events"):
        assert cn.discover_funnel(log, goal="g").case_count == 96


def test_log_without_cases_is_segmented():
    log = cn.sample_log("clicks", events=3000)
    funnel = cn.discover_funnel(log, goal="booking_confirmed")
    assert funnel.case_count == cn.segment(log)["case:concept:name"].nunique()
    assert "segmented" in repr(funnel)


def test_unfinished_cases_at_the_end_of_the_log_are_counted():
    funnel = cn.discover_funnel(cn.sample_log("journeys"), goal="subscribe")
    assert 20 < funnel.steps["open"].sum() < 50
    assert "still active" in repr(funnel)


def test_command_writes_tables_plot_and_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    outputs = "--table steps.csv --drivers drivers.csv --plot funnel.svg --save-model funnel.model"
    assert main(f"funnel log.csv --steps a --steps c --goal g {outputs}".split()) == 0
    expected = cn.discover_funnel(LOG, goal="g", steps=["a", "c"])
    assert repr(expected) in capsys.readouterr().out
    assert pd.read_csv("steps.csv")["cases"].tolist() == [96, 50, 42]
    assert "go to b" in (tmp_path / "funnel.svg").read_text()
    stored = cn.read_model("funnel.model")
    assert repr(stored) == repr(expected)
    pd.testing.assert_frame_equal(stored.steps, expected.steps)


def test_less_usual_step_is_included_if_it_explains_the_losses():
    steps = cn.discover_funnel(make_log(abg=14, xbg=3, bg=3, b=1, a=60), goal="g").steps
    assert steps["activity"].tolist() == ["a", "b", "g"]
    assert steps["lost"].tolist() == [60, 1, 0]


def test_choice_is_a_step_if_it_explains_the_losses():
    steps = cn.discover_funnel(make_log(abg=50, xbg=6, b=1, a=60), goal="g").steps
    assert steps["activity"].tolist() == ["a or x", "b", "g"]
