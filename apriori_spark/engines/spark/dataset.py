"""The engine seam on an RDD."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Generic, Self

from pyspark import RDD, StorageLevel

from apriori_spark.engines.base import S, T, U, V
from apriori_spark.engines.spark import tasks
from apriori_spark.engines.spark.jobs import Jobs

FETCH_BYTES = 64 << 20
"""What one job brings to the driver: far below `spark.driver.maxResultSize` and the default heap."""


class SparkDataset(Generic[T]):
    def __init__(self, jobs: Jobs, rdd: RDD) -> None:
        self._jobs = jobs
        self._rdd = rdd

    @property
    def partitions(self) -> int:
        return self._rdd.getNumPartitions()

    def map(self, function: Callable[[Iterator[T], S], Iterable[U]], shared: S) -> "SparkDataset[U]":
        return SparkDataset(self._jobs, _apply(self._rdd, function, self._jobs.broadcast(shared)))

    def shuffle(self, partitions: int) -> "SparkDataset[Any]":
        return SparkDataset(self._jobs, self._rdd.partitionBy(partitions, int))

    def coalesce(self, partitions: int) -> "SparkDataset[T]":
        return SparkDataset(self._jobs, self._rdd.coalesce(partitions))

    def keep(self) -> Self:
        self._jobs.persist(self._rdd, StorageLevel.MEMORY_AND_DISK)
        return self

    def release(self) -> None:
        self._rdd.unpersist()

    def map_reduce(
        self,
        step: str,
        shared: S,
        mapper: Callable[[Iterator[T], S], Iterable[tuple[int, V]]],
        combine: Callable[[V, V], V],
        finish: Callable[[int, V], U],
        *,
        reducers: int | None = None,
        bulky: bool = False,
    ) -> Iterator[tuple[int, U]]:
        with self._jobs.broadcasting(shared) as broadcast:
            mapped = _apply(self._rdd, mapper, broadcast)
            reduced = mapped.reduceByKey(combine, reducers or self.partitions, int)
            finished = _apply(reduced, partial(tasks.finish_each, finish=finish))
            if bulky:
                yield from SparkDataset(self._jobs, finished).stream(step)
                return
            with self._jobs.running(step):
                results = finished.collect()
        yield from results

    def stream(self, step: str) -> Iterator[T]:
        """All partitions are computed at once. What doesn't fit that job's reply waits on the executors."""
        stored = self._jobs.persist(_apply(self._rdd, tasks.pickled), StorageLevel.DISK_ONLY)
        with self._jobs.running(step):
            offers = _apply(stored, partial(tasks.offer, most_bytes=FETCH_BYTES // self.partitions)).collect()
        for partition, (sizes, first) in enumerate(offers):
            yield from map(pickle.loads, first)
            start = len(first)
            while start < len(sizes):
                end = start + 1
                while end < len(sizes) and sum(sizes[start : end + 1]) <= FETCH_BYTES:
                    end += 1
                with self._jobs.running(f"{step} (fetching)"):
                    values = self._jobs.context.runJob(stored, partial(_some, start, end), [partition])
                yield from map(pickle.loads, values)
                start = end
        stored.unpersist()


def _apply(rdd: RDD, function: Callable[[Iterator[Any], Any], Iterable[Any]], broadcast: Any = None) -> RDD:
    return rdd.mapPartitions(partial(tasks.run, function, broadcast))


def _some(start: int, end: int, values: Iterable[bytes]) -> Iterable[bytes]:
    return islice(values, start, end)
