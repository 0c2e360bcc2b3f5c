"""Loading of the labeled cases in the option ``examples``."""

from typing import Any

from pm4py_casenotion.cases.auto.labels.examples import EXCERPT_COLUMN
from pm4py_casenotion.core.columns import CASE
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.loading import load_events, load_frame
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.io.dataframes import to_dataframe
from pm4py_casenotion.timestamps.parsing import get_timezone_name


def load_example_events(examples: Log, events: Events) -> Events:
    """Load ``examples`` as streams of consecutive cases, with the column keys of ``events``."""
    # Spreadsheets drop the time zone, and a few dates may not determine the day-month order.
    time_options: dict[str, Any] = {
        "timezone": get_timezone_name(events.timestamps),
        "dayfirst": events.time_options.get("dayfirst"),
    }
    id_columns = [key for key in (events.keys.activity, events.keys.stream) if key]
    try:
        frame = to_dataframe(load_frame(examples, time_options, id_columns)[0])
        keys = {"activity_key": events.keys.activity, "timestamp_key": events.keys.timestamp}
        if EXCERPT_COLUMN in frame:
            keys["user_key"] = EXCERPT_COLUMN
        elif events.keys.stream not in (CASE, events.keys.case_id):
            keys["user_key"] = str(events.keys.stream)
        key_options: dict[str, Any] = {option: key for option, key in keys.items() if key in frame}
        example_events = load_events(frame, "user", **time_options, **key_options)
        case_column = example_events.keys.case_id
        if case_column is None or frame[case_column].isna().all():
            raise CaseNotionError(
                f"They need their correct cases in a column {CASE!r}, got the columns "
                f"{format_items(frame.columns, 30)}."
            )
    except CaseNotionError as error:
        raise CaseNotionError(f"The examples cannot be used. {error}") from None
    return example_events
