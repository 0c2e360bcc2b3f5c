"""Naming of the result columns, identical to that of ``segment`` in memory."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from pm4py_casenotion.cases.cuts import Cuts, build_cases
from pm4py_casenotion.cases.estimation import ESTIMATED
from pm4py_casenotion.cases.segmenter import build_segmented_log
from pm4py_casenotion.core.columns import CASE, CASE_PREFIX, TIMESTAMP
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.spark.layout import MICROS, STREAM_ID, Layout
from pm4py_casenotion.spark.loading import SparkLog
from pm4py_casenotion.spark.windows import RESULT_COLUMNS

_GENERATED_ID = "generated_case"


def restore_column_names(log: SparkLog, result: DataFrame) -> DataFrame:
    """Replace the internal aliases of ``result`` by the output column names.

    A ``case:`` column keeps its prefix only if it is constant in every case of the log. Checking
    this computes ``result`` only if the column varies within a stream.
    """
    layout, (case_alias, _), (mark_alias, _) = (
        log.layout,
        RESULT_COLUMNS[CASE],
        RESULT_COLUMNS[ESTIMATED],
    )
    result = result.withColumn(_GENERATED_ID, sql.col(case_alias))
    result = log.restore_uncut_ids(result, case_alias)
    result = result.withColumn(mark_alias, sql.col(case_alias) == sql.col(_GENERATED_ID))
    case_attributes = [
        name
        for name in layout.names
        if name.startswith(CASE_PREFIX) and name not in (CASE, layout.keys.stream)
    ]
    stream_rows = log.select_rows(case_attributes).where(sql.col(STREAM_ID).isNotNull())
    candidates = _find_varying_columns(log, stream_rows, STREAM_ID, case_attributes)
    varying_columns = _find_varying_columns(log, result, case_alias, candidates)
    output_names = _derive_output_names(layout, varying_columns)

    columns = {
        output_name: sql.col(layout.get_alias(input_name))
        for output_name, input_name in zip(output_names, layout.names, strict=False)
    }
    columns |= {name: sql.col(alias) for name, (alias, _) in RESULT_COLUMNS.items()}
    columns[TIMESTAMP] = sql.timestamp_micros(MICROS)
    return result.select([columns[name].alias(name) for name in output_names])


def _find_varying_columns(
    log: SparkLog, rows: DataFrame, group_column: str, names: Sequence[str]
) -> list[str]:
    """Return those of ``names`` that have several values for some value of ``group_column``."""
    if not names:
        return []
    hashes = {
        log.layout.get_alias(name): sql.xxhash64(log.nullify_empty(name).cast("string"))
        for name in names
    }
    groups = rows.groupBy(group_column).agg(
        *((sql.min(value) != sql.max(value)).alias(alias) for alias, value in hashes.items())
    )
    [flags] = groups.agg(*map(sql.max, hashes)).collect()
    return [name for name, is_varying in zip(names, flags, strict=True) if is_varying]


def _derive_output_names(layout: Layout, varying_columns: Sequence[str]) -> list[str]:
    """Return the output columns of a two-event case in which only ``varying_columns`` vary."""
    source = pd.DataFrame(
        {name: ["a", "b" if name in varying_columns else "a"] for name in layout.names}
    )
    codes, labels = np.zeros(2, dtype=np.int32), pd.Index(["a"])
    timestamps = pd.to_datetime(codes, utc=True)
    events = Events(source, layout.keys, np.arange(2), codes, labels, codes, labels, timestamps)
    names = list(
        build_segmented_log(build_cases(Cuts(events.first), events, "")).to_frame().columns
    )
    # Spark ignores letter case, so "case:Team" must not become "Team" beside "team".
    for index in map(layout.names.index, varying_columns):
        base_name, suffix = names[index], 1
        while [name.lower() for name in names].count(names[index].lower()) > 1:
            suffix += 1
            names[index] = f"{base_name}_{suffix}"
    return names
