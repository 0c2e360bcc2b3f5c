"""Task discovery, its tables, and the application of a stored model."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.task_logs import SIMULATIONS, build_log, compute_task_agreement
from pm4py_casenotion.cli.main import main

TASK = "casenotion:task"


def make_log(**case_counts):
    """Return a log with the given number of cases of each path. A letter is an activity."""
    paths = [list(path) for path, count in case_counts.items() for _ in range(count)]
    return build_log(paths, np.zeros(len(paths))).rename(columns={"true_case": "case"})


LOG = make_log(habcd=50, hab=10, hwxyz=35, h=5)


@pytest.fixture(scope="module")
def model():
    return cn.discover_tasks(LOG)


@pytest.mark.parametrize("name", SIMULATIONS)
def test_simulated_tasks_are_recovered(name):
    result = cn.insert_tasks(SIMULATIONS[name](0), case_id_key="true_case")
    assert compute_task_agreement(result) > 0.8


def test_click_sample_tasks_are_recovered():
    result = cn.insert_tasks(cn.sample_log("clicks", true_task=True), case_id_key="true_case")
    assert compute_task_agreement(result) >= 0.8


def test_two_endings_of_a_long_sequence_are_one_task():
    log = make_log(abcdefghijkl=70, abcdefxy=30, mnopqr=50, stuvw=50)
    tasks = cn.discover_tasks(log).tasks
    assert tasks["cases"].tolist() == [100, 50, 50]
    assert tasks["completion_rate"]["l"] == 0.7


def test_table_describes_each_task(model):
    assert model.tasks["cases"].to_dict() == {"d": 60, "z": 35, "(other)": 5}
    task = model.tasks.loc["d"]
    assert task["share"] == 0.6
    assert task["typical_path"] == "h → a → b → c → d"
    assert task["median_duration"] == pd.Timedelta(seconds=40)
    assert task["completion_rate"] == 50 / 60
    assert (task["drop_out_after"], task["drop_outs"]) == ("b", 10)
    assert "17% of 60 cases are left unfinished, most often after 'b'" in model.findings()[1]


def test_goal_ends_the_task_that_leads_to_it():
    tasks = cn.discover_tasks(LOG, goal="c").tasks
    assert tasks["goal_rate"].to_dict() == {"c": 50 / 60, "z": 0, "(other)": 0}


def test_process_map_counts_the_task_only(model):
    graph = model.process_map("d")
    assert dict(graph.edges.items())["b", "c"] == {"count": 50}
    assert graph.nodes["b"] == {"starts": 0, "ends": 10}
    assert "w" not in graph
    assert ">60<" in model.plot.process_map("d").to_svg()
    with pytest.raises(cn.CaseNotionError, match="task='q' is not in the model"):
        model.plot.process_map("q")


@pytest.mark.parametrize("count", [1, 2, 3])
def test_task_count_sets_the_number_of_tasks(count):
    tasks = cn.discover_tasks(make_log(abcd=40, efgh=30, efij=20), task_count=count).tasks
    assert len(tasks.drop("(other)", errors="ignore")) == count


@pytest.mark.parametrize("case_counts", [{"ab": 20}, {"a": 20}, {"a": 10, "aa": 10}])
def test_uniform_log_has_one_task(case_counts):
    assert cn.discover_tasks(make_log(**case_counts)).tasks["cases"].tolist() == [20]


def test_row_order_does_not_change_the_tasks(model):
    shuffled = cn.discover_tasks(LOG.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.tasks, model.tasks)


def test_stored_model_labels_a_new_log(model, tmp_path):
    cn.write_model(model.rename({"d": "order"}), tmp_path / "tasks.model")
    result = cn.insert_tasks(make_log(haqb=1, wx=1, qq=1), tmp_path / "tasks.model")
    assert result.groupby("case")[TASK].first().tolist() == ["order", "z", "(other)"]
    with pytest.raises(cn.CaseNotionError, match="No case has the activities"):
        cn.insert_tasks(make_log(qq=2), model)
    with pytest.raises(cn.CaseNotionError, match="already learned"):
        cn.insert_tasks(LOG, model, task_count=2)
    with pytest.raises(cn.CaseNotionError, match="distinct name"):
        model.rename({"d": "z"})


def test_too_few_cases_are_rejected():
    with pytest.raises(cn.CaseNotionError, match="5 cases, too few"):
        cn.discover_tasks(make_log(ab=5))


def test_log_without_cases_is_segmented():
    log = cn.sample_log("clicks", events=3000)
    result = cn.insert_tasks(log)
    pd.testing.assert_frame_equal(result.drop(columns=TASK), cn.segment(log))
    tasks = cn.discover_tasks(log)
    assert "segmented" in repr(tasks)
    counts = result.drop_duplicates("case:concept:name")[TASK].value_counts()
    assert counts.to_dict() == tasks.tasks["cases"].to_dict()


def test_command_fits_and_applies_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    make_log(habcd=3, hwx=7).to_csv("new.csv", index=False)
    outputs = "-o out.xes --table tasks.xlsx --plot tasks.svg --save-model tasks.model"
    assert main(f"tasks log.csv {outputs}".split()) == 0
    assert "d: 60 cases (60%), 83% complete" in capsys.readouterr().out
    assert set(cn.read_log("out.xes")[TASK]) == {"d", "z", "(other)"}
    assert main(["tasks", "new.csv", "--model", "tasks.model"]) == 0
    assert "z: 7 cases (70%), 0% complete" in capsys.readouterr().out
