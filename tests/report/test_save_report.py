import re

import lxml.html
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

SKIP_FOR_CASES = ["tasks", "patterns", "clusters"]
SKIP_FOR_CHECKS = ["segment", "patterns", "clusters"]
PASSING_CHECK = cn.Variant("passing", lambda events: events.frame[["user"]].head(0))
GAME_OPTIONS = {"success": "subscribe", "failure": "cancel", "actors": "actor"}


def test_save_report_runs_all_applicable_analyses(clicks, tmp_path, page_text):
    original = clicks.copy()
    report = cn.save_report(clicks, tmp_path / "r.html")
    pd.testing.assert_frame_equal(clicks, original)
    assert list(report.left_out) == ["Funnel", "Journeys", "Audit"]
    assert "the option success" in report.left_out["Journeys"]
    segmented = cn.segment(clicks)
    case_count = segmented["case:concept:name"].nunique()
    assert f"3,000 events fall into {case_count:,} cases" in report.findings["Cases"][0]
    assert report.models["clusters"].table.equals(cn.discover_clusters(segmented).table)
    assert report.models["patterns"].users["sessions"].sum() == case_count
    page = lxml.html.parse(str(report.path))
    expected_ids = [
        "findings",
        "tasks",
        "process",
        "clusters",
        "patterns",
        "segment",
        "quality",
        "reproduce",
    ]
    assert page.xpath("//section/@id") == expected_ids
    text = page_text(report.path)
    assert all(sentence in text for sentences in report.findings.values() for sentence in sentences)
    assert 0 < len(page.xpath("//section[@id='findings']//li")) == len(report.key_findings) <= 7
    assert page.xpath("//section[@id='process']/h2/span/text()") == ["estimated cases"]
    assert report.key_findings[0].endswith("[estimated cases]")
    assert f"pandas {pd.__version__}" in page_text(report.path)


def test_embedded_recipe_reproduces_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cn.write_log(cn.sample_log("journeys"), "journeys.csv")
    game = {**GAME_OPTIONS, "resamples": 10, "epsilon": 0.5, "actions": {"send tips": 'a "tip"'}}
    original = cn.save_report(
        tmp_path / "journeys.csv", "first.html", game=game, skip=["check"], random_state=3
    )
    assert "journeys.csv" in original.path.read_text("utf-8")
    assert str(tmp_path) not in original.path.read_text("utf-8")
    (tmp_path / "recipe.toml").write_text(lxml.html.parse("first.html").findtext(".//pre"), "utf-8")
    assert main(["report", "--recipe", "recipe.toml"]) == 0
    reproduced, original = (lxml.html.parse(name) for name in ("report.html", "first.html"))
    for name in ("findings", "segment", "game"):
        sections = (page.find(f".//section[@id='{name}']") for page in (reproduced, original))
        assert len({lxml.html.tostring(section) for section in sections}) == 1


def test_game_section_shows_observed_losses_if_success_is_zero(tmp_path, page_text):
    log = cn.sample_log("journeys")
    game = {**GAME_OPTIONS, "actions": {"cancel": "cancel"}, "resamples": 5}
    report = cn.save_report(log, tmp_path / "r.html", game=game, skip=["segment", "check"])
    assert report.models["game"].success_probability == 0
    assert "As the service runs today" in page_text(report.path)
    assert "The bottlenecks" in page_text(report.path)


def test_save_report_keeps_existing_cases_unless_resegment(clicks, tmp_path):
    log = clicks.assign(case=clicks["user"])
    default_report = cn.save_report(log, tmp_path / "r.html", skip=SKIP_FOR_CASES)
    assert f"in {log['user'].nunique()} cases" in default_report.findings["Cases"][0]
    resegmented_report = cn.save_report(
        log, tmp_path / "r.html", skip=SKIP_FOR_CASES, resegment=True
    )
    assert (
        resegmented_report.models["segment"].summary()["cases"].iloc[0] > 3 * log["user"].nunique()
    )


@pytest.mark.filterwarnings("ignore:The log is too small")
@pytest.mark.parametrize("rows", [1, 2, 30])
@pytest.mark.parametrize("columns", [["timestamp", "screen"], ["timestamp", "screen", "user"]])
def test_save_report_accepts_tiny_logs(clicks, tmp_path, rows, columns):
    report = cn.save_report(clicks[columns].head(rows), tmp_path / "r.html", skip="check")
    assert f"{rows} event" in report.findings["Cases"][0]
    assert ("user_key" in report.left_out.get("Behaviour patterns", "")) == ("user" not in columns)


def test_save_report_accepts_models(clicks, tmp_path):
    model = cn.discover_case_notion(clicks, variant="timeout")
    assert list(cn.save_report([model], tmp_path / "r.html").findings) == ["Cases"]
    with pytest.raises(cn.CaseNotionError, match="`pseudonym_key` requires a log"):
        cn.save_report(model, tmp_path / "r.html", pseudonym_key="secret")


def test_report_includes_plugin_segmenter_and_findings(clicks, tmp_path, plug_in, page_text):
    def segment_at_menu(events):
        return events.frame["concept:name"].eq("menu").cumsum()

    def find_damage_reports(events):
        return events.frame.query("screen == 'report_damage'")[["user"]].assign(message="Dented")

    plug_in("segmenters", cn.Variant("at_menu", segment_at_menu))
    plug_in("checks", cn.Variant("damage", find_damage_reports))
    options = {"segment": {"variant": "at_menu"}, "rules": {"damage": {}}}
    report = cn.save_report(clicks, tmp_path / "r.html", skip=SKIP_FOR_CASES, **options)
    count, text = clicks["screen"].eq("report_damage").sum(), page_text(report.path)
    assert f"Damage: {count} findings" in text
    assert text.count("Dented") == count
    assert "cut by at_menu" in text
    assert "[[check.damage]]" in text


