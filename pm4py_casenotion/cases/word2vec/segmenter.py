"""The ``learn`` and cut functions of the variant ``word2vec``."""

import math
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from annotated_types import Ge, Le, Lt

from pm4py_casenotion.cases.cuts import Cuts
from pm4py_casenotion.cases.link_graph import LinkGraph, LinkIndex
from pm4py_casenotion.cases.word2vec.network import (
    Aggregate,
    Network,
    TrainingSettings,
    predict_end_likelihood,
)
from pm4py_casenotion.cases.word2vec.peaks import find_peaks
from pm4py_casenotion.cases.word2vec.transitions import Abstraction, build_transition_system
from pm4py_casenotion.core.arrays import FloatArray
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_count, format_items
from pm4py_casenotion.core.progress import report_progress
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.events.table import Events

type Trainer = Literal["gensim", "numpy"]
type PeakFactor = Annotated[float, Ge(1), Lt(math.inf)]

_END_MARKER = "■"
_SENTENCE_LENGTH = 500
_MIN_RELIABLE_STREAM_COUNT = 10
_PROGRESS_LABEL = "Training word2vec"


def learn_word2vec(
    events: Events,
    *,
    link_graph: LinkGraph | None = None,
    window: Annotated[int, Ge(1), Le(20)] = 2,
    abstraction: Abstraction = "sequence",
    min_count: Annotated[int, Ge(1), Le(10**8)] = 1,
    training_events: Annotated[int, Ge(1), Le(10**8)] = 100_000,
    ensemble: Annotated[int, Ge(1), Le(1000)] = 5,
    context: Annotated[int, Ge(1), Le(20)] = 1,
    vector_size: Annotated[int, Ge(1), Le(1000)] = 32,
    epochs: Annotated[int, Ge(1), Le(1000)] = 1,
    trainer: Trainer | None = None,
    random_state: int = 0,
) -> dict[str, Any]:
    """Learn where cases end from a simulated log (Pegoraro et al.), ignoring pauses.

    :param link_graph: which activity may follow which. Other steps are not simulated.
    :param window: the number of recent activities that form a state of the transition system.
    :param abstraction: whether a state is their sequence, set or multiset.
    :param min_count: the minimum count of a transition (the paper's epsilon).
    :param training_events: the number of events in each network's simulated log.
    :param ensemble: the number of networks.
    :param context: the number of activities on each side of a step that a network reads.
    :param vector_size: the dimension of the embeddings.
    :param epochs: the number of passes over each simulated log.
    :param trainer: the CBOW implementation. By default gensim if it is installed, else numpy.
    """
    trainer = _resolve_trainer(trainer)
    report_progress(_PROGRESS_LABEL, 0)
    is_linked = np.ones(len(events), dtype=bool)
    if link_graph is not None:
        is_linked = LinkIndex(link_graph, events.activities).mark_linked_steps(events.activity)
    system = build_transition_system(events, is_linked, window, abstraction, min_count)
    step_count = min(_SENTENCE_LENGTH, training_events)
    walk_count = math.ceil(training_events / step_count)
    rng = np.random.default_rng(random_state)
    logs = [system.simulate_walks(walk_count, step_count, rng) for _ in range(ensemble)]
    case_count = sum(int((log == system.end_label).sum()) for log in logs)
    stream_count = int(events.first.sum())
    if not case_count:
        raise CaseNotionError(
            f"No simulated case ended within training_events={training_events}. word2vec learns "
            "ends from the last event of each stream, and this log has "
            f"{format_count(stream_count, 'stream')} for {format_count(len(events), 'event')}. "
            "Raise training_events, or use the variant 'auto'."
        )
    seed = int(rng.integers(2**30))
    settings = TrainingSettings(system.end_label + 1, context, vector_size, epochs, seed)
    # Imported on demand, because SciPy would slow the start of every other variant.
    trainer_module = import_module(f"{__package__}.{trainer}_trainer")
    networks: list[Network] = []
    for network in trainer_module.train_networks(logs, settings):
        networks.append(network)
        report_progress(_PROGRESS_LABEL, len(networks) / ensemble)

    state_count = int(mark_run_starts(system.source).sum())
    notes = [
        f"Trained {format_count(ensemble, 'network')} on {format_count(case_count, 'case')} "
        f"simulated from {format_count(state_count, 'state')} and "
        f"{format_count(len(system.count), 'transition')}. Pauses play no part."
    ]
    if link_graph is None:
        notes.append("Without a link graph, the simulation also takes the steps between cases.")
    else:
        unlinked_count = int((~is_linked & ~events.first).sum())
        notes.append(f"The link graph ruled out {format_count(unlinked_count, 'step')}.")
    if stream_count < _MIN_RELIABLE_STREAM_COUNT:
        streams = format_count(stream_count, "stream")
        notes.append(f"Starts and ends come from only {streams}: check the cuts.")
    return {
        "trainer": trainer,
        "activities": events.activities.tolist(),
        "log_odds": [network.log_odds[: system.end_label] for network in networks],
        "marker_share": case_count / sum(log.size for log in logs),
        "context": context,
        "embeddings": _build_embedding_table(networks[0].vectors, events.activities),
        "notes": notes,
    }


def cut_at_peaks(
    events: Events,
    learned: dict[str, Any],
    *,
    aggregate: Aggregate = "mean",
    b1: PeakFactor = 1.0,
    b2: PeakFactor = 1.0,
    b3: PeakFactor = 1.5,
    k: Annotated[int, Ge(1), Le(10**9)] = 20,
) -> Cuts:
    """Cut where the likelihood of the end marker peaks (Pegoraro et al.), ignoring pauses.

    :param aggregate: how the likelihoods of the networks are combined: mean or median.
    :param b1: the factor by which a cut's likelihood exceeds that of the previous step.
    :param b2: the factor by which it exceeds that of the next step.
    :param b3: the factor by which it exceeds the mean of the previous k steps.
    :param k: the number of steps in that mean.
    """
    labels = pd.Index(learned["activities"]).get_indexer(events.activities).astype(np.int32)
    if (labels < 0).any():
        warn(
            f"The model has not seen {format_items(events.activities[labels < 0], 5)}. Cuts near "
            "these activities depend only on their neighbors."
        )
    likelihood = predict_end_likelihood(
        learned["log_odds"], labels[events.activity], events.stream, learned["context"], aggregate
    )
    starts = find_peaks(likelihood, events.first, b1, b2, b3, k, learned["marker_share"])
    return Cuts(starts, likelihood, None, ["a case's end is likelier here than nearby"])


def get_context_size(learned: dict[str, Any], options: dict[str, Any]) -> int:
    """Return the number of events on each side of a step that determine whether it is a peak."""
    return options["k"] + learned["context"] + 1


def _resolve_trainer(trainer: Trainer | None) -> Trainer:
    """Return ``trainer`` if it is available. None selects gensim if it imports, else numpy."""
    if trainer == "numpy":
        return trainer
    try:
        import_module("gensim.models")
    except ImportError as error:
        if trainer is None:
            return "numpy"
        raise CaseNotionError(
            f"trainer='gensim' needs gensim, which cannot be imported ({error}). Install it from "
            "conda-forge, or use trainer='numpy'."
        ) from error
    return "gensim"


def _build_embedding_table(vectors: FloatArray, activities: pd.Index) -> pd.DataFrame:
    """Return the trained ``vectors``, indexed by ``activities`` and a distinct end marker."""
    marker = _END_MARKER
    while marker in activities:
        marker += _END_MARKER
    return pd.DataFrame(vectors, pd.Index([*activities, marker], name="activity")).dropna()
