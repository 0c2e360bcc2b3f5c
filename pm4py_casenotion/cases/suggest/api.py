"""Public functions that rank and apply case ids held in existing columns."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.correlation.columns import encode_columns, find_first_indices
from pm4py_casenotion.cases.correlation.cutting import label_cases
from pm4py_casenotion.cases.correlation.notions import EncodedLog, Notion
from pm4py_casenotion.cases.correlation.tables import combine_tables
from pm4py_casenotion.cases.estimation import ESTIMATION_COLUMNS
from pm4py_casenotion.cases.suggest.ranking import (
    UNLIKELY,
    build_ranking_row,
    format_conclusion,
    parse_notion,
)
from pm4py_casenotion.cases.suggest.search import encode_groups, rank_candidates
from pm4py_casenotion.core.columns import resolve_column
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count
from pm4py_casenotion.core.label_encoding import decode_labels, encode_labels
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options, validate_option_names
from pm4py_casenotion.core.sorting import gather_codes
from pm4py_casenotion.events.loading import LOG_OPTIONS, load_events
from pm4py_casenotion.events.output import build_log_with_columns
from pm4py_casenotion.events.output_log import OutputLog
from pm4py_casenotion.events.placeholders import mask_null_literals
from pm4py_casenotion.events.table import NO_CASE, Events

READING_OPTIONS = {
    name: option for name, option in LOG_OPTIONS.items() if name not in ("user_key", "case_id_key")
}


@validate_call_options
def suggest_case_id(
    log: Log,
    *,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    pairs: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Rank the columns, column pairs and chains of references of ``log`` as the case id.

    A good id forms groups whose activities have a regular ``order`` and distinct ``starts`` and
    ``ends``. Column names are ignored. The table lists the best ``candidate`` first, with its
    ``score`` from 0 to 1, a ``verdict`` (likely, possible or unlikely), its number of ``cases``
    and the ``evidence``. A warning is issued if all candidates are unlikely.

    :param log: a pandas or Polars frame, an EventLog, an EventStream or a file path.
    :param activity_key: the activity column; detected by name by default.
    :param timestamp_key: the timestamp column; detected by name by default.
    :param pairs: whether to score pairs of columns too.
    :param options: the options for reading files and timestamps, such as ``dayfirst``.

    >>> from pm4py_casenotion import sample_log
    >>> suggest_case_id(sample_log("clicks").rename(columns={"true_case": "x7"}))["candidate"][0]
    'x7'
    """
    options |= {"activity_key": activity_key, "timestamp_key": timestamp_key}
    ranking = rank_columns(load_single_stream(log, options, "suggest_case_id"), pairs)
    if ranking["verdict"].iloc[0] == UNLIKELY:
        warn(format_conclusion(ranking))
    return ranking


@validate_call_options
def insert_case_id(
    log: Log,
    columns: str | Sequence[str] | pd.Series,
    *,
    activity_key: str | None = None,
    timestamp_key: str | None = None,
    **options: Any,
) -> Log:
    """Use ``columns`` as the case id of ``log``, and return a log of the same type.

    Writes ``case:concept:name`` (several values are joined by ``#``), ``concept:name`` and
    ``time:timestamp``. An existing case id is kept as ``casenotion:original_case``.

    :param columns: a column name, a list of names, or a row of ``suggest_case_id``'s table.

    The other options are those of ``suggest_case_id``.

    >>> from pm4py_casenotion import sample_log
    >>> insert_case_id(sample_log("clicks"), ["os", "true_case"])["case:concept:name"].iloc[-1][:4]
    'iOS#'
    """
    options |= {"activity_key": activity_key, "timestamp_key": timestamp_key}
    if isinstance(columns, pd.DataFrame):
        raise CaseNotionError(
            "columns must be one row of the ranking, such as ranking.iloc[0], got a DataFrame."
        )
    if isinstance(columns, pd.Series) and "paired_with" in columns.index:
        notion = parse_notion(columns)
    else:
        notion = Notion(list(columns) if pd.api.types.is_list_like(columns) else [columns])
    events = load_single_stream(log, options, "insert_case_id", notion.columns)
    return assign_case_id(events, notion).convert_like(log)


