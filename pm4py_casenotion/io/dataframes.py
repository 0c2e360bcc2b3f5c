"""Convert in-memory logs to pandas DataFrames."""

import numpy as np
import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log, is_event_log, is_from_package, is_polars

_MAX_BITMAP_SIZE_PER_ROW = 4


def to_dataframe(log: Log) -> pd.DataFrame:
    """Return ``log`` with one row per event. The result may share data, so do not mutate it."""
    if isinstance(log, pd.DataFrame):
        return _normalize_axes(log)
    if is_polars(log):
        return _convert_polars_frame(log.lazy().collect())
    if is_event_log(log):
        from pm4py_casenotion.io.eventlog import convert_eventlog_to_frame

        return convert_eventlog_to_frame(log)
    if is_from_package(log, "pyspark"):
        raise CaseNotionError(
            "Only segment and discover_case_notion run on Spark, and they take a pyspark.sql "
            "DataFrame. For other functions, reduce the log first to one period or to a subset of "
            "users, as in log.where('pmod(xxhash64(user), 100) = 0'). Write the result as Parquet "
            "and pass its path, which preserves the time zone that toPandas() drops."
        )
    raise CaseNotionError(
        "log must be a pandas or Polars frame, an EventLog, an EventStream or a file path, "
        f"not {type(log).__name__}."
    )


def restore_index_labels(log: pd.DataFrame, result: pd.DataFrame) -> pd.DataFrame:
    """Give ``result`` the index labels of ``log``, in place, if ``to_dataframe`` reset them.

    Otherwise row numbers would be taken for labels, and assigning a column of ``result`` to
    ``log`` would align the wrong rows.
    """
    if _requires_index_reset(log.index):
        result.index = log.index.take(result.index).set_names([None] * log.index.nlevels)
    return result


def _convert_polars_frame(frame: Log) -> pd.DataFrame:
    int128_columns = [name for name, dtype in frame.schema.items() if str(dtype).endswith("Int128")]
    if int128_columns:
        raise CaseNotionError(
            f"pandas cannot hold the 128-bit integers of {format_items(int128_columns)}. "
            "Cast them to pl.String."
        )
    # Arrow-backed dtypes preserve nullable integers, decimals and lists.
    return frame.to_pandas(use_pyarrow_extension_array=True)


def _normalize_axes(frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``frame`` with a unique, unnamed index, and reject duplicate column names."""
    if frame.columns.has_duplicates:
        duplicate_names = frame.columns[frame.columns.duplicated()].unique()
        raise CaseNotionError(
            f"More than one column is named {format_items(duplicate_names)}. Rename or drop the "
            "duplicates."
        )
    requires_reset = _requires_index_reset(frame.index)
    # A named index level, such as the timestamp, is data.
    level_names = [name for name in frame.index.names if name is not None]
    if new_columns := [name for name in level_names if name not in frame.columns]:
        frame = frame.reset_index(new_columns)
    return frame.reset_index(drop=True) if requires_reset else frame


def _requires_index_reset(index: pd.Index) -> bool:
    return any(name is not None for name in index.names) or _has_duplicates(index)


def _has_duplicates(index: pd.Index) -> bool:
    # Result logs are indexed by permuted row numbers, for which a bitmap is faster than hashing.
    if index.dtype == np.int64 and not isinstance(index, pd.RangeIndex) and len(index):
        labels = index.to_numpy()
        if labels.min() >= 0 and labels.max() < _MAX_BITMAP_SIZE_PER_ROW * len(labels):
            bitmap = np.zeros(labels.max() + 1, dtype=bool)
            bitmap[labels] = True
            return bool(np.count_nonzero(bitmap) < len(labels))
    return not index.is_unique
