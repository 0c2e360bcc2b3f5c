"""Boundary F1 after the answers of a review, and its latency: python -m benchmarks.review"""

import argparse
import time

import numpy as np

import pm4py_casenotion as cn
from benchmarks.common import measure_cpu_seconds
from benchmarks.matrix_logs import simulate_ticket_log
from benchmarks.segmentation_logs import BenchmarkLog, iterate_logs, print_table


def score_review(log: BenchmarkLog, answer_counts: list[int], error_rate: float) -> list[float]:
    """Return the F1 on the unasked steps after each of ``answer_counts`` answers from the truth."""
    rng, review = np.random.default_rng(len(log.events)), cn.create_review(log.unlabeled)
    is_asked, scores = np.zeros(len(log.events), dtype=bool), []
    for answer_count in answer_counts:
        while is_asked.sum() < answer_count and (question := review.get_next_question()):
            is_asked[question.event_index] = True
            review.record_answer(
                question, bool(log.true_starts[question.event_index] != (rng.random() < error_rate))
            )
        scores.append(log.compute_f1(log.segment(review.build_model()), is_asked))
    return scores


def measure_latency() -> None:
    """Print the CPU time to the first and to later questions on a million events."""
    log = simulate_ticket_log(1_000_000, 40)
    baseline = measure_cpu_seconds(lambda: cn.segment(log))
    first = measure_cpu_seconds(lambda: cn.create_review(log).get_next_question())
    review, durations = cn.create_review(log), []
    question = review.get_next_question()
    for index in range(30):
        start = time.process_time()
        review.record_answer(question, index % 2 == 0)
        question = review.get_next_question()
        durations.append(time.process_time() - start)
    print(
        f"segment: {baseline:.2f} s. First question: {first / baseline:.2f} of that. "
        f"Later ones: median {np.median(durations) / baseline:.2f}, "
        f"at most {max(durations) / baseline:.2f}."
    )


def main() -> None:
    """Print the quality table and the latency."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["quality", "latency"])
    only = parser.parse_args().only
    if only != "latency":
        columns = ["0 answers", "20", "50", "50, a tenth wrong"]
        print_table(
            {
                log.name: dict(
                    zip(
                        columns,
                        score_review(log, [0, 20, 50], 0) + score_review(log, [50], 0.1),
                        strict=True,
                    )
                )
                for log in iterate_logs("segmentation_real")
            }
        )
    if only != "quality":
        measure_latency()


if __name__ == "__main__":
    main()
