"""Labels that differ only in whitespace or Unicode form, within a log and across its side files."""

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cases.link_graph import build_link_table


def read_labels(directory, labels):
    lines = ["user;activity", *(f"u;{label}" for label in labels)]
    (directory / "log.csv").write_text("\n".join(lines), "utf-8")
    return cn.read_log(directory / "log.csv")["activity"].tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["pay now", "pay\xa0now", "voilà"], ["pay now", "pay now", "voilà"]),
        (["caf\xe9", "cafe\u0301"], ["caf\xe9", "caf\xe9"]),
        (["pay\xa0now", "home"], ["pay\xa0now", "home"]),
    ],
)
def test_label_is_normalized_only_if_normal_form_occurs(tmp_path, labels, expected):
    assert read_labels(tmp_path, labels) == expected


def test_label_variants_round_trip_through_csv(tmp_path):
    labels = ["pay now", "pay\xa0now"]
    cn.write_log(pd.DataFrame({"activity": labels, "user": "u"}), tmp_path / "log.csv")
    assert cn.read_log(tmp_path / "log.csv")["activity"].tolist() == labels


def test_link_labels_are_mapped_to_log_activities():
    links = build_link_table([("pay\xa0now ", "'=x")], pd.Index(["pay now", "=x"]))
    assert links.to_numpy().tolist() == [["pay now", "=x"]]


def test_misspelled_link_label_gives_suggestion():
    activities = pd.Index(["Pay", "pay", "Home"])
    with pytest.warns(cn.CaseNotionWarning, match="Did you mean 'Home'"):
        links = build_link_table([("HOME", "pay"), ("Home.", "Pay")], activities)
    assert links["source"].tolist() == ["Home", "Home."]
