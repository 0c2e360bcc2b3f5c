import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pm4py
import polars as pl
import pytest
from scipy import stats

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

CLUSTER, USER = "casenotion:cluster", "org:resource"


def test_profiles_hold_means_with_t_intervals(invoice_model):
    values = invoice_model.table.loc[invoice_model.members(2), "events"]
    profile = invoice_model.profiles.loc[2, "events"]
    interval = stats.t.interval(0.95, len(values) - 1, values.mean(), values.sem())
    assert [profile["low"], profile["high"]] == pytest.approx(interval)
    assert profile["relative_mean"] == pytest.approx(
        values.mean() / invoice_model.table["events"].max()
    )
    assert invoice_model.compare(values.index[0]).loc["events", "mean"] == values.mean()
    assert set(invoice_model.typical(2).index) < set(values.index)


def test_attribute_outliers_applies_tukey_fences():
    model = cn.discover_clusters(pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 13.5]}))
    assert model.attribute_outliers("x").index.tolist() == [7]  # the fence is 6.25 + 1.5 * 3.5
    assert model.attribute_outliers("x", factor=3).empty


def test_back_analysis_matches_labels_in_shorter_period(invoices, invoice_model):
    matches = invoice_model.nearest_pattern(invoices, period="2024Q2")
    assert (matches["cluster"] == invoice_model.labels[matches.index]).mean() > 0.9
    nearest = invoice_model.nearest_objects(1, invoices, period="2024Q2", count=8)
    assert set(nearest.index) < set(invoice_model.members(1))


def test_nearest_pattern_ignores_volume_attributes(invoice_model):
    name = invoice_model.typical(3).index[0]
    row = invoice_model.table.loc[name]
    high_volume_row = {**row, "events": row["events"] * 1000, "greatest time": 1e9}
    expected = invoice_model.nearest_pattern(row).iloc[0]
    match = invoice_model.nearest_pattern(high_volume_row).iloc[0]
    assert (match["cluster"], match["distance"]) == (3, expected["distance"])


def test_insert_clusters_labels_new_users_and_flags_new_activities(invoices, invoice_model):
    log = invoices.assign(**{USER: "new " + invoices[USER]}).drop(columns="case:amount")
    outlier_name = log[USER].iloc[0]
    log.loc[log[USER] == outlier_name, "concept:name"] = "Delete vendor"
    result = cn.insert_clusters(log, invoice_model).groupby(USER).first()
    assert (result[CLUSTER].to_numpy() == invoice_model.labels.to_numpy()).mean() > 0.95
    assert result.loc[outlier_name, "casenotion:outlier"]
    assert result["casenotion:outlier"].sum() < 8


def test_model_round_trips_through_file(invoices, invoice_model, tmp_path):
    cn.write_model(invoice_model, tmp_path / "model.zip")
    stored = cn.read_model(tmp_path / "model.zip")
    assert repr(stored) == repr(invoice_model)
    pd.testing.assert_frame_equal(stored.profiles, invoice_model.profiles)
    assert nx.utils.graphs_equal(stored.network, invoice_model.network)
    result = cn.insert_clusters(invoices, tmp_path / "model.zip")
    assert result.groupby(USER)[CLUSTER].first().tolist() == invoice_model.labels.tolist()


def test_cluster_columns_round_trip_through_xes(invoices, invoice_model, tmp_path):
    original = invoices.copy()
    log = cn.insert_clusters(invoices.head(600), invoice_model)
    pd.testing.assert_frame_equal(invoices, original)
    assert pm4py.discover_dfg(log) == pm4py.discover_dfg(invoices.head(600))
    cn.write_log(log, tmp_path / "casenotion.xes")
    pm4py.write_xes(log, str(tmp_path / "pm4py.xes"))
    for reloaded in (
        pm4py.read_xes(str(tmp_path / "casenotion.xes")),
        cn.read_log(tmp_path / "pm4py.xes"),
    ):
        for column in (CLUSTER, "casenotion:outlier"):
            assert reloaded[column].tolist() == log[column].tolist()


def test_insert_clusters_preserves_log_type(invoices, tmp_path):
    log = invoices.head(800)
    expected = cn.insert_clusters(log)[CLUSTER].tolist()
    assert cn.insert_clusters(pl.from_pandas(log).lazy()).collect()[CLUSTER].to_list() == expected
    traces = cn.insert_clusters(pm4py.convert_to_event_log(log))
    assert [event[CLUSTER] for trace in traces for event in trace] == expected
    cn.write_log(log, tmp_path / "log.csv")
    assert cn.insert_clusters(tmp_path / "log.csv")[CLUSTER].tolist() == expected


def test_insert_clusters_preserves_table_rows():
    table = pd.DataFrame({"user": ["a", None, "c"], "x": [1.0, 2.0, 9.0], "kind": list("AAB")})
    with pytest.warns(cn.CaseNotionWarning, match="1 row"):
        result = cn.insert_clusters(table)
    pd.testing.assert_frame_equal(result[table.columns], table)
    assert result[CLUSTER].tolist() == [1, -1, 1]


