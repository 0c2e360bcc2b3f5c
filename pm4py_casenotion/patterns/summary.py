"""Text summaries of a pattern model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.patterns.factor_analysis.stability import MIN_STABLE_CONGRUENCE

_MAX_DETAILED_PATTERN_COUNT = 8
_MIN_FAIRLY_STABLE_CONGRUENCE = 0.7
_MIN_REPORTED_VOLUME_CORRELATION = 0.4
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class SummaryData:
    """The tables and settings of a model that its summary reports."""

    patterns: pd.DataFrame
    users: pd.DataFrame
    outcomes: pd.DataFrame
    notes: list[str]
    variant: str
    group_key: str | None
    session_description: str
    window: int
    motif_count: int
    has_permutation_test: bool


def format_findings(data: SummaryData) -> list[str]:
    """Return the headline, the findings for each pattern and outcome, and the notes."""
    pattern_findings = [
        f"{pattern} is {_format_steps(row)}. {' '.join(_format_evidence(row, len(data.users)))}"
        for pattern, row in data.patterns.iterrows()
    ]
    return [
        _format_headline(data),
        *pattern_findings,
        *_format_outcomes(data.outcomes),
        *data.notes,
    ]


def format_summary(data: SummaryData) -> str:
    """Return the findings as multiline text for a terminal."""
    lines = [_format_headline(data), _format_log_statistics(data)]
    for pattern, row in data.patterns.head(_MAX_DETAILED_PATTERN_COUNT).iterrows():
        lines += [f"{pattern}: {_format_steps(row)}"]
        lines += [f"    {sentence}" for sentence in _format_evidence(row, len(data.users))]
    lines += [
        f"{pattern}: {row['name']} "
        f"({format_count(row['high_users'], 'user')} high; {_format_stability(row)})"
        for pattern, row in data.patterns.iloc[_MAX_DETAILED_PATTERN_COUNT:].iterrows()
    ]
    return "\n".join([*lines, *_format_outcomes(data.outcomes), *data.notes])


def _format_outcomes(outcomes: pd.DataFrame) -> list[str]:
    """Return a sentence for each significant correlation, or for an outcome that has none."""
    sentences = []
    for outcome, table in outcomes.groupby("outcome", sort=False):
        significant = table[table["p_value"] < _SIGNIFICANCE_LEVEL]
        sentences += [
            f"{row.pattern} goes with {'higher' if row.correlation > 0 else 'lower'} {outcome!r} "
            f"among equally active users (rank correlation {row.correlation:.2f}, 95% interval "
            f"{row.ci_low:.2f} to {row.ci_high:.2f}). Its high users average "
            f"{row.mean_if_high:.3g}, the others {row.mean_otherwise:.3g}. This shows no cause."
            for row in significant.itertuples()
        ] or [f"No pattern clearly goes with {outcome!r} ({table['users'].iloc[0]:,} users)."]
    return sentences


def _format_headline(data: SummaryData) -> str:
    pattern_count, user_text = len(data.patterns), format_count(len(data.users), "user")
    group_key = data.group_key
    scope = f"among {user_text}" + (f", within each {group_key!r}" if group_key else "")
    if not pattern_count:
        return f"No behaviour pattern was found {scope}."
    headline = f"{format_count(pattern_count, 'behaviour pattern')} {scope}"
    if not data.has_permutation_test:
        return f"{headline} (variant {data.variant!r})."
    return f"{headline}, beyond what their amount of activity and chance explain."


def _format_log_statistics(data: SummaryData) -> str:
    totals = data.users[["events", "sessions"]].sum()
    text = (
        f"{format_count(totals['events'], 'event')} in "
        f"{format_count(totals['sessions'], 'session')} ({data.session_description}); "
        f"motifs of {format_count(data.window, 'step')}."
    )
    if len(data.patterns):
        explained_variance = data.patterns["explained_variance"].sum()
        text += (
            f" The patterns explain {explained_variance:.0%} of the variance of "
            f"{format_count(data.motif_count, 'motif')}."
        )
    return text


def _format_steps(row: Any) -> str:
    opposite = f", rather than {row['instead_of']}" if row["instead_of"] else ""
    return f"{row['name']}{opposite}"


def _format_evidence(row: Any, user_count: int) -> list[str]:
    high_user_count = row["high_users"]
    sentences = [
        f"High for {format_count(high_user_count, 'user')} ({high_user_count / user_count:.0%}): "
        f"its motifs are in {format_percent(row['share_if_high'])} of their sessions and in "
        f"{format_percent(row['share_otherwise'])} of the others'."
    ]
    if np.isfinite(row["strength"]):
        sentences += [
            f"Users vary {row['strength']:.1f} times as much as by chance; "
            f"{_format_stability(row)}."
        ]
    elif np.isfinite(row["stability"]):
        sentences += [f"It is {_format_stability(row)}."]
    if abs(row["volume_correlation"]) >= _MIN_REPORTED_VOLUME_CORRELATION:
        sentences += [
            f"It also follows how active a user is (r = {row['volume_correlation']:.2f})."
        ]
    return sentences


def _format_stability(row: Any) -> str:
    congruence = row["stability"]
    if not np.isfinite(congruence):
        return "not resampled"
    if congruence >= MIN_STABLE_CONGRUENCE:
        rating = "stable"
    else:
        rating = "fairly stable" if congruence >= _MIN_FAIRLY_STABLE_CONGRUENCE else "unstable"
    return f"{rating} under resampling ({congruence:.2f})"
