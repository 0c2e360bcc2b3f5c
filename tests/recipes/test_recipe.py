"""Test reading recipes, and their use from Python and the command line."""

import re
from pathlib import Path

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.recipes.recipe import SECTIONS

CANONICAL = """\
log = "März.csv"
user_key = "Kürzel"
dayfirst = false

[segment]
variant = "timeout"
timeout = "10min"
output = "out/cases.csv"

[patterns]
window = 3
drop_activities = ["menu"]
"""
SHARED_OPTIONS = {"user_key": "Kürzel", "dayfirst": False}


@pytest.fixture
def clicks():
    return cn.sample_log("clicks")


@pytest.fixture
def recipe_writer(tmp_path):
    def write_recipe(content):
        path = tmp_path / "monthly" / "audit.toml"
        (path.parent / "out").mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_recipe


@pytest.mark.parametrize(
    "content",
    [
        CANONICAL,
        CANONICAL.encode("utf-8-sig"),
        CANONICAL.encode("utf-16"),
        CANONICAL.encode("cp1252"),
        CANONICAL.replace("\n", "\r\n"),
        CANONICAL.replace("\n", "\r"),
        CANONICAL.replace("user_key", "--user-key").replace("[segment]", "[ Cases ]"),
        CANONICAL.replace("user_key", '"User Key"').replace("log =", "Input ="),
        CANONICAL.replace("false", '"No"').replace("= 3", '= "3"').replace('["menu"]', '"menu"'),
        CANONICAL.replace('"out/cases.csv"', r"'out\cases.csv'").replace("= 3", "= 3.0"),
    ],
    ids=range(10),
)
def test_read_recipe_normalizes_encodings_and_spellings(recipe_writer, content):
    path = recipe_writer(content)
    recipe = cn.read_recipe(path)
    assert recipe.log == str(path.parent / "März.csv")
    assert recipe.options("segment") == {**SHARED_OPTIONS, "variant": "timeout", "timeout": "10min"}
    assert recipe.options("patterns") == {
        **SHARED_OPTIONS,
        "window": 3,
        "drop_activities": ["menu"],
    }
    assert recipe.options("suggest") == {"dayfirst": False}
    assert recipe.settings("segment")["output"] == str(path.parent / "out" / "cases.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_key = “id”", "line 1"),
        ("\n\nuser_key = id", "line 3"),
        ("", "It contains no options"),
        (r'log = "C:\Users\may.csv"', "line 1"),
        (r'log = "logs\new.csv"', "a backslash was read as an escape sequence"),
        ("[game]\nepsilon = 0,5", "line 2"),
        ('[game]\nepsilon = "0,5"', "epsilon='0,5' must be a number"),
        ("[game]\n[game]", "line 2"),
        ("[[game]]", "Write [game] once"),
        ("[clusterz]", "Did you mean 'clusters'"),
        ('user_key = "a"\nuser-key = "b"', "given twice"),
        ('usr_key = "a"', "Did you mean 'user_key'"),
        ('success = "a"', "It belongs under [game]"),
        ("[game]\nwindow = 3", "It belongs under [patterns]"),
        ("[patterns]\nwindw = 3", "Did you mean 'window'"),
        ("[patterns]\nwindow = 2.5", "window='2.5' must be a whole number"),
        ('[segment]\ntimeout = "1h"', 'It needs variant = "timeout"'),
        ('dayfirst = "maybe"', "dayfirst='maybe' must be True or False"),
        ('user_key = ["a", "b"]', "user_key=['a', 'b'] must be a string"),
        ("[patterns.drop_activities]\nmenu = 1", "got a table"),
        ('[patterns]\nby = "weak"', "Did you mean 'week'"),
        ('[segment]\nvariant = "timeot"', "Did you mean 'timeout'"),
        ('[report]\npath = "r.html"', "the output file with output"),
        ('plugin = "mine.py"', "A recipe never runs code"),
        ('[game]\nprovider = ["a"]', "Use actors"),
        ('[report]\npseudonym_key_file = "key.txt"', "no such file"),
    ],
)
def test_recipe_error_names_file_and_cause(recipe_writer, text, message):
    with pytest.raises(cn.CaseNotionError, match=re.escape(message)) as error:
        recipe = cn.read_recipe(recipe_writer(text))
        for command in SECTIONS:
            recipe.settings(command)
    assert "audit.toml" in str(error.value)


def test_syntax_error_omits_secret(recipe_writer):
    with pytest.raises(cn.CaseNotionError) as error:
        cn.read_recipe(recipe_writer("[report]\npseudonym_key = swordfish"))
    assert "swordfish" not in str(error.value)


