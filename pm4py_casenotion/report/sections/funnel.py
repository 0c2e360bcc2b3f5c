"""The report section on the funnel."""

from pm4py_casenotion.funnels.model import Funnel
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section

TITLE = "Funnel"
# The tasks' sentences have priorities 99 and 94, and the game's advice 95.
_CONVERSION_PRIORITY, _LOSS_PRIORITIES, _DRIVER_PRIORITIES = 98, (97, 92), (96, 93)
_MAX_EXITS_PER_STEP = 3


def build_section(context: ReportContext) -> Section | None:
    """Build the steps, exits and drivers of the report's funnel, if it has one."""
    funnel: Funnel | None = context.models.get("funnel")
    if funnel is None:
        return None
    summary = funnel.summary
    section = Section(
        TITLE,
        f"The steps on the way to {summary.goal}, where cases drop out, and what goes with "
        "getting there.",
        depends_on_cases=True,
    )
    section.add_finding(summary.describe_conversion(), _CONVERSION_PRIORITY)
    for sentences, priorities in (
        (summary.describe_losses(), _LOSS_PRIORITIES),
        (summary.describe_drivers(), _DRIVER_PRIORITIES),
    ):
        for sentence, priority in zip(sentences, priorities, strict=False):
            section.add_finding(sentence, priority)
        section.findings += sentences[len(priorities) :]
    if not summary.has_rates:
        return section
    section.add_plot(funnel.plot.steps)
    section.add_table(
        "The steps",
        funnel.steps,
        {
            "activity": "Step",
            "cases": "Cases",
            "share": "Of all cases%",
            "lost": "Lost after it",
            "loss_rate": "Share lost%",
            "loss_low": "At least%",
            "loss_high": "At most%",
            "median_time": "Usual time to the next",
        },
    )
    section.add_table(
        "Where those who leave go",
        funnel.exits.groupby("step").head(_MAX_EXITS_PER_STEP),
        {"activity": "After", "destination": "Next", "cases": "Cases", "share": "Of those lost%"},
    )
    if not funnel.drivers.empty:
        section.add_plot(funnel.plot.drivers)
    section.add_table(
        "What goes with reaching the goal",
        funnel.drivers,
        {
            "driver": "Driver",
            "cases": "Cases",
            "rate": "Reach the goal%",
            "rate_otherwise": "Without it%",
            "step": "Clearest after",
            "step_rate": "Go on from there%",
            "step_rate_otherwise": "Others go on%",
        },
    )
    for note in summary.list_notes():
        section.add_text(note)
    section.add_method_note(
        "Ranges are 95% Wilson intervals. Drivers are selected one at a time by "
        "Cochran-Mantel-Haenszel tests, stratified by funnel stage and by the stronger drivers, "
        f"at a family-wise error rate of {funnel.alpha:g}. Only events before the goal are used."
    )
    return section
