from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

import pm4py_casenotion as cn

pytestmark = pytest.mark.skipif(
    not entry_points(group="pm4py_casenotion", name="audit"), reason="the plugin is not installed"
)
LOG = pd.DataFrame(
    [
        ("c1", "order", "2024-03-04 09:00", "ann", "v1"),
        ("c1", "approve", "2024-03-04 10:00", "ann", "v1"),
        ("c1", "pay", "2024-03-04 23:30", "bob", "v1"),
        ("c2", "order", "2024-03-05 09:00", "bob", "v1"),
        ("c2", "pay", "2024-03-09 12:00", "batch_1", "v1"),
        ("c3", "order", "2024-03-06 09:00", "NONE", "v2"),
        ("c3", "pay", "2024-03-06 10:00", "cy", "v2"),
        ("c3", "approve", "2024-03-06 11:00", "NONE", "v2"),
        ("c4", "pay", "2024-03-07 09:00", "cy", "v3"),
        ("c4", "approve", "2024-03-07 09:00", "ann", "v3"),
    ],
    columns=["case", "activity", "timestamp", "user", "vendor"],
)


def run_check(check, log=LOG, **options):
    audit = cn.run_checks(log, {check: options})
    assert audit.complete
    return audit.table


def test_segregation_of_duties_respects_scope():
    table = run_check("segregation_of_duties", first="order", second="approve")
    assert table[["case", "user", "other_activity"]].to_numpy().tolist() == [["c1", "ann", "order"]]
    assert run_check("segregation_of_duties", first="order", second="pay").empty
    for scope in ("vendor", "log"):
        table = run_check("segregation_of_duties", first="order", second="pay", within=scope)
        assert table[["user", "case", "other_case"]].to_numpy().tolist() == [["bob", "c1", "c2"]]


def test_segregation_of_duties_requires_distinct_events():
    assert run_check("segregation_of_duties", first="*", second="approve")["case"].tolist() == [
        "c1"
    ]


def test_step_order_reports_skipped_and_late_steps():
    table = run_check("step_order", first="approve", then="Pay")
    assert dict(zip(table["case"], table["kind"], strict=True)) == {
        "c2": "skipped",
        "c3": "out of order",
    }
    assert table["other_timestamp"].iloc[1].hour == 11
    assert run_check("step_order", first=["approve", "order"], then="pay").empty


def test_unusual_hours_reports_nights_weekends_and_holidays():
    assert run_check("unusual_hours")["kind"].tolist() == ["outside working hours", "weekend"]
    table = run_check("unusual_hours", ignore_users="batch*", end="24:00", holidays=["2024-03-05"])
    assert table[["case", "kind"]].to_numpy().tolist() == [["c2", "holiday"]]
    assert run_check("unusual_hours", start=23, end="12:00", weekend=[]).empty


def test_unusual_hours_uses_timezone():
    log = LOG.assign(timestamp=pd.to_datetime(LOG["timestamp"], utc=True))
    audit = cn.run_checks(log, {"timezone": "-02:00", "unusual_hours": {"weekend": []}})
    assert audit.status.loc["unusual_hours", "status"] == "passed"


@pytest.mark.parametrize(
    ("log", "rules", "message"),
    [
        (LOG, {"step_order": {"first": "aprove", "then": "pay"}}, "Did you mean 'approve'"),
        (LOG.drop(columns="case"), {"step_order": {"first": "order", "then": "pay"}}, "case id"),
        (LOG.drop(columns="user"), {"behavioural_outliers": {}}, "no user"),
        (LOG, {"behavioural_outliers": {}}, "5 objects"),
        (LOG, {"unusual_hours": {"start": "7 am"}}, "not a time of day"),
        (LOG.assign(timestamp=LOG["timestamp"].str[:10]), {"unusual_hours": {}}, "no times of day"),
    ],
)
def test_inapplicable_rule_makes_audit_incomplete(log, rules, message):
    with pytest.warns(cn.CaseNotionWarning, match=message):
        assert not cn.run_checks(log, rules).complete


