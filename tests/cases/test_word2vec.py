"""The variant word2vec, with each trainer that is installed."""

import os
import subprocess
import sys
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.word2vec.network import TrainingSettings, predict_end_likelihood
from pm4py_casenotion.cases.word2vec.peaks import find_peaks
from pm4py_casenotion.cases.word2vec.transitions import build_transition_system
from pm4py_casenotion.events.loading import load_events
from tests.cases.word2vec_logs import FAST_OPTIONS, make_log, make_task_log

PAPER_STREAMS = ["MAMBC", "MBCM", "MABC"]
PAPER_LINKS = ["MA", "MB", "AB", "BC", "CM"]


@pytest.fixture(params=["numpy", "gensim"] if find_spec("gensim") else ["numpy"])
def trainer(request):
    return request.param


@pytest.fixture
def fast_options(trainer):
    return {**FAST_OPTIONS, "trainer": trainer}


def build_named_system(streams, links=None, **options):
    """Return the system, its state names, and {(state, activity): (count, likelihood)}."""
    events = load_events(make_log(streams))
    steps = map("".join, pairwise(" " + "".join(streams)))
    is_linked = np.array([links is None or step in links for step in steps])
    system = build_transition_system(events, is_linked, **options)
    labels = np.array([*events.activities, "■", ""])
    states = ["".join(row) for row in labels[system.states]]
    departures = np.bincount(system.source, system.count)
    transitions = {
        (states[source], labels[label]): (count, count / departures[source])
        for source, label, count in zip(system.source, system.label, system.count, strict=True)
    }
    return system, states, transitions


def assert_planted_cases_recovered(segmented_log):
    # CBOW cannot distinguish "before y" from "after y", so some cuts are false. Random cuts have
    # a precision of 0.17.
    scores = cn.evaluate_segmentation(segmented_log)
    assert scores["recall"] == 1
    assert scores["precision"] > 2 / 3


def test_transition_system_matches_running_example_of_paper():
    assert build_named_system(PAPER_STREAMS, PAPER_LINKS)[2] == {
        ("", "M"): (3, 1),
        ("M", "A"): (2, 2 / 3),
        ("M", "B"): (1, 1 / 3),
        ("MA", "B"): (1, 1),
        ("MB", "C"): (2, 1),
        ("AB", "C"): (1, 1),
        ("BC", "M"): (1, 1 / 3),
        ("BC", "■"): (2, 2 / 3),
        ("CM", "■"): (1, 1),  # the paper's formula; its text says 1/3
    }
    assert {("MA", "M"), ("AM", "B")} <= build_named_system(PAPER_STREAMS)[2].keys()


def test_simulated_case_frequencies_match_path_probabilities():
    system = build_named_system(PAPER_STREAMS, PAPER_LINKS)[0]
    [walk] = system.simulate_walks(1, 40_000, np.random.default_rng(0))
    cases = Counter("".join(np.array(list("ABCM■"))[walk]).split("■")[:-1])
    shares = {case: count / cases.total() for case, count in cases.items()}
    expected = {"MABC": 4 / 9, "MABCM": 2 / 9, "MBC": 2 / 9, "MBCM": 1 / 9}
    assert shares == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("abstraction", "window", "expected"),
    [
        ("sequence", 1, {"A", "B"}),
        ("sequence", 3, {"B", "BA", "BAA", "AAB", "ABA"}),
        ("multiset", 3, {"B", "AB", "AAB"}),
        ("set", 3, {"B", "AB"}),
        ("sequence", 9, {"B", "BA", "BAA", "BAAB", "BAABA"}),
    ],
)
def test_abstraction_and_window_determine_states(abstraction, window, expected):
    states = build_named_system(["BAABA"], abstraction=abstraction, window=window)[1]
    assert sorted(states) == sorted({"", *expected})


def test_min_count_prunes_rare_transitions_and_unreachable_states():
    transitions = build_named_system(["ABD", "ABD", "ACD"], min_count=2, window=1)[2]
    assert set(transitions) == {("", "A"), ("A", "B"), ("B", "D"), ("D", "■")}


def test_cycle_without_exit_after_pruning_gets_end_transition():
    transitions = build_named_system(["ABABABZ"], ["AB", "BA"], window=1)[2]
    assert transitions["B", "■"] == (1, 1 / 3)


def test_find_peaks_matches_reference_loop():
    likelihood = np.random.default_rng(0).random(500) ** 3
    expected = []
    for stream in likelihood.reshape(-1, 25):
        steps = stream[1:]
        expected.append(False)
        for index, value in enumerate(steps):
            previous = np.append([0.3] * 4, steps[:index])[-4:]
            exceeds_previous = index == 0 or value > 1.3 * previous[-1]
            exceeds_next = (value > 1.7 * steps[index + 1 : index + 2]).all()
            expected.append(exceeds_previous and exceeds_next and value > 2 * previous.mean())
    assert (
        find_peaks(likelihood, np.arange(500) % 25 == 0, 1.3, 1.7, 2, 4, 0.3).tolist() == expected
    )


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_end_likelihood_aggregates_networks_and_omits_unknown_labels(aggregate):
    log_odds = [np.float32([[value], [value + 2], [np.nan]]) for value in (-3, -1, 4)]
    labels, stream = np.int32([[0, 1, 2, -1], [0, 0, 0, 0]])
    probabilities = 1 / (1 + np.exp(-np.array([[-2, 0, 5], [-1, 1, 6]])))
    expected = [*getattr(np, aggregate)(probabilities, axis=1), 0]
    likelihood = predict_end_likelihood(log_odds, labels, stream, 1, aggregate)
    assert likelihood[1:] == pytest.approx(expected, abs=1e-6)


