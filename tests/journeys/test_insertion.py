"""The columns of ``insert_game``, for each log type and for stored games."""

import pandas as pd
import pm4py
import polars as pl
import pytest

import pm4py_casenotion as cn
from tests.journeys.logs import SAMPLE_OPTIONS, make_actors, make_game, make_log

COLUMNS = ["casenotion:state", "casenotion:success_probability", "casenotion:gas"]
FUNNEL_LOG = make_log(("a lost", 50), ("a b lost", 15), ("a b c won", 35))


def insert_into_case(activities, **options):
    game = make_game(FUNNEL_LOG, **options)
    return cn.insert_game(make_log((activities, 1)), game)


def test_insert_game_writes_probability_and_gas():
    log = insert_into_case("a b c won")
    assert log["casenotion:success_probability"].tolist() == pytest.approx([0.35, 0.7, 1, 1])
    assert log["casenotion:gas"].tolist() == [-1, 1, 21, 41]
    assert log["casenotion:fits_game"].all()


def test_running_case_equals_prefix_of_finished_case():
    assert insert_into_case("a b")[COLUMNS].equals(insert_into_case("a b lost")[COLUMNS].head(2))


def test_running_case_needs_no_outcome_column():
    log = make_log(("a b", 3), ("a", 1)).assign(result=["won"] * 6 + ["lost"])
    game = cn.discover_game(log, success="won", outcome_key="result", actors=make_actors(log))
    actual = cn.insert_game(make_log(("a b", 1)), game)["casenotion:success_probability"]
    assert actual.tolist() == pytest.approx([0.75, 1])


def test_unknown_step_clears_fits_game_and_replay_continues():
    log = insert_into_case("a chat c won")
    assert log["casenotion:success_probability"].tolist() == pytest.approx([0.35, 0.35, 1, 1])
    assert log["casenotion:fits_game"].tolist() == [True, False, False, False]
    assert log["casenotion:gas"].tolist() == [-1, -1, -1, 19]


def test_filtered_events_keep_previous_state():
    log = insert_into_case("x a a b won c", keep_activities=["a", "b"], collapse_repeats=True)
    assert log["casenotion:state"].iloc[0] == "q0"
    assert log["casenotion:gas"].tolist() == [0, -1, -1, 1, 1, 1]
    assert log["casenotion:fits_game"].all()


def test_insert_game_rejects_log_without_known_activities():
    with pytest.raises(cn.CaseNotionError, match="knows none of this log's activities"):
        insert_into_case("x y")


def test_insert_game_validates_learning_options(sample_journeys, sample_game):
    with pytest.raises(cn.CaseNotionError, match="already learned, so 'epsilon'"):
        cn.insert_game(sample_journeys, sample_game, epsilon=1)
    with pytest.raises(cn.CaseNotionError, match="needs the option 'success'"):
        cn.insert_game(sample_journeys)


def test_insert_game_ignores_row_order_and_preserves_input(sample_journeys, sample_game):
    shuffled = sample_journeys.sample(frac=1, random_state=0)
    original = shuffled.copy()
    assert cn.insert_game(shuffled, **SAMPLE_OPTIONS).equals(
        cn.insert_game(sample_journeys, sample_game)
    )
    assert shuffled.equals(original)


def test_game_columns_round_trip_through_pm4py_and_xes(sample_journeys, sample_game, tmp_path):
    log = cn.insert_game(sample_journeys, sample_game)
    assert sum(pm4py.discover_dfg(log)[1].values()) == 800
    cn.write_log(log, tmp_path / "game.xes")
    from_pm4py = pm4py.read_xes(str(tmp_path / "game.xes"), variant="iterparse")
    formatted = pm4py.format_dataframe(log.copy())
    for converted in from_pm4py, formatted, cn.read_log(tmp_path / "game.xes"):
        assert converted[COLUMNS].to_numpy().tolist() == log[COLUMNS].to_numpy().tolist()


def test_insert_game_rejects_log_with_mostly_unknown_activities(sample_journeys, sample_game):
    activities = sample_journeys["activity"]
    log = sample_journeys.assign(
        activity=activities.where(activities == "sign up", activities + "!")
    )
    with pytest.raises(cn.CaseNotionError, match="knows only 14% of this log's activities"):
        cn.insert_game(log, sample_game)


def test_insert_game_preserves_log_type(sample_journeys, sample_game, tmp_path):
    expected = cn.insert_game(sample_journeys, sample_game)
    expected_gas = expected["casenotion:gas"].tolist()
    assert (
        cn.insert_game(pl.from_pandas(sample_journeys), **SAMPLE_OPTIONS)[
            "casenotion:gas"
        ].to_list()
        == expected_gas
    )
    event_log = pm4py.convert_to_event_log(expected.drop(columns=COLUMNS))
    assert [
        event["casenotion:gas"]
        for trace in cn.insert_game(event_log, **SAMPLE_OPTIONS)
        for event in trace
    ] == expected_gas
    cn.write_log(sample_journeys, tmp_path / "log.csv")
    assert (
        cn.insert_game(tmp_path / "log.csv", **SAMPLE_OPTIONS)["casenotion:gas"].tolist()
        == expected_gas
    )


def test_loaded_game_equals_original(sample_journeys, tmp_path):
    log = sample_journeys.rename(columns={"activity": "task"})
    options = {"number_repeats": ["invite colleague"], "do_nothing": True, "weight_offset": 0.1}
    game = cn.discover_game(log, **SAMPLE_OPTIONS, **options, activity_key="task")
    cn.write_model(game, tmp_path / "game.zip")
    loaded_game = cn.read_model(tmp_path / "game.zip")
    pd.testing.assert_frame_equal(loaded_game.states, game.states)
    pd.testing.assert_frame_equal(loaded_game.bootstrap(5).samples, game.bootstrap(5).samples)
    assert repr(loaded_game) == repr(game)
    expected = cn.insert_game(log, game)[COLUMNS]
    assert cn.insert_game(log, tmp_path / "game.zip")[COLUMNS].equals(expected)
    assert cn.insert_game(sample_journeys, loaded_game, activity_key="activity")[COLUMNS].equals(
        expected
    )
    with pytest.raises(cn.CaseNotionError, match="learned with activity_key='task'"):
        cn.insert_game(sample_journeys, loaded_game)


@pytest.mark.parametrize("options", [{}, {"keep_activities": ["ask"]}])
def test_outcome_probability_persists_after_outcome(options):
    log = make_log(("ask won mail", 3), ("ask lost mail", 1))
    game = make_game(log, **options)
    actual = cn.insert_game(log, game)["casenotion:success_probability"].tolist()
    assert actual[-6:] == pytest.approx([0.75, 1, 1, 0.75, 0, 0])
