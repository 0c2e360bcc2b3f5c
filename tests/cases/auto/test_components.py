"""The parts of the default segmenter, and the agreement of its weights with its features."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

from pm4py_casenotion.cases.auto import keywords, network
from pm4py_casenotion.cases.auto.labels.posterior import StepPrior, fit_posterior
from pm4py_casenotion.cases.auto.sampling import select_sample_indices
from pm4py_casenotion.cases.auto.scorecard.scoring import make_lookup
from pm4py_casenotion.cases.auto.vocabulary import build_vocabulary
from training.boundary_examples import list_feature_names
from training.simulation.logs import simulate_log


@pytest.mark.parametrize("other_labels", [[], ["home"] * 500])
def test_vocabulary_does_not_pool_numbered_names(other_labels):
    names = [f"step {index}" for index in range(30 if other_labels else 3000)] * 5
    codes, labels = pd.factorize(pd.Series(names + other_labels))
    assert build_vocabulary(labels, codes)["activities"].equals(labels)


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("/account/sign-in", keywords.STRONG_START),
        ("Auftrag ANLEGEN", keywords.WEAK_START),
        ("cerrar sesión", keywords.STRONG_END | keywords.WEAK_END),
        ("clickSaveButton", keywords.WEAK_END),
        ("calendar", 0),
        ("a long note that happens to mention how to log out of the system", 0),
    ],
)
def test_classify_labels_matches_whole_words(label, expected):
    assert keywords.classify_labels(pd.Index([label])).tolist() == [expected]


@pytest.mark.parametrize(("low", "high"), [(0, 5_000), (-(2**62), 2**62)])
def test_lookup_returns_default_for_unknown_keys(low, high):
    queries = np.append(pd.unique(np.random.default_rng(0).integers(low, high, 4000)), [0, -1])
    expected = dict(zip(queries[:2000].tolist(), range(2000), strict=True))
    points = make_lookup(queries[:2000], np.arange(2001))(queries)
    assert points.tolist() == [expected.get(key, 2000) for key in queries.tolist()]


def test_sample_is_bounded_and_includes_edges_and_required_events():
    indices = select_sample_indices(
        np.arange(1_000_000) == 0, np.array([777_777]), 30_000, random_state=0
    )
    assert 25_000 < len(indices) <= 30_000
    assert np.isin([0, 777_777, 999_999], indices).all()


def test_posterior_mode_equals_penalized_logistic_regression():
    rng = np.random.default_rng(0)
    dense, one_hot = rng.normal(size=(60, 3)), np.eye(4)[rng.integers(4, size=60)]
    features, mean = np.hstack([dense, one_hot]), rng.normal(0, 3, 60)
    indices, labels, weights = (
        np.arange(40),
        rng.integers(2, size=40).astype(float),
        rng.uniform(1, 3, 40),
    )

    def compute_loss(coefficients):
        log_odds = (mean + features @ coefficients)[indices]
        return (
            weights @ np.logaddexp(0, (1 - 2 * labels) * log_odds) + coefficients @ coefficients / 2
        )

    expected = mean + features @ optimize.minimize(compute_loss, np.zeros(7)).x
    posterior = fit_posterior(
        StepPrior(mean, dense, sparse.csr_array(one_hot)), indices, labels, weights
    )
    np.testing.assert_allclose(posterior.log_odds, expected, atol=0.01)


def test_shipped_weights_have_current_feature_names():
    assert network.load_weights()["boundary"]["feature_names"].tolist() == list_feature_names()


def test_network_rejects_unknown_feature():
    with pytest.raises(KeyError, match="renamed_feature"):
        network.Network(network.load_weights()["ranking_0"]).project_features(
            {"renamed_feature": 1.0}
        )


@pytest.mark.parametrize("seed", range(12))
def test_simulated_log_is_deterministic_and_ordered(seed):
    log, repeated = simulate_log(seed).log, simulate_log(seed).log
    assert np.array_equal(log.gap, repeated.gap)
    assert (log.gap >= 0).all()
    assert log.first.sum() == len(np.unique(log.user))
