"""Time ``segment`` on the same requests as CSV, JSON Lines and access logs, and CSV reading.

python -m benchmarks.formats [EVENT_COUNT]
"""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.common import measure_cpu_seconds

PAGES = ["/", "/search", "/product", "/cart", "/checkout", "/help", "/login", "/account"]
USER_AGENTS = [
    f"Mozilla/5.0 (X11; Linux x86_64; rv:{version}.0) Gecko/20100101 Firefox/{version}.0"
    for version in range(120, 140)
]
EVENTS_PER_VISIT = 8
VISITS_PER_USER = 5


def generate_requests(event_count: int) -> pd.DataFrame:
    """Return the fields of the combined log format, with times as text, in time order."""
    rng = np.random.default_rng(0)
    visits = np.arange(event_count) // EVENTS_PER_VISIT
    users = visits // VISITS_PER_USER
    gaps = rng.integers(1, 60, (visits[-1] + 1, EVENTS_PER_VISIT))
    seconds = (rng.integers(0, 30 * 86_400, (len(gaps), 1)) + gaps.cumsum(axis=1)).ravel()
    times = np.datetime64("2024-03-01T00:00:00") + seconds[:event_count].astype("m8[s]")
    addresses = [f"10.{user >> 16}.{user >> 8 & 255}.{user & 255}" for user in range(users[-1] + 1)]
    columns = {
        "ip": pd.array(addresses, "str").take(users),
        "timestamp": times.astype(str),
        "url": pd.array(PAGES, "str").take(rng.integers(len(PAGES), size=event_count)),
        "method": "GET",
        "status": 200,
        "bytes": rng.integers(200, 90_000, event_count),
        "referrer": "https://shop.example/",
        "user_agent": pd.array(USER_AGENTS, "str").take(users % len(USER_AGENTS)),
    }
    return pd.DataFrame(columns).take(np.argsort(times, kind="stable"))


def write_formats(requests: pd.DataFrame, directory: Path) -> dict[str, Path]:
    """Write ``requests`` to ``directory`` in each format, and return the paths by format."""
    names = {"CSV": "a.csv", "JSON Lines": "a.jsonl", "Apache": "a.log", "IIS": "iis.log"}
    paths = {format_name: directory / name for format_name, name in names.items()}
    zoned_requests = requests.assign(timestamp=requests["timestamp"] + "Z")
    zoned_requests.to_csv(paths["CSV"], index=False)
    zoned_requests.to_json(paths["JSON Lines"], orient="records", lines=True)
    with paths["Apache"].open("w") as apache_file, paths["IIS"].open("w") as iis_file:
        iis_file.write(
            "#Fields: date time c-ip cs-method cs-uri-stem sc-status sc-bytes cs(Referer) "
            "cs(User-Agent)\n"
        )
        for ip, time, url, method, status, size, referrer, agent in requests.to_numpy().tolist():
            apache_file.write(
                f'{ip} - - [{time[8:10]}/Mar/2024:{time[11:]} +0000] "{method} {url} HTTP/1.1" '
                f'{status} {size} "{referrer}" "{agent}"\n'
            )
            iis_file.write(
                f"{time[:10]} {time[11:]} {ip} {method} {url} {status} {size} {referrer} "
                f"{agent.replace(' ', '+')}\n"
            )
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event_count", type=int, nargs="?", default=1_000_000)
    requests = generate_requests(parser.parse_args().event_count)
    warnings.simplefilter("ignore", cn.CaseNotionWarning)
    with tempfile.TemporaryDirectory() as directory:
        paths = write_formats(requests, Path(directory))
        seconds = {
            name: measure_cpu_seconds(partial(cn.segment, path), 2) for name, path in paths.items()
        }
        for name, duration in seconds.items():
            print(f"segment, {name}: {duration:.2f} s, {duration / seconds['CSV']:.2f} times CSV")
        duration = measure_cpu_seconds(partial(cn.read_log, paths["CSV"]))
        baseline = measure_cpu_seconds(partial(pd.read_csv, paths["CSV"], engine="pyarrow"))
        print(f"read_log, CSV: {duration:.2f} s, {duration / baseline:.2f} times pandas' pyarrow")


if __name__ == "__main__":
    main()
