import warnings

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn

parametrize_variants = pytest.mark.parametrize("variant", ["shuffle", "paper"])


@parametrize_variants
def test_too_few_users_give_warning_and_empty_scores(course, variant):
    with pytest.warns(cn.CaseNotionWarning, match="3 users by 'user', and 5 are needed"):
        model = cn.discover_patterns(course[course["user"] <= "s003"], variant=variant)
    assert model.scores.shape == model.classes.shape == (3, 0)
    assert "5 are needed" in repr(model)


def test_single_session_users_give_warning(session_log_factory, action_sampler):
    with pytest.warns(cn.CaseNotionWarning, match="more than one session"):
        assert (
            cn.discover_patterns(
                session_log_factory([(user, action_sampler()) for user in range(50)])
            ).scores.shape[1]
            == 0
        )


@parametrize_variants
@pytest.mark.filterwarnings("ignore:The log is too small")
def test_identical_users_give_no_patterns(session_log_factory, variant):
    log = session_log_factory([(user, "abcd") for user in range(30) for _ in range(5)])
    assert cn.discover_patterns(log, variant=variant).scores.shape == (30, 0)


@parametrize_variants
def test_collinear_and_constant_motifs_give_finite_scores(session_log_factory, variant):
    sessions = [(user, "abcd") for user in range(40) for _ in range(12)]
    sessions += [(user, "wxyz") for user in range(40) for _ in range(user % 4 * 5)]
    model = cn.discover_patterns(session_log_factory(sessions), variant=variant, window=3)
    assert np.isfinite(model.scores).all(axis=None)
    assert model.scores.corrwith(pd.Series(np.arange(40) % 4)).max() > 0.8
    assert variant != "paper" or "same count" in repr(model)


@parametrize_variants
def test_small_random_logs_give_finite_scores(session_log_factory, action_sampler, variant):
    rng = np.random.default_rng(1)
    for _ in range(25):
        user_count, actions = rng.integers(1, 12), "abcd"[: rng.integers(1, 5)]
        log = session_log_factory(
            [
                (rng.integers(user_count), action_sampler(actions))
                for _ in range(rng.integers(1, 80))
            ]
        )
        options = {"window": int(rng.integers(2, 6)), "n_motifs": int(rng.integers(1, 20))}
        options |= {"starts": 2} if variant == "paper" else {}
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", cn.CaseNotionWarning)
            model = cn.discover_patterns(log, variant=variant, resamples=2, **options)
            assert np.isfinite(model.score(log, by="week").to_numpy()).all()
        assert np.isfinite(model.scores.to_numpy()).all()
        assert len(model.scores) == log["user"].nunique()
        assert "nan" not in repr(model).split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 1}, "window=1 must be"),
        ({"n_motifs": 10**6}, "n_motifs=1000000 must be"),
        ({"min_loading": 3}, "min_loading=3 must be"),
        ({"shuffles": 3}, "shuffles=3 must be"),
        ({"variant": "paper", "starts": True}, "starts=True must be"),
        ({"random_state": -1}, "random_state=-1 must be"),
        ({"windw": 3}, "Did you mean 'window'"),
        ({"variant": "papr"}, "Did you mean 'paper'"),
        ({"sessions": "30min"}, "sessions must be .* got '30min'.*timeout='10min'"),
        ({"sessions": "cases"}, "sessions='cases' requires a case id"),
        ({"timeout": 30}, "timeout=30"),
        ({"drop_activities": ["Remindr sent"]}, "Did you mean 'Reminder sent'"),
        ({"drop_activities": ["*"]}, "drop_activities remove all 3,000 events"),
        ({"actions": {"Read": ["Read post"]}}, r"actions\['Read'\] must be a single action"),
        ({"group_key": "class"}, "group_key='class' is not a column"),
        ({"outcome_key": "activity"}, "more than one 'activity'"),
        ({"outcome_key": "true_patterns"}, "'true_patterns' must be numeric"),
    ],
)
def test_discover_patterns_rejects_invalid_options(course, options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.discover_patterns(course.head(3000), **options)


def test_insert_patterns_validates_options_without_model(course):
    with pytest.raises(cn.CaseNotionError, match="window=51 must be"):
        cn.insert_patterns(course, window=51)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, log: cn.discover_patterns(log.drop(columns="user")), "user_key"),
        (
            lambda model, log: cn.insert_patterns(log, model, window=4),
            "'window'.*discover_patterns",
        ),
        (lambda model, log: model.causal_net("P9"), "'P9'. Choose from 'P1'"),
        (lambda model, log: model.score(log, by="year"), "by='year' must be .*'day'"),
        (lambda model, log: model.score(log, by=["week"]), r"by=\['week'\] must be"),
        (lambda model, log: model.classify(log), r"model.classify\(model.score\(log\)\)"),
        (lambda model, log: model.classify(model.classes), "scores must be .* numeric"),
        (lambda model, log: model.motifs(["P1", "P2"]), "pattern must be one .* got list"),
        (lambda model, log: model.plot.trend(model.names.index), "pattern must be .* got Index"),
        (lambda model, log: model.sessions("P1", log), "motif of type DataFrame"),
        (lambda model, log: model.sessions(log, "x > logout"), "motif='x > logout' is neither"),
        (lambda model, log: model.sessions(log, "P1", user="x"), "user='x' is not in the log"),
        (lambda model, log: model.relate({"x": 1, "y": 2}), "Its users are 'x', 'y'"),
    ],
)
def test_invalid_arguments_are_named_in_error(course, model, call, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        call(model, course)


def test_classify_accepts_column_subset_and_nan(model):
    scores = model.scores[["P2", "P1"]].reindex([*model.scores.index, "nobody"])
    classes = model.classify(scores)
    assert classes.iloc[:-1].equals(model.classes[["P2", "P1"]])
    assert classes.iloc[-1].isna().all()


def test_model_rejects_log_with_unknown_actions(course, model):
    renamed_log = course.assign(activity=course["activity"].str.upper())
    for apply_model in model.score, lambda log: cn.insert_patterns(log, model):
        with pytest.raises(cn.CaseNotionError, match="none of this log's actions"):
            apply_model(renamed_log)


def test_case_based_model_warns_on_log_without_cases(course):
    case_model = cn.discover_patterns(cn.segment(course, variant="timeout"), resamples=0)
    with pytest.warns(cn.CaseNotionWarning, match="this log has none"):
        scores = case_model.score(course)
    assert scores.to_numpy() == pytest.approx(case_model.scores.to_numpy())


def test_missing_case_id_does_not_change_session_source(course):
    log = course.assign(case=course["user"].mask(course.index == 500))
    actual, expected = (cn.discover_patterns(input_log, resamples=0) for input_log in (log, course))
    assert actual.scores.equals(expected.scores)
