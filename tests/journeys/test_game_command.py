"""The ``casenotion game`` command."""

import shlex

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.io.tables import read_table

BASE_FLAGS = "--success subscribe --failure cancel --resamples 10"


@pytest.fixture
def game_command(sample_journeys, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cn.write_log(sample_journeys, "log.csv")

    def run_command(arguments):
        exit_code = main(["game", "log.csv", *shlex.split(arguments)])
        output = capsys.readouterr()
        assert bool(exit_code) == ("error" in output.err)
        return output.out + output.err

    return run_command


def test_game_command_prints_findings_and_writes_all_outputs(
    game_command, sample_journeys, sample_game, tmp_path
):
    output = game_command(
        f"{BASE_FLAGS} --actors actor -o out.xes --save-model game.zip --tables all.xlsx "
        "--export game.prism --export game.dot --queries --sweep"
    )
    assert "Bottleneck 1 is after 'request ID check'" in output
    assert output.startswith(f"{sample_game.observed_success_rate:.1%}")
    assert "guarantee " not in output
    assert "Wrote game.props" in output
    assert (tmp_path / "game.dot").read_text() == sample_game.to_dot()
    assert read_table("all.xlsx", sheet="Advice")["action"][0] == "offer a call"
    game_command("--model game.zip --resamples 5 -o from_model.csv")
    expected_gas = cn.insert_game(sample_journeys, sample_game)["casenotion:gas"].tolist()
    for path in "out.xes", "from_model.csv":
        assert cn.read_log(path)["casenotion:gas"].tolist() == expected_gas


def test_draft_actors_flag_writes_usable_table_without_overwriting(game_command):
    assert "These are guesses" in game_command("--draft-actors actors.csv")
    assert game_command(f"{BASE_FLAGS} --actors actors.csv") == game_command(
        f"{BASE_FLAGS} --actors actor"
    )
    assert "may hold your corrections" in game_command("--draft-actors actors.csv")


def test_provider_and_user_flags_assign_actors(game_command):
    actor_flags = (
        f"{BASE_FLAGS} --provider 'send tips' 'offer a call' --user 'sign up' subscribe cancel"
    )
    assert "No actor is given for 10 activities" in game_command(actor_flags)
    assert "choose 'offer a call'" in game_command(f"{actor_flags} --only-named --number-repeats")


def test_game_command_without_actors_prints_bottlenecks_and_no_advice(game_command):
    output = game_command(BASE_FLAGS)
    assert "Bottleneck 1 is after 'request ID check'" in output
    assert "There is no advice, because actors" in output


def test_by_flag_compares_two_groups(game_command):
    assert "beyond the noise" in game_command(
        f"{BASE_FLAGS} --actors actor --by device --tables losses.csv"
    )
    assert read_table("losses.csv")["activity"][0] == "request ID check"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--success"),
        ("--success subscribe --abandoned-after never", "--abandoned-after '30 days'"),
        (f"{BASE_FLAGS} --actors actor --export game.png", "end its name in .prism"),
        (f"{BASE_FLAGS} --actors actor --by device -o out.csv", "--output"),
        (f"{BASE_FLAGS} --provider cancel --user cancel", "both --provider and --user"),
    ],
)
def test_game_command_reports_invalid_flags_in_one_line(game_command, arguments, message):
    (line,) = game_command(arguments).splitlines()
    assert message in line
