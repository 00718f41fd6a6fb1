"""Walking the itemset trie.

Nodes are numbered level by level, and node 0 is the empty set. A node's itemset is the `item` of each
node on its path, in ascending order. The children of node v are the nodes from first_child[v] up to
first_child[v + 1], in ascending order of item.

item, parent : int32 (nodes,)
first_child  : int32 (nodes + 1,)
"""

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.jit import inline, kernel


@inline
def find_child(item: ndarray, first_child: ndarray, node: int, wanted: int) -> int:
    """The child of `node` that adds item `wanted`, or -1."""
    low = np.int64(first_child[node])
    size = first_child[node + 1] - low
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        low += half if item[low + half] <= wanted else 0
        size -= half
    return low if item[low] == wanted else -1  # type: ignore[return-value]


@inline
def move_to(
    item: ndarray, parent: ndarray, first_child: ndarray, node: int, length: int, subsets: ndarray
) -> None:
    """Set subsets[length, j], for j < length, to the node of `node`'s itemset without its j-th item.

    subsets : int32 (at least length + 1, at least length + 1), zero at first. It is kept between calls,
              with the path on its diagonal, so a walk in node order works only where the path changes.
    The trie must hold every subset of the itemset.
    """
    depth = length
    while depth > 0 and subsets[depth, depth] != node:
        subsets[depth, depth] = node
        node = parent[node]
        depth -= 1
    for d in range(depth + 1, length + 1):
        last = item[subsets[d, d]]
        for j in range(d - 1):
            subsets[d, j] = find_child(item, first_child, subsets[d - 1, j], last)
        subsets[d, d - 1] = subsets[d - 1, d - 1]


@kernel
def spell(
    item: ndarray, parent: ndarray, starts: ndarray, position: ndarray, nodes: ndarray
) -> tuple[ndarray, ndarray]:
    """The itemsets at `nodes` as list offsets (int32) and values: each item's `position`, ascending.

    starts   : int64 (depth + 2,), the first node of each level, then the number of nodes.
    position : int32 (items,)
    nodes    : int32, in any order, with under 2^31 items in all. Neighbours share the work on their prefix.
    """
    offsets = np.empty(len(nodes) + 1, np.int32)
    offsets[0] = 0
    length = 0
    for n in range(len(nodes)):
        while nodes[n] >= starts[length + 1]:
            length += 1
        while nodes[n] < starts[length]:
            length -= 1
        offsets[n + 1] = offsets[n] + length
    values = np.empty(offsets[len(nodes)], np.int32)
    path = np.zeros(len(starts), np.int32)
    prefixes = np.empty((len(starts), len(starts)), np.int32)  # row d: the path's first d items, in order
    for n in range(len(nodes)):
        length = offsets[n + 1] - offsets[n]
        node, depth = nodes[n], length
        while depth > 0 and path[depth] != node:
            path[depth] = node
            node = parent[node]
            depth -= 1
        for d in range(depth + 1, length + 1):
            carried = position[item[path[d]]]
            for j in range(d - 1):
                prefixes[d, j] = min(prefixes[d - 1, j], carried)
                carried = max(prefixes[d - 1, j], carried)
            prefixes[d, d - 1] = carried
        for j in range(length):
            values[offsets[n] + j] = prefixes[length, j]
    return offsets, values


@kernel
def judge(
    item: ndarray, parent: ndarray, first_child: ndarray, count: ndarray, length: int, start: int, end: int,
    closed: ndarray, maximal: ndarray,
) -> None:  # fmt: skip
    """Clear, in place, the flags that the nodes start..end of one level disprove for their subsets."""
    subsets = np.zeros((length + 1, length + 1), np.int32)
    for node in range(start, end):
        move_to(item, parent, first_child, node, length, subsets)
        for j in range(length):
            subset = subsets[length, j]
            maximal[subset] = False
            if count[subset] == count[node]:
                closed[subset] = False


@kernel
def align(item: ndarray, first_child: ndarray, twins: ndarray, sizes: ndarray, wanted: ndarray) -> ndarray:
    """Find one level of another trie in this one: the node here of each, or -1.

    twins  : int32, the node here of each of their parents, or -1.
    sizes  : int32, the number of children of each of those parents.
    wanted : int32, the children's items.
    """
    found = np.full(len(wanted), -1, np.int32)
    at = 0
    for p in range(len(twins)):
        if 0 <= twins[p] < len(first_child) - 1:
            child, end = first_child[twins[p]], first_child[twins[p] + 1]
            for w in range(at, at + sizes[p]):
                while child < end and item[child] < wanted[w]:
                    child += 1
                if child < end and item[child] == wanted[w]:
                    found[w] = child
        at += sizes[p]
    return found


@kernel
def count_kept(sizes: ndarray, kept: ndarray) -> ndarray:
    """For consecutive runs of these sizes (int32): how many of the ascending `kept` (int64) lie in each."""
    counts = np.zeros(len(sizes), np.int32)
    run, end = -1, 0
    for position in kept:
        while position >= end:
            run += 1
            end += sizes[run]
        counts[run] += 1
    return counts


@kernel
def paths_to(item: ndarray, parent: ndarray, start: int, sizes: ndarray) -> tuple[ndarray, ndarray]:
    """The part of the trie that leads to new children, of which node start + i has sizes[i] (int32).

    Returns that part's nodes in order, from the empty set on: the item and the number of children of each.
    """
    room = start + len(sizes)
    nodes, children = np.empty(room, np.int32), np.empty(room, np.int32)
    first = room  # both are filled from the end
    for i in range(len(sizes) - 1, -1, -1):
        nodes[first - 1], children[first - 1] = start + i, sizes[i]
        first -= sizes[i] > 0
    for at in range(room - 1, -1, -1):
        if at < first:
            break
        node, nodes[at] = nodes[at], item[nodes[at]]
        if node > 0:
            if first == at or nodes[first] != parent[node]:
                first -= 1
                nodes[first], children[first] = parent[node], 0
            children[first] += 1
    return nodes[first:], children[first:]
