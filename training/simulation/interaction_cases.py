"""Case generators for people who use software: apps, sites, courses, editors and chats."""

from collections.abc import Callable
from itertools import count
from random import Random

from training.simulation.distributions import (
    Case,
    CaseSampler,
    draw_geometric,
    draw_log_uniform,
    make_sampler,
)


def make_app_tasks(rng: Random) -> CaseSampler:
    """Generate tasks that lead from an entry screen down a funnel, with detours and returns."""
    screens = count(3)
    shared = [next(screens) for _ in range(rng.randint(1, 8))]
    draw_entry = make_sampler(rng, range(rng.randint(1, 3)), 1)
    tasks = [
        [rng.choice(shared) if rng.random() < 0.15 else next(screens) for _ in range(length)]
        for length in (rng.randint(1, 9) for _ in range(round(draw_log_uniform(rng, 2, 25))))
    ]
    draw_task, draw_detour = make_sampler(rng, tasks, 1), make_sampler(rng, shared, 1)
    entry_rate, return_rate = rng.choice([0.3, 0.7, 0.95, 1]), rng.choice([0, 0, 0.3, 0.8])
    back_rate, detour_rate, exit_rate = (rng.uniform(0, high) for high in (0.2, 0.2, 0.15))
    continuation_rate = rng.choice([0, 0, 0, 0.15])

    def draw_case() -> Case:
        home = draw_entry()
        case: Case = []
        for _ in range(1 + draw_geometric(rng, continuation_rate)):
            path, index = [home] * (rng.random() < entry_rate) + draw_task(), 0
            while index < len(path):
                case.append(path[index])
                if rng.random() < detour_rate:
                    case += [draw_detour(), path[index]]
                if rng.random() < exit_rate:
                    break
                index += -1 if index and rng.random() < back_rate else 1
        return case + [home] * (rng.random() < return_rate)

    return draw_case


def make_site_visits(rng: Random) -> CaseSampler:
    """Generate walks on a link graph with popular pages, from tens of pages to thousands."""
    pages = range(round(draw_log_uniform(rng, 25, 4000)))
    draw_popular = make_sampler(rng, pages, rng.uniform(0.8, 2))
    mean_degree, link_skew = draw_log_uniform(rng, 3, 30), rng.uniform(0.5, 1.8)
    links: dict[int, Callable[[], int]] = {}
    draw_landing = make_sampler(rng, pages, rng.uniform(0.3, 2.5))
    draw_landing = draw_landing if rng.random() < 0.75 else draw_popular
    draw_featured = make_sampler(rng, rng.sample(pages, rng.randint(1, 12)), 0.6)
    featured_rate, stop_rate = rng.choice([0, 0.1, 0.25, 0.6]), draw_log_uniform(rng, 0.08, 0.35)
    draw_goal, goal_rate = make_sampler(rng, pages, rng.uniform(0.5, 2)), rng.choice([0, 0, 0.6, 1])
    back_rate, retry_rate = rng.choice([0, 0.05, 0.12, 0.25]), rng.choice([0, 0.03, 0.15])
    min_length, landing = rng.choice([1, 1, 2, 3]), draw_landing()

    def draw_case() -> Case:
        nonlocal landing
        if rng.random() >= retry_rate:
            landing = draw_featured() if rng.random() < featured_rate else draw_landing()
        case, history = [landing], [landing]
        while len(case) < min_length or rng.random() > stop_rate:
            if len(history) > 1 and rng.random() < back_rate * (1 + 2 * (len(history) < len(case))):
                history.pop()
            else:
                if history[-1] not in links:
                    degree = 1 + int(rng.expovariate(1 / mean_degree))
                    targets = [draw_popular() for _ in range(degree)]
                    links[history[-1]] = make_sampler(rng, targets, link_skew)
                history.append(links[history[-1]]())
            case.append(history[-1])
        return case + [draw_goal()] * (rng.random() < goal_rate)

    return draw_case


