"""Making candidates on the driver, and the mapper and reducers that count them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from apriori_spark.engines.pool import in_order
from apriori_spark.kernels import join
from apriori_spark.kernels.count import count_candidates
from apriori_spark.kernels.trie import paths_to
from apriori_spark.mining.arrays import even_cuts, narrow
from apriori_spark.mining.blocks import Baskets
from apriori_spark.mining.trie import Level, Trie

JOINS_PER_TASK = 1_000_000
NODES_FOR_THREADS = 12_000


def later_siblings(trie: Trie) -> ndarray:
    """For each itemset of the deepest level, the number that it joins with."""
    level = trie.span(trie.depth)
    return trie.first_child[1:][trie.parent[level]] - np.arange(
        level.start + 1, level.stop + 1, dtype=np.int32
    )


def join_and_prune(trie: Trie, min_count: int, most: int, threads: int) -> Iterator[Level]:
    """Ck+1 from the trie's deepest level, in parts of about `most` candidates, each made when asked for."""
    level, n_items = trie.span(trie.depth), trie.starts[2] - 1
    joins = later_siblings(trie) * (trie.count[level] >= min_count)
    tasks = -(-int(joins.sum()) // min(JOINS_PER_TASK, most))
    cuts = even_cuts(joins, max(tasks, threads if len(joins) > NODES_FOR_THREADS else 1)).tolist()

    def task(nodes: tuple[int, int]) -> tuple[ndarray, ndarray]:
        arrays = trie.item, trie.parent, trie.first_child, trie.count
        start, end = (level.start + node for node in nodes)
        room = int(joins[slice(*nodes)].sum())
        return join.join_and_prune(*arrays, min_count, n_items, trie.depth, start, end, room)

    ranges = list(pairwise(cuts))
    sizes, items, held = np.zeros(len(joins), np.int32), [], 0
    for nodes, (more_sizes, more_items) in zip(ranges, in_order(task, ranges, threads), strict=True):
        sizes[slice(*nodes)] = more_sizes
        items.append(more_items)
        held += len(more_items)
        if held >= most or (held and nodes is ranges[-1]):
            yield Level(sizes, np.concatenate(items))
            sizes, items, held = np.zeros(len(joins), np.int32), [], 0


class Candidates(NamedTuple):
    """What a pass broadcasts: a trie whose last `size` nodes are to be counted, in the kernels' layout."""

    item: ndarray
    first_child: ndarray
    lengths: list[int]
    size: int
    n_items: int

    @classmethod
    def below(cls, trie: Trie, levels: Sequence[Level]) -> Self:
        """Levels of candidates that hang from the trie's deepest one, with the paths that lead to them."""
        items, sizes = paths_to(trie.item, trie.parent, trie.starts[-2], levels[0].sizes)
        item = np.concatenate([items, *(level.items for level in levels)])
        first_child = np.concatenate([np.ones(1, np.int32), sizes, *(level.sizes for level in levels[1:])])
        lengths = list(range(trie.depth + 1, trie.depth + 1 + len(levels)))
        return cls(
            item, first_child.cumsum(dtype=np.int32), lengths, len(item) - len(items), trie.starts[2] - 1
        )

    def count_in(self, baskets: Baskets, counts: ndarray | None = None) -> ndarray:
        counts = np.zeros(self.size, np.int64) if counts is None else counts
        count_candidates(*baskets.arrays, self.n_items, self.item, self.first_child, self.lengths[-1], counts)
        return counts


def count_partition(
    blocks: Iterator[Baskets], candidates: Candidates, per_key: int
) -> Iterator[tuple[int, ndarray]]:
    """The mapper. A key names a slice of the count vector: a record per candidate would swamp the shuffle."""
    counts = np.zeros(candidates.size, np.int64)
    for baskets in blocks:
        candidates.count_in(baskets, counts)
    for key, start in enumerate(range(0, candidates.size, per_key)):
        yield key, narrow(counts[start : start + per_key])


def add_counts(left: ndarray, right: ndarray) -> ndarray:
    return np.add(left, right, dtype=np.int64)


def keep_frequent(_key: int, counts: ndarray, min_count: int) -> tuple[ndarray, ndarray]:
    """Runs where the sums land, so that the driver receives survivors only."""
    positions = np.flatnonzero(counts >= min_count)
    return narrow(positions), narrow(counts[positions])
