"""Motifs with gaps or in any order, pattern names, and statements about missing evidence."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pm4py_casenotion as cn
from benchmarks.patterns_accuracy import format_name
from benchmarks.patterns_simulation import compute_best_aucs, simulate_log
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import FlexibleMotif
from pm4py_casenotion.patterns.preprocessing.motifs import Steps
from pm4py_casenotion.patterns.prevalence import mark_distinct_patterns, select_distinctive_members


def count_gapped(text):
    return len(re.findall("(?=a.{0,3}b.{0,3}c.{0,3}a.{0,3}d)", text))


def count_unordered(text):
    return sum(sorted(text[start : start + 3]) == list("abc") for start in range(len(text)))


@pytest.mark.parametrize(
    ("kind", "actions", "count_matches"),
    [
        ("gapped", "abcad", count_gapped),
        ("unordered", "abc", count_unordered),
        ("scattered", "abc", lambda text: min(map(text.count, "abc"))),
        ("scattered", "az", lambda text: 0),
    ],
)
def test_counts_equal_text_search(kind, actions, count_matches):
    rng = np.random.default_rng(0)
    sessions = [rng.integers(1, 7, length).cumsum() % 7 for length in [*range(1, 140), 500]]
    starts = np.concatenate([np.arange(len(session)) == 0 for session in sessions])
    steps = Steps.from_events(np.concatenate(sessions), starts, pd.Index(list("abcdefg")))
    counts = steps.count_motifs([FlexibleMotif(kind, tuple(actions))]).toarray().ravel()
    texts = ["".join("abcdefg"[code] for code in session) for session in sessions]
    assert counts.tolist() == [count_matches(text) for text in texts]


@pytest.mark.parametrize("form", ["gapped", "unordered", "scattered"])
def test_flexible_habit_is_found_named_and_stored(form, tmp_path):
    log, is_carrier = simulate_log(
        "markov", 3, rate=0.3, users=150, median_sessions=20, patterns=1, form=form
    )
    cn.write_model(cn.discover_patterns(log, resamples=2), tmp_path / "model.zip")
    model = cn.read_model(tmp_path / "model.zip")
    actions = is_carrier.columns[0].split()
    name = format_name(form, actions)
    assert model.names.tolist() == [name]
    assert model.motifs("P1").index[0] == name
    assert compute_best_aucs(model.scores, is_carrier)[0] > 0.9
    pd.testing.assert_frame_equal(model.score(log), model.scores)
    sessions = model.sessions(log, name)
    assert sessions["count"].sum() == model.motif_counts[name].sum()
    assert all(action in steps for steps in sessions["steps"] for action in actions)
    assert all(model.causal_net("P1").has_edge(*pair) for pair in itertools.pairwise(actions))
    assert not cn.discover_patterns(log, consecutive_only=True, resamples=0).flexible_motifs


def test_consecutive_name_occurs_even_if_motifs_overlap():
    log = simulate_log("markov", 3, rate=0.5, users=150, patterns=1, form="unordered")[0]
    model = cn.discover_patterns(log, consecutive_only=True, resamples=0)
    assert len(model.names)
    for name in model.names:
        assert len(model.sessions(log, name.split(" → "))) > 100


def test_names_are_short_for_long_activities(course):
    log = course.assign(activity="Learning platform component: " + course["activity"])
    model = cn.discover_patterns(log, resamples=0)
    assert model.names.nunique() == 3
    for name in model.names:
        assert len(name) <= 80
        assert len(model.sessions(log, name.split(" → "))) > 100


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([(52, 45)], [False]),
        ([(2, 0)], [False]),
        ([(20, 5), (52, 45)], [True, False]),
        ([(80, 60)], [True]),
    ],
)
def test_only_large_differences_make_members(shares, expected):
    columns = [np.concatenate([np.arange(100) < share for share in pair]) for pair in shares]
    counts, loadings = sparse.csr_array(np.transpose(columns) * 1.0), np.ones((len(shares), 1))
    is_high = np.arange(200)[:, None] < 100
    is_member = select_distinctive_members(counts, loadings, loadings > 0, is_high)
    assert is_member.ravel().tolist() == expected


def test_pattern_within_sessions_of_earlier_pattern_is_duplicate():
    index = np.arange(100)
    has_pattern = np.column_stack([index < 50, index < 20, index >= 40, index < 0])
    is_distinct = mark_distinct_patterns(has_pattern, np.ones_like(has_pattern))
    assert is_distinct.tolist() == [True, False, True, False]


def test_significant_but_weak_pattern_is_left_out(session_log_factory):
    rng = np.random.default_rng(0)
    sessions = [
        (user, "abc" if rng.random() < 0.45 + 0.07 * (user % 2) else "def")
        for user in range(100)
        for _ in range(400)
    ]
    model = cn.discover_patterns(session_log_factory(sessions))
    assert model.names.empty
    assert "nearly as common" in repr(model)
    assert model.score(session_log_factory(sessions[:9])).shape == (1, 0)


def build_visits(returning_count, visit_count):
    paths = (["search", "product", "cart", "pay"], ["help", "faq", "contact"])
    return [
        (user, paths[user % 2])
        for user in range(1000)
        for _ in range(visit_count if user < returning_count else 1)
    ]


def test_too_few_returning_users_are_reported(session_log_factory):
    with pytest.warns(cn.CaseNotionWarning, match="1,000 users, 6 came .* too few returning"):
        model = cn.discover_patterns(session_log_factory(build_visits(6, 2)))
    assert "differ no more" not in repr(model)


def test_single_visits_do_not_mask_habits_of_returning_users(session_log_factory):
    model = cn.discover_patterns(session_log_factory(build_visits(60, 3)))
    assert len(model.scores) == 1000
    assert min(compute_best_aucs(model.scores, pd.get_dummies(np.arange(1000) % 2))) > 0.99
    assert model.stability.max() > 0.9


def test_cases_have_start_and_end_markers(course):
    model = cn.discover_patterns(cn.segment(course, variant="timeout"), resamples=0)
    assert model.markers == ("[start]", "[end]")
    assert not model.motif_counts.columns.str.contains("login|logout").any()


def test_edify_has_short_names_and_large_differences(shared_data):
    log = pd.read_csv(shared_data / "behaviour" / "moodle_edify_events.csv.gz")
    table = cn.discover_patterns(log, group_key="course", resamples=0).patterns
    assert table["name"].str.len().max() <= 80
    assert (table["share_if_high"] > 1.25 * table["share_otherwise"]).all()
