"""The elements of a report section: tables, cells and plots."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.plotting.drawing.plot import Figure, Plot
from pm4py_casenotion.plotting.drawing.style import format_short_percent

MAX_ROW_COUNT = 200
_PRINTED_ROW_COUNT = 15
_MAX_CELL_LENGTH = 600
_DEFAULT_DECIMALS = 2
_UNIT_NAMES = {"d": "day", "h": "hour", "min": "minute", "s": "second"}
_MIN_PRECISE_SHARE = 0.0005


class Cell(NamedTuple):
    """A table cell. `number`, if set, is the sort key."""

    text: str
    number: float | None = None


@dataclass(frozen=True)
class Table:
    """A sortable table that shows the first `len(rows)` of `total_row_count` rows."""

    title: str
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    total_row_count: int
    is_narrow: bool
    printed_row_count: int

    def is_numeric(self, column_index: int) -> bool:
        """Return whether the column at `column_index` holds numbers and is right-aligned."""
        return any(row[column_index].number is not None for row in self.rows)


type Element = Plot | Table | str


@dataclass(frozen=True)
class Finding:
    """A candidate for the first page, which shows the seven with the highest `priority`."""

    text: str
    priority: float
    depends_on_cases: bool


@dataclass
class Section:
    """A section of the report. All text is escaped when the page is rendered.

    :param title: the heading.
    :param introduction: one or two sentences on what the section shows.
    :param findings: the sentences that open the section, as `Report.findings` returns them.
    :param depends_on_cases: whether the results change with the cases. If those are estimated,
        the section and its key findings are marked.
    """

    title: str
    introduction: str = ""
    findings: list[str] = field(default_factory=list)
    _: KW_ONLY
    depends_on_cases: bool = False
    key_findings: list[Finding] = field(default_factory=list, init=False)
    elements: list[Element] = field(default_factory=list, init=False)
    method_notes: list[str] = field(default_factory=list, init=False)

    def add_finding(
        self, text: str, priority: float = 50, *, depends_on_cases: bool | None = None
    ) -> None:
        """Append `text` to `findings`, and offer it for the first page.

        :param text: one sentence for a reader who is no analyst.
        :param priority: from 0 to 100. Built-in sections use 80 or more for the answer to a `goal`,
            60 to 80 for violations and faults in the data, and less for descriptions.
        :param depends_on_cases: by default as the section.
        """
        if depends_on_cases is None:
            depends_on_cases = self.depends_on_cases
        self.findings.append(text)
        self.key_findings.append(Finding(text, float(priority), depends_on_cases))

    def add_text(self, text: str) -> None:
        """Append the paragraph `text`."""
        self.elements.append(str(text))

    def add_method_note(self, text: str) -> None:
        """Append `text`, such as a statistic or an instruction, to the report's method notes."""
        self.method_notes.append(str(text))

    def add_figure(self, title: str, figure: Figure, caption: str = "") -> None:
        """Append the matplotlib `figure`."""
        self.elements.append(Plot(figure, title, caption))

    def add_plot(self, create_plot: Callable[..., Plot], *arguments: Any, **options: Any) -> None:
        """Append the result of `create_plot`, or a method note if it raises `CaseNotionError`."""
        try:
            self.elements.append(create_plot(*arguments, **options))
        except CaseNotionError as error:
            self.add_method_note(f"A figure is omitted. {error}")

    def add_table(
        self,
        title: str,
        frame: pd.DataFrame,
        columns: Mapping[Any, str] | None = None,
        caption: str = "",
        total_row_count: int | None = None,
        *,
        is_narrow: bool = False,
        printed_row_count: int = _PRINTED_ROW_COUNT,
    ) -> None:
        """Append a table of `frame`, unless it is empty.

        :param columns: the heading of each column to show; by default all, under their names.
            A heading with the suffix % formats its column as percentages.
        :param total_row_count: the row count to report if `frame` is already truncated.
        :param is_narrow: whether the table takes half the width, beside the next narrow element.
        :param printed_row_count: the number of rows on paper. More rows scroll on a screen.
        """
        if frame.empty:
            return
        head = frame.head(MAX_ROW_COUNT)
        if columns is None:
            # The trailing space prevents a name that ends in % from selecting the percent format.
            columns = {name: f"{name} " for name in frame}
        visible_columns = {
            name: heading
            for name, heading in columns.items()
            if name in head and head[name].notna().any()
        }
        cells = [
            _format_column(head[name], heading.endswith("%"))
            for name, heading in visible_columns.items()
        ]
        headings = [heading.removesuffix("%") for heading in visible_columns.values()]
        rows = [list(row) for row in zip(*cells, strict=True)]
        self.elements.append(
            Table(
                title,
                caption,
                headings,
                rows,
                total_row_count or len(frame),
                is_narrow,
                printed_row_count,
            )
        )


def spell_out_units(text: str) -> str:
    """Return `text`, which ends in a result of `format_duration`, with the unit as a word.

    >>> spell_out_units("at most 21 d"), spell_out_units("1 h")
    ('at most 21 days', '1 hour')
    """
    head, _, unit = text.rpartition(" ")
    if unit not in _UNIT_NAMES:
        return text
    return f"{head} {_UNIT_NAMES[unit]}{'s' * (head.rpartition(' ')[2] != '1')}"


def format_amount_headings(amount_columns: Mapping[str, str], heading: str) -> dict[str, str]:
    """Return a table heading for the amount column of each currency."""
    return {column: f"{heading} {currency} " for currency, column in amount_columns.items()}


def _format_column(values: pd.Series, is_share: bool) -> list[Cell]:
    decimals = _select_decimals(values) if values.dtype.kind == "f" else _DEFAULT_DECIMALS
    return [_format_cell(value, is_share, decimals) for value in values]


def _select_decimals(values: pd.Series) -> int:
    """Return the number of decimals for the float column `values`: fewer for larger values."""
    magnitudes = values.dropna().abs()
    maximum = magnitudes[magnitudes < float("inf")].max()
    if maximum >= 1000 or (magnitudes % 1 == 0).all():
        return 0
    if maximum >= 10 or magnitudes.equals(magnitudes.round(1)):
        return 1
    return _DEFAULT_DECIMALS


def _format_share(share: float) -> str:
    return f"{share:.1%}" if _MIN_PRECISE_SHARE <= abs(share) < 0.1 else format_short_percent(share)


def _format_cell(value: Any, is_share: bool, decimals: int) -> Cell:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return Cell("")
    if pd.api.types.is_bool(value):
        return Cell("yes" if value else "no")
    if isinstance(value, datetime):
        return Cell(f"{value:%Y-%m-%d\u00a0%H:%M}")
    if isinstance(value, pd.Timedelta):
        return Cell(format_duration(value.total_seconds()), value.total_seconds())
    if isinstance(value, numbers.Real):
        number = float(value)
        decimals = 0 if isinstance(value, numbers.Integral) else decimals
        return Cell(_format_share(number) if is_share else f"{number:z,.{decimals}f}", number)
    text = to_label(value)
    return Cell(text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}…")
