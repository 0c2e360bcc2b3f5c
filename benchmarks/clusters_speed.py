"""CPU time and memory of LRNet and Louvain, compared with a dense matrix and networkx.

python -m benchmarks.clusters_speed [OBJECT_COUNT [IMPLEMENTATION ...]]

Each implementation runs in a separate process, so that peak memory is measured separately.
"""

import multiprocessing
import sys

import numpy as np
import pandas as pd

from benchmarks.common import get_peak_megabytes, measure_cpu_seconds

MAX_DENSE_COUNT = 20_000


def simulate_gaussian_clusters(row_count: int) -> pd.DataFrame:
    """Return ``row_count`` points from 8 Gaussian clusters in 12 dimensions."""
    rng = np.random.default_rng(1)
    centers = rng.normal(0, 3, (8, 12))
    return pd.DataFrame(centers[rng.integers(0, 8, row_count)] + rng.normal(size=(row_count, 12)))


def run_dense_baseline(table: pd.DataFrame) -> int:
    """Run LRNet on the full distance matrix, then networkx's Louvain. Return the edge count."""
    import networkx as nx
    from scipy.spatial.distance import cdist

    distances = cdist(table, table)
    np.fill_diagonal(distances, np.inf)
    row_count = len(table)
    significance = np.bincount(distances.argmin(axis=1), minlength=row_count)
    base = row_count ** (1 / np.maximum(significance, 1))
    neighbor_counts = np.where(significance > 0, (row_count - 1) / base, 0)
    graph = nx.empty_graph(row_count)
    for row, count in enumerate(np.maximum(np.floor(neighbor_counts + 0.5), 1).astype(int)):
        neighbors = np.argsort(distances[row])[:count].tolist()
        graph.add_edges_from((row, neighbor) for neighbor in neighbors)
    del distances
    nx.community.louvain_communities(graph, seed=0)
    return graph.number_of_edges()


def run_lrnet(table: pd.DataFrame) -> int:
    """Run the ``lrnet`` variant without refinement. Return the edge count."""
    from pm4py_casenotion.clusters.variants import lrnet

    return len(lrnet(table, merge_communities=False).edges)


def run_discover_clusters(table: pd.DataFrame) -> int:
    """Fit a model, including refinement, silhouettes and outliers. Return the edge count."""
    from pm4py_casenotion import discover_clusters

    return len(discover_clusters(table, scaling="none").edges)


IMPLEMENTATIONS = {
    "dense": run_dense_baseline,
    "network": run_lrnet,
    "model": run_discover_clusters,
}


def measure_implementation(name: str, row_count: int) -> dict[str, float]:
    """Return the edge count, CPU time and peak memory of the implementation ``name``."""
    implementation, table = IMPLEMENTATIONS[name], simulate_gaussian_clusters(row_count)
    implementation(table.head(50))  # excludes imports from the timing
    edge_counts = []
    seconds = measure_cpu_seconds(lambda: edge_counts.append(implementation(table)), repeats=1)
    return {"edges": edge_counts[0], "CPU seconds": seconds, "peak MB": get_peak_megabytes()}


def main(object_count: str = "20000", *names: str) -> None:
    row_count, results = int(object_count), {}
    for name in names or (IMPLEMENTATIONS if row_count <= MAX_DENSE_COUNT else ["model"]):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            results[name] = pool.apply(measure_implementation, (name, row_count))
    table = pd.DataFrame.from_dict(results, orient="index")
    if "dense" in results:
        table["speedup"] = results["dense"]["CPU seconds"] / table["CPU seconds"]
    print(table.round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
