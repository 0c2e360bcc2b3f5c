"""Loaders for the paper's public logs and the options that it used for each."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

STUDIES = ("greps", "bpic17_1", "bpic17_2")
FLOW_DECIMALS = {"greps": 5, "bpic17_1": 4, "bpic17_2": 4}
REDUCTION_DECIMALS = {"greps": 2, "bpic17_1": 4, "bpic17_2": 4}
_PAPER_ROLES = {"company": "provider", "customer": "user"}


def load_study(data_directory: Path, name: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the log of the study ``name`` and the ``discover_game`` options of the paper."""
    if name == "greps":
        log = pd.read_csv(data_directory / "greps_journeys.csv")
    else:
        variants = pd.read_csv(data_directory / f"{name}_variants.csv")
        log = variants.loc[variants.index.repeat(variants["count"])].reset_index(drop=True)
        log = log.assign(case=log.index, activity=log["activities"].str.split(";"))
        log = log[["case", "activity", "outcome"]].explode("activity", ignore_index=True)
    minutes = log.groupby("case").cumcount()
    log["timestamp"] = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(minutes, unit="m")
    outcome_options = {"success": "positive", "outcome_key": "outcome"}
    return log, {**outcome_options, **_load_settings(data_directory, name.partition("_")[0])}


def load_bpic2012_options(data_directory: Path) -> dict[str, Any]:
    """Return options that preprocess BPIC 2012 like the paper preprocesses BPIC 2017."""
    settings = _load_settings(data_directory, "bpic2012")
    return {
        **settings,
        "success": "A_APPROVED",
        "failure": "A_CANCELLED",
        "keep_activities": list(settings["actors"]),
        "lifecycle": "complete",
        "collapse_repeats": True,
        "cut_at_outcome": True,
        "abandoned_after": "never",
    }


def load_bpic2012_actors(data_directory: Path) -> dict[str, str]:
    """Return the actor of each of the 24 activities of BPIC 2012."""
    entry = json.loads((data_directory / "actor_maps.json").read_text())["bpic2012"]
    dropped_actors = {
        name: _PAPER_ROLES[actor] for name, actor in entry["actors_of_dropped_activities"].items()
    }
    return _load_settings(data_directory, "bpic2012")["actors"] | dropped_actors


def _load_settings(data_directory: Path, name: str) -> dict[str, Any]:
    entry = json.loads((data_directory / "actor_maps.json").read_text())[name]
    return {
        "actors": {
            event: _PAPER_ROLES[attributes["actor"]]
            for event, attributes in entry["events"].items()
        },
        "actions": {event: attributes["action"] for event, attributes in entry["events"].items()},
        "min_support": 1,
        **{option: entry[option] for option in ("epsilon", "weight_offset", "do_nothing")},
    }
