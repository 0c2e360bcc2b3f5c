"""CBOW training with a hierarchical softmax in NumPy, for environments without gensim.

The model, initialization and learning-rate schedule are gensim's, but updates are applied per
minibatch. Summing the gradients of a batch would diverge on frequent rows, and averaging them
would stall learning while the weights are small. Each row's sum is therefore scaled by
``(1 - exp(-c)) / c``, where ``c`` is the learning rate times the row's summed curvature. This
approximates the total step of sequential updates on a quadratic loss.
"""

import heapq
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import block_diag, csr_array
from scipy.special import expit, exprel

from pm4py_casenotion.cases.windows import PADDING
from pm4py_casenotion.cases.word2vec.network import Network, TrainingSettings
from pm4py_casenotion.core.arrays import FloatArray, IntArray

# Examples per network and update. Larger batches need more damping, and underfit a rare marker.
_BATCH_SIZE = 96
# Networks are trained in groups, as one block-diagonal model, to share the cost of NumPy calls.
_GROUP_SIZE = 8


def train_networks(logs: list[IntArray], settings: TrainingSettings) -> Iterator[Network]:
    """Yield a network for each of ``logs``, whose rows are sentences. The marker must occur."""
    counts = np.array([np.bincount(log.ravel(), minlength=settings.label_count) for log in logs])
    paths = build_huffman_paths(counts.sum(axis=0))
    marker_path = paths[[settings.label_count - 1]]
    rng = np.random.default_rng(settings.seed)
    for start in range(0, len(logs), _GROUP_SIZE):
        group = slice(start, start + _GROUP_SIZE)
        weights = _train_group(np.array(logs[group]), paths, settings, rng)
        for vectors, node_weights, label_counts in zip(*weights, counts[group], strict=True):
            log_odds = vectors @ (node_weights[marker_path.indices].T * marker_path.data)
            # An unseen label is neutral. Omitting it from a context would double its neighbor's
            # weight, so that the first step of a case could outscore the boundary before it.
            is_unseen = label_counts == 0
            vectors[is_unseen], log_odds[is_unseen] = np.nan, 0
            yield Network(vectors, log_odds)


def build_huffman_paths(counts: IntArray) -> csr_array:
    """Return the Huffman tree of the labels with positive ``counts`` as a label-by-node matrix.

    An entry is 1 or -1 for the branch that the label's path takes at that inner node.

    >>> build_huffman_paths(np.array([5, 1, 0, 2])).toarray().tolist()
    [[0.0, -1.0], [1.0, 1.0], [0.0, 0.0], [-1.0, 1.0]]
    """
    heap = [(int(counts[label]), int(label), [label]) for label in np.flatnonzero(counts)]
    heapq.heapify(heap)
    node_count, entries = len(heap) - 1, []
    for node in range(node_count):
        left_count, _, left_labels = heapq.heappop(heap)
        right_count, _, right_labels = heapq.heappop(heap)
        entries += [(label, node, 1) for label in left_labels]
        entries += [(label, node, -1) for label in right_labels]
        merged = left_count + right_count, len(counts) + node, left_labels + right_labels
        heapq.heappush(heap, merged)
    labels, nodes, signs = np.array(entries).T
    return csr_array((signs, (labels, nodes)), shape=(len(counts), node_count), dtype=np.float32)


