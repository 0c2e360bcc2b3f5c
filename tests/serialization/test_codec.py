"""Values round-trip through the JSON codec."""

import json

import networkx as nx
import pandas as pd
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.serialization.codec import decode_value, encode_value


def encode_and_decode(value):
    arrays = []
    text = json.dumps(encode_value(value, arrays), allow_nan=False)
    return decode_value(json.loads(text), arrays.__getitem__)


def test_table_round_trips_with_dtypes_and_multiindex():
    table = pd.DataFrame(
        {
            "text": ["007", None],
            "count": pd.array([2**53 + 1, None], dtype="Int64"),
            "time": pd.date_range("2024-03-31", periods=2, tz="Europe/Berlin"),
            "class": pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
            "motif": [("a", "b"), ("c",)],
        },
        index=pd.MultiIndex.from_tuples([("u", 1), ("v", 2)], names=["user", "week"]),
    )
    pd.testing.assert_frame_equal(encode_and_decode(table), table)


def test_multigraph_round_trips_with_attributes():
    graph = nx.MultiDiGraph([(0, ("a", 1), {"p": 0.5})], start=0)
    assert nx.utils.graphs_equal(encode_and_decode(graph), graph)


def test_dict_round_trips_with_reserved_and_tuple_keys():
    value = {"type": "record", (1, 2): [float("inf"), None, pd.Timedelta("5min")]}
    assert encode_and_decode(value) == value


def test_timestamps_round_trip_with_fixed_offset():
    times = encode_and_decode(pd.Series([pd.Timestamp("2024-03-04 09:00+05:30")]))
    assert times[0].isoformat() == "2024-03-04T09:00:00+05:30"


def test_encode_value_rejects_unsupported_type():
    with pytest.raises(cn.CaseNotionError, match="cannot store a value of type complex"):
        encode_value([1j], [])
