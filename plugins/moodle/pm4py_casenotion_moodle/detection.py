"""Recognition of Moodle's log export and log table by the leading text of a file."""

import re

from pm4py_casenotion_moodle.logstore import REQUIRED_COLUMNS

# Descriptions and origins are in English on every site.
_DESCRIPTION_AND_ORIGIN = re.compile(
    r"""[Tt]he user with (?:the )?id '-?\d+'[^\n]*[,;\t|][ "]*(?:web|ws|cli|restore|cron)\b"""
)
_EXPORT_COLUMNS = frozenset({"time", "event context", "component", "event name"})
# A file with these columns is a log that was already converted.
_CONVERTED_COLUMNS = frozenset({"activity", "concept:name"})
_HEADER_LINE_COUNT = 10


def is_moodle_log(head: str) -> bool:
    """Return whether ``head`` starts a download of Reports > Logs or a dump of the log table."""
    if head.lstrip().startswith(("{", "[")):
        return False
    for line in head.lower().splitlines()[:_HEADER_LINE_COUNT]:
        cells = {cell.strip('" ') for cell in re.split(r"[,;\t|]", line)}
        if cells & _CONVERTED_COLUMNS:
            return False
        if cells >= _EXPORT_COLUMNS or cells >= REQUIRED_COLUMNS:
            return True
    return bool(_DESCRIPTION_AND_ORIGIN.search(head))
