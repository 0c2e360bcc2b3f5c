"""Shared benchmark utilities: the public data, time and memory measurement, and the baseline."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd


def get_data_directory(name: str) -> Path:
    """Return the directory ``name`` under $CASENOTION_DATA, by default ../shared/data."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    path = Path(os.environ.get("CASENOTION_DATA", default)) / name
    if not path.is_dir():
        raise SystemExit(f"{path} is missing. Set CASENOTION_DATA to the directory of public logs.")
    return path


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum CPU time, summed over threads, of ``repeats`` calls of ``function``."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def warm_memory() -> None:
    """Touch and release up to 8 GB in a child process. A smaller amount is often ineffective.

    A virtual machine may return free pages to its host within seconds, after which a page fault
    costs forty times as much. That would penalize large logs, which need more fresh pages.
    """
    free_bytes = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    subprocess.run(
        [sys.executable, "-c", f"b'x' * {min(8 << 30, free_bytes * 3 // 4)}"], check=True
    )


def get_peak_megabytes() -> float:
    """Return the peak resident memory of this process in MB (Linux)."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apply_pandas_timeout(
    log: pd.DataFrame, user: str = "user", timestamp: str = "timestamp"
) -> pd.DataFrame:
    """Sessionize ``log`` with the baseline: a 30-minute timeout by sort, groupby and diff."""
    log = log.sort_values([user, timestamp], kind="stable")
    gap = log.groupby(user)[timestamp].diff()
    return log.assign(session=(gap.isna() | (gap > pd.Timedelta(minutes=30))).cumsum())
