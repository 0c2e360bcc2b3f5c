"""Register the built-in pattern miners."""

from collections.abc import Iterator

from pm4py_casenotion.core.hookspecs import Variant, hookimpl

DEFAULT_VARIANT = "shuffle"


@hookimpl
def casenotion_pattern_miners() -> Iterator[Variant]:
    from pm4py_casenotion.patterns.factor_analysis.paper_miner import mine_with_kaiser_rule
    from pm4py_casenotion.patterns.factor_analysis.shuffle_miner import mine_with_permutation_test

    yield Variant(DEFAULT_VARIANT, mine_with_permutation_test)
    yield Variant("paper", mine_with_kaiser_rule)
