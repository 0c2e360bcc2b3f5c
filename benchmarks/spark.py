"""Segment Parquet to Parquet on two executor processes: python -m benchmarks.spark [MILLIONS]

One user, a bot, produces a tenth of the events. The baseline is a 30-minute timeout in Spark SQL
that writes the same columns. Times are wall-clock times. The bot and one file of other users are
then segmented by pandas with the same model, and the exit status is 1 if any event differs.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sql

import pm4py_casenotion as cn
from benchmarks.common import get_peak_megabytes
from benchmarks.files import run_in_subprocess
from benchmarks.matrix_logs import simulate_ticket_log

TIME = "time:timestamp"
SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.memory": "512m",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "Europe/Berlin",
}


def write_input_log(directory: Path, millions: int) -> None:
    directory.mkdir()
    parts = {"bot": (millions * 100_000, 1)}
    parts |= {f"users{number}": (900_000, None) for number in range(millions)}
    for seed, (name, (event_count, user_count)) in enumerate(parts.items()):
        log = simulate_ticket_log(event_count, 40, seed, user_count)
        log = log.assign(number=seed * 10**9 + log.index)
        log.to_parquet(directory / f"{name}.parquet", index=False, coerce_timestamps="us")


def apply_sql_timeout(log: DataFrame) -> DataFrame:
    by_user = Window.partitionBy("user").orderBy(TIME)
    gap = sql.unix_micros(TIME) - sql.lag(sql.unix_micros(TIME)).over(by_user)
    start = sql.when(sql.coalesce(gap > 1_800_000_000, sql.lit(True)), sql.col(TIME))
    case = sql.concat("user", sql.date_format(sql.max(start).over(by_user), "'#'yyyyMMdd'T'HHmmss"))
    return log.withColumn("case:concept:name", case)


def count_differing_events(source: Path, result: Path, model: Path) -> tuple[int, int]:
    """Return the number of events compared with pandas, and the number that differ."""
    log = pd.concat(pd.read_parquet(source / f"{name}.parquet") for name in ("bot", "users0"))
    columns = ["case:concept:name", "casenotion:confidence", "casenotion:reason"]
    expected = cn.segment(log, model).set_index("number")[columns]
    actual = pd.read_parquet(
        result, columns=["number", *columns], filters=[("number", "<", 2 * 10**9)]
    )
    actual = actual.set_index("number").reindex(expected.index)
    return len(expected), int((actual != expected).any(axis=1).sum())


def measure_wall_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def main(millions: int) -> int:
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    with tempfile.TemporaryDirectory() as name:
        source, result, model_path = (Path(name) / child for child in ("log", "cases", "model"))
        run_in_subprocess(write_input_log, source, millions)
        spark = SparkSession.Builder().config(map=SETTINGS).getOrCreate()
        log = spark.read.parquet(str(source))
        for segmenter in (cn.segment, apply_sql_timeout):
            segmenter(spark.read.parquet(str(source / "users0.parquet"))).write.save(
                format="noop", mode="overwrite"
            )

        start = time.perf_counter()
        cases = cn.segment(log)
        learn_seconds = time.perf_counter() - start
        cut_seconds = measure_wall_seconds(lambda: cases.write.parquet(str(result)))
        baseline_seconds = measure_wall_seconds(
            lambda: apply_sql_timeout(log).write.parquet(f"{name}/baseline")
        )
        written_count = spark.read.parquet(str(result)).count()
        java_pid = spark._jvm.java.lang.ProcessHandle.current().pid()
        java_peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{java_pid}/status").read_text())[0]
        print(f"Spark {spark.version}: {written_count:,} events written")
        print(f"Check and learn {learn_seconds:.0f} s, cut and write {cut_seconds:.0f} s")
        ratio = (learn_seconds + cut_seconds) / baseline_seconds
        print(f"SQL timeout {baseline_seconds:.0f} s; segment takes {ratio:.1f} times that")
        print(
            f"Driver's peak: Python {get_peak_megabytes():.0f} MB, "
            f"Java {int(java_peak) / 1024:.0f} MB"
        )

        cn.write_model(cn.discover_case_notion(log), model_path)
        spark.stop()
        compared_count, differing_count = run_in_subprocess(
            count_differing_events, source, result, model_path
        )
        print(f"{differing_count:,} of {compared_count:,} events differ from pandas")
        return int(differing_count > 0 or written_count != millions * 1_000_000)


if __name__ == "__main__":
    raise SystemExit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 20))
