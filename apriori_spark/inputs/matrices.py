"""One-hot matrices, whose rows are read without ever being made dense."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from apriori_spark.engines.base import Engine
from apriori_spark.inputs.arrays import BATCH_ITEMS, lists_of
from apriori_spark.inputs.iterables import object_column
from apriori_spark.inputs.source import Source


def is_sparse_frame(frame: Any) -> bool:
    """Whether a pandas DataFrame holds nothing but sparse numbers or flags, absent by default."""
    kinds = set(frame.dtypes)
    sparse = all(hasattr(kind, "fill_value") and kind.subtype.kind in "biuf" for kind in kinds)
    return bool(kinds) and sparse and not any(kind.fill_value > 0 for kind in kinds)


def sparse_frame_source(frame: Any, engine: Engine) -> Source:
    cells = [column.array for _, column in frame.items()]
    rows = [column.sp_index.indices[column.sp_values > 0] for column in cells]
    columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return _source(np.concatenate(rows), columns, len(frame), list(frame.columns), engine)


def matrix_source(matrix: Any, engine: Engine) -> Source:
    """A NumPy or SciPy matrix, whose items are its column numbers."""
    rows, columns = (matrix > 0).nonzero()
    return _source(rows, columns, matrix.shape[0], range(matrix.shape[1]), engine)


def _source(
    rows: np.ndarray, columns: np.ndarray, height: int, labels: Sequence[Any], engine: Engine
) -> Source:
    items = object_column(list(labels))
    codes = columns[np.argsort(rows, kind="stable")].astype(np.int32)
    sizes = np.bincount(rows, minlength=height)
    starts = np.append(0, np.cumsum(sizes))
    step = max(1, BATCH_ITEMS * height // max(1, len(codes), height))

    def batches() -> Iterator[pa.RecordBatch]:
        for first in range(0, height, step):
            values = pa.DictionaryArray.from_arrays(
                codes[starts[first] : starts[min(first + step, height)]], items
            )
            yield pa.record_batch([lists_of(sizes[first : first + step], values)], ["items"])

    return Source(
        f"onehot layout: {len(items):,} item columns", items.type, lambda _ids: engine.scatter(batches())
    )
