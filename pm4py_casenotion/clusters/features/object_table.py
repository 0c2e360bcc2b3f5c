"""The object by attribute table and the metadata of its columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_suggestion
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.serialization.codec import register_record

type Measure = Literal["events", "count", "time", "mix", "share", "hours", "number"]

REPRESENTATIVE, CUMULATIVE, MARGINAL = "representative", "cumulative", "marginal"
SHARE_MEASURES = ("mix", "share", "hours")
"""The measures whose values are proportions."""
OTHER_LABEL = "(other)"
NO_CLUSTER = -1
_MAX_SUGGESTION_CANDIDATES = 5000


class Attribute(NamedTuple):
    """The metadata of one column of the object table."""

    name: str
    kind: str
    measure: Measure
    """``mix`` is the share of an activity or role, ``share`` that of another column's value, and
    ``hours`` that of days with night or weekend work. ``time`` is in seconds."""
    weight: float
    """The factor on the scaled values. An attribute of weight 0 is only used in descriptions."""
    source: str = ""
    """The name of the input column."""
    label: str = ""
    """The value that a share counts."""


type AttributeColumn = tuple[Attribute, FloatArray]


def build_attribute_frame(attributes: Iterable[Attribute]) -> pd.DataFrame:
    """Return ``attributes`` as a DataFrame indexed by attribute name."""
    frame = pd.DataFrame(list(attributes), columns=list(Attribute._fields))
    return frame.astype({"weight": float}).set_index("name").rename_axis("attribute")


@register_record("clusters.daily_values")
@dataclass(frozen=True, eq=False, repr=False)
class DailyValues:
    """Attribute values with one row per object and active day, without the dates."""

    values: pd.DataFrame
    day_counts: pd.Series
    """The number of consecutive rows of each object, indexed by name."""

    def get_rows(self, names: pd.Index) -> tuple[IntArray, IntArray]:
        """Return the rows of the objects ``names``, and each row's index into ``names``."""
        indices = self.day_counts.index.get_indexer(names)
        counts, ends = self.day_counts.to_numpy()[indices], self.day_counts.to_numpy().cumsum()
        owners = np.repeat(np.arange(len(names)), counts)
        return (ends[indices] - counts.cumsum())[owners] + np.arange(len(owners)), owners


@register_record("clusters.objects")
@dataclass(frozen=True, eq=False, repr=False)
class ObjectTable:
    """Unscaled attribute values, one row per object, with the metadata of each attribute."""

    values: pd.DataFrame
    attributes: pd.DataFrame
    noun: str
    """The object type as it appears in sentences: resource, vendor, case."""
    is_sampled: bool
    """Whether an object's events are a sample of its behavior: true for users, false for cases."""
    extraction_options: dict[str, Any]
    """The options that build the same columns from other data."""
    notes: list[str]
    daily_values: DailyValues | None = None
    """None unless the objects are sampled from a log."""
    system_accounts: list[str] = field(default_factory=list)

    @property
    def is_system_account(self) -> BoolArray:
        """The mask of system accounts; all false if there is no other object to compare with."""
        is_match = self.values.index.isin(self.system_accounts)
        return is_match & ~is_match.all()

    @property
    def is_informational(self) -> pd.Series:
        """The mask of numbers and times that are listed, but neither clustered on nor tested."""
        attributes = self.attributes
        return attributes["measure"].isin(["number", "time"]) & (attributes["weight"] == 0)

    def get_attribute_names(self, *measures: str) -> list[str]:
        """Return the names of the attributes whose measure is one of ``measures``."""
        return list(self.attributes.index[self.attributes["measure"].isin(measures)])

    @property
    def event_counts(self) -> FloatArray | None:
        """The sample size behind each object's shares and means; None unless ``is_sampled``."""
        if not self.is_sampled:
            return None
        return np.maximum(
            self.values[self.get_attribute_names("events")[0]].to_numpy(dtype=float), 1
        )

    def resolve_name(self, name: Any) -> Any:
        """Return the index label for ``name``. A log's ids are text, so 12 resolves to "12"."""
        names = self.values.index
        if not pd.api.types.is_scalar(name):
            raise CaseNotionError(f"name must identify one {self.noun}, got {type(name).__name__}.")
        for candidate in (name, to_label(name)):
            if candidate in names:
                return candidate
        suggestion = format_suggestion(name, names[:_MAX_SUGGESTION_CANDIDATES])
        raise CaseNotionError(f"The model has no {self.noun} {name!r}.{suggestion}")

    def select_rows(self, rows: BoolArray | IntArray) -> ObjectTable:
        """Return the objects that the mask or the indices ``rows`` select, without notes."""
        return replace(self, values=self.values.iloc[rows], notes=[])
