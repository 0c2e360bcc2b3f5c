"""The input of every report section."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.clusters.decomposition import Decomposition
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.journeys.analysis.bootstrap import Bootstrap
from pm4py_casenotion.journeys.analysis.comparison import Comparison
from pm4py_casenotion.pseudonymization.pseudonymizer import Pseudonymizer
from pm4py_casenotion.report.data_quality import DataQuality
from pm4py_casenotion.report.parties import PartyTotals


@dataclass(eq=False, repr=False)
class ReportContext:
    """The log of a report and the results of its analyses. Sections must not modify it.

    Plugins can rely on `log`, `events`, `models`, `goal`, `has_estimated_cases` and
    `pseudonymize_table`. The other attributes serve the built-in sections.
    """

    models: dict[str, Any] = field(default_factory=dict)
    """The model of each analysis that ran, by analysis name."""
    log: pd.DataFrame | None = None
    """The log, pseudonymized and with any discovered cases. None in a report on models."""
    goal: list[str] = field(default_factory=list)
    """The activities that mean success, as they are named in `log`."""
    has_estimated_cases: bool = False
    """Whether any case was discovered and not recorded."""
    log_options: dict[str, Any] = field(default_factory=dict)
    """The options that load `log` with the report's cases."""
    omission_reasons: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    cases: Cases | None = None
    """The discovered cases, or else the log's existing cases."""
    pseudonymizer: Pseudonymizer | None = None
    data_quality: DataQuality | None = None
    party_totals: PartyTotals | None = None
    vendor_clusters: Clusters | None = None
    group_key: str | None = None
    """The column that `by` names in the segment options."""
    decomposition: Decomposition | None = None
    bootstrap: Bootstrap | None = None
    comparison: Comparison | None = None

    @cached_property
    def events(self) -> Events | None:
        """The events of `log`, with one stream per case if it has cases."""
        if self.log is None:
            return None
        has_cases = "case_id_key" in self.log_options
        return load_events(self.log, "case" if has_cases else "stream", **self.log_options)

    def pseudonymize_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table`, from the audit or another source of real names, ready to be shown."""
        return self.pseudonymizer.pseudonymize_table(table) if self.pseudonymizer else table
