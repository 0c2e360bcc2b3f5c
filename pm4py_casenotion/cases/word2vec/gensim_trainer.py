"""CBOW training with gensim, which is an optional dependency."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pm4py_casenotion.cases.word2vec.network import Network, TrainingSettings
from pm4py_casenotion.core.arrays import IntArray


def train_networks(logs: list[IntArray], settings: TrainingSettings) -> Iterator[Network]:
    """Yield a network for each of ``logs``, whose rows are sentences. The marker must occur."""
    from gensim.models import Word2Vec

    create_model = partial(
        Word2Vec,
        vector_size=settings.vector_size,
        window=settings.context,
        shrink_windows=False,
        sg=0,
        hs=1,
        negative=0,
        sample=0,  # subsampling frequent words would create steps that do not exist
        min_count=1,
        alpha=settings.learning_rate,
        min_alpha=settings.final_learning_rate,
        workers=1,  # with threads the result would depend on scheduling
    )
    words = np.array([str(label) for label in range(settings.label_count)], dtype=object)
    counts = np.array([np.bincount(log.ravel(), minlength=len(words)) for log in logs])
    # The networks share one tree: with thousands of labels, building it outlasts training.
    vocabulary = create_model()
    vocabulary.build_vocab_from_freq(dict(zip(words, counts.sum(axis=0).tolist(), strict=True)))
    marker_nodes = vocabulary.wv.get_vecattr(words[-1], "point")
    marker_signs = np.where(vocabulary.wv.get_vecattr(words[-1], "code"), -1, 1).astype(np.float32)
    labels = np.array(vocabulary.wv.index_to_key, dtype=np.int64)
    for index, log in enumerate(logs):
        model = create_model(seed=settings.seed + index)
        model.reset_from(vocabulary)
        model.wv.vectors_lockf = vocabulary.wv.vectors_lockf  # reset_from does not copy it
        model.train(words[log].tolist(), total_examples=len(log), epochs=settings.epochs)
        vectors = np.empty((len(words), settings.vector_size), dtype=np.float32)
        vectors[labels] = model.wv.vectors
        vectors[counts[index] == 0] = np.nan
        marker_weights = model.syn1[marker_nodes].T * marker_signs
        yield Network(vectors, np.einsum("lv,vn->ln", vectors, marker_weights))
