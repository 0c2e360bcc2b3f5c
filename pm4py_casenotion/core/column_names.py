"""The normalized column names that denote each role, and the presets of known exports."""

from typing import Literal

type Role = Literal["activity", "timestamp", "user", "case_id"]
type Tiers = tuple[tuple[str, ...], ...]
"""Names in tiers of descending priority. Two matches in one tier are ambiguous."""

START_NAMES = (
    "starttimestamp", "starttime", "timestart", "timestampstart", "startdatetime", "startedat",
    "started", "start", "begin", "begintime", "startts", "startdate",
)  # fmt: skip
END_NAMES = (
    "completetimestamp", "endtimestamp", "endtime", "timeend", "timestampend", "enddatetime",
    "endedat", "ended", "end", "completetime", "completiontime", "completedat", "completed",
    "complete", "finishtime", "finishedat", "finished", "finish", "stoptime", "stop", "endts",
    "enddate",
)  # fmt: skip

COMMON_NAMES: dict[Role, Tiers] = {
    "activity": (
        ("conceptname",),
        ("activity", "activityname"),
        ("action",),
        ("event", "eventname", "eventtype", "screen", "screenname", "page", "pagename"),
        ("url", "pageurl", "pagepath", "task"),
        ("urlpath", "pageurlpath", "csuristem", "requesturi", "uri", "tcode"),
        ("path", "request"),
    ),
    "timestamp": (
        ("timetimestamp",),
        ("timestamp", "eventtimestamp", "completetimestamp", "datetime", "eventtime"),
        ("time", "ts", "createdat"),
        ("date", "eventdate"),
        ("derivedtstamp", "timecreated", "udate"),
        ("collectortstamp",),
        ("endtimestamp", "endtime", "endedat", "completetime", "completedat"),
    ),
    "user": (
        ("casenotionuser",),
        ("user", "userid"),
        ("username", "customer", "customerid", "student", "studentid"),
        ("visitor", "visitorid", "clientid", "distinctid", "userpseudoid"),
        ("caseuser", "caseuserid"),
        ("orgresource",),
        ("resource",),
    ),
    "case_id": (("caseconceptname",), ("case", "caseid", "traceid")),
}

DEVICE_NAMES = (
    "anonymousid", "domainuserid", "userpseudoid", "deviceid", "visitorid", "visitor", "cookieid",
    "clientid", "anondistinctid",
)  # fmt: skip
"""The ids that analytics tools assign to a browser or an app installation, before any login."""
SESSION_NAMES = ("sessionid", "domainsessionid", "visitid", "idvisit")
ADDRESS_NAMES = (
    "ip", "ipaddress", "clientip", "remoteaddr", "remotehost", "cip", "contextip", "useripaddress",
    "visitip",
)  # fmt: skip
USER_AGENT_NAMES = ("useragent", "httpuseragent", "csuseragent", "contextuseragent", "rawuseragent")
LIKELY_USER_NAMES: Tiers = (
    ("uid", "useremail", "userfullname", "accountid", "memberid", "personid", "learnerid"),
    ("anonymousid", "domainuserid", "cookieid", "email"),
    ("deviceid",),
    SESSION_NAMES,
    ADDRESS_NAMES,
)
"""Used only in logs without cases. Elsewhere they may not be people, as with a ledger account."""
LIFECYCLE_NAMES = ("lifecycletransition", "lifecycle")
ORDER_NAMES = (
    "eventindex", "eventsequence", "eventseq", "eventnumber", "eventorder", "sequencenumber",
    "sequence", "seqno", "seqnum", "seq", "hitnumber", "eventid",
)  # fmt: skip
ATTRIBUTE_WORDS = frozenset((
    "age", "amount", "app", "application", "browser", "button", "category", "cell", "channel",
    "city", "class", "component", "content", "context", "cost", "count", "country", "currency",
    "date", "department", "description", "document", "duration", "element", "file", "grade",
    "group", "height", "href", "index", "invoice", "item", "label", "language", "level",
    "lifecycle", "material", "message", "method", "order", "os", "page", "path", "plan", "platform",
    "price", "process", "product", "quantity", "range", "rating", "reference", "referrer", "region",
    "role", "row", "score", "screen", "sheet", "size", "state", "status", "tab", "tag", "target",
    "team", "text", "tier", "time", "timestamp", "title", "type", "url", "value", "version",
    "weight", "width", "window", "workbook", "worksheet", "xpath", "year", "zip",
))  # fmt: skip
"""A column with one of these words in its name is never selected as the user by its values."""

PRESETS: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {
    # Google Analytics 4
    ("batcheventindex",): {"order": ("batchpageid", "batchorderingid", "batcheventindex")},
    # Moodle's logstore_standard_log, whose action is only a verb
    ("eventname", "component", "action", "target"): {"activity": ("eventname",), "order": ("id",)},
    # Snowplow, whose event is "unstruct" for every custom event
    ("event", "eventname", "domainuserid"): {"activity": ("eventname",)},
    # Open edX, whose event is the payload
    ("event", "eventtype", "username"): {"activity": ("eventtype",)},
    # Segment, whose page, screen and identify calls have no event
    ("anonymousid", "event", "type"): {"activity": ("event", "name", "path", "type")},
    ("anonymousid", "messageid", "type"): {"activity": ("name", "path", "type")},
    # Matomo, whose page views have no event name
    ("idvisit", "url"): {"activity": ("eventname", "eventaction", "url", "type")},
    # PostHog
    ("distinctid", "personid"): {"user": ("personid",)},
    # SAP's CDHDR
    ("changenr", "udate"): {"order": ("changenr",)},
}
"""The columns that identify an export, and its columns by role.

They precede all but the first two tiers of ``COMMON_NAMES``. Further activity columns fill the
empty cells of the first.
"""
