"""Recursive clustering of each cluster on its own scale (section 3.2.3 of the paper)."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import pandas as pd

from pm4py_casenotion.core.display import render_notebook_html

_TREE_COLUMNS = (
    "path", "parent", "depth", "size", "description", "silhouette", "modularity", "parts",
    "stopped",
)  # fmt: skip


class Decomposable(Protocol):
    """A clustering that can be refitted on one of its clusters. ``Clusters`` implements it."""

    @property
    def labels(self) -> pd.Series: ...
    @property
    def clusters(self) -> pd.DataFrame: ...
    @property
    def silhouette(self) -> float: ...
    @property
    def modularity(self) -> float: ...
    def within(self, cluster: int) -> Self: ...


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition[Model = Any]:
    """A tree of clusters. The path "2.1" identifies the first subcluster of cluster 2."""

    tree: pd.DataFrame
    """One row per path: parent, depth, size, description relative to its siblings, silhouette and
    modularity of its split, number of parts, and the reason if it was not split."""
    labels: pd.Series
    """The path of each object's leaf cluster."""
    models: dict[str, Model]
    """The model of each cluster that was split."""

    def __repr__(self) -> str:
        return "\n".join(
            f"{'  ' * (row.depth - 1)}{row.Index} ({row.size:,}): {row.description}"
            + (f" [not split: {row.stopped}]" if row.stopped else "")
            for row in self.tree.itertuples()
        )

    def _repr_html_(self) -> str:
        return render_notebook_html(repr(self), {})


def decompose_clusters[Model: Decomposable](
    root: Model, min_silhouette: float, min_size: int, max_depth: int
) -> Decomposition[Model]:
    """Split the clusters of ``root`` recursively. ``Clusters.decompose`` documents the limits."""
    rows, models = [], {}
    leaf_paths = root.labels.astype(str).astype(object)

    def visit_clusters(model: Model, parent_path: str, depth: int) -> None:
        for cluster in model.clusters.itertuples():
            path = f"{parent_path}.{cluster.Index}".lstrip(".")
            leaf_paths.loc[model.labels.index[model.labels == cluster.Index]] = path
            row = {"path": path, "parent": parent_path, "depth": depth, "size": cluster.size}
            row |= {"description": cluster.description, "parts": 0, "stopped": ""}
            rows.append(row)
            if cluster.size < min_size or depth >= max_depth:
                row["stopped"] = "too small" if cluster.size < min_size else "deep enough"
                continue
            submodel = model.within(cluster.Index)
            row |= {"silhouette": submodel.silhouette, "modularity": submodel.modularity}
            if len(submodel.clusters) < 2:
                row["stopped"] = "no structure"
            elif submodel.silhouette >= min_silhouette:
                row["parts"], models[path] = len(submodel.clusters), submodel
                visit_clusters(submodel, path, depth + 1)
            else:
                row["stopped"] = "low silhouette"

    visit_clusters(root, "", 1)
    tree = pd.DataFrame(rows, columns=_TREE_COLUMNS).set_index("path")
    return Decomposition(tree, leaf_paths, models)
