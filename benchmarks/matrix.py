"""Time every verb through every interface, and check the speed targets.

    python -m benchmarks.matrix --only targets
    python -m benchmarks.matrix --only matrix --verbs segment --interfaces csv --sizes 10000

The output is Markdown. A cell gives CPU seconds, their ratio to the baseline, and peak memory
including the input. The baseline is a 30-minute timeout through the same interface; it reads XES
with r4pm if that is installed, else with pm4py. Only the command writes files, and its time
includes imports. ``warm_memory`` runs before each timing.
The whole matrix takes hours, and an EventLog needs about 2 GB for each million events.
The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks import matrix_targets as targets
from benchmarks.matrix_cells import BASELINE, INTERFACES, VERBS, Cost, Inputs, measure_cell


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_matrix(
    inputs: Inputs, verbs: list[str], interfaces: list[str], timeout_seconds: int
) -> None:
    failures: dict[str, int] = {}

    def format_cost(cost: Cost, baseline: Cost) -> str:
        if cost.failure:
            return f"note {failures.setdefault(cost.failure, len(failures) + 1)}"
        ratio = (
            ""
            if cost is baseline or baseline.failure
            else f" ({cost.seconds / baseline.seconds:.1f}x)"
        )
        return (
            f"{cost.seconds:.{2 if cost.seconds >= 0.1 else 3}f} s{ratio}, {cost.megabytes:,.0f} MB"
        )

    print_header(f"{inputs.events:,} events, {inputs.activities:,} activities", "verb", *interfaces)
    baselines = {name: measure_cell(BASELINE, name, inputs, timeout_seconds) for name in interfaces}
    print_row(BASELINE, *(format_cost(baseline, baseline) for baseline in baselines.values()))
    for verb in verbs:
        costs = (measure_cell(verb, name, inputs, timeout_seconds) for name in interfaces)
        print_row(verb, *map(format_cost, costs, baselines.values(), strict=True))
    for failure, number in failures.items():
        print(f"\nNote {number}: {failure}")


def print_targets(results: Iterable[targets.Target]) -> bool:
    """Print ``results``, and return whether all targets are met."""
    print_header("Targets", "target", "measured", "at most", "met", "from")
    all_met = True
    for target in results:
        verdict = "yes" if target.is_met else "**no**"
        print_row(
            target.name, f"{target.measured:.2f}", f"{target.limit:g}", verdict, target.detail
        )
        all_met &= target.is_met
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--only", choices=["matrix", "targets", "scaling"], help="scaling is part of the targets"
    )
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=list(VERBS), metavar="VERB")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 1_000_000, 10_000_000])
    parser.add_argument("--activities", nargs="+", type=int, default=[40, 4_000])
    parser.add_argument(
        "--scale-from", type=int, default=100_000, help="the smaller log of the scaling targets"
    )
    parser.add_argument(
        "--timeout-seconds", type=int, default=900, help="seconds after which a cell is aborted"
    )
    parser.add_argument(
        "--keep", type=Path, help="a directory in which the simulated logs are cached"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        temporary_directory = Path(name)
        directory = arguments.keep or temporary_directory
        directory.mkdir(parents=True, exist_ok=True)
        if arguments.only in (None, "matrix"):
            for size, activities in itertools.product(arguments.sizes, arguments.activities):
                inputs = Inputs(directory, size, activities)
                print_matrix(
                    inputs, arguments.verbs, arguments.interfaces, arguments.timeout_seconds
                )
        if arguments.only == "matrix":
            return 0
        sizes = (
            Inputs(directory, arguments.scale_from * n, arguments.activities[0]) for n in (1, 10)
        )
        target_groups = [
            *(
                targets.measure_segmentation(directory, activity_count, arguments.timeout_seconds)
                for activity_count in arguments.activities
            ),
            targets.measure_io(temporary_directory, targets.MILLION),
            targets.measure_startup(temporary_directory),
            targets.measure_scaling(arguments.verbs, *sizes, arguments.timeout_seconds),
        ]
        selected_groups = target_groups[-1:] if arguments.only == "scaling" else target_groups
        return 0 if print_targets(itertools.chain(*selected_groups)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