def test_log_options_in_rules_apply_to_report(tmp_path, plug_in):
    def list_times(events):
        return pd.DataFrame({"message": events.timestamps.strftime("%H:%M %Z")})

    plug_in("checks", cn.Variant("hours", list_times))
    (tmp_path / "log.csv").write_text("case,activity,time\nc1,pay,2024-01-08 06:30\n")
    rules = {"timezone": "Europe/Berlin", "sep": ",", "hours": {}}
    report = cn.save_report(
        tmp_path / "log.csv", tmp_path / "r.html", rules=rules, skip=SKIP_FOR_CHECKS
    )
    assert report.models["check"].table["message"].tolist() == ["06:30 CET"]


def test_report_command_fails_if_check_crashes(clicks, tmp_path, plug_in, page_text):
    plug_in("checks", cn.Variant("broken", lambda events: 1 / 0))
    cn.write_log(clicks, tmp_path / "log.csv")
    arguments = ["report", str(tmp_path / "log.csv"), "-o", str(tmp_path / "r.html")]
    assert main([*arguments, "--checks", "broken", "--skip", *SKIP_FOR_CHECKS]) == 1
    assert "The audit is incomplete" in page_text(tmp_path / "r.html")


def test_audit_runs_only_if_requested(clicks, tmp_path, plug_in):
    plug_in("checks", cn.Variant("amounts", lambda events: events.column("amount")), PASSING_CHECK)
    log, path = clicks.head(600), tmp_path / "r.html"
    default_report = cn.save_report(log, path, skip=SKIP_FOR_CHECKS)
    assert default_report.complete and "check" not in default_report.models
    assert not cn.save_report(log, path, skip=SKIP_FOR_CHECKS, rules={"amounts": {}}).complete


def test_report_includes_warnings(clicks, tmp_path, page_text):
    log = clicks.assign(timestamp=clicks["timestamp"].mask(clicks.index < 4))
    with pytest.warns(cn.CaseNotionWarning, match="left out"):
        cn.save_report(log, tmp_path / "r.html", drop_untimed=True, skip=SKIP_FOR_CASES)
    assert "in 4 events of 3,000" in page_text(tmp_path / "r.html")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r.pdf", {}, "must end in .html"),
        ("nowhere/r.html", {}, "does not exist"),
        ("r.html", {"titel": "x"}, "Did you mean 'title'"),
        ("r.html", {"skip": ["cluster"]}, "skip=['cluster'] must be"),
        ("r.html", {"outcome_key": "x"}, "patterns={'outcome_key': ...} or game={"),
        ("r.html", {"sections": {"qualty": {}}}, "Did you mean 'quality'"),
        ("r.html", {"game": False}, "game=False must be"),
        ("r.html", {"success": "bookng", "skip": SKIP_FOR_CASES}, "In the report's game"),
        ("r.html", {"object_key": "vendor", "skip": "patterns"}, "'vendor' is not a column"),
        ("r.html", {"user_key": "usr", "skip": "segment"}, "Did you mean 'user'"),
        ("r.html", {"random_state": -1, "skip": "segment"}, "random_state=-1 must be"),
        ("r.html", {"pseudonym_key": " "}, "must be a secret text"),
    ],
)
def test_save_report_rejects_invalid_options_and_keeps_existing_file(
    clicks, tmp_path, name, options, message
):
    (tmp_path / "r.html").write_text("previous report")
    with pytest.raises(cn.CaseNotionError, match=re.escape(message)):
        cn.save_report(clicks, tmp_path / name, **options)
    assert (tmp_path / "r.html").read_text() == "previous report"


def test_save_report_accepts_option_of_one_analysis(tmp_path):
    options = {**GAME_OPTIONS, "failure": None, "skip": ["process", "segment", *SKIP_FOR_CASES]}
    log, path = cn.sample_log("journeys"), tmp_path / "r.html"
    report = cn.save_report(log, path, abandoned_after="2 days", **options)
    assert 'abandoned_after = "2 days"' in lxml.html.parse(str(path)).findtext(".//pre")
    rate = report.models["game"].observed_success_rate
    assert report.key_findings[0].startswith(f"Today {rate:.0%} of the")
    assert "guarantee" not in " ".join(report.key_findings)


def test_goal_is_answered_in_first_five_findings(clicks, tmp_path):
    cn.write_log(clicks, log_path := tmp_path / "clicks.csv")
    arguments = ["report", str(log_path), "--goal", "report_damage", "-o", str(tmp_path / "r.html")]
    assert main([*arguments, "--skip", "patterns", "clusters"]) == 0
    page = lxml.html.parse(str(tmp_path / "r.html"))
    findings = page.xpath("//section[@id='findings']//li")
    assert {item.find("a").get("href") for item in findings[:4]} == {"#funnel", "#tasks"}
    text = " ".join(item.findtext("p") for item in findings)
    assert not re.search(r"\bq\d+\b|\bgas\b|p-value|silhouette|median|interval|_key", text)
    assert "report_damage" in page.find(".//section[@id='process']//figure").text_content()
