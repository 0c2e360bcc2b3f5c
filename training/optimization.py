"""Gradient descent on the set network, with JAX and Optax."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import optax
from numpy.random import Generator

from pm4py_casenotion.cases.auto.network import Weights, apply_layers

type Batch = dict[str, Any]
type Loss = Callable[[Any, Any, Batch], Any]
"""The loss of one set, from its item scores, its set outputs and its targets."""

WEIGHT_DECAY = 0.08
_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True)
class Architecture:
    """The layer sizes of a set network."""

    item_units: int
    summary_units: int
    hidden_units: int
    set_output_count: int


@dataclass(frozen=True)
class InputNoise:
    """Noise on the standardized features, equal for all items of a set.

    Without it, the networks rely on details of the simulator and are overconfident on real logs.
    """

    shift_std: float
    dropout_rate: float


def initialize_weights(
    rng: Generator, architecture: Architecture, feature_names: Sequence[str], inputs: np.ndarray
) -> Weights:
    """Return random weights, with feature ranges and scales taken from the rows of ``inputs``."""
    item, summary, hidden, set_output = vars(architecture).values()
    shapes = {
        "input": (len(feature_names), item),
        "summary": (2 * item, summary),
        "hidden": (item, hidden),
        "hidden_shift": (summary, hidden),
        "output": (hidden,),
        "output_shift": (summary, hidden),
        "set_output": (summary, set_output),
    }
    weights = {name: rng.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    weights["output_shift"] *= 0.05
    for name in ("input", "summary", "hidden", "output", "set_output"):
        weights[f"{name}_bias"] = np.zeros(shapes[name][1:])
    low, high = np.quantile(inputs, [0.0003, 0.9997], axis=0)
    mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), (high - low) / 6) + 1e-3
    weights |= {
        "feature_min": low,
        "feature_max": high,
        "feature_mean": mean,
        "feature_scale": scale,
    }
    weights = {name: value.astype(np.float32) for name, value in weights.items()}
    return _fold_standardization(weights | {"feature_names": np.array(feature_names)})


def fit_weights(
    weights: Weights,
    compute_loss: Loss,
    batches: Iterator[Batch],
    update_count: int,
    learning_rate: float,
) -> Weights:
    """Run AdamW from ``weights`` on the output of ``iterate_batches``, and return the result."""
    constants = {name: value for name, value in weights.items() if name.startswith("feature_")}
    low, high, mean, scale = (
        constants[f"feature_{name}"] for name in ("min", "max", "mean", "scale")
    )
    layers = {name: value for name, value in weights.items() if name not in constants}
    layers["input_bias"] = layers["input_bias"] + mean @ layers["input"]
    layers["input"] = layers["input"] * scale[:, None]
    schedule = optax.warmup_cosine_decay_schedule(
        0, learning_rate, update_count // 30, update_count
    )
    is_decayed = {name: not name.endswith("bias") for name in layers}
    optimizer = optax.chain(
        optax.clip_by_global_norm(2.0),
        optax.adamw(schedule, b2=0.99, weight_decay=WEIGHT_DECAY, mask=is_decayed),
    )

    def compute_set_loss(layers: Weights, item_set: Batch) -> Any:
        inputs = (item_set["inputs"].astype(np.float32).clip(low, high) - mean) / scale
        projection = (inputs * item_set["input_scale"] + item_set["input_shift"]) @ layers["input"]
        return compute_loss(
            *apply_layers(layers, projection, item_set["pooling_weights"]), item_set
        )

    @jax.jit
    def update(layers: Weights, state: Any, batch: Batch) -> tuple[Weights, Any, Any]:
        loss, gradients = jax.value_and_grad(
            lambda layers: jax.vmap(compute_set_loss, (None, 0))(layers, batch).mean()
        )(layers)
        updates, state = optimizer.update(gradients, state, layers)
        return optax.apply_updates(layers, updates), state, loss

    state, losses = optimizer.init(layers), []
    for _ in range(update_count):
        layers, state, loss = update(layers, state, next(batches))
        losses.append(float(loss))
    _LOGGER.info(
        "%d updates, final loss %.4f", update_count, np.mean(losses[-update_count // 10 :])
    )
    return _fold_standardization(
        {name: np.array(value) for name, value in layers.items()} | constants
    )


def iterate_batches(
    rng: Generator, groups: Sequence[tuple[Sequence[Batch], int]], noise: InputNoise
) -> Iterator[Batch]:
    """Yield batches that draw the given number of sets from each of ``groups``."""
    while True:
        sets = [
            group[index]
            for group, count in groups
            for index in rng.integers(len(group), size=count)
        ]
        batch = {name: np.stack([item_set[name] for item_set in sets]) for name in sets[0]}
        shape = (len(sets), batch["inputs"].shape[-1])
        yield batch | {
            "input_shift": rng.normal(0, noise.shift_std, shape).astype(np.float32),
            "input_scale": (
                (rng.random(shape) >= noise.dropout_rate) / (1 - noise.dropout_rate)
            ).astype(np.float32),
        }


def _fold_standardization(weights: Weights) -> Weights:
    """Return weights that take raw features, from weights that take standardized ones."""
    matrix = weights["input"] / weights["feature_scale"][:, None]
    return weights | {
        "input": matrix,
        "input_bias": weights["input_bias"] - weights["feature_mean"] @ matrix,
    }
