"""Object-centric event logs (OCEL): rank their object types as case notions, and flatten them."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.columns import ACTIVITY, CASE, TIMESTAMP
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items, format_suggestion
from pm4py_casenotion.core.log_types import Log, is_from_package, is_path
from pm4py_casenotion.events.grouping_evidence import (
    estimate_evidence,
    measure_groups,
    normalize_scores,
)
from pm4py_casenotion.events.ocel_files import (
    EVENT_ID,
    OBJECT_ID,
    OBJECT_TYPE,
    is_ocel_file,
    read_ocel_tables,
)
from pm4py_casenotion.io.compression import get_format_suffix
from pm4py_casenotion.timestamps.parsing import parse_times


@dataclass(frozen=True, eq=False)
class ObjectLog:
    """The tables of an OCEL. ``relations`` has an event id, an object id and the object's type."""

    events: pd.DataFrame
    objects: pd.DataFrame
    relations: pd.DataFrame

    def resolve_object_type(self, name: str | None, option: str) -> str:
        """Return the object type ``name``, or for None the only one. Errors cite ``option``."""
        object_types = sorted(self.relations[OBJECT_TYPE].unique())
        if name is None and len(object_types) == 1:
            return str(object_types[0])
        if name not in object_types:
            suggestion = format_suggestion(name, object_types) if name else ""
            raise CaseNotionError(
                f"{option} must be one of the log's object types "
                f"({format_items(object_types, 30)}), got {name!r}.{suggestion}"
            )
        return str(name)

    def rank_object_types(self) -> pd.DataFrame:
        """Return the table of ``model.candidates``, with a row for each object type."""
        time = pd.DatetimeIndex(parse_times(self.events[TIMESTAMP])).as_unit("us").asi8
        activity = pd.factorize(self.events[ACTIVITY], use_na_sentinel=False)[0]
        event_ids, rows, scores = pd.Index(self.events[EVENT_ID]), {}, []
        for object_type, relations in self.relations.groupby(OBJECT_TYPE):
            event = event_ids.get_indexer(relations[EVENT_ID])
            order = np.lexsort((event, time[event]))
            event, group = event[order], pd.factorize(relations[OBJECT_ID])[0][order]
            duplicate_count, omitted_count = self._count_changes(object_type)
            # Duplicated events inflate every count, and omitted ones are missing from the cases.
            coverage = 1 - omitted_count / len(time)
            distinct_share = 1 - duplicate_count / len(event)
            evidence = estimate_evidence(group, activity[event])
            scores.append(evidence.score * coverage * distinct_share**0.5)
            rows[object_type] = measure_groups(group, time[event])
            rows[object_type]["cases"] += omitted_count
            rows[object_type]["description"] = self.describe_flattening(object_type)
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("candidate")
        table.insert(0, "probability", normalize_scores(scores))
        return table.sort_values("probability", ascending=False, kind="stable")

    def describe_flattening(self, object_type: Any) -> str:
        """Return a sentence with the number of events that ``object_type`` duplicates and omits."""
        duplicate_count, omitted_count = self._count_changes(object_type)
        return (
            f"Each object of type {object_type!r} is a case. Of "
            f"{format_count(len(self.events), 'event')}, this duplicates {duplicate_count:,} "
            f"and leaves out {omitted_count:,}, which have no such object."
        )

    def flatten_objects(self, object_type: str, how: str = "inner") -> pd.DataFrame:
        """Return a log with a case per object of ``object_type``, and the object's attributes.

        :param how: "left" keeps the events without such an object, with an empty case id.
        """
        relations = self.relations.loc[self.relations[OBJECT_TYPE] == object_type]
        objects = self.objects[self.objects[OBJECT_TYPE] == object_type].drop(columns=OBJECT_TYPE)
        frame = self.events.drop(columns=CASE, errors="ignore")
        frame = frame.merge(relations[[EVENT_ID, OBJECT_ID]], how, EVENT_ID)
        frame = frame.merge(objects, "left", OBJECT_ID, suffixes=("", " of object"))
        frame = frame.drop(columns=CASE, errors="ignore").rename(columns={OBJECT_ID: CASE})
        return frame.dropna(axis="columns", how="all").infer_objects()

    def flatten(self, object_type: str) -> pd.DataFrame:
        """Return all events with cases by ``object_type``, and a column of ids for each type."""
        frame = self.flatten_objects(object_type, "left")
        for name, relations in self.relations.groupby(OBJECT_TYPE):
            ids = (relations[OBJECT_ID] + ";").groupby(relations[EVENT_ID]).sum().str[:-1]
            if name not in frame:
                frame[name] = frame[CASE] if name == object_type else frame[EVENT_ID].map(ids)
        return frame

    def count_related_objects(self, object_type: str) -> pd.DataFrame:
        """Return for each object how many objects of each other type share an event with it."""
        is_selected = self.relations[OBJECT_TYPE] == object_type
        selected = self.relations.loc[is_selected, [EVENT_ID, OBJECT_ID]]
        pairs = selected.merge(self.relations[~is_selected], on=EVENT_ID, suffixes=("", " related"))
        counts = pairs.groupby([OBJECT_ID, OBJECT_TYPE])[f"{OBJECT_ID} related"].nunique()
        return counts.unstack(fill_value=0)

    def _count_changes(self, object_type: Any) -> tuple[int, int]:
        event_ids = self.relations.loc[self.relations[OBJECT_TYPE] == object_type, EVENT_ID]
        covered_count = event_ids.nunique()
        return len(event_ids) - covered_count, len(self.events) - covered_count


