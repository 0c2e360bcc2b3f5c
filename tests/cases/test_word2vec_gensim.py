"""The NumPy trainer against gensim as its oracle. Collected only if gensim is installed."""

import numpy as np
import pytest
from gensim.models import Word2Vec

import pm4py_casenotion as cn
from pm4py_casenotion.cases.api import find_cases
from pm4py_casenotion.cases.word2vec import gensim_trainer, numpy_trainer
from pm4py_casenotion.cases.word2vec.network import TrainingSettings, predict_end_likelihood
from tests.cases.word2vec_logs import FAST_OPTIONS, make_task_log


def test_default_trainer_is_gensim():
    model = cn.discover_case_notion(make_task_log()[0], **FAST_OPTIONS)
    assert model.learned["trainer"] == "gensim"


def test_huffman_code_length_equals_gensim():
    counts = np.random.default_rng(0).zipf(1.5, size=300)
    oracle = Word2Vec(hs=1, negative=0, min_count=1)
    oracle.build_vocab_from_freq({str(label): int(count) for label, count in enumerate(counts)})
    expected_depths = [len(oracle.wv.get_vecattr(str(label), "code")) for label in range(300)]
    depths = np.diff(numpy_trainer.build_huffman_paths(counts).indptr)
    assert counts @ depths == counts @ expected_depths


@pytest.mark.parametrize("context", [1, 2])
def test_marker_likelihood_matches_gensim_on_markov_chain(context):
    rng = np.random.default_rng(0)
    label_count = 12
    cumulative = rng.dirichlet(np.full(label_count, 0.3), size=label_count).cumsum(axis=1)
    walks = np.zeros((600, 500), dtype=np.int64)
    for step in range(1, 500):
        walks[:, step] = (rng.random((600, 1)) > cumulative[walks[:, step - 1], :-1]).sum(axis=1)
    settings = TrainingSettings(label_count, context, vector_size=32, epochs=1, seed=0)
    labels = walks[:4][walks[:4] < label_count - 1]
    actual, expected = (
        predict_end_likelihood(
            [network.log_odds for network in trainer.train_networks(np.split(walks, 3), settings)],
            labels,
            np.zeros_like(labels),
            context,
            "mean",
        )
        for trainer in (numpy_trainer, gensim_trainer)
    )
    assert np.corrcoef(actual, expected)[0, 1] > 0.95
    assert np.abs(actual - expected).mean() < 0.03


def test_step_scores_match_gensim_on_click_sample():
    log = cn.sample_log("clicks")
    actual, expected = (
        find_cases(log, variant="word2vec", trainer=trainer)[1] for trainer in ("numpy", "gensim")
    )
    is_step = ~expected.events.first
    assert np.corrcoef(actual.score[is_step], expected.score[is_step])[0, 1] > 0.9
