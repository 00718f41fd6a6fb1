"""Counting all pairs without a list of them.

A slice of the triangle is sparse: `sizes` (int32) entries for each first item, and for each entry the second
item (int32, in no order) and a count (int64).
"""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.baskets import occurrences
from apriori_spark.kernels.jit import kernel, routine

ONE = np.uint64(1)


@kernel
def index_rows(offsets: ndarray, items: ndarray, n_items: int) -> tuple[ndarray, ndarray, ndarray]:
    return occurrences(offsets, items, np.ones(n_items, np.bool_))


@kernel
def count_pairs(
    offsets: ndarray, items: ndarray, weights: ndarray, starts: ndarray, rows: ndarray, places: ndarray,
    low: int, high: int,
) -> tuple[ndarray, ndarray, ndarray]:  # fmt: skip
    """The slice for first items low..high. starts, rows and places come from `index_rows`."""
    n_items = len(starts) - 1
    work = np.zeros(high - low, np.int64)
    room = 1
    for first in range(low, high):
        for o in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
            work[first - low] += offsets[rows[o] + ONE] - np.int64(places[o])
        room += min(work[first - low], n_items - first)
    sizes, seconds, counts = (
        np.zeros(high - low, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.int64),
    )
    line = np.zeros(n_items, np.int64)
    size = np.uint64(0)
    for first in range(low, high):
        before = size
        crowded = work[first - low] > n_items - first  # then a scan of the line beats noting what it touches
        for o in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
            weight, end = weights[rows[o]], np.uint64(offsets[rows[o] + ONE])
            if crowded:
                for at in range(np.uint64(places[o]), end):
                    line[np.uint32(items[at])] += weight
            else:
                for at in range(np.uint64(places[o]), end):
                    seconds[size] = items[at]
                    size += np.uint64(line[np.uint32(items[at])] == 0)
                    line[np.uint32(items[at])] += weight
        if crowded:
            for second in range(np.uint64(first + 1), np.uint64(n_items)):
                seconds[size] = second
                size += np.uint64(line[second] != 0)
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


@routine
def _drain(line: ndarray, seconds: ndarray, counts: ndarray, start: np.uint64, end: np.uint64) -> None:
    for at in range(start, end):
        second = np.uint32(seconds[at])
        counts[at], line[second] = line[second], 0
