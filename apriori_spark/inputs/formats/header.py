"""Whether delimited text has a header, and what stands above it."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest
from math import prod

from apriori_spark.errors import InputError
from apriori_spark.inputs import vocabulary
from apriori_spark.inputs.column import ENOUGH_ROWS, Column, interchangeable, repeats_within
from apriori_spark.inputs.table import shown
from apriori_spark.settings import InputOptions

Row = list[str]
TITLE_ROWS = 15


def find_header(rows: list[Row], options: InputOptions, spaced: bool, path: str) -> int | None:
    """The position of the header among the rows, if they have one."""
    if options.header is False or not rows:
        return None
    counts = Counter(chain.from_iterable(row for row in rows if row != rows[0]))
    counts.update(rows[0])
    top = _fresh_rows(rows, counts)
    asked = [*options.basket_column, *options.ignore_column, options.item_column]
    wanted = {vocabulary.folded(name) for name in asked if name is not None and not str(name).isdecimal()}
    for position, row in enumerate(rows[:TITLE_ROWS]):
        if wanted and wanted <= set(map(vocabulary.folded, row)):
            return position
    for position in reversed(range(top)):
        if _is_named(rows[position], rows[position + 1 :], spaced):
            return position
    width = _usual_width(rows)
    widest = next((place for place in range(top) if extent(rows[place]) >= width), None)
    if options.header or options.layout in ("onehot", "table") or options.bins:
        return widest or 0
    for position in sorted({0, widest or 0}):
        if _stands_out(rows[position], rows[position + 1 :], position == widest, spaced, options, path):
            return position
    return None


def extent(row: Row) -> int:
    """The length of a row without the blanks at its end."""
    return next((len(row) - blanks for blanks, cell in enumerate(reversed(row)) if cell), 0)


def text_columns(names: Sequence[str], labels: Sequence[str], rows: list[Row]) -> list[Column]:
    cells = chain(
        zip_longest(*(row[: len(names)] for row in rows), fillvalue=""), [[""] * len(rows)] * len(names)
    )
    return [
        Column(name, label, list(values)) for name, label, values in zip(names, labels, cells, strict=False)
    ]


def is_rectangular(rows: list[Row], width: int) -> bool:
    """Whether the rows have this many cells, but for a stray one."""
    return sum(not extent(row) <= width <= len(row) for row in rows) <= (len(rows) + 6) // 10


def _usual_width(rows: list[Row]) -> int:
    return sorted(map(extent, rows))[-1 - (len(rows) + 6) // 10] if len(rows) > 1 else extent(rows[0])


def _fresh_rows(rows: list[Row], counts: Counter[str]) -> int:
    """How many rows at the top consist mostly of words that occur nowhere else."""
    for position, row in enumerate(rows[:TITLE_ROWS]):
        words = [cell for cell in row if cell and not vocabulary.NUMBER.fullmatch(cell)]
        if 3 * sum(counts[word] > row.count(word) for word in words[:100]) > len(words[:100]):
            return position
        if not words:  # numbers may be a header, but not a title
            return position + 1
    return min(len(rows), TITLE_ROWS)


def _is_named(row: Row, body: list[Row], spaced: bool) -> bool:
    """Whether the cells are words that headers use, such as `TID,items` or `item1,item2`."""
    names = [cell for cell in row if cell]
    roles = [role for role in map(vocabulary.role, names[:100]) if role]
    spans = not body or len(row) >= _usual_width(body)
    if len(roles) == len(names) and roles[-1] in ("item", "items"):
        return True  # over rows of any length
    stem, positions = vocabulary.series(row)
    if stem and spans and body:
        like = (vocabulary.NUMBERED.fullmatch(cell) for other in body[:50] for cell in other)
        if not any(match and match[1].lower() == stem for match in like):
            return 2 * len(positions) >= len(names) and (len(positions) > 2 or vocabulary.is_slot(stem))
    if spaced:
        spans = is_rectangular(body, len(row))
    return spans and len(roles) > 1 and 2 * len(roles) >= len(names)


def _stands_out(
    row: Row, body: list[Row], fresh: bool, spaced: bool, options: InputOptions, path: str
) -> bool:
    """Whether the row differs from those below it as a header does."""
    body = [other for other in body if other != row]
    if not body or len(row) < _usual_width(body) or len(row) > 100 * max(map(len, body)):
        return False
    columns = text_columns(row, row, body)
    rectangular = is_rectangular(body, extent(row))
    if not fresh:
        return len(row) > 2 and not spaced and repeats_names(row, body)
    if not rectangular and (spaced or options.layout == "baskets"):
        return False
    if any(map(_is_unlike, columns)) and (rectangular or len(body) > 1):
        return True
    stem, positions = vocabulary.series(row)
    if not stem and len(positions) >= max(2, len(row) - 1):
        return _is_numbering(row, body, columns[positions[0] :], spaced, path)
    if all(column.numeric for column in columns if column.known):
        return (
            rectangular
            and all(c.flags for c in columns)
            and any(c.name not in vocabulary.FLAGS for c in columns)
        )
    if spaced or not rectangular:
        return False
    if options.layout == "long" or any(
        column.codes and not vocabulary.CODE.fullmatch(column.name) for column in columns
    ):
        return _chance(columns) < 0.5 or len(columns) == 2
    if len(columns) == 1 or _chance(columns) > 0.05:
        return False
    if not interchangeable(columns) or repeats_within(columns):
        return options.layout != "baskets" or len(body) >= ENOUGH_ROWS
    if len(body) >= ENOUGH_ROWS and _chance(columns) < 0.001:
        raise _undecided(row, path, "none of its cells occurs in the baskets below it")
    return False


def _is_unlike(column: Column) -> bool:
    """Whether a word stands over numbers, dates, flags or lists."""
    name = column.name
    if not column.known or (not name and column.label is not None and not column.rising):
        return False
    if (
        vocabulary.NUMBER.fullmatch(name)
        or vocabulary.DATE.fullmatch(name)
        or name.lower() in vocabulary.FLAGS - {""}
    ):
        return False
    words = column.flags and (column.repeats or len(column.values) < 3) and max(map(len, column.known)) > 1
    return column.numeric or column.dated or words or (column.bracketed and name[:1] not in "[{(")


def _is_numbering(row: Row, body: list[Row], columns: list[Column], spaced: bool, path: str) -> bool:
    """Whether 0, 1, 2, ... is the header that pandas writes, and not a basket of numbers."""
    if not all(column.numeric for column in columns if column.known):
        return True
    if len(row) < 3 or not is_rectangular(body, len(row)):
        return False
    if all(column.flags for column in columns) or any(
        cell.endswith(".0") for other in body for cell in other
    ):
        return True
    if not spaced and columns[0].name == "0" and any(not other[-1] for other in body):
        raise _undecided(row, path, "it may number the columns or the items")
    return False


def repeats_names(row: Row, body: list[Row]) -> bool:
    """Whether each cell is blank or its own column's name, with gaps that padding would not leave."""
    own = all(cell in ("", name) for other in body for cell, name in zip(other, row, strict=False))
    return own and any(after and not before for other in body for before, after in pairwise(other))


def _chance(columns: list[Column]) -> float:
    """How likely a row of data is to hold only values that its columns have nowhere else (Good-Turing)."""
    return prod((list(c.counts.values()).count(1) + 0.5) / (c.counts.total() + 1) for c in columns)


def _undecided(row: Row, path: str, why: str) -> InputError:
    return InputError(
        f"Can't tell whether this row of {shown(path)} is a header, since {why}:\n  {shown(','.join(row))}\n"
        "Give --header or --no-header."
    )
