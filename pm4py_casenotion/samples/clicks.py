"""Simulation of a vehicle-sharing app's click log, with the five columns of Pegoraro et al."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.label_encoding import decode_labels
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.samples import sharing_app as app

_START_TIME = pd.Timestamp("2024-03-04", tz="UTC")
_DAY_COUNT = 28
_TEAM_COUNT = 6
_EVENTS_PER_USER = 50
_MAX_CASE_LENGTH = 40
_ANDROID_PROBABILITY = 0.42
_BACK_PROBABILITY = 0.07
_ABANDON_PROBABILITY = 0.035
_RETURN_HOME_PROBABILITY = 0.4
_SAME_VISIT_PROBABILITY = 0.3
_INTERRUPTION_PROBABILITY_WITHIN_CASE = 0.015
_INTERRUPTION_PROBABILITY_BETWEEN_CASES = 0.35
_DEFAULT_DWELL_SECONDS = 5
_MIN_VISIT_GAP_SECONDS = 30
_HOURLY_WEIGHTS = (2, 1, 1, 1, 1, 2, 5, 10, 12, 9, 8, 8, 9, 9, 9, 10, 13, 14, 12, 9, 7, 6, 4, 3)

_SCREENS = sorted({screen for task in app.TASKS.values() for screen in task.transitions})
_HOME_CODE = _SCREENS.index(app.HOME)
_END_CODE = len(_SCREENS)


def simulate_log(
    *,
    events: Annotated[int, Ge(1)] = 10_000,
    users: Annotated[int, Ge(1)] | None = None,
    true_task: bool = False,
    random_state: int = 0,
) -> pd.DataFrame:
    """Simulate four weeks of clicks in time order, with the ground truth in ``true_case``.

    Users navigate back, abandon tasks, are interrupted, and start tasks without a gap.

    :param events: the number of rows.
    :param users: the number of users; by default one per 50 events. Their volume is heavy-tailed,
        and some have no events.
    :param true_task: add the column ``true_task``, the task that each case attempts.
    :param random_state: the seed.
    """
    if users is None:
        users = max(1, events // _EVENTS_PER_USER)
    rng = np.random.default_rng(random_state)
    cases, screens, tasks, continues_visit = _simulate_cases(events, rng)

    starts_visit = mark_run_starts(cases) & ~continues_visit[cases]
    visits = np.cumsum(starts_visit) - 1
    visit_users = _sample_indices(rng.lognormal(0, 1.2, users), int(visits[-1]) + 1, rng)
    event_users = visit_users[visits]
    is_android = rng.random(users) < _ANDROID_PROBABILITY
    gap_scales = rng.lognormal(0, 0.3, users) * np.where(is_android, 1.4, 1)
    gaps = _simulate_gaps(screens, mark_run_starts(cases), rng) * gap_scales[event_users]
    gaps[starts_visit] = 0
    visit_durations = np.add.reduceat(gaps, np.flatnonzero(starts_visit))
    seconds = _schedule_visits(visit_users, visit_durations, rng)[visits]
    seconds += pd.Series(gaps).groupby(visits).cumsum().to_numpy()

    dashboards = len(_SCREENS) + _sample_indices(app.DASHBOARDS.values(), users, rng)
    screens = np.where(screens == _HOME_CODE, dashboards[event_users], screens)
    teams = _sample_indices(1 / np.arange(1, _TEAM_COUNT + 1), users, rng)
    order = np.argsort(seconds, kind="stable")
    event_users, cases = event_users[order], pd.factorize(cases[order])[0]
    milliseconds = (seconds[order] * 1000).astype(np.int64)
    log = pd.DataFrame(
        {
            "timestamp": _START_TIME + pd.to_timedelta(milliseconds, "ms"),
            "screen": decode_labels([*_SCREENS, *app.DASHBOARDS], screens[order]),
            "user": decode_labels(_format_ids("u", users), event_users),
            "team": decode_labels(_format_ids("t", _TEAM_COUNT), teams[event_users]),
            "os": decode_labels(["iOS", "Android"], is_android[event_users].astype(np.int8)),
            "true_case": decode_labels(_format_ids("c", cases.max() + 1), cases),
        }
    )
    return log.assign(true_task=decode_labels(list(app.TASKS), tasks[order])) if true_task else log


def list_links() -> list[tuple[str, str]]:
    """Return the app's links, excluding back navigation and notifications."""
    edges = {*app.UNUSED_LINKS, *((screen, app.HOME) for screen in app.SCREENS_WITH_HOME_BUTTON)}
    for task in app.TASKS.values():
        edges |= {
            (source, target)
            for source, choices in task.transitions.items()
            for target in choices
            if target != app.END
        }
    expansions = {screen: [screen] for screen in _SCREENS} | {app.HOME: list(app.DASHBOARDS)}
    return sorted(
        (source_screen, target_screen)
        for source, target in edges
        for source_screen in expansions[source]
        for target_screen in expansions[target]
    )


