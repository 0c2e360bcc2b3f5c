import numpy as np
import openpyxl
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

LOG = pd.DataFrame(
    [
        ("c1", "order", "2024-01-02 09:00", "ann", "v1", 100, "EUR"),
        ("c1", "override", "2024-01-03 09:00", "bob", None, 999, None),
        ("c1", "override", "2024-02-03 09:00", "bob", None, 999, None),
        ("c2", "order", "2024-02-02 09:00", "ann", "v2", 5000, "eur"),
        ("c2", "override", "2024-02-05 09:00", "cy", "v2", 5000, "EUR"),
        ("c3", "override", "2024-09-02 09:00", "bob", "v1", -70, "USD"),
        ("c4", "order", "2024-09-03 09:00", "bob", "v1", 40, "USD"),
        ("c5", "unclear", "2024-09-04 09:00", "ann", "v1", 10, "EUR"),
    ],
    columns=["case", "activity", "timestamp", "user", "vendor", "value", "currency"],
)
RULES = {
    "amount_key": "value",
    "occurs": [
        {"name": "Unclear", "activity": "unclear"},
        {"name": "Override", "activity": "override"},
    ],
}


def find_activity(events, *, activity: str):
    """An activity occurs."""
    names = events.frame["concept:name"]
    findings = pd.DataFrame({"event": events.frame.index[names == activity]})
    return cn.CheckResult(findings, unchecked={"unclear step": names == "unclear"})


def find_large_cases(events):
    """A check in the style of release 0.1.0, which depends on the cases."""
    return events.frame[events.first & (events.frame["value"] > 50)]


def find_repeated_rows(events):
    """A check in the style of release 0.1.0, which does not depend on the cases."""
    return events.frame[events.frame.duplicated(["concept:name", "time:timestamp"])]


@pytest.fixture(autouse=True)
def registered_checks(plug_in):
    plug_in(
        "checks",
        cn.Variant("occurs", find_activity),
        cn.Variant("large", find_large_cases),
        cn.Variant("repeated", find_repeated_rows),
    )


def test_summary_counts_each_case_once_and_separates_currencies():
    audit = cn.run_checks(LOG, RULES)
    assert audit.summary.index.tolist() == ["Override", "Unclear"]
    columns = [
        "findings",
        "cases",
        "cases_checked",
        "cases_not_checked",
        "rate",
        "amount EUR",
        "amount USD",
    ]
    assert audit.summary.loc["Override", columns].tolist() == [4, 3, 4, 1, 0.75, 5100, 70]
    assert audit.total == {"cases": 4, "amount EUR": 5110, "amount USD": 70}
    assert "3 of 4 cases (75.0%), by 2 users, with 5,100 EUR and 70 USD" in audit.describe_rule(
        "Override"
    )


def test_totals_are_ranked_by_amount():
    audit = cn.run_checks(LOG, RULES).select_rules(["Override"])
    columns = ["findings", "cases", "cases_checked", "amount EUR", "amount USD"]
    assert audit.by_user[["user", *columns]].to_numpy().tolist() == [
        ["cy", 1, 1, 1, 5000, 0],
        ["bob", 3, 2, 3, 100, 70],
    ]
    assert audit.by_vendor[["vendor", "cases"]].to_numpy().tolist() == [["v2", 1], ["v1", 2]]
    assert audit.table["case"].tolist() == ["c2", "c3", "c1", "c1"]
    assert audit.trend[["period", "cases", "cases_checked"]].to_numpy().tolist() == [
        ["2024-01", 1, 1],
        ["2024-02", 1, 1],
        ["2024-09", 1, 2],
    ]


def test_top_user_is_first_without_amounts():
    users = ["ann"] * 250 + ["zoe"] * 536
    log = pd.DataFrame(
        {"case": range(786), "activity": "x", "timestamp": "2024-01-02 09:00", "user": users}
    )
    audit = cn.run_checks(log, {"occurs": {"activity": "x"}})
    assert audit.by_user[["user", "cases"]].to_numpy().tolist() == [["zoe", 536], ["ann", 250]]
    assert "By user: zoe (536 findings)" in repr(audit)


def test_totals_merge_spellings_of_a_user():
    log = LOG.assign(user=LOG["user"].mask(LOG.index == 5, "BOB "))
    users = cn.run_checks(log, RULES).select_rules(["Override"]).by_user
    assert users[["user", "cases"]].to_numpy().tolist() == [["cy", 1], ["bob", 2]]


