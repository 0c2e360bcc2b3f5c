from pathlib import Path

import pytest

import pm4py_casenotion as cn

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public logs beside the checkout. It is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public logs are not beside the checkout")
    return SHARED_DATA


@pytest.fixture
def plug_in():
    """Register variants on one hook for this test: plug_in("segmenters", cn.Variant(...))."""
    names = []

    def register(kind, *variants):
        hook = staticmethod(cn.hookimpl(lambda: variants))
        plugin = type(f"throwaway_{len(names)}", (), {f"casenotion_{kind}": hook})
        names.append(cn.register_plugin(plugin))

    yield register
    for name in names:
        cn.unregister_plugin(name)
