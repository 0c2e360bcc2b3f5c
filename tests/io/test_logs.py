"""``read_log`` and ``write_log``: round trips, reader selection and errors."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.core.progress import use_progress_listener
from pm4py_casenotion.io.logs import validate_log_path

CLICKS_CSV = "user,activity,timestamp\n007,1,2024-03-04 09:00:00\n7,2,2024-03-04 09:00:30\n"


@pytest.fixture
def log():
    times = pd.to_datetime(["2024-03-04 09:00:00.5", "2024-03-04 09:01:00.0"], utc=True)
    return pd.DataFrame(
        {
            "case:concept:name": ["007", "7"],
            "concept:name": ["=1+1", ' a;b,"c"\n'],
            "time:timestamp": times.as_unit("us"),
            "count": pd.array([2**53 + 1, None], "Int64"),
            "price": [1.0, 2.0],
            "paid": [True, False],
        }
    )


@pytest.mark.parametrize(
    "suffix", ["csv", "CSV.gz", "csv.bz2", "csv.xz", "csv.zip", "tsv", "parquet", "xes", "xes.gz"]
)
def test_log_round_trips_and_input_is_unchanged(tmp_path, log, suffix):
    expected, path = log.copy(), tmp_path / f"log.{suffix}"
    cn.write_log(log, path)
    pd.testing.assert_frame_equal(cn.read_log(path)[list(log)], expected)
    pd.testing.assert_frame_equal(log, expected)


@pytest.mark.parametrize("file_name", ["log.csv", "log.parquet", "log.xes"])
def test_write_log_accepts_lazy_polars_frame(tmp_path, log, file_name):
    cn.write_log(pl.from_pandas(log).lazy(), tmp_path / file_name)
    pd.testing.assert_frame_equal(cn.read_log(tmp_path / file_name)[list(log)], log)


def test_write_log_omits_offset_of_naive_timestamps_in_csv(tmp_path):
    cn.write_log(pd.DataFrame({"time": [pd.Timestamp("2024-03-04 09:00")]}), tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == "time\n2024-03-04T09:00:00.000\n"


def test_read_log_parses_ambiguous_timestamp_column_only_when_named(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("activity,time,ts\na,2024-03-04,2024-03-05\n")
    assert cn.read_log(path)["ts"][0] == "2024-03-05"
    assert cn.read_log(path, timestamp_key="TS")["ts"][0].day == 5


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "uint8", "uint32", "uint64"])
def test_nullable_parquet_integers_keep_their_type(tmp_path, dtype):
    maximum = int(np.iinfo(dtype).max)
    input_path, output_path = tmp_path / "input.parquet", tmp_path / "output.parquet"
    pq.write_table(pa.table({"n": pa.array([maximum, maximum - 1, None], dtype)}), input_path)
    cn.write_log(cn.read_log(input_path), output_path)
    assert pq.read_table(output_path).equals(pq.read_table(input_path))
    assert cn.read_log(input_path)["n"].tolist() == [maximum, maximum - 1, pd.NA]


@pytest.mark.parametrize("file_name", ["output.csv", "output.xes", "output.parquet"])
def test_nested_parquet_integers_keep_full_precision(tmp_path, log, file_name):
    integer = 2**60 + 1
    nested_columns = {
        "list": [[integer, None], None],
        "struct": [{"n": integer}, None],
        "params": [[{"n": integer}, {"n": None}], []],
        "map": pa.array([[("a", integer), ("b", None)], []], pa.map_(pa.string(), pa.int64())),
    }
    input_path = tmp_path / "input.parquet"
    pq.write_table(pa.table(log.iloc[:, :3].to_dict("list") | nested_columns), input_path)
    cn.write_log(cn.read_log(input_path), tmp_path / file_name)
    restored = cn.read_log(tmp_path / file_name)
    for name in nested_columns:
        assert str(integer) in str(restored[name][0]), name


def test_read_log_concatenates_parquet_directory(tmp_path, log):
    log[:1].to_parquet(tmp_path / "part-0.parquet")
    log[1:].to_parquet(tmp_path / "part-1.parquet")
    assert cn.read_log(tmp_path)["case:concept:name"].tolist() == ["007", "7"]


def test_plugin_reader_is_selected_by_suffix_and_receives_declared_options(tmp_path, plug_in):
    def read_shop_log(path, *, timezone=None, label="none"):
        return pd.DataFrame({"activity": [f"{label} {timezone}"], "time": ["2024-03-04 09:00"]})

    plug_in("readers", cn.Variant("shop", read_shop_log, suffixes=(".shop.csv",)))
    (tmp_path / "log.shop.csv").touch()
    log = cn.read_log(tmp_path / "log.shop.csv", label="pay", timezone="Asia/Tokyo")
    assert log.iloc[0].tolist() == ["pay Asia/Tokyo", pd.Timestamp("2024-03-04 00:00Z")]


@pytest.mark.parametrize(
    ("file_name", "text", "options", "message"),
    [
        ("log.csv", None, {}, "no such file"),
        ("log.pdf", CLICKS_CSV, {}, "known format.*variant"),
        ("log.csv", "user,activity,timestamp\n", {}, "empty"),
        ("log.csv", CLICKS_CSV, {"encodng": "utf-8"}, "Did you mean 'encoding'"),
        ("log.csv", CLICKS_CSV, {"decimal": ";"}, "decimal=';'"),
        ("log.csv", CLICKS_CSV, {"timestamp_key": "when"}, "timestamp_key='when'"),
        ("log.parquet", CLICKS_CSV, {}, "not Parquet"),
        ("log.xlsx", CLICKS_CSV, {}, "not a workbook"),
        ("log.xes", CLICKS_CSV, {}, "not XES"),
    ],
)
def test_read_log_error_names_file_and_cause(tmp_path, file_name, text, options, message):
    if text is not None:
        (tmp_path / file_name).write_text(text)
    with pytest.raises(cn.CaseNotionError, match=f"{file_name}: .*{message}"):
        cn.read_log(tmp_path / file_name, **options)


def test_read_log_rejects_dataframe_as_path(log):
    with pytest.raises(cn.CaseNotionError, match="path"):
        cn.read_log(log)


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("log.xlsx", "must end in"),
        ("log.parquet.gz", "must end in"),
        ("missing/log.xes", "missing does not exist"),
    ],
)
def test_validate_log_path_rejects_unwritable_path(tmp_path, file_name, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        validate_log_path(tmp_path / file_name)


@pytest.mark.parametrize("file_name", ["log.xes", "log.xes.gz", "log.csv", "log.csv.zip"])
@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), cn.CaseNotionError)],
)
def test_write_log_failure_preserves_existing_file(tmp_path, log, file_name, error, expected_type):
    def raise_error(task, fraction):
        raise error

    (tmp_path / file_name).write_text("original")
    with use_progress_listener(raise_error), pytest.raises(expected_type):
        cn.write_log(log, tmp_path / file_name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["original"]


def test_read_log_and_write_log_report_progress(tmp_path, log):
    progress_by_task = {}
    with use_progress_listener(progress_by_task.__setitem__):
        cn.write_log(log, tmp_path / "log.xes.gz")
        cn.read_log(tmp_path / "log.xes.gz")
    assert progress_by_task == {"Writing": 1, "Reading": 1}


def test_xes_round_trip_does_not_import_pm4py(tmp_path, log):
    cn.write_log(log, tmp_path / "input.xes")
    script = (
        "import sys, pm4py_casenotion as cn; cn.write_log(cn.read_log('input.xes'), 'output.xes');"
        "assert 'pm4py' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_model_with_custom_timestamp_key_applies_to_standard_xes(tmp_path, log):
    training_log = log.rename(columns={"time:timestamp": "Wann"})
    model = cn.discover_case_notion(training_log, variant="timeout", timestamp_key="Wann")
    cn.write_log(log, tmp_path / "log.xes")
    times = cn.segment(tmp_path / "log.xes", model)["time:timestamp"]
    assert times.tolist() == log["time:timestamp"].tolist()
