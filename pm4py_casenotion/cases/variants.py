"""Registration of the built-in segmenters."""

from collections.abc import Iterator

from pm4py_casenotion.core.hookspecs import Variant, hookimpl


@hookimpl
def casenotion_segmenters() -> Iterator[Variant]:
    from pm4py_casenotion.cases import rule_based
    from pm4py_casenotion.cases.auto import cutting, learning, windowing
    from pm4py_casenotion.cases.correlation.cutting import cut_by_correlation
    from pm4py_casenotion.cases.correlation.learning import learn_correlation
    from pm4py_casenotion.cases.word2vec import segmenter as word2vec

    yield Variant(
        "auto",
        cutting.cut_by_scorecard,
        learn=learning.learn_scorecards,
        context_size=windowing.WINDOW_CONTEXT_SIZE,
        columns=windowing.get_context_columns,
        carry_over=windowing.select_carry_over,
    )
    yield Variant("correlation", cut_by_correlation, learn=learn_correlation)
    yield Variant(
        "timeout",
        rule_based.cut_at_timeout,
        context_size=1,
        columns=(),
        carry_over=rule_based.select_open_case,
    )
    yield Variant(
        "markers",
        rule_based.cut_at_markers,
        learn=rule_based.resolve_markers,
        context_size=1,
        columns=(),
    )
    yield Variant(
        "word2vec",
        word2vec.cut_at_peaks,
        learn=word2vec.learn_word2vec,
        context_size=word2vec.get_context_size,
        columns=(),
    )
