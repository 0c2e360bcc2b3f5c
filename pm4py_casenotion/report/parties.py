"""Total the events, cases and amounts of a log by user and by vendor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pm4py_casenotion.checks.log import AuditLog, Labels
from pm4py_casenotion.core.sorting import mark_run_starts


@dataclass(frozen=True, eq=False)
class PartyTotals:
    """The work of a log's users and vendors. A case's amount counts once for each party to it."""

    tables: dict[str, pd.DataFrame]
    """For "user" and "vendor": events, cases and amounts by name, ranked by what is at stake."""
    keys: dict[str, str | None]
    """The columns used as `user_key`, `vendor_key`, `amount_key` and `currency_key`."""
    amount_columns: dict[str, str]
    """The column of `tables` for each currency."""
    total_amounts: dict[str, float]
    """The amount of all cases, by column."""

    def get_table(self, column: object) -> pd.DataFrame | None:
        """Return the totals by the log's `column`, if that holds the users or the vendors."""
        kinds = [kind for kind in self.tables if self.keys[f"{kind}_key"] == column]
        return self.tables[kinds[0]] if kinds else None


def compute_party_totals(log: AuditLog) -> PartyTotals:
    """Return the totals of `log`, with amounts as the audit counts them."""
    amounts, currency_codes = log.unit_amounts
    unit_amounts = {
        column: np.where(
            currency_codes == log.currencies.names.get_loc(currency), np.nan_to_num(amounts), 0
        )
        for currency, column in log.amount_columns.items()
    }
    tables = {
        kind: _sum_by_party(log, labels, unit_amounts)
        for kind, labels in (("user", log.users), ("vendor", log.vendors))
        if log.keys[f"{kind}_key"]
    }
    totals = {column: float(values.sum()) for column, values in unit_amounts.items()}
    return PartyTotals(tables, dict(log.keys), dict(log.amount_columns), totals)


def _sum_by_party(
    log: AuditLog, labels: Labels, unit_amounts: dict[str, np.ndarray]
) -> pd.DataFrame:
    has_party, party_count = labels.codes >= 0, len(labels.names)
    codes = labels.codes[has_party]
    pairs = np.sort(codes.astype(np.int64) * log.unit_count + log.units[has_party])
    parties, units = np.divmod(pairs[mark_run_starts(pairs)], log.unit_count)
    weights: dict[str, np.ndarray] = {
        "cases": units < len(log.cases.names),
        "stake": log.unit_stakes[units],
    }
    weights |= {column: values[units] for column, values in unit_amounts.items()}
    table = pd.DataFrame(
        {name: np.bincount(parties, values, party_count) for name, values in weights.items()},
        labels.names,
    ).astype({"cases": int})
    table.insert(0, "events", np.bincount(codes, minlength=party_count))
    table = table[table["events"] > 0]
    return table.sort_values(["stake", "cases", "events"], ascending=False, kind="stable")
