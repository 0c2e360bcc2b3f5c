"""The boundary network's prediction for a labeled log."""

from dataclasses import dataclass

from numpy.random import Generator

from pm4py_casenotion.cases.auto.boundaries import BoundaryPrediction, predict_boundaries
from pm4py_casenotion.cases.auto.features import Features
from pm4py_casenotion.cases.auto.features.static import compute_static_features
from pm4py_casenotion.cases.auto.hints import Hints
from pm4py_casenotion.cases.auto.network import Network
from pm4py_casenotion.cases.auto.steps import Steps
from pm4py_casenotion.core.arrays import BoolArray, FloatArray
from training.simulation.hints import draw_log_hints
from training.simulation.logs import SimulatedLog


@dataclass(frozen=True, eq=False)
class PredictedLog:
    """The inputs and the output of the boundary network, with each step's true label."""

    steps: Steps
    static_features: Features
    hints: Hints
    prediction: BoundaryPrediction
    truth: BoolArray

    def compute_f1(self, cuts: BoolArray) -> FloatArray:
        """Return the F1 of each row of ``cuts``; 1 if neither it nor the truth has a boundary."""
        return (2 * (cuts & self.truth).sum(axis=1) + 1e-6) / (
            cuts.sum(axis=1) + self.truth.sum() + 1e-6
        )


def predict_log(
    rng: Generator, simulated: SimulatedLog, network: Network, hint_scale: float = 0.3
) -> PredictedLog:
    """Apply the boundary ``network`` to a log with random hints, by default rare."""
    log = simulated.log
    steps = Steps(log.to_streams())
    hints = draw_log_hints(rng, simulated, steps.streams, hint_scale)
    features = compute_static_features(steps, log.keywords)
    prediction = predict_boundaries(network, steps, features, hints)
    return PredictedLog(steps, features, hints, prediction, log.starts[steps.streams.step_indices])
