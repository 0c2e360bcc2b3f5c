"""Recovery of simulated roles and outliers by ``discover_clusters``, compared with HDBSCAN.

python -m benchmarks.clusters_quality [FIRST_SEED]
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

import pm4py_casenotion as cn

USER, CASE = "org:resource", "case:concept:name"
TRUTH_COLUMNS = ["true_role", "true_outlier"]
OUTLIER_TYPES = ("slow", "fast", "unusual mix", "rare activity", "high volume")
LOGS_PER_SCENARIO, NOISE_SEED_COUNT = 12, 5
EVENTS_PER_CASE = 6


def simulate_role_log(
    seed: int,
    role_count: int,
    user_count: int = 300,
    median_event_count: int = 40,
    event_count_sigma: float = 1.5,
    role_concentration: float = 0.5,
    user_concentration: float = 100,
    activity_count: int = 10,
    role_time_sigma: float = 1.0,
    user_time_sigma: float = 0.2,
    outlier_count: int = 5,
) -> pd.DataFrame:
    """Return a log whose roles differ in size, activity mix and step duration.

    :param role_concentration: the Dirichlet parameter of the roles' mixes; higher is more similar.
    :param user_concentration: that of a user's mix around the mix of the user's role.
    :param role_time_sigma: the standard deviation of the mean log duration between roles.
    :param user_time_sigma: that between the users of one role.
    """
    rng = np.random.default_rng(seed)
    role_mixes = rng.dirichlet(np.full(activity_count, role_concentration), role_count)
    roles = rng.choice(role_count, user_count, p=rng.dirichlet(np.full(role_count, 8)))
    event_counts = np.ceil(
        rng.lognormal(np.log(median_event_count), event_count_sigma, user_count)
    ).astype(int)
    log_durations = rng.normal(8, role_time_sigma, role_count)[roles]
    log_durations += rng.normal(0, user_time_sigma, user_count)
    mixes = np.array(
        [rng.dirichlet(user_concentration * role_mixes[role] + 1e-3) for role in roles]
    )
    mixes = np.column_stack([mixes, np.zeros(user_count)])  # an activity that only outliers have

    outlier_types = np.full(user_count, "none", dtype=object)
    outlier_types[:outlier_count] = np.resize(OUTLIER_TYPES, outlier_count)
    event_counts[:outlier_count] = np.maximum(event_counts[:outlier_count], median_event_count)
    event_counts[outlier_types == "high volume"] = median_event_count * np.exp(
        3.5 * event_count_sigma
    )
    log_durations += 4.0 * (outlier_types == "slow") - 4.0 * (outlier_types == "fast")
    for user in np.flatnonzero(outlier_types == "unusual mix"):
        mixes[user] = 0
        mixes[user, np.argsort(role_mixes.max(axis=0))[:2]] = 0.5
    mixes[outlier_types == "rare activity"] *= 0.7
    mixes[outlier_types == "rare activity", -1] = 0.3

    users = np.repeat(np.arange(user_count), event_counts)
    activities = (rng.random(len(users))[:, None] > mixes.cumsum(axis=1)[users]).sum(axis=1)
    order = rng.permutation(len(users))
    users, activities = users[order], activities[order]
    cases = np.arange(len(users)) // EVENTS_PER_CASE
    seconds = pd.Series(rng.lognormal(log_durations[users], 1.0)).groupby(cases).cumsum()
    seconds += rng.uniform(0, 3e7, cases.max() + 1)[cases]
    return pd.DataFrame(
        {
            CASE: cases,
            "concept:name": np.char.add("step ", activities.astype(str)),
            "time:timestamp": pd.to_datetime(1.7e9 + seconds, unit="s", utc=True),
            USER: np.char.add("user ", users.astype(str)),
            "true_role": roles[users],
            "true_outlier": outlier_types[users],
        }
    )


def simulate_invoice_log(seed: int, role_count: int) -> pd.DataFrame:
    """Return the invoice sample with ``role_count`` roles and 200 users."""
    return cn.sample_log("invoices", random_state=seed, roles=role_count, users=200, cases=2000)


SCENARIOS: dict[str, Callable[[int, int], pd.DataFrame]] = {
    "invoice sample, 200 users": simulate_invoice_log,
    "random mixes, 300 users": simulate_role_log,
    "... 60 users": partial(simulate_role_log, user_count=60),
    "... 1,500 users": partial(simulate_role_log, user_count=1500),
    "... median 12 events": partial(simulate_role_log, median_event_count=12),
    "... equal step times": partial(simulate_role_log, role_time_sigma=0),
    "... similar mixes": partial(simulate_role_log, role_concentration=2),
    "... high variance within roles": partial(simulate_role_log, user_concentration=20),
    "... 30 activities": partial(simulate_role_log, activity_count=30),
}


def generate_role_logs(first_seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield (scenario, log) for consecutive seeds, with 3 to 8 roles."""
    for scenario, simulate_log in SCENARIOS.items():
        for offset in range(LOGS_PER_SCENARIO):
            yield scenario, simulate_log(first_seed + offset, 3 + offset % 6)


