"""Audit checks for pm4py_casenotion. The hooks defer their imports to keep startup fast."""

from collections.abc import Iterator

import pm4py_casenotion as cn


@cn.hookimpl
def casenotion_checks() -> Iterator[cn.Variant]:
    from pm4py_casenotion_audit.behaviour import check_behavioral_outliers
    from pm4py_casenotion_audit.conformance import check_conformance
    from pm4py_casenotion_audit.duplicates import check_duplicate_invoices, check_duplicate_payments
    from pm4py_casenotion_audit.duties import check_segregation_of_duties
    from pm4py_casenotion_audit.hours import check_unusual_hours
    from pm4py_casenotion_audit.matching import check_three_way_match
    from pm4py_casenotion_audit.order import check_changes_after_approval, check_step_order
    from pm4py_casenotion_audit.splitting import check_split_orders

    yield cn.Variant("segregation_of_duties", check_segregation_of_duties)
    yield cn.Variant("step_order", check_step_order)
    yield cn.Variant("unusual_hours", check_unusual_hours)
    yield cn.Variant("behavioural_outliers", check_behavioral_outliers)
    yield cn.Variant("three_way_match", check_three_way_match)
    yield cn.Variant("duplicate_invoices", check_duplicate_invoices)
    yield cn.Variant("duplicate_payments", check_duplicate_payments)
    yield cn.Variant("split_orders", check_split_orders)
    yield cn.Variant("changes_after_approval", check_changes_after_approval)
    yield cn.Variant("conformance", check_conformance)


@cn.hookimpl
def casenotion_readers() -> Iterator[cn.Variant]:
    from pm4py_casenotion_audit.sap import read_change_documents

    suffixes = ("cdhdr.csv", "cdhdr.tsv", "cdhdr.txt", "cdhdr.xlsx")
    yield cn.Variant("sap", read_change_documents, suffixes=suffixes)
