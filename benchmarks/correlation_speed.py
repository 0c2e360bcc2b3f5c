"""CPU time and memory of correlation, as ratios.

Run: python -m benchmarks.correlation_speed DIRECTORY [cutting] [scaling] [clicks] [columns]
"""

import argparse
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pm4py_casenotion as cn

KEYS = {
    "helpdesk": ["customer"],
    "loans": [],
    "purchases": ["Purchasing_Document"],
    "sap_documents": ["document", "reference"],
}


def measure_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def repeat_log(directory, name, event_count):
    """Return copies of a log, one after another and with new ids, up to ``event_count`` events."""
    log = cn.read_log(directory / f"{name}.csv.gz", text_columns=KEYS[name]).drop(
        columns="true_case"
    )
    copies = [
        log.assign(
            timestamp=log["timestamp"] + pd.Timedelta(days=200 * index),
            **{
                key: log[key].str.replace(r"(^|;)", rf"\g<1>{index + 100}", regex=True)
                for key in KEYS[name]
            },
        )
        for index in range(event_count // len(log) + 1)
    ]
    return pd.concat(copies, ignore_index=True).head(event_count)


def compare_with_cutting(directory):
    for name in ("helpdesk", "loans", "purchases"):
        log = repeat_log(directory, name, 60_000)
        cutting, default = (
            measure_seconds(cn.segment, log, user_key="resource"),
            measure_seconds(cn.segment, log),
        )
        print(f"{name}: {default:.2f} s, {default / cutting:.1f} times cutting by user")


def measure_scaling(directory):
    for name in ("sap_documents", "helpdesk", "loans"):
        small, large = (
            measure_seconds(cn.segment, repeat_log(directory, name, size))
            for size in (10**5, 10**6)
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{name}: 1M in {large:.1f} s, {large / small:.1f} times 100k; peak {peak:.1f} GB",
            flush=True,
        )


def measure_click_overhead(directory):
    log = cn.sample_log("clicks", events=300_000)
    products = np.random.default_rng(0).integers(5000, size=len(log)).astype(str)
    for name, clicks in {"clicks": log, "with a product": log.assign(product=products)}.items():
        auto, default = (measure_seconds(cn.segment, clicks, variant=v) for v in ("auto", None))
        print(f"{name}: default {default:.2f} s, auto {auto:.2f} s")


def measure_column_growth(directory):
    log, rng = cn.read_log(directory / "helpdesk.csv.gz"), np.random.default_rng(0)
    seconds = []
    for count in (30, 300):
        noise = {
            f"x{n}": rng.integers(rng.integers(2, 3000), size=len(log)) for n in range(count - 8)
        }
        seconds.append(measure_seconds(cn.suggest_case_id, log.join(pd.DataFrame(noise))))
    print(f"suggest: 300 columns in {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f} times 30")


def main():
    measurements = {
        "cutting": compare_with_cutting,
        "scaling": measure_scaling,
        "clicks": measure_click_overhead,
        "columns": measure_column_growth,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("measurements", nargs="*", default=list(measurements))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cn.CaseNotionWarning)
    for options in ({}, {"user_key": "resource"}):  # loads the libraries
        cn.segment(arguments.directory / "helpdesk.csv.gz", **options)
    for name in arguments.measurements:
        measurements[name](arguments.directory)


if __name__ == "__main__":
    main()
