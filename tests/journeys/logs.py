"""Builders of small logs and games for the journey tests."""

import pandas as pd

import pm4py_casenotion as cn
from benchmarks.matrix_logs import simulate_ticket_log

SAMPLE_OPTIONS = {"success": "subscribe", "failure": "cancel", "actors": "actor"}
OUTCOME_OPTIONS = {"success": "won", "failure": "lost"}


def make_log(*variants):
    """Build a log from (activities, count) pairs; activities are a list or space-separated."""
    rows, case_number = [], 0
    for activities, count in variants:
        names = activities.split() if isinstance(activities, str) else activities
        for _ in range(count):
            case_number += 1
            rows += [(f"c{case_number:05}", name, minute) for minute, name in enumerate(names)]
    log = pd.DataFrame(rows, columns=["case", "activity", "timestamp"])
    return log.assign(timestamp=pd.to_datetime(log["timestamp"] + 28_000_000, unit="m", utc=True))


def make_actors(log, *provider_activities):
    """Assign ``provider_activities`` to the provider and all other activities to the user."""
    activities = set(log["activity"])
    return {name: "provider" if name in provider_activities else "user" for name in activities}


def make_game(log, *provider_activities, **options):
    """Learn the game of ``log`` with the outcomes "won" and "lost", unless ``options`` differ."""
    defaults = {**OUTCOME_OPTIONS, "actors": make_actors(log, *provider_activities)}
    return cn.discover_game(log, **defaults | options)


def make_random_walk_game(event_count, activity_count, **options):
    """Learn a game from random walks. A high ``activity_count`` makes it large and cyclic."""
    log = simulate_ticket_log(event_count, activity_count)
    defaults = {"success": "done", "failure": "gave up", "actors": "actor", "min_support": 1}
    return cn.discover_game(log, case_id_key="ticket", **defaults, **options)
