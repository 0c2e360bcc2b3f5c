"""Text descriptions of how each cluster differs from the other objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.features.aggregation import LEAD_TIME, TYPICAL_TIME
from pm4py_casenotion.clusters.features.object_table import NO_CLUSTER, SHARE_MEASURES, ObjectTable
from pm4py_casenotion.clusters.features.scaling import Scaler
from pm4py_casenotion.core.durations import format_duration
from pm4py_casenotion.core.formatting import format_percent


@dataclass(frozen=True)
class DescriptionThresholds:
    """The sizes from which a difference between a cluster and the rest is mentioned."""

    max_items: int = 3
    dominant_share: float = 0.6
    """The share of events that the activities introduced by "mostly" must cover."""
    min_dominant_difference: float = 0.1
    min_presence_difference: float = 0.25
    """For cases, the difference in the share of objects in which an activity occurs."""
    presence_tolerance: float = 0.1
    """How far that share may be below half for "with", or above half for "without"."""
    min_increase: float = 0.04
    min_increase_ratio: float = 1.4
    min_decrease: float = 0.03
    specialist_increase: float = 0.4
    """From this total increase, the activities that a cluster lacks are implied, and omitted."""
    min_effect_size: float = 0.4
    """In standard deviations of the scaled attribute."""
    min_median_ratio: float = 1.5
    min_event_count_ratio: float = 2
    min_share_difference: float = 0.2
    time_priority: float = 2
    """Added to the effect size of the typical time when phrases are ranked."""
    event_count_priority: float = 0.5


_THRESHOLDS = DescriptionThresholds()


def format_attribute_value(value: float, measure: str) -> str:
    """Format ``value`` in the unit of ``measure``.

    >>> format_attribute_value(0.92, "mix"), format_attribute_value(5400, "time")
    ('92%', '1.5 h')
    >>> format_attribute_value(12345.6, "number")
    '12,346'
    """
    if np.isnan(value):
        return "unknown"
    if measure in SHARE_MEASURES:
        return format_percent(value)
    if measure == "time":
        return format_duration(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_attribute_name(attribute: Any) -> str:
    """Return the phrase that precedes a value of ``attribute``, a row of ``itertuples``."""
    if attribute.measure == "mix":
        return f"share of '{attribute.label}'"
    if attribute.measure == "hours":
        return f"share of days with {attribute.label} work"
    if str(attribute.Index).isdigit():
        return f"column {attribute.Index} at"
    return "typical step time" if attribute.Index == TYPICAL_TIME else str(attribute.Index)


def describe_clusters(objects: ObjectTable, labels: pd.Series, scaler: Scaler) -> dict[int, str]:
    """Return a description for each cluster in ``labels``."""
    scaled = scaler.scale_values(objects.values)
    deviations = scaled.std().replace(0, np.nan)
    descriptions = {}
    for label in np.unique(labels[labels != NO_CLUSTER]).tolist():
        is_member = (labels == label).to_numpy()
        members, rest = objects.values[is_member], objects.values[~is_member]
        effect_sizes = (scaled[is_member].mean() - scaled[~is_member].mean()) / deviations
        statistics = objects.attributes.assign(
            member_mean=members.mean(),
            rest_mean=rest.mean(),
            member_median=members.median(),
            rest_median=rest.median(),
            effect_size=effect_sizes.abs().fillna(0),
        )
        statistics = statistics[~objects.is_informational | (statistics.index == LEAD_TIME)]
        mix = statistics[statistics["measure"] == "mix"]
        # For a case, the presence of an activity is more informative than its share.
        phrases = [] if objects.is_sampled else list(_describe_presence(mix, members, rest))
        phrases = phrases or list(_describe_mix(mix))
        ranked_phrases = sorted(_describe_other_attributes(statistics), reverse=True)
        phrases += [phrase for _, phrase in ranked_phrases[: _THRESHOLDS.max_items]]
        fallback = (
            "all of them" if is_member.all() else "near the overall average on each attribute"
        )
        if objects.is_system_account[is_member].all():
            phrases.insert(0, "system accounts")
        descriptions[label] = "; ".join(phrases) or fallback
    return descriptions


def _describe_presence(
    mix: pd.DataFrame, members: pd.DataFrame, rest: pd.DataFrame
) -> Iterator[str]:
    """Yield phrases for the activities that occur in more or fewer ``members`` than ``rest``."""
    mix = mix.assign(
        member_rate=(members[mix.index] > 0).mean(), rest_rate=(rest[mix.index] > 0).mean()
    )
    mix["difference"] = mix["member_rate"] - mix["rest_rate"]
    is_dominant = (mix["member_mean"] >= _THRESHOLDS.dominant_share) & (mix["member_rate"] > 0.5)
    is_dominant &= mix["member_mean"] > mix["rest_mean"] + _THRESHOLDS.min_dominant_difference
    for row in mix[is_dominant].itertuples():
        yield f"mostly '{row.label}' ({row.member_mean:.0%} of events)"
    for preposition, sign in (("with", 1), ("without", -1)):
        rows = mix[sign * mix["difference"] >= _THRESHOLDS.min_presence_difference]
        rows = rows.sort_values("difference", ascending=sign < 0)
        rows = rows[sign * (rows["member_rate"] - 0.5) > -_THRESHOLDS.presence_tolerance]
        items = [
            f"'{row.label}' (in {row.member_rate:.0%}, others {row.rest_rate:.0%})"
            for row in rows.head(_THRESHOLDS.max_items).itertuples()
        ]
        if items:
            yield f"{preposition} {_join_with_and(items)}"


def _describe_mix(mix: pd.DataFrame) -> Iterator[str]:
    """Yield phrases for the dominant, increased and decreased activity shares."""
    max_items = _THRESHOLDS.max_items
    mix = mix.assign(difference=mix["member_mean"] - mix["rest_mean"])
    mix = mix.sort_values("member_mean", ascending=False)
    dominant = mix.head(int((mix["member_mean"].cumsum() < _THRESHOLDS.dominant_share).sum()) + 1)
    if mix["rest_mean"].isna().all():  # the cluster contains all objects
        if len(mix):
            adverb = "mostly" if len(dominant) <= max_items else "most often"
            yield f"{adverb} {_format_shares(dominant.head(max_items))}"
        return
    has_dominant = (
        len(dominant) <= 2 and (dominant["difference"] > _THRESHOLDS.min_dominant_difference).all()
    )
    if has_dominant:
        yield f"mostly {_format_shares(dominant)}"
        mix = mix.drop(dominant.index)
    is_increased = mix["difference"] >= _THRESHOLDS.min_increase
    is_increased &= mix["member_mean"] >= _THRESHOLDS.min_increase_ratio * mix["rest_mean"]
    increased = mix[is_increased].nlargest(1 if has_dominant else max_items, "difference")
    if len(increased):
        yield f"{'also' if has_dominant else 'more'} {_format_shares(increased)}"
    if has_dominant or increased["difference"].sum() >= _THRESHOLDS.specialist_increase:
        return
    is_decreased = mix["difference"] <= -_THRESHOLDS.min_decrease
    is_decreased &= mix["member_mean"] <= mix["rest_mean"] / 2
    decreased = mix[is_decreased].nsmallest(2, "difference")
    if (decreased["member_mean"] != 0).any():
        yield f"less {_format_shares(decreased)}"
    elif len(decreased):
        yield "never " + " or ".join(f"'{label}'" for label in decreased["label"])


def _format_shares(mix: pd.DataFrame) -> str:
    items = []
    for index, row in enumerate(mix.itertuples()):
        text = format_attribute_value(row.member_mean, "mix") + (" of events" if index == 0 else "")
        if not np.isnan(row.rest_mean):
            text += f", others {format_attribute_value(row.rest_mean, 'mix')}"
        items.append(f"'{row.label}' ({text})")
    return _join_with_and(items)


def _describe_other_attributes(statistics: pd.DataFrame) -> Iterator[tuple[float, str]]:
    """Yield (priority, phrase) for each distinctive attribute outside the activity mix."""
    has_times, described_sources = TYPICAL_TIME in statistics.index, set()
    for row in statistics.sort_values("effect_size", ascending=False).itertuples():
        if row.effect_size < _THRESHOLDS.min_effect_size or row.measure == "mix":
            continue
        value = format_attribute_value(row.member_median, row.measure)
        rest_value = format_attribute_value(row.rest_median, row.measure)
        low, high = sorted((row.member_median, row.rest_median))
        is_lower = row.member_median < row.rest_median
        is_large_ratio = high >= _THRESHOLDS.min_median_ratio * low
        if has_times and row.Index in (TYPICAL_TIME, LEAD_TIME):
            if is_large_ratio and high >= 1 and TYPICAL_TIME not in described_sources:
                described_sources.add(TYPICAL_TIME)
                yield row.effect_size + _THRESHOLDS.time_priority, _describe_times(statistics)
        elif row.measure == "events":
            if high >= _THRESHOLDS.min_event_count_ratio * low:
                comparison = "fewer" if is_lower else f"{_format_ratio(low, high)} as many"
                phrase = f"{comparison} events ({value} each, others {rest_value})"
                yield row.effect_size + _THRESHOLDS.event_count_priority, phrase
        elif row.measure in SHARE_MEASURES:
            source = row.source or row.label
            is_increased = row.member_mean - row.rest_mean >= _THRESHOLDS.min_share_difference
            if is_increased and source not in described_sources:
                described_sources.add(source)
                if row.measure == "hours":
                    phrase = f"{row.label} work on {row.member_mean:.0%} of days"
                else:
                    phrase = f"{row.Index} in {row.member_mean:.0%}"
                yield row.effect_size, f"{phrase} (others {row.rest_mean:.0%})"
        elif value != rest_value and (
            not has_times or (row.measure == "number" and is_large_ratio)
        ):
            name = format_attribute_name(row).removesuffix(" at")
            yield (
                row.effect_size,
                f"{'low' if is_lower else 'high'} {name} ({value}, others {rest_value})",
            )


def _describe_times(statistics: pd.DataFrame) -> str:
    """Return the step time and, as short steps do not imply short cases, the lead time."""
    medians = statistics[["member_median", "rest_median"]]
    step, rest_step = medians.loc[TYPICAL_TIME]
    value, rest_value = (format_attribute_value(time, "time") for time in (step, rest_step))
    if LEAD_TIME not in medians.index:
        speed = "faster" if step < rest_step else "slower"
        ratio = _format_ratio(*sorted((step, rest_step)))
        return f"{ratio} {speed} than the rest ({value} a step, others {rest_value})"
    lead, rest_lead = (format_attribute_value(time, "time") for time in medians.loc[LEAD_TIME])
    return f"step time {value} (others {rest_value}), lead time {lead} (others {rest_lead})"


def _format_ratio(low: float, high: float) -> str:
    if not 0 < high < 1000 * low:
        return "far"
    decimal_count = 1 if high < 3 * low else 0
    return f"{high / low:,.{decimal_count}f}".removesuffix(".0") + " times"


def _join_with_and(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
