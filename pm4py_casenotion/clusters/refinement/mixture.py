"""A mixture model for objects with few events, whose Euclidean distances have high variance.

Activity counts are overdispersed multinomial, and the other attributes follow Student's t.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pm4py_casenotion.clusters.distances import iterate_row_blocks
from pm4py_casenotion.clusters.features.sampling_error import (
    HALF_WEIGHT_EVENT_COUNT,
    compute_deviance,
    compute_reliability,
    estimate_overdispersion,
    estimate_variance_components,
)
from pm4py_casenotion.clusters.indexing import subsample_indices
from pm4py_casenotion.core.arrays import FloatArray, IntArray

# Heavy tails keep one extreme mean from outweighing all the shares.
_DEGREES_OF_FREEDOM = 5
_MIN_OVERDISPERSION, _MIN_VARIANCE = 0.005, 1e-4
_VARIANCE_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class SampledObjects:
    """Objects whose attributes are estimated from a known number of events."""

    event_counts: FloatArray
    shares: FloatArray
    """The share of each activity."""
    means: FloatArray
    """The other representative attributes, scaled; NaN where missing."""
    mean_weights: FloatArray
    """The weight of each column of ``means`` in the log-likelihood."""

    def select_rows(self, rows: IntArray) -> SampledObjects:
        """Return the objects at the indices ``rows``."""
        return replace(
            self,
            event_counts=self.event_counts[rows],
            shares=self.shares[rows],
            means=self.means[rows],
        )


class MixtureComponents:
    """One mixture component per group, with variances pooled over the groups.

    :param groups: the indices of each component's objects. An object in several groups belongs
        to the last one when the variances are estimated.
    :param max_overdispersion: the cap on the estimated variation of shares within a component.
    :param sample_weights: the weight of each object.
    """

    def __init__(
        self,
        objects: SampledObjects,
        groups: Sequence[IntArray],
        max_overdispersion: float = 1.0,
        sample_weights: FloatArray | float = 1.0,
    ) -> None:
        self._objects = objects
        self._is_observed, self._means = ~np.isnan(objects.means), np.nan_to_num(objects.means)
        self.sizes = np.array([len(group) for group in groups])
        self.labels = np.empty(len(objects.event_counts), dtype=np.int64)
        weights = sample_weights * compute_reliability(objects.event_counts)
        prior_shares = objects.shares.mean(axis=0) + 1e-6
        group_shares, group_means = [], []
        for label, group in enumerate(groups):
            self.labels[group] = label
            counts = weights[group] * HALF_WEIGHT_EVENT_COUNT
            group_shares.append(
                (counts @ objects.shares[group] + prior_shares) / (counts.sum() + 1)
            )
            observed_counts = np.maximum(counts @ self._is_observed[group], 1e-9)
            group_means.append(counts @ self._means[group] / observed_counts)
        component_shares, self._component_means = np.array(group_shares), np.array(group_means)
        self._log_shares = np.log(component_shares)

        rows = subsample_indices(np.arange(len(weights)), _VARIANCE_SAMPLE_SIZE)
        sample, labels = objects.select_rows(rows), self.labels[rows]
        deviances = compute_deviance(sample.shares, component_shares[labels], sample.event_counts)
        estimates = estimate_overdispersion(deviances, sample.event_counts)
        overdispersion = min(float(estimates.max(initial=_MIN_OVERDISPERSION)), max_overdispersion)
        self._effective_counts = objects.event_counts / (
            1 + overdispersion * (objects.event_counts - 1)
        )
        between, within = estimate_variance_components(
            sample.means - self._component_means[labels], sample.event_counts
        )
        variances = between + within / objects.event_counts[:, None] + _MIN_VARIANCE
        self._squared_scales = _DEGREES_OF_FREEDOM * variances

    def compute_log_likelihoods(
        self, rows: IntArray, components: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the log-likelihoods of ``rows`` under ``components``: of shares, and of means."""
        cross_entropies = self._objects.shares[rows] @ self._log_shares[components].T
        share_terms = self._effective_counts[rows, None] * cross_entropies
        mean_terms = np.zeros_like(share_terms)
        for column, weight in enumerate(self._objects.mean_weights):
            index = rows[:, None], column
            residuals = self._means[index] - self._component_means[components, column]
            exponents = (_DEGREES_OF_FREEDOM + 1) / 2 * weight * self._is_observed[index]
            mean_terms -= np.log1p(residuals**2 / self._squared_scales[index]) * exponents
        return share_terms, mean_terms

    def predict_components(self, rows: IntArray, components: IntArray) -> IntArray:
        """Return the maximum a posteriori choice among ``components`` for each of ``rows``."""
        log_priors = np.log(self.sizes[components])
        # The computation holds several temporary arrays of the block's size.
        best_columns = [
            (np.add(*self.compute_log_likelihoods(rows[block], components)) + log_priors).argmax(
                axis=1
            )
            for block in iterate_row_blocks(len(rows), 8 * len(components))
        ]
        return components[np.concatenate(best_columns)]
