"""The report section on discovered or existing cases."""

import numpy as np
import pandas as pd

from pm4py_casenotion.cases.cuts import Cases
from pm4py_casenotion.cases.model import CaseNotion
from pm4py_casenotion.cases.segmenter import DEFAULT_VARIANT
from pm4py_casenotion.cases.summary import WHOLE_LOG, summarize_cases
from pm4py_casenotion.cases.uncertain_cuts import EXCERPT_COLUMN, select_uncertain_cuts
from pm4py_casenotion.core.columns import ACTIVITY, TIMESTAMP
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.plotting.cases import (
    format_median_duration,
    plot_gaps,
    plot_sizes,
    plot_starts_and_ends,
)
from pm4py_casenotion.plotting.timeline import plot_timeline
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.sections.elements import Section, spell_out_units

TITLE = "Cases"
_LOW_CONFIDENCE_THRESHOLD = 0.7
_UNCERTAIN_CUT_COUNT = 10
_INTRODUCTION = "A case is one run of the process, such as one visit, task or order."
_COUNT_HEADINGS = {"cases": "Cases", "share": "Share%"}
_GROUP_HEADINGS = {
    "attribute": "Column",
    "value": "Value",
    "cases": "Cases",
    "events": "Events",
    "mean_length": "Mean length",
    "median_duration": "Median duration",
}


def build_section(context: ReportContext) -> Section | None:
    """Build the section from `model`, `cases` or both."""
    model, cases, group_key = context.models.get("segment"), context.cases, context.group_key
    if model is None and cases is None:
        return None
    pseudonymizer = context.pseudonymizer
    sanitize = pseudonymizer.pseudonymize_message if pseudonymizer else str
    if model and not pseudonymizer:
        sizes, frequencies = model.sizes, model.frequency_table
    elif cases is not None:  # the model's tables hold the real names
        counted_cases = cases if model else select_owned_cases(cases)
        sizes, frequencies = summarize_cases(counted_cases, [group_key] if group_key else [])
    has_cuts = model is not None and model.variant != "correlation"
    log_frequencies = frequencies[frequencies["attribute"] == WHOLE_LOG].rename(
        columns={"label": "activity"}
    )
    rankings = dict(list(log_frequencies.groupby("kind")))
    totals = sizes.iloc[0]
    section = Section(TITLE, _INTRODUCTION, depends_on_cases=True)
    median_duration = spell_out_units(
        format_median_duration(totals["median_duration"].total_seconds())
    )
    section.add_finding(
        f"{_format_headline(model, cases, totals)} Half of the cases take {median_duration}.",
        50,
    )
    section.findings += _describe_paths(totals, rankings)
    if model:
        section.findings += _describe_confidence(model, cases)
        # Indented notes quote truncated labels, in which a partial name is not recognizable.
        notes = [note for note in model.notes if not (pseudonymizer and note.startswith(" "))]
        for note in (f"The cases were found by the method '{model.variant}'.", *notes):
            section.add_method_note(sanitize(note))
    else:
        section.add_method_note(
            "The cases came with the log. If each is really a user's whole history, the option "
            "resegment cuts it into cases."
        )
    if cases is not None:
        if has_cuts:
            section.add_plot(plot_timeline, cases)
            section.add_plot(plot_gaps, cases)
        section.add_plot(plot_sizes, cases)
    section.add_plot(plot_starts_and_ends, rankings["first"], rankings["last"])
    if model and "embeddings" in model.learned and not pseudonymizer:
        section.add_plot(model.plot.embedding)
    section.add_table(
        "The commonest paths", rankings["variant"], {"activity": "Path", **_COUNT_HEADINGS}
    )
    groups = sizes[
        (sizes["attribute"] == group_key) if group_key else (sizes["attribute"] != WHOLE_LOG)
    ]
    groups = groups[~groups["attribute"].str.startswith("casenotion:")]
    if pseudonymizer and not group_key:  # a list of pseudonyms says nothing
        groups = groups[~groups["attribute"].isin(pseudonymizer.hidden_columns)]
    groups = groups[groups.groupby("attribute")["cases"].transform("size") > 1]
    section.add_table(
        "Cases by group", groups, _GROUP_HEADINGS, "A case counts by its first event's value."
    )
    if model and has_cuts:
        section.add_table(
            "Why cases begin", rankings["reason"], {"activity": "Reason", **_COUNT_HEADINGS}
        )
        excerpts = select_uncertain_cuts(cases) if cases and pseudonymizer else model.excerpts
        _add_uncertain_cuts(section, excerpts[excerpts[EXCERPT_COLUMN] <= _UNCERTAIN_CUT_COUNT])
    return section


