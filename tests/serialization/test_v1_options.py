"""Format-1 models fitted with hints, or on tiny, web or interval logs, keep their results."""

import json

import pandas as pd
import pytest

from tests.model_files.option_fixtures import FIXTURE_DIRECTORY, MODELS, compute_inserted_columns


@pytest.mark.filterwarnings("ignore:The column 'user' is empty")
@pytest.mark.parametrize("name", MODELS)
def test_stored_model_inserts_recorded_columns(name):
    expected = pd.DataFrame(json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text("utf-8")))
    actual = pd.DataFrame(compute_inserted_columns(name))[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, atol=2e-3)
