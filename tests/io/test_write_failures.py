"""A full disk or SIGINT in any writer preserves the existing file and leaves no temporary file."""

import os
import signal
from contextlib import contextmanager
from functools import partial

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.cli.main import main

resource = pytest.importorskip("resource")

GAME_COMMAND = "game log.csv --success subscribe --failure cancel --actors actor --resamples 2"
# The last argument of each command is its output path.
COMMANDS = [
    *(
        f"segment log.csv --variant timeout -o output.{suffix}"
        for suffix in ("csv", "xes", "parquet", "xes.gz", "csv.zip", "csv.xz")
    ),
    "segment log.csv --variant timeout --save-model output.zip",
    "clusters log.csv --object-key device --gexf output.gexf",
    "clusters log.csv --object-key device --table output.xlsx",
    f"{GAME_COMMAND} --export output.prism",
]


@pytest.fixture(params=COMMANDS)
def arguments(request, tmp_path, monkeypatch):
    """The arguments of a command whose output file exists, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    arguments = request.param.split()
    (tmp_path / arguments[-1]).write_text("original")
    cn.write_log(cn.sample_log("journeys", journeys=100), "log.csv")
    return arguments


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


@contextmanager
def limit_file_size(max_bytes):
    """Make writes beyond ``max_bytes`` fail, to simulate a full disk."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def test_full_disk_leaves_directory_unchanged(arguments, tmp_path, capsys):
    expected_files = read_all_files(tmp_path)
    with limit_file_size(500):
        exit_code = main(arguments)
    assert exit_code == 1
    assert f"error: Cannot write {arguments[-1]}" in capsys.readouterr().err
    assert read_all_files(tmp_path) == expected_files


def test_sigint_leaves_directory_unchanged(arguments, tmp_path, capsys, monkeypatch):
    expected_files = read_all_files(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert main(arguments) == 128 + signal.SIGINT
    assert capsys.readouterr().err.endswith("Interrupted.\n")
    assert read_all_files(tmp_path) == expected_files


def test_writers_reject_dataframe_as_path():
    log = cn.sample_log("journeys")[:600]
    game = cn.discover_game(log, success="subscribe", failure="cancel", actors="actor")
    clusters = cn.discover_clusters(cn.sample_log("invoices"))
    figure = clusters.plot.network()
    for write_file in (
        game.export,
        clusters.write_gexf,
        figure.save,
        partial(cn.write_model, game),
    ):
        with pytest.raises(cn.CaseNotionError, match=r"(?s)path.* must be"):
            write_file(log)
