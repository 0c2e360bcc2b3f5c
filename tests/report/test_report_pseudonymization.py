"""With `pseudonym_key`, the report file contains no names or identifiers."""

import re

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.pseudonymization.hashing import compute_pseudonym

KEY = "correct horse"


@pytest.fixture
def named_log(clicks):
    user = "Zq " + clicks["user"]
    screen = clicks["screen"].mask(clicks["screen"] == "profile", "/of/" + user.str.upper())
    return clicks.assign(user=user, screen=screen, team="Zqlead " + clicks["team"])


def test_report_contains_no_user_names(named_log, tmp_path, plug_in):
    user_counts = []

    def list_users(events, *, ignore_users=(), note=""):
        rows = events.frame.drop_duplicates("user").query("user not in @ignore_users")
        user_counts.append(len(rows))
        message = "Ask " + rows["user"] + "'s lead, " + rows["team"] + "."
        return rows[["user", "team"]].assign(message=message, both=rows["user"] + "#2024")

    def raise_with_user_name(events):
        raise KeyError(events.streams[0])

    plug_in("checks", cn.Variant("busy", list_users), cn.Variant("broken", raise_with_user_name))
    user_name = named_log["user"].iloc[0]
    grades = named_log.groupby("user").size().rename("grade").reset_index()
    cn.write_table(grades, tmp_path / "grades.csv")
    cn.write_log(named_log, path := tmp_path / f"{user_name}.csv")
    rules = {"busy": {"ignore_users": [user_name, "Zq*"], "note": f"by {user_name}"}, "broken": {}}
    report = cn.save_report(
        path,
        tmp_path / "r.html",
        title=f"About {user_name}",
        pseudonym_key=KEY,
        readable_keys=["os"],
        rules=rules,
        patterns={"outcomes": tmp_path / "grades.csv", "resamples": 0},
    )
    page = report.path.read_text("utf-8")
    assert re.findall(r".{30}\bzq(?:lead|[ *]).{20}|\bu\d{3}\b", page, re.IGNORECASE) == []
    assert KEY not in page
    assert compute_pseudonym(named_log["user"].value_counts().index[0], KEY) in page
    assert "Android" in page
    assert set(report.models["patterns"].outcomes["users"]) == {len(grades)}
    assert set(user_counts) == {len(grades) - 1}  # ignore_users matched the original name


def test_findings_hide_ids_and_keep_counts(tmp_path, plug_in, page_text):
    def list_first_events(events):
        rows = events.frame[events.first]
        message = "12 steps by " + rows["org:resource"] + " in " + rows["case:concept:name"]
        return pd.DataFrame({"event": rows.index, "message": message, "peers": "77, 12"})

    plug_in("checks", cn.Variant("each", list_first_events))
    times = pd.date_range("2024-03-04", periods=4, freq="D")
    log = pd.DataFrame({"case": ["ann-1"] * 2 + ["bo-1"] * 2, "user": [77, 12, 90210, 12]})
    log = log.assign(activity=list("abab"), timestamp=times, badge=[4711, 4711, 4712, 4712])
    cn.save_report(
        log,
        tmp_path / "r.html",
        pseudonym_key=KEY,
        rules={"each": {}},
        skip="patterns",
    )
    text = page_text(tmp_path / "r.html")
    assert f"12 steps by {compute_pseudonym(77, KEY)} in {compute_pseudonym('ann-1', KEY)}" in text
    assert re.findall(r"\b(?:77|90210|4711|ann|bo)\b", text) == []


def test_clusters_pseudonym_key_applies_to_whole_report(named_log, tmp_path):
    recipe = {"clusters": {"pseudonym_key": KEY}}
    skip = ["tasks", "patterns", "clusters"]
    page = cn.save_report(named_log, tmp_path / "r.html", recipe=recipe, skip=skip).path.read_text(
        "utf-8"
    )
    assert "Zq " not in page
    assert KEY not in page


def test_actor_table_matches_pseudonymized_labels(tmp_path):
    log = cn.sample_log("journeys").replace({"book call": "Call with Zqmaria"})
    cn.write_table(log[["activity", "actor"]].drop_duplicates(), actors := tmp_path / "actors.csv")
    game = {"success": "subscribe", "failure": "cancel", "actors": str(actors), "resamples": 5}
    with pytest.warns(cn.CaseNotionWarning, match="may be names.*'Zqmaria'"):
        report = cn.save_report(log, tmp_path / "r.html", pseudonym_key=KEY, game=game)
    page = report.path.read_text("utf-8")
    assert "Zqmaria" not in page
    assert f"Call with {compute_pseudonym('Zqmaria', KEY)}" in page


