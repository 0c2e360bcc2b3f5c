import csv
import os
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

import pm4py_casenotion as cn

pytest.importorskip("pm4py_casenotion_moodle")

HEADER = [
    *("Time", "User full name", "Affected user", "Event context", "Component", "Event name"),
    *("Description", "Origin", "IP address"),
]
DATA_DIRECTORY = Path(
    os.environ.get("CASENOTION_DATA", Path(__file__).resolve().parents[4] / "shared/data")
)


def make_row(time, event="Course viewed", user="7", name="-", **cells):
    description = f"The user with id '{user}' viewed the course with id '2'." if user else "Seen"
    values = [time, name, "-", "Course: Art", "System", event, description, "web", "192.0.2.1"]
    return dict(zip(HEADER, values, strict=True)) | cells


@pytest.fixture
def read_export(tmp_path):
    def write_and_read(
        rows, columns=HEADER, header=None, line_ending="\n", variant="moodle", **options
    ):
        path = tmp_path / "logs.csv"
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            lines = [header or columns, *([row[name] for name in columns] for row in rows)]
            csv.writer(file, lineterminator=line_ending).writerows(lines)
        return cn.read_log(path, variant=variant, **options)

    return write_and_read


DESCENDING_ROWS = [
    make_row("14/03/24, 09:01", "d"),
    make_row("14/03/24, 09:00", "c"),
    make_row("14/03/24, 09:00", "b."),
    make_row("2/03/24, 23:59", "a"),
]
EXPECTED_ACTIVITIES = [f"System: {event}" for event in "abcd"]


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "columns", [HEADER, HEADER[::-1], [HEADER[index] for index in (6, 0, 5, 4)]]
)
def test_reader_orders_rows_for_any_column_layout(read_export, columns, line_ending):
    log = read_export(DESCENDING_ROWS, columns, line_ending=line_ending)
    assert log["activity"].tolist() == EXPECTED_ACTIVITIES
    assert set(log["user"]) == {"7"}
    assert log["timestamp"].iloc[0] == pd.Timestamp("2024-03-02 23:59", tz="UTC")


def test_reader_preserves_ascending_row_order(read_export):
    assert read_export(DESCENDING_ROWS[::-1])["activity"].tolist() == EXPECTED_ACTIVITIES


def test_reader_orders_concatenated_exports(read_export):
    later_rows = [make_row("15/04/24, 09:00", "f"), make_row("15/04/24, 09:00", "e")]
    log = read_export([*DESCENDING_ROWS, dict(zip(HEADER, HEADER, strict=True)), *later_rows])
    assert log["activity"].str[-1].tolist() == list("abcdef")


def test_reader_accepts_translated_headers(read_export):
    assert (
        read_export(DESCENDING_ROWS, header=[f"Spalte {letter}" for letter in "ABCDEFGHI"])[
            "activity"
        ].tolist()
        == EXPECTED_ACTIVITIES
    )


@pytest.mark.parametrize(
    "time",
    [
        "14/03/24, 15:05",
        "03/14/24, 15:05:00",
        "14.03.2024 15:05",
        "2024-03-14 15:05",
        "14 March 2024, 3:05 PM",
        "14. März 2024, 15:05",
        "2024年 03月 14日 15:05",
    ],
)
def test_reader_parses_date_formats(read_export, time):
    options = {"timestamp_format": "%Y年 %m月 %d日 %H:%M"} if "年" in time else {}
    log = read_export([make_row(time)], timezone="Europe/Berlin", **options)
    assert log["timestamp"].tolist() == [pd.Timestamp("2024-03-14 14:05", tz="UTC")]


def test_reader_requires_dayfirst_for_ambiguous_dates(read_export):
    rows = [make_row("3/02/24, 09:00"), make_row("1/02/24, 09:00")]
    with pytest.raises(cn.CaseNotionError, match="dayfirst"):
        read_export(rows)
    assert set(read_export(rows, dayfirst=True)["timestamp"].dt.month) == {2}


