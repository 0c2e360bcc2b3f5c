"""Cluster profiles: each cluster's representative vector (section 2.2 of the paper)."""

import pandas as pd
from scipy.special import stdtrit

from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER


def group_by_cluster(values: pd.DataFrame, labels: pd.Series) -> pd.api.typing.DataFrameGroupBy:
    """Group the rows of ``values`` by ``labels``, excluding unassigned objects."""
    is_assigned = (labels != NO_CLUSTER).to_numpy()
    return values[is_assigned].groupby(pd.Index(labels.to_numpy()[is_assigned], name="cluster"))


def compute_profiles(values: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """Return the mean, its 95% t interval and the median of ``values`` by cluster and attribute."""
    grouped = group_by_cluster(values, labels)
    means = grouped.mean()
    margins = grouped.sem() * stdtrit((grouped.count() - 1).clip(lower=1), 0.975)
    maxima = values.abs().max().replace(0, 1)
    statistics = {"mean": means, "low": means - margins, "high": means + margins}
    statistics |= {f"relative_{name}": frame / maxima for name, frame in statistics.items()}
    statistics["median"] = grouped.median()
    index = pd.MultiIndex.from_product([means.index, means.columns], names=["cluster", "attribute"])
    return pd.DataFrame(
        {name: frame.to_numpy().ravel() for name, frame in statistics.items()}, index
    )
