"""Train the default segmenter: python -m training.train DATA_DIRECTORY

The networks are pretrained on simulated logs. They are then fine-tuned and calibrated on
variations of real logs: once on all of them for the shipped weights, and once without each fold,
so that the benchmark can score every log with weights that have not seen its source.
"""

import argparse
import logging
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pm4py_casenotion.cases.auto import network
from pm4py_casenotion.cases.auto.network import Network, Weights
from training.boundary_examples import draw_boundary_examples
from training.boundary_training import fine_tune_boundary_network, pretrain_boundary_network
from training.calibration import draw_calibration_example, fit_calibration
from training.optimization import Batch
from training.predictions import predict_log
from training.ranking_training import (
    draw_ranking_example,
    fine_tune_ranking_network,
    pretrain_ranking_network,
)
from training.real_logs import FOLDS, TRAINING_LOGS, load_real_log
from training.resampling import resample_log
from training.simulation.logs import simulate_log

SHIPPED_PATH = Path(network.__file__).with_name("weights.npz")
HELD_OUT_DIRECTORY = Path(__file__).parents[1] / "benchmarks" / "held_out_weights"
# Each stage of dataset aggregation: the number of new logs, and of updates.
BOUNDARY_STAGES = ((800, 600), (2_500, 3_000), (22_000, 30_000))
REPLAYED_EXAMPLE_COUNT = 24_000
RANKING_LOG_COUNT = 8_000
RANKING_NETWORK_COUNT = 3
RANKING_UPDATE_COUNT = 7_000
VARIATION_COUNT = 50
SIMULATED_CALIBRATION_COUNT = 800
FINE_TUNING_UPDATE_COUNTS = {"boundary": 1_000, "ranking": 400}


def main() -> None:
    """Write the shipped weights and those of each fold."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="the directory of the real logs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a directory that keeps each stage's result")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("training").setLevel(logging.INFO)

    def run_stage(number: int, function: Callable[..., Any], *inputs: Any) -> Any:
        path = arguments.cache and arguments.cache / f"stage_{number}.pickle"
        if path and path.exists():
            return pickle.loads(path.read_bytes())
        result = function(np.random.default_rng([arguments.seed, number]), *inputs)
        if path:
            path.write_bytes(pickle.dumps(result))
        return result

    boundary, boundary_examples = run_stage(0, _pretrain_boundary)
    ranking_examples, feature_names = run_stage(1, _draw_ranking_examples, Network(boundary))
    ensemble = run_stage(2, _pretrain_ensemble, ranking_examples, feature_names)
    networks = Network(boundary), [Network(weights) for weights in ensemble]
    real = run_stage(3, _draw_real_examples, arguments.data_directory, *networks)
    simulated_calibration = run_stage(4, _draw_simulated_calibration, *networks)

    HELD_OUT_DIRECTORY.mkdir(exist_ok=True)
    outputs = {HELD_OUT_DIRECTORY / f"fold_{index}.npz": fold for index, fold in enumerate(FOLDS)}
    for path, held_out in (outputs | {SHIPPED_PATH: ()}).items():
        rng = np.random.default_rng([arguments.seed, 5])
        examples = {
            kind: [
                example
                for name in TRAINING_LOGS
                if name not in held_out
                for example in by_log[name]
            ]
            for kind, by_log in real.items()
        }
        counts = FINE_TUNING_UPDATE_COUNTS
        components = {
            "boundary": fine_tune_boundary_network(
                rng, boundary, boundary_examples, examples["boundary"], counts["boundary"]
            ),
            **{
                f"ranking_{index}": fine_tune_ranking_network(
                    rng, weights, ranking_examples, examples["ranking"], counts["ranking"]
                )
                for index, weights in enumerate(ensemble)
            },
            "calibration": fit_calibration(examples["calibration"] + simulated_calibration),
        }
        _write_weights(components, path)


def _pretrain_boundary(rng: np.random.Generator) -> tuple[Weights, list[Batch]]:
    weights, examples = pretrain_boundary_network(rng, BOUNDARY_STAGES)
    return weights, examples[-REPLAYED_EXAMPLE_COUNT:]


def _draw_ranking_examples(
    rng: np.random.Generator, boundary: Network
) -> tuple[list[Batch], list[str]]:
    examples, feature_names = [], []
    for seed in rng.integers(10**9, size=RANKING_LOG_COUNT).tolist():
        if (simulated := simulate_log(seed)).log_class != "noise":
            log = predict_log(rng, simulated, boundary, rng.choice([0.3, 0.3, 3]))
            example, feature_names = draw_ranking_example(
                rng, log, is_distorted=rng.random() < 0.35
            )
            examples.append(example)
    return examples, feature_names


def _pretrain_ensemble(
    rng: np.random.Generator, examples: list[Batch], feature_names: list[str]
) -> list[Weights]:
    return [
        pretrain_ranking_network(rng, examples, feature_names, RANKING_UPDATE_COUNT)
        for _ in range(RANKING_NETWORK_COUNT)
    ]


def _draw_real_examples(
    rng: np.random.Generator, data_directory: Path, boundary: Network, ranking: list[Network]
) -> dict[str, dict[str, list[Any]]]:
    """Return the examples of each kind and real log, from networks that have seen no real log."""
    examples: dict[str, dict[str, list[Any]]] = {
        kind: {name: [] for name in TRAINING_LOGS}
        for kind in ("boundary", "ranking", "calibration")
    }
    for name in TRAINING_LOGS:
        real_log = load_real_log(data_directory / f"{name}.csv.gz")
        for _ in range(VARIATION_COUNT):
            variation = resample_log(rng, real_log, "real")
            log = predict_log(rng, variation, boundary)
            examples["boundary"][name] += draw_boundary_examples(rng, variation, boundary)
            examples["ranking"][name].append(draw_ranking_example(rng, log, is_distorted=False)[0])
            examples["calibration"][name].append(draw_calibration_example(rng, log, ranking))
    return examples


def _draw_simulated_calibration(
    rng: np.random.Generator, boundary: Network, ranking: list[Network]
) -> list[Any]:
    """Return examples of simulated logs, which include the easy ones that the real logs lack."""
    logs = (
        simulate_log(seed)
        for seed in rng.integers(10**9, size=SIMULATED_CALIBRATION_COUNT).tolist()
    )
    return [
        draw_calibration_example(rng, predict_log(rng, log, boundary, 1), ranking)
        for log in logs
        if log.log_class != "noise"
    ]


def _write_weights(components: Mapping[str, Weights], path: Path) -> None:
    arrays: dict[str, Any] = {
        f"{component}/{part}": array
        for component, weights in components.items()
        for part, array in weights.items()
    }
    np.savez_compressed(path, **arrays)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
