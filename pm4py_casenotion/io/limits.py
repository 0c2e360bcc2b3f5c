"""Size and depth limits for input files. Every limit is far above the values of real logs."""

from pm4py_casenotion.core.errors import CaseNotionError

MAX_NESTING_DEPTH = 100  # XML elements, and JSON objects and arrays.
MAX_VALUE_BYTES = 8_000_000
MAX_ELEMENT_BYTES = 32_000_000  # One XES event or list, or one line of a text file.
MAX_HEADER_ELEMENTS = 1_000_000
MAX_COLUMNS = 20_000

# Logs compress by a factor of 10 to 100, and decompression bombs by about 1,000.
ALWAYS_UNPACKED_BYTES = 256_000_000
MAX_EXPANSION = 500

# A sparse file with n values on a diagonal expands to a dense table of n * n cells.
ALWAYS_ALLOWED_CELLS = 50_000_000
ALWAYS_ALLOWED_SHEET_CELLS = 2_000_000  # Each cell of a sheet becomes a Python object.
MAX_CELLS_PER_VALUE = 200


def validate_table_size(
    row_count: int, column_count: int, value_count: int, allowed_cell_count: int | None = None
) -> None:
    """Reject a table with too many columns, or with too many cells for its ``value_count``.

    :param allowed_cell_count: the size up to which a table may be arbitrarily sparse.
    """
    max_cell_count = max(
        allowed_cell_count or ALWAYS_ALLOWED_CELLS, value_count * MAX_CELLS_PER_VALUE
    )
    if column_count > MAX_COLUMNS or row_count * column_count > max_cell_count:
        raise CaseNotionError(
            f"The table would have {row_count:,} rows and {column_count:,} columns for "
            f"{value_count:,} values. The limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS_PER_VALUE} cells per value. Remove the values outside the table."
        )
