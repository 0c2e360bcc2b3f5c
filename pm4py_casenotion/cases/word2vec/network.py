"""A trained CBOW network and its end-marker likelihood (Pegoraro et al., section 3.2).

The output layer is a hierarchical softmax. The probability of the marker is a product over the
nodes on its path, and the input of each node is a mean over the context. Prediction therefore
needs only one table per network, with a row for each label and a column for each such node.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pm4py_casenotion.cases.windows import find_distinct_rows, shift_within_streams
from pm4py_casenotion.core.arrays import FloatArray, IntArray

type Aggregate = Literal["mean", "median"]

_AGGREGATE_FUNCTIONS: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median}
_CHUNK_SIZE = 10_000


@dataclass(frozen=True)
class TrainingSettings:
    """The hyperparameters that both trainers share. The learning rate decays linearly.

    :param label_count: the number of labels. The last one is the end marker.
    :param context: the number of labels on each side of the predicted one.
    :param seed: the seed of the initial weights and of any shuffling.
    """

    label_count: int
    context: int
    vector_size: int
    epochs: int
    seed: int
    # Four times gensim's default, because the marker is rare and each example is seen once.
    learning_rate: float = 0.1
    final_learning_rate: float = 0.0001


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network. Each array has a row for each label.

    :param vectors: the embeddings; NaN for a label that is absent from the training log.
    :param log_odds: a context label's contribution to the log odds of each branch on the path
        to the marker. Labels with NaN are omitted from contexts.
    """

    vectors: FloatArray
    log_odds: FloatArray


def predict_end_likelihood(
    log_odds: list[FloatArray],
    labels: IntArray,
    stream: IntArray,
    context: int,
    aggregate: Aggregate,
) -> FloatArray:
    """Return for each event the ensemble's probability that the marker directly precedes it.

    :param log_odds: ``Network.log_odds`` of each network.
    :param labels: the label of each event, or -1 to omit it from contexts.
    """
    columns = [shift_within_streams(labels, stream, offset) for offset in range(-context, context)]
    context_codes, row_indices = find_distinct_rows(columns)
    tables = [_build_lookup_table(table) for table in log_odds]
    likelihood = np.empty(len(row_indices))
    for start in range(0, len(row_indices), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        contexts = np.array([column[row_indices[chunk]] for column in columns], dtype=np.intp)
        probabilities = [_predict_marker_probability(table, contexts) for table in tables]
        likelihood[chunk] = _AGGREGATE_FUNCTIONS[aggregate](probabilities, axis=0)
    return likelihood[context_codes]


def _build_lookup_table(log_odds: FloatArray) -> FloatArray:
    """Prepend an indicator column for rows without NaN, and append a row of zeros for label -1."""
    table = np.nan_to_num(np.column_stack([np.isfinite(log_odds[:, 0]), log_odds]))
    return np.vstack([table, np.zeros_like(table[:1])])


def _predict_marker_probability(table: FloatArray, contexts: IntArray) -> FloatArray:
    sums = table.take(contexts, axis=0).sum(axis=0).T.copy()  # NumPy is slow along a short axis
    context_sizes, mean_log_odds = sums[0], sums[1:] / np.maximum(sums[0], 1)
    with np.errstate(over="ignore"):
        return (context_sizes > 0) / (1 + np.exp(-mean_log_odds)).prod(axis=0)
