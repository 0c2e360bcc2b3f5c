"""The points that refinement operates on, and the test that two clusters are distinct."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.clusters.features.sampling_error import compute_reliability
from pm4py_casenotion.clusters.indexing import subsample_pair
from pm4py_casenotion.clusters.refinement.mixture import MixtureComponents, SampledObjects
from pm4py_casenotion.clusters.refinement.separation import (
    SAMPLED_THRESHOLDS,
    TABLE_THRESHOLDS,
    are_clusters_separated,
)
from pm4py_casenotion.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class LikelihoodTestThresholds:
    """The parameters of the BIC comparison between one mixture component and two."""

    sample_size: int = 2000
    max_overdispersion: float = 0.03
    """Any further variation counts as structure, which the bimodality test then assesses."""
    rare_cluster_share: float = 0.05
    """A cluster with a smaller share of the objects must pass with half its log-likelihood."""
    min_activity_share: float = 0.01
    """A rarer activity does not count as a parameter."""


_LIKELIHOOD_TEST = LikelihoodTestThresholds()


class FeatureSpace:
    """Centered ``points``, weighted by reliability if they are ``sampled_objects``."""

    def __init__(self, points: FloatArray, sampled_objects: SampledObjects | None) -> None:
        self.points = points - points.mean(axis=0)
        self.sampled_objects = sampled_objects
        self.weights: FloatArray = np.ones(len(points))
        if sampled_objects is not None:
            self.weights = compute_reliability(sampled_objects.event_counts)

    def compute_center(self, group: IntArray) -> FloatArray:
        """Return the weighted mean of the points at the indices ``group``."""
        return self.weights[group] @ self.points[group] / self.weights[group].sum()

    def build_labels(self, groups: Sequence[IntArray]) -> IntArray:
        """Return each point's index in ``groups``, or -1 if no group contains it."""
        labels = np.full(len(self.points), -1, dtype=np.int64)
        for label, group in enumerate(groups):
            labels[group] = label
        return labels

    def are_clusters_distinct(self, first_indices: IntArray, second_indices: IntArray) -> bool:
        """Return whether two clusters are bimodal and, if sampled, favored by the BIC."""
        objects = self.sampled_objects
        thresholds = TABLE_THRESHOLDS if objects is None else SAMPLED_THRESHOLDS
        if not are_clusters_separated(
            self.points, self.weights, first_indices, second_indices, thresholds
        ):
            return False
        # Counts are discrete, so a valley alone may only separate zero occurrences from one.
        return objects is None or _is_split_favored(objects, first_indices, second_indices)


def _is_split_favored(
    objects: SampledObjects, first_indices: IntArray, second_indices: IntArray
) -> bool:
    """Return whether two components have a better BIC than one on the two clusters."""
    sizes = np.array([len(first_indices), len(second_indices)])
    samples, factors = subsample_pair(first_indices, second_indices, _LIKELIHOOD_TEST.sample_size)
    pair = objects.select_rows(np.concatenate(samples))
    weights = np.repeat(factors, [len(sample) for sample in samples])
    rows = np.arange(len(weights))
    # Component 0 covers both clusters, and components 1 and 2 one each.
    groups = [rows, *np.split(rows, [len(samples[0])])]
    components = MixtureComponents(pair, groups, _LIKELIHOOD_TEST.max_overdispersion, weights)
    log_likelihoods = np.add(*components.compute_log_likelihoods(rows, np.arange(len(groups))))
    # The events of a case are correlated, and among many objects a few share one rare case.
    if sizes.min() < _LIKELIHOOD_TEST.rare_cluster_share * len(objects.event_counts):
        log_likelihoods /= 2
    split_log_likelihoods = np.logaddexp(*(log_likelihoods[:, 1:] + np.log(sizes / sizes.sum())).T)
    gain = weights @ (split_log_likelihoods - log_likelihoods[:, 0])
    is_common = weights @ pair.shares > _LIKELIHOOD_TEST.min_activity_share * weights.sum()
    parameter_count = is_common.sum() + objects.mean_weights.sum()
    return bool(gain > parameter_count / 2 * np.log(weights.sum()))
