"""Itemsets with their counts, as a trie in flat arrays. `kernels/trie.py` describes the layout."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from apriori_spark.kernels.trie import count_kept


class Level(NamedTuple):
    """Itemsets of one length, as children of the level above."""

    sizes: ndarray
    """int32: the number of children of each itemset in the level above."""
    items: ndarray
    """int32: each child's last item."""

    @classmethod
    def joined(cls, parts: Sequence["Level"]) -> "Level":
        """Parts that have the same level above, and follow one another in node order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            reduce(np.add, (part.sizes for part in parts)), np.concatenate([part.items for part in parts])
        )

    def take(self, kept: ndarray) -> "Level":
        """The children at these ascending positions."""
        return Level(count_kept(self.sizes, kept), self.items[kept])


class Trie:
    """Grows a level at a time. Node order is by length, then lexicographic in item codes."""

    def __init__(self, baskets: int) -> None:
        self.starts = [0, 1]
        """The first node of each level from 0 up, then the number of nodes."""
        self._item = np.full(1, -1, np.int32)
        self._parent = np.zeros(1, np.int32)
        self._count = np.full(1, baskets, np.int64)
        self._first_child = np.ones(2, np.int32)

    @classmethod
    def of_items(cls, baskets: int, counts: ndarray) -> Self:
        """The first level, in which item i is node i + 1."""
        trie = cls(baskets)
        trie.add(Level(np.array([len(counts)], np.int32), np.arange(len(counts), dtype=np.int32)), counts)
        return trie

    def __len__(self) -> int:
        """The number of nodes, the empty set included."""
        return self.starts[-1]

    def __getstate__(self) -> dict[str, object]:
        """Without the room that it keeps for growing."""
        arrays = {f"_{name}": getattr(self, name) for name in ("item", "parent", "count", "first_child")}
        return {"starts": self.starts, **arrays}

    @property
    def depth(self) -> int:
        """The length of the longest itemsets."""
        return len(self.starts) - 2

    @property
    def item(self) -> ndarray:
        return self._item[: len(self)]

    @property
    def parent(self) -> ndarray:
        return self._parent[: len(self)]

    @property
    def count(self) -> ndarray:
        return self._count[: len(self)]

    @property
    def first_child(self) -> ndarray:
        return self._first_child[: len(self) + 1]

    def span(self, length: int) -> slice:
        """The nodes of one length."""
        return slice(self.starts[length], self.starts[length + 1])

    def level(self, length: int) -> Level:
        above = self.span(length - 1)
        return Level(np.diff(self._first_child[above.start : above.stop + 1]), self._item[self.span(length)])

    def lengths(self, nodes: ndarray) -> ndarray:
        return np.searchsorted(self.starts, nodes, side="right") - 1

    def add(self, level: Level, counts: ndarray) -> None:
        """Append a level below the deepest one, unless it is empty."""
        if len(counts) == 0:
            return
        above, start, end = self.span(self.depth), len(self), len(self) + len(counts)
        if end > len(self._item):
            self._reserve(4 * end)  # pages that are never written cost no memory
        self._item[start:end] = level.items
        self._count[start:end] = counts
        self._parent[start:end] = np.repeat(np.arange(above.start, start, dtype=np.int32), level.sizes)
        self._first_child[above.start + 1 : start + 1] = start + np.cumsum(level.sizes, dtype=np.int32)
        self._first_child[start + 1 : end + 1] = end
        self.starts.append(end)

    def truncate(self, depth: int) -> None:
        """Drop the levels below `depth`."""
        del self.starts[depth + 2 :]
        self._first_child[self.starts[-2] : len(self) + 1] = len(self)

    def subset(self, keep: ndarray) -> "Trie":
        """A trie of the nodes flagged in `keep`, which flags each one's parent too."""
        trie = Trie(self._count[0])
        for length in range(1, self.depth + 1):
            kept = np.flatnonzero(keep[self.span(length)])
            sizes, items = self.level(length).take(kept)
            trie.add(Level(sizes[keep[self.span(length - 1)]], items), self._count[self.span(length)][kept])
        return trie

    def _reserve(self, nodes: int) -> None:
        for name in ("_item", "_parent", "_count", "_first_child"):
            old = getattr(self, name)[: len(self) + 1]
            new = np.empty(nodes + (name == "_first_child"), old.dtype)
            new[: len(old)] = old
            setattr(self, name, new)
