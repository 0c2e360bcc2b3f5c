"""Dispatch of feature extraction by input type: event log, OCEL or object table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.from_events import build_objects_from_events
from pm4py_casenotion.clusters.features.from_table import build_objects_from_table
from pm4py_casenotion.clusters.features.object_table import ObjectTable
from pm4py_casenotion.clusters.features.sources import ObjectEvents, load_object_events
from pm4py_casenotion.clusters.features.table_options import TableOptions
from pm4py_casenotion.clusters.features.table_rows import ObjectRows, is_object_table
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import to_list
from pm4py_casenotion.events.loading import load_frame
from pm4py_casenotion.events.ocel import is_ocel, load_object_log
from pm4py_casenotion.events.ocel_files import EVENT_ID
from pm4py_casenotion.io.tables import read_typed_table

type RowMapping = ObjectEvents | ObjectRows


def extract_objects(
    log: Log,
    options: TableOptions,
    log_options: Mapping[str, Any],
    reference: ObjectTable | None = None,
) -> tuple[ObjectTable, RowMapping]:
    """Return the object table of ``log``, and the mapping from its events or rows to objects.

    :param reference: a fitted table whose columns the result must have.
    """
    related_counts, object_key = None, options.object_key
    if is_ocel(log):
        object_log = load_object_log(log)
        object_type = object_log.resolve_object_type(options.object_key, "object_key")
        frame = object_log.flatten_objects(object_type).drop(columns=EVENT_ID)
        related_counts = object_log.count_related_objects(object_type)
        options, object_key = replace(options, object_key=object_type), CASE
    else:
        id_columns = [options.object_key, options.role_key, *to_list(options.related_keys)]
        reader = read_typed_table if options.is_table else None
        if isinstance(log, np.ndarray) and log.ndim == 2:
            log = pd.DataFrame(log)
        frame, log_options = load_frame(log, log_options, list(filter(None, id_columns)), reader)
        if options.is_table or (options.is_table is None and is_object_table(frame, log_options)):
            if "duration_key" in log_options:
                raise CaseNotionError("duration_key requires an event log, got a table of objects.")
            return build_objects_from_table(frame, options, reference)
    for name in ("count_columns", "kinds"):
        if getattr(options, name) is not None:
            raise CaseNotionError(f"{name} requires a table of objects, got an event log.")
    object_events = load_object_events(frame, log_options, object_key, options, reference)
    objects = build_objects_from_events(object_events, options, reference, related_counts)
    return objects, object_events
