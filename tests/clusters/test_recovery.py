import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import pm4py_casenotion as cn
from benchmarks.clusters_quality import score_recovery, simulate_role_log
from benchmarks.matrix_logs import simulate_ticket_log


def test_simulated_roles_and_outliers_are_recovered():
    logs = [simulate_role_log(500 + count, count, user_count=200) for count in range(3, 9)]
    results = pd.DataFrame(map(score_recovery, logs)).mean()
    assert results["ARI"] >= 0.85
    assert results["ARI"] > results["HDBSCAN"]
    assert results["outlier recall"] >= 0.9
    assert results["false positive rate"] < 0.05


def test_invoice_sample_has_expected_reasons_and_descriptions(invoices, invoice_model):
    truth = invoices.groupby("org:resource")[["true_role", "true_outlier"]].first()
    assert adjusted_rand_score(truth["true_role"], invoice_model.labels) > 0.95
    user_by_outlier_type = truth.reset_index().set_index("true_outlier")["org:resource"]
    reasons = invoice_model.outliers["reason"]
    assert "step time" in reasons[user_by_outlier_type["slow"]]
    assert "night" in reasons[user_by_outlier_type["nights"]]
    assert "amount" in reasons[user_by_outlier_type["large amounts"]]
    assert "share of" in reasons[user_by_outlier_type["two desks"]]
    assert len(reasons) <= 6
    treasury_cluster = invoice_model.labels[truth["true_role"] == "treasury"].mode()[0]
    assert invoice_model.descriptions[treasury_cluster].startswith("mostly 'Pay invoice'")
    assert (
        "step time 5.4 d (others 21 h), lead time 20 d"
        in invoice_model.descriptions[treasury_cluster]
    )
    assert not invoice_model.table.columns.str.contains("true").any()


@pytest.mark.parametrize("distribution", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(240, 5), (240, 23)])
def test_refinement_merges_louvain_communities_of_noise(distribution, shape):
    table = getattr(np.random.default_rng(7), distribution)(size=shape)
    assert cn.discover_clusters(table).labels.nunique() == 1
    assert cn.discover_clusters(table, merge_communities=False).labels.nunique() > 3


def test_log_scaling_does_not_split_signed_columns():
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(0, 5000, (200, 4)), rng.standard_t(2, 200) * 5000])
    assert cn.discover_clusters(table).labels.nunique() == 1


@pytest.mark.parametrize("median_event_count", [3, 40])
def test_single_role_is_one_cluster_at_any_volume(median_event_count):
    log = simulate_role_log(
        7, 1, median_event_count=median_event_count, role_concentration=2, outlier_count=0
    )
    model = cn.discover_clusters(log)
    assert "no separate groups" in model.findings()[0]


@pytest.mark.parametrize("with_total", [True, False])
def test_contingency_table_is_converted_to_shares(with_total):
    log = simulate_role_log(3, 4, outlier_count=0)
    table = pd.crosstab(log["org:resource"], log["concept:name"])
    model = cn.discover_clusters(table.assign(total=table.sum(axis=1)) if with_total else table)
    assert adjusted_rand_score(log.groupby("org:resource")["true_role"].first(), model.labels) > 0.8


def test_equidistant_objects_form_one_cluster_without_outliers():
    model = cn.discover_clusters(np.eye(30))
    assert (len(model.clusters), len(model.outliers)) == (1, 0)


def test_small_distant_cluster_is_flagged():
    table = np.random.default_rng(0).normal(size=(300, 4))
    table[:7] += 15
    assert set(cn.discover_clusters(table).outliers.index) >= set(range(7))


def test_labels_are_invariant_to_names_and_row_order(invoices, invoice_model):
    log = invoices.sample(frac=1, random_state=1)
    model = cn.discover_clusters(log.assign(**{"org:resource": log["org:resource"].str[::-1]}))
    labels = model.labels.rename(lambda name: name[::-1]).sort_index()
    assert labels.tolist() == invoice_model.labels.tolist()


def test_decompose_finds_subclusters_hidden_by_global_scale():
    rng = np.random.default_rng(0)
    centers = np.repeat([[0, 0, 0], [0, 0, 1], [15, 15, 0]], 60, axis=0)
    deviations = np.repeat([[1, 1, 0.03], [1, 1, 0.03], [1, 1, 300]], 60, axis=0)
    model = cn.discover_clusters(rng.normal(centers, deviations))
    assert model.clusters["size"].tolist() == [120, 60]
    assert adjusted_rand_score(np.repeat([0, 1, 2], 60), model.decompose().labels) == 1


