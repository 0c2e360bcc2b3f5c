"""Load a log for an audit: its events, and the case, user, vendor and amount of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pm4py_casenotion.cases.estimation import get_case_estimates
from pm4py_casenotion.core.arrays import BoolArray, IntArray
from pm4py_casenotion.core.columns import (
    CASE,
    CASE_PREFIX,
    RESOURCE,
    find_column,
    normalize_column_name,
    resolve_column,
)
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.label_encoding import TEXT_DTYPE, decode_labels, encode_labels
from pm4py_casenotion.core.log_types import Log
from pm4py_casenotion.events.loading import load_events, load_frame
from pm4py_casenotion.events.placeholders import find_placeholders, find_resource_columns
from pm4py_casenotion.events.table import NO_CASE, Events

AMOUNT = "casenotion:audit_amount"
CURRENCY = "casenotion:audit_currency"
VENDOR = "casenotion:audit_vendor"
ESTIMATED_CASE = "casenotion:estimated_case"
CASE_AMOUNT = CASE_PREFIX + AMOUNT  # a copy of AMOUNT that marks it as an attribute of the case
ADDED_COLUMNS = [AMOUNT, CASE_AMOUNT, CURRENCY, VENDOR, ESTIMATED_CASE]
NO_CURRENCY = "(no currency)"
_CURRENCY_CODES = "eur|usd|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|czk|brl|mxn"
_CURRENCY_SUFFIX = re.compile(rf"[\W_]({_CURRENCY_CODES})\W*$", re.IGNORECASE)
# Patterns of normalized column names.
_COMMON_NAMES = {
    "amount_key": f"(cumulative)?(amount|net(amount|value|worth)|netwr)({_CURRENCY_CODES})?",
    "currency_key": "(document)?currency(code|key)?|curr|ccy|waers",
    "vendor_key": "(vendor|supplier)(id)?|lifnr",
}


class Labels(NamedTuple):
    """A string column as indices into ``names``, with -1 for a missing value."""

    codes: NDArray[np.int32]
    names: pd.Index

    def find_main_spellings(self) -> NDArray[np.int32]:
        """Return for each code, and last for -1, the most frequent code with the same name."""
        counts = pd.Series(np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:])
        groups = counts.groupby(normalize_names(pd.Series(self.names)))
        return np.append(groups.transform("idxmax").to_numpy(np.int32), np.int32(-1))


@dataclass(frozen=True, eq=False)
class AuditLog:
    """The log as checks receive it, and the columns by which findings are totalled.

    Amounts are counted per unit: a case, or an event that has none. Arrays are in event order.
    """

    events: Events
    """The input of checks. An estimated case id is missing here, unless estimates are allowed."""
    source: pd.DataFrame
    keys: dict[str, str | None]
    cases: Labels
    """The case ids, including estimated ones."""
    is_estimated: BoolArray
    users: Labels
    vendors: Labels
    currencies: Labels

    @cached_property
    def units(self) -> NDArray[np.int32]:
        """Each event's unit: its case code, or a higher number if it has no case."""
        units, has_no_case = self.cases.codes.copy(), self.cases.codes < 0
        units[has_no_case] = len(self.cases.names) + np.arange(has_no_case.sum())
        return units

    @cached_property
    def unit_count(self) -> int:
        return max(len(self.cases.names), int(self.units.max()) + 1)

    @cached_property
    def unit_amounts(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The absolute value of each unit's first amount (NaN if none), and its currency code."""
        amounts = np.full(self.unit_count, np.nan)
        currency_codes = np.zeros(self.unit_count, dtype=np.int32)
        if self.keys["amount_key"]:
            values = self.events.column(AMOUNT).to_numpy()
            indices = self.find_first_events(np.flatnonzero(~np.isnan(values)))
            has_amount = indices >= 0
            amounts[has_amount] = np.abs(values[indices[has_amount]])
            currency_codes[has_amount] = self.currencies.codes[indices[has_amount]]
        return amounts, currency_codes

    @cached_property
    def unit_stakes(self) -> NDArray[np.float64]:
        """Each unit's amount over the mean of its currency, which ranks without exchange rates."""
        amounts, currency_codes = self.unit_amounts
        means = pd.Series(amounts).groupby(currency_codes).transform("mean")
        return (amounts / means).fillna(0).to_numpy()

    @cached_property
    def amount_columns(self) -> dict[str, str]:
        """The name of the result column for each currency that has an amount."""
        amounts, currency_codes = self.unit_amounts
        currencies = self.currencies.names[np.unique(currency_codes[~np.isnan(amounts)])]
        return {currency: f"amount {currency}".strip() for currency in currencies}

    def find_first_events(self, indices: IntArray) -> IntArray:
        """Return each unit's first event among the ascending ``indices``, or -1."""
        first_events = np.full(self.unit_count, len(self.events))
        np.minimum.at(first_events, self.units[indices], indices)
        return np.where(first_events < len(self.events), first_events, -1)

    def find_events(self, findings: pd.DataFrame) -> IntArray:
        """Return the events behind rows of `Audit.table`, unit by unit in the order of the rows.

        A finding without a case or an event stands for all events of its user or vendor.
        """
        keys = findings.reindex(columns=["case", "row", "user", "vendor"])
        units = self.cases.names.get_indexer(keys["case"].astype(TEXT_DTYPE))
        has_row = keys["row"].notna().to_numpy()
        row_units = np.empty_like(self.units)
        row_units[self.events.order] = self.units
        units[has_row] = row_units[keys["row"][has_row].to_numpy(np.int64)]
        ranks = pd.Index(pd.unique(units[units >= 0])).get_indexer(self.units)
        for column, labels in (("user", self.users), ("vendor", self.vendors)):
            is_named = np.append(labels.names.isin(keys[column][units < 0].dropna()), False)
            ranks[is_named[labels.codes] & (ranks < 0)] = len(findings)
        indices = np.flatnonzero(ranks >= 0)
        return indices[np.argsort(ranks[indices], kind="stable")]


def normalize_names(names: pd.Series) -> pd.Series:
    """Return ``names`` without differences in letter case and whitespace."""
    return names.astype(TEXT_DTYPE).str.casefold().str.replace(r"\s+", " ", regex=True).str.strip()


def load_audit_log(
    log: Log, options: dict[str, Any], placeholders: Sequence[str] | None
) -> AuditLog:
    """Load ``log`` grouped by case, or else by user, and add the standard columns for checks."""
    requested_keys = {name: options.pop(name, None) for name in ("user_key", *_COMMON_NAMES)}
    allow_estimated_cases = options.pop("allow_estimated_cases", False)
    if not isinstance(allow_estimated_cases, bool):
        raise CaseNotionError(
            f"allow_estimated_cases={allow_estimated_cases!r} must be true or false."
        )
    user_key = requested_keys["user_key"]
    text_columns = [key for key in (user_key, requested_keys["vendor_key"]) if key]
    frame, options = load_frame(log, options, text_columns)
    has_cases = find_column(frame.columns, "case_id", options.get("case_id_key")) is not None
    events = load_events(
        frame, "case" if has_cases else "user", user_key=user_key, as_recorded=True, **options
    )
    if timezone := options.get("timezone"):
        events = replace(events, timestamps=events.timestamps.tz_convert(timezone))
    source = events.source.copy(deep=False)  # the caller may change its log after the audit
    keys = resolve_audit_keys(source.columns, requested_keys)
    events, cases, is_estimated = _separate_estimated_cases(events, allow_estimated_cases)
    users, vendors = (
        _encode_names(events, keys[name], placeholders) for name in ("user_key", "vendor_key")
    )
    vendors = _fill_within_cases(vendors, cases)
    currencies = _encode_currencies(events, keys, cases)
    columns = {
        name: _decode_in_source_order(
            events, labels, keys["user_key"] if name == RESOURCE else None
        )
        for name, labels, exists in (
            (RESOURCE, users, keys["user_key"]),
            (VENDOR, vendors, keys["vendor_key"]),
            (CURRENCY, currencies, currencies.names[0]),
        )
        if exists
    }
    if amount_key := keys["amount_key"]:
        columns[AMOUNT] = _parse_amounts(source[amount_key])
        if str(amount_key).startswith(CASE_PREFIX):
            columns[CASE_AMOUNT] = columns[AMOUNT]
    events = replace(events, source=events.source.assign(**columns))
    return AuditLog(events, source, keys, cases, is_estimated, users, vendors, currencies)


def resolve_audit_keys(columns: pd.Index, requested_keys: dict[str, Any]) -> dict[str, str | None]:
    """Return the column of each key: the requested one, or else the only one with a usual name."""
    user_key = requested_keys["user_key"]
    user_columns = [user_key] if user_key else find_resource_columns(columns)
    user_column = user_columns[0] if len(user_columns) == 1 else None
    keys = {"user_key": find_column(columns, "user", user_column)}
    names = {column: str(column).removeprefix(CASE_PREFIX) for column in columns}
    for option, pattern in _COMMON_NAMES.items():
        if (key := requested_keys[option]) is not None:
            is_case_attribute = key not in names and f"{CASE_PREFIX}{key}" in names
            keys[option] = resolve_column(
                columns, CASE_PREFIX * is_case_attribute + str(key), option
            )
            continue
        matches = [
            name for name in names if re.fullmatch(pattern, normalize_column_name(names[name]))
        ]
        # Without the currency, amounts in different currencies would be added.
        if len(matches) > 1 and option == "currency_key" and keys["amount_key"]:
            raise CaseNotionError(
                f"The columns {format_items(matches)} could each be the currency. "
                "Select one with currency_key."
            )
        keys[option] = matches[0] if len(matches) == 1 else None
    return keys


def _separate_estimated_cases(
    events: Events, allow_estimated_cases: bool
) -> tuple[Events, Labels, BoolArray]:
    """Return ``events`` with recorded case ids only, all case ids, and the mask of estimates."""
    is_estimated = np.zeros(len(events), dtype=bool)
    if events.keys.case_id is None or events.keys.stream != events.keys.case_id:
        if events.keys.case_id is None:
            return events, _make_missing_labels(len(events)), is_estimated
        events = events.regroup_streams(*events.encode_column(events.keys.case_id, NO_CASE))
        events = replace(events, keys=replace(events.keys, stream=events.keys.case_id))
    cases = Labels(np.where(events.unowned, np.int32(-1), events.stream), events.streams)
    columns = {CASE: _decode_in_source_order(events, cases, events.keys.case_id)}
    if (estimates := get_case_estimates(events)) is not None:
        is_estimated = estimates.is_estimated & ~events.unowned
    if is_estimated.any() and not allow_estimated_cases:
        streams = events.streams.drop(NO_CASE, errors="ignore").append(pd.Index([NO_CASE]))
        codes = streams.get_indexer(events.streams).astype(np.int32)[events.stream]
        codes[is_estimated] = len(streams) - 1
        regrouped = events.regroup_streams(codes, streams)
        previous_indices = np.empty(len(events), dtype=np.int64)
        previous_indices[events.order] = np.arange(len(events))
        previous_indices = previous_indices[regrouped.order]
        events, is_estimated = regrouped, is_estimated[previous_indices]
        cases = Labels(cases.codes[previous_indices], cases.names)
        recorded_cases = Labels(np.where(is_estimated, np.int32(-1), cases.codes), cases.names)
        columns = {
            CASE: _decode_in_source_order(events, recorded_cases),
            ESTIMATED_CASE: columns[CASE],
        }
    return replace(events, source=events.source.assign(**columns)), cases, is_estimated


def _make_missing_labels(event_count: int) -> Labels:
    return Labels(np.broadcast_to(np.int32(-1), event_count), pd.Index([], dtype=TEXT_DTYPE))


def _encode_names(events: Events, column: str | None, placeholders: Sequence[str] | None) -> Labels:
    if column is None:
        return _make_missing_labels(len(events))
    codes, names = events.encode_column(column)
    is_placeholder = np.append(names.isin(find_placeholders(names, placeholders)), True)
    return Labels(np.where(is_placeholder[codes], np.int32(-1), codes), names)


def _encode_currencies(events: Events, keys: dict[str, str | None], cases: Labels) -> Labels:
    """Return each event's currency: from its column, else the amount column's suffix, else ""."""
    if (column := keys["currency_key"]) is None:
        suffix = _CURRENCY_SUFFIX.search(str(keys["amount_key"]))
        names = pd.Index([suffix[1].upper() if suffix else ""], dtype=TEXT_DTYPE)
        return Labels(np.broadcast_to(np.int32(0), len(events)), names)
    codes, names = _fill_within_cases(_encode_names(events, column, None), cases)
    new_codes, names = encode_labels(pd.Series([*names.str.strip().str.upper(), NO_CURRENCY]))
    return Labels(new_codes[codes], names)


def _fill_within_cases(labels: Labels, cases: Labels) -> Labels:
    """Fill missing ``labels`` from their case, since exports often set them on one event only."""
    if labels.names.empty or cases.names.empty or labels.codes.min() >= 0:
        return labels
    groups = pd.Series(labels.codes).where(labels.codes >= 0).groupby(cases.codes)
    filled = groups.ffill().fillna(groups.bfill()).fillna(-1).to_numpy(np.int32)
    return Labels(np.where(cases.codes >= 0, filled, labels.codes), labels.names)


def _decode_in_source_order(events: Events, labels: Labels, column: str | None = None) -> Any:
    """Return ``labels`` as a column of the source, sharing the memory of ``column`` if equal."""
    if column and events.source[column].dtype == TEXT_DTYPE and labels.codes.min() >= 0:
        return events.source[column].array
    codes = np.empty(len(events), dtype=np.int32)
    codes[events.order] = labels.codes
    return decode_labels(labels.names, codes)


def _parse_amounts(values: pd.Series) -> NDArray[np.float64]:
    """Return ``values`` as floats, with NaN for blanks and placeholders."""
    if values.dtype.kind in "iuf":
        amounts = values.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isinf(amounts), np.nan, amounts)
    codes, texts = encode_labels(values)
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    is_invalid = ~np.isfinite(numbers) & ~texts.isin(find_placeholders(texts, None))
    if is_invalid.any():
        raise CaseNotionError(
            f"amount_key={values.name!r} must hold numbers, but it has "
            f"{format_items(texts[is_invalid], 3)}. Remove units and thousands separators, and "
            "put the currency in a column of its own."
        )
    return np.append(numbers, np.nan)[codes]
