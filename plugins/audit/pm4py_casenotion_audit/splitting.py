"""Orders that were split to stay under an approval limit."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge

import pm4py_casenotion as cn
from pm4py_casenotion_audit.documents import (
    NO_AMOUNT_REASON,
    NO_VENDOR_REASON,
    drop_cancelled,
    format_amount,
    load_documents,
)
from pm4py_casenotion_audit.selection import (
    AMOUNT,
    MICROSECONDS_PER_DAY,
    NO_USER_REASON,
    USER,
    VENDOR,
    Names,
    encode_names,
    format_distinct,
    mark_events,
    match_ignored_users,
    require_column,
    to_list,
)


def check_split_orders(
    events: cn.Events,
    *,
    order: Names,
    limit: float | Sequence[float] | Mapping[str, Any],
    days: Annotated[float, Ge(0)] = 7,
    same_user: bool = True,
    order_number_key: str | None = None,
    cancel: Names = (),
    ignore_users: Names = (),
) -> cn.CheckResult:
    """Orders to one vendor each stay within an approval limit, but together exceed it.

    :param order: the activities that create an order or an order item.
    :param limit: the highest amount without approval, a list of limits, or a table by currency.
    :param days: the longest interval between the first and the last of the orders.
    :param same_user: whether one user must have created all of the orders.
    :param order_number_key: the column of the order number, if an order has several items.
    :param cancel: the activities that delete an order.
    :param ignore_users: users to exclude, such as system users; * is a wildcard.
    """
    require_column(events, AMOUNT)
    require_column(events, VENDOR)
    items = drop_cancelled(load_documents(events, order, cancel))
    items = items[~match_ignored_users(events, ignore_users)[items["event"]]]
    items["user"] = encode_names(events, USER)[0][items["event"]] if same_user else 0
    # An item without an order number is an order of its own.
    items["order"] = -1 - items["event"]
    if order_number_key is not None:
        numbers = events.encode_column(order_number_key, option="order_number_key")[0][
            items["event"]
        ]
        items["order"] = np.where(numbers >= 0, numbers, items["order"])
    limits = _parse_limits(limit, items["currency"][items["amount"].notna()].unique().tolist())
    is_missing = {
        NO_AMOUNT_REASON: items["order"].isin(items["order"][items["amount"].isna()]),
        NO_VENDOR_REASON: items["vendor"] < 0,
        NO_USER_REASON: items["user"] < 0,
        "no limit for the currency": ~items["currency"].isin(list(limits)),
    }
    scope = mark_events(events, items["event"])
    unchecked = {
        reason: mark_events(events, items["event"][mask]) for reason, mask in is_missing.items()
    }
    items = items[~np.logical_or.reduce(list(is_missing.values()))].sort_values(
        "time", kind="stable"
    )

    tables = []
    for currency, currency_items in items.groupby("currency"):
        first_values = {name: (name, "first") for name in ("event", "time", "vendor", "user")}
        orders = currency_items.groupby("order").agg(amount=("amount", "sum"), **first_values)
        orders = orders.sort_values(["vendor", "user", "time"], kind="stable")
        for value in limits[str(currency)]:
            series = _find_series(orders, value, round(days * MICROSECONDS_PER_DAY))
            table = currency_items[["event", "order", "currency"]].join(
                series, on="order", how="inner"
            )
            tables.append(table.assign(limit=value))
    if not tables:
        return cn.CheckResult(pd.DataFrame(), scope=scope, unchecked=unchecked)
    table = pd.concat(tables).drop_duplicates("event").sort_values(["first event", "event"])
    messages = format_distinct(
        lambda count, total, value, currency: (
            f"One of {count} orders that total {format_amount(total, currency)}, "
            f"each within the limit of {format_amount(value, currency)}"
        ),
        *(table[name] for name in ("count", "total", "limit", "currency")),
    )
    findings = table[["event"]].assign(other_event=table["first event"], message=messages)
    return cn.CheckResult(findings, scope=scope, unchecked=unchecked)


def _parse_limits(limit: Any, currencies: list[str]) -> dict[str, list[float]]:
    """Return the limits of each currency, highest first."""
    if not isinstance(limit, Mapping):
        if len(currencies) > 1:
            raise cn.CaseNotionError(
                f"The orders are in {', '.join(sorted(currencies))}, so limit must be a table by "
                "currency, as in limit = { EUR = 10000, USD = 11000 }."
            )
        limit = dict.fromkeys(currencies, limit)
    elif currencies == [""]:
        raise cn.CaseNotionError("limit is a table by currency. Name the column with currency_key.")
    limits = {}
    for currency, values in limit.items():
        values = to_list(values)
        if not values or not all(isinstance(value, int | float) and value > 0 for value in values):
            raise cn.CaseNotionError(f"limit must hold numbers above 0, got {values!r}.")
        limits[currency if currency in currencies else currency.strip().upper()] = sorted(
            values, reverse=True
        )
    return limits


def _find_series(orders: pd.DataFrame, limit: float, window: int) -> pd.DataFrame:
    """Return the size, total and first event of the series of each order that is in one.

    `orders` is sorted by vendor, user and time. Overlapping windows form one series.
    """
    orders = orders[(orders["amount"] > 0) & (orders["amount"].round(2) <= limit)]
    groups, times = (
        orders.groupby(["vendor", "user"]).ngroup().to_numpy(),
        orders["time"].to_numpy(),
    )
    # Ranks instead of times keep the combined search key within 64 bits.
    distinct_times = np.unique(times)
    offsets = groups * (len(distinct_times) + 1)
    keys = offsets + np.searchsorted(distinct_times, times)
    starts = np.searchsorted(keys, offsets + np.searchsorted(distinct_times, times - window))
    cumulative_cents = np.append(0, (orders["amount"] * 100).round().to_numpy(np.int64).cumsum())
    ends = np.flatnonzero(cumulative_cents[1:] - cumulative_cents[starts] > round(limit * 100))
    # `depths[i]` counts the windows above the limit that contain both order i and order i + 1.
    depths = (
        np.bincount(starts[ends], minlength=len(orders)) - np.bincount(ends, minlength=len(orders))
    ).cumsum()
    continues_series = np.roll(depths > 0, 1)
    is_member = (depths > 0) | continues_series
    series = orders[is_member].groupby(np.cumsum(~continues_series)[is_member])
    return pd.DataFrame(
        {
            "count": series["amount"].transform("size"),
            "total": series["amount"].transform("sum"),
            "first event": series["event"].transform("first"),
        }
    )
