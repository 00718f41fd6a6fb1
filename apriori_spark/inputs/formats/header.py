"""Whether delimited text has a header, and what stands above it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, repeat, zip_longest
from math import prod

from apriori_spark.errors import InputError
from apriori_spark.inputs import vocabulary
from apriori_spark.inputs.column import ENOUGH_ROWS, Column, interchangeable, left_packed, repeat_share
from apriori_spark.inputs.table import shown
from apriori_spark.inputs.vocabulary import CODE, DATE, FLAGS, ID_ROLES, NUMBER, NUMBERED
from apriori_spark.settings import InputOptions

Row = list[str]
TITLE_ROWS = 15
TELLING_CELLS = 100  # of a very long row
_BLANK_LINES = re.compile(rb"\n(?:[,;|\t ]*\n)+")


def find_header(rows: list[Row], options: InputOptions, spaced: bool, path: str) -> int | None:
    """The position of the header among the rows, if they have one. Only titles may stand above it."""
    if options.header is False or not rows:
        return None
    if (asked := _row_with_names(rows, options)) is not None:
        return asked
    top = _fresh_rows(rows)
    named = next((at for at in reversed(range(top)) if _is_named(rows[at], rows[at + 1 :], spaced)), None)
    if named is not None and extent(rows[named]) > 1:
        return named
    # One word, such as "Transactions", is a title if a header follows it.
    width = _usual_width(rows)
    wide = [at for at in range(top) if extent(rows[at]) >= width and (named is None or at > named)]
    candidates = [_Candidate(rows, at, spaced, path) for at in wide]
    if typed := [candidate.position for candidate in candidates if candidate.differs_in_kind()]:
        return typed[0]
    if options.header or options.layout in ("onehot", "table") or options.bins:
        position = wide[0] if wide and width > 1 else named or 0
        if not options.header and (top == 0 or _are_values(rows[position], options.layout)):
            raise _undecided(rows[position], path, "it looks like the rows below it")
        return position
    if candidates and candidates[0].differs_in_words(options.layout):
        return wide[0]
    return 0 if not spaced and _repeats_names(rows[0], rows[1:]) else named


def title_height(rows: list[Row], data: bytes, spaced: bool) -> int:
    """How many rows are a title over baskets: phrases that never recur, set off by the only blank line."""
    title, *blocks = _BLANK_LINES.split(data[: 1 << 14].strip(b"\n"))
    height = title.count(b"\n") + 1
    if len(blocks) != 1 or height > _fresh_rows(rows):
        return 0
    if len(rows) < ENOUGH_ROWS and (spaced or len(rows) < 3 * height or rows[0][0].count(" ") < 2):
        return 0  # among few rows, any name may occur just once
    counts = Counter(filter(None, chain.from_iterable(rows[height:])))
    if not spaced and ENOUGH_ROWS * (list(counts.values()).count(1) + 1) <= len(rows):
        return height  # hardly a basket has a new item, and these rows have nothing else
    phrases = (
        extent(row) > 1 and row[0].isalpha() if spaced else extent(row) == 1 and " " in row[0]
        for row in rows[:height]
    )
    return height if all(phrases) else 0


def lacks_corner(rows: list[Row]) -> bool:
    """Whether the first row names every column but the row numbers, as R writes a table."""
    if len(rows) < 4 or any(map(NUMBER.fullmatch, rows[0])) or vocabulary.role(rows[0][0]) in ID_ROLES:
        return False
    width = len(rows[0]) + 1
    numbered = all(len(row) == width and row[0] == str(at) for at, row in enumerate(rows[1:], 1))
    return numbered and width > 2 and not vocabulary.heads_line(rows[0][-1])


def extent(row: Row) -> int:
    """The length of a row without the blanks at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return end


def text_columns(names: Sequence[str], labels: Sequence[str], rows: list[Row]) -> list[Column]:
    cells = chain(zip_longest(*(row[: len(names)] for row in rows), fillvalue=""), repeat([""] * len(rows)))
    return [Column(*column[:2], list(column[2])) for column in zip(names, labels, cells, strict=False)]


def is_rectangular(rows: list[Row], width: int) -> bool:
    """Whether the rows have this many cells, but for strays."""
    return sum(not extent(row) <= width <= len(row) for row in rows) <= _strays(rows)


def _repeats_names(row: Row, body: list[Row]) -> bool:
    """Whether each cell is blank or its own column's name, with gaps that padding would not leave."""
    own = all(cell in ("", name) for other in body for cell, name in zip_longest(other, row, fillvalue=""))
    return own and any(
        after and not before for other in body for before, after in pairwise(other[:TELLING_CELLS])
    )


def _strays(rows: list[Row]) -> int:
    return (len(rows) + 6) // 10


def _usual_width(rows: list[Row]) -> int:
    return sorted(map(extent, rows))[-1 - _strays(rows)]


def _row_with_names(rows: list[Row], options: InputOptions) -> int | None:
    asked = [*options.basket_column, *options.ignore_column, options.item_column]
    wanted = {vocabulary.squeezed(name) for name in asked if name is not None and not str(name).isdecimal()}
    holds = (wanted and wanted <= set(map(vocabulary.squeezed, row)) for row in rows[:TITLE_ROWS])
    found = [at for at, held in enumerate(holds) if held]
    return max(found, key=lambda at: extent(rows[at]), default=None)


def _fresh_rows(rows: list[Row]) -> int:
    """How many rows at the top consist mostly of words that occur nowhere else."""
    counts = Counter(chain.from_iterable(rows))
    for position, row in enumerate(rows[:TITLE_ROWS]):
        words = [cell for cell in row[:TELLING_CELLS] if cell and not NUMBER.fullmatch(cell)]
        if not words:  # numbers may be a header, but not a title
            return position + 1
        # Files that were joined end to end repeat their header, but not often.
        copies = rows.count(row) if extent(row) > 1 and row not in rows[position + 1 : position + 6] else 1
        allowed = copies if ENOUGH_ROWS * copies <= len(rows) else 1
        if 3 * sum(counts[word] > allowed * row.count(word) for word in words) > len(words):
            return position
    return min(len(rows), TITLE_ROWS)


