"""Look-ahead and the budgets change how many passes there are, and nothing else."""

import random

from apriori_spark import mine
from apriori_spark.engines.threads import ThreadsEngine
from tests.oracle import as_dict, frequent

RNG = random.Random(5)
BASKETS = [[item for item in range(10) if RNG.random() < 0.55] for _ in range(1500)]


def sizes(itemsets):
    return [(level.length, level.candidates, level.frequent) for level in itemsets.stats.levels]


def lengths(itemsets):
    return [step.lengths for step in itemsets.stats.passes]


def test_cheap_levels_share_a_pass_on_spark(spark):
    literal = mine(BASKETS, min_count=60, engine="spark", no_lookahead=True)
    shared = mine(BASKETS, min_count=60, engine="spark")

    assert lengths(literal) == [[1], [2], [3], [4], [5], [6]]
    assert lengths(shared) == [[1], [2, 3, 4, 5, 6]]
    assert sizes(shared) == sizes(literal)


def test_a_misleading_sample_costs_a_pass_and_no_itemset(set_budget, monkeypatch):
    monkeypatch.setattr(ThreadsEngine, "cheap_passes", False)
    monkeypatch.setattr("apriori_spark.mining.lookahead.DEVIATIONS", 0)
    set_budget(sample_baskets=100)

    itemsets = mine(BASKETS, min_count=120)

    counted = [length for step in lengths(itemsets) for length in step]
    assert len(counted) > len(set(counted)), "no level had to be counted again"
    assert as_dict(itemsets) == frequent(BASKETS, 120)
    assert sizes(itemsets) == sizes(mine(BASKETS, min_count=120, lookahead=False))


def test_guesses_stay_within_their_budget(set_budget, monkeypatch):
    monkeypatch.setattr(ThreadsEngine, "cheap_passes", False)
    set_budget(guessed_candidates=340)
    assert lengths(mine(BASKETS, min_count=60)) == [[1], [2, 3, 4], [5, 6]]


def test_a_level_above_the_budget_goes_in_several_passes(set_budget):
    set_budget(pass_candidates=40)
    itemsets = mine(BASKETS, min_count=60, lookahead=False)

    assert lengths(itemsets).count([4]) > 2
    assert max(step.candidates for step in itemsets.stats.passes) < 2 * 40 + 10
    assert as_dict(itemsets) == frequent(BASKETS, 60)


def test_many_partitions_count_items_in_shards():
    baskets = [[f"item {item}" for item in basket] for basket in BASKETS]
    assert as_dict(mine(baskets, min_count=200, partitions=40)) == frequent(baskets, 200)
