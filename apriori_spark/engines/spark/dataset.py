"""The engine seam on an RDD."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any, Self

from pyspark import RDD, cloudpickle
from pyspark.serializers import CPickleSerializer

from apriori_spark.engines.base import Dataset, S, T, U, V
from apriori_spark.engines.pool import in_runs
from apriori_spark.engines.spark import tasks
from apriori_spark.engines.spark.jobs import Jobs
from apriori_spark.errors import AprioriError

INLINE_BYTES = 64 << 10
"""Up to here, what `map` shares travels faster inside the task than as a broadcast of its own."""
FETCH_BYTES = 64 << 20
"""What one job brings to the driver: far below `spark.driver.maxResultSize` and the default heap."""


class SparkDataset(Dataset[T]):
    def __init__(self, jobs: Jobs, rdd: RDD) -> None:
        self._jobs = jobs
        self._rdd = rdd

    @property
    def partitions(self) -> int:
        return self._rdd.getNumPartitions()

    def map(self, function: Callable[[Iterator[T], S], Iterable[U]], shared: S) -> "SparkDataset[U]":
        if len(cloudpickle.dumps(shared)) <= INLINE_BYTES:
            return SparkDataset(self._jobs, _apply(self._rdd, partial(tasks.given, function, shared)))
        return SparkDataset(self._jobs, _apply(self._rdd, function, self._jobs.broadcast(shared)))

    def shuffle(self, partitions: int) -> "SparkDataset[T]":
        return SparkDataset(self._jobs, self._rdd.partitionBy(partitions, int))

    def deal(self, partitions: int) -> "SparkDataset[T]":
        # PySpark's own repartition deals ten values at a time. Dealing by keys of ours would lose and repeat
        # rows if a retried task saw them in another order, which the JVM's repartition guards against.
        singly = self._rdd._reserialize(serializer := CPickleSerializer())
        return SparkDataset(
            self._jobs, RDD(singly._jrdd.repartition(partitions), self._jobs.context, serializer)
        )

    def coalesce(self, partitions: int) -> "SparkDataset[T]":
        return SparkDataset(self._jobs, self._rdd.coalesce(partitions))

    def keep(self) -> Self:
        self._jobs.persist(self._rdd)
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
        stored = self._jobs.persist(_apply(self._rdd, tasks.pickled))
        with self._jobs.running(step):
            offers = _apply(stored, partial(tasks.offer, most_bytes=FETCH_BYTES // self.partitions)).collect()
        for partition, (first, others) in enumerate(offers):
            yield from map(pickle.loads, first)
            start = len(first)
            for promised in in_runs(others, itemgetter(0), FETCH_BYTES):
                with self._jobs.running(f"{step} (fetching)"):
                    values = self._jobs.context.runJob(
                        stored, partial(tasks.some, start, len(promised)), [partition]
                    )
                if [(len(value), zlib.crc32(value)) for value in values] != promised:
                    raise AprioriError(
                        "An executor was lost with results that could not be made again. Run again."
                    )
                yield from map(pickle.loads, values)
                start += len(promised)
        stored.unpersist()


def _apply(rdd: RDD, function: Callable[[Iterator[Any], Any], Iterable[Any]], broadcast: Any = None) -> RDD:
    return rdd.mapPartitions(partial(tasks.run, function, broadcast))