def select_owned_cases(cases: Cases) -> Cases:
    """Return `cases` without the events that have no case id or user, each of which is a case."""
    is_owned = ~cases.events.unowned
    if is_owned.all():
        return cases
    starts, score, reason = cases.starts[is_owned], cases.score[is_owned], cases.reason[is_owned]
    return Cases(cases.events.select(is_owned), starts, score, reason, cases.reasons)


def _format_headline(model: CaseNotion | None, cases: Cases | None, totals: pd.Series) -> str:
    event_text = format_count(totals["events"], "event")
    case_text = format_count(totals["cases"], "case")
    if model is None:
        unowned_count = int(cases.events.unowned.sum()) if cases else 0
        remainder = f", and {unowned_count:,} that belong to none" * bool(unowned_count)
        return f"The log has {event_text} in {case_text}{remainder}."
    return f"The {event_text} fall into {case_text}."


def _describe_paths(totals: pd.Series, rankings: dict[str, pd.DataFrame]) -> list[str]:
    first, last, variant = (rankings[kind].iloc[0] for kind in ("first", "last", "variant"))
    return [
        f"A case has {totals['mean_length']:.1f} events on average. "
        f"Most often a case begins with '{first['activity']}' "
        f"({format_percent(first['share'])}) and ends with '{last['activity']}' "
        f"({format_percent(last['share'])}).",
        f"There {'is' if totals['variants'] == 1 else 'are'} "
        f"{format_count(totals['variants'], 'different path')} through the process. The commonest "
        f"covers {format_percent(variant['share'])} of the cases.",
    ]


def _describe_confidence(model: CaseNotion, cases: Cases | None) -> list[str]:
    if model.variant == "correlation":
        return ["The log has no case ids, so it was estimated which events belong together."]
    if cases is None:
        return []
    scores = cases.score[cases.starts & ~cases.events.first & ~cases.events.unowned]
    if not len(scores):
        return []
    if np.all(scores == 1):
        sentence = (
            "The boundaries between cases follow a fixed rule, and are only as right as that rule."
        )
    elif model.variant == DEFAULT_VARIANT:  # only its scores are probabilities
        low_confidence_share = format_percent((scores < _LOW_CONFIDENCE_THRESHOLD).mean())
        sentence = (
            f"The boundaries between cases are estimates: {low_confidence_share} of them are "
            f"less than {_LOW_CONFIDENCE_THRESHOLD:.0%} certain."
        )
    else:
        sentence = "The boundaries between cases are estimates."
    return [sentence]


def _add_uncertain_cuts(section: Section, excerpts: pd.DataFrame) -> None:
    cuts = excerpts.assign(before=excerpts.groupby(EXCERPT_COLUMN)[ACTIVITY].shift()).dropna(
        subset="confidence"
    )
    cuts["pause"] = pd.to_timedelta(cuts["pause_seconds"], unit="s")
    time_column = "local_time" if "local_time" in excerpts else TIMESTAMP
    columns = {
        "user": "User",
        time_column: "Time",
        "before": "Last activity",
        "pause": "Pause",
        ACTIVITY: "Next activity",
        "confidence": "Score",
        "reason": "Reason",
    }
    caption = "Someone who knows the process can tell whether a new case really begins here."
    section.add_table("The least certain cuts", cuts, columns, caption)
