"""Measure the false positive rate on noise and the recall of planted patterns.

Run as ``python -m benchmarks.patterns_accuracy``. A pattern counts as detected if some score
separates its carriers from the other users with an AUC above 0.8.
"""

import argparse
import itertools

import numpy as np
import pandas as pd

import pm4py_casenotion as cn
from benchmarks.patterns_simulation import FORMS, GENERATORS, compute_best_aucs, simulate_log

MIN_DETECTION_AUC = 0.8
RATES = {"strong": 0.25, "weak": 0.1}


def evaluate_generator(
    generator: str, seeds: range, noise_seeds: range, variant: str
) -> dict[str, str]:
    """Return the results of ``variant`` on the logs of ``generator``."""

    def evaluate_log(seed: int, rate: float) -> tuple[int, list[float]]:
        log, is_carrier = simulate_log(generator, seed, rate=rate)
        scores = cn.discover_patterns(log, variant=variant, resamples=0).scores
        return scores.shape[1], compute_best_aucs(scores, is_carrier)

    false_positive_count = sum(evaluate_log(seed, 0)[0] > 0 for seed in noise_seeds)
    row = {"false positives": f"{false_positive_count} of {len(noise_seeds)}"}
    for name, rate in RATES.items():
        pattern_counts, aucs = zip(*(evaluate_log(seed, rate) for seed in seeds), strict=True)
        row[f"{name} found"] = f"{(np.array(aucs) > MIN_DETECTION_AUC).sum()} of {np.size(aucs)}"
        row[f"{name} AUC"] = f"{np.mean(aucs):.2f}"
        row[f"{name} reported"] = f"{np.mean(pattern_counts):.2f}"
    return row


def evaluate_form(form: str, seeds: range, variant: str) -> dict[str, str]:
    """Return the results of ``variant`` on strong patterns of ``form``, over all generators."""
    aucs, is_named, pattern_counts = [], [], []
    for generator, seed in itertools.product(GENERATORS, seeds):
        log, is_carrier = simulate_log(generator, seed, rate=RATES["strong"], form=form)
        model = cn.discover_patterns(log, variant=variant, resamples=0)
        aucs += compute_best_aucs(model.scores, is_carrier)
        is_named += [format_name(form, label.split()) in set(model.names) for label in is_carrier]
        pattern_counts.append(len(model.names))
    return {
        "found": f"{(np.array(aucs) > MIN_DETECTION_AUC).sum()} of {len(aucs)}",
        "AUC": f"{np.mean(aucs):.2f}",
        "named exactly": f"{sum(is_named)} of {len(is_named)}",
        "reported": f"{np.mean(pattern_counts):.2f}",
    }


def format_name(form: str, actions: list[str]) -> str:
    """Return the expected name of the pattern that plants ``actions`` in ``form``."""
    if form in ("consecutive", "gapped"):
        return (" → … → " if form == "gapped" else " → ").join(actions)
    return (
        f"{', '.join(sorted(actions))} ({'any order' if form == 'unordered' else 'same session'})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=int, default=40, help="number of logs per pattern rate")
    parser.add_argument("--noise-logs", type=int, default=200)
    parser.add_argument("--form-logs", type=int, default=10, help="per generator and form")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--variant", default="shuffle")
    arguments = parser.parse_args()
    first_seed = arguments.first_seed
    seeds = (
        range(first_seed, first_seed + arguments.logs),
        range(first_seed, first_seed + arguments.noise_logs),
    )
    rows = {name: evaluate_generator(name, *seeds, arguments.variant) for name in GENERATORS}
    print(pd.DataFrame(rows).T.to_string())
    form_seeds = range(first_seed, first_seed + arguments.form_logs)
    rows = {form: evaluate_form(form, form_seeds, arguments.variant) for form in FORMS}
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
