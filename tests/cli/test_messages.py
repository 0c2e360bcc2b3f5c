"""Test that the options which messages name exist as flags of the command that prints them."""

import ast
import re
import shlex
from pathlib import Path

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.commands.report import Parser as ReportParser
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.cli.messages import translate_message
from pm4py_casenotion.cli.parser import CommandParser
from pm4py_casenotion.core.registry import get_variant_options, get_variants
from pm4py_casenotion.report.plan import ANALYSES

PACKAGE_DIRECTORY = Path(cn.__file__).parent
GAME_REPORT = "report log.csv -o r.html --success subscribe --actors actor --skip patterns clusters"


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("segment", "Pass dayfirst=True or dayfirst=False.", "Pass --dayfirst or --no-dayfirst."),
        ("segment", "user_key='user_key' in user_key.csv", "--user-key 'user_key' in user_key.csv"),
        ("segment", "Try suggest_case_id.", "Try 'casenotion suggest'."),
        ("segment", "The model is a log.", "The model is a log."),
        ("game", "draft_actors makes a table.", "--draft-actors makes a table."),
        ("report", "Use draft_actors.", "Use 'casenotion game --draft-actors'."),
        ("report", "Set group_key.", "Set --group-key."),
        ("report", "In the game: set outcome_key.", "In the game: set --game-outcome-key."),
        ("report", "Set outcome_key.", "Set --patterns-outcome-key or --game-outcome-key."),
    ],
)
def test_translate_message_replaces_python_names(command, message, expected):
    parser_class = ReportParser if command == "report" else CommandParser
    assert translate_message(message, parser_class(command, [])) == expected


@pytest.mark.parametrize("analysis", ANALYSES)
def test_report_has_flag_for_every_analysis_option(analysis):
    report_parser, parser = ReportParser("report", []), CommandParser(analysis, [])
    for name in parser.schema.options.keys() & parser.flag_options:
        assert translate_message(f"{analysis}: {name}=1", report_parser).startswith(
            f"{analysis}: --"
        )


def collect_advised_options(package):
    """Return the names that the messages in ``package`` spell as ``name=LITERAL``."""
    names = set()
    for path in (PACKAGE_DIRECTORY / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                names.update(re.findall(r" ([a-z_]+)=(?:['\d]|True|False)", str(node.value)))
    # `kind` is a node attribute of a plugin's game graph.
    return names - {"kind"}


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        ("segment", ["cases"]),
        ("suggest", ["cases/suggest"]),
        ("patterns", ["patterns"]),
        ("clusters", ["clusters"]),
        ("game", ["journeys"]),
        ("check", ["checks"]),
        ("report", ["cases", "patterns", "clusters", "journeys", "checks"]),
    ],
)
def test_options_advised_in_messages_have_flags(command, packages):
    names = set().union(*map(collect_advised_options, ["events", "timestamps", "io", *packages]))
    assert "dayfirst" in names
    parser = (ReportParser if command == "report" else CommandParser)(command, [])
    # A variant's messages appear only when it is selected, and so do its flags.
    variant_options = set().union(*map(get_variant_options, get_variants("segmenters").values()))
    missing = names - {*parser.flag_options, *parser.qualified_names}
    assert missing <= (variant_options if "cases" in packages else set())


@pytest.fixture
def journey_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cn.write_log(cn.sample_log("journeys"), "log.csv")


def test_report_accepts_flag_that_its_error_advises(journey_log, capsys):
    tokens = [*GAME_REPORT.split(), "process", "segment"]
    assert main([*tokens, "--abandoned-after", "never"]) == 1
    advice = re.search(r"--abandoned-after '[^']+'", capsys.readouterr().err)[0]
    assert main([*tokens, *shlex.split(advice)]) == 0
    assert "abandoned_after = " in Path("r.html").read_text("utf-8")


def test_report_rejects_ambiguous_flag_and_names_alternatives(capsys):
    assert main([*GAME_REPORT.split(), "--outcome-key", "result"]) == 1
    assert "--patterns-outcome-key or --game-outcome-key" in capsys.readouterr().err


def test_report_flags_follow_selected_variant():
    flags = "log.csv --segment-variant timeout --segment-timeout 5min --number-repeats"
    _, options = ReportParser("report", flags.split()).parse_command()
    assert options["segment"] == {"variant": "timeout", "timeout": "5min"}
    assert options["game"] == {"number_repeats": True}
