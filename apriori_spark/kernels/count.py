"""Counting a trie of candidates over one block of recoded baskets."""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.bitmaps import count_common, fill, intersect
from apriori_spark.kernels.jit import kernel, routine
from apriori_spark.kernels.tails import index_tails, tail

TILE_WORDS = 1 << 22
"""The most memory that one first item's bitmaps take at a time."""
ENTRY_COST = 4
"""Setting a bit, in units of one word's AND and popcount."""


@kernel
def count_candidates(
    offsets: ndarray, items: ndarray, weights: ndarray, n_items: int,
    item: ndarray, first_child: ndarray, depth: int, counts: ndarray,
) -> None:  # fmt: skip
    """Add this block's count of each of the trie's last len(counts) nodes to `counts` (int64).

    first_child : stops at the deepest level, with the closing entry. Counted nodes have 2 or more items.

    Under each first item, the walk takes one AND and popcount a node. Its bitmaps cover only the baskets that
    hold that item, unless bitmaps of the whole block, which the commonest items share, come cheaper.
    """
    rows, inner = len(weights), len(first_child) - 1
    if rows == 0:
        return
    holders, followers = np.zeros(n_items, np.int64), np.zeros(n_items, np.int64)
    step = 1 + rows // 4096  # the choice needs only an estimate
    for row in range(0, rows, step):
        for at in range(offsets[row], offsets[row + 1]):
            holders[items[at]] += step
            followers[items[at]] += step * (offsets[row + 1] - at)

    first_common = max(0, n_items - 32 * (1 + len(items) // rows))
    projected, saving = np.zeros(n_items, np.bool_), 0
    for root in range(1, first_child[1]):
        nodes, low, high = 0, root, root + 1
        while low < min(high, inner):
            low, high = first_child[low], first_child[high]
            nodes += high - low
        gain = ENTRY_COST * followers[item[root]] - nodes * ((rows - holders[item[root]]) >> 6)
        projected[item[root]] = gain <= 0 or item[root] < first_common
        saving += 0 if projected[item[root]] else gain

    line_of = np.zeros(n_items, np.uint32)
    if saving > ENTRY_COST * len(items):
        for common in range(first_common, n_items):
            line_of[common] = common - first_common + 1
        whole_rows = np.empty(rows, np.uint64)
        for row in range(rows):
            whole_rows[row] = tail(offsets[row], offsets[row + 1], weights[row])
        bitmaps, shifts = fill(items, whole_rows, line_of, n_items - first_common + 1)
        for root in range(1, first_child[1]):
            if not projected[item[root]]:
                _walk(item, first_child, root, depth, bitmaps, shifts, line_of, counts)
        line_of[:] = 0
    else:
        for root in range(1, first_child[1]):
            projected[item[root]] = True

    starts, tails = index_tails(offsets, items, weights, projected)
    used = np.empty(n_items + 1, np.int32)
    for root in range(1, first_child[1]):
        start, end = starts[item[root]], starts[item[root] + 1]
        if start == end:
            continue
        lines, low, high = 1, root, root + 1
        while low < min(high, inner):
            low, high = first_child[low], first_child[high]
            for node in range(np.uint64(low), np.uint64(high)):
                if line_of[np.uint32(item[node])] == 0:
                    line_of[item[node]], used[lines] = lines, item[node]
                    lines += 1
        tile = 64 * (1 + TILE_WORDS // lines)
        for at in range(start, end if lines > 1 else start, tile):
            bitmaps, shifts = fill(items, tails[at : min(at + tile, end)], line_of, lines)
            bitmaps[0, :] = ~np.uint64(0)  # the first item has line 0, and all these baskets hold it
            _walk(item, first_child, root, depth, bitmaps, shifts, line_of, counts)
        for line in range(1, lines):
            line_of[used[line]] = 0


@routine
def _walk(
    item: ndarray, first_child: ndarray, root: int, depth: int,
    bitmaps: ndarray, shifts: ndarray, line_of: ndarray, counts: ndarray,
) -> None:  # fmt: skip
    inner, first_counted = len(first_child) - 1, len(item) - len(counts)
    prefixes = np.empty((depth, len(shifts)), np.uint64)
    cursors, ends = np.empty(depth, np.int64), np.empty(depth, np.int64)
    for w in range(len(shifts)):
        prefixes[0, w] = bitmaps[line_of[item[root]], w]
    d, cursors[0], ends[0] = 0, first_child[root], first_child[root + 1]
    while d >= 0:
        node = cursors[d]
        if node >= inner:  # a run of leaves
            for leaf in range(np.uint64(node), np.uint64(ends[d])):
                line = line_of[np.uint32(item[leaf])]
                counts[leaf - np.uint64(first_counted)] += count_common(prefixes, d, bitmaps, line, shifts)
            d -= 1
        elif node == ends[d]:
            d -= 1
        else:
            cursors[d] += 1
            count = intersect(prefixes, d, bitmaps, line_of[item[node]], shifts, prefixes, d + 1)
            if node >= first_counted:
                counts[node - first_counted] += count
            if count and first_child[node] < first_child[node + 1]:
                d += 1
                cursors[d], ends[d] = first_child[node], first_child[node + 1]
