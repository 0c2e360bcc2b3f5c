"""Attribute scaling, fitted on one object table and applicable to others."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.object_table import SHARE_MEASURES, ObjectTable
from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.serialization.codec import register_record

# Stretching a narrow range of times or counts to [0, 1] would amplify sampling noise.
_MIN_LOG_RANGE = math.log(100)
# The fourth powers of larger values overflow.
_MAX_UNSCALED_VALUE = 1e70


@register_record("clusters.scale")
@dataclass(frozen=True, eq=False, repr=False)
class Scaler:
    """A fitted transformation of each attribute."""

    name: str
    parameters: pd.DataFrame
    """One row per attribute: log, unit, low, span, weight, and the fill for missing values."""

    def scale_values(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return all columns of ``values`` scaled, without weights and with NaN preserved."""
        parameters = self.parameters.loc[values.columns]
        scaled = values.to_numpy(dtype=float, copy=True)
        is_log = parameters["log"].to_numpy(dtype=bool)
        units = parameters["unit"].to_numpy()[is_log]
        scaled[:, is_log] = _compute_signed_log(scaled[:, is_log] / units)
        scaled -= parameters["low"].to_numpy()
        scaled /= parameters["span"].to_numpy()
        return pd.DataFrame(scaled, index=values.index, columns=values.columns, copy=False)

    def compute_points(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return the columns of ``values`` that have a weight: scaled, filled and weighted."""
        is_used = (self.parameters["weight"] > 0) & self.parameters.index.isin(values.columns)
        # Sorting makes the result independent of the input's column order.
        parameters = self.parameters[is_used].sort_index()
        points = self.scale_values(values[parameters.index]).to_numpy()
        points = np.where(np.isnan(points), parameters["fill"].to_numpy(), points)
        points *= parameters["weight"].to_numpy()
        return pd.DataFrame(points, index=values.index, columns=parameters.index, copy=False)


def fit_scaler(objects: ObjectTable, scaling: str) -> Scaler:
    """Fit ``scaling`` (log, max or none) to ``objects``. Constant attributes get weight 0."""
    values = objects.values
    weights = objects.attributes["weight"].where(values.max() > values.min(), 0.0)
    parameters = pd.DataFrame(
        {"log": False, "unit": 1.0, "low": 0.0, "span": 1.0, "weight": weights}
    )
    if scaling == "log":
        parameters = _fit_log_parameters(objects, parameters)
    else:
        parameters["weight"] = (weights > 0).astype(float)
        magnitudes = values.abs().max()
        if scaling == "max":
            parameters["span"] = magnitudes
        elif len(overflowing := values.columns[magnitudes > _MAX_UNSCALED_VALUE]):
            raise CaseNotionError(
                f"scaling={scaling!r} supports values up to {_MAX_UNSCALED_VALUE:g}, and "
                f"{format_items(overflowing)} exceed that. Use 'log' or 'max'."
            )
    parameters["span"] = parameters["span"].where(parameters["span"] > 0, 1.0)
    parameters["fill"] = Scaler(scaling, parameters).scale_values(values).median().fillna(0.0)
    return Scaler(scaling, parameters)


def _fit_log_parameters(objects: ObjectTable, defaults: pd.DataFrame) -> pd.DataFrame:
    """Log-transform counts and times, and other numbers where that reduces their skewness."""
    values, measures = objects.values, objects.attributes["measure"]
    is_magnitude, is_share = (
        measures.isin(["events", "count", "time"]),
        measures.isin(SHARE_MEASURES),
    )
    numbers = values.loc[:, measures == "number"]
    # A signed logarithm makes a wide column bimodal around 0, unless its unit is equally wide.
    units = numbers.abs().median().clip(lower=1).where(numbers.min() < 0, 1.0)
    reduces_skew = _compute_signed_log(numbers / units).skew().abs() < numbers.skew().abs()
    reduces_skew &= (numbers.min() >= 0) | (numbers.skew().abs() > 1)
    parameters = defaults.assign(
        unit=units.reindex(values.columns, fill_value=1.0),
        log=is_magnitude | reduces_skew.reindex(values.columns, fill_value=False),
    )
    transformed = Scaler("log", parameters).scale_values(values)
    spans = transformed.max() - transformed.min()
    spans = spans.mask(is_magnitude, spans.clip(lower=_MIN_LOG_RANGE))
    return parameters.assign(
        low=transformed.min().mask(is_share, 0.0).fillna(0.0), span=spans.mask(is_share, 1.0)
    )


def _compute_signed_log(values: FloatArray | pd.DataFrame) -> pd.DataFrame:
    return np.sign(values) * np.log1p(np.abs(values))