def generate_noise_inputs(first_seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield (input type, table or log) for inputs that contain a single cluster."""
    shapes = [(30, 3), (60, 10), (240, 2), (240, 5), (240, 23), (1000, 3), (3320, 12)]
    for seed in range(first_seed, first_seed + NOISE_SEED_COUNT):
        rng = np.random.default_rng(seed)
        distributions: dict[str, Callable[..., np.ndarray]] = {
            "normal": rng.normal,
            "uniform": rng.random,
            "log-normal": partial(rng.lognormal, 2, 1.5),
            "Poisson": partial(rng.poisson, 4),
        }
        for name, draw_sample in distributions.items():
            for shape in shapes:
                yield f"{name} tables", pd.DataFrame(draw_sample(size=shape))
        simulate_log = partial(simulate_role_log, seed, 1, outlier_count=0)
        for log in (
            simulate_log(user_count=40, role_concentration=1),
            simulate_log(user_concentration=1e5),
            simulate_log(median_event_count=5, user_concentration=1e5, role_concentration=2),
            simulate_log(user_concentration=20, role_concentration=1),
            simulate_log(user_count=1500, median_event_count=10),
            simulate_log(user_count=100, user_time_sigma=1.0),
            simulate_log(
                user_count=150,
                median_event_count=100,
                role_concentration=5,
                user_concentration=10,
                user_time_sigma=0.7,
            ),
        ):
            yield "logs with one role", log.drop(columns=TRUTH_COLUMNS)


def get_ground_truth(log: pd.DataFrame, users: pd.Index) -> tuple[pd.Series, pd.Series]:
    """Return the simulated role and the outlier flag of each of ``users``."""
    truth = log.groupby(USER)[TRUTH_COLUMNS].first().loc[users]
    return truth["true_role"], truth["true_outlier"] != "none"


def score_recovery(log: pd.DataFrame) -> dict[str, float]:
    """Cluster the users of ``log`` with default options, and score against its ground truth."""
    model = cn.discover_clusters(log.drop(columns=TRUTH_COLUMNS))
    roles, is_outlier = get_ground_truth(log, model.labels.index)
    is_flagged = roles.index.isin(model.outliers.index)
    return {
        "ARI": adjusted_rand_score(roles, model.labels),
        "HDBSCAN": adjusted_rand_score(roles, HDBSCAN(copy=True).fit_predict(model.scaled)),
        "extra clusters": len(model.clusters) - roles.nunique(),
        "outlier recall": is_flagged[is_outlier].mean(),
        "false positive rate": is_flagged[~is_outlier].mean(),
    }


def main(first_seed: int = 0) -> None:
    scores = pd.DataFrame(
        {"scenario": scenario, **score_recovery(log)}
        for scenario, log in generate_role_logs(first_seed)
    )
    print(scores.groupby("scenario", sort=False).mean().round(3).to_string())
    cluster_counts = defaultdict(list)
    for input_type, data in generate_noise_inputs(first_seed):
        cluster_counts[input_type].append(cn.discover_clusters(data).labels.nunique())
    for input_type, counts in cluster_counts.items():
        print(f"{input_type}: one cluster in {counts.count(1)} of {len(counts)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
