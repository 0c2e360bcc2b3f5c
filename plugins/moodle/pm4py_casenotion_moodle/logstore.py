"""Conversion of a dump of Moodle's database table ``logstore_standard_log`` to an event table."""

import pandas as pd

import pm4py_casenotion as cn

REQUIRED_COLUMNS = frozenset({"eventname", "component", "userid", "timecreated"})
_SYSTEM_USER_IDS = ("0", "-1")
_SYSTEM_ORIGINS = ("cli", "cron", "restore")
_TEACHING_LEVEL = "1"


def convert_logstore(table: pd.DataFrame, timezone: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """Return ``table`` with the columns of an event table, and whether Moodle wrote each row."""
    columns = {name.lower(): cells for name, cells in table.items()}
    is_system = columns["userid"].isin(_SYSTEM_USER_IDS)
    if "origin" in columns:
        is_system |= columns["origin"].isin(_SYSTEM_ORIGINS)
    users = columns["userid"].mask(is_system)
    table = table.drop(columns=[name for name in table if name.lower() == "userid"]).assign(
        user=users,
        moodle_id=columns["userid"],
        activity=columns["eventname"],
        timestamp=cn.parse_times(columns["timecreated"], timezone=timezone),
    )
    if "edulevel" in columns:
        is_staff = users.isin(users[columns["edulevel"] == _TEACHING_LEVEL].dropna())
        table["role"] = is_staff.map({True: "staff", False: "student"}).where(users.notna())
    if "id" in columns:  # Times have a resolution of one second, and ids order the ties.
        row_ids = pd.to_numeric(columns["id"], errors="coerce")
        table = table.loc[row_ids.sort_values(kind="stable").index]
    return table, is_system
