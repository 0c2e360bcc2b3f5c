"""Time the pattern functions relative to a 30-minute timeout in pandas, in one run.

Run as ``python -m benchmarks.patterns_speed``. Memory is measured in a separate process.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import apply_pandas_timeout, measure_cpu_seconds
from benchmarks.patterns_simulation import GENERATORS, simulate_log

# Read VmHWM, because ru_maxrss is inherited from the parent process.
_MEMORY_SCRIPT = """
import re, sys, pathlib, pandas, pm4py_casenotion
pm4py_casenotion.discover_patterns(pandas.read_parquet(sys.argv[1]))
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def simulate_sized_log(generator: str, event_count: int) -> pd.DataFrame:
    """Return about ``event_count`` events, 100 per user, with three planted patterns."""
    pilot_log, _ = simulate_log(generator, 0, rate=0.25, users=3000, median_sessions=10)
    median_sessions = 10 * 100 * 3000 / len(pilot_log)  # Scales the pilot to 100 events per user.
    return simulate_log(
        generator, 0, rate=0.25, users=event_count // 100, median_sessions=median_sessions
    )[0]


def measure_peak_megabytes(log: pd.DataFrame) -> float:
    """Return the peak memory of a process that loads ``log`` and discovers its patterns."""
    with tempfile.TemporaryDirectory() as directory:
        log.to_parquet(path := Path(directory) / "log.parquet")
        command = [sys.executable, "-c", _MEMORY_SCRIPT, str(path)]
        return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--generators", nargs="+", default=list(GENERATORS), choices=GENERATORS)
    arguments = parser.parse_args()
    for generator in arguments.generators:
        for event_count in arguments.events:
            log = simulate_sized_log(generator, event_count)
            model = cn.discover_patterns(log)
            baseline_seconds = measure_cpu_seconds(partial(apply_pandas_timeout, log))
            print(
                f"{generator}: {len(log):,} events, {len(model.scores):,} users, "
                f"{len(model.patterns)} patterns; pandas {baseline_seconds:.2f} s; "
                f"peak {measure_peak_megabytes(log):,.0f} MB"
            )
            for name, operation in {
                "discover_patterns": partial(cn.discover_patterns, log),
                "variant='paper'": partial(cn.discover_patterns, log, variant="paper"),
                "insert_patterns with a model": partial(cn.insert_patterns, log, model),
                "score by week": partial(model.score, log, by="week"),
            }.items():
                seconds = measure_cpu_seconds(operation, repeats=2)
                print(
                    f"  {name:30}{seconds:6.2f} s {seconds / baseline_seconds:5.1f} x pandas",
                    flush=True,
                )


if __name__ == "__main__":
    main()
