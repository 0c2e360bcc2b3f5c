"""The contract that all analysis methods share, in Python and on the command line."""

import copy
import functools
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import polars as pl
import pytest
from pm4py.objects.log.obj import Event, EventLog, EventStream

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.core.columns import require_column
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.io.eventlog import convert_frame_to_eventlog

CASE, ACTIVITY, TIME, ROW = "case:concept:name", "concept:name", "time:timestamp", "row_id"
AMBIGUOUS_IDS = ["007", "7", "NA", "=1+1", "1e3", "<b>ü"]


@dataclass(frozen=True)
class Method:
    """An analysis method: its command, its two verbs, and a sample to run it on."""

    command: str
    insert: Callable
    discover: Callable
    sample: str
    id_column: str
    result_column: str
    table_flag: str
    options: tuple = ()

    @property
    def keywords(self):
        return dict(self.options)

    @property
    def flags(self):
        return [argument for name, value in self.options for argument in (f"--{name}", value)]

    @functools.cached_property
    def log(self):
        """The sample under pm4py's names, with ids that type inference would corrupt."""
        names = {"screen": ACTIVITY, "activity": ACTIVITY, "timestamp": TIME, "case": CASE}
        log = cn.sample_log(self.sample).rename(columns=names)
        log = log[log[self.id_column].isin(log[self.id_column].unique()[:70])].reset_index(
            drop=True
        )
        log[self.id_column] = log[self.id_column].replace(
            dict(zip(log[self.id_column].unique(), AMBIGUOUS_IDS, strict=False))
        )
        return log.assign(**{ROW: [f"r{row:06}" for row in log.index]})

    @functools.cached_property
    def model(self):
        return self.discover(self.log, **self.keywords)

    @functools.cached_property
    def result(self):
        return self.insert(self.log, **self.keywords)

    def extract_labels(self, result):
        """Return the value of ``result_column`` for each row id in ``result``."""
        frame = to_dataframe(result)
        return dict(zip(frame[ROW], frame[self.result_column], strict=True))


GAME_OPTIONS = (("success", "subscribe"), ("failure", "cancel"), ("actors", "actor"))
METHODS = [
    Method("segment", cn.segment, cn.discover_case_notion, "clicks", "user", CASE, "--review"),
    Method(
        "patterns",
        cn.insert_patterns,
        cn.discover_patterns,
        "course",
        "user",
        "casenotion:pattern",
        "--tables",
    ),
    Method(
        "clusters",
        cn.insert_clusters,
        cn.discover_clusters,
        "invoices",
        "org:resource",
        "casenotion:cluster",
        "--table",
    ),
    Method(
        "game",
        cn.insert_game,
        cn.discover_game,
        "journeys",
        CASE,
        "casenotion:state",
        "--tables",
        GAME_OPTIONS,
    ),
]


@pytest.fixture(params=METHODS, ids=lambda method: method.command)
def method(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cn.write_log(request.param.log, "log.csv")
    return request.param


def test_result_keeps_all_events_and_input_is_unchanged(method):
    log = method.log.copy(deep=True)
    result = method.insert(log, **method.keywords)
    pd.testing.assert_frame_equal(log, method.log)
    pd.testing.assert_frame_equal(result[log.columns].sort_index(), log)
    assert result[CASE].ne(result[CASE].shift()).sum() == result[CASE].nunique()
    assert result.groupby(CASE)[TIME].is_monotonic_increasing.all()
    assert result[CASE].dtype == result[ACTIVITY].dtype == pd.Series(["text"]).dtype
    assert result[method.result_column].notna().all()
    assert result[method.result_column].nunique() > 1


@pytest.mark.parametrize("kind", ["eventlog", "polars", "lazy", "csv", "parquet"])
def test_log_type_is_preserved_and_does_not_affect_model(method, kind):
    expected_type = pd.DataFrame
    if kind == "eventlog":
        stream = EventStream(map(Event, method.log.to_dict("records")))
        log = convert_frame_to_eventlog(method.log) if CASE in method.log else stream
        expected_type = EventLog
    elif kind in ("polars", "lazy"):
        log = pl.from_pandas(method.log)
        log = log.lazy() if kind == "lazy" else log
        expected_type = type(log)
    else:
        cn.write_log(method.log, log := f"log.{kind}")
    original = copy.deepcopy(log) if kind == "eventlog" else log
    model = method.discover(log, **method.keywords)
    result = method.insert(log, model)
    assert repr(model) == repr(method.model)
    assert type(result) is expected_type
    assert method.extract_labels(result) == method.extract_labels(method.result)
    assert set(AMBIGUOUS_IDS) <= set(to_dataframe(result)[method.id_column])
    assert log is original or log == original


def test_polars_date_decimal_list_and_null_columns_are_preserved(method):
    extra_columns = {
        "rate": pl.lit(1).cast(pl.Decimal(5, 2)),
        "tags": pl.lit([1]),
        "null": pl.lit(None),
    }
    log = pl.from_pandas(method.log).with_columns(pl.col(TIME).dt.date(), **extra_columns)
    result = method.insert(log, **method.keywords).sort(ROW)
    assert result.select(list(extra_columns)).equals(log.select(list(extra_columns)))
    assert result[TIME].dt.date().equals(log[TIME])


def test_stored_model_accepts_unseen_activities(method):
    cn.write_model(method.model, "model.zip")
    assert repr(cn.read_model("model.zip")) == repr(method.model)
    assert method.extract_labels(method.insert(method.log, "model.zip")) == method.extract_labels(
        method.result
    )
    new_log = method.log.head(500).assign(**{TIME: method.log[TIME] + pd.Timedelta(days=400)})
    new_log[ACTIVITY] = new_log[ACTIVITY].where(new_log.index % 5 > 0, "unseen")
    new_log[method.id_column] = "new " + new_log[method.id_column]
    for log in (new_log, new_log[1:2]):
        assert method.insert(log, "model.zip")[method.result_column].notna().sum() == len(log)


def test_applying_model_to_its_result_is_idempotent(method):
    key_options = {"user_key": "user"} if method.command == "segment" else {}
    second_result = method.insert(method.result, method.model, **key_options)
    assert method.extract_labels(second_result) == method.extract_labels(method.result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activty_key": "x"}, "Did you mean 'activity_key'"),
        ({"activity_key": "x"}, "activity_key='x' is not a column"),
        ({"timezone": "Berlin"}, "is not a time zone"),
        ({"dayfirst": "no"}, "must be True or False"),
        ({"sep": ";"}, "such options are for files"),
    ],
)
def test_invalid_log_options_raise_same_error_in_all_verbs(method, options, message):
    for verb in (method.discover, method.insert):
        with pytest.raises(cn.CaseNotionError, match=message):
            verb(method.log, **method.keywords, **options)
    with pytest.raises(cn.CaseNotionError, match=message):
        method.insert(method.log, method.model, **options)


