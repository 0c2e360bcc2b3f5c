"""Test the validation of options against signatures."""

import functools
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
import pytest
from annotated_types import Ge, Interval, MinLen

from pm4py_casenotion import CaseNotionError
from pm4py_casenotion.core.options import (
    call_with_declared_options,
    inspect_options,
    validate_call_options,
    validate_options,
)

if TYPE_CHECKING:
    import networkx as nx

type Count = Annotated[int, Ge(1)]


@validate_call_options
def echo_options(
    log,
    count: Count = 2,
    *,
    share: Annotated[float, Interval(gt=0, le=1)] = 0.5,
    offset: float = 0.0,
    limit: Count | None = 10,
    collapse_repeats: bool = False,
    order: Literal["ascending", "descending"] = "ascending",
    label: str = "a",
    labels: Sequence[str] = ("a",),
    columns: Annotated[Sequence[str], MinLen(1)] = ("a",),
    steps: Iterable[Count] = (),
    bounds: tuple[int, int] | None = None,
    actors: Mapping[str, str] | pd.DataFrame | os.PathLike[str] | None = None,
    graph: nx.DiGraph | Count | None = None,
    callback: Callable[[], None] | None = None,
    quoted: "Count | None" = None,  # noqa: UP037
    prose: "any whole number" = 1,  # noqa: F722
    untyped=1,
):
    return locals()


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("count", np.uint8(3), 3),
        ("count", 3.0, 3),
        ("count", np.float32(3), 3),
        ("count", None, 2),
        ("limit", None, None),
        ("share", np.float32(0.25), 0.25),
        ("share", 1, 1),
        ("offset", -math.inf, -math.inf),
        ("collapse_repeats", np.True_, True),
        ("collapse_repeats", 0, False),
        ("order", np.str_("descending"), "descending"),
        ("label", 404, 404),
        ("labels", "login", ["login"]),
        ("labels", 404, [404]),
        ("labels", iter("ab"), ["a", "b"]),
        ("steps", np.array([1.0, 2.0]), [1, 2]),
        ("bounds", [1, 2.0], (1, 2)),
        ("graph", 2.0, 2),
        ("quoted", 2.0, 2),
    ],
)
def test_option_value_is_converted(name, value, expected):
    result = echo_options(None, **{name: value})[name]
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("log", pd.DataFrame({"a": [1]})),
        ("labels", ["a", 1]),
        ("labels", pd.Index(["a"])),
        ("labels", {"start": 12}),
        ("steps", np.arange(1, 4)),
        ("actors", {"a": "user"}),
        ("actors", pd.DataFrame({"a": [1]})),
        ("graph", object()),
        ("callback", len),
        ("prose", "text"),
        ("untyped", [None]),
    ],
)
def test_option_value_is_not_copied(name, value):
    assert echo_options(**{"log": None, name: value})[name] is value


@pytest.mark.parametrize(
    ("name", "value", "expectation"),
    [
        ("count", 0, "a whole number, 1 or more."),
        ("count", 2.5, "a whole number"),
        ("count", True, "a whole number"),
        ("count", np.True_, "a whole number"),
        ("count", "3", "a whole number"),
        ("count", math.inf, "a whole number"),
        ("share", 0, "a number, above 0 and at most 1."),
        ("offset", math.nan, "a number."),
        ("offset", False, "a number."),
        ("collapse_repeats", "no", "True or False."),
        ("order", "decending", "one of 'ascending', 'descending'. Did you mean 'descending'?"),
        ("label", ["a"], "a string."),
        ("columns", [], "a list in which each item is a string (minimum length 1)."),
        ("steps", [1, 0], "a list in which each item is a whole number, 1 or more."),
        ("bounds", (1,), "a list"),
        ("actors", 3, "a DataFrame, or a path, or a mapping."),
        ("graph", 0, "an object, or a whole number, 1 or more."),
        ("quoted", 0, "a whole number, 1 or more."),
    ],
)
def test_invalid_value_error_names_option_value_and_type(name, value, expectation):
    with pytest.raises(CaseNotionError, match=re.escape(f"{name}={value!r} must be {expectation}")):
        echo_options(None, **{name: value})


def test_positional_option_is_validated():
    with pytest.raises(CaseNotionError, match="count=0"):
        echo_options(None, 0)


def test_unknown_option_error_has_suggestion():
    with pytest.raises(CaseNotionError, match=r"no option 'lables'\. Did you mean 'labels'"):
        echo_options(None, lables=["a"])


def test_missing_option_error_includes_help():
    @validate_call_options
    def count_rows(log, *, column: str, **options):
        """Count rows.

        :param column: the column
            to count.
        """
        return options

    assert count_rows(None, column="a", extra=None) == {"extra": None}
    with pytest.raises(CaseNotionError, match=r"needs the option 'column'\. the column to count"):
        count_rows(None)


def test_validate_options_accepts_none_only_for_nullable_and_list_options():
    declared = inspect_options(echo_options)
    options = validate_options({"limit": None, "labels": None}, declared, "The test")
    assert options == {"limit": None, "labels": []}
    with pytest.raises(CaseNotionError, match="count=None"):
        validate_options({"count": None}, declared, "The test")


def test_options_of_partial_and_unhashable_callables_are_inspected():
    @dataclass
    class Scaler:
        factor: int

        def __call__(self, value, *, offset: int = 0):
            return value * self.factor + offset

    assert call_with_declared_options(Scaler(2), 3, offset=1, undeclared=5) == 7
    option = inspect_options(functools.partial(echo_options, label="b"))["quoted"]
    assert option.kinds == {"int", "none"}
