import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import silhouette_samples

import pm4py_casenotion as cn
from pm4py_casenotion.clusters import variants
from pm4py_casenotion.clusters.indexing import find_distinct_rows
from pm4py_casenotion.clusters.network import communities
from pm4py_casenotion.clusters.network.lrnet import LRNet
from pm4py_casenotion.clusters.silhouette import compute_silhouettes

LINE_POINTS = np.array([[0], [1], [2.5], [3.2], [7], [7.5], [8.4], [30]])


def compute_dense_edges(points, radius, reduction, min_neighbors):
    """Return the LRNet edges by their definition, from the full distance matrix."""
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    distances[distances > (radius or np.inf)] = np.inf
    is_in_radius = np.isfinite(distances)
    degree = is_in_radius.sum(axis=1)
    significance = (is_in_radius & (distances <= distances.min(axis=1)[:, None] * (1 + 1e-9))).sum(
        axis=0
    )
    edges = set()
    for row in np.flatnonzero(degree):
        representativeness = (
            1 / (1 + degree[row]) ** (1 / significance[row]) if significance[row] else 0
        )
        count = min(
            max(min_neighbors, int(reduction * representativeness * degree[row] + 0.5)), degree[row]
        )
        max_distance = np.sort(distances[row])[count - 1] * (1 + 1e-9)
        edges |= {
            (min(row, j), max(row, j)) for j in np.flatnonzero(distances[row] <= max_distance)
        }
    return edges


def test_lrnet_matches_worked_example():
    network = LRNet(LINE_POINTS)
    assert network.significance.tolist() == [1, 1, 1, 1, 1, 2, 1, 0]
    assert network.neighbor_counts.tolist() == [1, 1, 1, 1, 1, 2, 1, 1]
    assert LRNet(LINE_POINTS, radius=5).degree.tolist() == [3, 3, 5, 5, 4, 4, 2, 0]


@pytest.mark.parametrize("seed", range(16))
def test_edges_match_dense_definition(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(2, 700), rng.integers(1, 9))
    points = [
        rng.normal(size=shape) + 6 * rng.integers(0, 3, (shape[0], 1)),
        rng.integers(0, 6, shape) / 10,  # ties and duplicates
        rng.lognormal(0, 4, shape),
        1e6 + rng.integers(0, 30, shape).astype(float),
    ][seed % 4]
    options = (None, 1.0, 1) if seed < 8 else (float(np.std(points) * 1.01), 0.5, 3)
    edges = LRNet(points, *options).build_edges()
    assert set(map(tuple, edges.tolist())) == compute_dense_edges(points, *options)


def test_edges_match_reference_networks(shared_data):
    reference = json.loads((shared_data / "clusters" / "lrnet_reference.json").read_text())
    assert len(reference["networks"]) == 4
    for name, expected in reference["networks"].items():
        model = cn.discover_clusters(
            (load_iris if "iris" in name else load_wine)().data,
            scaling="max" if "max" in name else "none",
            radius=expected["radius"],
            merge_duplicates=False,
        )
        assert sorted(map(sorted, model.network.edges)) == sorted(expected["edges"])


def test_duplicate_rows_share_a_node():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    table = np.vstack([rows, np.repeat(rows[:1], 60, axis=0)])
    merged = cn.discover_clusters(table)
    assert merged.measures()["nodes"] == 40
    assert len(merged.network) == 100
    assert len(merged.edges) < len(cn.discover_clusters(table, merge_duplicates=False).edges) / 5


def test_edge_limit_truncates_neighbor_lists_and_is_reported(monkeypatch):
    points = np.random.default_rng(0).normal(size=(900, 6))
    exact = set(map(tuple, variants.lrnet(pd.DataFrame(points)).edges.tolist()))
    monkeypatch.setattr(communities, "MAX_EDGE_COUNT", 4000)
    assert 2500 < len(capped := variants.lrnet(pd.DataFrame(points)).edges) <= 4000 < len(exact)
    assert set(map(tuple, capped.tolist())) < exact
    assert "at most 3 neighbours" in repr(cn.discover_clusters(points, max_neighbours=3))


def test_object_outside_radius_is_network_outlier():
    model = cn.discover_clusters(LINE_POINTS, scaling="none", radius=5)
    assert model.outliers["kind"][7] == "network"


def test_measures_match_networkx_and_scikit_learn():
    model = cn.discover_clusters(load_wine().data)
    graph, measures = model.network, model.measures(paths=True)
    groups = [set(model.members(cluster)) for cluster in model.clusters.index]
    assert measures["modularity"] == pytest.approx(nx.community.modularity(graph, groups))
    assert measures["density"] == pytest.approx(nx.density(graph))
    assert measures["diameter"] == nx.diameter(graph)
    assert measures["mean_path_length"] == pytest.approx(nx.average_shortest_path_length(graph))
    assert measures["clustering_coefficient"] == pytest.approx(nx.average_clustering(graph))
    expected = pd.Series(nx.betweenness_centrality(graph))
    assert np.allclose(model.centralities()["betweenness"], expected)
    assert np.allclose(model.silhouettes, silhouette_samples(model.scaled, model.labels), atol=1e-6)


def test_sampled_silhouettes_approximate_exact_ones():
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 4, 4500)
    points = rng.normal(size=(4500, 4)) + 2 * labels[:, None]
    assert (
        np.abs(compute_silhouettes(points, labels) - silhouette_samples(points, labels)).max()
        < 0.08
    )


def test_find_distinct_rows_matches_numpy_unique():
    rng = np.random.default_rng(0)
    for shape in ((1, 3), (2, 1), (500, 4), (300, 9)):
        points = rng.integers(-1, 2, shape) * rng.choice([1.0, -1.0], shape)  # also -0.0
        expected = np.unique(points + 0.0, return_index=True, return_inverse=True, axis=0)
        first_indices, inverse_indices = find_distinct_rows(points)
        assert first_indices.tolist() == expected[1].tolist()
        assert inverse_indices.tolist() == expected[2].ravel().tolist()


def test_louvain_neighbours_does_not_change_edges():
    points = np.random.default_rng(0).normal(size=(600, 5))
    edges = variants.lrnet(pd.DataFrame(points), louvain_neighbours=3).edges
    assert set(map(tuple, np.sort(edges).tolist())) == compute_dense_edges(points, None, 1.0, 1)
