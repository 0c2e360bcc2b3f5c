"""The comparison of a log's activities with those of a model."""

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.activity_validation import validate_activity_overlap


@pytest.mark.parametrize(("model", "log"), [("abc", "axy"), ("abcdefghijklmno", "ab0123456789+-*")])
def test_log_with_renamed_activities_is_rejected(model, log):
    with pytest.raises(cn.CaseNotionError, match=r"knows only \d of this log's activities"):
        validate_activity_overlap(model, log)


def test_subset_and_superset_are_accepted_without_a_warning(recwarn):
    for log in ("a", "ax", "abcdefghuvwxyz0123456789"):
        validate_activity_overlap("abcdefghij", log)
    assert not recwarn
