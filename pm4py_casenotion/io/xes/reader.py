"""Read an XES file as a DataFrame."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.columns import CASE_PREFIX
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.compression import open_decompressed
from pm4py_casenotion.io.xes.attributes import ATTRIBUTE_TYPES, parse_attribute
from pm4py_casenotion.io.xes.column_builder import NESTED_TYPE, ColumnBuilder
from pm4py_casenotion.io.xes.header import Header
from pm4py_casenotion.io.xes.structure import BlockStructure
from pm4py_casenotion.io.xes.tokenizer import (
    TagSequence,
    read_validated_blocks,
    strip_non_element_markup,
    tokenize_block,
)
from pm4py_casenotion.io.xes.traces import join_traces


def read_xes(
    path: Path, *, encoding: str | None = None, timezone: str | None = None
) -> pd.DataFrame:
    """Read the events of ``path`` in file order, with trace attributes as ``case:`` columns.

    :param encoding: overrides the encoding that the file declares.
    :param timezone: the time zone of dates without an offset.
    """
    builder = _LogBuilder()
    with open_decompressed(path) as file:
        blocks = read_validated_blocks(file, encoding)
        try:
            builder.consume_blocks(blocks)
        except CaseNotionError:
            raise
        except Exception:
            # libxml2 defers syntax errors while a quote is open. Read on to get its message.
            for _ in blocks:
                pass
            raise
    return builder.build_frame(timezone)


class _LogBuilder:
    """Accumulates the header and the attributes of the scopes "event" and "trace"."""

    def __init__(self) -> None:
        self._depth = self._tag_count = self._header_element_count = 0
        self._row_counts = {"event": 0, "trace": 0}
        self._columns: dict[str, dict[str, ColumnBuilder]] = {"event": {}, "trace": {}}
        self._trace_index_chunks = [np.empty(0, np.int64)]
        self._header_elements: list[Element] = []
        self._unknown_tag_names: set[str] = set()

    def consume_blocks(self, blocks: Iterable[bytes]) -> None:
        """Add all elements in ``blocks``, which may split the XML at any character."""
        buffer, new_byte_count = b"", 0
        for block in blocks:
            buffer, new_byte_count = buffer + block, new_byte_count + len(block)
            # The remainder is scanned again. Waiting until it doubles keeps the total time linear.
            if 2 * new_byte_count >= len(buffer):
                buffer, new_byte_count = self._consume_complete_elements(buffer), 0
                if len(buffer) > limits.MAX_ELEMENT_BYTES:
                    raise CaseNotionError(
                        f"An event or list exceeds the limit of {limits.MAX_ELEMENT_BYTES:,} bytes."
                    )
        self._consume_complete_elements(buffer)

    def build_frame(self, timezone: str | None) -> pd.DataFrame:
        """Return one row per event, with the columns in order of first appearance."""
        if self._unknown_tag_names:
            names = format_items(sorted(self._unknown_tag_names))
            warn(f"Elements that XES does not define are ignored: {names}.")
        column_count = sum(map(len, self._columns.values()))
        limits.validate_table_size(max(self._row_counts.values()), column_count, self._tag_count)
        header = Header(self._header_elements)
        tables: dict[str, dict[str, pd.Series]] = {"event": {}, "trace": {}}
        for scope, columns in self._columns.items():
            for key in sorted(columns, key=lambda key: columns[key].first_tag_index):
                column = columns.pop(key)  # releases its strings once they are converted
                if column.xes_types == {"id"}:
                    header.add_id_key(key)
                name = key if scope == "event" else CASE_PREFIX + key
                tables[scope][key] = column.build_series(name, self._row_counts[scope], timezone)
        trace_indices = np.concatenate(self._trace_index_chunks)
        trace_count = self._row_counts["trace"]
        return join_traces(tables["event"], tables["trace"], trace_indices, trace_count, header)

    def _consume_complete_elements(self, data: bytes) -> bytes:
        """Add the complete events and attributes in ``data``, and return the remainder."""
        data, remainder = strip_non_element_markup(data)
        tags = tokenize_block(data)
        if not len(tags.codes):
            return remainder
        structure = BlockStructure(tags, self._depth)
        self._add_header_elements(structure.build_elements(structure.is_member_of["log"]))
        row_indices = {
            scope: row_count - 1 + np.cumsum(structure.is_scope_start[scope])
            for scope, row_count in self._row_counts.items()
        }
        for scope, row_by_tag in row_indices.items():
            is_scalar = structure.is_member_of[scope] & structure.is_scalar
            self._add_scalar_attributes(scope, tags, np.flatnonzero(is_scalar), row_by_tag)
            is_nested = structure.is_member_of[scope] & ~structure.is_scalar
            elements = structure.build_elements(is_nested)
            self._add_nested_attributes(scope, elements, np.flatnonzero(is_nested), row_by_tag)
            self._row_counts[scope] = int(row_by_tag[-1]) + 1
        is_event = structure.is_scope_start["event"]
        self._trace_index_chunks.append(
            np.where(structure.in_trace[is_event], row_indices["trace"][is_event], -1)
        )
        self._depth = structure.end_depth
        self._tag_count += structure.complete_count
        if structure.complete_count < len(tags.codes):
            return data[tags.byte_offsets[structure.complete_count] :] + remainder
        return remainder

    def _add_header_elements(self, elements: list[Element]) -> None:
        self._header_elements += elements
        self._header_element_count += sum(1 for element in elements for _ in element.iter())
        if self._header_element_count > limits.MAX_HEADER_ELEMENTS:
            raise CaseNotionError(
                f"The log header exceeds the limit of {limits.MAX_HEADER_ELEMENTS:,} attributes."
            )

    def _add_scalar_attributes(
        self, scope: str, tags: TagSequence, tag_indices: IntArray, row_by_tag: IntArray
    ) -> None:
        if not len(tag_indices):
            return
        codes = tags.codes[tag_indices].astype(np.min_scalar_type(len(tags.unique_tags)))
        order = np.argsort(codes, kind="stable")
        for group in np.split(tag_indices[order], np.flatnonzero(np.diff(codes[order])) + 1):
            tag = tags.unique_tags[tags.codes[group[0]]]
            column = self._register_column(scope, dict(tag.attributes).get("key", ""), group[0])
            column.add_chunk(tag.name, row_by_tag[group], tags.values.take(group))

    def _add_nested_attributes(
        self, scope: str, elements: list[Element], tag_indices: IntArray, row_by_tag: IntArray
    ) -> None:
        values_by_key: dict[str, dict[int, Any]] = defaultdict(dict)
        for tag_index, element in zip(tag_indices.tolist(), elements, strict=True):
            if element.tag in ATTRIBUTE_TYPES:
                values_by_key[element.get("key", "")][tag_index] = parse_attribute(element)
            else:
                self._unknown_tag_names.add(element.tag)
        for key, value_by_tag in values_by_key.items():
            column = self._register_column(scope, key, min(value_by_tag))
            row_indices = row_by_tag[list(value_by_tag)]
            column.add_chunk(NESTED_TYPE, row_indices, list(value_by_tag.values()))

    def _register_column(self, scope: str, key: str, block_tag_index: int) -> ColumnBuilder:
        """Return the builder of ``key``, recording that the key occurs at ``block_tag_index``."""
        columns, tag_index = self._columns[scope], self._tag_count + block_tag_index
        if key not in columns:
            columns[key] = ColumnBuilder(tag_index)
            limits.validate_table_size(self._row_counts[scope], len(columns), tag_index)
        column = columns[key]
        column.first_tag_index = min(column.first_tag_index, tag_index)
        return column