def test_figures_lead_to_their_events():
    log = LOG.set_axis(list("abcdefgh"))[::-1]
    audit = cn.run_checks(log, RULES)
    assert audit.get_events("Override", user="bob", period="2024-01").index.tolist() == list("abc")
    assert audit.get_unchecked_events("Override")["reason"].to_dict() == {"h": "unclear step"}
    assert log.iloc[audit.table["row"]]["activity"].tolist() == audit.table["activity"].tolist()


def test_workbook_links_summary_to_findings_and_events(tmp_path):
    cn.run_checks(LOG, RULES).write(tmp_path / "audit.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "audit.xlsx")

    def get_row(sheet, number):
        return {
            heading.value: cell
            for heading, cell in zip(workbook[sheet][1], workbook[sheet][number], strict=True)
        }

    def follow_link(cell):
        sheet, address = cell.hyperlink.location.split("!")
        return get_row(sheet.strip("'"), int(address[1:]))

    summary = get_row(workbook.sheetnames[0], 2)
    assert (summary["rule"].value, summary["cases"].value) == ("Override", 3)
    finding = follow_link(follow_link(summary["users"])["findings"])
    event = follow_link(finding["row"])
    assert [event[name].value for name in ("case", "activity", "user")] == ["c2", "override", "cy"]
    assert follow_link(summary["cases_not_checked"])["case"].value == "c5"


@pytest.mark.parametrize(
    ("last_rate", "expected"), [(0.4, "rising"), (0.1, "no clear trend"), (0, "falling")]
)
def test_trend_needs_evidence(last_rate, expected):
    is_override = np.random.default_rng(0).random(3000) < np.linspace(0.1, last_rate, 3000)
    times = pd.date_range("2024-01-01", "2024-12-31", periods=3000)
    log = pd.DataFrame(
        {"case": range(3000), "activity": np.where(is_override, "x", "y"), "timestamp": times}
    )
    assert (
        cn.run_checks(log, {"occurs": {"activity": "x"}}).status.loc["occurs", "trend"] == expected
    )


def test_amount_column_is_detected_with_its_currency():
    log = LOG.drop(columns="currency").rename(columns={"value": "Net worth (EUR)"})
    assert cn.run_checks(log, checks=["repeated"]).amount_columns == {"EUR": "amount EUR"}


def test_text_amounts_are_rejected():
    with pytest.raises(cn.CaseNotionError, match=r"amount_key='value' must hold numbers.*'5 k'"):
        cn.run_checks(LOG.assign(value="5 k"), RULES)


@pytest.mark.parametrize("missing_id", [None, "(no case)"])
def test_events_without_case_are_not_audited_as_one_case(missing_id):
    payments = pd.DataFrame(
        {
            "case": missing_id,
            "activity": "pay",
            "timestamp": ["2024-03-01 09:00"] * 1500,
            "value": 60,
        }
    )
    with pytest.warns(cn.CaseNotionWarning, match="1,500 events"):
        status = cn.run_checks(pd.concat([LOG, payments]), checks=["large", "repeated"]).status
    columns = ["findings", "cases_checked", "events_not_checked"]
    assert status.loc["large", columns].tolist() == [2, 5, 1500]
    assert status.loc["repeated", columns].tolist() == [1499, 5, 0]


def test_plain_check_is_not_run_if_it_depends_on_estimated_cases():
    log = cn.segment(pd.concat([LOG, LOG.tail(1)]).drop(columns="case"), variant="timeout")
    with pytest.warns(cn.CaseNotionWarning, match="estimates"):
        status = cn.run_checks(log, checks=["large", "repeated"]).status
    assert status["status"].tolist() == ["not run", "findings"]
    status = cn.run_checks(log, checks=["large"], allow_estimated_cases=True).status
    assert status.loc["large", ["status", "estimated"]].tolist() == ["findings", True]


def test_rules_expand_activities_and_filter_events():
    rules = {
        "activities": {"exception": "override"},
        "occurs": [
            {"name": "USD", "activity": "$exception", "where": {"currency": "usd"}},
        ],
    }
    audit = cn.run_checks(LOG, rules)
    assert audit.table["case"].tolist() == ["c3"]
    assert audit.status.loc["USD", "cases_checked"] == 2


def test_check_command_accepts_amount_key(tmp_path, capsys):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    assert (
        main(["check", str(tmp_path / "log.csv"), "--checks", "large", "--amount-key", "value"])
        == 0
    )
    assert "5,100 EUR at stake" in capsys.readouterr().out
