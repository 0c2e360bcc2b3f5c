"""Format-1 models that were fitted with options or on logs that ``v1/`` does not cover.

Release 0.1.0 wrote ``v1_options/`` by running this file, so it imports public names only. Never
run it with a later release.
"""

import json
from pathlib import Path

import pandas as pd

import pm4py_casenotion as cn

FIXTURE_DIRECTORY = Path(__file__).with_name("v1_options")
GAME_OPTIONS = {"success": "/subscribe/17", "failure": "/cancel/17", "actors": "actor"}
# Model name: log name, insertion verb.
MODELS = {
    "link_graph": ("clicks", cn.segment),
    "examples": ("clicks", cn.segment),
    "context_keys": ("clicks", cn.segment),
    "start_activities": ("clicks", cn.segment),
    "timeout_fallback": ("clicks", cn.segment),
    "url_cases": ("urls", cn.segment),
    "auto_sessions": ("clicks", cn.insert_patterns),
    "url_patterns": ("pages", cn.insert_patterns),
    "url_clusters": ("pages", cn.insert_clusters),
    "url_game": ("journeys", cn.insert_game),
    "export_cases": ("export", cn.segment),
    "export_patterns": ("export", cn.insert_patterns),
    "export_clusters": ("export", cn.insert_clusters),
}


def compute_inserted_columns(name):
    """Return the columns that the model ``name`` inserts into its stored log."""
    log_name, insert = MODELS[name]
    log = FIXTURE_DIRECTORY / f"{log_name}.csv"
    result = insert(log, FIXTURE_DIRECTORY / f"{name}.zip").sort_index()
    inserted = result.filter(regex="^casenotion:|^(case:)?concept:name$")
    return {column: values.tolist() for column, values in inserted.items()}


def build_logs():
    clicks = cn.sample_log("clicks").sort_values("user", kind="stable", ignore_index=True)[:2000]
    urls = "/" + clicks["screen"] + "/" + (clicks.index % 701).astype(str)
    urls = urls.mask(clicks.index % 17 == 5, "/static/app.js")
    journeys = cn.sample_log("journeys").sort_values("case", kind="stable")
    # An export with every kind of column that later releases interpret by default.
    minutes = clicks["timestamp"].dt.floor("min")
    export = clicks.assign(
        timestamp=minutes,
        end_time=clicks["timestamp"],
        event_index=clicks.index,
        anonymous_id="a" + clicks["user"],
        user=clicks["user"].mask(clicks.index % 20 == 3),
    )
    export = pd.concat(
        [export.assign(**{"lifecycle:transition": name}) for name in ("complete", "start")]
    ).sort_index(ascending=False, kind="stable", ignore_index=True)
    export = pd.concat([export[-200:], export[:-200]], ignore_index=True)
    return {
        "export": export,
        "clicks": clicks,
        "urls": clicks.assign(screen=urls),
        "pages": clicks.assign(screen=urls.str.replace(r"\d+$", "17", regex=True)),
        "journeys": journeys.assign(
            activity="/" + journeys["activity"].str.replace(" ", "_") + "/17"
        ),
    }


def discover_models(logs):
    clicks, urls = logs["clicks"], logs["urls"]
    next_screen = clicks.groupby("true_case")["screen"].shift(-1)
    links = pd.DataFrame({"source": clicks["screen"], "target": next_screen}).dropna()
    # These examples contradict the true cases, so only pinned cuts reproduce them.
    examples = clicks[:40].assign(
        **{
            "case:concept:name": clicks["user"][:40].astype(str)
            + (clicks.index[:40] // 7).astype(str)
        }
    )
    case_options = {
        "link_graph": {"link_graph": sorted(set(links.itertuples(index=False, name=None)))},
        "examples": {"examples": examples},
        "context_keys": {"context_keys": ["os", "true_case"]},
        "start_activities": {"start_activities": ["map_dashboard"], "longest_pause": "2min"},
    }
    return {
        **{
            name: cn.discover_case_notion(clicks, **options)
            for name, options in case_options.items()
        },
        "timeout_fallback": cn.discover_case_notion(clicks[:12]),
        "url_cases": cn.discover_case_notion(urls),
        "auto_sessions": cn.discover_patterns(clicks, sessions="auto"),
        "url_patterns": cn.discover_patterns(logs["pages"]),
        "url_clusters": cn.discover_clusters(logs["pages"], object_key="user"),
        "export_cases": cn.discover_case_notion(logs["export"]),
        "export_patterns": cn.discover_patterns(logs["export"]),
        "export_clusters": cn.discover_clusters(logs["export"], object_key="user"),
        "url_game": cn.discover_game(logs["journeys"], **GAME_OPTIONS),
    }


def generate_fixtures():
    logs = build_logs()
    for name, log in logs.items():
        cn.write_log(log[:200], FIXTURE_DIRECTORY / f"{name}.csv")
    for name, model in discover_models(logs).items():
        cn.write_model(model, FIXTURE_DIRECTORY / f"{name}.zip")
        inserted_json = json.dumps(compute_inserted_columns(name))
        (FIXTURE_DIRECTORY / f"{name}.json").write_text(inserted_json + "\n", "utf-8")


if __name__ == "__main__":
    generate_fixtures()
