"""The model that ``discover_case_notion`` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.cases.summary import MAX_GROUP_COUNT, WHOLE_LOG
from pm4py_casenotion.cases.uncertain_cuts import EXCERPT_COLUMN
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_count, format_items, format_suggestion
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.serialization.codec import register_record

if TYPE_CHECKING:
    from pm4py_casenotion.plotting.cases import CasePlots

WORK_SESSIONS = "are_work_sessions"
"""The key of ``learned`` that is true if the cuts yield work sessions and not business cases."""
CONFIDENCE_SCALE = "confidence_scale"
"""The key of ``learned`` for a factor on every confidence."""


@register_record("cases.model")
@dataclass(frozen=True, eq=False, repr=False)
class CaseNotion:
    """A fitted segmenter, with statistics of the cases in its training log.

    Pass it to ``segment`` with any log. Print it for a summary.
    """

    variant: str
    options: dict[str, Any]
    """The variant options. A graph or a log among them is recorded by its type name."""
    random_state: int
    log_options: dict[str, Any]
    """The ``*_key`` options and ``timezone``. They also apply to later logs."""
    learned: dict[str, Any]
    """The result of the variant's ``learn`` function."""
    activity_key: str
    stream_key: str | None
    """The column whose streams were cut; None if the whole log was one stream."""
    stream_count: int
    sizes: pd.DataFrame
    """Case counts, lengths and durations for each group; see ``summarize_cases``."""
    frequency_table: pd.DataFrame
    """The most frequent activities, variants and reasons for each group."""
    excerpts: pd.DataFrame
    """The events around the least certain cuts; see ``select_uncertain_cuts``."""
    remarks: list[str] = field(default_factory=list)
    """Sentences on the summarized log, which unlike ``learned`` do not apply to later logs."""

    @validate_call_options
    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Return the count, length and duration of cases, and their top start, end and variant.

        :param by: a column, such as the operating system, to group by.
        """
        table = self._select_groups(self.sizes, by).set_index("value")
        frequencies = self._select_groups(self.frequency_table, by)
        columns = {"first": "first_activity", "last": "last_activity", "variant": "top_variant"}
        for kind, column in columns.items():
            top = frequencies[frequencies["kind"] == kind].groupby("value").first()
            table = table.assign(**{column: top["label"], f"{column}_share": top["share"]})
        return table.rename_axis(by)

    @validate_call_options
    def start_activities(self, by: str | None = None) -> pd.DataFrame:
        """Return the ten most frequent start activities, overall or grouped by column ``by``."""
        return self._select_frequencies("first", "activity", by)

    @validate_call_options
    def end_activities(self, by: str | None = None) -> pd.DataFrame:
        """Return the ten most frequent end activities, overall or grouped by column ``by``."""
        return self._select_frequencies("last", "activity", by)

    @validate_call_options
    def top_variants(self, by: str | None = None) -> pd.DataFrame:
        """Return the ten most frequent activity sequences, overall or grouped by column ``by``."""
        return self._select_frequencies("variant", "variant", by)

    @validate_call_options
    def reasons(self, by: str | None = None) -> pd.DataFrame:
        """Return the ten most frequent reasons for cuts, overall or grouped by column ``by``."""
        return self._select_frequencies("reason", "reason", by)

    @validate_call_options
    def uncertain_cuts(self, count: Annotated[int, Ge(0)] = 20) -> pd.DataFrame:
        """Return the ``count`` least certain cuts (at most 50), with five events on each side.

        Correct the column ``case:concept:name`` and pass the table back as ``examples=``.
        """
        return self.excerpts[self.excerpts[EXCERPT_COLUMN] <= count].copy()

    @property
    def candidates(self) -> pd.DataFrame:
        """The rival case notions, most probable first.

        The index holds the labels for ``segment(log, model, candidate=label)``. The columns are
        ``probability``, ``cases``, ``median_length``, ``median_duration`` and ``description``.
        """
        if "candidates" in self.learned:
            return self.learned["candidates"].copy()
        total = self.summary().iloc[0]
        row = {
            "probability": 1.0,
            "cases": total["cases"],
            # Format 1 stores only the mean.
            "median_length": total.get("median_length", total["mean_length"]),
            "median_duration": total["median_duration"],
            "description": f"the cases of the variant {self.variant!r}",
        }
        return pd.DataFrame([row], index=pd.Index([self.variant], name="candidate"))

    @property
    def evidence(self) -> pd.DataFrame:
        """The strength of each kind of evidence. Only the variant ``auto`` provides it."""
        return self._get_learned_table("evidence", "auto")

    @property
    def embeddings(self) -> pd.DataFrame:
        """A vector for each activity and the end marker. Only ``word2vec`` provides them."""
        return self._get_learned_table("embeddings", "word2vec")

    @property
    def notes(self) -> list[str]:
        """The segmenter's remarks on its result, as sentences."""
        return [*self.learned.get("notes", ()), *self.remarks]

    @property
    def plot(self) -> CasePlots:
        """The plotting methods, as in ``model.plot.gaps(log)``."""
        from pm4py_casenotion.plotting.cases import CasePlots

        return CasePlots(self)

    def __repr__(self) -> str:
        total = self.summary().iloc[0]
        streams = (
            "the whole log as one stream"
            if self.stream_key is None
            else f"{format_count(self.stream_count, 'stream')} by {self.stream_key!r}"
        )
        if self.variant == "correlation":
            streams = "correlated across users"
        count = format_count(total["cases"], "case")
        if self.learned.get(WORK_SESSIONS):
            count = f"{format_count(total['cases'], 'work session')}, not business cases,"
        variants = map(_abbreviate_variant, _format_top_rows(self.top_variants()))
        lines = [
            f"{count} from {format_count(total['events'], 'event')} "
            f"({streams}; variant {self.variant!r})",
            *self.notes,
            f"Mean length: {total['mean_length']:.1f} events. "
            f"Median duration: {format_duration(total['median_duration'].total_seconds())}.",
            f"Usual first activity: {', '.join(_format_top_rows(self.start_activities()))}",
            f"Usual last activity: {', '.join(_format_top_rows(self.end_activities()))}",
            f"Why cases begin: {'; '.join(_format_top_rows(self.reasons()))}",
            f"Commonest of {format_count(total['variants'], 'variant')}:",
            *(f"  {variant}" for variant in variants),
        ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        tables = {
            "Candidates": self.candidates,
            "Evidence": self.learned.get("evidence", pd.DataFrame()),
            "Top variants": self.top_variants(),
        }
        return render_notebook_html(repr(self), tables)

    def _get_learned_table(self, name: str, variant: str) -> pd.DataFrame:
        if name not in self.learned:
            raise AttributeError(
                f"A {self.variant!r} model has no {name}; use variant={variant!r}."
            )
        return self.learned[name]

    def _select_frequencies(self, kind: str, label_column: str, by: str | None) -> pd.DataFrame:
        rows = self._select_groups(self.frequency_table, by)
        rows = (
            rows[rows["kind"] == kind].drop(columns="kind").rename(columns={"label": label_column})
        )
        rows = rows.drop(columns="value") if by is None else rows.rename(columns={"value": by})
        return rows.reset_index(drop=True)

    def _select_groups(self, table: pd.DataFrame, by: str | None) -> pd.DataFrame:
        attributes = [name for name in self.sizes["attribute"].unique() if name != WHOLE_LOG]
        if by is not None and by not in attributes:
            raise CaseNotionError(
                f"The model has no summary for by={by!r}.{format_suggestion(by, attributes)} "
                f"It stores one for each column with at most {MAX_GROUP_COUNT} values "
                f"({format_items(attributes) or 'none in this log'}). "
                f"For another column, pass summary_by=[{by!r}] to discover_case_notion."
            )
        return table[table["attribute"] == (by or WHOLE_LOG)].drop(columns="attribute")


def _format_top_rows(frequencies: pd.DataFrame) -> list[str]:
    """Format the first three rows of ``frequencies`` as "label (share)"."""
    return [f"{row[0]} ({row[-1]:.0%})" for row in frequencies.head(3).itertuples(index=False)]


def _abbreviate_variant(text: str) -> str:
    return text if len(text) < 90 else f"{text[:60]} … {text[-25:]}"
