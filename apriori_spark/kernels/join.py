"""Apriori's candidate generation, on the trie."""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.jit import kernel
from apriori_spark.kernels.trie import find_child, move_to

ONE = np.uint64(1)


@kernel
def join_and_prune(
    item: ndarray, parent: ndarray, first_child: ndarray, count: ndarray, min_count: int, n_items: int,
    length: int, start: int, end: int, room: int,
) -> tuple[ndarray, ndarray]:  # fmt: skip
    """The candidates under the nodes start..end of the deepest level, whose itemsets have `length` items.

    Join: a node is extended by the item of each later sibling. Prune: each other subset must be in the trie.
    Nodes below `min_count` take no part. `room` is at least the number of joined pairs.
    Returns the number of candidates for each node, and their last items.
    """
    sizes, found = np.zeros(end - start, np.int32), np.empty(room + 1, np.int32)
    subsets = np.zeros((length + 1, length + 1), np.int32)
    family_of = np.full(n_items, -1, np.int32)  # family_of[i] == p when node p has a child with item i
    family = -1
    size = np.uint64(0)
    for node in range(start, end):
        siblings_end = first_child[parent[node] + 1]
        if node + 1 == siblings_end or count[node] < min_count:
            continue
        if family != parent[node]:
            family = parent[node]
            for sibling in range(node + 1, siblings_end):
                family_of[item[sibling]] = family if count[sibling] >= min_count else -1
        move_to(item, parent, first_child, node, length, subsets)
        before, checked = size, 0
        low, high = node + 1, np.int64(siblings_end)
        # Reading the first subset's children, if they are few enough, joins and prunes in one go.
        if length > 1 and first_child[subsets[length, 0] + 1] - first_child[subsets[length, 0]] < 8 * (
            high - low
        ):
            low, high, checked = first_child[subsets[length, 0]], first_child[subsets[length, 0] + 1], 1
        for other in range(np.uint64(low), np.uint64(high)):
            found[size] = item[other]
            size += np.uint64(family_of[np.uint32(item[other])] == family)
        for j in range(checked, length - 1):
            if size == before:
                break
            subset = subsets[length, j]
            child, children_end = np.uint64(first_child[subset]), np.uint64(first_child[subset + 1])
            at, joined_end, size = before, size, before
            if children_end - child > np.uint64(8) * (joined_end - before):
                for at in range(before, joined_end):
                    found[size] = found[at]
                    size += np.uint64(find_child(item, first_child, subset, found[at]) >= 0)
                continue
            while at < joined_end and child < children_end:
                ours, theirs = found[at], item[child]
                found[size] = ours
                size += np.uint64(ours == theirs)
                at += np.uint64(ours <= theirs)
                child += np.uint64(theirs <= ours)
        sizes[node - start] = size - before
    return sizes, found[:size]