def is_ocel(log: Log) -> bool:
    """Return whether ``log`` is a pm4py OCEL or the path of an OCEL file."""
    if is_path(log):
        return is_ocel_file(log)
    return is_from_package(log, "pm4py") and hasattr(log, "relations")


def load_object_log(log: Log) -> ObjectLog:
    """Return the tables of a pm4py OCEL or of an OCEL file."""
    if is_path(log):
        tables = read_ocel_tables(log)
    else:
        names = {
            log.event_id_column: EVENT_ID,
            log.object_id_column: OBJECT_ID,
            log.object_type_column: OBJECT_TYPE,
            log.event_activity: ACTIVITY,
            log.event_timestamp: TIMESTAMP,
        }
        frames = log.events.drop(columns=[ACTIVITY, TIMESTAMP], errors="ignore"), log.objects
        tables = tuple(frame.rename(columns=names) for frame in (*frames, log.relations))  # type: ignore[assignment]
    events, objects, relations = tables
    if not any(table.empty for table in tables):
        events = events.astype({EVENT_ID: str}).drop_duplicates(EVENT_ID, ignore_index=True)
        objects = objects.astype({OBJECT_ID: str}).drop_duplicates(OBJECT_ID)
        relations = relations[[EVENT_ID, OBJECT_ID]].astype(str).drop_duplicates()
        relations = relations[relations[EVENT_ID].isin(events[EVENT_ID])]
        relations = relations.merge(objects[[OBJECT_ID, OBJECT_TYPE]], on=OBJECT_ID)
        if len(relations):
            return ObjectLog(events, objects, relations)
    source = log if is_path(log) else "The log"
    raise CaseNotionError(f"{source} is not a valid OCEL 1.0 or 2.0: no event has an object.")


def flatten_ocel(log: Log, case_id_key: str | None) -> pd.DataFrame:
    """Return the OCEL ``log`` flattened by the type ``case_id_key``, or else the most probable."""
    object_log = load_object_log(log)
    object_type = case_id_key or object_log.rank_object_types().index[0]
    object_type = object_log.resolve_object_type(object_type, "case_id_key")
    frame = object_log.flatten(object_type)
    if case_id_key is None or len(frame) > len(object_log.events):
        warn(f"{object_log.describe_flattening(object_type)} Select another type with case_id_key.")
    return frame


def insert_object_columns(log: Log, object_type: str, columns: pd.DataFrame) -> Any:
    """Return ``log`` as a new pm4py OCEL, with ``columns`` on the objects of ``object_type``."""
    result = _read_with_pm4py(log) if is_path(log) else copy.deepcopy(log)
    objects = result.objects
    object_ids = objects[result.object_id_column].astype(str)
    object_ids = object_ids.where(objects[result.object_type_column] == object_type)
    result.objects = objects.assign(
        **{name: object_ids.map(values) for name, values in columns.items()}
    )
    return result


def _read_with_pm4py(path: Log) -> Any:
    import pm4py

    encoding = get_format_suffix(path).removeprefix(".").removesuffix("ocel")
    error = None
    for version in ("ocel2", "ocel"):  # Both versions use the same suffixes.
        try:
            ocel = getattr(pm4py, f"read_{version}_{encoding}")(str(Path(path).expanduser()))
        except Exception as reader_error:
            error = error or reader_error
        else:
            if len(ocel.relations):
                return ocel
    raise CaseNotionError(f"pm4py cannot read {path} as an OCEL ({error!r}).")