def test_example_rules_find_injected_anomalies():
    log = cn.sample_log("invoices")
    audit = cn.run_checks(log, Path(__file__).parents[1] / "rules.toml")
    users = audit.table.groupby("rule")["user"].agg(set)
    true_outliers = log.groupby("true_outlier")["org:resource"].agg(set)
    assert users["unusual_hours"] == true_outliers["nights"]
    assert users["behavioural_outliers"] >= set().union(*true_outliers.drop("none"))
    assert audit.status.loc["Approves own request", "findings"] > 0
    unapproved_count = 600 - (log["concept:name"] == "Approve requisition").sum()
    assert audit.status.loc["Approval before order", "cases"] == unapproved_count
    top_outlier = audit.table[audit.table["rule"] == "behavioural_outliers"].iloc[0]
    user_cases = set(log["case:concept:name"][log["org:resource"] == top_outlier["user"]])
    assert set(top_outlier["example_cases"].split(", ")) <= user_cases


def test_ignored_users_cause_no_missing_value_warning(recwarn):
    log = cn.sample_log("clicks").head(3000)
    audit = cn.run_checks(log, {"behavioural_outliers": {"ignore_users": [log["user"].iloc[0]]}})
    assert audit.complete
    assert not [warning for warning in recwarn if "empty" in str(warning.message)]


def test_behavioral_outliers_accepts_object_key():
    table = run_check("behavioural_outliers", cn.sample_log("invoices"), object_key="vendor")
    assert "vendor_01" in table["object"].tolist()


def test_vendor_outliers_exclude_ignored_users():
    log = cn.sample_log("invoices")
    vendor = log["case:vendor"].value_counts().index[5]
    purge = log[log["case:vendor"] == vendor].assign(
        **{"concept:name": "Purge", "org:resource": "batch"}
    )
    log = pd.concat([log, purge], ignore_index=True)
    for ignore_users, is_outlier in (((), True), ("batch*", False)):
        table = run_check(
            "behavioural_outliers", log, object_key="vendor", ignore_users=ignore_users
        )
        assert table["message"].str.contains("Purge").any() == is_outlier


def test_unusual_hours_message_has_weekday_time_and_offset():
    audit = cn.run_checks(LOG, {"timezone": "Europe/Berlin", "unusual_hours": {}})
    assert audit.table["message"].tolist() == [
        "'pay' on a Monday at 23:30 UTC+01:00 (outside working hours)",
        "'pay' on a Saturday at 12:00 UTC+01:00 (weekend)",
    ]


@pytest.mark.parametrize(
    ("time_of_day", "timezone"), [("00:00", "UTC"), ("23:59", "America/New_York")]
)
def test_unusual_hours_checks_only_day_of_date_only_activity(time_of_day, timezone):
    days = pd.date_range(f"2024-01-01 {time_of_day}", periods=13, tz=timezone).tz_convert("UTC")
    single_timestamps = pd.to_datetime(["2024-01-03T04:59Z", "2024-01-03T15:00Z"])
    log = pd.DataFrame(
        {"activity": ["file"] * 13 + ["delete", "pay"], "timestamp": days.append(single_timestamps)}
    )
    table = cn.run_checks(log, {"timezone": "America/New_York", "unusual_hours": {}}).table
    assert table["message"].tolist() == [
        "'delete' on a Tuesday at 23:59 UTC-05:00 (outside working hours)",
        "'file' on a Saturday (weekend)",
        "'file' on a Sunday (weekend)",
        "'file' on a Saturday (weekend)",
    ]


