"""What layouts have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from apriori_spark.engines.base import Dataset, Engine
from apriori_spark.inputs.arrays import plain
from apriori_spark.inputs.table import Rows, Table


@dataclass(frozen=True)
class Layout:
    """By default a row is a basket, and `items` says what is in it."""

    reading: str
    item_type: pa.DataType
    ids: tuple[str, ...]
    columns: tuple[str, ...]

    every_column: ClassVar[bool] = True
    """Whether a column that the sample lacked would have held items."""

    def items(self, rows: Rows) -> pa.Array:
        """A list for each row, or null where the row is no basket."""
        raise NotImplementedError

    def rows(self, table: Table, ids: tuple[str, ...]) -> Dataset[Rows]:
        read = table.read_every if self.every_column and table.read_every else table.read
        return read(list(dict.fromkeys((*ids, *self.columns))))

    def baskets(self, table: Table, engine: Engine, with_ids: bool) -> Dataset[pa.RecordBatch]:
        ids = self.ids if with_ids else ()
        return self.rows(table, ids).map(_row_baskets, (self, ids))


def _row_baskets(chunks: Iterator[Rows], shared: tuple[Layout, tuple[str, ...]]) -> Iterator[pa.RecordBatch]:
    layout, ids = shared
    for rows in chunks:
        if len(rows.batch):
            items = layout.items(rows)
            batch = basket_batch(ids, [plain(rows.batch[name]) for name in ids], items)
            yield batch.filter(items.is_valid()) if items.null_count else batch


def basket_batch(names: Sequence[str], ids: Sequence[pa.Array], items: pa.Array) -> pa.RecordBatch:
    return pa.record_batch([*ids, items], [*("id" if name == "items" else name for name in names), "items"])
