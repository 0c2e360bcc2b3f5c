"""The four measures of agreement between predicted and true cases."""

import numpy as np
import pandas as pd


def find_predecessors(cases):
    """Return the index of the previous row of each row's case, or -1."""
    return pd.Series(np.arange(len(cases))).groupby(cases).shift(fill_value=-1).to_numpy()


def count_directly_follows(cases, activity):
    """Return the directly-follows counts, with starts and ends."""
    previous, is_last = find_predecessors(cases), ~pd.Series(cases).duplicated(keep="last")
    sources = np.append(np.where(previous < 0, -1, activity[previous]), activity[is_last])
    targets = np.append(activity, np.full(is_last.sum(), -1))
    return pd.DataFrame({"source": sources, "target": targets}).value_counts()


def score_cases(true_cases, predicted_cases, activities):
    """Return link F1, B-cubed F1, the share of exact cases and the directly-follows error."""
    truth, predicted, activity = (
        pd.factorize(np.asarray(values))[0] for values in (true_cases, predicted_cases, activities)
    )
    true_links, links = find_predecessors(truth), find_predecessors(predicted)
    hit_count = ((true_links == links) & (links >= 0)).sum()
    cell = pd.factorize(truth * len(truth) + predicted)[0]
    overlap, true_size, size = (np.bincount(codes)[codes] for codes in (cell, truth, predicted))
    precision, recall = (overlap / size).mean(), (overlap / true_size).mean()
    true_counts, counts = (count_directly_follows(codes, activity) for codes in (truth, predicted))
    difference = true_counts.sub(counts, fill_value=0).abs().sum()
    return {
        "link_f1": 2 * hit_count / ((true_links >= 0).sum() + (links >= 0).sum()),
        "b_cubed": 2 * precision * recall / (precision + recall),
        "exact": ((overlap == size) & (size == true_size))[true_links < 0].mean(),
        "dfg_error": difference / (true_counts.sum() + counts.sum()),
    }
