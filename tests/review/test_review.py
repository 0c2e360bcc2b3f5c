"""Questions, answers and the answers file of a review."""

import json
import socket

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.review.controller import ReviewController
from tests.cases.auto.planted_logs import (
    CASE,
    build_log,
    build_nested_log,
    compute_f1,
    draw_random_cases,
)


@pytest.fixture(scope="module")
def log():
    return build_nested_log()


def answer_questions(review, log, key, count, wrong_every=None):
    is_boundary = log.groupby("user")[key].diff() != 0
    for number in range(1, count + 1):
        question = review.get_next_question()
        is_wrong = wrong_every is not None and number % wrong_every == 0
        review.record_answer(question, is_boundary=is_boundary[question.event_index] != is_wrong)


@pytest.mark.parametrize("key", ["true_case", "true_visit"])
def test_twenty_answers_select_intended_level_for_later_log(log, key, tmp_path):
    review = cn.create_review(log)
    answer_questions(review, log, key, 20)
    cn.write_model(review.build_model(), tmp_path / "model.zip")
    assert compute_f1(build_nested_log(seed=1), tmp_path / "model.zip", true_case_key=key) > 0.95


def test_wrong_answers_are_tolerated(log):
    review = cn.create_review(log)
    answer_questions(review, log, "true_visit", 50, wrong_every=10)
    assert compute_f1(log, review.build_model(), true_case_key="true_visit") > 0.9


def test_review_converges_on_consistent_answers(log):
    review = cn.create_review(log)
    assert not review.is_converged
    answer_questions(review, log, "true_case", 50)
    assert review.is_converged
    assert review.estimated_agreement > 0.9


def test_review_without_answers_gives_default_cases(log):
    pd.testing.assert_frame_equal(
        cn.segment(log, cn.create_review(log).build_model()), cn.segment(log)
    )


def test_selected_candidate_becomes_model(log):
    review = cn.create_review(log)
    label = review.candidates.index[1]
    review.select_candidate(label)
    assert cn.segment(log, review.build_model())[CASE].equals(
        cn.segment(log, candidate=label)[CASE]
    )


@pytest.mark.parametrize(
    "index",
    [
        lambda size: np.arange(size)[::-1] * 3,
        lambda size: pd.Index([f"e{n}" for n in range(size)], name="key"),
    ],
)
def test_event_index_is_label_in_input(log, index):
    relabeled = log.set_axis(index(len(log)))
    question = cn.create_review(relabeled).get_next_question()
    row = relabeled.loc[question.event_index]
    assert (row["user"], row["activity"]) == (question.user, question.activity)
    assert question.events.loc[question.event_index, "time:timestamp"] == row["timestamp"]


def test_unsure_moves_on_and_undo_restores_question(log):
    review = cn.create_review(log)
    question = review.get_next_question()
    review.record_answer(question, is_boundary=None)
    assert review.get_next_question() != question
    assert review.answers["is_boundary"].isna().tolist() == [True]
    review.undo()
    assert review.get_next_question() == question
    with pytest.raises(cn.CaseNotionError, match="no answer to undo"):
        review.undo()


def test_questions_end_when_every_step_is_answered():
    log = build_log(draw_random_cases(2), 1)
    review = cn.create_review(log)
    answer_questions(review, log, "true_case", len(log) - 1)
    assert review.get_next_question() is None
    assert compute_f1(log, review.build_model()) == 1


def test_answers_file_resumes_review_and_reproduces_cases(log, tmp_path):
    log_path, answers_path, output_path = (
        tmp_path / name for name in ("log.csv", "answers.json", "cases.csv")
    )
    cn.write_log(log, log_path)
    review = cn.create_review(log_path, answers=answers_path)
    review.select_candidate(review.candidates.index[1])
    answer_questions(review, log, "true_visit", 6)
    assert len(json.loads(answers_path.read_text())["answers"]) == 6
    assert (
        cn.create_review(log_path, answers=answers_path).get_next_question()
        == review.get_next_question()
    )
    assert (
        main(["segment", str(log_path), "--answers", str(answers_path), "-o", str(output_path)])
        == 0
    )
    assert (
        cn.read_log(output_path)[CASE].tolist()
        == cn.segment(log_path, review.build_model())[CASE].tolist()
    )


def test_answers_of_another_log_are_rejected_and_preserved(log, tmp_path):
    path = tmp_path / "answers.json"
    answer_questions(cn.create_review(log, answers=path), log, "true_case", 2)
    content = path.read_text()
    for verb in (cn.create_review, cn.segment):
        with pytest.raises(cn.CaseNotionError, match="answers belong to another log"):
            verb(build_nested_log(seed=1), answers=path)
    assert path.read_text() == content


@pytest.mark.parametrize("content", ["", "[]", "user,activity", '{"format": "other"}'])
def test_invalid_answers_file_is_rejected(log, tmp_path, content):
    (path := tmp_path / "answers.json").write_text(content)
    with pytest.raises(cn.CaseNotionError, match="not an answers file"):
        cn.create_review(log, answers=path)


def test_command_reports_occupied_port_and_log_without_steps(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cn.write_log(build_log([["a"], ["b"], ["c"]], 3), "log.csv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert main(["review", "log.csv", "--port", str(listener.getsockname()[1])]) == 1
    assert "in use" in capsys.readouterr().err
    assert main(["review", "log.csv", "--no-browser"]) == 1
    assert "nothing to ask" in capsys.readouterr().err


def test_save_request_protects_existing_files(log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cn.write_log(log, "log.csv")
    (tmp_path / "other.csv").write_text("unrelated")
    controller = ReviewController(cn.create_review("log.csv"))

    def request_save(name, overwrite=False):
        return controller.handle_request({"action": "save", "text": name, "overwrite": overwrite})

    assert "destroy an input" in request_save("log.csv", overwrite=True)["error"]
    assert "directory" in request_save("../escaped.csv")["error"]
    assert "existingPath" in request_save("other.csv")
    assert (tmp_path / "other.csv").read_text() == "unrelated"
    assert "savedPath" in request_save("other.csv", overwrite=True)
    assert len(cn.read_log("other.csv")) == len(log)


def test_notebook_display_is_widget(log):
    data, _ = cn.create_review(log)._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in data
