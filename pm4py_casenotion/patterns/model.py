"""The model that ``discover_patterns`` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from pm4py_casenotion.core.columns import merge_stored_options
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.label_encoding import to_label
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.events.activity_validation import validate_activity_overlap
from pm4py_casenotion.events.table import Events
from pm4py_casenotion.patterns import nets
from pm4py_casenotion.patterns.factor_analysis.normalization import RawCounts, Residuals
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import FlexibleMotif
from pm4py_casenotion.patterns.preprocessing.motifs import AnyMotif, get_actions, parse_motif
from pm4py_casenotion.patterns.preprocessing.pipeline import (
    EXISTING_CASES,
    Preparation,
    load_user_events,
)
from pm4py_casenotion.patterns.preprocessing.sessions import Sessions
from pm4py_casenotion.patterns.scoring.motif_usage import list_matching_sessions
from pm4py_casenotion.patterns.scoring.outcomes import OUTCOME_COLUMNS, correlate_outcomes
from pm4py_casenotion.patterns.scoring.user_scores import (
    Period,
    assign_groups,
    classify_scores,
    score_users,
)
from pm4py_casenotion.patterns.summary import SummaryData, format_findings, format_summary
from pm4py_casenotion.serialization.codec import register_record

if TYPE_CHECKING:
    import networkx as nx

    from pm4py_casenotion.plotting.patterns import PatternPlots

_MAX_NOTEBOOK_ROW_COUNT = 30


@register_record("patterns.model")
@dataclass(frozen=True, eq=False, repr=False)
class Patterns:
    """Behaviour patterns and user scores. Print the model for a summary.

    Pattern ids are P1, P2 and so on, by descending explained variance. If no pattern is found,
    the tables contain none and ``notes`` gives the reason.
    """

    variant: str
    options: dict[str, Any]
    """The mining options that were used."""
    random_state: int
    log_options: dict[str, Any]
    """The ``*_key`` options that were set. They also apply to later logs."""
    preparation: Preparation
    markers: tuple[str, str]
    """The names of the session start and end markers in motif labels."""
    users: pd.DataFrame
    """Each user's count of ``events``, ``sessions`` and ``motifs``, and main ``group`` if any."""
    window: int
    window_table: pd.DataFrame
    """By window size: the number of ``motifs``, how many are ``unique``, and their ``ratio``."""
    motif_curve: pd.DataFrame
    """By number of motifs tried: the ``patterns`` found and their ``explained_variance``."""
    motif_counts: pd.DataFrame
    """User-by-motif counts of the candidate motifs, most frequent first, then flexible ones."""
    loadings: pd.DataFrame
    """Motif-by-pattern loadings of the retained motifs."""
    scores: pd.DataFrame
    """User-by-pattern scores, centered near 0 with a standard deviation near 1."""
    patterns: pd.DataFrame
    """The name, strength, stability and prevalence of each pattern."""
    class_limits: pd.Series
    """A score is high above its pattern's limit, and low below the negated limit."""
    trend: pd.DataFrame
    """By period, the fraction of sessions with each pattern, for high users and the others."""
    measure: RawCounts | Residuals | None
    """The normalization of motif counts, or None if there is no pattern."""
    weights: pd.DataFrame
    """The matrix that maps normalized counts to scores."""
    notes: list[str]
    outcomes: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=OUTCOME_COLUMNS))
    """The result of ``relate`` for ``outcome_key``."""
    n_motifs: int = 0
    """The selected row of ``motif_curve``."""
    eigenvalues: list[float] = field(default_factory=list)
    objective: float | None = None
    """The ``paper`` variant's maximum-likelihood discrepancy, as defined by R's ``factanal``."""
    chance_ratio: float | None = None
    """The eigenvalue threshold of the permutation test, or None if there was no test."""
    flexible_motifs: list[FlexibleMotif] = field(default_factory=list)
    """The columns of ``motif_counts`` that have gaps or no fixed order."""
    members: pd.DataFrame | None = None
    """The motif-by-pattern mask of each pattern's motifs; None in a model of format 1."""

    @property
    def names(self) -> pd.Series:
        """The name of each pattern, derived from its motifs."""
        return self.patterns["name"]

    @property
    def explained_variance(self) -> pd.Series:
        """The fraction of the retained motifs' variance that each pattern explains."""
        return self.patterns["explained_variance"]

    @property
    def stability(self) -> pd.Series:
        """The mean congruence, from 0 to 1, of each pattern with refits on half of the users."""
        return self.patterns["stability"]

    @property
    def classes(self) -> pd.DataFrame:
        """User-by-pattern classes: low, medium or high."""
        return self.classify(self.scores)

    @property
    def groups(self) -> pd.DataFrame:
        """Each user's strongest high ``pattern``, and their ``group``, such as "P1 + P3"."""
        return assign_groups(self.scores, self.class_limits)

    def classify(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Classify ``scores``, a result of ``score``, as low, medium or high."""
        if not (
            isinstance(scores, pd.DataFrame)
            and scores.columns.isin(self.class_limits.index).all()
            and all(dtype.kind in "iuf" for dtype in scores.dtypes)
        ):
            raise CaseNotionError(
                "scores must be a DataFrame with numeric columns among "
                f"{self.class_limits.index.tolist()}. For a log, call "
                "model.classify(model.score(log))."
            )
        return classify_scores(scores, self.class_limits[scores.columns])

    def motifs(self, pattern: str) -> pd.DataFrame:
        """Return the ``loading``, ``count`` and ``users`` of the motifs of ``pattern``."""
        loadings = self.loadings[self._resolve_pattern_id(pattern)]
        is_member = None if self.members is None else self.members[loadings.name].to_numpy()
        loadings = loadings.iloc[nets.rank_member_motifs(loadings.to_numpy(), is_member)]
        counts = self.motif_counts[loadings.index]
        return pd.DataFrame(
            {"loading": loadings, "count": counts.sum(), "users": (counts > 0).sum()}
        )

    def causal_net(self, pattern: str) -> nx.DiGraph:
        """Return the motifs of ``pattern`` as one graph of actions.

        An edge has the maximum ``loading`` and ``count`` of the motifs that contain it. A node has
        the flags ``marker``, ``start`` (of a motif) and ``end``.
        """
        table = self.motifs(pattern)
        motifs = self._parse_motifs(table.index)
        net = nets.build_causal_net(
            motifs, table["loading"].tolist(), table["count"].tolist(), self.markers
        )
        net.name = self.names[self._resolve_pattern_id(pattern)]
        return net

    def petri_net(self, pattern: str) -> tuple[Any, Any, Any]:
        """Return ``pattern`` as a pm4py Petri net with its initial and final markings."""
        return nets.build_petri_net(self.causal_net(pattern), self._resolve_pattern_id(pattern))

    @validate_call_options
    def score(self, log: Log, *, by: Period | None = None, **options: Any) -> pd.DataFrame:
        """Score the users of ``log`` on the scale of ``scores``.

        :param by: day, week or month, for one row per user and period with activity.
        :param options: options for reading the log, such as ``user_key``.
        """
        return score_users(
            load_log_for_model(self, log, options)[1], self.measure, self.weights, by
        )

    @validate_call_options
    def sessions(self, log: Log, motif: Any, *, user: Any = None, **options: Any) -> pd.DataFrame:
        """List the sessions of ``log`` that contain ``motif``. The model stores no events.

        :param motif: a motif's label or steps, or a pattern for all of its motifs.
        :param user: restrict the result to this user.
        :param options: options for reading the log, such as ``user_key``.
        """
        if not isinstance(motif, str | tuple | list) or pd.api.types.is_list_like(user):
            raise CaseNotionError(
                "sessions(log, motif, user=...) takes one motif or pattern and one user, got "
                f"motif of type {type(motif).__name__} and user of type {type(user).__name__}."
            )
        sessions = load_log_for_model(self, log, options)[1]
        # A pattern may be named after a flexible motif, whose label then denotes the motif.
        pattern_keys = {*self.names.index, *self.names} - {*map(str, self.flexible_motifs)}
        is_pattern = isinstance(motif, str) and motif in pattern_keys
        motifs = self._parse_motifs(self.motifs(str(motif)).index if is_pattern else [motif])
        unknown_actions = get_actions(motifs[0]) - {*sessions.activities}
        if not is_pattern and (
            not motifs[0] or (unknown_actions and str(motif) not in self.motif_counts)
        ):
            raise CaseNotionError(
                f"motif={motif!r} is neither a pattern nor a motif of this log's actions."
                f"{format_suggestion(motif, [*self.names.index, *self.motif_counts.columns])}"
            )
        user_label = None if user is None else to_label(user)
        if user_label is not None and user_label not in sessions.streams:
            raise CaseNotionError(
                f"user={user!r} is not in the log. Its users are "
                f"{format_items(sessions.streams, 5)}."
            )
        return list_matching_sessions(sessions, motifs, user_label, self.markers)

    def relate(self, outcome: Any) -> pd.DataFrame:
        """Correlate each pattern's scores with ``outcome``, such as a grade.

        ``correlation`` is Spearman's, controlled for volume and group, with its 95% confidence
        interval. ``p_value`` has Holm's correction over patterns. Neither implies causation.

        :param outcome: a Series or dict by user, or a table or file with a user column.
        """
        return correlate_outcomes(self.scores, self.scores > self.class_limits, self.users, outcome)

    def findings(self) -> list[str]:
        """Return the main results as sentences, with their uncertainty."""
        return format_findings(self._get_summary_data())

    @property
    def plot(self) -> PatternPlots:
        """The plots of the model, as in ``model.plot.net("P1")``."""
        from pm4py_casenotion.plotting.patterns import PatternPlots

        return PatternPlots(self)

    def __repr__(self) -> str:
        return format_summary(self._get_summary_data())

    def _repr_html_(self) -> str:
        return render_notebook_html(
            repr(self),
            {"Patterns": self.patterns, "Outcomes": self.outcomes},
            _MAX_NOTEBOOK_ROW_COUNT,
        )

    def _get_summary_data(self) -> SummaryData:
        return SummaryData(
            patterns=self.patterns,
            users=self.users,
            outcomes=self.outcomes,
            notes=self.notes,
            variant=self.variant,
            group_key=self.preparation.group_key,
            session_description=self.preparation.describe_sessions(),
            window=self.window,
            motif_count=len(self.loadings),
            has_permutation_test=self.chance_ratio is not None,
        )

    def _parse_motifs(self, labels: Iterable[object]) -> list[AnyMotif]:
        flexible = {str(motif): motif for motif in self.flexible_motifs}
        return [flexible.get(str(label)) or parse_motif(label, self.markers) for label in labels]

    def _resolve_pattern_id(self, pattern: str) -> str:
        """Return the id of ``pattern``, which is an id or a name."""
        if not pd.api.types.is_scalar(pattern):
            raise CaseNotionError(
                f"pattern must be one id or name, such as 'P1', got {type(pattern).__name__}."
            )
        # Reversed, so that a duplicate name resolves to its first pattern.
        id_by_name = dict(zip(self.names[::-1], self.names.index[::-1], strict=True))
        if (pattern_id := id_by_name.get(pattern, pattern)) in self.names.index:
            return pattern_id
        hint = (
            f"Choose from {format_items(self.names.index, 30)}" if id_by_name else "None was found"
        )
        raise CaseNotionError(f"There is no pattern {pattern!r}. {hint}.")


def load_log_for_model(
    model: Patterns, log: Log, options: dict[str, Any]
) -> tuple[Events, Sessions]:
    """Load ``log`` and build its sessions with the preprocessing of ``model``."""
    preparation = model.preparation
    options = merge_stored_options(model.log_options, options)
    events = load_user_events(log, options, preparation.group_key, preparation.placeholders)
    if preparation.segmenter == EXISTING_CASES and events.keys.case_id is None:
        warn(
            "The model was fitted on existing cases, and this log has none. Sessions are split by "
            "timeout instead, which can shift the scores. If the log has cases, set case_id_key."
        )
    sessions = preparation.build_sessions(events)
    if len(model.patterns) and len(sessions):
        model_actions = set().union(*map(get_actions, model._parse_motifs(model.motif_counts)))
        validate_activity_overlap(model_actions, sessions.activities.tolist(), "actions")
    return events, sessions
