import pytest

import pm4py_casenotion as cn


@pytest.fixture(scope="session")
def invoices():
    return cn.sample_log("invoices")


@pytest.fixture(scope="session")
def invoice_model(invoices):
    return cn.discover_clusters(invoices)