def _is_named(row: Row, body: list[Row], spaced: bool) -> bool:
    """Whether the cells are words that headers use, such as `TID,items` or `item1,item2`."""
    names = [cell for cell in row if cell]
    roles = [role for role in map(vocabulary.role, names[:TELLING_CELLS]) if role]
    if len(roles) == len(names) and vocabulary.heads_line(names[-1]):
        return True
    if body and (len(row) < _usual_width(body) or (spaced and not is_rectangular(body, len(row)))):
        return False
    stem, positions = vocabulary.series(row)
    below = (NUMBERED.fullmatch(cell) for other in body[:ENOUGH_ROWS] if other != row for cell in other)
    if stem and (body or roles) and not any(match and match[1].lower() == stem for match in below):
        return 2 * len(positions) >= len(names) and (len(positions) > 2 or vocabulary.is_slot(stem))
    return len(roles) > 1 and 2 * len(roles) >= len(names)


class _Candidate:
    """A row of unfamiliar words or of numbers, against the columns below it."""

    def __init__(self, rows: list[Row], position: int, spaced: bool, path: str) -> None:
        self.position, self.spaced, self.path = position, spaced, path
        self.row = row = rows[position]
        self.body = [other for other in rows[position + 1 :] if other != row]
        self.rectangular = bool(self.body) and is_rectangular(self.body, extent(row))
        telling = row[:TELLING_CELLS]
        self.columns = [column for column in text_columns(telling, telling, self.body) if column.counts]

    def differs_in_kind(self) -> bool:
        """Whether it has words over numbers, dates, flags or lists, or numbers over words."""
        if not self.columns or (self.spaced and not self.rectangular):
            return False
        filled = [c for c in self.columns if self.rectangular or 2 * c.counts.total() > len(self.body) > 1]
        if any(map(_is_unlike, filled)):
            return True
        flagged = all(column.flags for column in self.columns) and any(c.known for c in self.columns)
        # A table marks presence in one way, so x beside y are items.
        flagged &= not {"x", "y"} <= {value.lower() for column in self.columns for value in column.known}
        if (
            flagged
            and self.rectangular
            and extent(self.row) > 1
            and any(c.name.lower() not in FLAGS for c in self.columns)
        ):
            return True
        stem, positions = vocabulary.series(self.row)
        return (
            not stem
            and len(positions) >= max(2, extent(self.row) - (not self.row[0]))
            and self._numbers_columns()
        )

    def differs_in_words(self, layout: str | None) -> bool:
        """Whether its words are unlikely to be values, given that no other row has them."""
        columns = self.columns
        if self.spaced or not self.rectangular or len(columns) < 2 or all(c.numeric for c in columns):
            return False
        # The chance that a row of data has only values that are new to their columns (Good-Turing).
        chance = prod((list(c.counts.values()).count(1) + 0.5) / (c.counts.total() + 1) for c in columns)
        if layout == "long" or any(c.codes and c.name and not CODE.fullmatch(c.name) for c in columns):
            return chance < 0.5 or (len(columns) == 2 and len(self.body) > 2)
        if all(len(column.counts) == 1 for column in columns) or (layout and len(self.body) < ENOUGH_ROWS):
            return False
        if interchangeable(columns) and repeat_share(columns) < 0.1:
            if len(self.body) >= ENOUGH_ROWS and chance < 0.001:
                raise _undecided(self.row, self.path, "none of its cells occurs in the baskets below it")
            return False
        if (
            0.05 < chance < 0.25
            and len(self.body) > 2
            and left_packed(columns)
            and columns[-1].counts.total() == len(self.body)
        ):
            raise _undecided(self.row, self.path, "there are few rows to compare it with")
        return chance <= 0.05

    def _numbers_columns(self) -> bool:
        """Whether 0, 1, 2, ... is the header that pandas writes, and not a basket of numbers."""
        values = [value for column in self.columns if column.name for value in column.counts]
        if 5 * sum(bool(NUMBER.fullmatch(value)) for value in values) < len(values):
            return True
        if len(self.row) < 3 or not self.rectangular or self.spaced:
            return False
        if not self.row[0] or any(value.endswith(".0") for value in values):
            return True
        if self.row[0] == "0" and any(not other[-1] for other in self.body):
            raise _undecided(self.row, self.path, "it may number the columns or the items")
        return False


def _undecided(row: Row, path: str, why: str) -> InputError:
    return InputError(
        f"Can't tell whether this row of {shown(path)} is a header, since {why}:\n"
        f"  {shown(','.join(row))}\nGive --header or --no-header."
    )


def _are_values(row: Row, layout: str | None) -> bool:
    """Whether a row that the layout would take for its header has only numbers that name nothing."""
    if vocabulary.series(row)[1] == list(range(len(row))):
        return False
    return all(cell.lower() in FLAGS or (layout != "onehot" and NUMBER.fullmatch(cell)) for cell in row)


def _is_unlike(column: Column) -> bool:
    name = column.name
    if not name:
        return column.rising
    numbers = all(map(NUMBER.fullmatch, name.split(",")))
    if numbers or DATE.fullmatch(name) or name.lower() in FLAGS or not column.known:
        return False
    words = column.flags and column.repeats and max(map(len, column.known)) > 1
    return (
        column.numeric or column.dated or words or (column.bracketed and not vocabulary.LIST.fullmatch(name))
    )
