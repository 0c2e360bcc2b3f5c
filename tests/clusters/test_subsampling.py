import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import pm4py_casenotion as cn
from benchmarks.clusters_large import score_rare_roles, simulate_rare_role_log
from pm4py_casenotion.clusters.network.subsampling import select_representatives


@pytest.fixture(scope="module")
def imbalanced_data():
    """A table with clusters of 3000, 2000, 12 and 1 rows, and the true label of each row."""
    rng = np.random.default_rng(0)
    true_labels = np.repeat([0, 1, 2, 3], [3000, 2000, 12, 1])
    return pd.DataFrame(
        rng.normal(size=(len(true_labels), 4)) + 14 * np.eye(4)[true_labels]
    ), true_labels


@pytest.mark.parametrize("seed", range(3))
def test_select_representatives_subsamples_only_dense_regions(imbalanced_data, seed):
    table, true_labels = imbalanced_data
    representatives = select_representatives(table.to_numpy(), 1000, seed)
    assert 900 < len(set(representatives)) <= 1000
    assert (representatives[representatives] == representatives).all()
    assert (true_labels[representatives] == true_labels)[:-1].all()
    assert len(set(representatives[true_labels == 2])) >= 9  # a uniform sample would keep two


def test_sampled_model_covers_all_objects(imbalanced_data, tmp_path):
    table, true_labels = imbalanced_data
    model = cn.discover_clusters(table, max_nodes=1000)
    assert adjusted_rand_score(true_labels[:5000], model.labels.iloc[:5000]) == 1
    assert set(model.outliers.index) >= set(np.flatnonzero(true_labels >= 2))
    node_count = int(model.measures()["nodes"])
    assert f"holds {node_count:,} of the 5,013 objects" in repr(model)
    leaf_edges = nx.get_edge_attributes(model.network, "identical")
    assert (len(leaf_edges), any(leaf_edges.values())) == (len(table) - node_count, False)
    cn.write_model(model, tmp_path / "model.zip")
    assert repr(cn.read_model(tmp_path / "model.zip")) == repr(model)

    shuffled = cn.discover_clusters(table.sample(frac=1, random_state=1), max_nodes=1000)
    assert shuffled.labels.sort_index().equals(model.labels)


def test_louvain_neighbours_resolves_rare_cluster(imbalanced_data):
    table, true_labels = imbalanced_data
    model = cn.discover_clusters(table, max_nodes=1000, louvain_neighbours=10)
    assert adjusted_rand_score(true_labels[:-1], model.labels.iloc[:-1]) == 1


def test_radius_disables_sampling(imbalanced_data):
    model = cn.discover_clusters(
        imbalanced_data[0].tail(300), max_nodes=100, radius=5, scaling="none"
    )
    assert model.measures()["nodes"] == 300


@pytest.mark.parametrize("max_nodes", [1000, 20_000])
def test_rare_roles_are_recovered_among_thousands_of_users(max_nodes):
    scores = score_rare_roles(simulate_rare_role_log(7, 4000), max_nodes=max_nodes)
    assert scores["ARI"] > 0.85
    assert scores["role of 100"] > 0.8
    assert scores["outlier recall"] >= 0.9


@pytest.mark.parametrize("max_nodes", [500, 20_000])
def test_large_noise_table_is_one_cluster(max_nodes):
    table = np.random.default_rng(0).lognormal(size=(3000, 6))
    assert cn.discover_clusters(table, max_nodes=max_nodes).labels.nunique() == 1
