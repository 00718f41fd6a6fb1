"""The pass that counts listed candidates: broadcast, map, `reduceByKey`."""

from functools import partial

import numpy as np
from numpy import ndarray

from apriori_spark.mining.candidates import Candidates, add_counts, count_partition, keep_frequent
from apriori_spark.mining.search import Search
from apriori_spark.mining.stats import PassStats

BULKY_CANDIDATES = 8_000_000


def count(search: Search, candidates: Candidates, min_count: int) -> ndarray:
    """The count of each candidate in all the baskets, or 0 where it is below `min_count`."""
    per_key = search.budget.slice_candidates
    counts = np.zeros(candidates.size, np.int64)
    for key, (positions, frequent) in search.run_pass(
        PassStats(candidates.lengths, candidates.size, 0.0),
        search.baskets(last_use=len(candidates.lengths) > 1),
        shared=candidates,
        mapper=partial(count_partition, per_key=per_key),
        combine=add_counts,
        finish=partial(keep_frequent, min_count=min_count),
        keys=-(-candidates.size // per_key),
        bulky=candidates.size > BULKY_CANDIDATES,
    ):
        counts[key * per_key :][positions] = frequent
    return counts