def test_decompose_stops_at_low_silhouette(plug_in):
    def split_at_mean(table):
        return table.iloc[:, 0] > table.iloc[:, 0].mean()

    plug_in("clusterers", cn.Variant("halves", split_at_mean))
    rng = np.random.default_rng(0)
    table = np.repeat([0, 10, 100, 110], 30)[:, None] + rng.normal(size=(120, 8))
    result = cn.discover_clusters(table, variant="halves", scaling="none").decompose()
    assert result.tree.index.tolist() == ["1", "1.1", "1.2", "2", "2.1", "2.2"]
    assert set(result.tree["stopped"][result.tree["depth"] == 2]) == {"low silhouette"}
    assert result.labels.value_counts().tolist() == [30] * 4


def test_stability_distinguishes_clusters_from_noise(invoice_model):
    assert invoice_model.stability(2)["adjusted_rand"].min() == 1
    noise = np.random.default_rng(0).normal(size=(240, 23))
    model = cn.discover_clusters(noise, merge_communities=False)
    reseeded = cn.discover_clusters(noise, merge_communities=False, random_state=1)
    expected = adjusted_rand_score(model.labels, reseeded.labels)
    assert model.stability(1)["adjusted_rand"][1] == pytest.approx(expected)
    assert model.seed_agreement < 0.8


def test_bpic_2019_users_and_vendors(shared_data):
    log = cn.read_log(shared_data / "clusters" / "bpic2019_invoice_after_gr.csv.gz")
    with pytest.warns(cn.CaseNotionWarning, match="'NONE'.*57%"):
        users = cn.discover_clusters(log)
    assert len(users.labels) == 261
    assert users.descriptions[1].startswith("mostly 'Record Goods Receipt'")
    assert users.system_accounts.tolist() == users.labels.filter(like="batch").index.tolist()
    assert not users.outliers.index.isin(users.system_accounts).any()
    # Requisitions have dates only, which are no night work.
    assert not users.descriptions.drop(users.system_cluster).str.contains("night").any()
    assert "small cluster" not in set(users.outliers["kind"])
    vendors = cn.discover_clusters(log, object_key="vendor")
    assert len(vendors.labels) == 531
    assert vendors.descriptions.str.contains("EC Purchase order").any()


def test_recruiting_ocel_offers(shared_data):
    path = shared_data / "clusters" / "recruiting.jsonocel"
    assert cn.discover_clusters(path, object_key="offers").clusters["size"].tolist() == [89, 46]


@pytest.mark.parametrize(("event_count", "is_flagged"), [(200, False), (25, True)])
def test_small_cluster_is_not_flagged_if_it_dominates_routine_activity(event_count, is_flagged):
    counts = np.random.default_rng(0).multinomial(100, [0.5, 0.3, 0.2, 0], 300)
    counts[:6] = [0, 0, 0, event_count]
    model = cn.discover_clusters(
        pd.DataFrame(counts, columns=list("abcd")), count_columns=list("abcd")
    )
    assert model.members(2).tolist() == list(range(6))
    assert model.clusters.loc[2, "outliers"] == 6 * is_flagged


def test_missing_values_do_not_form_clusters():
    true_labels, rand_indices = np.repeat([0, 1], 100), []
    for rng in map(np.random.default_rng, range(10)):
        table = 9.0 * true_labels[:, None] + rng.normal(size=(200, 4))
        table[:, 1:][rng.random((200, 3)) < 0.3] = np.nan
        model = cn.discover_clusters(table)
        rand_indices.append(adjusted_rand_score(true_labels, model.labels))
    assert np.mean(rand_indices) > 0.95
    assert model.table.isna().to_numpy().sum() == np.isnan(table).sum()


@pytest.mark.parametrize(("event_count", "seed"), [(10_000, 0), (100_000, 0), (500_000, 2)])
def test_users_sharing_rare_case_do_not_form_cluster(event_count, seed):
    log = simulate_ticket_log(event_count, 4000, seed)
    assert cn.discover_clusters(log, case_id_key="ticket").labels.nunique() == 1


def test_overflowing_values_require_scaling():
    table = np.repeat([1e200, 9e200], 20)[:, None] * np.random.default_rng(0).uniform(
        1, 1.1, (40, 2)
    )
    assert cn.discover_clusters(table).clusters["size"].tolist() == [20, 20]
    with pytest.raises(cn.CaseNotionError, match="scaling='none' supports values up to"):
        cn.discover_clusters(table, scaling="none")