@pytest.mark.parametrize("first", ["Create order", "Create Order", "create  ORDER", "CREATE*"])
def test_rules_match_names_case_insensitively(first):
    log = LOG.head(4).assign(
        case=list("1122"),
        activity=["Create order", "Pay", "Create Order", "Pay"],
        user=["JSMITH", "jsmith", "Strauß", "STRAUSS"],
        vendor=["ACME", "Acme", "Bolt", "Nut"],
    )
    duties = {"first": first, "second": "Pay"}
    assert run_check("segregation_of_duties", log, **duties)["user"].tolist() == [
        "jsmith",
        "STRAUSS",
    ]
    assert run_check("segregation_of_duties", log, **duties, within="vendor")["case"].tolist() == [
        "1"
    ]
    table = run_check("segregation_of_duties", log, **duties, ignore_users="jsmith")
    assert table["case"].tolist() == ["2"]
    assert run_check("step_order", log, first=first, then="Pay").empty


def test_behavioral_outliers_ignores_letter_case():
    log = cn.sample_log("invoices")
    mixed_case_log = log.copy()
    rows = log.index[log["org:resource"] == log["org:resource"].mode()[0]][::3]
    for name in ("org:resource", "concept:name"):
        mixed_case_log.loc[rows, name] = log.loc[rows, name].str.upper()
    pd.testing.assert_frame_equal(
        *(run_check("behavioural_outliers", frame) for frame in (log, mixed_case_log))
    )


CASE_RULES = {
    "step_order": {"first": "order", "then": "pay"},
    "segregation_of_duties": {"first": "order", "second": "approve"},
}


def test_case_rules_are_not_run_on_estimated_cases():
    log = cn.segment(LOG.drop(columns="case"), variant="timeout")
    with pytest.warns(cn.CaseNotionWarning, match="cases are estimates"):
        audit = cn.run_checks(log, CASE_RULES | {"unusual_hours": {}})
    assert audit.status["status"].tolist()[:3] == ["not run", "not run", "findings"]
    assert "estimated cases" in audit.describe_rule("unusual_hours")


def test_step_order_does_not_blame_a_case_for_an_estimated_link():
    log = LOG.rename(columns={"case": "case:concept:name"})
    log["casenotion:estimated"] = log.index == 3
    audit = cn.run_checks(log, CASE_RULES)
    assert audit.status.loc["step_order", ["findings", "cases_not_checked"]].tolist() == [0, 2]
    assert audit.status.loc["segregation_of_duties", "findings"] == 1


@pytest.mark.parametrize("missing_id", [None, "(no case)"])
def test_payments_without_case_are_counted_as_not_checked(missing_id):
    payments = LOG.iloc[[2] * 1500].assign(case=missing_id)
    with pytest.warns(cn.CaseNotionWarning, match="1,500 events"):
        audit = cn.run_checks(pd.concat([LOG.head(3), payments]), CASE_RULES)
    columns = ["status", "findings", "cases_checked", "events_not_checked"]
    assert audit.status.loc["step_order", columns].tolist() == ["not checked", 0, 1, 1500]


@pytest.mark.parametrize("timed_payment_count", [0, 5])
def test_payments_at_midnight_are_counted_as_not_checked(timed_payment_count):
    midnight_payments = LOG.iloc[[2] * 12].assign(timestamp="2024-03-05 00:00")
    log = pd.concat([LOG.head(2), midnight_payments, LOG.iloc[[6] * timed_payment_count]])
    audit = cn.run_checks(log, {"unusual_hours": {}})
    assert audit.status.loc["unusual_hours", "status"] == "not checked"
    assert "12 events (a date without a time of day)" in repr(audit)


def test_placeholder_user_is_counted_as_not_checked():
    log = LOG.head(3).replace("ann", "Null")
    columns = ["status", "cases_not_checked"]
    status = cn.run_checks(log, CASE_RULES).status
    assert status.loc["segregation_of_duties", columns].tolist() == ["not checked", 1]
    status = cn.run_checks(log, CASE_RULES, placeholders=[]).status
    assert status.loc["segregation_of_duties", columns].tolist() == ["findings", 0]
