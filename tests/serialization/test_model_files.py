"""Models stored in every format version open and give their recorded results."""

import json

import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.serialization.archive import FORMAT_VERSION
from tests.model_files.fixtures import (
    FIXTURE_DIRECTORY,
    MODELS,
    compute_fingerprint,
    compute_inserted_columns,
    compute_table_fingerprints,
)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="v{}".format)
def version(request):
    return request.param


@pytest.fixture(params=MODELS)
def model_path(request, version):
    return FIXTURE_DIRECTORY / f"v{version}" / f"{request.param}.zip"


def are_fingerprints_equal(actual, expected):
    expected_sums = pytest.approx(expected[2:], rel=1e-6, abs=1e-6)
    return actual[:2] == expected[:2] and actual[2:] == expected_sums


def find_changed_tables(model_path, version, model_name):
    """Return the expected and actual fingerprint of each column that differs."""
    expected_path = FIXTURE_DIRECTORY / f"v{version}_tables" / f"{model_name}.json"
    expected = json.loads(expected_path.read_text("utf-8"))
    if (version, model_name) == (1, "game"):
        # Its advice is no longer presented as significant. test_advice.py checks the values.
        expected = {
            name: fingerprint
            for name, fingerprint in expected.items()
            if not name.startswith(("advice", "findings"))
        }
    actual = compute_table_fingerprints(model_path)
    return {
        name: (fingerprint, actual.get(name))
        for name, fingerprint in expected.items()
        if name not in actual or not are_fingerprints_equal(actual[name], fingerprint)
    }


def test_stored_model_inserts_recorded_columns(model_path):
    expected = pd.DataFrame(json.loads(model_path.with_suffix(".json").read_text("utf-8")))
    actual = pd.DataFrame(compute_inserted_columns(model_path))[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, atol=2e-3)
    assert expected.iloc[:, 1:].nunique().max() > 1


def test_stored_model_gives_recorded_tables(model_path, version):
    assert find_changed_tables(model_path, version, model_path.stem) == {}


def test_stored_model_keeps_its_tables_when_written_again(model_path, version, tmp_path):
    cn.write_model(cn.read_model(model_path), tmp_path / model_path.name)
    model_path.with_name(f"{MODELS[model_path.stem][0]}.csv").copy_into(tmp_path)
    assert find_changed_tables(tmp_path / model_path.name, version, model_path.stem) == {}


@pytest.mark.parametrize(
    "changed", [["b", 0.5, 0.25], ["a", 0.25, 0.5], ["a", 0.5, 0.2501], ["a", 0.5, None], ["a"]]
)
def test_fingerprint_detects_changed_value(changed):
    original = compute_fingerprint(["a", 0.5, 0.25])
    assert not are_fingerprints_equal(compute_fingerprint(changed), original)
