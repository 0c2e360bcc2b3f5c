"""Nearest-neighbor imputation, which keeps missing values from forming clusters."""

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.distances import iterate_row_blocks
from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.clusters.indexing import find_distinct_rows, subsample_indices
from pm4py_casenotion.core.sorting import argsort_events

_MAX_DONOR_COUNT = 2000


def compute_imputed_points(objects: ObjectTable, scaler: Scaler) -> pd.DataFrame:
    """Scale ``objects``, and fill missing values of input columns from the nearest object.

    Median imputation would put every object with a missing value halfway between two clusters.
    """
    table = scaler.compute_points(objects.values)
    is_observed = objects.values[table.columns].notna().to_numpy()
    is_input_column = (objects.attributes["source"][table.columns] != "").to_numpy()
    incomplete_columns = np.flatnonzero(is_input_column & ~is_observed.all(axis=0))
    if not len(incomplete_columns):
        return table
    imputed = table.to_numpy(copy=True)
    points = imputed - np.median(imputed, axis=0)
    # Sorting makes the donors independent of the input's row order.
    order = argsort_events(find_distinct_rows(points)[1])
    for column in incomplete_columns:
        donors = subsample_indices(order[is_observed[order, column]], _MAX_DONOR_COUNT)
        donor_points = points[donors].T
        recipients = np.flatnonzero(~is_observed[:, column] & is_observed.any(axis=1))
        for block in iterate_row_blocks(len(recipients), len(donors)):
            rows = recipients[block]
            mask = is_observed[rows]
            # Squared distances on the observed columns, up to a constant per row.
            distances = mask @ donor_points**2 - 2 * (points[rows] * mask) @ donor_points
            imputed[rows, column] = imputed[donors[distances.argmin(axis=1)], column]
    return pd.DataFrame(imputed, index=table.index, columns=table.columns)
