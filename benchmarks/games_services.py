"""Simulated services whose provider choices have known effects."""

from collections.abc import Callable

import numpy as np
import pandas as pd

OPTIONS = {"success": "buy", "failure": "leave", "actors": "actor"}
PROVIDER_ACTIVITIES = ("call", "mail", "gift", "coupon", "tips", "approve", "reject")
PAGES = np.array([f"page {letter}" for letter in "abcdef"])


class Simulation:
    """A log under construction. Each method handles all journeys at once."""

    def __init__(self, seed: int, journey_count: int) -> None:
        self.rng, self.journey_count = np.random.default_rng(seed), journey_count
        self.steps: list[np.ndarray] = []
        self.columns: dict[str, np.ndarray] = {}
        self.start_days = self.rng.uniform(0, 300, journey_count)
        self.add_step("start")

    def draw(self, probability: float | np.ndarray) -> np.ndarray:
        return self.rng.random(self.journey_count) < probability

    def add_step(self, activities: str | np.ndarray, is_active: bool | np.ndarray = True) -> None:
        self.steps.append(np.broadcast_to(np.where(is_active, activities, ""), self.journey_count))

    def add_choice(
        self,
        probability: float | np.ndarray,
        first: str = "call",
        second: str = "mail",
        is_active: bool | np.ndarray = True,
    ) -> np.ndarray:
        """Add ``first`` with ``probability`` and otherwise ``second``; return where it is first."""
        is_first = self.draw(probability)
        self.add_step(np.where(is_first, first, second), is_active)
        return is_first & is_active

    def add_pages(self, count: int, is_active: bool | np.ndarray = True) -> None:
        for _ in range(count):
            self.add_step(self.rng.choice(PAGES, self.journey_count), is_active)

    def build_log(self, success_probability: float | np.ndarray) -> pd.DataFrame:
        self.add_choice(success_probability, "buy", "leave")
        steps = np.column_stack(self.steps)
        cases, positions = np.nonzero(steps != "")
        minutes = self.rng.exponential(10, steps.shape).cumsum(axis=1)[cases, positions]
        seconds = (self.start_days[cases] * 86_400 + minutes * 60).astype(int) + positions
        activities = pd.Series(steps[cases, positions])
        return pd.DataFrame(
            {
                "case": cases,
                "activity": activities,
                "timestamp": pd.to_datetime(seconds + 1_704_067_200, unit="s", utc=True),
                "actor": activities.isin(PROVIDER_ACTIVITIES).map(
                    {True: "provider", False: "user"}
                ),
                **{name: values[cases] for name, values in self.columns.items()},
            }
        )


type Service = Callable[[Simulation, float], pd.DataFrame]
"""A function from the effect of "call", against "mail", to a log."""


def simulate_direct(simulation: Simulation, effect: float) -> pd.DataFrame:
    """A randomized choice directly before the outcome."""
    return simulation.build_log(0.5 + effect * simulation.add_choice(0.5))


def simulate_delayed(simulation: Simulation, effect: float) -> pd.DataFrame:
    """A randomized choice five events before the outcome."""
    is_called = simulation.add_choice(0.5)
    simulation.add_pages(5)
    return simulation.build_log(0.5 + effect * is_called)


def simulate_history_confounder(simulation: Simulation, effect: float) -> pd.DataFrame:
    """Staff call 80% of those who viewed pricing, who succeed 30 points more often anyway."""
    is_warm = simulation.add_choice(0.5, "pricing", "blog")
    simulation.add_pages(2)
    is_called = simulation.add_choice(np.where(is_warm, 0.8, 0.2))
    return simulation.build_log(0.3 + 0.3 * is_warm + effect * is_called)


def simulate_column_confounder(simulation: Simulation, effect: float) -> pd.DataFrame:
    """A case column decides who is called: warm users if calls are useless, else cold ones."""
    is_warm = simulation.draw(0.5)
    simulation.columns["lead"] = np.where(is_warm, "warm", "cold")
    simulation.add_pages(2)
    is_called = simulation.add_choice(np.where(is_warm == (effect == 0), 0.8, 0.2))
    return simulation.build_log(0.3 + 0.3 * is_warm + effect * is_called)


def simulate_numeric_confounder(simulation: Simulation, effect: float) -> pd.DataFrame:
    """A skewed score acts through a threshold and a trend, among ten irrelevant columns."""
    rng, count = simulation.rng, simulation.journey_count
    scores = rng.normal(size=count)
    simulation.columns = {f"noise {index}": rng.normal(size=count) for index in range(10)}
    simulation.columns["score"] = np.exp(scores)
    level = (scores > 0.4) + 0.3 * np.tanh(scores)
    is_called = simulation.add_choice(0.35 + 0.35 * level)
    return simulation.build_log(0.3 + 0.3 * level + effect * is_called)


