"""The report section on journey games."""

from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.journeys.analysis.comparison import Comparison
from pm4py_casenotion.journeys.effects.verdicts import SUPPORTED
from pm4py_casenotion.journeys.model import JourneyGame
from pm4py_casenotion.plotting.games import GamePlots
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section

TITLE = "Journeys"


def build_section(context: ReportContext) -> Section | None:
    """Describe the service as it runs today, then the advice, and last the model's bounds."""
    if (game := context.models.get("game")) is None:
        return None
    plots = GamePlots(game)
    section = Section(
        TITLE,
        "Each case is a journey that ends in success or failure. The provider (the organisation) "
        "chooses some steps, and the user others.",
        depends_on_cases=True,
    )
    if game.journeys.journey_count:
        _add_findings(section, game, has_funnel="funnel" in context.models)
        section.add_plot(plots.sankey, play="observed")
        section.add_table(
            "The bottlenecks",
            game.ranking(play="observed"),
            {
                "label": "After",
                "journeys": "Journeys",
                "lost": "Successes lost",
                "share": "Share of loss%",
                "lost_to": "Mostly through",
            },
            "As the service runs today.",
        )
        section.add_table(
            "The provider's choices",
            game.advice[~game.advice["is_outcome"]],
            {
                "after": "After",
                "action": "Choice",
                "verdict": "Verdict",
                "effect": "Change in success%",
                "effect_low": "At least%",
                "effect_high": "At most%",
                "reason": "Why",
            },
            "Each is compared with its alternatives among similar journeys. Only a supported "
            "choice is advice; try it on some users first.",
        )
    if context.comparison is not None:
        _add_comparison(section, context.comparison)
    section.add_text(
        "The remaining figures are bounds of the model. They assume that the provider always takes "
        "the choice that looks best, and are no forecast."
    )
    for create_plot in (plots.heat_map, plots.eagerness, plots.gas_by_steps, plots.bounded_success):
        section.add_plot(create_plot)
    section.add_method_note(f"The method is '{game.settings.variant or 'given'}'.")
    section.method_notes += game.findings(context.bootstrap)
    return section


def _add_findings(section: Section, game: JourneyGame, has_funnel: bool) -> None:
    """Add today's success rate, the advice and the largest loss. A funnel states two of these."""
    today_priority, advice_priority, loss_priority = (
        (44, 95, 43) if has_funnel else (100, 99.8, 99.5)
    )
    journey_count, rate = game.journeys.journey_count, game.observed_success_rate
    abandoned = ""
    if abandoned_count := game.journey_counts.abandoned_count:
        abandoned = f"; {abandoned_count:,} that fell silent count as failures"
    section.add_finding(
        f"Today {format_percent(rate)} of the {format_count(journey_count, 'finished journey')} "
        f"succeed{abandoned}.",
        today_priority,
    )
    supported = game.advice[game.advice["verdict"] == SUPPORTED]
    if len(supported) and (gain := game.expected_gain):
        top = supported.iloc[0]
        condition = f" after {top['after']}" if top["after"] else ""
        others = f", with {format_count(len(supported) - 1, 'other change')}," * (
            len(supported) > 1
        )
        section.add_finding(
            f"Choosing '{top['action']}'{condition}{others} should raise success from "
            f"{format_percent(rate)} to about {format_percent(min(rate + gain.rate, 1))} (between "
            f"{format_percent(rate + gain.low)} and {format_percent(min(rate + gain.high, 1))}).",
            advice_priority,
        )
    elif len(game.advice):
        section.add_finding(
            "The log supports no change to the provider's choices.", advice_priority
        )
    if len(ranking := game.ranking(play="observed")):
        shares = ranking.fillna({"activity": ""}).groupby("activity")["share"].sum()
        where = f"after '{shares.idxmax()}'" if shares.idxmax() else "at the start"
        section.add_finding(
            f"The largest part of the lost successes, {format_percent(shares.max())}, is lost "
            f"{where}.",
            loss_priority,
        )


def _add_comparison(section: Section, comparison: Comparison) -> None:
    section.findings += comparison.findings()
    first_group, second_group = comparison.games
    section.add_table(
        "Successes lost in the two groups",
        comparison.losses.rename_axis("after").reset_index(),
        {
            "after": "After",
            "first": f"{first_group} ",
            "second": f"{second_group} ",
            "difference": "Difference",
            "low": "At least",
            "high": "At most",
            "within_noise": "Could be chance",
        },
        "Per 100 journeys.",
    )
