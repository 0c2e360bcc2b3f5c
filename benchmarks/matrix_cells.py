"""Measurement of one matrix cell: a verb or the baseline, on one interface, in a new process."""

import importlib.util
import resource
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import (
    apply_pandas_timeout,
    get_peak_megabytes,
    measure_cpu_seconds,
    warm_memory,
)
from benchmarks.files import (
    make_pandas_csv_job,
    make_pm4py_xes_job,
    make_r4pm_xes_job,
    run_in_subprocess,
)
from benchmarks.matrix_logs import simulate_ticket_log

BASELINE = "baseline"
TIME = "time:timestamp"
COMMAND = [sys.executable, "-m", "pm4py_casenotion"]
INTERFACES = {
    "pandas": "parquet",
    "polars": "parquet",
    "eventlog": "parquet",
    "csv": "csv",
    "parquet": "parquet",
    "xes": "xes",
    "command": "csv",
}
"""The format of the input file for each interface."""
_BASELINE_SCRIPT = f"""
import sys, pandas
from benchmarks.common import apply_pandas_timeout
log = pandas.read_csv(sys.argv[1], parse_dates=[{TIME!r}], date_format="ISO8601")
apply_pandas_timeout(log, timestamp={TIME!r}).to_csv(sys.argv[2], index=False)
"""


@dataclass(frozen=True)
class Verb:
    """A public function with its options, and the equivalent command."""

    function: str
    command: str
    options: dict[str, Any] = field(default_factory=dict)


_USER_OPTIONS = {"user_key": "user"}
_GAME_OPTIONS = {
    "case_id_key": "ticket",
    "success": "done",
    "failure": "gave up",
    "actors": "actor",
}
_CLUSTER_OPTIONS = {"case_id_key": "ticket", "object_key": "user"}
VERBS = {
    "segment": Verb("segment", "segment -o {output}.csv", _USER_OPTIONS),
    "apply_model": Verb("segment", "segment -o {output}.csv --model {model}", _USER_OPTIONS),
    "word2vec": Verb("segment", "segment -o {output}.csv", _USER_OPTIONS | {"variant": "word2vec"}),
    "discover_case_notion": Verb(
        "discover_case_notion", "segment --save-model {output}", _USER_OPTIONS
    ),
    "suggest_case_id": Verb("suggest_case_id", "suggest"),
    "insert_case_id": Verb("insert_case_id", "suggest --use ticket -o {output}.csv"),
    "discover_patterns": Verb("discover_patterns", "patterns", _USER_OPTIONS),
    "insert_patterns": Verb("insert_patterns", "patterns -o {output}.csv", _USER_OPTIONS),
    "discover_clusters": Verb("discover_clusters", "clusters", _CLUSTER_OPTIONS),
    "insert_clusters": Verb("insert_clusters", "clusters -o {output}.csv", _CLUSTER_OPTIONS),
    "discover_game": Verb("discover_game", "game", _GAME_OPTIONS),
    "insert_game": Verb("insert_game", "game -o {output}.csv", _GAME_OPTIONS),
    "compare_games": Verb("compare_games", "game", _GAME_OPTIONS | {"by": "device"}),
    "run_checks": Verb("run_checks", "check", {"case_id_key": "ticket", **_USER_OPTIONS}),
    "save_report": Verb("save_report", "report -o {output}.html", _USER_OPTIONS),
}


@dataclass(frozen=True)
class Cost:
    """The CPU seconds of all threads and the peak memory of the process, or a failure message."""

    seconds: float = float("nan")
    megabytes: float = float("nan")
    failure: str = ""


@dataclass(frozen=True)
class Inputs:
    """One simulated log, written in each format on first use."""

    directory: Path
    events: int
    activities: int

    def ensure_file(self, suffix: str) -> Path:
        path = self.directory / f"{self.events}_{self.activities}.{suffix}"
        if not path.exists():
            run_in_subprocess(self._write_file, path)
        return path

    def _write_file(self, path: Path) -> None:
        if path.suffix == ".parquet":
            simulate_ticket_log(self.events, self.activities).to_parquet(path, index=False)
            return
        log = pd.read_parquet(self.ensure_file("parquet"))
        if path.suffix == ".model":
            cn.write_model(cn.discover_case_notion(log), path)
        else:
            cn.write_log(_group_into_traces(log) if path.suffix == ".xes" else log, path)


def measure_cell(
    verb: str, interface: str, inputs: Inputs, timeout_seconds: int, repeats: int = 1
) -> Cost:
    """Measure ``verb`` on ``interface``, aborting after ``timeout_seconds``."""
    warm_up_inputs, suffix = Inputs(inputs.directory, 2_000, 12), INTERFACES[interface]
    sources = [warm_up_inputs.ensure_file(suffix), inputs.ensure_file(suffix)]
    model = inputs.ensure_file("model") if verb == "apply_model" else None
    if interface == "command":  # in the worker, this would count toward the command's peak
        warm_memory()
    try:
        return run_in_subprocess(
            _measure_in_process, verb, interface, sources, model, timeout_seconds, repeats
        )
    except BrokenProcessPool:
        return Cost(failure="killed")


