"""Registration of the built-in report sections, in the order of the page."""

from collections.abc import Iterator

from pm4py_casenotion.core.hookspecs import Variant, hookimpl


@hookimpl
def casenotion_report_sections() -> Iterator[Variant]:
    from pm4py_casenotion.report.sections import (
        audit,
        cases,
        clusters,
        funnel,
        games,
        parties,
        patterns,
        process,
        quality,
        tasks,
    )

    yield Variant("funnel", funnel.build_section)
    yield Variant("tasks", tasks.build_section)
    yield Variant("game", games.build_section)
    yield Variant("check", audit.build_section)
    yield Variant("process", process.build_section)
    yield Variant("parties", parties.build_section)
    yield Variant("clusters", clusters.build_section)
    yield Variant("patterns", patterns.build_section)
    yield Variant("segment", cases.build_section)
    yield Variant("quality", quality.build_section)
