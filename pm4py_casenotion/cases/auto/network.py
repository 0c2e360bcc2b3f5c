"""A permutation-invariant network that scores each item of a set in the light of the whole set.

The items are the steps of a log for the boundary network, and the proposed segmentations of
a log for the ranking network. ``training/`` differentiates ``apply_layers`` with JAX.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.core.arrays import FloatArray

type Weights = dict[str, np.ndarray]

# Blocks of this many items keep the feature matrix inside the processor's cache.
_BLOCK_SIZE = 2048


def apply_layers(
    layers: Mapping[str, Any], projection: Any, pooling_weights: Any
) -> tuple[Any, Any]:
    """Return one score per item, and the outputs for the whole set.

    :param projection: the first layer's pre-activation, items by units.
    :param pooling_weights: two rows of item weights, each of which sums to 1.
    """
    item = (projection + layers["input_bias"]).clip(min=0)
    summary = (
        (pooling_weights @ item).reshape(-1) @ layers["summary"] + layers["summary_bias"]
    ).clip(min=0)
    hidden = (
        item @ layers["hidden"] + (summary @ layers["hidden_shift"] + layers["hidden_bias"])
    ).clip(min=0)
    scores = hidden @ (layers["output"] + summary @ layers["output_shift"]) + layers["output_bias"]
    return scores, summary @ layers["set_output"] + layers["set_output_bias"]


@dataclass(frozen=True, eq=False)
class Network:
    """Trained layers with the names and the training ranges of their input features."""

    weights: Weights

    @functools.cached_property
    def feature_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.weights["feature_names"].tolist())}

    def project_features(self, features: Features) -> FloatArray:
        """Return the contribution of ``features`` to the first layer, items by units.

        An unknown name raises KeyError. Values are clipped to their range in training.
        """
        arrays = {name: value for name, value in features.items() if np.ndim(value)}
        scalars = {name: [value] for name, value in features.items() if name not in arrays}
        projection = self._project_rows(arrays) if arrays else 0
        projection += self._project_rows(scalars) if scalars else 0
        return np.asarray(projection)

    def _project_rows(self, rows: Features) -> FloatArray:
        indices = [self.feature_indices[name] for name in rows]
        low, high = (self.weights[name][indices, None] for name in ("feature_min", "feature_max"))
        matrix, size = self.weights["input"][indices], len(next(iter(rows.values())))
        projection = np.empty((size, matrix.shape[1]), dtype=np.float32)
        for start in range(0, size, _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            values = np.array([row[block] for row in rows.values()], dtype=np.float32)
            np.matmul(values.clip(low, high, out=values).T, matrix, out=projection[block])
        return projection


def split_weights(arrays: Mapping[str, np.ndarray]) -> dict[str, Weights]:
    """Group arrays named ``component/part`` by component."""
    components: dict[str, Weights] = {}
    for key, array in arrays.items():
        component, part = key.split("/")
        components.setdefault(component, {})[part] = array
    return components


@functools.cache
def load_weights() -> dict[str, Weights]:
    """Return the shipped weights, which ``python -m training.train`` writes."""
    with resources.files(__package__).joinpath("weights.npz").open("rb") as file:
        return split_weights(dict(np.load(file, allow_pickle=False)))
