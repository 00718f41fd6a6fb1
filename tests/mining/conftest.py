import random

import pytest

from apriori_spark.mining import budget


@pytest.fixture
def set_budget(monkeypatch):
    return lambda **bounds: monkeypatch.setattr(budget, "BUDGET", budget.Budget(**bounds))


@pytest.fixture
def tight_budget(set_budget):
    """Shrinks the bounds at random, so that small data meets every path that large data would."""

    def shrink(seed, fewest_candidates=2):
        pick = random.Random(seed).choice
        set_budget(
            block_entries=pick([20, 200, 10**6]),
            sample_baskets=pick([0, 3, 30, 10**4]),
            sample_bytes=pick([200, 10**6]),
            pass_candidates=pick([fewest_candidates, 40, 10**6]),
            guessed_candidates=pick([0, 30, 10**6]),
            slice_candidates=pick([3, 10**6]),
            listed_pairs=pick([0, 10**6]),
            long_basket=pick([4, 10**3]),
            group_entries=pick([100, 10**6]),
        )

    return shrink
