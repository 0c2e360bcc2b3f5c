"""Simulation of a purchase-to-pay extract in four tables, none of which has a case id."""

from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge

_START = pd.Timestamp("2024-01-08", tz="UTC")
_WORKDAY_COUNT = 120
_WORKDAY_HOURS = 9
_WORKDAY_START_HOUR = 8
_VENDOR_COUNT = 40
_CHANGE_PROBABILITY = 0.2
_SECOND_DELIVERY_PROBABILITY = 0.15
_UNAPPROVED_PAYMENT_PROBABILITY = 0.04
_OPEN_INVOICE_PROBABILITY = 0.05


def simulate_tables(
    *, random_state: int = 0, orders: Annotated[int, Ge(1)] = 500
) -> dict[str, pd.DataFrame]:
    """Simulate orders, deliveries, invoices and payments. Each refers only to the one before it.

    :param orders: the number of orders.
    """
    rng = np.random.default_rng(random_state)

    def draw_later_hours(hours: np.ndarray, median: float) -> np.ndarray:
        return hours + rng.lognormal(np.log(median), 0.6, len(hours))

    def draw_users(role: str, size: int) -> list[str]:
        return [f"{role}_{number}" for number in rng.integers(1, 5, size)]

    def number_documents(prefix: str, hours: np.ndarray) -> np.ndarray:
        return np.array([f"{prefix}{rank + 1001}" for rank in hours.argsort().argsort()])

    created = np.sort(rng.uniform(0, _WORKDAY_COUNT * _WORKDAY_HOURS, orders))
    order_no, amount = number_documents("PO", created), rng.lognormal(7, 1, orders).round(2)
    approved = draw_later_hours(created, 6)
    changed = draw_later_hours(approved, 8)
    is_changed = rng.random(orders) < _CHANGE_PROBABILITY
    order = np.repeat(np.arange(orders), 1 + (rng.random(orders) < _SECOND_DELIVERY_PROBABILITY))
    received = draw_later_hours(changed[order], 40)
    delivery_no = number_documents("GR", received)
    recorded = draw_later_hours(pd.Series(received).groupby(order).max().to_numpy(), 20)
    invoice_no, released = number_documents("INV", recorded), draw_later_hours(recorded, 10)
    is_released = rng.random(orders) >= _UNAPPROVED_PAYMENT_PROBABILITY
    paid = draw_later_hours(released, 60)
    tables = {
        "orders": {
            "order_no": order_no,
            "vendor": [f"vendor_{number}" for number in rng.integers(_VENDOR_COUNT, size=orders)],
            "amount": amount,
            "created_at": _to_timestamps(created),
            "created_by": draw_users("buyer", orders),
            "approved_at": _to_timestamps(approved),
            "approved_by": draw_users("manager", orders),
            "changed_at": _to_timestamps(changed).where(is_changed),
            "changed_by": pd.Series(draw_users("buyer", orders)).where(is_changed),
            "true_case": order_no,
        },
        "deliveries": {
            "delivery_no": delivery_no,
            "order_ref": order_no[order],
            "received_at": _to_timestamps(received),
            "received_by": draw_users("warehouse", len(order)),
            "true_case": order_no[order],
        },
        "invoices": {
            "invoice_no": invoice_no,
            "deliveries": pd.Series(delivery_no).groupby(order).agg(";".join),
            "amount": amount,
            "recorded_at": _to_timestamps(recorded),
            "recorded_by": draw_users("clerk", orders),
            "released_at": _to_timestamps(released).where(is_released),
            "released_by": pd.Series(draw_users("manager", orders)).where(is_released),
            "true_case": order_no,
        },
        "payments": {
            "payment_no": number_documents("PAY", paid),
            "invoice": invoice_no,
            "sent_at": _to_timestamps(paid),
            "sent_by": draw_users("treasury", orders),
            "true_case": order_no,
        },
    }
    frames = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    frames["payments"] = frames["payments"][rng.random(orders) >= _OPEN_INVOICE_PROBABILITY]
    return {
        name: frame.sort_values(frame.columns[0], ignore_index=True)
        for name, frame in frames.items()
    }


def _to_timestamps(working_hours: np.ndarray) -> pd.Series:
    workdays, hours = np.divmod(working_hours, _WORKDAY_HOURS)
    days = workdays // 5 * 7 + workdays % 5
    offsets = pd.to_timedelta(days * 24 + hours + _WORKDAY_START_HOUR, unit="h")
    return pd.Series(_START + offsets).dt.floor("s").dt.as_unit("us")
