"""Peak memory of ``run_checks`` with the default checks, including the log itself.

python -m benchmarks.audit_memory [EVENT_COUNT]
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import get_peak_megabytes
from benchmarks.matrix_logs import simulate_ticket_log


def write_ticket_log(event_count: int, path: Path) -> None:
    simulate_ticket_log(event_count, 100).to_parquet(path)


def measure_audit(path: Path) -> None:
    log = pd.read_parquet(path)
    start = time.process_time()
    audit = cn.run_checks(log, case_id_key="ticket", user_key="user")
    print("\n".join(audit.findings()))
    print(f"{time.process_time() - start:.1f} CPU seconds, peak {get_peak_megabytes():,.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "log.parquet"
        event_count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
        # The simulation runs in another process, so that its memory is not counted.
        process = multiprocessing.Process(target=write_ticket_log, args=(event_count, path))
        process.start()
        process.join()
        measure_audit(path)


if __name__ == "__main__":
    main()
