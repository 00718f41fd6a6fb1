"""The Spark engine: where it runs, and how data gets into it."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from apriori_spark.engines import chunks, is_submitted
from apriori_spark.engines.base import Dataset, File, Files, Lines, T
from apriori_spark.engines.local import LocalFiles, is_remote
from apriori_spark.engines.readers import DirectReaders
from apriori_spark.engines.spark import batches, session
from apriori_spark.engines.spark.dataset import SparkDataset
from apriori_spark.engines.spark.files import HadoopFiles
from apriori_spark.engines.spark.jobs import Jobs, explained
from apriori_spark.errors import InputError
from apriori_spark.progress import Progress
from apriori_spark.settings import EngineOptions

SHIPPED_BYTES = 32 << 20
"""Files on the driver's disk up to this size are sent to a cluster's executors, which may not see them."""
PARTITIONS_PER_CORE = 2


class SparkEngine(DirectReaders):
    """Starts Spark when first needed, so that bad input is refused before that wait."""

    name = "spark"
    cheap_passes = False

    def __init__(self, options: EngineOptions, progress: Progress, frame: Any = None) -> None:
        if "connect" in type(frame).__module__:
            raise InputError(session.NO_CONNECT)
        if frame is not None and frame.isStreaming:
            raise InputError("A streaming DataFrame has no end to count to. Mine it in foreachBatch.")
        self.options = options
        self._progress = progress
        self._frame = frame

    def __enter__(self) -> Self:
        session.check_java()
        return self

    def __exit__(self, *error: object) -> None:
        if "_jobs" in vars(self):
            self._jobs.close()

    @cached_property
    def _jobs(self) -> Jobs:
        return Jobs(session.start_context(self.options), self._progress)

    @property
    def session(self) -> SparkSession | None:
        """The input's own session. Others start one only if they need SQL, which takes seconds to load."""
        return None if self._frame is None else self._frame.sparkSession

    @cached_property
    def _is_local(self) -> bool:
        return session.is_local(session.planned_master(self.options))

    @cached_property
    def cores(self) -> int:
        slots = self._jobs.context.defaultParallelism
        return min(slots, self.options.cores or slots)

    def partitions_for(self, found: int) -> int:
        """Every partition costs a walk of the candidates and a vector in the shuffle, so few are best."""
        if self.options.partitions or self._is_local:
            return self.options.partitions or self.cores
        # Executors may still be on their way, so the cores seen now are no ceiling for a large input.
        return max(self.cores, min(found, max(PARTITIONS_PER_CORE * self.cores, found // 8)))

    def files(self, path: str) -> Files:
        if is_remote(path) or (not path.startswith("file:") and self._has_remote_default()):
            return HadoopFiles(self._jobs.context)
        return LocalFiles()

    def distribute(self, partitions: Sequence[Sequence[T]]) -> Dataset[T]:
        rdd = self._jobs.context.parallelize(partitions, len(partitions))
        return SparkDataset(self._jobs, rdd.flatMap(iter))

    def read_lines(self, files: Sequence[File]) -> Dataset[Lines]:
        if self._tasks_can_open(files):
            return super().read_lines(files)
        if self._can_ship(files):
            return self.scatter(chunks.read_lines(chunks.ranges(files, 1)[0], None))
        paths = [file.path for file in files]
        with explained():
            rows = batches.line_rows(self._sql().read.text(_literal(files)), paths)
        return self.read_frame(rows, rows.columns).map(batches.join_lines, paths)

    def read_whole(self, files: Sequence[File]) -> Dataset[tuple[str, bytes]]:
        if self._tasks_can_open(files):
            return super().read_whole(files)
        if self._can_ship(files):
            return self.scatter((file.path, Path(file.path).read_bytes()) for file in files).map(
                _unpack, None
            )
        with explained():
            rows = self._sql().read.format("binaryFile").load(_literal(files)).select("path", "content")
            return SparkDataset(self._jobs, rows.rdd).map(_unpack, None)

    def read_parquet(self, files: Sequence[File], columns: Sequence[str]) -> Dataset[pa.RecordBatch]:
        if self._tasks_can_open(files):
            return super().read_parquet(files, columns)
        if self._can_ship(files):
            return self.scatter(chunks.read_parquet(chunks.ranges(files, 1)[0], columns))
        with explained():
            return self.read_frame(self._sql().read.parquet(*_literal(files)), columns)

    def parquet_head(self, file: File, rows: int) -> pa.Table:
        if not is_remote(file.path):
            return super().parquet_head(file, rows)
        with explained():
            return self.frame_head(self._sql().read.parquet(*_literal([file])), rows)

    def read_frame(self, frame: DataFrame, columns: Sequence[str]) -> Dataset[pa.RecordBatch]:
        batches.check_selectable(frame, columns)
        with explained():
            rdd, schema = batches.serialized(frame.select(*map(batches.column, columns)))
            found = rdd.getNumPartitions()
        if found == 0:
            return self.distribute([[]])
        if found > self.partitions_for(found):
            rdd = rdd.coalesce(self.partitions_for(found))
        return SparkDataset(self._jobs, rdd).map(partial(batches.parse, schema=schema), None)

    def frame_head(self, frame: DataFrame, rows: int) -> pa.Table:
        schema = batches.arrow_schema(frame)
        if rows == 0:
            return schema.empty_table()
        held = [field.name for field in schema if not pa.types.is_null(field.type)]
        found = list(self.read_frame(frame.limit(rows), held).stream("Reading the first rows"))
        table = pa.Table.from_batches(found) if found else schema.empty_table()
        return pa.table(
            {name: table[name] if name in held else pa.nulls(len(table)) for name in schema.names}
        )

    def _sql(self) -> SparkSession:
        return self.session or session.start_session(self.options)

    def _tasks_can_open(self, files: Sequence[File]) -> bool:
        """In local mode they can. That skips a copy through the JVM, and the wait for SQL to load."""
        return self._is_local and not any(is_remote(file.path) for file in files)

    def _can_ship(self, files: Sequence[File]) -> bool:
        return not any(is_remote(file.path) for file in files) and sum(f.size for f in files) <= SHIPPED_BYTES

    def _has_remote_default(self) -> bool:
        """Whether a bare path means HDFS or the like, as it does to Spark."""
        configured = {"HADOOP_CONF_DIR", "YARN_CONF_DIR"} & set(os.environ)
        named = "spark.hadoop.fs.defaultFS" in self.options.conf
        if not (configured or named or is_submitted() or session.running_context()):
            return False
        return is_remote(self._jobs.context._jsc.hadoopConfiguration().get("fs.defaultFS", ""))


def _literal(files: Sequence[File]) -> list[str]:
    """Paths that Spark won't take for globs, or for paths on the default file system."""
    paths = (file.path if is_remote(file.path) else f"file://{file.path}" for file in files)
    return [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path) for path in paths]


def _unpack(files: Iterator[tuple[str, bytes]], _: None) -> Iterator[tuple[str, bytes]]:
    return chunks.unpack(((path, pa.py_buffer(data)) for path, data in files), None)
