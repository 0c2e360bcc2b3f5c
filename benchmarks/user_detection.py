"""Measure how often the user column is found after it is renamed to a meaningless word.

Run as ``python -m benchmarks.user_detection DIRECTORY``, on logs with a column ``user``.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from pm4py_casenotion.events.loading import load_events
from pm4py_casenotion.events.user_inference import UnknownUserError

HIDDEN_NAME = "zorp"


def hide_user_column(log: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return variants of ``log`` in which only values reveal the user."""
    codes, users = pd.factorize(log["user"])
    generator = np.random.default_rng(0)
    renamed = log.rename(columns={"user": HIDDEN_NAME})
    letters = str.maketrans("0123456789", "aeioubdklm")
    decoys = {
        "blick": generator.integers(4, size=len(users))[codes],  # a property of the user
        "frob": generator.integers(30, size=len(log)),  # noise
        "quux": pd.factorize(log["activity"])[0] % 5,  # a property of the activity
    }
    return {
        "renamed": renamed,
        "ids as words": renamed.assign(**{HIDDEN_NAME: log["user"].str.translate(letters)}),
        "with three decoys": renamed.assign(**decoys),
    }


def classify_detection(log: pd.DataFrame) -> str:
    """Return "found", "asked", or "mixed" if a stream would hold several users."""
    try:
        return "found" if load_events(log).keys.stream == HIDDEN_NAME else "mixed"
    except UnknownUserError:
        return "asked"


def main() -> None:
    """Print the outcomes of each multi-user log, and their totals by variant."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    totals: dict[str, Counter[str]] = {}
    for path in sorted(parser.parse_args().directory.glob("*.csv.gz")):
        log = pd.read_csv(path, dtype=str, keep_default_na=False)
        if "user" in log and log["user"].nunique() > 1:
            outcomes = {
                name: classify_detection(log) for name, log in hide_user_column(log).items()
            }
            print(f"{path.name:40}", *outcomes.values())
            for name, outcome in outcomes.items():
                totals.setdefault(name, Counter())[outcome] += 1
    for name, counts in totals.items():
        print(f"{name}: {dict(counts)}")


if __name__ == "__main__":
    main()
