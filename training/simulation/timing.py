"""Random timing models: the gaps within cases and between them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray

MINUTE, HOUR, DAY = 60, 3_600, 86_400


@dataclass(frozen=True)
class TimingProfile:
    """The gaps within cases, in seconds, and the resolutions of the clocks that record them."""

    median_range: tuple[float, float]
    activity_spread: float
    residual_spread: float
    max_gap: float
    resolutions: tuple[float, ...]


PROFILES = {
    "machine": TimingProfile((3e-4, 0.5), 2.5, 1.6, MINUTE, (1e-6, 0.001, 0.001, 1)),
    "recording": TimingProfile((0.5, 6), 1.3, 1.0, 5 * MINUTE, (0.001, 0.001, 0.001, 1)),
    "experiment": TimingProfile((0.2, 25), 1.1, 1.4, 20 * MINUTE, (0.001, 0.001, 1)),
    "clicks": TimingProfile((2, 60), 0.9, 1.4, HOUR, (0.001, 0.001, 0.001, 1, 1, 1, MINUTE)),
    "desk": TimingProfile((3, 600), 1.8, 1.8, 8 * HOUR, (0.001, 0.001, 1, 1, 1, MINUTE, MINUTE)),
    "study": TimingProfile((8, 120), 1.6, 1.9, HOUR, (1, MINUTE)),
    "home": TimingProfile((3, 40), 1.3, 1.8, HOUR, (0.001, 1, 1)),
    "shifted": TimingProfile((1, 3 * HOUR), 1.0, 3.0, 60 * DAY, (0.001, 1, 1, MINUTE)),
    "business": TimingProfile((20, 20 * DAY), 4.0, 2.6, 200 * DAY, (0.001, 1, 1, 1, MINUTE, DAY)),
}


def draw_gaps(
    rng: Generator, timing: str, activity: IntArray, starts: BoolArray, user: IntArray
) -> FloatArray:
    """Draw the seconds before each event.

    ``timing`` is a key of ``PROFILES``, ``"uninformative"``, or ``"separated"`` for test data
    in which every case follows a clear break.
    """
    size = len(activity)
    if timing == "uninformative":
        return _draw_independent_gaps(rng, size, 3 * HOUR)
    if timing == "separated":
        within = _draw_independent_gaps(rng, size, 15 * MINUTE)
        min_break = min(np.quantile(within, 0.999) * np.exp(rng.uniform(0.7, 7)), 5 * DAY)
        breaks = min_break * (1 + rng.choice([0, 0.3, 2, 10]) * rng.exponential(1, size))
        return within + starts * breaks
    within = _draw_gaps_within_cases(rng, timing, activity, user)
    if timing == "desk":
        return _draw_desk_gaps(rng, within, activity, starts, user)
    resampled = rng.choice(within[~starts], size) if not starts.all() else within
    if timing in ("clicks", "home"):
        return _draw_browsing_gaps(rng, timing, within, resampled, activity, starts)
    return np.where(starts, _draw_gaps_between_cases(rng, timing, within, resampled), within)


def quantize_gaps(rng: Generator, timing: str, gap: FloatArray) -> FloatArray:
    """Return the gaps as a clock of limited resolution records them; rarely all are equal."""
    if rng.random() < {"business": 0.05, "recording": 0.03, "uninformative": 0.2}.get(timing, 0):
        return np.full_like(gap, rng.choice([0, 0, 1, MINUTE]))
    resolution = rng.choice(PROFILES[timing].resolutions if timing in PROFILES else (0.001, 1))
    if resolution > max(MINUTE, np.median(gap)):
        resolution = 1
    return np.diff(np.floor(np.cumsum(gap) / resolution), prepend=0) * resolution


def _mix_values(
    rng: Generator, base: FloatArray, other: FloatArray, rate: FloatArray | float
) -> FloatArray:
    return np.where(rng.random(len(base)) < rate, other, base)


def _draw_gaps_between_cases(
    rng: Generator, timing: str, within: FloatArray, resampled: FloatArray
) -> FloatArray:
    size, log_median = len(within), np.median(np.log(resampled + 1e-4))
    if timing == "recording":
        between = rng.lognormal(log_median + rng.uniform(-0.5, 2.5), rng.uniform(0.1, 0.9), size)
        between = resampled if rng.random() < 0.55 else between
        return _mix_values(
            rng, between, HOUR * rng.lognormal(0, 2, size), rng.choice([0, 0, 0, 0.03])
        )
    if timing == "experiment":  # the next task is loaded and read
        shift = rng.uniform(0.3, 3.2) if rng.random() < 0.75 else rng.uniform(3, 5.5)
        between = within + rng.lognormal(log_median + shift, rng.uniform(0.25, 1.3), size)
        return _mix_values(
            rng, between, between * rng.lognormal(3, 1, size), rng.choice([0, 0, 0.02, 0.1])
        )
    if timing == "machine":  # requests arrive independently, or jobs run back to back
        idle = rng.exponential(1, size) * rng.lognormal(0, rng.uniform(0, 2), size)
        idle *= np.exp(log_median + rng.uniform(-1, 7))
        return resampled + _mix_values(
            rng, idle, idle * rng.lognormal(3, 1, size), rng.choice([0, 0.05, 0.3])
        )
    if timing == "shifted":  # the two distributions overlap widely
        between = resampled * rng.lognormal(rng.uniform(0, 3.5), rng.uniform(0, 1.2), size)
        return _mix_values(rng, between, resampled, rng.choice([0, 0.3, 0.6]))
    if timing == "business":
        tail = np.quantile(resampled, rng.choice([0.75, 0.9, 0.95, 0.99])) + 1
        between = tail * rng.lognormal(rng.uniform(0, 2.5), rng.uniform(0.4, 1.5), size)
        return _mix_values(rng, between, resampled, rng.choice([0, 0.3, 0.5, 0.5, 0.7, 1, 1]))
    same_day = rng.uniform(10, 30) * MINUTE + rng.uniform(0.5, 3) * HOUR * rng.lognormal(
        0, 1.1, size
    )
    day_count = np.ceil(rng.lognormal(0, rng.uniform(0.5, 1.3), size))
    return _mix_values(
        rng, same_day, day_count * DAY * rng.lognormal(0, 0.2, size), rng.uniform(0.3, 0.8)
    )


def _draw_browsing_gaps(
    rng: Generator,
    timing: str,
    within: FloatArray,
    resampled: FloatArray,
    activity: IntArray,
    starts: BoolArray,
) -> FloatArray:
    """Draw gaps where the next case follows at once, after a while, or on another day."""
    size, label_count = len(within), activity.max() + 1
    log_median = max(np.median(np.log(resampled + 0.01)), 1)
    short = rng.lognormal(log_median + rng.uniform(-0.5, 3), rng.uniform(0.7, 1.8), size)
    short = _mix_values(rng, short, resampled, rng.choice([0, 0, 0.15, 0.5]))
    log_break = rng.uniform(np.log(4 * MINUTE), np.log(4 * HOUR))
    breaks = rng.lognormal(log_break, rng.uniform(0.7, 1.8), size)
    between = _mix_values(rng, short, breaks, rng.beta(1.1, 1.1))
    if rng.random() < 0.4:
        between *= rng.lognormal(0, rng.uniform(0, 1.2), label_count)[activity]
    if timing == "home":  # some activities, such as sleeping, contain a long silence
        is_silent = (rng.random(label_count) < 0.12)[activity] & (activity == np.roll(activity, 1))
        silence = 3 * HOUR * rng.lognormal(0, 1, size)
        within = _mix_values(rng, within, silence, is_silent * rng.uniform(0, 0.7))
    else:
        day_count = rng.choice([1, 3, 15]) * rng.lognormal(0, rng.uniform(0.3, 1.6), size)
        absence = np.maximum(day_count.round(), 0.7) * DAY * rng.lognormal(0, 0.12, size)
        between = _mix_values(
            rng, between, absence, np.exp(rng.uniform(np.log(0.03), np.log(0.95)))
        )
    within = _mix_values(rng, within, breaks, rng.choice([0, 0, 0.002, 0.015]) * rng.random())
    return np.where(starts, between, within)


def _draw_desk_gaps(
    rng: Generator, within: FloatArray, activity: IntArray, starts: BoolArray, user: IntArray
) -> FloatArray:
    """Draw gaps of office work, with idle time between items, batches, nights and days off."""
    size = len(within)
    switching = rng.lognormal(rng.uniform(1, 4.5), rng.uniform(0.6, 1.5), size)
    switching += within * rng.choice([0, 1, 1])
    case_start = np.maximum.accumulate(np.arange(size) * starts)
    is_in_batch = activity == activity[np.roll(case_start, 1)]
    idle_rate = rng.beta(1.3, 1) * np.where(is_in_batch, rng.uniform(0.2, 1), 1)
    idle = rng.lognormal(rng.uniform(np.log(3 * MINUTE), np.log(8 * HOUR)), rng.uniform(1, 2), size)
    idle *= rng.lognormal(0, rng.uniform(0, 1.3), user.max() + 1)[user]
    idle *= rng.lognormal(0, rng.uniform(0, 0.8), activity.max() + 1)[activity]
    idle *= rng.random(size) < np.where(starts, idle_rate, rng.choice([0, 0.01, 0.04, 0.1]))
    gap = np.where(starts, switching, within) + idle

    shift_length = rng.uniform(3, 10) * HOUR
    may_leave = starts | (rng.random(size) < rng.choice([0, 0.03, 0.3]))
    day = np.maximum.accumulate(np.cumsum(gap) // shift_length * may_leave)
    night_count = np.diff(day, prepend=0).astype(int)
    days_off = rng.poisson(night_count * rng.uniform(0.2, 2) * rng.lognormal(-0.5, 1, size))
    return gap + night_count * (DAY - shift_length) * rng.lognormal(0, 0.08, size) + days_off * DAY


def _draw_independent_gaps(rng: Generator, size: int, max_scale: float) -> FloatArray:
    shapes = [
        rng.exponential(1, size),
        rng.lognormal(0, rng.uniform(0.3, 2), size),
        rng.uniform(rng.choice([0, 0.1, 0.5]), 2, size),
        np.ones(size),
    ]
    shape = shapes[rng.choice(4, p=[0.35, 0.25, 0.25, 0.15])]
    return shape * np.exp(rng.uniform(0, np.log(max_scale)))


def _draw_gaps_within_cases(
    rng: Generator, timing: str, activity: IntArray, user: IntArray
) -> FloatArray:
    profile, size = PROFILES[timing], len(activity)
    label_count, previous = activity.max() + 1, np.roll(activity, 1)
    pair = np.unique(previous * label_count + activity, return_inverse=True)[1]
    activity_spread = profile.activity_spread * rng.choice([0, 0.4, 0.7, 1, 1])
    effects = np.array(
        [rng.normal(size=code.max() + 1)[code] for code in (activity, previous, pair)]
    )
    log_median = rng.uniform(*np.log(profile.median_range))
    log_median += activity_spread * np.sqrt(rng.dirichlet([1, 1, 0.7])) @ effects
    log_median += rng.normal(0, rng.uniform(0, 0.6), user.max() + 1)[user]
    residual = rng.normal(size=size)
    if rng.random() < 0.4:
        residual = rng.gumbel(size=size) / (1.3 if timing in ("experiment", "machine") else -1.3)
    if rng.random() < 0.4:  # the pace drifts
        window = rng.choice([2, 4, 12])
        drift = np.convolve(rng.normal(size=size + window - 1), np.ones(window), "valid")
        residual = 0.85 * residual + 0.5 * drift / np.sqrt(window)
    residual *= rng.lognormal(0, 0.3 * (activity_spread > 0), label_count)[activity]
    gap = np.exp(log_median + profile.residual_spread * rng.uniform(0.3, 1) * residual)

    if timing == "experiment":  # hesitation, also in the middle of a task
        hesitation_rate = rng.choice([0, 0.02, 0.08, 0.2]) * rng.random(label_count)[activity]
        gap = _mix_values(
            rng, gap, gap * rng.lognormal(rng.uniform(1, 2.5), 0.8, size), hesitation_rate
        )
    if timing not in ("clicks", "home") and rng.random() < 0.45:  # automatic steps
        automatic_rate = rng.uniform(0.6, 1.3, label_count)
        automatic_rate *= rng.random(label_count) < rng.uniform(0, 0.45)
        instant = np.minimum(gap, rng.exponential(rng.choice([0.001, 0.01, 0.2, 3]), size))
        gap = _mix_values(rng, gap, instant, automatic_rate[activity])
    if timing == "business" and rng.random() < 0.4:  # steps in the same session
        short = np.minimum(gap, rng.lognormal(4.5, 1.5, size))
        gap = _mix_values(rng, gap, short, rng.beta(1, 2, label_count)[activity])
    max_gap = profile.max_gap * rng.uniform(0.3, 1) * rng.lognormal(0, rng.choice([0, 0.5]), size)
    return np.minimum(gap, max_gap)