@pytest.mark.parametrize(
    "times",
    [
        ["2 Jan, 10:00", "31 Dec, 23:00", "30 Dec, 09:00"],
        ["2. Jan., 10:00", "31. Dez., 23:00", "30. Dez., 09:00"],
        ["Jan 2, 10:00 AM", "Dec 31, 11:00 PM", "Dec 30, 9:00 AM"],
        ["02/01, 10:00", "31/12, 23:00", "30/12, 09:00"],
    ],
)
def test_reader_requires_year_for_yearless_dates(read_export, times):
    rows = [make_row(time) for time in times]
    with pytest.raises(cn.CaseNotionError, match=r"have no year\. Set year"):
        read_export(rows)
    for variant_rows in (rows, rows[:2], rows[::-1]):
        days = read_export(variant_rows, year=2017)["timestamp"].dt.strftime("%Y-%m-%d %H").tolist()
        assert days[-2:] == ["2016-12-31 23", "2017-01-02 10"]


@pytest.mark.parametrize("year", [17, "2017", True])
def test_reader_rejects_invalid_year(read_export, year):
    with pytest.raises(cn.CaseNotionError, match=f"year={year!r} must be"):
        read_export([make_row("2 Jan, 10:00")], year=year)


def test_reader_rejects_concatenated_yearless_exports(read_export):
    times = ["9 May, 10:00", "8 May, 10:00", "1 Jun, 10:00", "1 Apr, 10:00"]
    with pytest.raises(cn.CaseNotionError, match=r"row 3 .* year is ambiguous"):
        read_export([make_row(time) for time in times], year=2017)


def test_reader_matches_names_to_ids(read_export):
    time = "14/03/24, 09:00"
    rows = [
        make_row(time, user="7", name="Ada"),
        make_row(time, user="7"),
        make_row(time, user=None, name="Ada"),
        make_row(time, user="8", name="Ada", **{"Affected user": "Bo"}),
        make_row(time, user="8", name="Bo"),
        make_row(time, user="9", name="Bo"),
        make_row(time, user=None, name="Cy"),
    ]
    expected = ["Ada", "Ada", "Ada", "Ada", "Bo (8)", "Bo (9)", "Cy"]
    assert read_export(rows)["user"].tolist() == expected[::-1]


def test_reader_reports_rows_without_actor(read_export):
    time = "14/03/24, 09:00"
    other_user_row = make_row(time, Description="User enabled grading for the user with id: 9")
    rows = [
        make_row(time),
        make_row(time, user=None),
        other_user_row,
        make_row(time, user="-1"),
        make_row(time, Origin="cli"),
    ]
    message = r"5 rows, there are 2 with no actor .* and 2 written by Moodle itself"
    with pytest.warns(cn.CaseNotionWarning, match=message) as records:
        assert read_export(rows)["user"].tolist() == ["7"]
    assert records[0].filename == __file__
    with pytest.warns(cn.CaseNotionWarning, match="kept with no user"):
        assert read_export(rows, keep_all=True)["user"].isna().sum() == 4
    with pytest.raises(cn.CaseNotionError, match="No row has a user"):
        read_export(rows[1:])


@pytest.mark.parametrize(
    "description",
    [
        "created the 'quiz' activity with course module id '3'",
        "manually graded the question with id '5'",
        "viewed the grader report in the gradebook",
    ],
)
def test_students_reader_excludes_staff(read_export, description):
    rows = [
        *DESCENDING_ROWS,
        make_row("1/03/24, 09:00", Description=f"The user with id '1' {description}."),
        make_row("1/03/24, 08:00", user="1"),
    ]
    assert read_export(rows)["role"].tolist() == ["staff"] * 2 + ["student"] * 4
    assert (
        read_export(rows, variant="moodle_students", dayfirst=True)["activity"].tolist()
        == EXPECTED_ACTIVITIES
    )


