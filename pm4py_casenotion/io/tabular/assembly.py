"""Assemble parsed cells into an Arrow table of strings with unique column names."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce

import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import set_null_where
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.tabular.header_detection import Row
from pm4py_casenotion.io.text_conversion import (
    PADDING_CHARACTERS,
    TEXT,
    may_be_padded,
    normalize_unicode,
)

_BATCH_ROW_COUNT = 20_000


def transpose_rows(rows: Iterable[Row]) -> list[pa.ChunkedArray]:
    """Convert ``rows`` of any lengths to string columns. Empty and absent cells become null."""
    row_count = value_count = 0
    column_chunks: list[list[pa.Array]] = []
    # Batching bounds memory: Python strings take about ten times the size of the file.
    for batch in itertools.batched(rows, _BATCH_ROW_COUNT, strict=False):
        column_count = max(len(column_chunks), *map(len, batch))
        value_count += sum(map(len, batch))
        limits.validate_table_size(row_count + len(batch), column_count, value_count)
        while len(column_chunks) < column_count:
            column_chunks.append([pa.nulls(row_count, TEXT)])
        for index, chunks in enumerate(column_chunks):
            cells = [row[index] or None if index < len(row) else None for row in batch]
            chunks.append(pa.array(cells, TEXT))
        row_count += len(batch)
    return [pa.chunked_array(chunks, TEXT) for chunks in column_chunks]


def normalize_cells(
    columns: Iterable[pa.ChunkedArray], find_quoted_cells: Callable[[], set[str]] = set
) -> list[pa.ChunkedArray]:
    """Remove invisible differences between cells, which would split one label into two.

    Padding is stripped. A cell with a no-break space or a decomposed accent is normalized only if
    its column also contains the normalized form.

    :param find_quoted_cells: returns the cells to leave unchanged. Called lazily, at most once.
    """
    get_quoted_cells = cache(lambda: pa.array(list(find_quoted_cells()), TEXT))
    normalized_columns = []
    for column in columns:
        stripped = pc.utf8_trim(column, PADDING_CHARACTERS) if may_be_padded(column) else None
        if stripped is not None and not stripped.equals(column):
            stripped = set_null_where(stripped, pc.equal(stripped, ""))
            column = pc.if_else(pc.is_in(column, get_quoted_cells()), column, stripped)
        if (normalized := normalize_unicode(column)) is not None:
            is_quoted = pc.is_in(column, get_quoted_cells())
            is_variant = pc.and_not(pc.is_in(normalized, column), is_quoted)
            column = pc.if_else(is_variant, normalized, column)
        normalized_columns.append(column)
    return normalized_columns


def assemble_table(columns: Sequence[pa.ChunkedArray], header: bool) -> pa.Table:
    """Build a table without blank rows, repeated headers and unnamed empty columns.

    :param header: whether the first row contains the column names.
    """
    if not columns or not len(columns[0]):
        raise CaseNotionError("The file is empty.")
    table = pa.table(list(columns), names=[str(index) for index in range(len(columns))])
    names = [column[0].as_py() or "" for column in columns]
    if header:
        table = table.slice(1)
        # Concatenated exports repeat their header.
        named_columns = zip(table.columns, names, strict=True)
        table = _drop_rows(table, (pc.equal(cells, name) for cells, name in named_columns if name))
    table = _drop_rows(table, (pc.utf8_is_space(cells).fill_null(True) for cells in table.columns))
    names = [" ".join(name.split()) if header else "" for name in names]
    column_indices = [
        index for index, name in enumerate(names) if name or table[index].null_count < len(table)
    ]
    table = table.select(column_indices)
    return table.rename_columns(_deduplicate_names(names, column_indices)) if header else table


def _drop_rows(table: pa.Table, masks: Iterable[pa.Array]) -> pa.Table:
    """Drop the rows where all ``masks`` are true. Stop evaluating at the first all-false mask."""
    evaluated_masks = []
    for mask in masks:
        if not pc.any(mask).as_py():
            return table
        evaluated_masks.append(mask.fill_null(False))
    return table.filter(pc.invert(reduce(pc.and_, evaluated_masks))) if evaluated_masks else table


def _deduplicate_names(names: Sequence[str], column_indices: Sequence[int]) -> list[str]:
    """Return a unique, non-empty name for each of ``column_indices``, and warn of duplicates."""
    original_names = set(names)
    unique_names: dict[str, None] = {}
    numbered_names = []
    for index in column_indices:
        name = base_name = names[index] or f"column {index + 1}"
        occurrence = 1
        while name in unique_names or (name != names[index] and name in original_names):
            occurrence += 1
            name = f"{base_name} ({occurrence})"
        if occurrence > 1:
            numbered_names.append(name)
        unique_names[name] = None
    if numbered_names:
        warn(
            "The header has duplicate names. The first column keeps its name, and the others "
            f"are renamed to {format_items(numbered_names)}."
        )
    return list(unique_names)
