"""Benchmark log input and output: python -m benchmarks.files [EVENT_COUNT] [--scaling]

Each job runs in a new process, which isolates its peak memory. Imports are not timed. r4pm and
Polars are included if they are installed. ``--scaling`` times only this package, at EVENT_COUNT
and at ten times as many events, which takes 8 GB of disk for the default of one million.
"""

import argparse
import importlib.util
import multiprocessing
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_data_directory, get_peak_megabytes, warm_memory
from pm4py_casenotion.io.eventlog import convert_eventlog_to_frame, convert_frame_to_eventlog

type Job = tuple[Callable[[], Any], Callable[[Any], Any]]
"""A function that reads a log, and a function that writes the result."""
type JobFactory = Callable[[Path, Path], Job]

FORMATS = ("csv", "parquet", "xes")
EVENTS_PER_USER = 80
NO_PROGRESS_BAR = {"show_progress_bar": False}
COST_HEADER = f"{'in, s':>8}{'out, s':>8}{'peak MB':>9}"
COST_FORMAT = "{:8.2f}{:8.2f}{:9.0f}"


def write_inputs(output_directory: Path, event_count: int) -> None:
    """Write a simulated four-column click log of ``event_count`` events in each format."""
    rng = np.random.default_rng(0)
    users = np.sort(rng.integers(0, max(event_count // EVENTS_PER_USER, 1), event_count))
    mean_gaps_ms = np.where(rng.random(event_count) < 0.1, 7.2e6, 1.5e4)
    gaps_ms = pd.Series((mean_gaps_ms * rng.exponential(size=event_count)).astype(int))
    epoch_ms = gaps_ms.groupby(users).cumsum() + 1_700_000_000_000
    log = pd.DataFrame(
        {
            "case:concept:name": [f"user {user}" for user in users],
            "concept:name": [f"screen {code}" for code in rng.zipf(1.3, event_count) % 60],
            "time:timestamp": pd.to_datetime(epoch_ms, unit="ms", utc=True),
            "lifecycle:transition": "complete",
        }
    )
    for suffix in FORMATS:
        cn.write_log(log, output_directory / f"clicks.{suffix}")


def make_casenotion_job(input_path: Path, output_path: Path) -> Job:
    read_log, write_log = cn.read_log, cn.write_log  # triggers the lazy imports before timing
    return lambda: read_log(input_path), lambda log: write_log(log, output_path)


def make_segment_job(input_path: Path, output_path: Path) -> Job:
    segment, write_log = cn.segment, cn.write_log
    return lambda: segment(input_path), lambda log: write_log(log, output_path)


def make_pm4py_xes_job(input_path: Path, output_path: Path) -> Job:
    import pm4py

    return (
        lambda: pm4py.read_xes(str(input_path), variant="iterparse", **NO_PROGRESS_BAR),
        lambda log: pm4py.write_xes(
            log, str(output_path), variant_str="line_by_line", **NO_PROGRESS_BAR
        ),
    )


def make_r4pm_xes_job(input_path: Path, output_path: Path) -> Job:
    import r4pm

    return (
        lambda: r4pm.df.import_xes(str(input_path))[0],
        lambda log: r4pm.df.export_xes(log, str(output_path)),
    )


def make_pandas_csv_job(input_path: Path, output_path: Path) -> Job:
    return (
        lambda: pd.read_csv(input_path, parse_dates=["time:timestamp"], date_format="ISO8601"),
        lambda log: log.to_csv(output_path, index=False),
    )


def make_polars_csv_job(input_path: Path, output_path: Path) -> Job:
    import polars as pl

    return (
        lambda: pl.read_csv(input_path, try_parse_dates=True),
        lambda log: log.write_csv(output_path),
    )


def make_pandas_parquet_job(input_path: Path, output_path: Path) -> Job:
    return lambda: pd.read_parquet(input_path), lambda log: log.to_parquet(output_path, index=False)


def make_casenotion_eventlog_job(input_path: Path, output_path: Path) -> Job:
    log = read_eventlog(input_path)
    return (
        lambda: convert_eventlog_to_frame(log),
        lambda frame: convert_frame_to_eventlog(frame, log),
    )


def make_pm4py_eventlog_job(input_path: Path, output_path: Path) -> Job:
    import pm4py

    log = read_eventlog(input_path)
    return lambda: pm4py.convert_to_dataframe(log), pm4py.convert_to_event_log


def read_eventlog(path: Path) -> Any:
    """Read ``path`` as an EventLog with UTC timestamps, like pm4py's reader."""
    return convert_frame_to_eventlog(cn.read_log(path, timezone="UTC"))


def measure_job(make_job: JobFactory, input_path: Path, output_path: Path) -> list[float]:
    """Return the CPU seconds of reading and of writing, and the peak memory in megabytes."""
    warnings.simplefilter("ignore")
    read_log, write_log = make_job(input_path, output_path)
    start_time = time.process_time()
    log = read_log()
    read_end_time = time.process_time()
    write_log(log)
    return [read_end_time - start_time, time.process_time() - read_end_time, get_peak_megabytes()]


def run_in_subprocess(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return ``function(*arguments)``, computed in a newly spawned process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_comparison(
    title: str, jobs: dict[str, JobFactory], input_path: Path, output_path: Path
) -> None:
    """Print the cost of each of ``jobs``, and its speed relative to the first."""
    print(f"\n{title:<36}{COST_HEADER}{'speed':>8}")
    baseline_seconds = None
    for name, make_job in jobs.items():
        costs = run_in_subprocess(measure_job, make_job, input_path, output_path)
        total_seconds = sum(costs[:2])
        baseline_seconds = baseline_seconds or total_seconds
        speedup = baseline_seconds / total_seconds
        print(f"  {name:<34}{COST_FORMAT.format(*costs)}{speedup:7.1f}x", flush=True)


def run_scaling_benchmark(event_count: int, directory: Path) -> None:
    """Print the cost of each format at ``event_count`` and at ten times as many events."""
    print(f"{'':<28}{COST_HEADER}")
    for size in (event_count, 10 * event_count):
        run_in_subprocess(write_inputs, directory, size)
        for suffix in FORMATS:
            warm_memory()
            paths = directory / f"clicks.{suffix}", directory / f"out.{suffix}"
            costs = run_in_subprocess(measure_job, make_casenotion_job, *paths)
            print(f"{suffix:<10}{size:>11,} events{COST_FORMAT.format(*costs)}", flush=True)


def run_comparison_benchmark(event_count: int, directory: Path) -> None:
    """Compare with other libraries on ``event_count`` simulated events and on a public log."""
    xes_jobs: dict[str, JobFactory] = {
        "pm4py": make_pm4py_xes_job,
        "r4pm": make_r4pm_xes_job,
        "casenotion": make_casenotion_job,
        "casenotion, with segment": make_segment_job,
    }
    csv_jobs: dict[str, JobFactory] = {
        "pandas": make_pandas_csv_job,
        "Polars": make_polars_csv_job,
        "casenotion": make_casenotion_job,
    }
    parquet_jobs: dict[str, JobFactory] = {
        "pandas": make_pandas_parquet_job,
        "casenotion": make_casenotion_job,
    }
    eventlog_jobs: dict[str, JobFactory] = {
        "pm4py": make_pm4py_eventlog_job,
        "casenotion": make_casenotion_eventlog_job,
    }
    if importlib.util.find_spec("r4pm") is None:
        del xes_jobs["r4pm"]
    if importlib.util.find_spec("polars") is None:
        del csv_jobs["Polars"]

    run_in_subprocess(write_inputs, directory, event_count)
    for title, jobs, suffix in (
        ("XES", xes_jobs, "xes"),
        ("EventLog", eventlog_jobs, "xes"),
        ("CSV", csv_jobs, "csv"),
        ("Parquet", parquet_jobs, "parquet"),
    ):
        paths = directory / f"clicks.{suffix}", directory / f"out.{suffix}"
        print_comparison(f"{title}, {event_count:,} events", jobs, *paths)
    paths = get_data_directory("xes") / "bpic2019_disco_export.xes.gz", directory / "out.xes"
    print_comparison("XES, BPIC 2019 from Disco", xes_jobs, *paths)
    print_comparison("EventLog, BPIC 2019 from Disco", eventlog_jobs, *paths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event_count", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    run_benchmark = run_scaling_benchmark if arguments.scaling else run_comparison_benchmark
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(arguments.event_count, Path(temporary_directory))
