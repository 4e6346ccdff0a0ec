from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aamtrack.live.budget import FrameBudget
from aamtrack.live.statistics import Durations


def efforts(budget, costs, frames):
    """Run frames whose cost depends on the effort, and count each effort."""
    used = Counter()
    for _ in range(frames):
        used[budget.effort] += 1
        budget.spend(costs[budget.effort])
    return used


def test_lone_slow_frames_trim_nothing():
    budget = FrameBudget(10)
    for cost in [2, 50] * 20:
        budget.spend(cost)
        assert budget.effort == 2


def test_it_settles_on_the_most_effort_that_fits_and_seldom_tries_more():
    assert efforts(FrameBudget(10), [4, 8, 14], 3000)[1] > 2970
    assert efforts(FrameBudget(10), [9, 14, 20], 3000)[0] > 2970
    assert efforts(FrameBudget(10), [12, 14, 20], 3000)[0] == 2996


def test_full_effort_returns_when_the_load_passes():
    budget = FrameBudget(10)
    efforts(budget, [9, 14, 20], 3000)
    efforts(budget, [7, 8, 9], 520)
    assert efforts(budget, [7, 8, 9], 100) == {2: 100}


@given(st.lists(st.floats(1e-5, 100), min_size=1, max_size=200), st.sampled_from([50, 99, 100]))
def test_percentiles_are_at_most_2_percent_high_and_never_low(times, percent):
    durations = Durations()
    for seconds in times:
        durations.add(seconds)
    assert 1 - 1e-9 <= durations.percentile(percent) / np.percentile(times, percent, method="inverted_cdf") < 1.021