def test_reader_normalizes_non_breaking_spaces(read_export):
    pasted_row = make_row(
        "14/03/24,\xa009:00", Description="The\xa0user with id\xa0'4' viewed the course."
    )
    assert read_export([pasted_row])["user"].tolist() == ["4"]


def test_reader_accepts_xlsx(tmp_path):
    cn.write_table(pd.DataFrame(DESCENDING_ROWS), tmp_path / "logs.xlsx")
    assert (
        cn.read_log(tmp_path / "logs.xlsx", variant="moodle")["activity"].tolist()
        == EXPECTED_ACTIVITIES
    )


def test_reader_rejects_other_tables(read_export):
    with pytest.raises(cn.CaseNotionError, match="does not look like a Moodle log export"):
        read_export(DESCENDING_ROWS, HEADER[:3])
    with pytest.raises(cn.CaseNotionError, match="empty"):
        read_export([])


@pytest.mark.skipif(
    not DATA_DIRECTORY.is_dir(), reason="the public logs are not beside the checkout"
)
def test_edify_export_matches_reference_events(capsys):
    export = DATA_DIRECTORY / "behaviour/moodle_edify_raw_export.csv.gz"
    with pytest.warns(cn.CaseNotionWarning, match="14,924 with no actor"):
        log = cn.read_log(export, variant="moodle")
    log = log[log["component"] != "Attendance"]  # The reference lacks these actors.
    reference = pd.read_csv(DATA_DIRECTORY / "behaviour/moodle_edify_events.csv.gz")
    assert log["activity"].tolist() == reference["action"].tolist()
    assert ("u" + log["user"]).tolist() == reference["user"].tolist()
    assert log["role"].tolist() == reference["role"].tolist()
    agreement = pd.crosstab(log["course"].to_numpy(), reference["course"].to_numpy())
    assert agreement.max(axis=1).sum() > 0.95 * len(log)

    (command,) = entry_points(group="console_scripts", name="casenotion")
    assert command.load()(["patterns", str(export), "--reader", "moodle"]) == 0
    assert "H5P: Course module viewed" in capsys.readouterr().out


@pytest.mark.parametrize("header", [HEADER, [f"Coluna {letter}" for letter in "abcdefghi"]])
def test_export_is_recognized_in_any_language(read_export, header):
    log = read_export(DESCENDING_ROWS[:3], header=header, variant=None)
    assert log["activity"].tolist() == EXPECTED_ACTIVITIES[1:]
    assert log["timestamp"][0] == pd.Timestamp("2024-03-14 09:00Z")


def test_converted_log_is_not_recognized_again(read_export, tmp_path):
    cn.write_log(log := read_export(DESCENDING_ROWS), tmp_path / "out.csv")
    assert list(cn.read_log(tmp_path / "out.csv").columns) == list(log.columns)


def test_date_that_may_start_with_year_is_rejected(read_export):
    with pytest.raises(cn.CaseNotionError, match="14 May 2025 or 25 May 2014"):
        read_export([make_row("25/05/14 16:30:00")], variant=None)


def test_log_table_is_recognized(tmp_path):
    (tmp_path / "log.csv").write_text(
        "id,eventname,component,action,userid,edulevel,timecreated\n"
        "10,\\mod_quiz\\event\\attempt_viewed,mod_quiz,viewed,7,2,1710406800\n"
        "9,\\core\\event\\course_viewed,core,viewed,7,2,1710406800\n"
        "11,\\core\\event\\user_graded,core,graded,8,1,1710406900\n"
    )
    log = cn.read_log(tmp_path / "log.csv")
    assert log["id"].tolist() == ["9", "10", "11"]
    assert log["activity"][0] == "\\core\\event\\course_viewed"
    assert cn.read_log(tmp_path / "log.csv", variant="moodle_students")["user"].tolist() == [
        "7",
        "7",
    ]
