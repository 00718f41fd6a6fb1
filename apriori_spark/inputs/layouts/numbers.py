"""Cells as numbers, whether they are typed or text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from apriori_spark.inputs import vocabulary
from apriori_spark.inputs.arrays import flags, plain, trimmed
from apriori_spark.inputs.table import Rows, shown


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def numbers(cells: pa.Array) -> np.ndarray:
    """The cells as floats, with NaN for any that is no number. A comma is a decimal point."""
    cells = plain(cells)
    if not is_number(cells.type):
        text = trimmed(cells.cast(pa.string()))
        numeric = pc.match_substring_regex(text, f"^(?:{vocabulary.NUMBER.pattern})$")
        cells = pc.replace_substring(pc.if_else(numeric, text, None), ",", ".")
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def is_among(cells: pa.Array, words: frozenset[str]) -> np.ndarray:
    """Which cells are one of the words, in any letter case. A blank is the word ""."""
    text = pc.utf8_lower(trimmed(plain(cells).cast(pa.string()))).fill_null("")
    return flags(pc.is_in(text, pa.array(words, pa.string())))


def check_cells(rows: Rows, name: str, broken: np.ndarray, expected: str) -> None:
    if broken.any():
        row = int(broken.argmax())
        found = (
            f"has '{shown(rows.batch[name][row].as_py(), 40)}' under {shown(name)}, where {expected} belongs."
        )
        raise rows.error(row, f"{found} Correct it, or leave the column out with --ignore-column.")
