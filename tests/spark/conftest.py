import os
import shutil
import sys

import pandas as pd
import pytest

import pm4py_casenotion as cn


@pytest.fixture(scope="module")
def spark(request, tmp_path_factory):
    """A loopback session on the module's ``MASTER``, in a time zone with daylight saving."""
    sql = pytest.importorskip("pyspark.sql")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Java is not installed")
    warehouse_directory = tmp_path_factory.mktemp("spark")
    jvm_options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": jvm_options,
        "spark.executor.extraJavaOptions": jvm_options,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(warehouse_directory),
        "spark.sql.session.timeZone": "Europe/Berlin",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "200",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = sql.SparkSession.Builder().master(request.module.MASTER)
        session = builder.config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.fixture
def to_spark(spark, tmp_path):
    """A function that converts a pandas log to Spark, with its index in the column ``label``."""

    def convert_log(log):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        log.assign(label=log.index).to_parquet(path, index=False, coerce_timestamps="us")
        return spark.read.parquet(str(path))

    return convert_log


@pytest.fixture
def assert_results_equal():
    """A function that compares the column names and cases of a Spark and a pandas result."""

    def compare_results(result, expected):
        assert [name for name in result.columns if name != "label"] == list(expected.columns)
        names = ["case:concept:name", "concept:name", "casenotion:confidence", "casenotion:reason"]
        quoted = [f"`{name}`" for name in names]
        rows = result.selectExpr("label", *quoted, "unix_micros(`time:timestamp`)").collect()
        micros = pd.DatetimeIndex(expected["time:timestamp"]).as_unit("us").asi8
        expected_rows = expected[names].assign(micros=micros).sort_index().itertuples(name=None)
        assert sorted(map(tuple, rows)) == list(expected_rows)

    return compare_results


@pytest.fixture(scope="session")
def dst_clicks():
    """The shuffled click sample, shifted to span the end of daylight saving time in Berlin."""
    log = cn.sample_log("clicks").iloc[:3000]
    transition = pd.Timestamp("2024-10-27 01:00", tz="UTC")
    log = log.assign(
        timestamp=(log["timestamp"] - log["timestamp"][1500] + transition).dt.floor("s")
    )
    # Twenty minutes from 02:50 summer time to 02:10 winter time, and seventy from 02:00 to 02:10.
    minutes = pd.to_timedelta([-10, 10, -60, 10], unit="min")
    dst_events = log.head(4).assign(
        user=["near", "near", "far", "far"], timestamp=transition + minutes
    )
    return pd.concat([log, dst_events]).sample(frac=1, random_state=0, ignore_index=True)
