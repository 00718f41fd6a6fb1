"""Collecting what a depth-first miner finds, under the length limit and a top-k bar that rises.

A harvest is a tuple of arrays:
found  : int32 (capacity, 2), each itemset's length and last item, in the order of the search.
counts : int64 (capacity,)
state  : int64, indexed by the names below.
wanted : bool (items,). Itemsets compete for the top k if they hold a wanted item and have MIN_LENGTH.
seeds  : int64, the counts of single items that compete.

An itemset passes the bar with more than BAR_COUNT baskets, or with that many and at most BAR_LENGTH items.
"""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.jit import inline, kernel, routine

SIZE, NEXT_REVIEW, BAR_COUNT, BAR_LENGTH, MIN_LENGTH, MAX_LENGTH, TOP_K, FULL = range(8)
LENGTHS = 1 << 20
"""More than any itemset's length, so that count * LENGTHS - length orders itemsets as top-k does."""
Harvest = tuple[ndarray, ndarray, ndarray, ndarray, ndarray]


@inline
def least_count(state: ndarray, length: int) -> int:
    """The count that an itemset of this length needs."""
    if length > state[MAX_LENGTH] or state[FULL]:
        return 1 << 62
    return state[BAR_COUNT] + (length > state[BAR_LENGTH])


@inline
def record(found: ndarray, counts: ndarray, state: ndarray, length: int, item: int, count: int) -> bool:
    """Add an itemset. If this returns True, call `review` before adding another."""
    size = np.uint64(state[SIZE])
    found[size, 0], found[size, 1], counts[size] = length, item, count
    state[SIZE] += 1
    return state[SIZE] == state[NEXT_REVIEW]


@routine
def review(harvest: Harvest) -> None:
    """Raise the bar to the k-th best so far and drop what is below it. Sets FULL if no room remains."""
    found, counts, state, wanted, seeds = harvest
    if state[TOP_K]:
        keys = np.empty(state[SIZE] + len(seeds), np.int64)
        for rivals in range(len(seeds)):
            keys[rivals] = seeds[rivals] * LENGTHS - 1
        rivals, wanted_at = len(seeds), LENGTHS
        for at in range(state[SIZE]):
            length = found[at, 0]
            if wanted_at >= length:
                wanted_at = length if wanted[found[at, 1]] else LENGTHS
            if wanted_at <= length and length >= max(2, state[MIN_LENGTH]):
                keys[rivals] = counts[at] * LENGTHS - length
                rivals += 1
        if rivals >= state[TOP_K]:
            key = _kth_largest(keys[:rivals], state[TOP_K])
            if key > state[BAR_COUNT] * LENGTHS - state[BAR_LENGTH]:
                state[BAR_COUNT] = key // LENGTHS + 1
                state[BAR_LENGTH] = state[BAR_COUNT] * LENGTHS - key
        size = 0
        for at in range(state[SIZE]):
            found[size, 0], found[size, 1], counts[size] = found[at, 0], found[at, 1], counts[at]
            size += found[at, 0] == 1 or counts[at] >= least_count(state, found[at, 0])
        state[SIZE] = size
    state[NEXT_REVIEW] = min(len(counts), state[SIZE] + state[SIZE] // 2 + 64)
    state[FULL] = state[SIZE] >= len(counts) - (len(counts) >> 3 if state[TOP_K] else 0)


@inline
def _kth_largest(keys: ndarray, k: int) -> int:
    """Quickselect, which reorders `keys`."""
    low, high = 0, len(keys) - 1
    while low < high:
        pivot, i, j = keys[(low + high) >> 1], low, high
        while i <= j:
            while keys[i] > pivot:
                i += 1
            while keys[j] < pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j] = keys[j], keys[i]
                i, j = i + 1, j - 1
        if k - 1 <= j:
            high = j
        elif k - 1 >= i:
            low = i
        else:
            break
    return keys[k - 1]


@inline
def sort_first(values: ndarray, size: int) -> None:
    """Shell sort, which compiles in a fraction of the time that NumPy's sort takes."""
    gap = 1
    while 9 * gap < size:
        gap = 3 * gap + 1
    while gap:
        for at in range(gap, size):
            value, to = values[at], at
            while to >= gap and values[to - gap] > value:
                values[to] = values[to - gap]
                to -= gap
            values[to] = value
        gap //= 3


@routine
def doubled(array: ndarray, least: int) -> ndarray:
    """A copy of a 2-d array, with room for at least `least` rows."""
    bigger = np.empty((max(least, 2 * len(array)), array.shape[1]), array.dtype)
    for row in range(len(array)):
        for column in range(array.shape[1]):
            bigger[row, column] = array[row, column]
    return bigger


@kernel
def to_levels(harvest: Harvest) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Sort a harvest, whose first items came in descending order, into the order of a trie.

    Returns where each length starts, and each itemset's last item, count and number of children.
    """
    found, counts, state = harvest[:3]
    if state[TOP_K]:
        review(harvest)
    size, longest = state[SIZE], 1
    for at in range(size):
        longest = max(longest, found[at, 0])
    cursors = np.zeros(longest + 2, np.int64)
    for at in range(size):
        cursors[found[at, 0] + 1] += 1
    for length in range(1, longest + 2):
        cursors[length] += cursors[length - 1]
    items, sorted_counts, sizes = np.empty(size, np.int32), np.empty(size, np.int64), np.zeros(size, np.int32)
    end = size
    for start in range(size - 1, -1, -1):
        if found[start, 0] == 1:
            for at in range(start, end):
                length = found[at, 0]
                items[cursors[length]], sorted_counts[cursors[length]] = found[at, 1], counts[at]
                cursors[length] += 1
                if length > 1:
                    sizes[cursors[length - 1] - 1] += 1
            end = start
    return cursors[: longest + 1], items, sorted_counts, sizes


@kernel
def branch_sizes(sizes: ndarray, counts: ndarray, first_counts: ndarray, min_count: float) -> ndarray:
    """For frequent pairs in trie order: how many itemsets each would start if items were independent."""
    steps = 48
    found = np.ones(len(counts))
    ways = np.empty(steps + 1)  # ways[s]: sets of later items that use up s steps of the log of the slack
    end = 0
    for first in range(len(sizes)):
        start, end = end, end + sizes[first]
        slack = max(np.log(max(first_counts[first], 1.0) / min_count), 1e-9)
        ways[:] = 0
        ways[0] = 1
        for pair in range(end - 1, start - 1, -1):
            used = min(steps, max(0, int(steps * np.log(first_counts[first] / counts[pair]) / slack + 0.5)))
            total = 0.0
            for s in range(steps, used - 1, -1):
                total += ways[s - used]
                ways[s] = min(ways[s] + ways[s - used], 1e12)
            found[pair] = total
    return found
