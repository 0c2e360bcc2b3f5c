"""Case generators for logs that software and sensors write."""

from itertools import count
from random import Random

from training.simulation.distributions import (
    Case,
    CaseSampler,
    draw_geometric,
    draw_log_uniform,
    make_sampler,
)


def make_request_handlers(rng: Random) -> CaseSampler:
    """Generate the messages of requests, connections or jobs that call shared subroutines."""
    labels = count()
    logs_exit = rng.random() < 0.4
    max_calls, loop_rate = rng.choice([0, 1, 2, 4]), rng.choice([0, 0.2, 0.6])

    def make_routine(callees: list[CaseSampler], is_scoped: bool) -> CaseSampler:
        prefix = [next(labels) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        suffix = [next(labels)] * is_scoped
        calls = [
            (rng.choice(callees), rng.choice([1, 1, rng.random()]), loop_rate * rng.randint(0, 1))
            for _ in range(rng.randint(0, max_calls) if callees else 0)
        ]

        def draw_messages() -> Case:
            messages = list(prefix)
            for callee, probability, repeat_rate in calls:
                for _ in range(
                    (1 + draw_geometric(rng, repeat_rate)) * (rng.random() < probability)
                ):
                    messages += callee()
            return messages + suffix

        return draw_messages

    routines: list[CaseSampler] = []
    for _ in range(rng.choice([1, 2, 2, 3])):
        callees = routines[-6:]
        routine_count = round(draw_log_uniform(rng, 1, 12))
        routines += [make_routine(callees, logs_exit) for _ in range(routine_count)]
    draw_handler = make_sampler(rng, routines[-routine_count:], rng.uniform(0.3, 1.8))
    prefix = [next(labels) for _ in range(rng.choice([0, 0, 0, 1, 3]))]
    suffixes = [[next(labels)] for _ in range(rng.choice([0, 0, 1, 3]))] or [[]]
    draw_suffix, batch_rate = make_sampler(rng, suffixes, 1.5), rng.choice([0, 0, 0, 0, 0.2, 0.6])
    return lambda: [
        *prefix,
        *(label for _ in range(1 + draw_geometric(rng, batch_rate)) for label in draw_handler()()),
        *draw_suffix(),
    ]


def make_connections(rng: Random) -> CaseSampler:
    """Generate short scripts over few message types, such as connect, authenticate, disconnect."""
    labels = range(2, 2 + rng.randint(2, 20))
    opening, closing = [0] * (rng.random() < 0.7), [1] * (rng.random() < 0.8)
    max_length, repeat_rate = rng.choice([0, 1, 3, 6]), rng.choice([0, 0, 0.3])
    scripts = [
        rng.sample(
            labels,
            min(
                len(labels),
                rng.randint(
                    2 - len(opening + closing), max(max_length, 2 - len(opening + closing))
                ),
            ),
        )
        for _ in range(rng.randint(1, 8))
    ]
    draw_script = make_sampler(rng, scripts, 1.5)
    return lambda: opening + draw_script() * (1 + draw_geometric(rng, repeat_rate)) + closing


def make_sensor_episodes(rng: Random) -> CaseSampler:
    """Generate activities of daily living, each of which fires a few sensors in loose order."""
    sensors = range(rng.randint(6, 35))
    spillover_rate, room_count = rng.choice([0, 0.2, 0.5, 0.7]), max(2, len(sensors) // 4)
    length_scale = rng.choice([1, 1, 3])

    def make_episode_type() -> CaseSampler:
        room = sensors[rng.randrange(room_count) :: room_count]
        active = rng.sample(room, rng.randint(1, len(room)))
        active += [rng.choice(sensors) for _ in range(draw_geometric(rng, spillover_rate))]
        draw_sensor = make_sampler(rng, active, 0.8)
        continuation_rate = 1 - 1 / draw_log_uniform(rng, 1.3, 4 * len(active)) / length_scale
        door_rate, repeat_rate = rng.choice([0, 0.5, 0.9]), rng.uniform(0, 0.6)

        def draw_episode() -> Case:
            case = [active[0] if rng.random() < door_rate else draw_sensor()]
            for _ in range(draw_geometric(rng, continuation_rate)):
                case.append(case[-1] if rng.random() < repeat_rate else draw_sensor())
            return case + [active[0]] * (rng.random() < door_rate / 2)

        return draw_episode

    draw_type = make_sampler(rng, [make_episode_type() for _ in range(rng.randint(4, 14))], 1)
    return lambda: draw_type()()
