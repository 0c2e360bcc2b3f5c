"""Registration of the built-in game builders."""

from collections.abc import Iterator

from pm4py_casenotion.core.hookspecs import Variant, hookimpl


@hookimpl
def casenotion_game_builders() -> Iterator[Variant]:
    from pm4py_casenotion.journeys.learning.aalpy_adapter import learn_with_aalpy
    from pm4py_casenotion.journeys.learning.alergia import learn_alergia

    yield Variant("alergia", learn_alergia)
    yield Variant("aalpy", learn_with_aalpy)
