"""The refinement stages that use the mixture model. They apply only to sampled objects."""

from dataclasses import dataclass

import numpy as np

from pm4py_casenotion.clusters.indexing import group_indices, subsample_indices
from pm4py_casenotion.clusters.refinement.mixture import MixtureComponents
from pm4py_casenotion.clusters.refinement.space import FeatureSpace
from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class ReassignmentThresholds:
    """The parameters of ``reassign_objects``."""

    max_iterations: int = 3


@dataclass(frozen=True)
class DissolutionThresholds:
    """The parameters of ``dissolve_redundant_clusters``."""

    max_event_count: int = 20
    """Only a cluster with a lower median event count can be dissolved."""
    min_event_count_for_means: int = 10
    """A cluster with a lower median event count is tested on activity shares alone."""
    sample_size: int = 5000


_REASSIGNMENT, _DISSOLUTION = ReassignmentThresholds(), DissolutionThresholds()


def reassign_objects(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Move each object to its most probable cluster, by hard EM starting from ``labels``."""
    if space.sampled_objects is None:
        return labels
    for _ in range(_REASSIGNMENT.max_iterations):
        groups = group_indices(labels)
        if len(groups) == 1:
            break
        components = MixtureComponents(space.sampled_objects, groups)
        new_labels = components.predict_components(np.arange(len(labels)), np.arange(len(groups)))
        if np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return labels


def dissolve_redundant_clusters(space: FeatureSpace, labels: IntArray) -> IntArray:
    """Dissolve the clusters with few events per object whose removal improves the BIC.

    For example, all objects with a single event of one activity are identical, but no role.
    """
    objects, groups = space.sampled_objects, group_indices(labels)
    if objects is None or len(groups) == 1:
        return labels
    components, component_indices = MixtureComponents(objects, groups), np.arange(len(groups))
    median_counts = np.array([np.median(objects.event_counts[group]) for group in groups])
    rows = subsample_indices(np.arange(len(labels)), _DISSOLUTION.sample_size)
    share_terms, mean_terms = components.compute_log_likelihoods(rows, component_indices)
    share_likelihoods, full_likelihoods = (
        np.exp(terms - terms.max(axis=1, keepdims=True))
        for terms in (share_terms, share_terms + mean_terms)
    )
    penalty = objects.shares.shape[1] / 2 * np.log(len(rows))

    def compute_log_likelihood(likelihoods: FloatArray, is_included: BoolArray) -> float:
        priors = components.sizes * is_included / (components.sizes @ is_included)
        return float(np.log(likelihoods @ priors + 1e-300).sum())

    is_retained = np.ones(len(groups), dtype=bool)
    for candidate in np.argsort(median_counts, kind="stable"):
        is_remaining = is_retained & (component_indices != candidate)
        if median_counts[candidate] >= _DISSOLUTION.max_event_count or not is_remaining.any():
            break
        uses_means = median_counts[candidate] >= _DISSOLUTION.min_event_count_for_means
        likelihoods = full_likelihoods if uses_means else share_likelihoods
        current = compute_log_likelihood(likelihoods, is_retained)
        if current - compute_log_likelihood(likelihoods, is_remaining) < penalty:
            is_retained = is_remaining
    labels = components.labels.copy()
    if not is_retained.all():
        unassigned = np.flatnonzero(~is_retained[labels])
        labels[unassigned] = components.predict_components(
            unassigned, component_indices[is_retained]
        )
    return labels
