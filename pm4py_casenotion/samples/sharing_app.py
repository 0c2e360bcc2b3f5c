"""The screens, links and user tasks of a fictional vehicle-sharing app."""

from dataclasses import dataclass

HOME = "home"
"""A placeholder for the user's dashboard, one of ``DASHBOARDS``."""
END = "done"
DASHBOARDS = {"map_dashboard": 0.6, "basic_dashboard": 0.25, "free_floating_dashboard": 0.15}

type Weights = dict[str, float]


@dataclass(frozen=True)
class Task:
    """A Markov chain over screens, and the probability that a case follows it."""

    probability: float
    entry_weights: Weights
    transitions: dict[str, Weights]


def _build_search_transitions(exit_weights: Weights) -> dict[str, Weights]:
    """Return the vehicle search that two tasks share, with ``exit_weights`` at ``pre_booking``."""
    detail_weights: Weights = {"availability_calendar": 3, "tariffs": 1.5, "car_features": 0.7}
    return {
        HOME: {"pre_booking": 6, "search": 2, "station_details": 2, "vehicle_filter": 1},
        "search": {"search_results": 1},
        "search_results": {"pre_booking": 6, "vehicle_filter": 1, "station_details": 1},
        "vehicle_filter": {"search_results": 1},
        "station_details": {"pre_booking": 1},
        "pre_booking": {**detail_weights, "insurance_details": 0.4, **exit_weights},
        "availability_calendar": {"pre_booking": 1},
        "tariffs": {"pre_booking": 4, "insurance_details": 1},
        "car_features": {"pre_booking": 1},
        "insurance_details": {"pre_booking": 1},
    }


_OPEN_BOOKING_TRANSITIONS: dict[str, Weights] = {
    HOME: {"booking": 6, "menu": 4},
    "menu": {"my_bookings": 1},
    "my_bookings": {"booking": 1},
}

TASKS = {
    "look for a vehicle": Task(
        0.24, {HOME: 1}, _build_search_transitions({END: 8, "station_details": 1})
    ),
    "book": Task(
        0.18,
        {HOME: 9, "pre_booking": 1},
        {
            **_build_search_transitions({"confirm_booking": 7}),
            "confirm_booking": {"booking_confirmed": 8, "payment_methods": 1},
            "payment_methods": {"confirm_booking": 2, "add_payment_method": 1},
            "add_payment_method": {"payment_methods": 1},
            "booking_confirmed": {"booking": 6, END: 4},
            "booking": {END: 1},
        },
    ),
    "check a booking": Task(
        0.12,
        {HOME: 8, "booking": 2},
        {
            **_OPEN_BOOKING_TRANSITIONS,
            "booking": {END: 6, "directions": 2, "edit_booking": 2, "cancel_booking": 1},
            "directions": {END: 1},
            "edit_booking": {"availability_calendar": 1},
            "availability_calendar": {"confirm_booking": 1},
            "confirm_booking": {"booking_confirmed": 1},
            "booking_confirmed": {END: 1},
            "cancel_booking": {"my_bookings": 1, END: 3},
        },
    ),
    "start a trip": Task(
        0.15,
        {HOME: 7, "booking": 3},
        {
            **_OPEN_BOOKING_TRANSITIONS,
            "booking": {"unlock_vehicle": 7, "directions": 1.5, "damages": 1.5},
            "directions": {"booking": 1},
            "damages": {"cleanliness": 3, "report_damage": 1},
            "report_damage": {"damages": 1},
            "cleanliness": {"unlock_vehicle": 1},
            "unlock_vehicle": {"active_trip": 9, "unlock_vehicle": 1},
            "active_trip": {END: 1},
        },
    ),
    "park or extend": Task(
        0.05,
        {HOME: 4, "active_trip": 6},
        {
            HOME: {"active_trip": 1},
            "active_trip": {"intermediate_lock": 5, "extend_booking": 2, "fuel_card": 2},
            "intermediate_lock": {"intermediate_action": 1},
            "intermediate_action": {END: 3, "active_trip": 1},
            "extend_booking": {END: 1},
            "fuel_card": {END: 1},
        },
    ),
    "end a trip": Task(
        0.14,
        {HOME: 5, "active_trip": 5},
        {
            HOME: {"active_trip": 1},
            "active_trip": {"end_booking": 20, "intermediate_lock": 1, "report_damage": 1},
            "intermediate_lock": {"intermediate_action": 1},
            "intermediate_action": {"active_trip": 1},
            "report_damage": {"active_trip": 1},
            "end_booking": {"return_checklist": 1},
            "return_checklist": {"trip_summary": 1},
            "trip_summary": {"rate_trip": 3, "invoice_details": 1, END: 6},
            "rate_trip": {END: 1},
            "invoice_details": {END: 1},
        },
    ),
    "manage the account": Task(
        0.08,
        {HOME: 9, "invoice_details": 1},
        {
            HOME: {"menu": 1},
            "menu": {"profile": 4, "invoices": 4, "settings": 2},
            "profile": {"payment_methods": 3, "driving_licence": 2, END: 2},
            "payment_methods": {"add_payment_method": 1, END: 2},
            "add_payment_method": {"payment_methods": 1},
            "driving_licence": {END: 1},
            "invoices": {"invoice_details": 4, END: 1},
            "invoice_details": {"invoices": 1, END: 2},
            "settings": {END: 1},
        },
    ),
    "get help": Task(
        0.04,
        {HOME: 1},
        {
            HOME: {"menu": 1},
            "menu": {"help": 4, "tariffs": 1},
            "help": {"help_article": 3, "contact_support": 1},
            "help_article": {"help_article": 2, "contact_support": 1, END: 3},
            "contact_support": {END: 1},
            "tariffs": {END: 1},
        },
    ),
}

SCREENS_WITH_HOME_BUTTON = (
    "pre_booking", "booking", "booking_confirmed", "cancel_booking", "active_trip", "trip_summary",
    "rate_trip", "extend_booking", "profile", "invoices", "settings", "contact_support", "menu",
)  # fmt: skip
"""Screens with a button that leads to the dashboard."""

UNUSED_LINKS = (
    ("booking", "help"), ("active_trip", "help"), ("booking", "tariffs"), ("menu", "search"),
    ("trip_summary", "contact_support"), ("settings", "profile"), ("my_bookings", "invoices"),
)  # fmt: skip
"""Links that no task uses, as real apps also have."""

DWELL_SECONDS = {
    "search": 12, "availability_calendar": 14, "tariffs": 15, "insurance_details": 20,
    "add_payment_method": 60, "directions": 150, "damages": 50, "report_damage": 80,
    "unlock_vehicle": 18, "intermediate_action": 240, "return_checklist": 45, "help_article": 35,
    "contact_support": 70, "driving_licence": 50, "menu": 2, "my_bookings": 3,
}  # fmt: skip
"""The median dwell time of the screens that differ from the default."""