def test_invalid_log_seed_variant_or_model_is_rejected(method):
    other_model = METHODS[METHODS.index(method) - 1].model
    for log, options, message in [
        (method.log[:0], method.keywords, "The log has no events"),
        ([1], method.keywords, "not list"),
        ("missing.csv", method.keywords, "missing.csv: There is no such file"),
        (method.log, {**method.keywords, "random_state": -1}, "random_state=-1 must be a whole"),
        (method.log, {**method.keywords, "variant": "x"}, "is named 'x'"),
        (method.log, {"model": other_model}, f"must come from {method.discover.__name__}"),
        (method.log, {"model": method.model, "variant": "x"}, "model"),
    ]:
        with pytest.raises(cn.CaseNotionError, match=message):
            method.insert(log, **options)


def test_command_matches_python_result(method):
    arguments = [method.command, "log.csv", "-o", "out.xes", "--save-model", "m.zip", *method.flags]
    assert main([*arguments, method.table_flag, "t.xlsx"]) == 0
    assert main([method.command, "log.csv", "-o", "out.csv", "--model", "m.zip"]) == 0
    for path in ("out.xes", "out.csv"):
        assert method.extract_labels(cn.read_log(path)) == method.extract_labels(method.result)
        assert set(AMBIGUOUS_IDS) <= set(cn.read_log(path)[method.id_column])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save-model log.csv", "would destroy an input"),
        ("TABLE ./log.csv", "would destroy an input"),
        ("TABLE link.csv", "would destroy an input"),
        ("-o log.csv", "would destroy an input"),
        ("-o a.csv --activity-key x", "--activity-key 'x' is not a column"),
        ("-o a.csv --timezon UTC", "Did you mean '--timezone'"),
        ("-o a.csv --save-model a.csv", "Two outputs have the path a.csv"),
        ("-o a.csv TABLE t.pdf", "end its name in"),
        ("-o a.csv --save-model missing/m.zip", "does not exist"),
    ],
)
def test_rejected_command_prints_cause_and_writes_nothing(method, flags, message, tmp_path, capsys):
    (tmp_path / "link.csv").symlink_to("log.csv")
    arguments = shlex.split(flags.replace("TABLE", method.table_flag))
    assert_command_rejected(
        [method.command, "log.csv", *method.flags, *arguments], message, tmp_path, capsys
    )


@pytest.mark.parametrize(
    "command",
    [
        "segment log.csv --examples input.csv --review input.csv",
        "segment log.csv --link-graph input.csv -o input.csv",
        "suggest log.csv --table log.csv",
        "patterns log.csv --outcomes input.csv --scores input.csv",
        "clusters log.csv --pseudonym-key-file input.csv --table input.csv",
        "clusters log.csv --gexf log.csv",
        "game log.csv --success a --actors input.csv --tables input.csv",
        "check log.csv -o log.csv",
    ],
)
def test_command_does_not_overwrite_its_inputs(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("log.csv", "input.csv"):
        (tmp_path / name).write_text("original content")
    assert_command_rejected(command.split(), "would destroy an input", tmp_path, capsys)


@pytest.mark.parametrize("name", ["part-0.parquet", "out.parquet"])
def test_command_does_not_write_into_input_parquet_directory(tmp_path, capsys, name):
    cn.write_log(cn.sample_log("clicks"), tmp_path / "part-0.parquet")
    arguments = ["segment", str(tmp_path), "-o", str(tmp_path / name)]
    assert_command_rejected(
        arguments, "would change the directory that is the log", tmp_path, capsys
    )


def assert_command_rejected(arguments, message, directory, capsys):
    original = {path: path.read_bytes() for path in directory.iterdir()}
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in directory.iterdir()} == original


def test_model_falls_back_to_standard_activity_column_only(method):
    log = cn.sample_log(method.sample)
    activity = require_column(log.columns, "activity")
    log = log.rename(columns={activity: "step_label"})
    model = method.discover(log, activity_key="step_label", **method.keywords)
    expected = method.insert(log, model)[method.result_column]
    standard_log = log.rename(columns={"step_label": ACTIVITY})
    assert method.insert(standard_log, model)[method.result_column].equals(expected)
    with pytest.raises(
        cn.CaseNotionError, match="The model learned with activity_key='step_label'"
    ):
        method.insert(log.rename(columns={"step_label": "url"}), model)