def test_pseudonymized_model_stores_no_names_or_key(invoices, invoice_model, tmp_path):
    model = cn.discover_clusters(invoices, pseudonym_key="secret key")
    assert model.clusters["size"].tolist() == invoice_model.clusters["size"].tolist()
    cn.write_model(model, tmp_path / "model.zip")
    stored = zipfile.ZipFile(tmp_path / "model.zip").read("manifest.json").decode()
    for secret in (*invoices[USER].unique(), "secret key", "Packaging"):
        assert secret not in stored + repr(model)
    log = cn.insert_clusters(invoices, model, pseudonym_key="secret key")
    assert log.groupby(USER)[CLUSTER].first().tolist() == model.labels.tolist()
    with pytest.raises(cn.CaseNotionError, match="same pseudonym_key"):
        cn.insert_clusters(invoices, model, pseudonym_key="another")


def test_gexf_and_html_escape_names(tmp_path):
    names = ["<b>&\x01", *(f"u{index}" for index in range(19))]
    table = pd.DataFrame({"label": np.arange(20.0) ** 9, "<i>": np.nan}, index=names)
    model = cn.discover_clusters(table.iloc[::-1].set_axis(names), scaling="none")
    model.write_gexf(tmp_path / "n.gexf")
    graph = nx.read_gexf(tmp_path / "n.gexf")
    assert graph.nodes["0"]["label"] == "<b>&\ufffd"
    assert graph.nodes["0"]["cluster"] == model.labels.iloc[0]
    assert graph.number_of_edges() == model.network.number_of_edges()
    assert "&lt;b&gt;" in model._repr_html_()
    assert "<b>" not in model._repr_html_()


def test_plugin_clusterer_yields_complete_model(invoices, plug_in, tmp_path):
    def cluster_by_main_activity(table, *, unassigned_count: int = 0):
        labels = table.filter(like="share:").idxmax(axis=1)
        return labels.mask(np.arange(len(labels)) < unassigned_count), nx.path_graph(table.index)

    plug_in("clusterers", cn.Variant("main", cluster_by_main_activity))
    model = cn.discover_clusters(invoices, variant="main", unassigned_count=1)
    assert model.labels.iloc[0] == -1
    assert model.labels.index[0] in model.outliers.index
    assert model.descriptions.str.startswith("mostly").all()
    assert model.measures()["edges"] == 89
    cn.write_model(model, tmp_path / "model.zip")
    assert repr(cn.read_model(tmp_path / "model.zip")) == repr(model)


@pytest.mark.parametrize(
    ("result", "message"), [([1, 2], "2 labels for 3 objects"), (None, "per object, got NoneType")]
)
def test_invalid_plugin_result_is_rejected(plug_in, result, message):
    plug_in("clusterers", cn.Variant("invalid", lambda table: result))
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.discover_clusters(np.eye(3), variant="invalid")


