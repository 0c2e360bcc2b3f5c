"""The return value of a check that also reports what it examined."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

import pandas as pd
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class CheckResult:
    """The findings of a check, with the events that it applies to and those it could not check.

    A mask has one boolean per event. A case is checked if it has an event in ``scope``, and
    either a finding or no unchecked event.

    :param findings: one row per finding, as a check may also return directly.
    :param scope: the mask of the events that the rule applies to; all events by default.
    :param unchecked: for each reason, such as "no user", the mask of the events in ``scope`` that
        could not be checked. A check that compares the events of a case lists ``events.unowned``.
    :param limitation: a sentence about a part of the rule that the log does not allow. It is shown
        with the result, which then cannot be "passed".
    """

    findings: pd.DataFrame
    _: KW_ONLY
    scope: ArrayLike | None = None
    unchecked: Mapping[str, ArrayLike] = field(default_factory=dict)
    limitation: str = ""
