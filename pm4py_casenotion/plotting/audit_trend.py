"""The rate at which cases fail an audit's rules, over time."""

import pandas as pd

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.text import truncate_text

_MIN_RELATIVE_PERIOD_SIZE = 0.1
_MAX_TICK_COUNT = 8


@style.apply_plot_style
def plot_audit_trend(trend: pd.DataFrame) -> Plot:
    """Plot `trend`, rows of `Audit.trend`, with one line for each of its first four rules."""
    sizes = trend.groupby("rule", observed=True)["cases_checked"].transform("max")
    # The rate of a few cases, such as those with stray dates, would dominate the axis.
    trend = trend[trend["cases_checked"] >= (_MIN_RELATIVE_PERIOD_SIZE * sizes).clip(lower=1)]
    rates = trend.pivot(index="period", columns="rule", values="rate").sort_index()
    if len(rates) < 2:
        raise CaseNotionError("A trend needs cases in at least two periods.")
    figure, (axes,) = style.create_chart(style.FULL_WIDTH, 190)
    lines, rules = [], trend["rule"].unique()[: len(style.LINE_STYLES)]
    for rule, color, line_style in zip(rules, style.PALETTE, style.LINE_STYLES, strict=False):
        lines += axes.plot(rates[rule].to_numpy(float), color=color, ls=line_style, marker=".")
    ticks = range(0, len(rates), -(-len(rates) // _MAX_TICK_COUNT))
    axes.set_xticks(ticks, [str(rates.index[tick]) for tick in ticks])
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    style.format_percent_axis(axes.yaxis)
    labels = [truncate_text(rule, 280) for rule in rules]
    figure.legend(lines, labels, loc="outside lower center", ncols=2)
    caption = "The share of the checked cases that fail. Periods with few cases are omitted."
    return Plot(figure, "The trend", caption)
