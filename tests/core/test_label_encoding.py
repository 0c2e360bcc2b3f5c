"""Label encoding and row gathering agree with their pandas equivalents."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pm4py_casenotion.core.label_encoding import (
    decode_labels,
    encode_labels,
    set_null_where,
    take_rows,
)

STRING_DTYPES = [object, "string[pyarrow]", pd.ArrowDtype(pa.string()), "category"]


@pytest.mark.parametrize("dtype", STRING_DTYPES, ids=str)
@pytest.mark.parametrize("max_length", [7, 60])
def test_encode_labels_sorts_many_labels_by_code_point(dtype, max_length):
    rng = np.random.default_rng(0)
    alphabet = ["a", "B", "7", " ", "é", "\uffee", "😀", "\x01"]
    lengths = rng.integers(max_length + 1, size=30_000)
    strings = ["".join(rng.choice(alphabet, length)) for length in lengths]
    codes, labels = encode_labels(pd.Series([*strings, None], dtype=object).astype(dtype))
    assert len(labels) > 10_000
    assert labels.tolist() == sorted({string for string in strings if string.strip()})
    decoded = pd.Series(decode_labels(labels, codes)).fillna("").tolist()
    assert decoded == [string if string.strip() else "" for string in [*strings, ""]]


def test_encode_labels_merges_values_with_equal_labels():
    codes, labels = encode_labels(pd.Series([7, "7", 7.0, None, " ", "none"], dtype=object), "none")
    assert (codes.tolist(), labels.tolist()) == ([0, 0, 0, 1, 1, 1], ["7", "none"])


@pytest.mark.parametrize("string_type", [pa.string(), pa.large_string()], ids=str)
def test_set_null_where_handles_sliced_array(string_type):
    strings = pa.array(["a", "bb", "ccc", "dddd", "e"], string_type)[2:]
    assert set_null_where(strings, pa.array([False, True, False])).to_pylist() == ["ccc", None, "e"]


@pytest.mark.parametrize("dtype", STRING_DTYPES, ids=str)
@pytest.mark.parametrize("cardinality", [3, 9_000])
def test_take_rows_preserves_values_and_dtype(dtype, cardinality):
    rng = np.random.default_rng(0)
    strings = pd.Series(rng.integers(cardinality, size=10_000).astype(str), dtype=object, name="x")
    values, row_indices = strings.mask(strings == "1").astype(dtype), rng.permutation(10_000)
    chunked_values = pd.concat([values[:4000], values[4000:]])
    expected = chunked_values.take(row_indices).reset_index(drop=True)
    pd.testing.assert_series_equal(take_rows(chunked_values, row_indices), expected)
