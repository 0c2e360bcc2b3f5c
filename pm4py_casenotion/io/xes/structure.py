"""Assign each tag of a block to its scope: the log, a trace or an event."""

from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io import limits
from pm4py_casenotion.io.xes.attributes import SCALAR_TYPES
from pm4py_casenotion.io.xes.tokenizer import Tag, TagSequence


class BlockStructure:
    """Masks over the ``tags`` of a block that starts inside ``start_depth`` open elements.

    Only the first ``complete_count`` tags are classified. They end directly inside the log or a
    trace, at ``end_depth``; the rest are an unfinished element that starts the next block.
    """

    def __init__(self, tags: TagSequence, start_depth: int) -> None:
        def map_tags(get_property: Callable[[Tag], int], dtype: type = bool) -> NDArray[Any]:
            return np.array([get_property(tag) for tag in tags.unique_tags], dtype)[tags.codes]

        if start_depth == 0 and (root_name := tags.unique_tags[tags.codes[0]].name) != "log":
            raise CaseNotionError(
                f"The file is XML, but not XES: its root element is <{root_name}>, not <log>."
            )
        depth_change = map_tags(lambda tag: tag.depth_change, np.int8)
        depth_after = start_depth + np.cumsum(depth_change, dtype=np.int32)
        if depth_after.max() > limits.MAX_NESTING_DEPTH:
            raise CaseNotionError(
                f"The file exceeds the limit of {limits.MAX_NESTING_DEPTH} nesting levels."
            )
        level = depth_after - (depth_change > 0)  # 0 for <log> and </log>, 1 for their children
        # After an undeclared namespace prefix, libxml2 accepts content that follows </log>.
        if level.min() < 0 or (level[1:] == 0)[depth_change[1:] >= 0].any():
            raise CaseNotionError(
                "The file is not well-formed XML: it has content after </log>. Export it again."
            )
        is_trace = map_tags(lambda tag: tag.name == "trace")
        is_event = map_tags(lambda tag: tag.name == "event")
        open_traces = (start_depth == 2) + np.cumsum(depth_change * is_trace, dtype=np.int32)
        open_events = np.cumsum(depth_change * is_event, dtype=np.int32)
        if (is_trace & (level != 1)).any() or (is_event & (level != 1 + open_traces)).any():
            raise CaseNotionError(
                "The file is not valid XES: a <trace> or <event> is inside another element."
            )

        boundary_indices = np.flatnonzero(depth_after <= 1 + open_traces)
        self.complete_count = count = int(boundary_indices[-1]) + 1 if len(boundary_indices) else 0
        self.end_depth = int(depth_after[count - 1]) if count else start_depth
        is_start_tag = depth_change >= 0
        is_start_tag[count:] = False
        self.is_scope_start = {"trace": is_start_tag & is_trace, "event": is_start_tag & is_event}
        self.in_trace = open_traces > 0

        # A member is a direct child of a scope that is not itself a scope.
        self._tags, self._is_scope_tag = tags, is_trace | is_event | (level == 0)
        is_direct_child = level == 1 + open_traces + open_events
        self._is_member = is_start_tag & ~self._is_scope_tag & is_direct_child
        self.is_member_of = {
            "log": self._is_member & (open_events == 0) & ~self.in_trace,
            "trace": self._is_member & (open_events == 0) & self.in_trace,
            "event": self._is_member & (open_events > 0),
        }
        is_leaf = (depth_change == 0) | np.append(depth_change[1:] < 0, False)
        self.is_scalar = is_leaf & map_tags(lambda tag: tag.name in SCALAR_TYPES and tag.has_value)

    def build_elements(self, member_mask: BoolArray) -> list[Element]:
        """Return the members selected by ``member_mask``, each with its descendants."""
        if not member_mask.any():
            return []
        tag_indices = np.arange(len(member_mask))
        member_indices = np.maximum.accumulate(np.where(self._is_member, tag_indices, 0))
        is_selected = member_mask[member_indices] & ~self._is_scope_tag
        return self._tags.build_elements(np.flatnonzero(is_selected[: self.complete_count]))
