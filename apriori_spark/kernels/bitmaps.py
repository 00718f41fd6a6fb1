"""Sets of baskets as bitmaps.

Weights are powers of two, and rows of equal weight stand together. All the bits of one word have one
weight, 2 ** shifts[word], so a weighted count is still a popcount for each word.
"""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.jit import popcount, routine

ONE = np.uint64(1)


@routine
def fill(
    offsets: ndarray,
    items: ndarray,
    weights: ndarray,
    rows: ndarray,
    places: ndarray,
    line_of: ndarray,
    lines: int,
) -> tuple[ndarray, ndarray]:
    """Bitmaps uint64 (lines, words) over `rows`, and each word's shift.

    places  : where in `items` to start reading each of the rows.
    line_of : uint32 (items,), each item's bitmap. Items of no interest go to line 0.
    """
    words, bit, weight = 0, 64, 0
    for row in rows:
        if bit == 64 or weights[row] != weight:
            words, bit, weight = words + 1, 0, weights[row]
        bit += 1
    bitmaps = np.zeros((lines, words), np.uint64)
    shifts = np.empty(words, np.uint64)
    word, bit = -1, 64
    for r in range(len(rows)):
        row = rows[r]
        if bit == 64 or weights[row] != weight:
            word, bit, weight = word + 1, 0, weights[row]
            shifts[word] = popcount(np.uint64(weight - 1))
        mask = ONE << np.uint64(bit)
        for at in range(np.uint64(places[r]), np.uint64(offsets[row + ONE])):
            bitmaps[line_of[np.uint32(items[at])], np.uint64(word)] |= mask
        bit += 1
    return bitmaps, shifts


@routine
def count_common(left: ndarray, i: int, right: ndarray, j: int, shifts: ndarray) -> int:
    """The weight of the baskets in both left[i] and right[j]."""
    total = 0
    for w in range(len(shifts)):
        total += popcount(left[np.uint64(i), w] & right[np.uint64(j), w]) << np.int64(shifts[w])
    return total


@routine
def intersect(left: ndarray, i: int, right: ndarray, j: int, shifts: ndarray, into: ndarray, k: int) -> int:
    """The same, keeping those baskets in into[k]."""
    total = 0
    for w in range(len(shifts)):
        common = left[np.uint64(i), w] & right[np.uint64(j), w]
        into[np.uint64(k), w] = common
        total += popcount(common) << np.int64(shifts[w])
    return total
