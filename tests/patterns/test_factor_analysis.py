import numpy as np
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.patterns.factor_analysis import maximum_likelihood


def test_fit_factors_recovers_exact_loadings():
    expected_loadings = np.zeros((8, 2))
    expected_loadings[:4, 0], expected_loadings[4:, 1] = [0.9, 0.8, 0.7, 0.6], [0.7, 0.6, 0.5, 0.4]
    correlation = expected_loadings @ expected_loadings.T
    np.fill_diagonal(correlation, 1)
    initial_points = maximum_likelihood.generate_initial_points(
        correlation, 2, 3, np.random.default_rng(0)
    )
    fit = maximum_likelihood.fit_factors(correlation, 2, initial_points)
    np.testing.assert_allclose(fit.loadings, expected_loadings, atol=1e-3)
    assert fit.objective == pytest.approx(0, abs=1e-7)
    assert fit.converged


def test_paper_variant_selects_motif_count_and_prunes_low_loadings(course):
    options = {"variant": "paper", "starts": 2, "resamples": 0}
    default_model = cn.discover_patterns(course, **options)
    assert len(default_model.motif_curve) > 3
    assert (
        default_model.motif_curve.loc[default_model.n_motifs, "patterns"]
        == default_model.scores.shape[1]
    )
    pruned_model = cn.discover_patterns(course, n_motifs=36, min_loading=0.6, **options)
    assert pruned_model.motif_counts.shape[1] == 36 > len(pruned_model.loadings)
    assert pruned_model.loadings.abs().max(axis=1).min() >= 0.6


def test_summary_reports_non_convergence(course, monkeypatch):
    monkeypatch.setattr(maximum_likelihood, "MAX_ITERATIONS", 1)
    model = cn.discover_patterns(course, variant="paper", n_motifs=20, starts=1, resamples=0)
    assert "did not converge" in repr(model)
    assert np.isfinite(model.scores).all(axis=None)
