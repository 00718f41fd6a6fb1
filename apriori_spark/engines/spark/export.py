"""From Arrow batches to DataFrames. They outlive the engine, and change no setting of their session."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, StructField, StructType

from apriori_spark.engines.pool import in_order
from apriori_spark.engines.spark import tasks
from apriori_spark.engines.spark.batches import column
from apriori_spark.engines.spark.session import is_local, start_session
from apriori_spark.errors import InputError
from apriori_spark.settings import EngineOptions

MOST_STAGED = 32
"""Up to this many batches are written out at once in local mode. More are made when Spark asks for them."""

Mapper = Callable[[Iterator[pa.RecordBatch]], Iterable[pa.RecordBatch]]


def batches_to_frame(
    session: SparkSession | None, make: Callable[[range], pa.RecordBatch], spans: Sequence[range]
) -> DataFrame:
    """The rows of `make(span)` for each span, in order. They never pass through the driver's heap."""
    if session is None or session.sparkContext._jsc is None:  # none, or one that has been stopped
        session = start_session(EngineOptions())
    context, schema = session.sparkContext, spark_schema(make(range(0)).schema)
    if is_local(str(context.master)) and len(spans) <= MOST_STAGED:
        return _through_parquet(session, make, spans, schema)
    numbers = session.range(
        0, len(spans), 1, min(len(spans), max(context.defaultParallelism, len(spans) // 16))
    )
    return map_frame(numbers, partial(_make_batches, make=make, spans=spans), schema)


def map_frame(frame: DataFrame, mapper: Mapper, schema: StructType) -> DataFrame:
    """Apply `mapper` to each partition, lazily. It is broadcast, with all that it holds."""
    shared = frame.sparkSession.sparkContext.broadcast(mapper)
    return frame.mapInArrow(partial(tasks.run, _apply, shared), schema)


def spark_schema(schema: pa.Schema) -> StructType:
    types = (from_arrow_type(_held_by_spark(field.type), prefer_timestamp_ntz=True) for field in schema)
    return StructType([StructField(name, kind) for name, kind in zip(schema.names, types, strict=True)])


def array_columns(frame: DataFrame) -> list[str]:
    return [field.name for field in frame.schema if isinstance(field.dataType, ArrayType)]


def group_items(frame: DataFrame, keys: Sequence[str], item: str) -> DataFrame:
    """Long-form rows as one row a basket."""
    return frame.groupBy(*map(column, keys)).agg(F.collect_set(column(item)).alias(item))


def extended_schema(frame: DataFrame, kept: Sequence[int], added: StructType) -> StructType:
    """The frame's columns at `kept`, then new ones."""
    fields = [frame.schema.fields[at] for at in kept]
    if taken := [field.name for field in fields if field.name.lower() in map(str.lower, added.names)]:
        raise InputError(f"The DataFrame already has a column {taken[0]!r}. Rename it, or drop it.")
    return StructType([*fields, *added.fields])


def _through_parquet(
    session: SparkSession, make: Callable[[range], pa.RecordBatch], spans: Sequence[range], schema: StructType
) -> DataFrame:
    """Read by the JVM alone, so queries need no Python worker. Spark deletes the files when it stops."""
    folder = Path(tempfile.mkdtemp(dir=session.sparkContext._temp_dir))
    first = make(spans[0])
    # One file, because Spark reads several in order of size. Its row groups are still read in parallel.
    options: dict[str, Any] = {"compression": "none", "write_statistics": False}
    with pq.ParquetWriter(folder / "rows.parquet", _for_spark(first[:0]).schema, **options) as writer:
        writer.write_batch(_for_spark(first))
        for batch in in_order(make, spans[1:]):
            writer.write_batch(_for_spark(batch))
    return session.read.schema(schema).parquet(f"file:{folder.as_posix()}", datetimeRebaseMode="CORRECTED")


def _make_batches(
    numbers: Iterator[pa.RecordBatch], make: Callable[[range], pa.RecordBatch], spans: Sequence[range]
) -> Iterator[pa.RecordBatch]:
    return (make(spans[number]) for batch in numbers for number in batch[0].to_pylist())


def _apply(batches: Iterator[pa.RecordBatch], mapper: Mapper) -> Iterator[pa.RecordBatch]:
    return map(_for_spark, mapper(batches))


def _for_spark(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch([c.cast(_held_by_spark(c.type)) for c in batch.columns], names=batch.schema.names)


def _held_by_spark(kind: pa.DataType) -> pa.DataType:
    """The nearest Arrow type that Spark has too."""
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_held_by_spark(kind.value_type)))
    if pa.types.is_dictionary(kind):
        return _held_by_spark(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return _NEAREST.get(kind, kind)


_NEAREST = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
    pa.large_string(): pa.string(),
    pa.large_binary(): pa.binary(),
}