def make_course_sessions(rng: Random) -> CaseSampler:
    """Generate sessions that alternate between a course's main page and its materials."""
    labels = count(1)
    materials = [
        [next(labels) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        for _ in range(round(draw_log_uniform(rng, 4, 40)))
    ]
    draw_material = make_sampler(rng, materials, rng.uniform(0.7, 1.8))
    entry_rate, return_rate = rng.choice([0.5, 0.8, 0.95, 1]), rng.uniform(0.3, 1)
    bounce_rate, repeat_rate = rng.uniform(0.05, 0.6), rng.choice([0.05, 0.2, 0.5])
    continuation_rate = 1 - 1 / draw_log_uniform(rng, 1.5, 7)

    def draw_case() -> Case:
        case: Case = []
        for _ in range(1 + draw_geometric(rng, continuation_rate)):
            visits_main_page = rng.random() < (return_rate if case else entry_rate)
            case += [0] * visits_main_page
            if not visits_main_page or rng.random() > bounce_rate:
                material = draw_material()
                repeat_count = 1 + draw_geometric(rng, repeat_rate)
                case += material[: rng.randint(1, len(material))] * repeat_count
        return case

    return draw_case


def make_desktop_routines(rng: Random) -> CaseSampler:
    """Generate nearly deterministic tasks with recurring actions and inner loops."""
    labels = count()
    shared = [next(labels) for _ in range(rng.randint(1, 3))]
    sharing_rate = rng.choice([0, 0, 0.1])
    repeat_rate, noise_rate = rng.choice([0, 0.08, 0.4]), rng.choice([0, 0.005, 0.03])

    def make_block(hub: int | None) -> CaseSampler:
        steps = [
            rng.choice(shared) if rng.random() < sharing_rate else next(labels)
            for _ in range(rng.randint(1, 4))
        ]
        steps = steps if hub is None else [hub, *steps[:2]]
        alternative = [next(labels) for _ in range(rng.randint(0, 5))]
        probability = rng.uniform(0.2, 0.85)
        samplers: list[CaseSampler] = [
            lambda: steps * 2,
            lambda: steps * (1 + draw_geometric(rng, probability)),
            lambda: steps if rng.random() < probability else alternative,
            lambda: steps,
        ]
        return rng.choices(samplers, [8, 10, 12, 70])[0]

    def make_task() -> list[CaseSampler]:
        hub = next(labels) if rng.random() < 0.5 else None
        block_count, hub_start = round(draw_log_uniform(rng, 2, 24)), rng.choice([0, 0, 1, 2])
        hub_blocks = range(hub_start, hub_start + rng.randint(1, block_count))
        return [make_block(hub if index in hub_blocks else None) for index in range(block_count)]

    tasks = [make_task() for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8]))]
    for task in tasks[1:]:
        source, length = rng.choice(tasks), rng.randint(1, 3)
        if source is not task and rng.random() < 0.25:
            task[:0] = source[:length]
        if source is not task and rng.random() < 0.3:
            task += source[-length:]
    draw_task, is_unordered = (
        make_sampler(rng, tasks, rng.choice([0, 0.3, 0.8])),
        rng.random() < 0.12,
    )
    repeat_rates = [repeat_rate * (rng.random() < 0.25) for _ in range(next(labels))]
    noise_labels = [next(labels) for _ in range(rng.randint(1, 15))]

    def draw_case() -> Case:
        blocks = list(draw_task())
        if is_unordered and len(blocks) > 3:
            blocks[1:-1] = rng.sample(blocks[1:-1], len(blocks) - 2)
        case = []
        for label in (label for block in blocks for label in block()):
            case += [label] * (1 + draw_geometric(rng, repeat_rates[label]))
            if rng.random() < noise_rate:
                case.append(rng.choice(noise_labels))
        return case

    return draw_case


