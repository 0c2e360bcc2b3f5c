"""The report section on clusters and outliers."""

import pandas as pd

from pm4py_casenotion.checks.status import format_amounts
from pm4py_casenotion.clusters.features.aggregation import pluralize_noun
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.clusters.outliers.fences import MIN_MEMBER_COUNT
from pm4py_casenotion.core.formatting import format_count, format_items, format_percent
from pm4py_casenotion.plotting.clusters import ClusterPlots, shorten_description
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.parties import PartyTotals
from pm4py_casenotion.report.sections.elements import Section, format_amount_headings

TITLE = "Clusters and outliers"
_PLOTTED_OUTLIER_COUNT = 4
_MAX_DESCRIPTION_LENGTH = 110


def build_section(context: ReportContext) -> Section | None:
    """Describe the groups of users or other objects, and rank the outliers by what is at stake."""
    if (model := context.models.get("clusters")) is None:
        return None
    noun, totals, plots = _get_noun(model), context.party_totals, ClusterPlots(model)
    outliers, has_groups = rank_outliers(model, totals), len(model.clusters) > 1
    section = Section(
        TITLE,
        f"A cluster is a group of {pluralize_noun(noun)} that are alike in what they do, how much "
        "and how fast. An outlier is unlike the rest of its cluster: unusual, not necessarily "
        "wrong.",
        depends_on_cases=True,
    )
    section.add_finding(_describe_groups(model), 40 if has_groups else 15)
    if len(outliers):
        section.add_finding(_describe_outliers(model, outliers, totals), 55)
    elif len(model.labels) >= MIN_MEMBER_COUNT:
        section.findings.append(f"No {noun} stands out.")
    if len(accounts := model.system_accounts):
        section.findings.append(_describe_system_accounts(model, accounts))
    section.add_table(
        "The clusters",
        model.clusters.rename_axis("cluster").reset_index().astype({"typical": str}),
        {
            "cluster": "Cluster",
            "size": "Size",
            "description": "What sets it apart",
            "typical": "Typical member",
            "outliers": "Outliers",
        },
    )
    if has_groups:
        section.add_plot(plots.profiles)
        section.add_plot(plots.network)
    if context.decomposition is not None and context.decomposition.models:
        section.add_plot(plots.tree, context.decomposition)
    amount_headings = format_amount_headings(totals.amount_columns, "Value") if totals else {}
    section.add_table(
        "The outliers",
        outliers,
        {"name": noun.capitalize(), "cluster": "Cluster", "events": "Events", "cases": "Cases"}
        | amount_headings
        | {"reason": "What is unusual"},
        "Those with the most at stake come first.",
    )
    for name in outliers.index[:_PLOTTED_OUTLIER_COUNT]:
        section.add_plot(plots.outlier, name)
    section.add_method_note(f"The method is '{model.variant}'. {model.findings()[0]}")
    if len(outliers) and pd.notna(model.expected_false_outliers):
        section.add_method_note(
            f"Of the outliers, {model.expected_false_outliers:.1f} are expected by chance."
        )
    section.method_notes += model.notes
    return section


def rank_outliers(model: Clusters, totals: PartyTotals | None) -> pd.DataFrame:
    """Return the outliers of `model` by the value of their cases, or else by their event count."""
    outliers = model.outliers.assign(name=model.outliers.index.astype(str))
    table = totals.get_table(model.table.index.name) if totals else None
    if table is None:
        table = model.table.filter(["events"])
    outliers = outliers.join(table)
    sort_columns = [name for name in ("stake", "events") if name in outliers]
    return outliers.sort_values(sort_columns, ascending=False, kind="stable")


def _get_noun(model: Clusters) -> str:
    return "user" if model.objects.noun == "resource" else model.objects.noun


def _format_object_count(count: int, model: Clusters) -> str:
    noun = _get_noun(model)
    return f"{count:,} {noun if count == 1 else pluralize_noun(noun)}"


def _describe_groups(model: Clusters) -> str:
    groups = model.clusters.drop(index=[model.system_cluster], errors="ignore")
    objects = _format_object_count(len(model.labels) - len(model.system_accounts), model)
    if len(groups) < 2:
        return f"The log shows no separate groups among its {objects}."
    largest = groups.iloc[0]
    description = shorten_description(largest["description"], _MAX_DESCRIPTION_LENGTH)
    return (
        f"The {objects} fall into {len(groups):,} groups that behave differently. The largest has "
        f"{largest['size']:,}: {description}."
    )


def _describe_outliers(model: Clusters, outliers: pd.DataFrame, totals: PartyTotals | None) -> str:
    top = outliers.iloc[0]
    stake = ""
    if totals and "stake" in top and (amounts := format_amounts(top, totals.amount_columns)):
        stake = f", with cases worth {amounts}"
    subject = (
        f"{_format_object_count(len(outliers), model)} differ from similar ones. The one with "
    )
    subject += "the most at stake is" if stake else "the most events is"
    if len(outliers) == 1:
        subject = f"One {_get_noun(model)} differs from similar ones:"
    reason = shorten_description(top["reason"], _MAX_DESCRIPTION_LENGTH)
    return f"{subject} {top['name']}{stake}. What stands out: {reason.split(': ', 1)[-1]}."


def _describe_system_accounts(model: Clusters, accounts: pd.Index) -> str:
    sentence = (
        f"Set apart as {format_count(len(accounts), 'system account')}: {format_items(accounts, 3)}"
    )
    if "events" in model.table:
        share = model.table["events"][accounts].sum() / model.table["events"].sum()
        sentence += f", with {format_percent(share)} of the events that name a {_get_noun(model)}"
    return f"{sentence}."
