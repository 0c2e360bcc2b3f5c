"""Complete simulated logs: a case generator, users, a timing model and export defects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from numpy.random import Generator

from pm4py_casenotion.cases.auto import keywords
from pm4py_casenotion.core.arrays import IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from training.augmentation import add_defects, drop_single_event_streams, relabel_activities
from training.labeled_log import LabeledLog
from training.simulation import business_cases as business
from training.simulation import case_structure
from training.simulation import interaction_cases as interaction
from training.simulation import machine_cases as machine
from training.simulation.distributions import Case, CaseSampler, draw_log_uniform
from training.simulation.timing import draw_gaps, quantize_gaps

MIN_STEP_COUNT = 15
MAX_CASE_LENGTH = 400
MAX_EVENT_COUNT = 30_000
_LABEL_RANGE = 100_000


@dataclass(frozen=True)
class Domain:
    """A case generator with its prior weight, and the weights of its timing models."""

    weight: float
    make_cases: Callable[[Random], CaseSampler]
    timings: dict[str, float]
    single_user_rate: float = 0.08


@dataclass(frozen=True)
class SimulatedLog:
    """A log with its generator's name and its true entry of ``LOG_CLASSES``."""

    log: LabeledLog
    source: str
    log_class: str


_SYNTHETIC = {"separated": 1, "uninformative": 1}
BUSINESS_DOMAINS = [
    Domain(9, business.make_multi_object_process, {"business": 12, "clicks": 1}),
    Domain(
        12, business.make_process_tree, {"business": 6, "clicks": 1, "recording": 1} | _SYNTHETIC
    ),
    Domain(
        6, business.make_state_machine, {"business": 8, "clicks": 2, "shifted": 2, "machine": 1}
    ),
    Domain(
        6, business.make_fixed_variants, {"business": 2, "recording": 1, "clicks": 1} | _SYNTHETIC
    ),
    Domain(
        9, interaction.make_app_tasks, {"clicks": 8, "experiment": 3, "recording": 1} | _SYNTHETIC
    ),
]
UNSTRUCTURED_DOMAIN = Domain(
    7, interaction.make_unstructured_cases, {"separated": 3, "clicks": 1, "shifted": 2, "study": 1}
)
DOMAINS = [
    *BUSINESS_DOMAINS,
    UNSTRUCTURED_DOMAIN,
    Domain(12, business.make_case_fragments, {"desk": 6, "shifted": 1}, 0.03),
    Domain(5, business.make_work_queue, {"desk": 1}, 0.03),
    Domain(6, interaction.make_site_visits, {"clicks": 12, "experiment": 2} | _SYNTHETIC, 0.02),
    Domain(5, interaction.make_course_sessions, {"study": 4, "experiment": 1}, 0.02),
    Domain(
        13,
        interaction.make_desktop_routines,
        {"recording": 9, "clicks": 1, "uninformative": 1},
        0.85,
    ),
    Domain(
        26,
        interaction.make_editor_tasks,
        {"experiment": 7, "clicks": 2, "study": 1, "shifted": 1},
        0.04,
    ),
    Domain(
        13, interaction.make_topic_episodes, {"shifted": 5, "experiment": 2, "clicks": 2, "desk": 1}
    ),
    Domain(
        5,
        interaction.make_delimited_cases,
        {"business": 1, "clicks": 2, "experiment": 1, "uninformative": 2},
        0.2,
    ),
    Domain(14, machine.make_request_handlers, {"machine": 6, "recording": 1}, 0.4),
    Domain(6, machine.make_connections, {"machine": 5, "shifted": 1, "desk": 1}, 0.35),
    Domain(6, machine.make_sensor_episodes, {"home": 3, "shifted": 1}, 0.7),
]
_CLASS_WEIGHTS = {"sequential": 86, "single": 7, "interleaved": 4, "noise": 3}
_CLASS_DOMAINS = {"sequential": DOMAINS, "noise": [UNSTRUCTURED_DOMAIN]}
_CASES_PER_USER = {
    "desk": (8, 600),
    "machine": (5, 600),
    "clicks": (1.5, 40),
    "study": (5, 80),
    "shifted": (1.5, 100),
    "experiment": (2.5, 50),
}


