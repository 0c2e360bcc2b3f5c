"""The public logs on which the shipped weights are fitted, and their cross-validation folds."""

from pathlib import Path

import pandas as pd

from pm4py_casenotion.cases.auto.keywords import classify_labels
from pm4py_casenotion.cases.auto.vocabulary import build_vocabulary, encode_activities
from training.augmentation import drop_single_event_streams
from training.labeled_log import LabeledLog

# Only logs under MIT, BSD, Apache, PostgreSQL, CC0 or CC BY terms; docs/benchmarks.md credits
# them. Logs from one source share a fold.
FOLDS = (
    ("chat_operators", "ide_ocaml_editor", "search_video_queries", "ui_quiz_assistant"),
    ("chat_support_channel", "learning_network_puzzle", "ui_grid_coloring", "vcs_pull_requests"),
    ("game_tower_puzzle", "machine_connection_pooler", "ui_grid_puzzles"),
    ("ide_code_completion", "machine_shop_services", "machine_ticket_services", "ui_map_clicks"),
)
TRAINING_LOGS = tuple(name for fold in FOLDS for name in fold)


def load_real_log(path: Path) -> LabeledLog:
    """Read a CSV file with the columns user, activity, timestamp and true_case."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], utc=True, format="ISO8601")
    frame = frame.sort_values(["user", "timestamp"], kind="stable")
    activity, labels = pd.factorize(frame["activity"])
    gap = frame.groupby("user")["timestamp"].diff().dt.total_seconds().fillna(0)
    log = LabeledLog(
        pd.factorize(frame["user"])[0],
        pd.factorize(frame["true_case"])[0],
        encode_activities(build_vocabulary(labels, activity), labels)[0][activity],
        gap.to_numpy(),
        classify_labels(labels)[activity],
    )
    return drop_single_event_streams(log)