def simulate_interaction(simulation: Simulation, effect: float) -> pd.DataFrame:
    """The confounder is the exclusive or of a column and an earlier activity."""
    simulation.columns["phone"] = simulation.draw(0.5)
    is_warm = simulation.add_choice(0.5, "pricing", "blog") ^ simulation.columns["phone"]
    simulation.add_pages(3)
    is_called = simulation.add_choice(np.where(is_warm, 0.75, 0.25))
    return simulation.build_log(0.3 + 0.3 * is_warm + effect * is_called)


def simulate_order(simulation: Simulation, effect: float) -> pd.DataFrame:
    """The confounder is the order of two activities in the middle of the history."""
    simulation.add_pages(3)
    is_warm = simulation.add_choice(0.5, "pricing", "blog")
    simulation.add_step(np.where(is_warm, "blog", "pricing"))
    simulation.add_pages(3)
    is_called = simulation.add_choice(np.where(is_warm, 0.8, 0.2))
    return simulation.build_log(0.3 + 0.3 * is_warm + effect * is_called)


def simulate_regions(simulation: Simulation, effect: float) -> pd.DataFrame:
    """The confounder is a column with 100 values."""
    regions = simulation.rng.integers(0, 100, simulation.journey_count)
    simulation.columns["region"] = np.char.add("r", regions.astype(str))
    level = simulation.rng.random(100)[regions]
    is_called = simulation.add_choice(0.2 + 0.6 * level)
    return simulation.build_log(0.2 + 0.5 * level + effect * is_called)


def simulate_drift(simulation: Simulation, effect: float) -> pd.DataFrame:
    """Calls and success both become more frequent, and a case column leaks the outcome."""
    level = simulation.start_days / 300
    is_called = simulation.add_choice(0.2 + 0.6 * level)
    log = simulation.build_log(0.2 + 0.4 * level + effect * is_called)
    is_bought = simulation.steps[-1] == "buy"
    revenues = is_bought * simulation.rng.uniform(10, 99, simulation.journey_count)
    return log.assign(revenue=revenues[log["case"]])


def simulate_browsing_loop(simulation: Simulation, effect: float) -> pd.DataFrame:
    """The number of passes through a loop before the choice is the confounder."""
    pass_counts = np.minimum(simulation.rng.geometric(0.35, simulation.journey_count), 10)
    for index in range(10):
        simulation.add_step("search", pass_counts > index)
        simulation.add_pages(1, pass_counts > index)
    level = np.minimum(pass_counts, 5) / 5
    is_called = simulation.add_choice(0.1 + 0.7 * level)
    simulation.add_pages(2)
    return simulation.build_log(0.2 + 0.4 * level + effect * is_called)


def simulate_repeated_choice(simulation: Simulation, effect: float) -> pd.DataFrame:
    """The choice recurs up to four times in a loop. Each call adds ``effect``."""
    is_warm = simulation.add_choice(0.5, "pricing", "blog")
    is_active, probability = simulation.draw(1), 0.2 + 0.3 * is_warm
    for _ in range(4):
        simulation.add_step("question", is_active)
        probability += effect * simulation.add_choice(0.3 + 0.4 * is_warm, is_active=is_active)
        is_active &= simulation.draw(0.5)
    return simulation.build_log(probability)


def simulate_three_decisions(simulation: Simulation, effect: float) -> pd.DataFrame:
    """Useless choices surround the call, and the last one depends on a result of the call."""
    simulation.add_choice(0.5, "gift", "tips")
    is_warm = simulation.add_choice(0.5, "pricing", "blog")
    is_called = simulation.add_choice(np.where(is_warm, 0.3, 0.7))
    is_engaged = simulation.add_choice(0.3 + effect / 0.3 * is_called, "demo", "faq")
    simulation.add_pages(1)
    simulation.add_choice(np.where(is_engaged, 0.8, 0.3), "coupon", "tips")
    return simulation.build_log(0.2 + 0.25 * is_warm + 0.3 * is_engaged)


SERVICES: dict[str, Service] = {
    name.removeprefix("simulate_"): function
    for name, function in list(globals().items())
    if name.startswith("simulate_")
}


def build_service_log(
    name: str, effect: float, seed: int = 0, journey_count: int = 4000
) -> pd.DataFrame:
    """Return a log of the service ``name``, in which a call adds ``effect`` to success."""
    return SERVICES[name](Simulation(seed, journey_count), effect)