def _train_group(
    logs: IntArray, paths: csr_array, settings: TrainingSettings, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the label vectors and node weights of one network for each of ``logs``, stacked."""
    network_count, vector_size = len(logs), settings.vector_size
    block_paths = block_diag([paths] * network_count, format="csr")
    label_count, node_count = block_paths.shape
    block_logs = logs + settings.label_count * np.arange(network_count)[:, None, None]
    vectors = (2 * rng.random((label_count, vector_size), dtype=np.float32) - 1) / vector_size
    node_weights = np.zeros((node_count, vector_size), dtype=np.float32)
    for contexts, targets, learning_rate in _generate_batches(block_logs, settings, rng):
        _update_weights(vectors, node_weights, contexts, block_paths[targets], learning_rate)
    shape = network_count, -1, vector_size
    return vectors.reshape(shape), node_weights.reshape(shape)


def _generate_batches(
    logs: IntArray, settings: TrainingSettings, rng: np.random.Generator
) -> Iterator[tuple[IntArray, IntArray, float]]:
    """Yield the padded contexts, the target labels and the learning rate of shuffled batches."""
    context, window_size = settings.context, 2 * settings.context + 1
    padded = np.pad(logs, [(0, 0), (0, 0), (context, context)], constant_values=PADDING)
    windows = sliding_window_view(padded, window_size, axis=2)
    batch_count = math.ceil(logs[0].size / _BATCH_SIZE)
    learning_rates = np.linspace(
        settings.learning_rate, settings.final_learning_rate, settings.epochs * batch_count
    )
    for epoch_rates in learning_rates.reshape(settings.epochs, batch_count).tolist():
        batches = np.array_split(rng.permutation(logs[0].size), batch_count)
        for indices, learning_rate in zip(batches, epoch_rates, strict=True):
            sentences, positions = np.divmod(indices, logs.shape[2])
            batch = windows[:, sentences, positions].reshape(-1, window_size)
            yield np.delete(batch, context, axis=1), batch[:, context], learning_rate


def _update_weights(
    vectors: FloatArray,
    node_weights: FloatArray,
    contexts: IntArray,
    paths: csr_array,
    learning_rate: float,
) -> None:
    """Update ``vectors`` and ``node_weights`` in place with one batch.

    :param contexts: the context labels of each example, padded with ``PADDING``.
    :param paths: the row of ``build_huffman_paths`` for the target of each example.
    """
    example_count = len(contexts)
    is_label = contexts != PADDING
    context_sizes = is_label.sum(axis=1)
    context_weights = 1 / np.maximum(context_sizes, 1).astype(np.float32)
    labels, label_columns = _compact_indices(contexts[is_label], len(vectors))
    context_matrix = csr_array(
        (np.ones(len(label_columns), np.float32), label_columns, np.r_[0, context_sizes.cumsum()]),
        shape=(example_count, len(labels)),
    )
    hidden = context_matrix @ vectors[labels] * context_weights[:, None]

    # The arrays below have one entry for each pair of an example and a node on its path.
    nodes, node_columns = _compact_indices(paths.indices, len(node_weights))
    examples = np.repeat(np.arange(example_count), np.diff(paths.indptr))
    weights = node_weights[nodes]
    logits = np.einsum("ev,ev->e", weights.take(node_columns, 0), hidden.take(examples, 0))
    errors = expit(-paths.data * logits)
    gradients = csr_array(
        (learning_rate * paths.data * errors, node_columns, paths.indptr),
        shape=(example_count, len(nodes)),
    )
    # A confidently wrong node is locally flat, but its step crosses the steepest point at 0.5.
    capped_errors = np.minimum(errors, 0.5)
    curvatures = learning_rate * capped_errors * (1 - capped_errors)

    hidden_norms, weight_norms = np.vecdot(hidden, hidden), np.vecdot(weights, weights)
    node_damping = _compute_damping(node_columns, curvatures * hidden_norms[examples])
    example_curvatures = np.bincount(examples, curvatures * weight_norms[node_columns])
    label_damping = _compute_damping(label_columns, np.repeat(example_curvatures, context_sizes))
    node_weights[nodes] += gradients.T @ hidden * node_damping
    # As in word2vec, each context label receives the whole gradient of the hidden layer.
    vectors[labels] += context_matrix.T @ (gradients @ weights) * label_damping


def _compact_indices(indices: IntArray, bound: int) -> tuple[IntArray, IntArray]:
    """Return ``np.unique(indices, return_inverse=True)`` for values below ``bound``, faster."""
    is_present = np.zeros(bound, dtype=bool)
    is_present[indices] = True
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[indices]


def _compute_damping(rows: IntArray, curvatures: FloatArray) -> FloatArray:
    """Return the damping factor of each row, given the row and curvature of each update."""
    totals = np.bincount(rows, curvatures)
    # An update does not damp itself, so a row with a single update takes the full step.
    self_terms = np.bincount(rows, curvatures**2) / np.maximum(totals, np.finfo(float).tiny)
    return exprel(self_terms - totals).astype(np.float32)[:, None]
