"""Frames: Spark's, which stay where they are, and those in this process, which become Arrow batches."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from apriori_spark.engines.base import Dataset, Engine
from apriori_spark.errors import InputError
from apriori_spark.inputs.arrays import is_list, lengths, slices
from apriori_spark.inputs.column import Column
from apriori_spark.inputs.iterables import object_column
from apriori_spark.inputs.table import (
    SAMPLE_ROWS,
    Rows,
    Table,
    as_rows,
    cell_text,
    sample_height,
    typed_columns,
    unique_names,
)
from apriori_spark.settings import InputOptions

PLACE = "the DataFrame"


def spark_table(frame: Any, options: InputOptions, engine: Engine) -> Table:
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError("The DataFrame has two columns of one name. Select or rename its columns first.")
    sample = engine.frame_head(frame, 0)
    # A sample costs a job, and an array column speaks for itself.
    arrays = [field.name for field in sample.schema if is_list(field.type)]
    if not arrays or options.item_column not in (None, *arrays) or options.layout in ("onehot", "table"):
        sample = engine.frame_head(frame, sample_height(sample.num_columns))

    def read(names: Sequence[str]) -> Dataset[Rows]:
        return engine.read_frame(frame, names).map(as_rows, PLACE)

    return Table(PLACE, typed_columns(sample), read, None)


def arrow_table(data: Any, engine: Engine) -> Table:
    """Anything that speaks Arrow's stream protocol, polars included."""
    table = pa.table(data.to_arrow() if hasattr(data, "to_arrow") and hasattr(data, "columns") else data)
    labels = table.column_names
    table = table.rename_columns(unique_names(labels))
    return _local(typed_columns(table, labels), table.select, table.nbytes, engine)


def pandas_table(frame: Any, engine: Engine) -> Table:
    labels, series = list(frame.columns), [column for _, column in frame.items()]
    labels = [label[-1] if isinstance(label, tuple) else label for label in labels]
    named = [name for name in frame.index.names if name is not None and name not in labels]
    indexes = [frame.index.get_level_values(name).to_series() for name in named]
    columns = dict(zip(unique_names([*named, *labels]), [*indexes, *series], strict=True))
    sample = []
    for (name, values), label in zip(columns.items(), [*named, *labels], strict=True):
        head = values.array[: sample_height(len(columns))]
        kind = _pandas_type(values)
        texts = [] if is_list(kind) else np.where(head.isna(), None, np.asarray(head, object)).tolist()
        sample.append(Column(name, label, list(map(cell_text, texts)), kind, index=len(sample) < len(named)))

    def select(names: Sequence[str]) -> pa.Table:
        return pa.table({name: _arrow_column(columns[name]) for name in names})

    return _local(sample, select, 8 * frame.size, engine)


def _local(
    columns: list[Column], select: Callable[[Sequence[str]], pa.Table], size: int, engine: Engine
) -> Table:
    def read(names: Sequence[str]) -> Dataset[Rows]:
        return engine.scatter(_batches(select(names))).map(as_rows, PLACE)

    return Table(PLACE, columns, read, size)


def _batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """Batches of the usual size, each in memory of its own: a slice would be pickled with all that it is cut from."""
    values = sum(
        sum(lengths(part).sum() for part in column.chunks) if is_list(column.type) else len(column)
        for column in table.columns
    )
    for part in slices(table, int(values) // (1 + table.num_columns // 32)):
        yield pa.record_batch(
            [pa.concat_arrays(column.chunks) for column in part.columns], table.column_names
        )


def _pandas_type(values: Any) -> pa.DataType:
    if values.dtype != object:
        return _arrow_column(values.iloc[:0]).type
    return _arrow_column(values.dropna().iloc[:SAMPLE_ROWS]).type


def _arrow_column(values: Any) -> pa.Array:
    if isinstance(values.dtype, sys.modules["pandas"].SparseDtype):
        values = values.sparse.to_dense()
    if values.dtype != object:
        return pa.array(values, from_pandas=True)
    return object_column(values.tolist())
