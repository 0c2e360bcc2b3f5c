"""Find the header row below a preamble of titles, comments and empty rows."""

from collections import Counter
from collections.abc import Sequence

type Row = Sequence[str]

SAMPLE_ROW_COUNT = 200
_LOOKAHEAD_ROW_COUNT = 5


def get_nonblank_cells(row: Row) -> list[str]:
    """Return the stripped cells of ``row`` that are not empty."""
    return [cell.strip() for cell in row if cell.strip()]


def compute_mode(values: Sequence[int]) -> int:
    """Return the most frequent of ``values``: the largest in a tie, and 0 if there is none."""
    frequencies = Counter(values)
    return max(frequencies, key=lambda value: (frequencies[value], value), default=0)


def find_header_index(rows: Sequence[Row]) -> int:
    """Return the index of the header in ``rows``, or 0 if no row qualifies.

    >>> find_header_index([["Clicks"], ["Date:", "1 May"], [], ["a", "b", "c"], ["1", "2", "3"]])
    3
    """
    compact_rows = [get_nonblank_cells(row) for row in rows[:SAMPLE_ROW_COUNT]]
    column_count = compute_mode([len(row) for row in compact_rows if len(row) > 1]) or 1
    for index, row in enumerate(compact_rows):
        lookahead = compact_rows[index + 1 : index + 1 + _LOOKAHEAD_ROW_COUNT]
        next_rows = [next_row for next_row in lookahead if next_row]
        if len(row) >= column_count:
            # A title can be as wide as the table. An empty row and the header then follow it.
            is_title = (
                next_rows
                and not lookahead[0]
                and len(next_rows[0]) >= column_count
                and _starts_with_header(next_rows)
            )
            if not is_title:
                return index
        elif row and not row[0].startswith("#") and _starts_with_header([row, *next_rows]):
            # A header can have unnamed columns, such as the index that pandas writes.
            has_unnamed_index = not rows[index][0].strip() and len(row) == column_count - 1
            if lookahead[0] and (has_unnamed_index or len(row) > column_count / 2):
                return index
    return 0


def _starts_with_header(rows: Sequence[Row]) -> bool:
    """Return whether ``rows[0]`` has only names and ``rows[1]`` has a number or a date."""
    has_only_names = not any(cell[0].isdigit() or cell.endswith(":") for cell in rows[0])
    return has_only_names and len(rows) > 1 and any(cell[0].isdigit() for cell in rows[1])
