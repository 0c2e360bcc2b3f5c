"""Outcomes, actors and the conversion of a log to journeys, including invalid options."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.io.tables import write_table
from tests.journeys.logs import OUTCOME_OPTIONS, SAMPLE_OPTIONS, make_actors, make_game, make_log

SMALL_LOG = make_log(("ask offer won", 3), ("ask offer lost", 2), ("ask offer", 4))


def count_variants(log, **options):
    game = make_game(log, **options)
    return {" ".join(step.activity for step in steps): count for steps, count in game.journeys}


def test_open_journeys_are_counted_and_excluded():
    game = make_game(SMALL_LOG)
    assert (game.open_journeys, game.observed_success_rate) == (4, 0.6)
    assert "Still open, and set aside: 4 journeys (last seen: 4 at 'offer')" in repr(game)
    assert "60.0% of the 5 finished journeys succeed" in repr(game)


def test_long_inactive_journeys_are_abandoned_by_default():
    log = make_log(("view won", 100), ("view lost", 5), ("view", 395), ("view", 7))
    is_recent, is_late = log["case"] > "c00500", log["activity"] != "view"
    log["timestamp"] += pd.to_timedelta(200 * is_recent + 2 * is_late, unit="D")
    game = make_game(log)
    assert (game.observed_success_rate, game.open_journeys) == (0.2, 7)
    assert "395 journeys counted as abandoned" in game.findings()[1]
    assert "over 3 d at the end of the log. 99% of journeys never pause" in game.findings()[1]
    assert make_game(log, abandoned_after="never").observed_success_rate == 100 / 105


def test_last_outcome_applies_unless_cut_at_outcome():
    log = make_log(("won mail lost", 2), ("lost won", 1))
    assert count_variants(log) == {
        "won mail (after success) lost negative": 2,
        "lost won positive": 1,
    }
    assert count_variants(log, cut_at_outcome=True) == {"won positive": 2, "lost negative": 1}


def test_near_match_of_outcome_label_warns():
    log = make_log(("ask won", 1), ("ask lost", 1), (["ask", "Lost "], 2))
    with pytest.warns(cn.CaseNotionWarning, match="also has 'Lost '. If that is a failure"):
        count_variants(log)
    assert sum(count_variants(log, failure=["lost", "Lost "]).values()) == 4


def test_derived_step_name_collision_is_rejected():
    log = make_log(("won mail", 1), (["mail (after success)", "lost"], 1))
    with pytest.raises(cn.CaseNotionError, match=r"step name 'mail \(after success\)'.*collides"):
        count_variants(log)


def test_outcome_column_values_are_normalized():
    final_values = ["Paid", "paid ", "left", "expired", None, " "]
    log = make_log(("ask offer", 6)).assign(
        status=[value for final_value in final_values for value in (None, final_value)]
    )
    options = {"outcome_key": "status", "success": "paid"}
    assert count_variants(log, **options, failure=None) == {
        "ask offer positive": 2,
        "ask offer negative": 2,
    }
    assert count_variants(log, **options, failure="left")["ask offer negative"] == 1


@pytest.mark.parametrize("null_marker", ["NULL", "\\N", "(not set)", "N/A"])
def test_null_markers_are_not_outcomes(null_marker):
    log = make_log(("a b", 3)).assign(
        status=["paid", null_marker, null_marker, "left", null_marker, null_marker]
    )
    options = {"outcome_key": "status", "success": "paid"}
    assert count_variants(log, **options, failure=None) == {"a b positive": 1, "a b negative": 1}
    assert count_variants(
        log.assign(status=["paid"] * 2 + [null_marker] * 4), **options, failure=null_marker
    ) == {
        "a b positive": 1,
        "a b negative": 2,
    }


def test_reopened_case_is_open():
    log = make_log(("a b", 3)).assign(status=["new", "paid", "new", "left", "left", "new"])
    assert (
        sum(count_variants(log, outcome_key="status", success="paid", failure="left").values()) == 2
    )


@pytest.mark.parametrize(("values", "success"), [([True, False], True), ([1.0, 0.0], 1)])
def test_outcome_column_accepts_booleans_and_numbers(values, success):
    log = make_log(("ask", 3)).assign(result=[*values, None])
    actual = count_variants(log, outcome_key="result", success=success, failure=None)
    assert actual == {"ask positive": 1, "ask negative": 1}


def test_abandoned_after_classifies_inactive_journey_as_failure():
    log = make_log(("ask won", 1), ("ask", 2))
    log.loc[log["case"] != "c00002", "timestamp"] += pd.Timedelta(days=40)
    actual = count_variants(log, failure=None, abandoned_after="30 days")
    assert actual == {"ask won positive": 1, "ask negative": 1}


def test_preprocessing_options_transform_variants():
    log = make_log(("a a b a won", 2), ("b lost", 2), ("a lost", 1))
    failed_variants = {"b lost negative": 2, "a lost negative": 1}
    assert count_variants(log) == {"a a b a won positive": 2, **failed_variants}
    assert count_variants(log, collapse_repeats=True) == {
        "a b a won positive": 2,
        **failed_variants,
    }
    assert count_variants(log, number_repeats=True) == {
        "a a #2 b a #3 won positive": 2,
        **failed_variants,
    }
    assert count_variants(log, number_repeats=["b"]) == count_variants(log)
    assert "a lost negative" not in count_variants(log, min_variant_count=2)
    only_b = {"b positive": 2, "b negative": 2, "negative": 1}
    assert count_variants(log, keep_activities=["b"]) == only_b
    assert (
        count_variants(log, actors=dict.fromkeys(["a", "won", "lost"], "ignore") | {"b": "user"})
        == only_b
    )


def test_lifecycle_filters_transitions():
    log = make_log(("a a won", 1), ("a won lost", 1))
    log["lifecycle:transition"] = ["START", "COMPLETE", None, "complete", "schedule", "complete"]
    assert count_variants(log, lifecycle="complete") == {"a won positive": 1, "a lost negative": 1}


def test_start_transitions_are_excluded_by_default():
    complete_only_log = make_log(("a won", 1), ("a lost", 1))
    log = make_log(("a a won", 1), ("a a lost", 1))
    log["lifecycle:transition"] = ["Start", "Complete", None] * 2
    with pytest.warns(cn.CaseNotionWarning, match="only 'complete' events"):
        game = make_game(log)
        assert count_variants(log) == count_variants(complete_only_log)
    assert cn.insert_game(complete_only_log, game)["casenotion:fits_game"].all()
    assert "a a won positive" in count_variants(log, lifecycle=["start", "complete"])
    log["lifecycle:transition"] = ["start", "start", "complete"] * 2  # 'a' has no 'complete' event.
    assert "a a won positive" in count_variants(log)


def test_events_without_case_form_no_journey():
    log = SMALL_LOG.assign(case=SMALL_LOG["case"].replace("c00001", None))
    with pytest.warns(cn.CaseNotionWarning, match="kept apart"):
        assert count_variants(log)["ask offer won positive"] == 2


def test_actor_column_can_assign_activity_to_both_players():
    log = make_log(("call won", 1), ("call lost", 1)).assign(
        who=["Provider", "user", "customer", "user"]
    )
    game = cn.discover_game(log, **OUTCOME_OPTIONS, actors="who")
    assert {step.actor for step in game.journeys.steps if step.activity == "call"} == {
        "provider",
        "user",
    }


def test_shared_action_turns_choice_into_chance():
    actors = make_actors(SMALL_LOG, "won", "lost")
    options = {**OUTCOME_OPTIONS, "actors": actors, "min_support": 1}
    choice_game = cn.discover_game(SMALL_LOG, **options)
    assert choice_game.success_probability == pytest.approx(1)
    assert "says nothing about this service" in choice_game.findings()[-1]
    chance_game = cn.discover_game(SMALL_LOG, **options, actions={"won": "check", "lost": "check"})
    assert chance_game.success_probability == pytest.approx(0.6)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_actor_table_round_trips_through_spreadsheet(tmp_path, suffix):
    names = ["=send", "007", "NA", " view ", "-1 click"]
    log = make_log(([*names, "won"], 2), ([*names, "lost"], 1))
    write_table(cn.draft_actors(log), tmp_path / f"actors{suffix}")
    game = cn.discover_game(log, **OUTCOME_OPTIONS, actors=tmp_path / f"actors{suffix}")
    steps = next(iter(game.journeys)).steps
    assert [(step.activity, step.actor) for step in steps[:5]] == list(
        zip(names, ["provider", *["user"] * 4], strict=True)
    )


def test_draft_actors_uses_role_and_staff_columns(sample_journeys, sample_game):
    game = cn.discover_game(
        sample_journeys, **SAMPLE_OPTIONS | {"actors": cn.draft_actors(sample_journeys)}
    )
    assert game.edges.equals(sample_game.edges)
    staff_log = sample_journeys.assign(
        resource=sample_journeys["actor"].map({"provider": "desk"})
    ).drop(columns="actor")
    assert cn.draft_actors(staff_log)["actor"].equals(cn.draft_actors(sample_journeys)["actor"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"actors": {"ask": "user", "ofer": "user"}},
            "3 activities: 'lost', 'offer', 'won'.*'ofer'",
        ),
        ({"actors": {"ask": "staff"}}, "actors must be.*got 'staff'"),
        (
            {"actors": {"provider": ["ask"]}},
            r"actors must map each activity to one name, got \['ask'\]",
        ),
        ({"actors": "case"}, "must hold 'provider' or 'user'"),
        ({"actors": "who"}, "actors='who' is not a column"),
        ({"actors": "missing.csv"}, "missing.csv"),
        ({"actors": 5}, "actors.*5|actors.*int"),
        ({"adjust_for": "age"}, "adjust_for='age' is not a column"),
        ({"actors": SMALL_LOG}, "needs the columns 'activity' and 'actor'"),
        ({"actors": pd.DataFrame({"Activity": "a", "Actor": ["user", "provider"]})}, "both"),
        ({"failure": None}, "All 3 finished journeys succeed, and 6 are still open"),
        ({"success": "wonn"}, "does not occur.*Did you mean 'won'"),
        ({"success": []}, "at least one"),
        ({"success": "ask"} | {"cut_at_outcome": True}, "All 9 finished journeys succeed"),
        ({"success": "lost"}, "both success and failure"),
        ({"outcome_key": "activity", "cut_at_outcome": True}, "Use one of the two"),
        ({"lifecycle": "complete"}, "needs a column 'lifecycle:transition'"),
        ({"keep_activities": ["asks"]}, "Did you mean 'ask'"),
        ({"min_variant_count": 3}, "min_variant_count=3.*not both outcomes"),
        ({"epsilon": 0}, "epsilon=0 must be"),
        ({"epsilon": "0.1"}, "epsilon='0.1' must be"),
        ({"min_support": 0.5}, "min_support=0.5 must be"),
        ({"weight_offset": float("nan")}, "weight_offset=nan must be"),
        ({"abandoned_after": 30}, "abandoned_after=30"),
        ({"collapse_repeats": "no"}, "collapse_repeats='no' must be"),
        ({"epsilom": 1}, "Did you mean 'epsilon'"),
        ({"variant": "aalpy", "learner": "best"}, "learner='best' must be"),
    ],
)
def test_discover_game_rejects_invalid_options(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        count_variants(SMALL_LOG, **options)


def test_discover_game_rejects_empty_outcome_column():
    with pytest.raises(cn.CaseNotionError, match=r"needs journeys with each outcome.*empty cells"):
        count_variants(SMALL_LOG.assign(status=None), outcome_key="status")
