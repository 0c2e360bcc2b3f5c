"""Convert between label columns and integer codes, and gather rows of string columns."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.sorting import argsort_strings, gather_codes, is_sorted

# pandas' `str` dtype, the only string dtype that pm4py accepts.
TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_GATHER_BLOCK_ROWS = 1 << 18
_MIN_BLOCKWISE_GATHER_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    """A string column without nulls, as distinct ``labels`` and each row's index into them."""

    labels: pd.Index | pd.Series | Sequence[str]
    codes: IntArray

    @cached_property
    def column(self) -> Any:
        """The decoded array, cached so that identical columns of a frame share memory."""
        return decode_labels(self.labels, self.codes)


def to_label(value: object) -> str:
    """Return ``value`` as a string. An integer id that pandas upcast to 7.0 becomes "7"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def set_null_where(strings: pa.Array, mask: pa.Array) -> pa.Array:
    """Return ``strings`` with nulls where ``mask`` is true."""
    return pc.if_else(mask, None, strings)


def encode_labels(
    values: pd.Series, missing: str | None = None
) -> tuple[NDArray[np.int32], pd.Index]:
    """Return the code of each of ``values`` and the sorted distinct labels that the codes index.

    :param missing: the label for null and blank values. Without it, their code is -1.

    >>> encode_labels(pd.Series([10, None, 9, 10]))[0].tolist()
    [0, -1, 1, 0]
    """
    codes, unique_values = factorize_values(values)
    labels = _convert_to_strings(unique_values, values.name)
    labels = set_null_where(labels, pc.or_(pc.utf8_is_space(labels), pc.equal(labels, "")))
    if codes.min(initial=0) < 0:  # code -1 indexes the last element
        labels = pa.concat_arrays([labels, pa.nulls(1, labels.type)])
    if missing is not None:
        labels = labels.fill_null(missing)
    valid_indices = np.flatnonzero(labels.is_valid().to_numpy(zero_copy_only=False))
    order = valid_indices[argsort_strings(labels.drop_null())]
    sorted_labels = labels.take(order)
    is_first = np.ones(len(order), dtype=bool)  # 7 and "7" are distinct values with one label
    is_first[1:] = pc.not_equal(sorted_labels[1:], sorted_labels[:-1]).to_numpy(False)
    ranks = np.full(len(labels), -1, dtype=np.int32)
    ranks[order] = np.cumsum(is_first) - 1
    unique_labels = sorted_labels.filter(pa.array(is_first))
    return ranks[codes], pd.Index(unique_labels.to_pandas(), dtype=TEXT_DTYPE)


def decode_labels(labels: pd.Index | pd.Series | Sequence[str], codes: IntArray) -> Any:
    """Return ``labels[codes]`` as an array of ``TEXT_DTYPE``, with a null for code -1."""
    return _gather_strings(pd.Series(labels, dtype=TEXT_DTYPE), codes)


def factorize_values(values: pd.Series) -> tuple[IntArray, pd.Index]:
    """Return ``pd.factorize(values)`` for any dtype, in a quarter of the memory for strings."""
    if _is_arrow_string(values):
        encoded = _to_chunked_array(values).dictionary_encode().combine_chunks()
        codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        return codes.to_numpy(), pd.Index(pd.array(encoded.dictionary, dtype=values.dtype))
    try:
        return pd.factorize(values)
    except TypeError, pa.ArrowNotImplementedError:  # nested attributes are unhashable
        return pd.factorize(values.astype(object).map(str, na_action="ignore"))


def mark_members(strings: pd.Series | pd.Index, labels: pd.Series | pd.Index) -> BoolArray:
    """Return ``strings.isin(labels)``, false for nulls, without pandas' loop over ``labels``."""
    strings, labels = (pa.array(values, pa.large_string()) for values in (strings, labels))
    return np.asarray(pc.is_in(strings, labels, skip_nulls=True))


