"""Logs that span several files, sheets or Parquet partitions."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.io.file_sets import is_single_log

HEADER = "user,activity,timestamp"


def write_files(directory, **texts):
    for name, text in texts.items():
        (directory / f"{name}.csv").write_text(text + "\n", encoding="utf-8")
    return [directory / f"{name}.csv" for name in texts]


def make_log(month, **columns):
    times = [f"2024-{month:02}-14 10:0{minute}" for minute in range(2)]
    return pd.DataFrame({"user": "u", "activity": ["home", "pay"], "timestamp": times, **columns})


def test_files_share_date_order_and_column_types(tmp_path):
    paths = write_files(
        tmp_path,
        part2=f"{HEADER},shop,price\nu,a,01/02/2024 10:00,7,1.50",
        part3=HEADER,
        part10=f"price,shop,{HEADER},count\n2,007,u,b,13/02/2024 10:00,5",
    )
    for source in (paths, [*paths, paths[0]], tmp_path / "part*.csv"):
        log = cn.read_log(source)
        assert log["timestamp"].dt.strftime("%d %b").tolist() == ["01 Feb", "13 Feb"]
        assert (log["shop"].tolist(), log["price"].tolist()) == (["7", "007"], [1.5, 2])
        assert log["count"].tolist() == [pd.NA, 5]
    cn.write_log(log, tmp_path / "out.csv")
    assert cn.read_table(tmp_path / "out.csv")["price"].tolist() == ["1.50", "2"]


def test_tables_of_records_are_not_one_log(tmp_path):
    paths = write_files(
        tmp_path,
        orders="order,timestamp\n1,2024-03-14",
        bills="bill,order,timestamp\n9,1,2024-03-15",
    )
    assert not is_single_log(paths)
    assert is_single_log(write_files(tmp_path, a=HEADER, b=f"{HEADER},extra"))
    with pytest.raises(cn.CaseNotionError, match=r"not one log.*build_event_log"):
        cn.read_log(paths)


def test_file_name_is_kept_if_no_column_names_user(tmp_path):
    text = "activity,timestamp\nhome,2024-03-14 10:00"
    paths = write_files(tmp_path, ana=text, ben=text)
    assert cn.read_log(paths)["source_file"].tolist() == ["ana.csv", "ben.csv"]


def test_xes_files_keep_offsets_and_distinct_traces(tmp_path):
    for month, offset in ((1, "+01:00"), (7, "+02:00")):
        log = make_log(month, case="c")
        cn.write_log(log.assign(timestamp=log["timestamp"] + offset), tmp_path / f"{month}.xes")
    with pytest.warns(cn.CaseNotionWarning, match="same id: 'c'"):
        log = cn.read_log(tmp_path / "*.xes")
    assert log["case:concept:name"].tolist() == ["c", "c", "c#2", "c#2"]
    cn.write_log(log, tmp_path / "out.csv")
    times = cn.read_table(tmp_path / "out.csv")["time:timestamp"]
    assert times[[0, 2]].str[11:].tolist() == ["10:00:00.000+01:00", "10:00:00.000+02:00"]


def test_command_does_not_overwrite_match_of_pattern(tmp_path, capsys):
    paths = write_files(tmp_path, a=f"{HEADER}\nu,a,2024-03-14", b=f"{HEADER}\nu,b,2024-03-15")
    assert main(["segment", str(tmp_path / "*.csv"), "-o", str(paths[1])]) == 1
    assert "would destroy an input" in capsys.readouterr().err


def test_sheets_with_same_columns_are_one_log_without_copies(tmp_path):
    path, notes = tmp_path / "log.xlsx", pd.DataFrame({"note": ["x"], "author": ["y"]})
    february = make_log(2).iloc[:, ::-1]
    cn.write_table({"Jan": make_log(1), "Notes": notes, "Feb": february, "Copy": make_log(1)}, path)
    with pytest.warns(cn.CaseNotionWarning, match="not 'Copy'"):
        assert cn.read_log(path)["timestamp"].dt.month.tolist() == [1, 1, 2, 2]
    assert len(cn.read_log(path, sheet="Feb")) == 2
    assert len(cn.read_log(path, sheet=["Jan", "Copy"])) == 4


def test_sheet_with_distant_stray_cell_is_rejected(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER.split(","))
        sheet.write("AO1048576", "x")
    with pytest.raises(cn.CaseNotionError, match="1,048,576 rows and 41 columns"):
        cn.read_log(tmp_path / "log.xlsx")


def test_xlsx_cell_limit_counts_utf16_units(tmp_path):
    with pytest.raises(cn.CaseNotionError, match="40,000 characters"):
        cn.write_table(pd.DataFrame({"label": ["😀" * 20_000]}), tmp_path / "out.xlsx")


def test_partitions_keep_ids_and_later_columns(tmp_path):
    for user in ("007", "07", "7", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        directory = tmp_path / "year=2024" / f"user={user}"
        directory.mkdir(parents=True)
        log = make_log(1, **({"extra": 1} if user == "7" else {})).drop(columns="user")
        log.to_parquet(directory / "part-0.snappy.parquet")
        (directory / ".part-0.snappy.parquet.crc").write_bytes(b"crc")
    (tmp_path / "_SUCCESS").touch()
    log = cn.read_log(tmp_path)
    assert set(log["user"].fillna("none")) == {"007", "07", "7", "a/b", "none"}
    assert (log["extra"].sum(), log["year"].sum()) == (2, 20240)


def test_polars_partitions_are_read_whole(tmp_path):
    import polars as pl

    log = pl.from_pandas(make_log(1).assign(user=["007", "7"]))
    log.write_parquet(tmp_path / "log", partition_by="user")
    assert sorted(cn.read_log(tmp_path / "log")["user"]) == ["007", "7"]


def test_int96_timestamp_is_an_instant(tmp_path):
    table = pa.table({"activity": ["a"], "timestamp": [pd.Timestamp("2024-06-01 05:30")]})
    path = tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    log = cn.read_log(path, timezone="Europe/Berlin")
    assert log["timestamp"][0] == pd.Timestamp("2024-06-01 07:30+02:00")