def measure_command(command: list[str], timeout_seconds: float | None = None) -> Cost:
    """Measure ``command``, including imports. The peak memory is that of all children so far."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True, text=True, timeout=timeout_seconds)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(seconds, after.ru_maxrss / 1024)


class _CellTimeout(BaseException):
    """Not an Exception, because the report and the audit catch those and continue."""


def _measure_in_process(
    verb: str,
    interface: str,
    sources: list[Path],
    model: Path | None,
    timeout_seconds: int,
    repeats: int,
) -> Cost:
    def raise_timeout(*_: object) -> None:
        raise _CellTimeout

    warnings.simplefilter("ignore")
    warm_up_source, source = sources  # a small first run keeps imports out of the timing
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory) / "out"
        try:
            if interface == "command":
                return measure_command(_build_command(verb, source, model, output), timeout_seconds)
            signal.signal(signal.SIGALRM, raise_timeout)
            signal.alarm(timeout_seconds)
            if verb == BASELINE:
                _build_baseline(interface, warm_up_source)()
                workload = _build_baseline(interface, source)
            else:
                call = _bind_verb(verb, model, output)
                call(_load_input(interface, warm_up_source))
                workload = partial(call, _load_input(interface, source))
            warm_memory()
            return Cost(measure_cpu_seconds(workload, repeats), get_peak_megabytes())
        except _CellTimeout, subprocess.TimeoutExpired:
            return Cost(failure=f"over {timeout_seconds} s")
        except cn.CaseNotionError as error:
            return Cost(failure=f"rejected: {error}")
        except subprocess.CalledProcessError as error:
            return Cost(failure=f"failed: {error.stderr.strip().rpartition('\n')[2]}")
        finally:
            signal.alarm(0)


def _bind_verb(name: str, model: Path | None, output: Path) -> Callable[[Any], object]:
    extra_options = {
        "apply_model": {"model": model and cn.read_model(model)},
        "insert_case_id": {"columns": "ticket"},
        "save_report": {"path": output.with_suffix(".html")},
    }
    verb = VERBS[name]
    return partial(getattr(cn, verb.function), **verb.options, **extra_options.get(name, {}))


def _build_command(name: str, source: Path, model: Path | None, output: Path) -> list[str]:
    if name == BASELINE:
        return [sys.executable, "-c", _BASELINE_SCRIPT, str(source), f"{output}.csv"]
    command, *flags = (
        token.format(output=output, model=model) for token in VERBS[name].command.split()
    )
    flags += [f"--{key.replace('_', '-')}={value}" for key, value in VERBS[name].options.items()]
    return [*COMMAND, command, str(source), *flags]


def _load_input(interface: str, source: Path) -> Any:
    if interface == "pandas":
        return pd.read_parquet(source)
    if interface == "polars":
        import polars as pl

        return pl.read_parquet(source)
    if interface == "eventlog":
        from pm4py_casenotion.io.eventlog import convert_frame_to_eventlog

        return convert_frame_to_eventlog(_group_into_traces(pd.read_parquet(source)))
    return source


def _group_into_traces(log: pd.DataFrame) -> pd.DataFrame:
    return log.assign(**{"case:concept:name": log["ticket"]}).sort_values("ticket", kind="stable")


def _build_baseline(interface: str, source: Path) -> Callable[[], object]:
    """Return a 30-minute timeout for ``interface`` that does not use this package."""
    apply_timeout, log = (
        partial(apply_pandas_timeout, timestamp=TIME),
        _load_input(interface, source),
    )
    if interface == "polars":
        import polars as pl

        paused = pl.col(TIME).diff().over("user") > pl.duration(minutes=30)
        session = paused.fill_null(True).cum_sum()
        return lambda: log.sort("user", TIME, maintain_order=True).with_columns(session=session)
    if interface == "eventlog":
        import pm4py

        return lambda: pm4py.convert_to_event_log(apply_timeout(pm4py.convert_to_dataframe(log)))
    if interface == "xes" and importlib.util.find_spec("r4pm"):
        read_fast = make_r4pm_xes_job(source, source)[0]
        return lambda: apply_timeout(read_fast().to_pandas())
    if interface in ("xes", "csv"):
        read = (make_pm4py_xes_job if interface == "xes" else make_pandas_csv_job)(source, source)[
            0
        ]
        return lambda: apply_timeout(read())
    return lambda: apply_timeout(log if interface == "pandas" else pd.read_parquet(source))