def test_clusters_command_writes_all_outputs(invoices, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cn.write_log(invoices, "log.csv")
    command = "clusters log.csv -o out.xes --table all.xlsx --gexf n.gexf --save-model model.zip"
    assert main([*command.split(), "--decompose", "--measures"]) == 0
    assert "90 resources fall into 6 clusters" in capsys.readouterr().out
    assert cn.read_log("out.xes")[CLUSTER].nunique() == 6
    assert len(cn.read_table("all.xlsx", sheet="Objects")) == len(nx.read_gexf("n.gexf")) == 90
    assert main(["clusters", "log.csv", "--model", "model.zip", "--period", "2024Q1"]) == 0
    assert "Standing out" in capsys.readouterr().out
    assert main(["clusters", "log.csv", "--object-key", "vendr"]) == 1
    assert "--object-key" in capsys.readouterr().err


def test_typical_member_is_not_an_outlier():
    model = cn.discover_clusters(cn.sample_log("clicks"))
    assert not model.clusters["typical"].isin(model.outliers.index).any()


def test_representatives_equal_member_means(invoice_model):
    representatives = invoice_model.representatives
    assert representatives.index.tolist() == invoice_model.clusters.index.tolist()
    for cluster in representatives.index:
        expected = np.nanmean(invoice_model.table.loc[invoice_model.members(cluster)], axis=0)
        assert representatives.loc[cluster].to_numpy() == pytest.approx(expected)


def test_nearest_pattern_accepts_partial_attributes(invoice_model):
    times = invoice_model.representatives.loc[2, ["typical time", "mean time"]].to_dict()
    match = invoice_model.nearest_pattern(times).iloc[0]
    assert (match["cluster"], match["outlier"]) == (2, False)
    assert match["distance"] < 0.1


def test_missing_roles_do_not_count_as_unseen(invoices):
    log = invoices.assign(role=invoices["concept:name"].where(invoices.index % 3 > 0))
    model = cn.discover_clusters(log, role_key="role")
    assert model.table.filter(like="share:").sum(axis=1).to_numpy() == pytest.approx(1)
    assert not model.nearest_pattern(log)["reason"].str.contains("never seen").any()


def test_nearest_pattern_accepts_contingency_table_with_missing_column(invoices):
    table = pd.crosstab(invoices[USER], invoices["concept:name"])
    model = cn.discover_clusters(table, count_columns=list(table))
    new_table = table[table["Pay invoice"] == 0]
    matches = model.nearest_pattern(new_table.drop(columns="Pay invoice"))
    pd.testing.assert_frame_equal(matches, model.nearest_pattern(new_table))
    with pytest.raises(cn.CaseNotionError, match="knows only 1 "):
        model.nearest_pattern(
            new_table.rename(columns={name: name.upper() for name in table.columns[1:]})
        )


def test_stored_model_applies_its_timezone(invoices, tmp_path):
    log = invoices.assign(**{"time:timestamp": invoices["time:timestamp"] + pd.Timedelta("10h")})
    cn.write_model(cn.discover_clusters(log, timezone="-10:00"), tmp_path / "model.zip")
    reasons = cn.read_model(tmp_path / "model.zip").nearest_pattern(log)["reason"]
    assert reasons.str.contains("night").sum() == 1


def test_pseudonym_key_replaces_column_with_integer_name():
    table = pd.DataFrame([["ann", 1.5], ["bob", 2.5], ["cy", 9.5]])
    result = cn.insert_clusters(table, pseudonym_key="secret key")
    assert result[0].str.startswith("id_").all()
    assert table[0].tolist() == ["ann", "bob", "cy"]


def test_count_must_be_positive(invoice_model):
    for method in (invoice_model.typical, invoice_model.nearest_objects):
        with pytest.raises(cn.CaseNotionError, match="count=-1"):
            method(1, count=-1)


def test_nearest_pattern_ignores_durations_from_other_source(invoices, invoice_model):
    with pytest.warns(cn.CaseNotionWarning, match="Times are not compared"):
        matches = invoice_model.nearest_pattern(invoices.drop(columns="case:concept:name"))
    assert (matches["cluster"] == invoice_model.labels).mean() > 0.95
    assert set(matches.index[matches["outlier"]]) <= set(invoice_model.outliers.index)


@pytest.mark.parametrize("options", [{}, {"shares": False}])
def test_model_rejects_log_with_unknown_activities(invoices, options):
    activities, model = invoices["concept:name"], cn.discover_clusters(invoices, **options)
    for new_activities, message in [
        (
            "Step " + activities.str.len().astype(str),
            "knows none of this log's activities. It has 'App",
        ),
        (activities.str.upper(), "knows none .* 'APPROVE .* for the model's 'Approve "),
        (activities.str.upper().replace("PAY INVOICE", "Pay invoice"), "knows only 1 "),
    ]:
        for apply_model in model.nearest_pattern, lambda log: cn.insert_clusters(log, model):
            with pytest.raises(cn.CaseNotionError, match=message):
                apply_model(invoices.assign(**{"concept:name": new_activities}))
    with pytest.warns(cn.CaseNotionWarning, match="'pay invoice' for the model's 'Pay invoice'"):
        model.nearest_pattern(invoices.replace("Pay invoice", "pay invoice"))
    assert model.nearest_pattern(invoices[activities == "Pay invoice"])["cluster"].notna().all()


def test_object_with_only_unseen_activities_is_outlier(invoices, invoice_model):
    user_events = invoices[invoices["org:resource"] == invoice_model.labels.index[0]]
    matches = invoice_model.nearest_pattern(
        user_events.assign(**{"concept:name": "Delete invoice"})
    )
    assert matches["reason"].str.contains("never seen in 100%").tolist() == [True]


def test_model_methods_reject_invalid_arguments(invoices, invoice_model):
    model = invoice_model
    for call, message in [
        (lambda: model.nearest_objects(invoices, 1), "(?s)cluster=.* must be a whole number"),
        (lambda: model.typical([1, 2]), "cluster=.1, 2. must be a whole number"),
        (lambda: model.members([1, 2]), "cluster must be one cluster number, got list"),
        (lambda: model.compare(model.outliers.index), "name must identify one resource, got Index"),
        (lambda: model.attribute_outliers(["events"]), "attribute=.'events'. must be"),
        (lambda: model.attribute_outliers("events", "3"), "factor='3' must be a number"),
        (lambda: model.decompose(min_silhouette=-2), "min_silhouette=-2 must be a number"),
        (lambda: model.measures("yes"), "paths='yes' must be"),
        (lambda: model.plot.tree(1), "decompose"),
    ]:
        with pytest.raises(cn.CaseNotionError, match=message):
            call()


def test_compare_accepts_numeric_object_id(invoices):
    model = cn.discover_clusters(invoices.assign(**{USER: invoices[USER].str[5:].astype(int)}))
    pd.testing.assert_frame_equal(model.compare(62), model.compare("62"))
    assert model.plot.outlier(62).title == model.plot.outlier("62").title
