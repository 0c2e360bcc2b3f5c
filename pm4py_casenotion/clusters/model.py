"""The model that ``discover_clusters`` returns."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge
from numpy.typing import NDArray

from pm4py_casenotion.clusters.clustering import ClusteringMethod
from pm4py_casenotion.clusters.decomposition import Decomposition, decompose_clusters
from pm4py_casenotion.clusters.descriptions import describe_clusters
from pm4py_casenotion.clusters.features.imputation import compute_imputed_points
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.fitting import fit_model_fields
from pm4py_casenotion.clusters.matching import (
    compute_pattern_distances,
    extract_new_objects,
    match_nearest_patterns,
)
from pm4py_casenotion.clusters.network.gexf import write_gexf
from pm4py_casenotion.clusters.network.graph import (
    build_networkx_graph,
    compute_centralities,
    compute_modularity,
    compute_path_measures,
)
from pm4py_casenotion.clusters.outliers.details import summarize_outliers
from pm4py_casenotion.clusters.outliers.fences import FENCE_FACTOR, mark_outside_fences
from pm4py_casenotion.clusters.profiles import compute_profiles, group_by_cluster
from pm4py_casenotion.clusters.stability import measure_stability
from pm4py_casenotion.clusters.summary import (
    format_cluster_findings,
    format_outlier_findings,
    format_overview,
    format_system_accounts,
)
from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.serialization.codec import register_record

if TYPE_CHECKING:
    import networkx as nx

    from pm4py_casenotion.plotting.clusters import ClusterPlots


@register_record("clusters.model")
@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    """Clusters of objects with similar behavior, and the outliers among them.

    ``print`` shows the findings. ``clusters``, ``outliers`` and ``profiles`` hold them as tables.
    """

    method: ClusteringMethod
    objects: ObjectTable
    scaler: Scaler
    labels: pd.Series
    """Each object's cluster, numbered from 1 by descending size, with the system accounts last.
    It is -1 if a plugin assigned none."""
    silhouettes: pd.Series
    edges: NDArray[np.int32]
    """The edges of the network, as pairs of indices into ``labels``."""
    representative_indices: NDArray[np.int64]
    """The index of the object that represents each object in the network: itself, a duplicate
    or, beyond ``max_nodes``, a close neighbor."""
    outlier_details: pd.DataFrame
    """One row per attribute that makes an object an outlier, with the typical value."""
    notes: list[str]
    log_options: dict[str, Any]
    """The ``*_key`` and ``timezone`` options of the fit, which also apply to later logs."""
    key_fingerprint: str | None = None
    """A hash of ``pseudonym_key``; None if the names are not pseudonyms."""
    seed_agreement: float | None = None
    """The mean adjusted Rand index against three other seeds; None for large tables."""
    outlier_tests: pd.DataFrame | None = None
    """Each outlier's p-value, q-value and active days; None in a model of format 1."""

    @property
    def variant(self) -> str:
        """The name of the clusterer."""
        return self.method.variant

    @property
    def options(self) -> dict[str, Any]:
        """The scaling, and the options that were passed to the clusterer."""
        return {"scaling": self.method.scaling, **self.method.options}

    @property
    def random_state(self) -> int:
        """The seed of the fit."""
        return self.method.random_state

    @property
    def table(self) -> pd.DataFrame:
        """The object by attribute table. Times are in seconds."""
        return self.objects.values

    @property
    def attributes(self) -> pd.DataFrame:
        """Each attribute's kind (representative, cumulative or marginal), measure and weight."""
        return self.objects.attributes.assign(weight=self.scaler.parameters["weight"])

    @cached_property
    def scaled(self) -> pd.DataFrame:
        """The input of the clusterer: ``table`` after scaling, imputation and weighting."""
        return compute_imputed_points(self.objects, self.scaler)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each cluster's size, silhouette, outlier count, most typical member and description."""
        grouped = group_by_cluster(
            self.silhouettes.to_frame().assign(outlier=self._is_outlier), self.labels
        )
        table = pd.DataFrame({"size": grouped.size(), "silhouette": grouped["silhouette"].mean()})
        return table.assign(
            outliers=grouped["outlier"].sum(),
            typical=[self._rank_members(cluster).index[0] for cluster in table.index],
            description=pd.Series(
                describe_clusters(self.objects, self.labels, self.scaler), dtype=str
            ),
        )

    @property
    def descriptions(self) -> pd.Series:
        """The text description of each cluster."""
        return self.clusters["description"]

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """By cluster and attribute: the mean, its 95% interval (low, high) and the median.

        The ``relative_`` columns are divided by the attribute's maximum, as in the paper.
        """
        return compute_profiles(self.table, self.labels)

    @property
    def representatives(self) -> pd.DataFrame:
        """Each cluster's representative vector: the mean of each attribute."""
        return group_by_cluster(self.table, self.labels).mean()

    @cached_property
    def outliers(self) -> pd.DataFrame:
        """Each outlier's cluster, kind, score, attributes and reason, by descending score.

        ``q_value`` is the lowest false discovery rate at which its ``p_value`` is significant, and
        ``days`` is the number of its active days.
        """
        outliers = summarize_outliers(self.objects, self.outlier_details)
        return outliers if self.outlier_tests is None else outliers.join(self.outlier_tests)

    @property
    def expected_false_outliers(self) -> float:
        """An upper estimate of the outliers that are due to chance; NaN in a model of format 1."""
        if self.outlier_tests is None:
            return np.nan
        q_values = self.outlier_tests["q_value"].to_numpy()
        is_significant = q_values <= self.method.false_discovery_rate
        # Any of the isolated objects that are not significant may be due to chance.
        expected_count = is_significant.sum() * q_values[is_significant].max(initial=0)
        return float(expected_count + (~is_significant).sum())

    @property
    def system_accounts(self) -> pd.Index:
        """The names of the batch jobs and other technical users."""
        return self.labels.index[self.objects.is_system_account]

    @property
    def system_cluster(self) -> int | None:
        """The number of the cluster of ``system_accounts``; None if there are none."""
        return int(self.labels.max()) if len(self.system_accounts) else None

    @cached_property
    def network(self) -> nx.Graph:
        """A graph with one node per object, with its cluster, silhouette and outlier flag."""
        nodes = self.to_frame()[["cluster", "silhouette", "outlier"]]
        points = self.scaled.to_numpy()
        is_identical = (points == points[self.representative_indices]).all(axis=1)
        return build_networkx_graph(nodes, self.edges, self.representative_indices, is_identical)

    @property
    def silhouette(self) -> float:
        """The mean silhouette coefficient; NaN if there is only one cluster."""
        return float(self.silhouettes.mean())

    @cached_property
    def modularity(self) -> float:
        """The modularity of the clusters in the network."""
        return compute_modularity(self.edges, self.labels.to_numpy())

    def members(self, cluster: int) -> pd.Index:
        """Return the names of the objects in ``cluster``."""
        if not pd.api.types.is_scalar(cluster):
            raise CaseNotionError(
                f"cluster must be one cluster number, got {type(cluster).__name__}."
            )
        members = self.labels.index[self.labels == cluster]
        if members.empty or cluster == NO_CLUSTER:
            valid_labels = format_items(self.clusters.index.tolist())
            raise CaseNotionError(
                f"There is no cluster {cluster!r}. The clusters are {valid_labels}."
            )
        return members

    @validate_call_options
    def typical(self, cluster: int, count: Annotated[int, Ge(1)] = 5) -> pd.Series:
        """Return the distances of the ``count`` members nearest to the center of ``cluster``.

        Outliers are ranked last.
        """
        return self._rank_members(cluster).head(count)

    def compare(self, name: Any) -> pd.DataFrame:
        """Return the attributes of the object ``name`` beside the profile of its cluster.

        The column ``difference`` is relative to each attribute's maximum.
        """
        name = self.objects.resolve_name(name)
        labels = self.labels
        if labels.loc[name] == NO_CLUSTER:  # compare with all objects
            labels = pd.Series(1, index=labels.index)
        profile = compute_profiles(self.table, labels).loc[labels.loc[name]]
        values = self.table.loc[name]
        relative_values = values / self.table.abs().max().replace(0, 1)
        return pd.concat([values.rename("value"), profile], axis="columns").assign(
            relative_value=relative_values, difference=relative_values - profile["relative_mean"]
        )

    @validate_call_options
    def attribute_outliers(
        self, attribute: str, factor: Annotated[float, Ge(0)] = FENCE_FACTOR
    ) -> pd.DataFrame:
        """Return the objects outside their cluster's fences on ``attribute``: the paper's rule.

        :param factor: the distance of the fences from the quartiles, in interquartile ranges.
        """
        if attribute not in self.table:
            suggestion = format_suggestion(attribute, self.table.columns)
            raise CaseNotionError(f"There is no attribute {attribute!r}.{suggestion}")
        table = self.labels.to_frame().assign(value=self.table[attribute])
        grouped = table.groupby("cluster")["value"]
        is_outside = grouped.transform(
            lambda values: mark_outside_fences(values.to_numpy(), values.to_numpy(), factor)
        )
        return table.assign(typical=grouped.transform("median"))[is_outside.astype(bool)]

    @validate_call_options
    def measures(self, paths: bool = False) -> pd.Series:
        """Return measures of the network, excluding objects that another node represents.

        :param paths: add the components, diameter, mean path length and clustering coefficient.
            Their cost is proportional to nodes times edges.
        """
        node_count, edge_count = len(np.unique(self.representative_indices)), len(self.edges)
        measures = {
            "nodes": node_count,
            "edges": edge_count,
            "density": 2 * edge_count / max(node_count * (node_count - 1), 1),
            "mean_degree": 2 * edge_count / node_count,
            "modularity": self.modularity,
            "silhouette": self.silhouette,
        }
        if paths:
            measures |= compute_path_measures(self.edges, self.representative_indices)
        return pd.Series(measures)

    def centralities(self) -> pd.DataFrame:
        """Return each object's degree, clustering, betweenness, closeness and eccentricity.

        The cost is proportional to nodes times edges.
        """
        return compute_centralities(self.edges, self.representative_indices).set_axis(
            self.labels.index
        )

    @validate_call_options
    def stability(self, runs: Annotated[int, Ge(1)] = 10) -> pd.DataFrame:
        """Repeat the clustering with ``runs`` other seeds, and return one row per seed.

        The columns are the number of clusters, the adjusted Rand index against this model, and
        each cluster's Jaccard index with its best match.
        """
        return measure_stability(
            self.objects, self.scaler, self.method, self.labels.to_numpy(), runs
        )

    def within(self, cluster: int) -> Clusters:
        """Return a model fitted to the members of ``cluster`` alone, with its own scaling."""
        members = self.objects.select_rows(self.labels.index.isin(self.members(cluster)))
        return Clusters(
            **fit_model_fields(members, self.method),
            log_options=self.log_options,
            key_fingerprint=self.key_fingerprint,
        )

    @validate_call_options
    def decompose(
        self,
        *,
        min_silhouette: Annotated[float, Ge(-1)] = 0.25,
        min_size: Annotated[int, Ge(1)] = 10,
        max_depth: Annotated[int, Ge(1)] = 4,
    ) -> Decomposition[Clusters]:
        """Cluster each cluster recursively, and return the tree.

        :param min_silhouette: the mean silhouette below which a split is rejected.
        :param min_size: the size of the smallest cluster to split.
        :param max_depth: the maximum number of levels.
        """
        return decompose_clusters(self, min_silhouette, min_size, max_depth)

    def nearest_pattern(self, log: Log, **options: Any) -> pd.DataFrame:
        """Match each object of ``log`` to its nearest cluster, on representative attributes.

        The columns are the cluster, the distance, the outlier flag and its reason.

        :param log: a log or a table of any period, or one object's attributes as a dict.
        :param options: ``period``, ``complete_cases``, ``pseudonym_key`` and column options.
        """
        new_objects = self._extract_objects(log, options)
        return match_nearest_patterns(
            new_objects, self.objects, self.labels, self.scaler, self.method.false_discovery_rate
        )

    @validate_call_options
    def nearest_objects(
        self,
        cluster: int,
        log: Log = None,
        *,
        count: Annotated[int, Ge(1)] | None = None,
        **options: Any,
    ) -> pd.Series:
        """Return the distances of the objects nearest to ``cluster``, on representative attributes.

        :param log: another period of the same process; the fitted objects by default.
        :param count: the number of objects; the size of the cluster by default.
        :param options: those of ``nearest_pattern``.
        """
        member_count = len(self.members(cluster))
        if log is None and options:
            raise CaseNotionError(f"The options {format_items(options)} require log, got None.")
        candidates = self.objects if log is None else self._extract_objects(log, options)
        distances = compute_pattern_distances(candidates, self.objects, self.labels, self.scaler)
        return distances[cluster].rename("distance").nsmallest(count or member_count)

    def to_frame(self) -> pd.DataFrame:
        """Return each object's cluster, silhouette, outlier flag and reason."""
        reasons = self.outliers["reason"].reindex(self.labels.index, fill_value="")
        return self.labels.to_frame().assign(
            silhouette=self.silhouettes, outlier=self._is_outlier, reason=reasons
        )

    def write_gexf(self, path: str | os.PathLike[str]) -> None:
        """Write the network to ``path`` for Gephi, with each object's cluster and attributes."""
        write_gexf(self.network, self.table, path)

    def findings(self) -> list[str]:
        """Return the main results as sentences."""
        noun, system_count = self.objects.noun, len(self.system_accounts)
        object_count = len(self.labels) - system_count
        cluster_count = len(self.clusters) - bool(system_count)
        return [
            format_overview(noun, object_count, cluster_count, self.silhouette, self.seed_agreement)
            + format_system_accounts(system_count, self.system_cluster),
            *format_cluster_findings(noun, self.clusters),
            *format_outlier_findings(
                noun, object_count, self.outliers, self.expected_false_outliers
            ),
            *self.notes,
        ]

    @property
    def plot(self) -> ClusterPlots:
        """The plotting methods, as in ``model.plot.network()``."""
        from pm4py_casenotion.plotting.clusters import ClusterPlots

        return ClusterPlots(self)

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def _repr_html_(self) -> str:
        tables = {"Clusters": self.clusters, "Outliers": self.outliers}
        return render_notebook_html("\n".join([self.findings()[0], *self.notes]), tables, rows=15)

    @property
    def _is_outlier(self) -> BoolArray:
        return self.labels.index.isin(self.outlier_details.index)

    def _rank_members(self, cluster: int) -> pd.Series:
        points = self.scaled.loc[self.members(cluster)]
        distances = np.sqrt(((points - points.mean()) ** 2).sum(axis=1))
        order = np.lexsort([distances, distances.index.isin(self.outlier_details.index)])
        return distances.rename("distance").iloc[order]

    def _extract_objects(self, log: Log, options: dict[str, Any]) -> ObjectTable:
        return extract_new_objects(
            log, options, self.objects, self.log_options, self.key_fingerprint
        )[0]
