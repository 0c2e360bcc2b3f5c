"""Numeric columns are averaged if they hold quantities, and counted if they hold ids."""

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn

CASE, USER, KEY = "case:concept:name", "org:resource", "a long secret"


def draw_case_values(log, generator):
    codes, cases = pd.factorize(log[CASE])
    return generator(np.random.default_rng(0), len(cases))[codes]


QUANTITIES = {
    "whole amounts": lambda rng, size: rng.lognormal(9, 1, size).astype(int),
    "round amounts": lambda rng, size: rng.integers(100, 900, size) * 1000,
    "list prices": lambda rng, size: rng.choice(rng.integers(10, 99, 40) * 100 + 99, size),
    "ages": lambda rng, size: rng.integers(18, 70, size),
    "a full range": lambda rng, size: rng.permutation(size) % 200 + 1,
    "seven digits": lambda rng, size: rng.integers(4_000_000, 5_000_000, size),
    "fractions": lambda rng, size: rng.uniform(1e6, 2e6, size),
}


@pytest.mark.parametrize("name", ["PERNR", "approved_by", "manager_id"])
def test_numeric_and_text_ids_give_equal_tables(invoices, name):
    ids = pd.Series(draw_case_values(invoices, QUANTITIES["seven digits"]), invoices.index)
    tables = [
        cn.discover_clusters(invoices.assign(**{name: values})).table
        for values in (ids, ids.map("no. {}".format, na_action="ignore"))
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("kind", QUANTITIES)
def test_quantities_are_averaged(invoices, kind):
    log = invoices.assign(x=draw_case_values(invoices, QUANTITIES[kind]))
    means = cn.discover_clusters(log).table["mean x"]
    np.testing.assert_allclose(means, log.groupby(USER)["x"].mean())


def test_column_name_and_options_decide_averaging(invoices):
    large = draw_case_values(invoices, QUANTITIES["seven digits"])
    small = draw_case_values(invoices, QUANTITIES["ages"])
    log = invoices.assign(price=large, y=large + 1, x=small, approved_by=small + 1, LIFNR=small + 2)
    log["delayed_by"] = small

    def get_averaged_columns(**options):
        attributes = cn.discover_clusters(log, **options).attributes
        return set(attributes["source"][attributes["measure"] == "number"]) - {"case:amount"}

    assert get_averaged_columns() == {"price", "x", "y", "delayed_by"}
    assert get_averaged_columns(pseudonym_key=KEY) == {"price"}
    assert get_averaged_columns(pseudonym_key=KEY, attributes=["y", "approved_by"]) == {"y"}


def test_id_columns_are_dropped_from_tables():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"visits": rng.poisson(9, 80), "mass": rng.integers(2700, 6300, 80)})
    table = table.assign(staff=np.arange(80) * 7919 + 4_471_000, boss_id=rng.integers(1, 9, 80))
    with pytest.warns(cn.CaseNotionWarning, match="Leaving out 'boss_id'"):
        model = cn.discover_clusters(table.set_index("staff"))
    assert list(model.table) == ["visits", "mass"]
    by_pernr = table.drop(columns="boss_id").rename(columns={"staff": "PERNR"})
    assert cn.discover_clusters(by_pernr).labels.index.name == "PERNR"
    with pytest.warns(cn.CaseNotionWarning, match="Leaving out 'mass', 'staff'"):
        assert list(cn.discover_clusters(table.iloc[:, :3], pseudonym_key=KEY).table) == ["visits"]


NAMES, SHORT_IDS = ["Okoro", "Berg", "Lindqvist", "Adeyemi"], ["71", "72", "73", "74"]


@pytest.mark.parametrize(
    ("label", "users"), [("/users/{}", NAMES), ("Mail {}@example.org", NAMES), ("/u/{}", SHORT_IDS)]
)
def test_pseudonym_key_replaces_names_inside_activities(label, users):
    rows = [(user, activity) for user in users for activity in ("Step 72", label.format(user)) * 15]
    log = pd.DataFrame(rows, columns=["user", "activity"])
    log["time"] = pd.date_range("2024-03-04", periods=len(log), freq="min")
    model = cn.discover_clusters(log, pseudonym_key=KEY)
    result = cn.insert_clusters(log, model, pseudonym_key=KEY)
    output_texts = [*model.table, *result["activity"], *result["concept:name"]]
    assert not [text for text in output_texts for user in users if label.format(user) in text]
    assert result["activity"].nunique() == 5
    assert "Step 72" in set(result["activity"])


def test_pseudonym_key_replaces_other_identifying_columns(invoices):
    log = invoices.head(600)
    log = log.assign(contact=log[USER].str.replace("user_", "okoro") + "@example.org")
    result = cn.insert_clusters(log, pseudonym_key=KEY, readable_keys=["spend_area"]).sort_index()
    assert not result.astype(str).stack().str.contains("okoro|example|user_|purchase_").any()
    assert result["contact"].nunique() == log["contact"].nunique()
    for column in ("concept:name", "time:timestamp", "case:amount", "case:spend_area"):
        assert result[column].tolist() == log[column].tolist()


def test_pseudonym_key_replaces_identifying_columns_of_table():
    table = pd.DataFrame({"user": NAMES, "visits": [3, 4, 5, 6]})
    table["email"] = table["user"].str.lower() + "@example.org"
    with pytest.warns(cn.CaseNotionWarning, match="Leaving out the column 'email'"):
        result = cn.insert_clusters(table, pseudonym_key=KEY)
    assert result[["user", "email"]].stack().str.fullmatch("id_[0-9a-f]+").all()
    assert result["visits"].tolist() == [3, 4, 5, 6]
