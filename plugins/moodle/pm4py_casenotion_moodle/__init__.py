"""A reader plugin for Moodle's log export and log table, which ``read_log`` recognizes."""

from collections.abc import Iterator

import pm4py_casenotion as cn


@cn.hookimpl
def casenotion_readers() -> Iterator[cn.Variant]:
    from pm4py_casenotion_moodle.detection import is_moodle_log
    from pm4py_casenotion_moodle.reader import read_moodle, read_students

    yield cn.Variant("moodle", read_moodle, detect=is_moodle_log)
    yield cn.Variant("moodle_students", read_students)