def _simulate_cases(
    event_count: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray, IntArray, BoolArray]:
    """Return the case, screen and task of each event, and whether each case continues a visit."""
    paths, tasks = _simulate_paths(event_count // 3 + 1, rng)
    while (paths >= 0).sum() - len(paths) < event_count:
        new_paths, new_tasks = _simulate_paths(event_count // 3 + 1, rng)
        paths, tasks = np.vstack([paths, new_paths]), np.append(tasks, new_tasks)
    lengths = (paths >= 0).sum(axis=1)
    continues_visit = rng.random(len(paths)) < _SAME_VISIT_PROBABILITY
    continues_visit[0] = False
    # A case that starts on the screen where the previous one ended does not reopen it.
    previous_last_screens = np.roll(paths[np.arange(len(paths)), lengths - 1], 1)
    paths[continues_visit & (paths[:, 0] == previous_last_screens) & (lengths > 1), 0] = -1
    cases, positions = (index[:event_count] for index in np.nonzero(paths >= 0))
    return cases, paths[cases, positions], tasks[cases], continues_visit


def _simulate_paths(case_count: int, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    """Return ``case_count`` rows of screen codes, padded with -1, and the task of each row."""
    tasks = app.TASKS.values()
    entry_cdfs = np.array([_compute_cdf(task.entry_weights) for task in tasks])
    transition_cdfs = np.array(
        [
            [_compute_cdf(task.transitions.get(screen, {app.END: 1})) for screen in _SCREENS]
            for task in tasks
        ]
    )
    has_home_button = np.isin(_SCREENS, app.SCREENS_WITH_HOME_BUTTON)

    def sample_screens(cdfs: FloatArray) -> IntArray:
        return (cdfs > rng.random((len(cdfs), 1), dtype=np.float32)).argmax(axis=1)

    task_codes = _sample_indices((task.probability for task in tasks), case_count, rng)
    paths = np.full((case_count, _MAX_CASE_LENGTH), -1, dtype=np.int8)
    paths[:, 0] = sample_screens(entry_cdfs[task_codes])
    history = paths.copy()
    depth = np.zeros(case_count, dtype=np.intp)
    active = np.arange(case_count)
    for position in range(1, _MAX_CASE_LENGTH):
        current = paths[active, position - 1]
        target = sample_screens(transition_cdfs[task_codes[active], current])
        goes_back = (rng.random(len(active)) < _BACK_PROBABILITY) & (depth[active] > 0)
        depth[active] += np.where(goes_back, -1, 1)
        target[goes_back] = history[active, depth[active]][goes_back]
        is_finished = (target == _END_CODE) | (rng.random(len(active)) < _ABANDON_PROBABILITY)
        returns_home = (
            is_finished
            & has_home_button[current]
            & (rng.random(len(active)) < _RETURN_HOME_PROBABILITY)
        )
        paths[active[returns_home], position] = _HOME_CODE
        active, target = active[~is_finished], target[~is_finished]
        paths[active, position] = history[active, depth[active]] = target
    return paths, task_codes


def _compute_cdf(weights: app.Weights) -> FloatArray:
    cumulative_weights = np.cumsum([weights.get(name, 0) for name in (*_SCREENS, app.END)])
    return (cumulative_weights / cumulative_weights[-1]).astype(np.float32)


def _simulate_gaps(
    screens: IntArray, starts_case: BoolArray, rng: np.random.Generator
) -> FloatArray:
    """Return the seconds before each event: the dwell time plus occasional interruptions."""
    event_count = len(screens)
    median_seconds = np.array(
        [app.DWELL_SECONDS.get(name, _DEFAULT_DWELL_SECONDS) for name in _SCREENS]
    )
    dwell_seconds = 0.3 + median_seconds[np.roll(screens, 1)] * rng.lognormal(0, 0.9, event_count)
    is_interrupted = rng.random(event_count) < np.where(
        starts_case, _INTERRUPTION_PROBABILITY_BETWEEN_CASES, _INTERRUPTION_PROBABILITY_WITHIN_CASE
    )
    return dwell_seconds + is_interrupted * rng.lognormal(np.log(200), 1.2, event_count)


def _schedule_visits(
    visit_users: IntArray, durations: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return the start of each visit in seconds, delayed so that a user's visits do not overlap."""
    visit_count = len(visit_users)
    days = rng.integers(_DAY_COUNT, size=visit_count)
    hours = days * 24 + _sample_indices(_HOURLY_WEIGHTS, visit_count, rng)
    earliest_starts = (hours + rng.random(visit_count)) * 3600
    order = np.lexsort((earliest_starts, visit_users))
    blocked_seconds = pd.Series(durations[order] + _MIN_VISIT_GAP_SECONDS)
    offsets = blocked_seconds.groupby(visit_users[order]).cumsum() - blocked_seconds
    starts = np.empty(visit_count)
    starts[order] = (
        offsets + (earliest_starts[order] - offsets).groupby(visit_users[order]).cummax()
    )
    return starts


def _sample_indices(weights: Iterable[float], count: int, rng: np.random.Generator) -> IntArray:
    values = np.fromiter(weights, dtype=float)
    return rng.choice(len(values), size=count, p=values / values.sum())


def _format_ids(prefix: str, count: int) -> list[str]:
    width = len(str(count))
    return [f"{prefix}{number:0{width}}" for number in range(1, count + 1)]