def load_single_stream(
    log: Log, options: Mapping[str, Any], verb: str, id_columns: Sequence[Any] = ()
) -> Events:
    """Load ``log`` as one stream in time order, without detecting user or case columns.

    :param verb: the name of the caller, for error messages.
    :param id_columns: the columns to read from a file as text.
    """
    validate_option_names(options, READING_OPTIONS, verb, also=["pairs"])
    log, options = combine_tables(log, options)
    return load_events(log, "log", id_columns, **options)


def rank_columns(events: Events, pairs: bool) -> pd.DataFrame:
    """Return the ranking of all columns of ``events`` except the activity and the timestamp."""
    key_columns = (events.keys.activity, events.keys.timestamp)
    columns = encode_columns(events, [name for name in events.source if name not in key_columns])
    if not columns:
        raise CaseNotionError(
            f"The log has no column other than the activity {key_columns[0]!r} and the timestamp "
            f"{key_columns[1]!r}. Use segment to find the cases."
        )
    log = EncodedLog(columns, events.activity, events.time)
    return pd.DataFrame(
        build_ranking_row(candidate, encode_groups(log, candidate.notion), events.time)
        for candidate in rank_candidates(log, pairs)
    )


def assign_case_id(events: Events, notion: Notion) -> OutputLog:
    """Return the log of ``events`` with the key or the chain ``notion`` as its case id."""
    names = [resolve_column(events.source.columns, name, "columns") for name in notion.columns]
    if not names:
        raise CaseNotionError("columns must name at least one column, got none.")
    # The marks of an earlier ``segment`` do not describe the new cases.
    stale_columns = [name for name in ESTIMATION_COLUMNS if name not in names]
    events = replace(events, source=events.source.drop(columns=stale_columns, errors="ignore"))
    if notion.number_ranges:
        values = _follow_chain(events, notion)
    else:
        columns = [mask_null_literals(events.source[name]) for name in names]
        values = columns[0] if len(names) == 1 else _join_columns(columns)
    case_codes, case_ids = encode_labels(values, NO_CASE)
    if NO_CASE in case_ids:
        if len(case_ids) == 1:
            raise CaseNotionError(f"No event has a value in {' and '.join(map(repr, names))}.")
        missing_count = int((case_codes == case_ids.get_loc(NO_CASE)).sum())
        warn(
            f"The case id is empty in {format_count(missing_count, 'event')}. "
            f"They are kept under {NO_CASE!r}."
        )
    regrouped = events.regroup_streams(gather_codes(case_codes, events.order), case_ids)
    keys = replace(events.keys, stream=values.name if len(names) == 1 else None)
    return build_log_with_columns(replace(regrouped, keys=keys), {})


def _follow_chain(events: Events, notion: Notion) -> pd.Series:
    """Return the first document of the case of each row of ``events.source``."""
    log = EncodedLog(encode_columns(events, notion.columns), events.activity, events.time)
    grouping, row_codes = log.group_events(notion), np.full(len(events.source), -1)
    group = pd.factorize(np.where(grouping.group < 0, np.nan, grouping.group))[0]
    row_codes[events.order] = group
    case_ids = label_cases(events, grouping, find_first_indices(group), needs_time=False)
    return pd.Series(decode_labels(case_ids, row_codes))


def _join_columns(columns: Sequence[pd.Series]) -> pd.Series:
    """Join ``columns`` with "#", escaped so that ("a#", "b") differs from ("a", "#b")."""
    parts = []
    for column in columns:
        codes, labels = encode_labels(column)
        escaped_labels = labels.str.replace(r"([\\#])", r"\\\1", regex=True)
        parts.append(pd.Series(decode_labels(escaped_labels, codes)))
    return functools.reduce(lambda joined, part: joined + "#" + part, parts)
