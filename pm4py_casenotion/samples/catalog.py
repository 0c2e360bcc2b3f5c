"""Lookup of sample logs by name. They are generated on demand, so the wheel has no data files."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.options import inspect_options, validate_call_options, validate_options

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

SAMPLES = {
    "clicks": "screens of a vehicle-sharing app, with no case id",
    "course": "students' actions in an online course",
    "invoices": "purchases from vendors, from order to payment",
    "journeys": "customers' ways through a service",
}
TABLE_SAMPLES = {"purchases": "orders, deliveries, invoices and payments in four tables"}


@validate_call_options
def sample_log(
    name: str = "clicks", *, random_state: Annotated[int, Ge(0)] = 0, **options: Any
) -> pd.DataFrame:
    """Return a simulated log, which contains no data of real people.

    :param name: clicks (for ``segment``), course (for ``discover_patterns``), invoices (for
        ``discover_clusters`` and ``run_checks``) or journeys (for ``discover_game``).
    :param random_state: the seed. Each seed gives a different log of the same process.
    :param options: options of the generator, such as ``events=1_000_000`` for clicks.

    >>> sample_log("clicks").columns.tolist()
    ['timestamp', 'screen', 'user', 'team', 'os', 'true_case']
    """
    if name in TABLE_SAMPLES:
        raise CaseNotionError(f"The sample {name!r} has several tables. Use sample_tables.")
    simulate = import_generator(name).simulate_log
    options = validate_options(options, inspect_options(simulate), f"The sample {name!r}")
    return simulate(random_state=random_state, **options)


@validate_call_options
def sample_tables(
    name: str = "purchases", *, random_state: Annotated[int, Ge(0)] = 0, **options: Any
) -> dict[str, pd.DataFrame]:
    """Return simulated tables of records by name, for ``build_event_log``.

    :param name: purchases.
    :param random_state: the seed.
    :param options: options of the generator, such as ``orders=10_000``.

    >>> list(sample_tables("purchases"))
    ['orders', 'deliveries', 'invoices', 'payments']
    """
    if name not in TABLE_SAMPLES:
        raise CaseNotionError(f"name={name!r} must be one of {format_items(TABLE_SAMPLES)}.")
    simulate = import_generator(name).simulate_tables
    options = validate_options(options, inspect_options(simulate), f"The sample {name!r}")
    return simulate(random_state=random_state, **options)


@validate_call_options
def sample_links(name: str = "clicks") -> nx.DiGraph:
    """Return the directed graph of screen links of the sample ``name``. Only clicks has one.

    >>> sample_links("clicks").has_edge("menu", "my_bookings")
    True
    """
    import networkx as nx

    module = import_generator(name)
    if not hasattr(module, "list_links"):
        raise CaseNotionError(f"The sample {name!r} has no link graph. Use the sample 'clicks'.")
    return nx.DiGraph(module.list_links())


def import_generator(name: str) -> ModuleType:
    """Import the module that simulates the sample ``name``."""
    if name not in (names := SAMPLES | TABLE_SAMPLES):
        raise CaseNotionError(
            f"There is no sample {name!r}.{format_suggestion(name, names)} "
            f"Choose from {format_items(names)}."
        )
    return importlib.import_module(f"{__package__}.{name}")