def make_editor_tasks(rng: Random) -> CaseSampler:
    """Generate free-form tasks in an editor, game or dialogue: a Markov chain of gestures.

    A gesture is one to three events, such as a press and a release. Opening and closing actions
    are optional, and the closing action may fail and recur within a task.
    """
    labels = count(6)
    gesture_length = rng.choice([1, 1, 1, 2, 2, 3])
    gestures = [
        [next(labels) for _ in range(rng.choice([gesture_length, gesture_length, 1]))]
        for _ in range(round(draw_log_uniform(rng, 1, 30)))
    ]
    if rng.random() < 0.3:  # any first phase combines with any second, as pick and drop do
        phases = [
            [next(labels) for _ in range(rng.choice([1, 2, 3, 8]))]
            for _ in range(rng.choice([2, 2, 3]))
        ]
        gestures = [[rng.choice(phase) for phase in phases] for _ in range(20)]
    indices = range(len(gestures))
    weights = [rng.lognormvariate(0, rng.choice([0.3, 1.2, 2])) for _ in indices]
    transition_skew, stay_rate = rng.choice([0, 0.7, 1.5]), rng.choice([0, 0, 0.3, 0.6, 0.85])
    transitions = [
        [weight * rng.lognormvariate(0, transition_skew) for weight in weights]
        for _ in range(len(gestures) + 1)
    ]
    draw_opening = make_sampler(rng, range(rng.choice([1, 1, 2, 3])), 0.7)
    draw_closing = make_sampler(rng, range(3, 3 + rng.choice([1, 1, 1, 2, 3])), 1)
    opening_rate, closing_rate = rng.choice([0, 0, 0, 0.5, 0.9, 1]), rng.choice([0, 0, 0.8, 1, 1])
    reopen_rate, retry_rate = rng.choice([0, 0, 0.01, 0.05]), rng.choice([0, 0, 0, 0.15, 0.4, 0.6])
    median_length, length_spread = draw_log_uniform(rng, 2, 40), rng.uniform(0.2, 1)

    def draw_case() -> Case:
        case, state = [draw_opening()] * (rng.random() < opening_rate), -1
        length = median_length * rng.lognormvariate(0, length_spread)
        for _ in range(1 + draw_geometric(rng, retry_rate)):
            for _ in range(max(round(length), not case)):
                if state < 0 or rng.random() >= stay_rate:
                    state = rng.choices(indices, transitions[state])[0]
                case += gestures[state]
                if rng.random() < reopen_rate * opening_rate:
                    case.append(draw_opening())
            case += [draw_closing()] * (rng.random() < closing_rate)
            length *= rng.random()
        return case

    return draw_case


def make_topic_episodes(rng: Random) -> CaseSampler:
    """Generate episodes whose labels depend on a topic: chats, searches, commits, windows."""
    topic_count, topic_size = round(draw_log_uniform(rng, 4, 2000)), rng.choice([1, 2, 4, 12])
    draw_generic = make_sampler(rng, range(rng.choice([1, 2, 5, 20])), 1.3)
    draw_topic = make_sampler(rng, range(topic_count), rng.uniform(0, 1.5))
    draw_member = make_sampler(rng, range(topic_size), 1)
    generic_rate, stay_rate = rng.uniform(0, 0.9), rng.choice([0, 0.2, 0.5])
    noise_rate = rng.choice([0, 0.1, 0.4])
    median_length, length_spread = draw_log_uniform(rng, 1, 16), rng.uniform(0.6, 1.4)
    topics = [draw_topic(), draw_topic()]
    return_rate = rng.choice([0, 0.1, 0.4])

    def draw_case() -> Case:
        topics[:] = topics[1], topics[0] if rng.random() < return_rate else draw_topic()
        case: Case = []
        for _ in range(max(1, round(median_length * rng.lognormvariate(0, length_spread)))):
            if case and rng.random() < stay_rate:
                case.append(case[-1])
            elif rng.random() < generic_rate:
                case.append(draw_generic())
            else:
                topic = draw_topic() if rng.random() < noise_rate else topics[1]
                case.append(20 + topic * topic_size + draw_member())
        return case

    return draw_case


def make_unstructured_cases(rng: Random) -> CaseSampler:
    """Generate cases of independent, identically distributed activities."""
    activities = range(round(draw_log_uniform(rng, 2, 200)))
    draw_activity = make_sampler(rng, activities, rng.choice([0, 0.7, 1.5]))
    min_length, mean_length = rng.choice([1, 1, 2, 4]), draw_log_uniform(rng, 1.5, 30)
    return lambda: [
        draw_activity() for _ in range(min_length + draw_geometric(rng, 1 - 1 / mean_length))
    ]


def make_delimited_cases(rng: Random) -> CaseSampler:
    """Generate loose activity between an opening, a closing or both, such as login and logout."""
    draw_body = rng.choice([make_unstructured_cases] * 3 + [make_site_visits])(rng)
    opening_rate, closing_rate = rng.choice([(1, 0), (1, 0), (0, 1), (1, 1), (1, 1), (0.9, 0.5)])
    draw_opening = make_sampler(rng, range(rng.choice([1, 1, 1, 3])), 0.7)
    draw_closing = make_sampler(rng, range(3, 3 + rng.choice([1, 1, 1, 3])), 0.7)
    return lambda: (
        [draw_opening()] * (rng.random() < opening_rate)
        + [6 + label for label in draw_body()]
        + [draw_closing()] * (rng.random() < closing_rate)
    )
