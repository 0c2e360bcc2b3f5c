"""The text of a game's ``repr`` and ``findings``."""

import pandas as pd

from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.proportions import compute_wilson_interval
from pm4py_casenotion.journeys.analysis.bootstrap import Bootstrap
from pm4py_casenotion.journeys.arena import Arena
from pm4py_casenotion.journeys.effects.verdicts import (
    ANNOUNCES_OUTCOME,
    INCONCLUSIVE,
    NOT_IDENTIFIABLE,
    SUPPORTED,
    ChoiceEffects,
)
from pm4py_casenotion.journeys.journey_variants import Journeys
from pm4py_casenotion.journeys.preprocessing.pipeline import JourneyCounts, Preprocessor
from pm4py_casenotion.journeys.solver.reachability import is_stopping_game

_FINDING_ROW_COUNT = 3
_MIN_REPORTED_DIFFERENCE = 0.005


def format_size(arena: Arena, journeys: Journeys) -> str:
    """Return a line with the numbers of journeys, states and edges."""
    count = journeys.journey_count
    return (
        f"Journey game: {format_count(count, 'finished journey') if count else 'no log'}, "
        f"{format_count(arena.state_count, 'state')}, {format_count(arena.edge_count, 'edge')}"
    )


def format_current_findings(
    journeys: Journeys, counts: JourneyCounts, preprocessor: Preprocessor | None
) -> list[str]:
    """Return sentences on the observed success rate, and on the journeys that it covers."""
    success_count = journeys.success_rate * journeys.journey_count
    low, high = compute_wilson_interval(success_count, journeys.journey_count)
    sentences = [
        f"{journeys.success_rate:.1%} of the {journeys.journey_count:,} finished journeys succeed "
        f"({low:.1%} to {high:.1%})."
    ]
    if counts.abandoned_count and preprocessor and preprocessor.outcomes.timeout_seconds:
        outcomes = preprocessor.outcomes
        rule = " 99% of journeys never pause that long; abandoned_after sets another limit."
        sentences.append(
            f"The failures include {format_count(counts.abandoned_count, 'journey')} counted as "
            f"abandoned: no outcome, and silent for over "
            f"{format_duration(preprocessor.outcomes.timeout_seconds)} at the end of the log."
            f"{rule if outcomes.is_timeout_inferred else ''}"
        )
    last_activities = ", ".join(
        f"{count:,} at {activity!r}" for activity, count in counts.open_counts_by_activity.items()
    )
    rows = [
        ("Still open, and set aside", counts.open_count, f" (last seen: {last_activities})"),
        ("Of rare variants, and set aside", counts.rare_count, ""),
        ("With both outcomes, and judged by the last", counts.mixed_outcome_count, ""),
    ]
    return sentences + [
        f"{label}: {format_count(count, 'journey')}{suffix}."
        for label, count, suffix in rows
        if count
    ]


def format_advice_findings(
    advice: pd.DataFrame,
    effects: ChoiceEffects | None,
    journeys: Journeys,
    preprocessor: Preprocessor | None,
) -> list[str]:
    """Return sentences on the supported rows of ``advice``, or on why there are none."""
    if effects is None or preprocessor is None:
        return ["There is no verified advice in this stored game. Learn it again from the log."]
    if preprocessor.actors.default_role:
        return ["There is no advice, because actors does not say which steps the provider takes."]
    supported = advice[advice["verdict"] == SUPPORTED]
    if effects.gain:
        sentences = _format_supported_advice(supported, effects.gain, journeys)
    elif len(advice):
        sentences = ["The log supports no change to the provider's choices."]
        for verdict in INCONCLUSIVE, NOT_IDENTIFIABLE:
            sentences += advice.loc[advice["verdict"] == verdict, "advice"].head(1).tolist()
    elif preprocessor.actors.unconfirmed:
        sentences = []
    else:
        sentences = ["There is no advice: the provider has no choice that enough journeys had."]
    if unconfirmed := preprocessor.actors.unconfirmed:
        sentences.append(
            f"There is no advice on {format_items(unconfirmed, 5)}, which are only guessed to be "
            "the provider's steps. Check them, and set 'confirmed' in the actor table."
        )
    if advice["effect"].notna().any():
        columns, leaking_columns = effects.adjusted_columns, effects.leaking_columns
        sentence = "Similar journeys have the same earlier steps and timing"
        sentence += f", and the same {format_items(columns, 8)}." if columns else "."
        if leaking_columns:
            sentence += f" Not used, as recorded later: {format_items(leaking_columns, 8)}."
        sentences.append(sentence)
    return sentences


