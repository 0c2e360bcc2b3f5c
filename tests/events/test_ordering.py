"""The order of events with equal timestamps."""

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.events.loading import load_events
from tests.events.logs import CASE, list_variants, make_log, parse_log


def test_ga4_batch_columns_order_ties():
    log = parse_log("""\
        user_pseudo_id,event_name,batch_page_id,batch_ordering_id,batch_event_index,second
        1.2,item,7,2,1,0
        1.2,start,7,1,2,0
        1.2,view,7,1,10,0
        1.2,checkout,8,1,1,30
        1.2,cart,7,3,1,30
    """)
    assert list_variants(cn.segment(log, variant="timeout")) == ["start view item cart checkout"]


@pytest.mark.parametrize("order_key", ["offset", ["user", "offset"]])
def test_order_key_compares_numbers_and_is_stored_in_the_model(order_key, tmp_path):
    log = make_log([0] * 3, user="u", activity=list("cab"), offset=["1045999", "987", "15288"])
    model = cn.discover_case_notion(log, variant="timeout", order_key=order_key)
    cn.write_model(model, path := tmp_path / "model.zip")
    assert list_variants(cn.segment(log, path)) == ["a b c"]
    assert "All times tie" in load_events(log).notes[-1]


@pytest.mark.parametrize(
    ("values", "expected"), [([1, 2, 4, 3], "a b d c"), ([9, 5, 4, 3], "a b c d")]
)
def test_index_column_is_used_only_if_it_rises_with_time(values, expected):
    log = make_log([0, 1, 2, 2], user="u", activity=list("abcd"), event_id=values)
    assert list_variants(cn.segment(log, variant="timeout")) == [expected]


def test_order_survives_regrouping_by_case():
    log = make_log([0] * 3, activity=list("cab"), seq=[3, 1, 2], order="o")
    assert list_variants(cn.insert_case_id(log, "order")) == ["a b c"]


def test_moodle_table_is_read_by_its_preset():
    log = parse_log("""\
        id,eventname,component,action,target,userid,timecreated
        2,quiz_viewed,quiz,viewed,module,7,1710406800
        1,course_viewed,core,viewed,course,7,1710406800
    """)
    result = cn.segment(log, variant="timeout")
    assert list_variants(result) == ["course_viewed quiz_viewed"]
    assert result[CASE].iloc[0] == "7#20240314T090000"
