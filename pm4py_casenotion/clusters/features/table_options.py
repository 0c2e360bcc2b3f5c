"""The options that determine the rows and columns of the object table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class TableOptions:
    """The feature extraction options of ``discover_clusters``, which documents each field."""

    object_key: str | None = None
    attributes: Sequence[str] | None = None
    related_keys: Sequence[str] | None = None
    role_key: str | None = None
    shares: bool = True
    placeholders: Sequence[str] | None = None
    system_accounts: Sequence[str] | None = None
    period: Any = None
    complete_cases: bool = False
    start_activities: Sequence[str] = ()
    end_activities: Sequence[str] = ()
    pseudonym_key: str | None = None
    readable_keys: Sequence[str] | None = None
    is_table: bool | None = None
    count_columns: Sequence[str] | None = None
    kinds: Mapping[str, str] | None = None


TABLE_OPTION_NAMES = tuple(field.name for field in fields(TableOptions))
