"""Recommendations for many baskets: a row for each basket and item, worked out where the baskets are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from apriori_spark.engines import is_spark_frame, open_engine
from apriori_spark.engines.base import File, Files
from apriori_spark.errors import InputError
from apriori_spark.results.destination import Destination, Kind
from apriori_spark.results.formats import write_part
from apriori_spark.results.recommender import Recommender
from apriori_spark.results.result import whole_number
from apriori_spark.results.rows import BATCH_ROWS
from apriori_spark.results.store import FORMAT_VERSION
from apriori_spark.settings import EngineOptions, InputOptions, OutputOptions, split_options

if TYPE_CHECKING:
    from apriori_spark.results.rules import Rules

RECOMMENDATIONS = Kind("set of recommendations", "_recommendations.json")
BATCHES_PER_PART = 32


def recommend_all(rules: "Rules", baskets: Any, top: int | None, options: dict[str, Any]) -> Any:
    from apriori_spark.inputs import describe

    if top is not None:
        whole_number("top", top, least=1)
    given, where = split_options(options, InputOptions, EngineOptions)
    frame = baskets if is_spark_frame(baskets) else None
    with open_engine(EngineOptions(**where), frame=frame, in_order=True) as engine:
        lazy = None if frame is None else _lazily(rules.recommender, frame, top, InputOptions(**given))
        if lazy is not None:
            return lazy
        table = pa.Table.from_batches(_stream(rules, describe(baskets, InputOptions(**given), engine), top))
    if frame is None:
        return table
    from apriori_spark.engines.spark.export import batches_to_frame

    spans = [range(at, at + BATCH_ROWS) for at in range(0, max(len(table), 1), BATCH_ROWS)]
    return batches_to_frame(frame.sparkSession, partial(_slice, table), spans)


def write_recommendations(
    rules: "Rules", source: Any, top: int, options: OutputOptions, files: Files | None, rows: int = 1000
) -> pa.Table:
    """Save the recommendations for a source's baskets, if there is an output. Returns the first `rows`."""
    first: list[pa.RecordBatch] = []

    def noting_the_first() -> Iterator[pa.RecordBatch]:
        for batch in _stream(rules, source, top):
            if not first or sum(map(len, first)) < rows:
                first.append(batch)
            elif options.output is None:
                return
            yield batch

    if options.output is None or files is None:
        list(noting_the_first())
    else:
        save_recommendations(noting_the_first(), options, files, source.files)
    return pa.Table.from_batches(first)[:rows]


def save_recommendations(
    batches: Iterable[pa.RecordBatch | pa.Table],
    options: OutputOptions,
    files: Files,
    inputs: Iterable[File | str] = (),
) -> None:
    """Write at least one batch as part files. The destination is checked before the first is asked for."""
    destination = Destination(files, options.output or "", RECOMMENDATIONS, options.overwrite)
    destination.check(inputs)
    remaining = (_slice(b, range(len(b))) if isinstance(b, pa.Table) else b for b in batches)
    with destination.staging() as stage:
        for part, batch in enumerate(remaining):
            with stage.file(f"part-{part:05}.{options.format}") as local:
                write_part(local, chain([batch], islice(remaining, BATCHES_PER_PART - 1)), options.format)
        stage.finish({"format_version": FORMAT_VERSION, "format": options.format})


def predict(recommender: Recommender, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Replace each basket, in the last column, with the list of all items recommended for it."""
    for batch in batches:
        last = batch.num_columns - 1
        for start, ends, picked in recommender.for_baskets(batch[last], None):
            items = recommender.items(picked).cast(batch[last].type.value_type)
            predictions = pa.ListArray.from_arrays(ends, items, type=batch[last].type)
            yield batch[start : start + len(predictions)].set_column(last, batch.field(last), predictions)


def _stream(rules: "Rules", source: Any, top: int | None) -> Iterator[pa.RecordBatch]:
    """At least one batch. Only the driver sees all baskets in order, so it completes their numbers."""
    before, empty, found = 0, None, False
    dataset = source.baskets(ids=True).map(_with_ids, (rules.recommender, top))
    for numbered, batch in dataset.stream("Recommending"):
        if numbered is not None:
            batch = batch.set_column(0, "basket", pc.add(batch[0], before))
            before += numbered
        if len(batch):
            found = True
            yield batch
        empty = batch
    if not found:
        yield _no_rows(rules.recommender) if empty is None else empty


def _with_ids(
    batches: Iterator[pa.RecordBatch], shared: tuple[Recommender, int | None]
) -> Iterator[tuple[int | None, pa.RecordBatch]]:
    """Batches of rows. Baskets with no ids are numbered within each, which then says how many it covers."""
    recommender, top = shared
    for batch in batches:
        ids = batch.select(range(batch.num_columns - 1))
        for start, ends, picked in recommender.for_baskets(batch.columns[-1], top):
            size = len(ends) - 1
            keys = (
                ids[start : start + size] if ids.num_columns else pa.record_batch({"basket": np.arange(size)})
            )
            yield None if ids.num_columns else size, _rows(recommender, keys, ends, picked)


def _lazily(recommender: Recommender, frame: Any, top: int | None, options: InputOptions) -> Any:
    """The recommendations as a step of the frame's own plan, if Spark can tell its baskets. Else None."""
    from apriori_spark.engines.spark import export

    arrays, name = export.array_columns(frame), options.item_column
    named = {name, *options.basket_column} <= set(frame.columns)
    if options.layout in (None, "long") and options.basket_column and named and name not in arrays:
        frame = export.group_items(frame, options.basket_column, name)
    elif name is None and len(arrays) == 1 and options.layout in (None, "baskets"):
        name = arrays[0]
    elif name not in arrays:
        return None
    if unknown := [key for key in options.basket_column + options.ignore_column if key not in frame.columns]:
        raise InputError(f"There is no column {unknown[0]!r}. The DataFrame has {', '.join(frame.columns)}.")
    items = frame.columns.index(name)
    others = [at for at, column in enumerate(frame.columns) if column not in (name, *options.ignore_column)]
    kept = others or [items]
    schema = export.extended_schema(frame, kept, export.spark_schema(_no_rows(recommender, {}).schema))
    return export.map_frame(frame, partial(_keeping, recommender, top, items, kept), schema)


def _keeping(
    recommender: Recommender,
    top: int | None,
    items: int,
    kept: Sequence[int],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for start, ends, picked in recommender.for_baskets(batch[items], top):
            yield _rows(recommender, batch.select(kept)[start:], ends, picked)


def _rows(
    recommender: Recommender, keys: pa.RecordBatch, ends: np.ndarray, picked: np.ndarray
) -> pa.RecordBatch:
    basket = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
    added = {"rank": np.arange(1, len(picked) + 1, dtype=np.int32) - ends[basket]} | recommender.explain(
        picked
    )
    names = [f"basket_{name}" if name in added else name for name in keys.schema.names]
    return pa.record_batch(
        [*(key.take(basket) for key in keys.columns), *added.values()], names=[*names, *added]
    )


def _no_rows(recommender: Recommender, keys: dict[str, Any] | None = None) -> pa.RecordBatch:
    columns = {"basket": np.arange(0)} if keys is None else keys
    return _rows(recommender, pa.record_batch(columns), np.zeros(1, np.int32), np.empty(0, np.int32))


def _slice(table: pa.Table, span: range) -> pa.RecordBatch:
    rows = table[span.start : span.stop]
    return pa.record_batch([column.combine_chunks() for column in rows.columns], schema=table.schema)
