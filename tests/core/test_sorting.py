"""The optimized sorting functions agree with NumPy's."""

import numpy as np
import pytest

from pm4py_casenotion.core.sorting import argsort_events, gather_codes


@pytest.mark.parametrize("max_time", [3, 2**31, 2**45, 2**63 - 1])
@pytest.mark.parametrize("order_times", [np.array, np.sort, lambda time: np.sort(time)[::-1]])
def test_argsort_events_matches_lexsort(max_time, order_times):
    rng = np.random.default_rng(0)
    group, ties = rng.integers(-1, 20, 2000, dtype=np.int32), rng.permutation(2000)
    time = order_times(rng.choice(rng.integers(-max_time, max_time, 500), 2000))
    assert argsort_events(group, time).tolist() == np.lexsort([time, group]).tolist()
    assert argsort_events(group, time, ties).tolist() == np.lexsort([ties, time, group]).tolist()


@pytest.mark.parametrize("max_code", [127, 128, 32_767, 32_768])
def test_gather_codes_preserves_values_at_downcast_limits(max_code):
    codes = np.resize(np.array([max_code, -1, 5], dtype=np.int32), 2**21 + 1)
    gathered = gather_codes(codes, np.array([2, 0, 1]))
    assert (gathered.tolist(), gathered.dtype) == ([5, max_code, -1], np.int32)