def test_name_in_audit_rule_is_replaced(named_log, tmp_path, plug_in):
    def reject_ignored_user(events, *, ignore_users=()):
        raise cn.CaseNotionError(f"{ignore_users[0]} is not in the log.")

    plug_in("checks", cn.Variant("picky", reject_ignored_user))
    options = {"rules": {"picky": {"ignore_users": ["Xena"]}}, "skip": ["patterns", "clusters"]}
    report = cn.save_report(named_log, tmp_path / "r.html", pseudonym_key=KEY, **options)
    assert f"{compute_pseudonym('Xena', KEY)} is not in the log" in report.path.read_text("utf-8")


@pytest.mark.parametrize(("column", "step", "start"), [("PERNR", 7919, 4471000), ("x", 7, 301)])
def test_integer_ids_are_replaced_regardless_of_column_name(
    column, step, start, tmp_path, plug_in, page_text
):
    def list_identifiers(events):
        return pd.DataFrame({"who": events.frame[column].unique(), "message": "Odd"})

    plug_in("checks", cn.Variant("odd", list_identifiers))
    log = cn.sample_log("invoices").drop(columns=["true_role", "true_outlier"])
    log[column] = log["org:resource"].str[5:].astype(int) * step + start
    options = {"pseudonym_key": KEY, "skip": "patterns", "rules": {"odd": {}}}
    report = cn.save_report(log, tmp_path / "r.html", **options)
    assert list(report.models["clusters"].table.filter(like="mean ")) == [
        "mean amount",
        "mean time",
    ]
    text = page_text(report.path)
    leaked_ids = set(re.findall(r"\b\d+\b", text.replace(",", ""))) & set(log[column].astype(str))
    assert len(leaked_ids) <= (0 if column == "PERNR" else 9)  # short ids can coincide with counts
    assert compute_pseudonym(log[column].iloc[0], KEY) in text


def test_report_contains_no_name_from_labels_or_file_name(tmp_path, page_text):
    users = ["田中太郎", "Jürgen Müller", "john.okoro"]
    labels = ["田中太郎が承認", "mail müller", "OpenJohnOkoroInbox", "Pay DE89370400440532013000",
              "Call +49 171 2345678", "Order (Maria Lopez)", "Rechnung prüfen"]  # fmt: skip
    log = pd.DataFrame({"Benutzer": users * 70, "activity": labels * 30, "Okoro approved": True})
    log["case"], log["time"] = log.index // 7, pd.date_range("2024-03-04", periods=210, freq="h")
    cn.write_log(log, path := tmp_path / "sunflower holdings.csv")
    options = {"user_key": "Benutzer", "readable_labels": ["Rechnung prüfen"], "skip": "patterns"}
    with pytest.warns(cn.CaseNotionWarning, match="may be names.*'Maria Lopez'"):
        report = cn.save_report(path, tmp_path / "r.html", pseudonym_key=KEY, **options)
    text = page_text(report.path)
    pattern = "田中|太郎|müller|jürgen|john|okoro|DE89|0532013000|2345678|maria|lopez|sunflower"
    assert re.findall(pattern, text, re.IGNORECASE) == []
    assert "Rechnung prüfen" in text


def test_report_with_leaked_name_is_not_written(named_log, tmp_path, plug_in):
    user_name = named_log["user"].iloc[0]
    section = cn.Section("Contacts", f"Ask {user_name.upper()}.")
    plug_in("report_sections", cn.Variant("contacts", lambda context: section))
    (path := tmp_path / "r.html").write_text("previous report")
    skip = ["segment", "patterns", "clusters"]
    with pytest.raises(cn.CaseNotionError, match=f"not written.*{user_name.upper()}"):
        cn.save_report(named_log, path, pseudonym_key=KEY, skip=skip)
    assert path.read_text() == "previous report"


def test_cases_linked_by_ids_are_equal_with_pseudonyms(tmp_path):
    rows = [
        row
        for order in range(4_500_000, 4_500_060)
        for row in (
            ("Order", f"{order}", None),
            ("Deliver", f"8{order}", f"{order}"),
            ("Invoice", f"9{order}", f"8{order};{order}"),
        )
    ]
    log = pd.DataFrame(rows, columns=["activity", "document", "reference"])
    hours = log.index // 3 + log.index % 3 * 7
    log["time"] = pd.Timestamp("2024-03-04") + pd.to_timedelta(hours, "h")
    options = {"segment": {"variant": "correlation"}, "skip": ["tasks", "process"]}
    report = cn.save_report(log, tmp_path / "r.html", pseudonym_key=KEY, **options)
    assert "180 events fall into 60 cases" in report.findings["Cases"][0]
    assert "4500001" not in report.path.read_text("utf-8")


def test_report_omits_truncated_labels_of_rival_case_notions(named_log, tmp_path, monkeypatch):
    notes = ["This case notion has rivals.", "  'b' (30%): starts with 'Call with Zqlea…'"]
    monkeypatch.setattr(cn.CaseNotion, "notes", property(lambda model: notes))
    cn.save_report(named_log, tmp_path / "r.html", pseudonym_key=KEY)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert notes[0] in page
    assert "Zqlea" not in page
