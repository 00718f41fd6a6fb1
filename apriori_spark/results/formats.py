"""Writing Arrow batches as Parquet, CSV or JSON Lines. Text is put together a column at a time."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet would run such a cell as a formula, unless it is a plain number.
FORMULA, NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^[+-]?\d+(\.\d+)?$"


def write_part(path: Path, batches: Iterable[pa.RecordBatch], format: str) -> None:
    """Write one file from at least one batch."""
    batches = iter(batches)
    first = next(batches)
    if format == "parquet":
        _write_parquet(path, first.schema, chain([first], batches))
        return
    with open(path, "wb") as file:
        if format == "csv":
            file.write(_bytes(_csv_lines([pa.array([name]) for name in first.schema.names])))
        for batch in chain([first], batches):
            file.write(_bytes(_csv_lines(batch.columns) if format == "csv" else _json_lines(batch)))


def _write_parquet(path: Path, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    # No reader can skip rows by the statistics of a list.
    plain = [field.name for field in schema if not pa.types.is_nested(field.type)]
    with pq.ParquetWriter(path, schema, write_statistics=plain) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _csv_lines(columns: list[pa.Array]) -> pa.Array:
    cells = [_csv_cells(column).fill_null("") for column in columns]
    return _glue(pc.binary_join_element_wise(*cells, ","), "\n")


def _csv_cells(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _number_text(column)
    if pa.types.is_nested(column.type):
        return _glue('"', pc.replace_substring(_json_cells(column), '"', '""'), '"')
    text = _text(column)
    risky = pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER))
    text = pc.if_else(risky, _glue("'", text), text)
    quoted = _glue('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, '[",\r\n]'), quoted, text)


def _json_lines(batch: pa.RecordBatch) -> pa.Array:
    pieces: list[Any] = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        pieces += [("," if pieces else "{") + json.dumps(name, ensure_ascii=False) + ":", _json_cells(column)]
    return _glue(*pieces, "}\n")


def _json_cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_list(kind):
        values = column.values.dictionary_encode(null_encoding="encode")
        lists = pa.ListArray.from_arrays(column.offsets, _json_cells(values.dictionary).take(values.indices))
        cells = _glue("[", pc.binary_join(lists, ","), "]")
    elif pa.types.is_floating(kind):
        cells = pc.if_else(pc.is_finite(column), _number_text(column), "null")
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        cells = column.cast(pa.string())
    else:
        cells = pc.replace_substring(pc.replace_substring(_text(column), "\\", "\\\\"), '"', '\\"')
        if pc.any(pc.match_substring_regex(cells, r"[\x00-\x1f]")).as_py():
            for code in range(32):
                cells = pc.replace_substring(cells, chr(code), f"\\u{code:04x}")
        cells = _glue('"', cells, '"')
    return cells.fill_null("null")


def _number_text(column: pa.Array) -> pa.Array:
    """The shortest digits that read back exactly. Whole floats keep a point, so readers see floats."""
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    values = column.dictionary_encode()  # measures repeat, and printing a float is slow
    text = values.dictionary.cast(pa.string())
    return pc.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0").take(values.indices)


def _text(column: pa.Array) -> pa.Array:
    """Dates and times in ISO form, and bytes in hexadecimal."""
    kind = column.type
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.array([None if value is None else value.hex() for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _glue(*pieces: Any) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _bytes(lines: pa.Array) -> memoryview:
    if len(lines) == 0:
        return memoryview(b"")
    _, offsets, data = lines.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[lines.offset, lines.offset + len(lines)]]
    return memoryview(data)[start:end]