def test_recipe_resolves_paths_but_not_labels(recipe_writer):
    path = recipe_writer(
        '[segment]\nlink_graph = "links.csv"\n[patterns]\nsessions = "auto"\nactions = "a.xlsx"\n'
        '[game]\nactors = "org.role"\nsuccess = 1\nfailure = "quit.csv"\nby = "os"\n'
        '[clusters]\nperiod = [2024-01-01, 2024]\npseudonym_key_file = "key.txt"\n'
    )
    (path.parent / "key.txt").write_text("secret\n")
    recipe = cn.read_recipe(path)
    assert recipe.options("segment") == {"link_graph": str(path.parent / "links.csv")}
    assert recipe.options("patterns") == {
        "sessions": "auto",
        "actions": str(path.parent / "a.xlsx"),
    }
    assert recipe.options("game") == {
        "actors": "org.role",
        "success": ["1"],
        "failure": ["quit.csv"],
    }
    assert recipe.options("clusters") == {
        "period": ["2024-01-01", "2024"],
        "pseudonym_key": "secret",
    }


def test_command_matches_python_and_flags_override_recipe(recipe_writer, clicks):
    path = recipe_writer(CANONICAL)
    cn.write_log(clicks.rename(columns={"user": "Kürzel"}), path.parent / "März.csv")
    recipe = cn.read_recipe(path)

    def run_command(*flags):
        assert main(["segment", "--recipe", str(path), *flags]) == 0
        return set(cn.read_log(path.parent / "out" / "cases.csv")["case:concept:name"])

    def compute_case_ids(timeout):
        return set(cn.segment(clicks, variant="timeout", timeout=timeout)["case:concept:name"])

    python_result = cn.segment(recipe.log, **recipe.options("segment"))
    assert run_command() == set(python_result["case:concept:name"]) == compute_case_ids("10min")
    assert run_command("--timeout", "2h") == compute_case_ids("2h") != compute_case_ids("10min")


def test_recipe_configures_every_command(recipe_writer, plug_in, capsys):
    def find_expensive_cases(events, *, above: float):
        return events.frame[events.first & (events.frame["case:amount"] > above)]

    plug_in("checks", cn.Variant("expensive", find_expensive_cases))
    path = recipe_writer(
        'log = "log.csv"\nrandom_state = 2\n[suggest]\npairs = false\ntable = "out/suggest.csv"\n'
        '[patterns]\nresamples = 0\nscores = "out/patterns.csv"\n'
        '[clusters]\nobject_key = "vendor"\ndecompose = true\ntable = "out/clusters.csv"\n'
        '[game]\nsuccess = "Pay invoice"\nfailure = "Block payment"\nnumber_repeats = false\n'
        'actors = "actors.csv"\nresamples = 5\ntables = "out/game.csv"\n'
        '[check]\noutput = "out/check.csv"\n[[check.expensive]]\nabove = 10000\n'
    )
    log = cn.sample_log("invoices")
    cn.write_log(log, path.parent / "log.csv")
    cn.write_table(cn.draft_actors(log), path.parent / "actors.csv")
    for command in ("suggest", "patterns", "clusters", "game", "check"):
        assert main([command, "--recipe", str(path)]) == 0, capsys.readouterr().err
        assert (path.parent / "out" / f"{command}.csv").exists()
    expected_count = log.loc[log["case:amount"] > 10_000, "case:concept:name"].nunique()
    assert len(cn.read_table(path.parent / "out" / "check.csv")) == expected_count
    assert len(cn.read_table(path.parent / "out" / "clusters.csv")) == log["case:vendor"].nunique()
    assert "Clusters within clusters" in capsys.readouterr().out


def test_plugin_paths_are_resolved_by_type(recipe_writer, plug_in):
    type Location = Path

    def split_streams(events, *, lookup: Location, label: str, sources: list[Path]):
        return events.stream

    plug_in("segmenters", cn.Variant("streams", split_streams))
    path = recipe_writer(
        '[segment]\nvariant = "streams"\nlookup = "codes"\nlabel = "a.csv"\nsources = "b"'
    )
    assert cn.read_recipe(path).options("segment") == {
        "variant": "streams",
        "lookup": str(path.parent / "codes"),
        "label": "a.csv",
        "sources": [str(path.parent / "b")],
    }


def test_recipe_error_keeps_key_names_on_command_line(recipe_writer, capsys):
    path = recipe_writer('log = "log.csv"\n[game]\nmin_support = "many"')
    assert main(["report", "--recipe", str(path), "-o", str(path.with_name("r.html"))]) == 1
    assert "for [game]: min_support='many' must be" in capsys.readouterr().err


def test_recipe_passes_reader_options(recipe_writer, plug_in, clicks):
    def read_first_rows(path, *, rows: int):
        return clicks.head(rows)

    plug_in("readers", cn.Variant("first_rows", read_first_rows))
    path = recipe_writer('log = "audit.toml"\nreader = "first_rows"\nrows = 20\n')
    recipe = cn.read_recipe(path)
    assert len(cn.segment(recipe.log, **recipe.options("segment"))) == 20
    report = cn.save_report(path=path.parent / "r.html", recipe=path, skip=["patterns", "check"])
    assert "20 events" in report.findings["Cases"][0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_key_file_is_decoded_and_stripped(encoding, tmp_path):
    (tmp_path / "key.txt").write_text("sécret\r\n", encoding)
    recipe = cn.read_recipe({"clusters": {"pseudonym_key_file": str(tmp_path / "key.txt")}})
    assert recipe.options("clusters") == {"pseudonym_key": "sécret"}
