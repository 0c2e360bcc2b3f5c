"""``read_log`` reverses a table only if it lists the newest event first."""

import pandas as pd
import pytest

import pm4py_casenotion as cn


def read_log_from_text(directory, text):
    (directory / "log.csv").write_text(text, encoding="utf-8")
    return cn.read_log(directory / "log.csv")


@pytest.mark.parametrize(
    ("rows", "expected_activities"),  # Each row is three characters: user, activity and minute.
    [
        ("ud3 uc2 ub2 ua1", "abcd"),
        ("uc4 ub4 ua1 ve5 vd3", "deabc"),
        ("uc3 ua1 ub2 ud0", "cabd"),
        ("ua1 ub1 uc1", "abc"),
        ("ue4 ud3 uc2 ub1 ua1 ui7 uh6 ug5 uf4", "abcdefghi"),
        ("ui7 uh6 ug5 ue3 uf4 ud2 uc1 ub0 ua0", "abcdfeghi"),
        ("ub3 ua0 vd4 vc2 wf5 we1 uh8 ug6 vj9 vi7", "ijghefcdab"),
        ("sa8 sb9 tc7 td7 ue6 vf5 wg4 xh3 yi2", "abcdefghi"),
    ],
)
@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_read_log_reverses_only_descending_files(tmp_path, file_format, rows, expected_activities):
    events = [
        (user, activity, f"2024-03-04 09:0{minute}") for user, activity, minute in rows.split()
    ]
    source = pd.DataFrame(events, columns=["user", "activity", "time"])
    path = tmp_path / f"log.{file_format}"
    getattr(source, f"to_{file_format}")(path, index=False)
    assert "".join(cn.read_log(path)["activity"]) == expected_activities


def test_read_log_keeps_descending_cases_with_unrecognized_case_column(tmp_path):
    rows = [
        (order, activity, pd.Timestamp("2024-06-30") + pd.Timedelta(days=delay_days - 2 * order))
        for order in range(50)
        for activity, delay_days in (("create", 0), ("check", 0), ("pay", int(order % 10 == 0)))
    ]
    source = pd.DataFrame(rows, columns=["order", "activity", "date"])
    log = read_log_from_text(tmp_path, source.to_csv(index=False))
    assert log["activity"].tolist() == source["activity"].tolist()


def test_read_log_keeps_order_of_parquet_from_write_log(tmp_path):
    times = pd.date_range("2024-03-04", periods=3, tz="UTC")[::-1]
    cn.write_log(pd.DataFrame({"activity": list("abc"), "time": times}), tmp_path / "log.parquet")
    log = cn.read_log(tmp_path / "log.parquet")
    assert log["activity"].tolist() == list("abc")
    assert log.attrs == {}


@pytest.mark.parametrize("export_step", [1, -1])
def test_read_log_orders_concatenated_descending_exports(tmp_path, export_step):
    source = cn.sample_log("clicks").sort_values("timestamp", kind="stable")
    source["timestamp"] = source["timestamp"].dt.floor("min")
    expected = read_log_from_text(tmp_path, source.to_csv(index=False))
    exports = [
        source[start : start + 3000][::-1].to_csv(index=False)
        for start in range(0, len(source), 3000)
    ]
    log = read_log_from_text(tmp_path, "".join(exports[::export_step]))
    pd.testing.assert_frame_equal(log, expected)