def format_loss_findings(observed_ranking: pd.DataFrame) -> list[str]:
    """Return a sentence on each of the activities after which most successes are lost today."""
    ranking = observed_ranking.fillna({"activity": ""})
    totals = ranking.groupby("activity", sort=False).agg(
        lost=("lost", "sum"), share=("share", "sum"), lost_to=("lost_to", "first")
    )
    rows = totals.sort_values("lost", ascending=False, kind="stable").head(_FINDING_ROW_COUNT)
    return [
        f"Bottleneck {rank} is {f'after {row.Index!r}' if row.Index else 'at the start'}, with "
        f"{row.share:.0%} of today's losses, mostly when "
        f"{'failure' if row.lost_to == 'failure' else repr(row.lost_to)} comes next."
        for rank, row in enumerate(rows.itertuples(), 1)
    ]


def format_bound_findings(
    arena: Arena,
    success_probability: float,
    journeys: Journeys,
    advice: pd.DataFrame,
    bootstrap: Bootstrap | None,
) -> list[str]:
    """Return sentences on Q1, and on the assumptions that it depends on."""
    is_result = advice["reason"].str.contains(f"it {ANNOUNCES_OUTCOME}") | advice["is_outcome"]
    if is_result.any():
        return [
            "The model's bound on success (Q1) says nothing about this service, because it treats "
            f"results such as {format_items(advice.loc[is_result, 'action'].unique(), 3)} as free "
            "choices. Give the results of one check the same action."
        ]
    interval = ""
    if bootstrap:
        low, high = bootstrap.success_probability
        interval = f" ({low:.1%} to {high:.1%}; {bootstrap.method})"
    sentences = [
        f"The model's bound on success (Q1) is {success_probability:.1%}{interval}. That is not a "
        "forecast: it takes the choice that looks best everywhere, whether or not the log bears "
        "it out."
    ]
    if success_probability < journeys.success_rate - _MIN_REPORTED_DIFFERENCE:
        sentences.append(
            "The bound is below today's rate because it leaves out the provider's rare choices, "
            "and lets users who have several actions take their worst."
        )
    if not is_stopping_game(arena.playable):
        sentences.append("Some strategies keep a journey going for ever, which counts as failure.")
    return sentences


def _format_supported_advice(
    supported: pd.DataFrame, gain: list[float], journeys: Journeys
) -> list[str]:
    rate, low, high = gain
    scope = "this advice" if len(supported) == 1 else f"the {len(supported)} supported changes"
    top_row = next(supported.itertuples())
    return [
        *supported["advice"].head(_FINDING_ROW_COUNT),
        f"Following {scope} would take success from {journeys.success_rate:.1%} to about "
        f"{min(journeys.success_rate + rate, 1):.1%}: {rate * journeys.journey_count:,.0f} more "
        f"successes in this log ({low * journeys.journey_count:,.0f} to "
        f"{high * journeys.journey_count:,.0f}).",
        f"Something that the log does not record could explain the effect of {top_row.action!r} "
        f"away only if it made both that choice and success {top_row.e_value:.1f} times as likely "
        f"({top_row.e_value_low:.1f} times to put it in doubt). Try it on some users first.",
    ]
