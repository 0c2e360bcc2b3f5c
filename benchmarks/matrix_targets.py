"""The speed targets: ratios measured within one run, and their upper limits."""

import contextlib
import importlib.util
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pm4py_casenotion as cn
from benchmarks import files
from benchmarks.matrix_cells import BASELINE, COMMAND, Inputs, measure_cell, measure_command

MILLION = 1_000_000
SAMPLE = Path(__file__).resolve().parents[1] / "sample_logs" / "clicks.csv"


@dataclass(frozen=True)
class Target:
    """A measured ratio, which must not exceed ``limit``."""

    name: str
    measured: float
    limit: float
    detail: str

    @property
    def is_met(self) -> bool:
        return self.measured <= self.limit

    @classmethod
    def from_ratio(
        cls, name: str, value: float, baseline: float, limit: float, unit: str = "s"
    ) -> Target:
        digits = 2 if unit == "s" else 0
        return cls(
            name, value / baseline, limit, f"{value:,.{digits}f} / {baseline:,.{digits}f} {unit}"
        )


def measure_segmentation(
    directory: Path, activities: int, timeout_seconds: int
) -> Iterator[Target]:
    inputs = Inputs(directory, MILLION, activities)
    baseline = measure_cell(BASELINE, "pandas", inputs, timeout_seconds, repeats=3)
    for verb, limit in {"segment": 4, "apply_model": 2, "word2vec": 8}.items():
        cost = measure_cell(verb, "pandas", inputs, timeout_seconds, repeats=3)
        name = f"{verb} / pandas timeout, {activities:,} activities"
        yield Target.from_ratio(name, cost.seconds, baseline.seconds, limit)
    large = measure_cell(
        "segment", "pandas", Inputs(directory, 10 * MILLION, activities), timeout_seconds
    )
    name = f"GB to segment 10 million events, {activities:,} activities"
    yield Target(name, large.megabytes / 1024, 4, f"{large.seconds:.1f} s")


def measure_scaling(
    verbs: Sequence[str], small: Inputs, large: Inputs, timeout_seconds: int
) -> Iterator[Target]:
    for verb in verbs:
        small_cost, large_cost = (
            measure_cell(verb, "pandas", inputs, timeout_seconds) for inputs in (small, large)
        )
        name = f"{verb}, {large.events:,} / {small.events:,} events"
        if failure := small_cost.failure or large_cost.failure:
            yield Target(name, float("nan"), 12, failure)
            continue
        yield Target.from_ratio(f"{name}: time", large_cost.seconds, small_cost.seconds, 12)
        yield Target.from_ratio(
            f"{name}: memory", large_cost.megabytes, small_cost.megabytes, 12, "MB"
        )


def measure_io(directory: Path, events: int) -> Iterator[Target]:
    def run_job(job: files.JobFactory) -> tuple[float, float]:
        paths = directory / "clicks.xes", directory / "out.xes"
        read_seconds, write_seconds, memory = files.run_in_subprocess(
            files.measure_job, job, *paths
        )
        return read_seconds + write_seconds, memory

    files.run_in_subprocess(files.write_inputs, directory, events)
    seconds, memory = run_job(files.make_segment_job)
    pm4py_seconds, pm4py_memory = run_job(files.make_pm4py_xes_job)
    name = "XES to segmented XES"
    yield Target.from_ratio(f"{name} / pm4py's read and write: time", seconds, pm4py_seconds, 0.2)
    yield Target.from_ratio(f"{name} / pm4py's: memory", memory, pm4py_memory, 0.5, "MB")
    if importlib.util.find_spec("r4pm"):
        yield Target.from_ratio(
            f"{name} / r4pm's read and write", seconds, run_job(files.make_r4pm_xes_job)[0], 1
        )
    seconds, pm4py_seconds = (
        run_job(files.make_casenotion_eventlog_job)[0],
        run_job(files.make_pm4py_eventlog_job)[0],
    )
    yield Target.from_ratio(
        "EventLog in and out / pm4py's conversions", seconds, pm4py_seconds, 0.5
    )


def measure_startup(directory: Path) -> Iterator[Target]:
    def measure_min_seconds(*command: str) -> float:
        return min(measure_command(list(command)).seconds for _ in range(3))

    def measure_import(module: str) -> float:
        return measure_min_seconds(sys.executable, "-c", f"import {module}")

    pandas_seconds, pm4py_seconds = measure_import("pandas"), measure_import("pm4py")
    yield Target.from_ratio(
        "`--help` / `import pandas`", measure_min_seconds(*COMMAND, "--help"), pandas_seconds, 1
    )
    yield Target.from_ratio(
        "our import / `import pandas`", measure_import("pm4py_casenotion"), pandas_seconds, 1
    )

    # A copy without bytecode or any other cache simulates the first run after installation.
    install_directory, package = directory / "installation", Path(cn.__file__).parent
    shutil.copytree(
        package, install_directory / package.name, ignore=shutil.ignore_patterns("__pycache__")
    )
    with contextlib.chdir(install_directory):
        first_run_seconds = measure_command(
            [*COMMAND, "segment", str(SAMPLE), "-o", "cases.csv"]
        ).seconds
    yield Target.from_ratio(
        "first `segment` of the sample CSV / `import pm4py`", first_run_seconds, pm4py_seconds, 2
    )