def simulate_log(seed: int) -> SimulatedLog:
    """Simulate one log. ``seed`` determines the system as well as its events."""
    rng, array_rng = Random(seed), np.random.default_rng(seed)
    log_class = _choose_key(rng, _CLASS_WEIGHTS)
    domains = _CLASS_DOMAINS.get(log_class, BUSINESS_DOMAINS)
    domain = rng.choices(domains, [domain.weight for domain in domains])[0]
    timing = "uninformative" if log_class == "noise" else _choose_key(rng, domain.timings)
    is_small = rng.random() < (0.4 if timing == "separated" else 0.12)
    event_count = draw_log_uniform(rng, 22, 600) if is_small else draw_log_uniform(rng, 600, 6_000)
    if rng.random() < (0.6 if domain.make_cases is interaction.make_site_visits else 0.1):
        event_count = min(event_count * rng.uniform(2, 8), MAX_EVENT_COUNT)
    is_exact = timing in (*_SYNTHETIC, "machine", "experiment", "recording")
    # The streams of one log may come from different systems, such as the services of a cluster.
    has_subsystems = log_class == "sequential" and rng.random() < (
        0.25 if timing == "machine" else 0.05
    )
    subsystem_count = rng.randint(2, 8) if has_subsystems else 1
    subsystems = [
        _draw_cases(
            rng,
            domain.make_cases(rng),
            event_count / subsystem_count,
            is_exact,
            index * _LABEL_RANGE,
        )
        for index in range(subsystem_count)
    ]
    cases = [case for subsystem in subsystems for case in subsystem]

    if log_class == "single":
        owner = np.arange(len(cases))
    elif has_subsystems:
        subsystem = np.repeat(np.arange(subsystem_count), [len(part) for part in subsystems])
        owner = np.cumsum(
            mark_run_starts(subsystem)
            | mark_run_starts(_assign_users(array_rng, len(cases), timing))
        )
    elif rng.random() < domain.single_user_rate:
        owner = np.zeros(len(cases), dtype=int)
    else:
        owner = _assign_users(
            array_rng, len(cases), "desk" if log_class == "interleaved" else timing
        )
    habit_rate = {"desk": 0.95, "machine": 0.6, "clicks": 0.3, "shifted": 0.3}.get(timing, 0.08)
    if log_class == "sequential" and not has_subsystems and rng.random() < habit_rate:
        cases = _add_user_habits(array_rng, cases, owner, is_strong=habit_rate > 0.5)

    lengths = [len(case) for case in cases]
    activity = np.unique(np.concatenate(cases), return_inverse=True)[1]
    case, user = np.repeat(np.arange(len(cases)), lengths), np.repeat(owner, lengths)
    gap = draw_gaps(array_rng, timing, activity, mark_run_starts(case), user)
    log = LabeledLog(user, case, activity, gap, np.zeros_like(activity))
    if log_class == "sequential" and timing != "uninformative" and rng.random() < 0.2:
        log = relabel_activities(array_rng, log)
    if log_class != "noise" and rng.random() < 0.6:
        log = _assign_keywords(array_rng, log)
    if log_class == "interleaved":
        log = case_structure.overlap_cases(array_rng, log, np.exp(rng.uniform(0.5, 3)))
    elif log_class == "sequential" and timing not in _SYNTHETIC:
        log = _vary_case_structure(
            array_rng, log, timing, domain.make_cases is machine.make_connections
        )
    if log_class in ("sequential", "interleaved"):
        log_class = classify_case_overlap(log)
    log = drop_single_event_streams(add_defects(array_rng, log, log_class == "sequential"))
    if (~log.first).sum() < MIN_STEP_COUNT:
        return simulate_log(seed + 10**9)
    log = replace(log, gap=quantize_gaps(array_rng, timing, log.gap))
    return SimulatedLog(log, f"{domain.make_cases.__name__}/{timing}", log_class)


def classify_case_overlap(log: LabeledLog) -> str:
    """Return ``"interleaved"`` if a typical case is split into several runs."""
    case_count = len(np.unique(log.user * (log.case.max() + 1) + log.case))
    return "interleaved" if log.starts.sum() > 1.75 * case_count else "sequential"


