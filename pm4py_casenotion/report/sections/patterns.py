"""The report section on behavior patterns."""

from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.patterns.model import Patterns
from pm4py_casenotion.plotting.patterns import PatternPlots
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section

TITLE = "Behaviour patterns"
_PLOTTED_PATTERN_COUNT = 3
_TOP_USER_COUNT = 10


def build_section(context: ReportContext) -> Section | None:
    """Summarize and plot the strongest patterns of `model`, and list all."""
    if (model := context.models.get("patterns")) is None:
        return None
    pattern_ids = model.patterns.index
    plots = PatternPlots(model)
    section = Section(
        TITLE,
        "A pattern is a way of working that some users follow much more often than others. It is "
        "made of motifs: short sequences of steps within a session.",
        depends_on_cases=True,
    )
    section.add_finding(_describe_patterns(model), 35 if len(pattern_ids) else 10)
    section.add_method_note(
        f"The method is '{model.variant}', with motifs of {format_count(model.window, 'step')}. "
        f"There are {format_count(model.users['sessions'].sum(), 'session')} "
        f"({model.preparation.describe_sessions()}). '{model.markers[0]}' and '{model.markers[1]}' "
        "mark the start and end of a session; they are not events of the log."
    )
    omitted_prefixes = tuple(f"{name} is " for name in pattern_ids[_PLOTTED_PATTERN_COUNT:])
    section.method_notes += [
        sentence for sentence in model.findings() if not sentence.startswith(omitted_prefixes)
    ]
    section.add_table(
        "The patterns",
        model.patterns.rename_axis("pattern").reset_index(),
        {
            "pattern": "Pattern",
            "name": "Steps",
            "high_users": "Users who follow it",
            "share_if_high": "In their sessions%",
            "share_otherwise": "In others'%",
        },
    )
    for pattern_id in pattern_ids[:_PLOTTED_PATTERN_COUNT]:
        section.add_plot(plots.net, pattern_id)
        section.add_plot(plots.loadings, pattern_id)
    if len(pattern_ids):
        section.add_plot(plots.scores)
    if len(pattern_ids) and model.trend["period"].nunique() > 1:
        section.add_plot(plots.trend)
    section.add_table(
        "Patterns and outcomes",
        model.outcomes,
        {
            "outcome": "Outcome",
            "pattern": "Pattern",
            "correlation": "Correlation",
            "ci_low": "At least",
            "ci_high": "At most",
            "mean_if_high": "High users' mean",
            "mean_otherwise": "Others' mean",
        },
        "Rank correlations among equally active users, with 95% intervals. They show no cause.",
    )
    if len(pattern_ids):
        _add_top_users(section, model)
    return section


def _describe_patterns(model: Patterns) -> str:
    if model.patterns.empty:
        return model.findings()[0]
    top = model.patterns.iloc[0]
    return (
        f"{top['high_users']:,} of {format_count(len(model.users), 'user')} share a habit, "
        f"'{top['name']}': steps like these occur in {format_percent(top['share_if_high'])} of "
        f"their sessions and in {format_percent(top['share_otherwise'])} of the others'."
    )


def _add_top_users(section: Section, model: Patterns) -> None:
    scores = model.scores[model.patterns.index[:_PLOTTED_PATTERN_COUNT]]
    top_scores = scores[
        (scores.rank(ascending=False, method="first") <= _TOP_USER_COUNT).any(axis=1)
    ]
    order = top_scores.max(axis=1).sort_values(ascending=False, kind="stable").index
    users = top_scores.loc[order].round(1).join(model.users[["events", "sessions"]])
    headings = {"user": "User", "events": "Events", "sessions": "Sessions"}
    section.add_table(
        "The users with the highest scores",
        users.rename_axis("user").reset_index().astype({"user": str}),
        headings | {pattern: pattern for pattern in scores},
        f"The top {_TOP_USER_COUNT} of each pattern. A score of 0 is usual.",
    )
