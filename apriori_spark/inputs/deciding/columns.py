"""The columns that the options name, and the parts that the others play."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from apriori_spark.errors import InputError
from apriori_spark.inputs import vocabulary
from apriori_spark.inputs.column import ENOUGH_ROWS, Column
from apriori_spark.inputs.formats.cells import SPACE
from apriori_spark.inputs.formats.separator import common_mark, given_separator
from apriori_spark.inputs.layouts.baskets import BRACKETS
from apriori_spark.inputs.table import Table, listed, shown
from apriori_spark.settings import InputOptions


@dataclass(frozen=True)
class Evidence:
    """A table, seen through the options."""

    table: Table
    options: InputOptions

    @cached_property
    def keys(self) -> list[Column]:
        return list(dict.fromkeys(self._find(name, "--basket-column") for name in self.options.basket_column))

    @cached_property
    def item(self) -> Column | None:
        if self.options.item_column is None:
            return None
        if (item := self._find(self.options.item_column, "--item-column")) in self.keys + self.ignored:
            raise InputError(f"{shown(item.name)} can't be the --item-column and also a key or ignored.")
        return item

    @cached_property
    def ignored(self) -> list[Column]:
        return [self._find(name, "--ignore-column") for name in self.options.ignore_column]

    @cached_property
    def free(self) -> list[Column]:
        """The columns that no option names."""
        named = {*self.keys, self.item, *self.ignored}
        return [column for column in self.table.columns if column not in named]

    @cached_property
    def ids(self) -> list[Column]:
        """The columns that name a row, and so hold no items."""
        return self.keys or [column for column in self.free if self._is_id(column)]

    @cached_property
    def data(self) -> list[Column]:
        """The free columns that are not ids."""
        data = [column for column in self.free if not self._is_id(column)]
        # An empty column with no name is what a spreadsheet leaves beside a table.
        return [column for column in data if column.label != "" or column.counts]

    @cached_property
    def slots(self) -> list[Column]:
        """The data columns whose names count up, as in item1, item2, item3."""
        stem, positions = vocabulary.series([str(column.label) for column in self.data])
        if self.table.named and (vocabulary.is_slot(stem) or len(positions) == len(self.data)):
            return [self.data[position] for position in positions if vocabulary.is_slot(stem)]
        return []

    @property
    def height(self) -> int:
        return max((len(column.values) for column in self.table.columns), default=0)

    def with_role(self, *roles: str) -> list[Column]:
        return [column for column in self.free if column.role in roles]

    def within(self, column: Column) -> str | None:
        """What parts the items in the column's cells, if they hold several."""
        if column.is_array or column.numeric or column.dated or not column.known:
            return None
        if column.bracketed:
            return BRACKETS
        if self.table.lines is None and self.options.separator is not None:
            return given_separator(self.options.separator)
        alone = len(self.table.columns) == 1
        expected = column.role == "items" or (alone and column.role != "item")
        if (mark := common_mark(column.known)) and (expected or _parts_move(column, mark)):
            return mark
        return SPACE if (expected or column is self.item) and _parts_move(column, SPACE) else None

    def undecided(self, problem: str, choices: dict[str, str]) -> InputError:
        """An error that shows the columns, and the options that choose each reading."""
        columns = self.table.columns
        examples = [
            f"  {shown(c.name, 40)}: {shown(', '.join(c.known[:3]), 70) or c.type or ''}"
            for c in columns[:12]
        ]
        more = [f"  and {len(columns) - 12:,} more"] if len(columns) > 12 else []
        cures = [f"  {options}\n      {meaning}" for options, meaning in choices.items()]
        lines = [
            f"In {shown(self.table.place, 500)}, {problem}. The columns are:",
            *examples,
            *more,
            "Choose one:",
            *cures,
        ]
        return InputError("\n".join(lines))

    def _find(self, name: Any, flag: str) -> Column:
        columns = self.table.columns
        for spelling in (str, vocabulary.folded, vocabulary.squeezed):
            if len(found := [column for column in columns if spelling(column.name) == spelling(name)]) == 1:
                return found[0]
        near = get_close_matches(str(name), [column.name for column in columns], n=1)
        hint = "".join(f" Did you mean {shown(close)}?" for close in near)
        numbered = "" if self.table.named else " With no header, columns go by their number."
        raise InputError(
            f"{flag} {shown(name)}: {shown(self.table.place, 500)} has no such column. "
            f"Its columns are {listed(columns, 30)}.{hint}{numbered}"
        )

    def _is_id(self, column: Column) -> bool:
        if column.index:
            return True
        if column.is_array or not column.counts:
            return False
        if not self.table.named:
            return column is self.table.columns[0] and self._numbers_lines(column)
        if column.role in vocabulary.ID_ROLES:
            plain_word = not vocabulary.says_id(str(column.label))
            return not (
                plain_word
                and column.repeats
                and (column.flags or (not column.codes and len(column.known) <= 5))
            )
        return (
            column is self.table.columns[0]
            and column.unique
            and self.height > 2
            and column.all_match(vocabulary.BASKET_ID)
        )

    def _numbers_lines(self, first: Column) -> bool:
        """Whether the first cells of lines without a header are ids, and not items like the rest."""
        others = [column for column in self.table.columns[1:100] if column.known]
        if not (first.unique and others and self.height > 2):
            return False
        if first.all_match(vocabulary.BASKET_ID):
            return not any(column.all_match(vocabulary.BASKET_ID) for column in others)
        if not first.numeric:
            return False
        words = Counter(
            bool(vocabulary.NUMBER.fullmatch(value)) for column in others for value in column.known
        )
        if words[False] > 4 * words[True]:
            return True
        spaced = self.table.lines is not None and self.table.lines.spaced
        counted = first.rising and int(first.values[-1]) - int(first.values[0]) == self.height - 1
        return counted and not spaced and self.height >= ENOUGH_ROWS and not others[0].rising


def _parts_move(column: Column, mark: str) -> bool:
    """Whether the cells' parts recur in other cells as items do, and the words of names don't."""
    rows = [[part.strip() for part in value.split(mark)] for value in column.known]
    counts = Counter(part for row in rows for part in set(row))
    first = {row[0] for row in rows}
    moves = any(part in first for row in rows for part in row[1:])
    return moves and 4 * sum(count for count in counts.values() if count > 1) >= 3 * counts.total()
