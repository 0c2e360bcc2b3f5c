"""The report section that shows users and vendors side by side."""

import pandas as pd

from pm4py_casenotion.checks.status import format_amounts
from pm4py_casenotion.core.formatting import format_count, format_percent
from pm4py_casenotion.report.context import ReportContext
from pm4py_casenotion.report.parties import PartyTotals
from pm4py_casenotion.report.sections.clusters import rank_outliers
from pm4py_casenotion.report.sections.elements import Section, format_amount_headings

TITLE = "Users and vendors"
_LISTED_PARTY_COUNT = 10
_TOP_VENDOR_COUNT = 3


def build_section(context: ReportContext) -> Section | None:
    """List the users and the vendors with the most at stake, and the unusual vendors."""
    if (totals := context.party_totals) is None or "vendor" not in totals.tables:
        return None
    measure = "value" if totals.amount_columns else "number"
    section = Section(
        TITLE,
        f"Who does the work and who supplies, ranked by the {measure} of their cases. A case "
        "counts in full for each user who works on it.",
        depends_on_cases=True,
    )
    vendors = totals.tables["vendor"]
    section.add_finding(_describe_concentration(vendors, totals), 60)
    amount_headings = format_amount_headings(totals.amount_columns, "Value")
    model = context.models.get("clusters")
    system_accounts = model.system_accounts if model else ()
    for kind, table in totals.tables.items():
        is_system = table.index.isin(system_accounts if kind == "user" else ())
        section.add_table(
            f"{kind.capitalize()}s",
            table[~is_system].head(_LISTED_PARTY_COUNT).rename_axis("name").reset_index(),
            {"name": kind.capitalize(), "events": "Events", "cases": "Cases", **amount_headings},
            "Without system accounts." * bool(is_system.any()),
            int((~is_system).sum()),
            is_narrow=len(amount_headings) < 2,
        )
    if context.vendor_clusters and len(outliers := rank_outliers(context.vendor_clusters, totals)):
        section.findings.append(
            f"{format_count(len(outliers), 'vendor')} "
            f"{'differs' if len(outliers) == 1 else 'differ'} from similar vendors: unusual, not "
            "necessarily wrong."
        )
        section.add_table(
            "Unusual vendors",
            outliers,
            {"name": "Vendor", "cases": "Cases", **amount_headings, "reason": "What is unusual"},
            f"Ranked by the {measure} of their cases.",
        )
    if amount_key := totals.keys["amount_key"]:
        section.add_method_note(
            f"A case's value is the absolute value of its first '{amount_key}'. Currencies are not "
            "added up. The option amount_key selects another column."
        )
    return section


def _describe_concentration(vendors: pd.DataFrame, totals: PartyTotals) -> str:
    if vendors.empty:
        return "No event names a vendor."
    top = vendors.head(_TOP_VENDOR_COUNT if len(vendors) > 2 * _TOP_VENDOR_COUNT else 1)
    names = ", ".join(map(str, top.index))
    subject = f"Of {format_count(len(vendors), 'vendor')}, the largest " + (
        f"{len(top)} ({names}) account" if len(top) > 1 else f"({names}) accounts"
    )
    if not (amounts := format_amounts(top.sum(), totals.amount_columns)):
        share = top["cases"].sum() / max(vendors["cases"].sum(), 1)
        return f"{subject} for {format_percent(share)} of the cases."
    total = format_amounts(totals.total_amounts, totals.amount_columns)
    if len(totals.total_amounts) > 1:
        return f"{subject} for {amounts}, out of {total}."
    ((column, total_amount),) = totals.total_amounts.items()
    share = format_percent(top[column].sum() / total_amount)
    return f"{subject} for {share} of the value of all cases ({amounts} of {total})."
