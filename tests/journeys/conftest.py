import pytest

import pm4py_casenotion as cn
from tests.journeys.logs import SAMPLE_OPTIONS


@pytest.fixture(scope="session")
def sample_journeys():
    return cn.sample_log("journeys")


@pytest.fixture(scope="session")
def sample_game(sample_journeys):
    return cn.discover_game(sample_journeys, **SAMPLE_OPTIONS)