def test_trained_likelihood_equals_marker_frequency(trainer):
    # Labels 0 and 1 enclose the marker (3) in 75% of the sentences, and label 2 in the others.
    middle = np.where(np.random.default_rng(0).random(30_000) < 0.75, 3, 2)
    log = np.column_stack([np.zeros_like(middle), middle, np.ones_like(middle)])
    module = import_module(f"pm4py_casenotion.cases.word2vec.{trainer}_trainer")
    settings = TrainingSettings(label_count=4, context=1, vector_size=8, epochs=1, seed=0)
    [network] = module.train_networks([log], settings)
    labels, stream = np.int32([[0, 1], [0, 0]])
    likelihood = predict_end_likelihood([network.log_odds], labels, stream, 1, "mean")
    assert likelihood[1] == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("context", [1, 20])
def test_training_stays_finite_on_deterministic_log(fast_options, context):
    log = make_log(["abcdefgh" * 3] * 20)
    options = {**fast_options, "context": context, "ensemble": 9, "training_events": 5000}
    model = cn.discover_case_notion(log, **options)
    assert len(model.learned["log_odds"]) == 9
    assert np.abs(model.embeddings.to_numpy()).max() < 20


@pytest.mark.parametrize("options", [{}, {"abstraction": "set", "aggregate": "median"}])
def test_segment_recovers_planted_cases_without_pauses(fast_options, options):
    log, links = make_task_log()
    assert_planted_cases_recovered(cn.segment(log, link_graph=links, **fast_options, **options))


def test_window_of_two_separates_tasks_that_share_an_activity(fast_options):
    log, links = make_task_log()
    options = {"link_graph": links, "epochs": 2, **fast_options}
    f1_by_window = {
        window: cn.evaluate_segmentation(cn.segment(log, window=window, **options))["f1"]
        for window in (1, 2)
    }
    assert 0.6 < f1_by_window[1] < f1_by_window[2]


def test_interchangeable_activities_have_similar_embeddings(fast_options):
    log = make_log(["samx■", "sbmx■"] * 20)
    embeddings = cn.discover_case_notion(log, vector_size=16, **fast_options).embeddings
    assert embeddings.index.tolist() == [*"abmsx■", "■■"]
    assert embeddings.shape[1] == 16
    assert embeddings.T.corr()["a"].drop("a").idxmax() == "b"


def test_stored_model_records_trainer_and_applies_without_gensim(
    fast_options, trainer, tmp_path, monkeypatch
):
    log, links = make_task_log()
    path = tmp_path / "model.zip"
    cn.write_model(cn.discover_case_notion(log, link_graph=links, **fast_options), path)
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    assert cn.read_model(path).learned["trainer"] == trainer
    new_log = make_task_log(seed=1)[0].replace({"activity": {"a": "new"}})
    with pytest.warns(cn.CaseNotionWarning, match="has not seen 'new'"):
        assert_planted_cases_recovered(cn.segment(new_log, path))


def test_missing_gensim_selects_numpy_unless_gensim_is_requested(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    log = make_log(PAPER_STREAMS)
    assert cn.discover_case_notion(log, **FAST_OPTIONS).learned["trainer"] == "numpy"
    with pytest.raises(cn.CaseNotionError, match="trainer='gensim' needs gensim"):
        cn.segment(log, trainer="gensim", **FAST_OPTIONS)


def test_peak_options_can_be_overridden_on_fitted_model(fast_options):
    log = cn.sample_log("clicks", events=2000)
    model = cn.discover_case_notion(log, **fast_options)
    case_counts = {
        b3: cn.segment(log, model, b3=b3)["case:concept:name"].nunique() for b3 in (1, 5)
    }
    assert case_counts[5] < case_counts[1]


def test_result_is_independent_of_hash_seed(fast_options):
    script = (
        "import pm4py_casenotion as cn; log = cn.sample_log('clicks', events=500);"
        f"print(cn.segment(log, link_graph=cn.sample_links(), **{fast_options}).to_csv())"
    )
    command = [sys.executable, "-c", script]
    first_output, second_output = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first_output == second_output


@pytest.mark.parametrize("training_events", [30, 20_000])
@pytest.mark.parametrize("streams", [["A"], ["AAAA"], ["A", "B"], PAPER_STREAMS])
def test_segment_accepts_logs_shorter_than_context(fast_options, streams, training_events):
    options = {**fast_options, "context": 3, "training_events": training_events}
    result = cn.segment(make_log(streams), **options)
    assert len(result) == len("".join(streams))
    assert result["casenotion:confidence"].between(0, 1).all()


def test_thousands_of_activities_keep_recall_high(fast_options):
    pages = np.random.default_rng(0).integers(4000, size=(500, 4, 6)).astype(str).astype(object)
    pages[..., 0], pages[..., -1] = "in", "out"
    log = make_log(pages.reshape(500, -1)).assign(true_case=np.arange(12_000) // 6)
    links = {step for case in pages.reshape(-1, 6) for step in pairwise(case)}
    result = cn.segment(log, link_graph=links, **fast_options)
    assert cn.evaluate_segmentation(result)["recall"] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"abstraction": "sets"}, "abstraction='sets' .*Did you mean 'set'"),
        ({"aggregate": "max"}, "aggregate='max' .*'median'"),
        ({"trainer": "torch"}, "trainer='torch' .*'numpy'"),
        ({"window": 0}, "window=0 must be a whole number"),
        ({"b2": 0.5}, "b2=0.5 must be .*1 or more"),
        ({"training_events": 2}, "No simulated case ended within training_events=2"),
    ],
)
def test_segment_rejects_invalid_options(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(make_log(PAPER_STREAMS), **{**FAST_OPTIONS, **options})
