"""The built-in sections state true figures, and plugins add sections through the same hook."""

import lxml.html
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pm4py_casenotion as cn

SLOW_SECTIONS = ["patterns", "clusters", "segment"]


def build_orders(case_count=300):
    """Return orders that wait 1 day for their receipt and 9 more for their payment."""
    cases = np.repeat(np.arange(case_count), 3)
    days = cases // 3 + np.tile([0, 1, 10], case_count)
    return pd.DataFrame(
        {
            "case": [f"order {case:03}" for case in cases],
            "activity": ["Order", "Receive", "Pay"] * case_count,
            "time": pd.Timestamp("2024-01-01 09:00") + pd.to_timedelta(days, "D"),
            "user": np.where(cases < 220, "ann", "zoe"),
            "vendor": np.where(cases < 220, "small", "large"),
            "amount": np.where(cases < 220, 10.0, 1000.0),
        }
    )


def read_table_rows(path, title):
    table = lxml.html.parse(str(path)).xpath("//div[@class='table'][.//h3=$title]", title=title)[0]
    return [[cell.text for cell in row] for row in table.iterfind(".//tbody/tr")]


def test_data_quality_counts_duplicates_stray_dates_and_missing_users(tmp_path):
    log = build_orders()
    log.loc[0, "time"] = pd.Timestamp("2001-02-03 09:00")
    log.loc[3:11, "user"] = ["NONE"] * 5 + [None] * 4
    log = pd.concat([log, log.tail(100)])
    report = cn.save_report(log, tmp_path / "r.html", skip=SLOW_SECTIONS[:2])
    assert report.key_findings[0] == (
        "Check the export: 100 rows (10%) repeat another row exactly, 9 events (under 1%) name no "
        "user and 1 event is dated far from the rest (as early as 3 February 2001)."
    )
    assert "1,000 events in 300 cases" in report.findings["Cases"][0]
    assert "between 'Receive' and 'Pay': 90% of all" in report.findings["Process"][0]
    assert "estimated" not in report.path.read_text("utf-8").partition("<main>")[2]


def test_clean_log_has_no_data_quality_finding(tmp_path):
    report = cn.save_report(build_orders(), tmp_path / "r.html", skip=SLOW_SECTIONS)
    assert not [text for text in report.key_findings if "export" in text]
    assert "(large) accounts for 97% of the value of all cases (80,000 of 82,200)" in repr(report)
    assert read_table_rows(report.path, "Users")[0] == ["zoe", "240", "80", "80,000"]


def test_audit_section_totals_by_user_before_listing_findings(tmp_path, plug_in):
    def find_payments(events):
        return pd.DataFrame({"event": np.flatnonzero(events.frame["concept:name"] == "Pay")})

    plug_in("checks", cn.Variant("payments", find_payments))
    options = {"rules": {"payments": {}}, "skip": SLOW_SECTIONS}
    report = cn.save_report(build_orders(), tmp_path / "r.html", **options)
    assert report.key_findings[0] == "The audit flags 300 cases worth 82,200."
    assert "the most findings is ann (220 of 300)" in report.key_findings[1]
    totals = read_table_rows(report.path, "Payments, by user")
    assert [(row[0], row[1], row[-1]) for row in totals] == [
        ("zoe", "80", "80,000"),
        ("ann", "220", "2,200"),
    ]
    findings = read_table_rows(report.path, "Payments: the findings")
    assert {row[2] for row in findings} == {"ann", "zoe"}
    figure = lxml.html.parse(str(report.path)).find(".//section[@id='process']//figure")
    assert "(300 findings)" in figure.text_content()
    assert "300 · 9 d" in figure.text_content()


def test_outliers_are_ranked_by_amount_and_exclude_system_accounts(tmp_path):
    log = cn.sample_log("invoices").drop(columns=["true_role", "true_outlier"])
    users = log["org:resource"]
    log["org:resource"] = users.mask(users == users.value_counts().index[0], "batch_01")
    report = cn.save_report(log, tmp_path / "r.html", skip=["patterns", "segment", "process"])
    names = [row[0] for row in read_table_rows(report.path, "The outliers")]
    cases = log.drop_duplicates(["org:resource", "case:concept:name"])
    amounts = cases.groupby("org:resource")["case:amount"].sum()[names]
    assert len(names) > 1 and amounts.is_monotonic_decreasing and "batch_01" not in names
    assert "1 system account: 'batch_01'" in report.findings["Clusters and outliers"][-1]


def test_plugin_section_has_text_table_figure_and_key_finding(tmp_path, plug_in):
    def build_cost_section(context, *, rate: float = 1):
        section = cn.Section("Costs", "What <b>work</b> costs.")
        section.add_finding(f"The work costs {rate * len(context.events):,.0f}.", priority=90)
        section.add_text("A paragraph.")
        section.add_table("By step", context.log["activity"].value_counts().reset_index())
        figure = Figure()
        figure.subplots().set_xlabel("cost axis")
        section.add_figure("Cost curve", figure)
        section.add_method_note("A flat rate per event.")
        return section

    plug_in("report_sections", cn.Variant("costs", build_cost_section))
    options = {"sections": {"costs": {"rate": 2}}, "skip": [*SLOW_SECTIONS, "process"]}
    report = cn.save_report(build_orders(), tmp_path / "r.html", **options)
    assert report.key_findings[0] == report.findings["Costs"][0] == "The work costs 1,800."
    assert ["Pay", "300"] in read_table_rows(report.path, "By step")
    page = lxml.html.parse(str(report.path))
    text = page.find(".//section[@id='costs']").text_content()
    assert all(part in text for part in ("<b>work</b>", "A paragraph.", "cost axis"))
    assert "A flat rate" in page.find(".//section[@id='reproduce']").text_content()


def test_first_page_has_seven_findings_by_priority(tmp_path, plug_in):
    section = cn.Section("Many")
    for priority in range(91, 101):
        section.add_finding(f"Priority {priority}.", priority)
    plug_in("report_sections", cn.Variant("many", lambda context: section))
    report = cn.save_report(build_orders(), tmp_path / "r.html", skip=[*SLOW_SECTIONS, "process"])
    assert report.key_findings == [f"Priority {priority}." for priority in range(100, 93, -1)]


@pytest.mark.parametrize("build_section", [lambda context: 1 / 0, lambda context: "text"])
def test_crashing_plugin_section_makes_report_incomplete(tmp_path, plug_in, build_section):
    plug_in("report_sections", cn.Variant("broken", build_section))
    with pytest.warns(cn.CaseNotionWarning, match="'broken' is omitted"):
        report = cn.save_report(
            build_orders(), tmp_path / "r.html", skip=[*SLOW_SECTIONS, "process"]
        )
    assert not report.complete and "crashed" in report.left_out["broken"]
    assert "Data quality" in report.findings
