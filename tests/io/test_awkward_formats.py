"""The public sample exports whose difficulty is their file format."""

import pandas as pd
import pytest

import pm4py_casenotion as cn

pytestmark = pytest.mark.filterwarnings("ignore::pm4py_casenotion.CaseNotionWarning")

COLUMN_NAMES = ["user", "item", "category", "activity", "timestamp"]


@pytest.mark.parametrize(
    ("name", "options", "event_count", "case_count", "first_activity", "first_time"),
    [
        ("no_header.csv", {"column_names": COLUMN_NAMES}, 6, 3, "view", "03-14 09:00"),
        ("stray_lines.csv", {"drop_untimed": True}, 4, 2, "/home", "03-14 09:00"),
        ("apache_access.log", {}, 5, 3, "/home", "03-14 08:00"),
        ("tracking.jsonl", {}, 5, 3, "play_video", "03-14 09:00"),
        ("matomo_wide.csv", {}, 5, 2, "/home", "03-14 09:00"),
        ("monthly_sheets.xlsx", {}, 6, 2, "home", "01-14 10:00"),
        ("windows_1251.csv", {}, 2, 1, "Заказ создан", "03-14 10:00"),
        ("moodle_logstore.csv", {}, 5, 2, "\\core\\event\\course_viewed", "03-14 09:00"),
        ("moodle_pt.csv", {}, 2, 1, "Sistema: Curso visto", "03-14 09:00"),
    ],
)
def test_export_gives_expected_cases(
    shared_data, name, options, event_count, case_count, first_activity, first_time
):
    if name.startswith("moodle"):
        pytest.importorskip("pm4py_casenotion_moodle")
    cases = cn.segment(shared_data / "awkward" / name, **options)
    assert (len(cases), cases["case:concept:name"].nunique()) == (event_count, case_count)
    assert cases["concept:name"].iloc[0] == first_activity
    assert cases["time:timestamp"].iloc[0] == pd.Timestamp(f"2024-{first_time}Z")
