"""Sends each kind of input to its reader."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from apriori_spark.engines import is_spark_frame
from apriori_spark.engines.base import Engine, File
from apriori_spark.errors import InputError
from apriori_spark.inputs.iterables import SHAPE, iterable_source, listed_basket, object_column
from apriori_spark.inputs.matrices import matrix_source
from apriori_spark.inputs.source import BasketFiles, Source, read_baskets
from apriori_spark.inputs.table import Table
from apriori_spark.settings import InputOptions


def describe(data: Any, options: InputOptions, engine: Engine) -> Source:
    """Decide how to read anything that `mine` accepts. Of files and Spark frames, only the head is read."""
    if isinstance(data, str | os.PathLike):
        data = read_baskets(data)
    if isinstance(data, BasketFiles):
        from apriori_spark.inputs.formats.files import open_files

        options = replace(data.options, **_given(options))
        return _table_source(*open_files(data.paths, options, engine), options, engine)
    given = _given(options)
    if given in ({}, {"layout": "onehot"}) and _is_onehot_matrix(data, bool(given)):
        return matrix_source(data, engine)
    if given not in ({}, {"layout": "baskets"}) or _is_frame(data):
        return _table_source(_frame_table(data, options, engine), [], options, engine)
    return iterable_source(_iterable(data), engine)


def _given(options: InputOptions) -> dict[str, Any]:
    values = {option.name: getattr(options, option.name) for option in fields(options)}
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _table_source(table: Table, files: list[File], options: InputOptions, engine: Engine) -> Source:
    from apriori_spark.inputs.deciding.build import choose_layout

    layout = choose_layout(table, options)
    reading = f"{layout.reading} ({table.form})" if table.form else layout.reading
    return Source(reading, layout.item_type, partial(layout.baskets, table, engine), files)


def _is_from(data: Any, library: str, name: str) -> bool:
    return any(
        kind.__name__ == name and kind.__module__.split(".")[0] == library for kind in type(data).__mro__
    )


def _is_onehot_matrix(data: Any, asked: bool) -> bool:
    if type(data).__module__.startswith("scipy.sparse"):
        return True
    if not (isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"):
        return False
    return asked or data.dtype == bool or (data.shape[1] > 2 and bool(np.isin(data, (0, 1)).all()))


def _is_frame(data: Any) -> bool:
    if _is_from(data, "pandas", "Series"):  # whose index may hold the baskets' ids
        return any(name is not None for name in data.index.names) and data.dtype == object
    return (
        hasattr(data, "__arrow_c_stream__")
        or hasattr(data, "__arrow_c_array__")
        or hasattr(type(data), "columns")
        or is_spark_frame(data)
    )


def _frame_table(data: Any, options: InputOptions, engine: Engine) -> Table:
    from apriori_spark.inputs.formats.frames import arrow_table, pandas_table, spark_table

    if is_spark_frame(data):
        return spark_table(data, options, engine)
    if _is_from(data, "pandas", "Series"):
        data = data.to_frame("items" if data.name is None else data.name)
    if _is_from(data, "pandas", "DataFrame"):
        return pandas_table(data, engine)
    if _is_from(data, "polars", "LazyFrame"):
        data = data.collect()
    elif _is_from(data, "polars", "Series"):
        data = data.to_arrow()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({"items": data})
    elif not _is_frame(data):
        columns = zip_longest(*map(listed_basket, _iterable(data)))
        data = pa.table({str(number): object_column(list(cells)) for number, cells in enumerate(columns)})
    elif not (hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")):
        raise InputError(f"Can't mine a {type(data).__name__}. Convert it to a Spark, pandas or Arrow table.")
    return arrow_table(data, engine)


def _iterable(data: Any) -> Iterable[Any]:
    if isinstance(data, Mapping):
        raise InputError(
            "A mapping can be read in two ways. If its values are the baskets, give data.values(). "
            "If they are columns, give pandas.DataFrame(data)."
        )
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            f"Can't mine a {type(data).__name__}. {SHAPE} A DataFrame or read_baskets(path) works too."
        )
    return data
