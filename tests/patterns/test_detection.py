"""The default miner detects planted patterns and reports no others."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from benchmarks.patterns_simulation import GENERATORS, compute_best_aucs, simulate_log

SMALL_LOG_OPTIONS = {"users": 150, "median_sessions": 20}


def discover_scores(log, **options):
    return cn.discover_patterns(log, resamples=0, **options).scores


def test_noise_with_uneven_volume_gives_no_patterns():
    logs = [
        simulate_log(name, seed, **SMALL_LOG_OPTIONS)[0] for name in GENERATORS for seed in range(7)
    ]
    score_tables = [discover_scores(log) for log in logs]
    assert sum(scores.shape[1] > 0 for scores in score_tables) <= 1
    assert all(len(scores) == 150 for scores in score_tables)
    assert discover_scores(logs[0], variant="paper", n_motifs=20, starts=1).shape[1] > 0


@pytest.mark.parametrize("generator", GENERATORS)
def test_default_miner_detects_strong_patterns(generator):
    log, is_carrier = simulate_log(generator, 0, rate=0.25, **SMALL_LOG_OPTIONS)
    model = cn.discover_patterns(log)
    assert min(compute_best_aucs(model.scores, is_carrier)) > 0.9
    assert model.patterns["volume_correlation"].abs().max() < 0.3
    assert model.stability.min() > 0.8
    assert model.scores.shape[1] == 3


def test_length_adjustment_preserves_frequent_pattern():
    log, is_carrier = simulate_log("markov", 0, rate=0.8, users=60, patterns=1)
    assert compute_best_aucs(discover_scores(log), is_carrier)[0] > 0.95


def test_default_miner_detects_weak_patterns():
    log, is_carrier = simulate_log("tasks", 0, rate=0.1)
    assert min(compute_best_aucs(discover_scores(log), is_carrier)) > 0.8


def test_user_sampling_still_scores_all_users():
    log, is_carrier = simulate_log("markov", 0, rate=0.4, users=2500, median_sessions=6, patterns=1)
    scores = discover_scores(log)
    assert scores.shape == (2500, 1)
    assert compute_best_aucs(scores, is_carrier)[0] > 0.85


@pytest.mark.parametrize("sequences", [["xyz", "pqr"], ["xyz", "pqr", "klm"]])
def test_mutually_exclusive_sequences_give_separate_patterns(
    session_log_factory, action_sampler, sequences
):
    user_types = np.arange(90) % len(sequences)
    sessions = [
        (user, [*action_sampler(), *sequences[user_type] * (session_index % 2)])
        for user, user_type in enumerate(user_types)
        for session_index in range(12 + user % 7)
    ]
    model = cn.discover_patterns(session_log_factory(sessions))
    assert min(compute_best_aucs(model.scores, pd.get_dummies(user_types))) > 0.95
    assert model.explained_variance.sum() < 1


def test_single_bot_neither_adds_nor_masks_patterns(
    session_log_factory, course, carrier_table_factory
):
    bot_log = session_log_factory(
        [("bot", ["Course page", "View profile", "Open forum"] * 20)] * 2000
    )
    bot_log["timestamp"] = bot_log["timestamp"].dt.tz_localize("UTC")
    assert discover_scores(pd.concat([cn.sample_log("course", rate=0), bot_log])).shape[1] == 0
    scores = discover_scores(pd.concat([course, bot_log]))
    assert scores.shape[1] == 3
    assert min(compute_best_aucs(scores, carrier_table_factory(course))) > 0.9


def test_group_key_removes_between_group_differences(session_log_factory, action_sampler):
    sessions = [
        (user, action_sampler("abcd" if user < 40 else "cdef"))
        for user in range(80)
        for _ in range(15)
    ]
    log = session_log_factory(sessions).assign(
        course=lambda log: np.where(log["user"] < 40, "art", "law")
    )
    pooled_model = cn.discover_patterns(log)
    assert pooled_model.scores.shape[1] > 0
    assert "group_key='course'" in repr(pooled_model)
    assert discover_scores(log, group_key="course").shape[1] == 0
    paper_scores = discover_scores(log, variant="paper", group_key="course", starts=1, n_motifs=12)
    assert paper_scores.iloc[:40].mean().abs().max() < 1e-6


@pytest.mark.parametrize("course_count", [2, 40])
def test_grouped_model_scores_known_and_new_groups(course, carrier_table_factory, course_count):
    log = course.assign(course=course["user"].str[1:].astype(int) % course_count)
    model = cn.discover_patterns(log, group_key="course", resamples=0)
    assert min(compute_best_aucs(model.scores, carrier_table_factory(course))) > 0.85
    new_log = cn.sample_log("course", random_state=1, users=60).assign(course="next term")
    assert min(compute_best_aucs(model.score(new_log), carrier_table_factory(new_log))) > 0.85


def test_scores_are_independent_of_row_order(course):
    shuffled = course.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(discover_scores(shuffled), discover_scores(course))


def test_default_miner_applies_pattern_and_motif_options(course):
    assert discover_scores(course, n_patterns=2).shape[1] == 2
    model = cn.discover_patterns(course, n_motifs=60, min_loading=0, resamples=0)
    assert len(model.loadings) == model.motif_counts.shape[1] == 60
