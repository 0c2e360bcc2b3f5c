"""``suggest_case_id``, ``insert_case_id`` and the command ``suggest``."""

import numpy as np
import pandas as pd
import pm4py
import polars as pl
import pytest

import pm4py_casenotion as cn
from benchmarks.suggest import obfuscate_columns
from pm4py_casenotion.cli.main import main

CASE = "case:concept:name"


def make_ticket_log(ticket_count=300, seed=0):
    """Return concurrent tickets, numbered within each branch, with decoy id columns."""
    rng = np.random.default_rng(seed)
    paths = rng.choice(["orc", "oarc", "oawarc", "oarrc", "oax"], ticket_count)
    case = np.repeat(np.arange(ticket_count), [len(path) for path in paths])
    activity = pd.Series(list("".join(paths)))
    hours = case / 5 + pd.Series(rng.exponential(9, len(case))).groupby(case).cumsum()
    log = pd.DataFrame(
        {
            "activity": activity,
            "timestamp": pd.to_datetime((hours * 3600).round(), unit="s", utc=True),
            "row": np.arange(len(case)),
            "clerk": activity + rng.integers(3, size=len(case)).astype(str),
            "buyer": rng.integers(ticket_count // 3, size=ticket_count)[case],
            "noise": rng.permutation(case),
            "branch": np.array(["north", "south", "west"])[case % 3],
            "number": case // 3,
            "ticket": "t" + pd.Series(case).astype(str),
        }
    )
    return log.sort_values("timestamp", kind="stable", ignore_index=True)


@pytest.mark.parametrize("ticket_count", [20, 300, 12_000])
def test_true_id_ranks_first(ticket_count):
    log = make_ticket_log(ticket_count)
    best = cn.suggest_case_id(log).iloc[0]
    assert (best["candidate"], best["verdict"], best["cases"]) == ("ticket", "likely", ticket_count)
    times = log.groupby("ticket")["timestamp"]
    assert best["median_duration"] == (times.max() - times.min()).median().round("s")


@pytest.mark.parametrize("ticket_count", [300, 12_000])
def test_composite_id_ranks_first_and_can_be_inserted(ticket_count):
    log = make_ticket_log(ticket_count)
    best = cn.suggest_case_id(log.drop(columns="ticket")).iloc[0]
    assert (best["candidate"], best["verdict"]) == ("branch + number", "likely")
    original = log.copy()
    cases = cn.insert_case_id(log, best)
    pd.testing.assert_frame_equal(log, original)
    assert cases.columns.tolist() == [*log.columns, CASE, "concept:name", "time:timestamp"]
    assert cases[CASE].tolist() == (cases["branch"] + "#" + cases["number"].astype(str)).tolist()
    assert (cases[CASE] != cases[CASE].shift()).sum() == ticket_count
    assert pm4py.get_start_activities(pm4py.format_dataframe(cases)) == {"o": ticket_count}


def test_pairs_false_disables_pair_search():
    assert cn.suggest_case_id(make_ticket_log(), pairs=False)["paired_with"].isna().all()


def test_column_names_do_not_affect_scores():
    names = {"noise": CASE, "row": "case_id", "clerk": "user", "buyer": "user_id", "ticket": "os"}
    original, renamed = (
        cn.suggest_case_id(log)
        for log in (make_ticket_log(), make_ticket_log().rename(columns=names))
    )
    assert renamed["candidate"][0] == "os"
    assert renamed["score"].tolist() == original["score"].tolist()


@pytest.mark.parametrize("convert", [lambda times: times, lambda times: times.astype(str)])
def test_label_outranks_date_with_same_grouping(convert):
    log = make_ticket_log()
    log.insert(0, "opened", convert(log.groupby("ticket")["timestamp"].transform("min")))
    assert cn.suggest_case_id(log)["candidate"][:2].tolist() == ["ticket", "opened"]


@pytest.mark.parametrize("row_count", [20, 100, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_random_columns_are_unlikely(row_count, seed):
    rng = np.random.default_rng(seed)
    log = make_ticket_log()[["activity", "timestamp"]].head(row_count).copy()
    log["activity"] = rng.integers(5, size=row_count)
    for index, cardinality in enumerate(np.geomspace(2, row_count, 10).astype(int)):
        log[f"x{index}"] = rng.integers(cardinality, size=row_count)
    with pytest.warns(cn.CaseNotionWarning, match="No column or pair works"):
        assert set(cn.suggest_case_id(log)["verdict"]) == {"unlikely"}


def test_user_column_is_recommended_as_stream():
    with pytest.warns(cn.CaseNotionWarning, match="segment .* streams of 'user'"):
        cn.suggest_case_id(cn.sample_log("clicks").drop(columns="true_case"))


def test_evidence_describes_degenerate_columns():
    log = make_ticket_log().assign(constant="a", null=None, blank=" ")
    log["half"] = log["ticket"].where(log["number"] % 2 == 0)
    log["nested"] = [{"k": [n % 2]} for n in range(len(log))]
    log["kind"] = log["branch"].astype("category")
    log[7] = log["noise"] / 3
    evidence = cn.suggest_case_id(log).set_index("candidate")["evidence"]
    assert evidence.index[0] == "ticket"
    assert evidence["constant"] == "only one value"
    assert evidence["null"] == evidence["blank"] == "always empty"
    assert evidence["row"] == "a new value for nearly every event"
    assert "empty in" in evidence["half"]


def test_ranking_and_insertion_support_all_log_types(tmp_path):
    log = make_ticket_log(60)
    cn.write_log(log, tmp_path / "log.csv")
    expected = cn.suggest_case_id(log)["score"].tolist()
    polars_log = pl.from_pandas(log)
    for source in (tmp_path / "log.csv", polars_log):
        assert cn.suggest_case_id(source)["score"].tolist() == expected
    assert cn.insert_case_id(polars_log, "ticket")[CASE].n_unique() == 60
    traces = pm4py.convert_to_event_log(cn.insert_case_id(log, "branch"))
    assert cn.suggest_case_id(traces)["candidate"][0] == "ticket"
    regrouped = cn.insert_case_id(traces, "ticket")
    assert len(regrouped) == 60
    assert regrouped[0][0]["casenotion:original_case"] == "north"


def test_joined_ids_do_not_collide_and_no_event_is_lost():
    log = make_ticket_log().head(3).assign(a=["x#", "x", None], b=["y", "#y", "z"])
    with pytest.warns(cn.CaseNotionWarning, match="empty in 1 event"):
        assert cn.insert_case_id(log, ["a", "b"])[CASE].nunique() == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda log: cn.suggest_case_id(log[["activity", "timestamp"]]),
            "no column other than the activity",
        ),
        (lambda log: cn.suggest_case_id(log.head(0)), "no events"),
        (lambda log: cn.suggest_case_id(log.drop(columns="activity")), "activity_key"),
        (lambda log: cn.suggest_case_id(log, pair=False), "Did you mean 'pairs'"),
        (lambda log: cn.insert_case_id(log, "tiket"), "Did you mean 'ticket'"),
        (lambda log: cn.insert_case_id(log, []), "at least one column"),
        (lambda log: cn.insert_case_id(log, cn.suggest_case_id(log)), "one row"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(cn.CaseNotionError, match=message):
        call(make_ticket_log(20))


def test_command_writes_log_only_with_likely_or_explicit_id(tmp_path, capsys):
    source, output, table = (str(tmp_path / name) for name in ("in.csv", "out.xes", "table.csv"))
    cn.write_log(make_ticket_log().drop(columns=["ticket", "number", "buyer"]), source)
    assert main(["suggest", source, "-o", output]) == 1
    assert "--use" in capsys.readouterr().err
    assert not (tmp_path / "out.xes").exists()
    assert main(["suggest", source, "-o", output, "--use", "branch"]) == 0
    assert cn.read_log(output)[CASE].nunique() == 3

    cn.write_log(make_ticket_log().drop(columns="ticket"), source)
    assert main(["suggest", source, "-o", output, "--table", table]) == 0
    assert "most likely 'branch' + 'number' (300 cases)" in capsys.readouterr().out
    assert cn.read_log(output)[CASE].nunique() == 300
    assert pd.read_csv(table)["candidate"][0] == "branch + number"


@pytest.mark.parametrize(
    "name",
    [
        "xes/running-example.xes",
        "xes/receipt.xes.gz",
        "xes/helpdesk.xes.gz",
        "clusters/bpic2019_invoice_after_gr.csv.gz",
    ],
)
def test_obfuscated_id_of_public_log_ranks_first(shared_data, name):
    log, case_column = obfuscate_columns(cn.read_log(shared_data / name), CASE)
    assert cn.suggest_case_id(log)["candidate"][0] == case_column
