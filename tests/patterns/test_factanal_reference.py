"""Comparison of the paper variant with R's ``factanal`` on two public logs."""

import json

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn


@pytest.fixture(scope="module")
def reference_fits(shared_data):
    data_directory = shared_data / "behaviour"
    results = {}
    datasets = json.loads((data_directory / "efa_reference.json").read_text())["datasets"]
    for name, reference in datasets.items():
        log = pd.read_csv(data_directory / reference["log"], dtype={"user": str})
        log = log[log["role"] == "student"] if "role" in log else log
        options = {"variant": "paper", "window": 3, "n_motifs": 36, "min_loading": 0}
        model = cn.discover_patterns(log, activity_key="action", resamples=0, **options)
        results[name] = model, reference, data_directory
    return results


@pytest.mark.parametrize("name", ["edify", "la_course"])
def test_window_table_and_counts_match_reference(reference_fits, name):
    model, reference, data_directory = reference_fits[name]
    assert model.window_table.reset_index().to_dict("records") == reference["window_table"]
    assert model.users["sessions"].sum() == reference["sessions"]
    assert model.users["motifs"].tolist() == reference["all_window3_motifs_per_user"]
    assert model.loadings.index.tolist() == reference["motifs"]
    assert model.scores.index.tolist() == reference["user_order"]
    counts = pd.read_csv(data_directory / reference["matrix"], index_col=0)
    assert (model.motif_counts.to_numpy() == counts.to_numpy()).all()
    assert model.scores.shape[1] == reference["kaiser_count"]


def test_loadings_and_scores_match_factanal(reference_fits):
    model, reference, _ = reference_fits["la_course"]
    expected = reference["factanal"]
    np.testing.assert_allclose(model.loadings, expected["loadings"], rtol=0, atol=1e-4)
    np.testing.assert_allclose(model.scores, expected["scores"], rtol=0, atol=1e-4)
    assert model.objective == pytest.approx(expected["objective"], abs=1e-6)
    assert model.explained_variance.sum() == pytest.approx(expected["explained_variance"], abs=1e-5)


def test_fit_reaches_best_known_optimum_on_edify(reference_fits):
    assert 12.375 < reference_fits["edify"][0].objective <= 12.376
