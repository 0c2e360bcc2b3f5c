"""The text summary of a clustering."""

import math

import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import pluralize_noun
from pm4py_casenotion.clusters.outliers.fences import MIN_MEMBER_COUNT
from pm4py_casenotion.core.formatting import format_count

_MAX_LISTED_CLUSTERS, _MAX_LISTED_OUTLIERS = 15, 5
_PHRASES_BY_MIN_SILHOUETTE = {0.5: "are clearly apart", 0.25: "are fairly distinct", -1: "overlap"}


def format_overview(
    noun: str,
    object_count: int,
    cluster_count: int,
    silhouette: float,
    seed_agreement: float | None,
) -> str:
    """Return the opening paragraph: the number of clusters, their separation and stability."""
    objects = _format_object_count(object_count, noun)
    if cluster_count > 1:
        separation = next(
            phrase
            for minimum, phrase in _PHRASES_BY_MIN_SILHOUETTE.items()
            if silhouette >= minimum
        )
        overview = (
            f"The {objects} fall into {cluster_count:,} clusters, which {separation} "
            f"(silhouette {silhouette:.2f}, where 0 is no structure and 1 is perfect)."
        )
        if seed_agreement is not None:
            overview += f" Other seeds agree at {seed_agreement:.2f} (adjusted Rand index)."
        return overview
    if object_count < MIN_MEMBER_COUNT:
        return f"With {objects}, there are too few to find groups or outliers."
    if cluster_count:
        return f"The {objects} form one cluster: the data shows no separate groups."
    return f"None of the {objects} is in a cluster."


def format_system_accounts(count: int, cluster: int | None) -> str:
    """Return the sentence that continues the overview; empty if ``count`` is 0."""
    if not count:
        return ""
    return f" Apart from them, cluster {cluster} holds {format_count(count, 'system account')}."


def format_cluster_findings(noun: str, clusters: pd.DataFrame) -> list[str]:
    """Return a sentence for each of the largest ``clusters``."""
    sentences = [
        f"Cluster {row.Index} ({_format_object_count(row.size, noun)}, such as {row.typical}): "
        f"{row.description}."
        for row in clusters.head(_MAX_LISTED_CLUSTERS).itertuples()
    ]
    if (omitted_count := len(clusters) - _MAX_LISTED_CLUSTERS) > 0:
        sentences.append(f"And {format_count(omitted_count, 'smaller cluster')}.")
    return sentences


def format_outlier_findings(
    noun: str, object_count: int, outliers: pd.DataFrame, expected_false_count: float
) -> list[str]:
    """Return the number of ``outliers``, and the reasons of those with the highest scores."""
    if outliers.empty:
        return [f"No {noun} stands out."] if object_count >= MIN_MEMBER_COUNT else []
    verb = "stands" if len(outliers) == 1 else "stand"
    heading = (
        f"{_format_object_count(len(outliers), noun)} {verb} out: unusual, not necessarily wrong."
    )
    if expected_false_count < 1:
        heading += " Fewer than one is expected by chance."
    elif expected_false_count >= 1:  # NaN if the outliers were not tested
        heading += f" Up to {math.ceil(expected_false_count):,} are expected by chance."
    if len(outliers) > _MAX_LISTED_OUTLIERS:
        heading += f" The {_MAX_LISTED_OUTLIERS} strongest follow."
    sentences = [heading]
    for row in outliers.head(_MAX_LISTED_OUTLIERS).itertuples():
        cluster = f"cluster {row.cluster}" if row.cluster > 0 else "no cluster"
        sentences.append(f"{row.Index} ({cluster}). {row.reason}.")
    return sentences


def _format_object_count(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else pluralize_noun(noun)}"
