"""Segmentation quality on the public logs. These tests skip without the data."""

import pytest

import pm4py_casenotion as cn


@pytest.mark.parametrize(("name", "expected"), [("pause_helpdesk", 0.77), ("flow_problems", 0.40)])
def test_timeout_reproduces_reference_f1(shared_data, name, expected):
    result = cn.segment(shared_data / "segmentation" / f"{name}.csv.gz", variant="timeout")
    assert cn.evaluate_segmentation(result)["f1"] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_numpy_trainer_segments_sepsis_with_links(shared_data, seed):
    directory = shared_data / "segmentation"
    result = cn.segment(
        directory / "flow_sepsis.csv.gz",
        variant="word2vec",
        trainer="numpy",
        link_graph=directory / "flow_sepsis.links.csv.gz",
        random_state=seed,
    )
    assert cn.evaluate_segmentation(result)["f1"] >= 0.78