def _choose_key(rng: Random, weights: dict[str, float] | dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def _draw_cases(
    rng: Random, draw_case: CaseSampler, event_count: float, is_exact: bool, label_offset: int
) -> list[Case]:
    swap_rate = rng.choice([0, 0, 0.01, 0.04]) * (not is_exact)
    truncation_rate = rng.choice([0, 0, 0.03, 0.1, 0.25]) * (0.2 if is_exact else 1)
    late_start_rate = rng.choice([0, 0, 0, 0.02, 0.08]) * (not is_exact)
    duplicate_skip_rate = 0.7 * (not is_exact and rng.random() < 0.2)
    cases: list[Case] = []
    variants = set()
    while event_count > 0 or len(cases) < 4:
        case = draw_case()[:MAX_CASE_LENGTH] or [0]
        for index in range(len(case) - 1 if swap_rate else 0):
            if rng.random() < swap_rate:
                case[index : index + 2] = case[index + 1], case[index]
        if rng.random() < truncation_rate:
            case = case[: rng.randint(1, len(case))]
        if rng.random() < late_start_rate:
            case = case[rng.randrange(len(case)) :]
        if rng.random() < duplicate_skip_rate and tuple(case) in variants:
            continue
        variants.add(tuple(case))
        cases.append([label + label_offset for label in case] if label_offset else case)
        event_count -= len(case)
    return cases


def _assign_users(rng: Generator, case_count: int, timing: str) -> IntArray:
    """Return each case's user, ascending. In a study, all users get about as many tasks."""
    cases_per_user = np.exp(rng.uniform(*np.log(_CASES_PER_USER.get(timing, (2, 80)))))
    user_count = 2 + int(case_count / cases_per_user)
    if rng.random() < {"experiment": 0.65, "separated": 0.4}.get(timing, 0.08):
        quota = max(2, case_count // user_count)
        quotas = np.full(case_count, quota)
        is_incomplete = rng.random(case_count) < rng.choice([0, 0.1, 0.4])
        quotas[is_incomplete] = (
            rng.binomial(quota - 1, rng.uniform(0.4, 0.9), is_incomplete.sum()) + 1
        )
        return np.searchsorted(np.cumsum(quotas), np.arange(case_count), side="right")
    volume = rng.lognormal(0, rng.choice([0, 0.7, 1, 1.5, 2]), user_count)
    return np.sort(rng.choice(user_count, case_count, p=volume / volume.sum()))


def _add_user_habits(
    rng: Generator, cases: list[Case], owner: IntArray, is_strong: bool
) -> list[Case]:
    """Resample ``cases`` so that users have roles and process cases of one type in batches."""
    case_type = np.unique([case[0] for case in cases], return_inverse=True)[1]
    counts = np.bincount(case_type)
    share = counts / len(cases)
    concentration = rng.choice([0.3, 1, 3, 10] if is_strong else [3, 10, 30])
    preference = (
        rng.gamma(concentration * share, size=(owner.max() + 1, len(share))) + 0.003 * share
    )
    preference = np.cumsum(preference, axis=1) / preference.sum(axis=1, keepdims=True)
    new_type = (rng.random((len(cases), 1)) > preference[owner, :-1]).sum(axis=1)
    batch_rate = rng.beta(2, 1.2, len(share)) * rng.choice(
        [0, 0.4, 0.8, 1] if is_strong else [0, 0.3]
    )
    for index in np.flatnonzero(~mark_run_starts(owner)):
        if rng.random() < batch_rate[new_type[index - 1]]:
            new_type[index] = new_type[index - 1]
    positions = (np.cumsum(counts) - counts)[new_type] + rng.integers(counts[new_type])
    return [cases[index] for index in np.argsort(case_type, kind="stable")[positions]]


def _assign_keywords(rng: Generator, log: LabeledLog) -> LabeledLog:
    """Give start and end keywords to most activities that delimit cases, and to some others."""
    counts = np.bincount(log.activity)
    classes = np.zeros(len(counts), dtype=int)
    # "submit" is often followed by a confirmation, and "login" preceded by a splash screen.
    start_offset, end_offset = (
        rng.choice(3, p=[0.85, 0.12, 0.03]),
        rng.choice(3, p=[0.7, 0.22, 0.08]),
    )
    for is_edge, weak, strong in (
        (np.roll(log.starts, start_offset), keywords.WEAK_START, keywords.STRONG_START),
        (np.roll(log.starts, -1 - end_offset), keywords.WEAK_END, keywords.STRONG_END),
    ):
        precision = np.bincount(log.activity, is_edge) / (counts + 1)
        affinity = ((precision - is_edge.mean()) / (1.01 - is_edge.mean())).clip(0) ** 1.3
        is_marked = rng.random(len(counts)) < affinity * rng.choice([0.3, 0.6, 0.9])
        is_spurious = rng.random(len(counts)) < rng.choice([0.02, 0.06, 0.12, 0.25])
        is_strong = rng.random(len(counts)) < np.where(is_marked, 0.55, 0.2)
        classes |= np.where(is_strong, strong, weak) * (is_marked | is_spurious)
    return replace(log, keywords=classes[log.activity])


def _vary_case_structure(
    rng: Generator, log: LabeledLog, timing: str, is_concurrent: bool
) -> LabeledLog:
    is_process = timing in ("business", "recording")
    overlap_rates = {"machine": 0.5, "shifted": 0.15, "desk": 0.1, "clicks": 0.06}
    if rng.random() < (0.02 if is_process or timing in ("desk", "machine") else 0.17):
        log = case_structure.nest_cases(rng, log)
    elif rng.random() < (0.75 if is_concurrent else overlap_rates.get(timing, 0)):
        return case_structure.overlap_cases(rng, log, np.exp(rng.uniform(-3.5, 2)))
    elif rng.random() < (0.02 if is_process else 0.12):
        return case_structure.interrupt_cases(rng, log)
    if rng.random() < (0.04 if is_process else 0.5 if timing in ("desk", "shifted") else 0.18):
        log = case_structure.perturb_boundaries(rng, log)
    return log
