"""XES documents and helper functions shared by the XES tests."""

import gzip
import re

import pm4py

CASE, ACTIVITY, TIMESTAMP = "case:concept:name", "concept:name", "time:timestamp"
SAMPLE_XES = """<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1.0" xmlns="http://www.xes-standard.org/">
<extension name="Shop" prefix="shop" uri="http://example.org/shop.xesext"/>
<global scope="trace"><string key="concept:name" value="?"/><int key="size" value="0"/></global>
<global scope="event"><string key="concept:name" value="?"/><float key="price" value="0.0"/></global>
<classifier name="Both" keys="'concept:name' 'shop:till no'"/>
<float key="mean" value="1.5"><int key="n" value="2"/></float>
<trace><string key="concept:name" value="007"/><int key="size" value="2"/>
<event><string key="concept:name" value="Café &amp; &quot;tea&quot; &gt; 5"/>
<date key="time:timestamp" value="2024-03-04T10:00:00.123+01:00"/><float key="price" value="2.5"/>
<int key="big" value="9007199254740993"/><boolean key="paid" value="true"/>
<id key="identity:id" value="a-1"/><string key="shop:till no" value="a&#10;b"/></event>
<event><string key="concept:name" value="pay"/><date key="time:timestamp" value="2024-03-04T09:01:00Z"/>
<list key="tags"><values><string key="t" value="x"/><int key="t" value="1"/></values></list>
<string key="widget" value="w"><date key="seen" value="2024-03-04T09:00:00Z"/></string></event>
</trace>
<trace><string key="concept:name" value="7"/><int key="size" value="1"/>
<event><string key="concept:name" value="home"/><date key="time:timestamp" value="2024-03-04T09:02:00Z"/></event>
</trace>
</log>"""  # noqa: E501


def format_event(activity="a", attributes=""):
    return f'<event><string key="concept:name" value="{activity}"/>{attributes}</event>'


def format_trace(case_id, *events):
    return f'<trace><string key="concept:name" value="{case_id}"/>{"".join(events)}</trace>'


def read_with_pm4py(path):
    options = {"variant": "iterparse", "return_legacy_log_object": True, "show_progress_bar": False}
    return pm4py.read_xes(str(path), **options)


def list_traces(log):
    """Return the attributes and the events of each trace of an EventLog as dicts."""
    return [(trace.attributes, [dict(event) for event in trace]) for trace in log]


EQUIVALENT_DOCUMENTS = {
    "value first": re.sub(r'(key="[^"]*") (value="[^"]*")', r"\2 \1", SAMPLE_XES),
    "single quotes": re.sub(r'value="([^"]*)"', r"value='\1'", SAMPLE_XES).replace("&quot;", '"'),
    "end tags": re.sub(r"<(\w+) ([^<>]*)/>", r"<\1 \2>\n</\1>", SAMPLE_XES),
    "whitespace": SAMPLE_XES.replace(' value="', '\r\n\tvalue = "').replace("/>", " />"),
    "unescaped bracket": SAMPLE_XES.replace("&gt;", ">"),
    "references": SAMPLE_XES.replace("é", "&#xE9;").replace("pay", "p&#97;y"),
    "comments": SAMPLE_XES.replace(
        "<event>", f'<!-- {format_event()} --><?x <" ?><event><![CDATA[<event>"]]>'
    ),
    "text content": SAMPLE_XES.replace("/>", '/>say "hi" >'),
    "namespace prefix": re.sub(r"<(/?)(\w)", r"<\1x:\2", SAMPLE_XES).replace("xmlns=", "xmlns:x="),
    "doctype": SAMPLE_XES.replace("<log", "<!DOCTYPE log><log"),
    "blank first line": "\n" + SAMPLE_XES,
    "bom": SAMPLE_XES.encode("utf-8-sig"),
    "utf-16": SAMPLE_XES.replace("UTF-8", "UTF-16").encode("utf-16"),
    "latin-1": SAMPLE_XES.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "gzip": gzip.compress(SAMPLE_XES.encode()),
}
