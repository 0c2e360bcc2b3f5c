"""Test plugin registration, variant lookup and the isolation of broken plugins."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main
from pm4py_casenotion.core.registry import validate_variant_options

CASE = "case:concept:name"
LOG = pd.DataFrame(
    {
        "user": list("uuuuvv"),
        "activity": ["a", "Logout", "b", "c", "a", "b"],
        "order": [1, 2, 1, 2, 1, 1],
        "timestamp": pd.date_range("2024-03-04", periods=6, freq="min", tz="UTC"),
    }
)
PLUGIN_SOURCE = '''
import pm4py_casenotion as cn

def split_by_size(events, *, size: int = 2):
    """Cut after a fixed number of events."""
    return events.frame.groupby("casenotion:stream").cumcount() // size

@cn.hookimpl
def casenotion_segmenters():
    yield cn.Variant("every", split_by_size)
'''


def split_after_logout(events, *, activity: str = "Logout"):
    """End a case at each logout."""
    return events.frame["concept:name"].eq(activity).shift(fill_value=False).cumsum()


def get_case_lengths(log):
    return log.groupby(CASE, sort=False).size().tolist()


def test_plugin_variant_supports_options_models_and_listing(plug_in, tmp_path):
    plug_in("segmenters", cn.Variant("logout", split_after_logout))
    assert get_case_lengths(cn.segment(LOG, variant="logout")) == [2, 2, 2]
    cn.write_model(cn.discover_case_notion(LOG, variant="logout", activity="b"), tmp_path / "m")
    assert get_case_lengths(cn.segment(LOG, cn.read_model(tmp_path / "m"))) == [3, 1, 2]
    variants = cn.list_variants("segmenters").set_index("variant")
    assert variants.loc["logout", "purpose"] == "End a case at each logout."
    assert variants.loc["logout", "options"] == "activity='Logout'"
    assert variants.loc["auto", "plugin"] == "built in"


def test_interleaved_labels_form_cases_within_streams(plug_in):
    plug_in("segmenters", cn.Variant("by_order", lambda events: events.column("order")))
    result = cn.segment(LOG, variant="by_order")
    assert result.index.tolist() == [0, 2, 1, 3, 4, 5]
    assert get_case_lengths(result) == [2, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "timeot"}, "Did you mean 'timeout'"),
        ({"variant": "timeout", "max_lenght": 3}, "Did you mean 'max_length'"),
        ({"usr_key": "user"}, "Did you mean 'user_key'"),
        ({"timeout": "5min"}, "belongs to variant='timeout'"),
    ],
)
def test_misspelled_name_error_has_suggestion(options, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(LOG, **options)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, 2], "one case label for each of the 6 events"),
        (None, "one case label"),
        ([1, 1, None, 1, 1, 1], "without a label"),
        (pd.Series([1, 1, 1, 2, 2, 2])[::-1], "index is out of order"),
        (cn.Cuts(np.ones(6, bool), np.full(6, 7.0)), "score outside"),
    ],
)
def test_segment_rejects_invalid_variant_result(plug_in, result, message):
    plug_in("segmenters", cn.Variant("invalid", lambda events: result))
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.segment(LOG, variant="invalid")


def test_validate_variant_options_converts_own_and_shared_values():
    def split_by_size(events, *, size: int, random_state: int = 0, label: str = "a"):
        return events.stream

    variant = cn.Variant("sized", split_by_size)
    shared = {"random_state": np.int64(4), "undeclared": 1}
    options = validate_variant_options(variant, {"size": 2.0}, shared=shared)
    assert repr(options) == "{'random_state': 4, 'size': 2}"
    assert validate_variant_options(variant, {}, partial=True) == {}
    with pytest.raises(cn.CaseNotionError, match="'sized' needs the option 'size'"):
        validate_variant_options(variant, {})


def test_variant_exception_propagates(plug_in):
    plug_in("segmenters", cn.Variant("failing", lambda events: 1 / 0))
    with pytest.raises(ZeroDivisionError):
        cn.segment(LOG, variant="failing")


def test_duplicate_variant_name_keeps_first_registration(plug_in):
    plug_in("segmenters", cn.Variant("timeout", split_after_logout))
    with pytest.warns(cn.CaseNotionWarning, match="'timeout', which is already registered"):
        assert get_case_lengths(cn.segment(LOG, variant="timeout")) == [4, 2]


def test_register_plugin_rejects_misspelled_hook():
    class Plugin:
        @staticmethod
        @cn.hookimpl
        def casenotion_segmenter():
            return []

    with pytest.raises(cn.CaseNotionError, match="Did you mean 'casenotion_segmenters'"):
        cn.register_plugin(Plugin)


def test_plugin_file_adds_command_line_flags(tmp_path):
    (tmp_path / "single_file.py").write_text(PLUGIN_SOURCE)
    cn.write_log(LOG, tmp_path / "in.csv")
    tokens = ["segment", tmp_path / "in.csv", "-o", tmp_path / "out.csv"]
    tokens += ["--plugin", tmp_path / "single_file.py", "--variant", "every", "--size", "3"]
    try:
        assert main(list(map(str, tokens))) == 0
    finally:
        cn.unregister_plugin("single_file")
    assert get_case_lengths(cn.read_log(tmp_path / "out.csv")) == [3, 1, 2]


def test_broken_entry_points_warn_once_and_others_load(tmp_path):
    sources = {
        "a_crashes": "raise RuntimeError('no licence')",
        "b_bad_hook": PLUGIN_SOURCE.replace(
            'yield cn.Variant("every", split_by_size)', "yield 1 / 0"
        ),
        "c_works": PLUGIN_SOURCE,
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    (dist_info := tmp_path / "temporary-1.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: temporary\nVersion: 1\n")
    entries = "".join(f"{name} = {name}\n" for name in sources)
    (dist_info / "entry_points.txt").write_text(f"[pm4py_casenotion]\n{entries}")

    command = [sys.executable, "-m", "pm4py_casenotion", "variants", "segmenters"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "every (c_works)" in process.stdout
    warnings = process.stderr.splitlines()
    assert len(warnings) == 2
    assert "no licence" in warnings[0]
    assert "b_bad_hook" in warnings[1]
