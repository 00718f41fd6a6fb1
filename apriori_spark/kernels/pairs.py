"""Counting all pairs without a list of them.

A slice of the triangle is sparse: `sizes` (int32) entries for each first item, and for each entry the second
item (int32, in no order) and a count (int64).
"""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.jit import inline, kernel
from apriori_spark.kernels.tails import index_tails, length_of, shift_of, visit


@kernel
def index_rows(offsets: ndarray, items: ndarray, weights: ndarray, n_items: int) -> tuple[ndarray, ndarray]:
    return index_tails(offsets, items, weights, np.ones(n_items, np.bool_))


@kernel
def count_pairs(
    items: ndarray, starts: ndarray, tails: ndarray, low: int, high: int
) -> tuple[ndarray, ndarray, ndarray]:
    """The slice for first items low..high. `starts` and `tails` come from `index_rows`."""
    n_items = len(starts) - 1
    work = np.zeros(high - low, np.int64)
    room = 1
    for first in range(low, high):
        for t in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
            work[first - low] += np.int64(length_of(tails[t]))
        room += min(work[first - low], n_items - first)
    sizes = np.zeros(high - low, np.int32)
    seconds, counts = np.empty(room, np.int32), np.empty(room, np.int64)
    line = np.zeros(n_items, np.int64)
    size = np.uint64(0)
    for first in range(low, high):
        before = size
        crowded = work[first - low] > n_items - first  # then a scan of the line beats noting what it touches
        for t in range(starts[first], starts[first + 1]):
            start, end = visit(tails, t, items)
            weight = 1 << np.int64(shift_of(tails[t]))
            if crowded:
                for at in range(start, end):
                    line[np.uint32(items[at])] += weight
            else:
                for at in range(start, end):
                    second = np.uint32(items[at])
                    seconds[size] = second
                    size += np.uint64(line[second] == 0)
                    line[second] += weight
        if crowded:
            for other in range(np.uint64(first + 1), np.uint64(n_items)):
                seconds[size] = other
                size += np.uint64(line[other] != 0)
        sizes[first - low] = size - before
        _drain(line, seconds, counts, before, size)
    return sizes, seconds[:size], counts[:size]


@kernel
def add_pairs(
    left: tuple[ndarray, ndarray, ndarray], right: tuple[ndarray, ndarray, ndarray], n_items: int
) -> tuple[ndarray, ndarray, ndarray]:
    """The sum of two slices for the same first items."""
    room = len(left[1]) + len(right[1]) + 1
    sizes, seconds, counts = (
        np.empty(len(left[0]), np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
    )
    line = np.zeros(n_items, np.int64)
    size = np.uint64(0)
    cursors = np.zeros(2, np.uint64)
    for first in range(len(sizes)):
        before = size
        for side in range(2):
            their_sizes, their_seconds, their_counts = right if side else left
            end = cursors[side] + np.uint64(their_sizes[first])
            for at in range(cursors[side], end):
                second = np.uint32(their_seconds[at])
                seconds[size] = second
                size += np.uint64(line[second] == 0)
                line[second] += their_counts[at]
            cursors[side] = end
        sizes[first] = size - before
        _drain(line, seconds, counts, before, size)
    return sizes, seconds[:size], counts[:size]


@inline
def _drain(line: ndarray, seconds: ndarray, counts: ndarray, start: np.uint64, end: np.uint64) -> None:
    for at in range(start, end):
        second = np.uint32(seconds[at])
        counts[at], line[second] = line[second], 0