def make_label_matcher(labels: Iterable[str]) -> Callable[[str], str]:
    """Return a function that maps a user-supplied name to the matching one of ``labels``.

    Matching ignores whitespace, letter case and a spreadsheet's leading apostrophe. A name
    without a unique match is returned unchanged.

    >>> make_label_matcher(["Pay  now", "=1"])("Pay now "), make_label_matcher(["=1"])("'=1")
    ('Pay  now', '=1')
    """
    exact_labels = set(labels)
    label_by_key: dict[str, str | None] = {}
    for label in exact_labels:
        key = _normalize_label(label)
        label_by_key[key] = None if key in label_by_key else label

    def match_label(name: str) -> str:
        return name if name in exact_labels else label_by_key.get(_normalize_label(name)) or name

    return match_label


def take_frame(
    source: pd.DataFrame, row_indices: IntArray, gathered_columns: Mapping[Any, Any]
) -> pd.DataFrame:
    """Return ``source.take(row_indices)``, reusing ``gathered_columns`` that are in that order.

    Pass a shallow copy: columns are removed from ``source`` as they are gathered, so that a log
    without other references is never in memory twice.
    """
    names, columns = source.columns, dict(gathered_columns)
    for name in gathered_columns:
        del source[name]
    for name in [name for name, values in source.items() if _is_arrow_string(values)]:
        columns[name] = take_rows(source.pop(name), row_indices).array
    frame = source.take(row_indices)
    for column_index, name in enumerate(names):
        if name in columns:
            frame.insert(column_index, name, unwrap_column(columns[name]))
    return frame


def take_rows(values: pd.Series, row_indices: IntArray) -> pd.Series:
    """Return ``values`` at ``row_indices``, with the same dtype and a default index."""
    min_row_count = max(_MIN_BLOCKWISE_GATHER_ROWS, len(values) // 4)
    if not _is_arrow_string(values) or len(row_indices) < min_row_count:
        gathered = values.array.take(row_indices)
    elif not is_sorted(row_indices) and _has_low_cardinality(values):
        # Random access to strings is slower than gathering codes and decoding them.
        codes, unique_values = factorize_values(values)
        gathered = _gather_strings(pd.Series(unique_values), gather_codes(codes, row_indices))
    else:
        gathered = _gather_strings(values, row_indices)
    return pd.Series(gathered, dtype=values.dtype, name=values.name, copy=False)


def unwrap_column(values: Any) -> Any:
    """Return ``values`` as an array, which pandas assigns to a frame without index alignment."""
    if isinstance(values, EncodedColumn):
        return values.column
    return values.array if isinstance(values, pd.Series) else values


def _normalize_label(label: str) -> str:
    words = unicodedata.normalize("NFKC", label).strip().removeprefix("'").split()
    return " ".join(words).casefold()


def _is_arrow_string(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.ArrowDtype):
        return values.dtype.pyarrow_dtype in (pa.string(), pa.large_string())
    return getattr(values.dtype, "storage", None) == "pyarrow"


def _has_low_cardinality(values: pd.Series) -> bool:
    sample = values.iloc[:: min(100, len(values) // 1000 + 1)]
    return bool(sample.nunique() < len(sample) / 2)


def _to_chunked_array(values: pd.Series) -> pa.ChunkedArray:
    array = pa.array(values)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _gather_strings(strings: pd.Series, indices: IntArray) -> Any:
    # Arrow grows one large result by copying it; gathering in blocks is six times as fast.
    chunked, has_nulls = _to_chunked_array(strings), indices.min(initial=0) < 0
    contiguous = chunked.cast(pa.large_string()).combine_chunks()
    blocks = [
        contiguous.take(pa.array(block, mask=block < 0 if has_nulls else None))
        for block in np.array_split(indices, len(indices) // _GATHER_BLOCK_ROWS + 1)
    ]
    return pd.array(pa.chunked_array(blocks).cast(chunked.type), dtype=strings.dtype)


def _convert_to_strings(values: pd.Index, column_name: object) -> pa.LargeStringArray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.dtype.categories.dtype)
    is_castable = values.inferred_type == "string" or values.dtype.kind in "iu"
    try:
        labels = pd.Series(values if is_castable else list(map(to_label, values.tolist())))
        return _to_chunked_array(labels).cast(pa.large_string()).combine_chunks()
    except UnicodeEncodeError as error:
        raise CaseNotionError(
            f"The column {column_name!r} contains {error.object!a:.80}, which is not valid "
            "Unicode. Read its file again with the correct encoding."
        ) from None
