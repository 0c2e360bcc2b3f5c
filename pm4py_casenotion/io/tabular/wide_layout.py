"""Convert a table with one row per visit and numbered columns to one row per event."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.columns import find_candidate_columns
from pm4py_casenotion.io.text_conversion import TEXT

type NumberedColumns = dict[str, dict[int, str]]
"""The column names by stem and number."""

_NUMBERED_NAMES = (
    re.compile(r"(?P<stem>.+) \((?P<group>[\w ]+) (?P<number>\d{1,6})\)"),  # url (actionDetails 0)
    re.compile(r"(?P<group>\D+?)[\W_]*(?P<number>\d{1,6})[\W_]+(?P<stem>\D.*)"),  # step1_page
    re.compile(r"(?P<group>)(?P<stem>\D+?)[\W_]*(?P<number>\d{1,6})[)\]]?"),  # page_1
)


def stack_numbered_columns(table: pa.Table, named_columns: Collection[str]) -> pa.Table | None:
    """Return a row for each step of each visit in ``table``, or None if it has another layout.

    :param named_columns: the columns that the caller selected. A numbered one prevents stacking.
    """
    if not (numbered := _find_numbered_columns(table.column_names)):
        return None
    step_names = {name for names in numbered.values() for name in names.values()}
    visit_names = [name for name in table.column_names if name not in step_names]
    if step_names & set(named_columns) or find_candidate_columns(visit_names, "activity"):
        return None
    numbers = sorted({number for names in numbered.values() for number in names})
    step_columns = {}
    for stem, names in numbered.items():
        chunks = [
            table[names[number]].combine_chunks() if number in names else pa.nulls(len(table), TEXT)
            for number in numbers
        ]
        step_columns[stem] = pa.chunked_array(chunks)
    has_value = reduce(pc.or_, (values.is_valid() for values in step_columns.values()))
    visits, steps = np.nonzero(has_value.to_numpy().reshape(len(numbers), len(table)).T)
    columns = {
        f"visit:{name}" if name in numbered else name: table[name].take(visits)
        for name in visit_names
    }
    step_rows = steps * len(table) + visits
    return pa.table(columns | {stem: cells.take(step_rows) for stem, cells in step_columns.items()})


def _find_numbered_columns(names: list[str]) -> NumberedColumns | None:
    """Return the group of numbered ``names`` that has several timestamps or activities."""
    groups: dict[str, NumberedColumns] = defaultdict(lambda: defaultdict(dict))
    for name in names:
        if match := next(filter(None, (regex.fullmatch(name) for regex in _NUMBERED_NAMES)), None):
            groups[match["group"]][match["stem"]][int(match["number"])] = name
    for role in ("timestamp", "activity"):
        for group_name, group in groups.items():
            for stem in find_candidate_columns(group, role):
                numbers = group[stem].keys()
                # Without a group name, columns such as address1 and address2 may be unrelated.
                members = {
                    other: columns
                    for other, columns in group.items()
                    if group_name or columns.keys() == numbers
                }
                if len(numbers) > 1 and (role == "activity" or len(members) > 1):
                    return members
    return None
