"""Case generators for business processes and the office work that executes them."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random

from training.simulation.distributions import (
    Case,
    CaseSampler,
    draw_geometric,
    draw_log_uniform,
    make_sampler,
)


def make_process_tree(rng: Random) -> CaseSampler:
    """Generate a block-structured process: sequences, choices, parallel branches and loops."""
    labels = count()
    reuse_rate = rng.choice([0, 0, 0.08, 0.25, 0.5])
    operator_weights = [rng.uniform(*span) for span in ((2, 5), (0.5, 3), (0, 1.5), (0, 1.5))]

    def make_leaf() -> CaseSampler:
        label = next(labels)
        label = rng.randrange(label) if label > 2 and rng.random() < reuse_rate else label
        presence = 1.0 if rng.random() < 0.7 else rng.random()
        repeat_rate = rng.uniform(0, 0.6) if rng.random() < 0.15 else 0
        return lambda: [label] * (1 + draw_geometric(rng, repeat_rate)) * (rng.random() < presence)

    def make_block(leaf_count: int, operator: int | None = None) -> CaseSampler:
        if leaf_count == 1:
            return make_leaf()
        operator = rng.choices(range(4), operator_weights)[0] if operator is None else operator
        splits = sorted(rng.sample(range(1, leaf_count), min(leaf_count - 1, rng.randint(1, 4))))
        spans = zip([0, *splits], [*splits, leaf_count], strict=True)
        children = [make_block(end - start) for start, end in spans]
        draw_child = make_sampler(rng, children, 1.3)
        loop_rate, disorder = rng.uniform(0.1, 0.7), rng.random()

        def draw_sequence(repeat_count: int = 1) -> Case:
            return [label for child in children * repeat_count for label in child()]

        return [
            draw_sequence,
            lambda: draw_child()(),
            lambda: _interleave_branches(rng, [child() for child in children], disorder),
            lambda: draw_sequence(1 + draw_geometric(rng, loop_rate)),
        ][operator]

    prefix = [next(labels) for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
    draw_body = make_block(round(draw_log_uniform(rng, 4, 45)), rng.choice([0, 0, 0, 0, 0, 1, 2]))
    suffixes = [[next(labels)] for _ in range(rng.choice([0, 1, 1, 2, 4]))] or [[]]
    draw_suffix = make_sampler(rng, suffixes, 1.5)
    trailing_label, trailing_rate = next(labels), rng.choice([0, 0, 0.05, 0.3])
    exit_rate, reopen_rate = rng.choice([0, 0, 0.1, 0.4]), rng.choice([0, 0, 0.03, 0.12, 0.35])

    def draw_case() -> Case:
        case = draw_body()
        if case and rng.random() < exit_rate:
            case = case[: rng.randrange(len(case))]
        case = prefix + case + draw_suffix()
        if rng.random() < reopen_rate:
            case += draw_body()[-rng.randint(1, 4) :] + draw_suffix()
        return case + [trailing_label] * (rng.random() < trailing_rate)

    return draw_case


def make_multi_object_process(rng: Random) -> CaseSampler:
    """Generate cases of overlapping subprocesses, such as an order and its invoices.

    Subprocesses may recur, so the usual first and last activities also occur inside a case.
    """
    labels = count()
    shared_suffix = [next(labels) for _ in range(rng.randint(1, 3))]
    sharing_rate, time_jitter = rng.choice([0, 0.5, 0.9]), rng.uniform(0.2, 1)

    def make_subprocess(index: int) -> Callable[[], list[tuple[float, int]]]:
        steps = [(next(labels), 1.0)]
        steps += [
            (next(labels), rng.choice([1, 1, rng.random()])) for _ in range(rng.randint(0, 6))
        ]
        steps += [(label, 1.0) for label in shared_suffix if index and rng.random() < sharing_rate]
        presence = 1.0 if index == 0 or rng.random() < 0.4 else rng.uniform(0.2, 1)
        repeat_rate = rng.choice([0, 0.1, 0.3, 0.6]) * (1 if index else 0.2)
        mean_gap, rework_rate = draw_log_uniform(rng, 0.02, 0.5), rng.choice([0, 0.05, 0.2])

        def draw_events() -> list[tuple[float, int]]:
            events = []
            instance_count = 1 + draw_geometric(rng, repeat_rate * rng.betavariate(1, 1.5) * 1.6)
            for instance in range(instance_count * (rng.random() < presence)):
                time = index + instance + rng.gauss(0, time_jitter * (1 if index else 0.4))
                rework = steps[: rng.randint(1, 3)] * draw_geometric(rng, rework_rate)
                for label, probability in rework + steps:
                    time += rng.expovariate(1 / mean_gap)
                    events += [(time, label)] * (rng.random() < probability)
            return events

        return draw_events

    subprocesses = [make_subprocess(index) for index in range(rng.randint(2, 6))]
    return lambda: [label for _, label in sorted(e for draw in subprocesses for e in draw())]


def make_state_machine(rng: Random) -> CaseSampler:
    """Generate tickets that move among a few states, so that the first state also recurs."""
    states = range(rng.randint(3, 14))
    skew, reset_rate = rng.uniform(0.8, 2.5), rng.choice([0, 0.3, 0.6])
    transitions = [
        make_sampler(rng, rng.sample(states, rng.randint(1, len(states))), skew) for _ in states
    ]
    draw_state, random_start_rate = make_sampler(rng, states, 1), rng.choice([0, 0.05, 0.2, 0.5])
    draw_final = make_sampler(rng, range(len(states), len(states) + rng.randint(1, 3)), 2)
    stop_rates = [draw_log_uniform(rng, 0.03, 0.6) for _ in states]
    close_rate, reopen_rate = rng.choice([1, 1, 0.9, 0.5]), rng.choice([0, 0.03, 0.15])

    def draw_case() -> Case:
        case = [draw_state() if rng.random() < random_start_rate else 0]
        while True:
            while rng.random() > stop_rates[case[-1]]:
                resets = case[-1] and rng.random() < reset_rate
                case.append(0 if resets else transitions[case[-1]]())
            case += [draw_final()] * (rng.random() < close_rate)
            if rng.random() >= reopen_rate:
                return case
            case.append(draw_state())

    return draw_case


def make_fixed_variants(rng: Random) -> CaseSampler:
    """Generate a few fixed variants over a small alphabet."""
    alphabet, max_length = range(rng.randint(4, 20)), rng.randint(5, 16)
    variants = [
        rng.choices(alphabet, k=rng.randint(2, max_length))
        for _ in range(round(draw_log_uniform(rng, 3, 30)))
    ]
    draw_variant = make_sampler(rng, variants, rng.uniform(0, 1.2))
    return lambda: list(draw_variant())


def make_case_fragments(rng: Random) -> CaseSampler:
    """Generate the fragments of business cases that one employee executes in one session."""
    generators = [make_process_tree] * 2 + [make_multi_object_process, make_state_machine]
    draw_case = rng.choice(generators)(rng)
    mean, concentration = rng.uniform(0.08, 0.95), rng.choice([0.7, 2, 6])
    repeat_rate = rng.choice([0, 0.1, 1])
    handover_rates = [
        rng.betavariate(concentration * mean + 0.02, concentration * (1 - mean) + 0.02)
        for _ in range(200)
    ]

    def iterate_fragments() -> Iterator[Case]:
        while True:
            fragment: Case = []
            for label in draw_case() or [0]:
                fragment += [label] * (fragment[-1:] != [label] or rng.random() < repeat_rate)
                if rng.random() < handover_rates[label % 200]:
                    yield fragment
                    fragment = []
            if fragment:
                yield fragment

    fragments = iterate_fragments()
    pool = [next(fragments) for _ in range(800)]
    return lambda: list(rng.choice(pool))


def make_work_queue(rng: Random) -> CaseSampler:
    """Generate work items that are started and completed, with case events in between."""
    type_count = rng.randint(2, 9)
    labels = count(3 * type_count)

    def make_item_type(index: int) -> CaseSampler:
        outcomes = [
            [next(labels) for _ in range(rng.randint(1, 4))]
            + [3 * rng.randrange(type_count) + 2] * (rng.random() < 0.4)
            for _ in range(rng.randint(1, 4))
        ]
        draw_outcome, outcome_rate = make_sampler(rng, outcomes, 1), rng.uniform(0.05, 0.8)
        return lambda: [3 * index, *draw_outcome() * (rng.random() < outcome_rate), 3 * index + 1]

    draw_type = make_sampler(rng, [make_item_type(index) for index in range(type_count)], 1)
    continuation_rate = rng.choice([0, 0.05, 0.15, 0.3])
    return lambda: [
        label for _ in range(1 + draw_geometric(rng, continuation_rate)) for label in draw_type()()
    ]


def _interleave_branches(rng: Random, branches: list[Case], disorder: float) -> Case:
    merged: Case = []
    while branches := [branch for branch in branches if branch]:
        merged.append((rng.choice(branches) if rng.random() < disorder else branches[0]).pop(0))
    return merged
