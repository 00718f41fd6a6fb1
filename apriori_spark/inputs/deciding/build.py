"""For each layout: which columns play which part."""

from collections.abc import Callable

import pyarrow as pa

from apriori_spark.errors import InputError
from apriori_spark.inputs.arrays import item_type
from apriori_spark.inputs.column import Column
from apriori_spark.inputs.deciding.columns import Evidence
from apriori_spark.inputs.deciding.recognise import (
    AS_ONEHOT,
    AS_TABLE,
    long_options,
    overflows,
    recognise,
    row_labels,
)
from apriori_spark.inputs.formats.separator import NAMES
from apriori_spark.inputs.iterables import object_column
from apriori_spark.inputs.layouts.base import Layout
from apriori_spark.inputs.layouts.baskets import Cell, Line, Wide
from apriori_spark.inputs.layouts.categorical import Categorical
from apriori_spark.inputs.layouts.long import Long
from apriori_spark.inputs.layouts.onehot import OneHot
from apriori_spark.inputs.table import Table, listed, mixed_types, option, shown
from apriori_spark.settings import InputOptions


def choose_layout(table: Table, options: InputOptions) -> Layout:
    seen = Evidence(table, options)
    if not (seen.free or seen.item):
        raise InputError(
            f"No column of {shown(table.place)} is left to hold items. Name fewer in the options."
        )
    name = options.layout or recognise(seen)
    if options.bins and name != "table":
        raise InputError(f"--bins cuts the columns of --layout table, not of --layout {name}.")
    if seen.item and name in ("onehot", "table"):
        raise InputError(
            f"--item-column has no meaning in the {name} layout, where every column gives items."
        )
    builders: dict[str, Callable[[Evidence], Layout]] = {
        "baskets": _baskets,
        "long": _long,
        "onehot": _onehot,
        "table": _table,
    }
    return builders[name](seen)


def _baskets(seen: Evidence) -> Layout:
    table = seen.table
    if not overflows(seen) and (item := seen.item or _list_column(seen)):
        # An array column's frame has no sample, so names alone say which columns are ids.
        ids = seen.ids or [
            column for column in seen.with_role("index", "basket", "owner") if column is not item
        ]
        within = seen.within(item)
        split = f", split at each {NAMES[within]}" if within in NAMES else ""
        what = f"a basket per row, items from {listed([item])}" if table.named else "a basket per line"
        return Cell(
            f"baskets layout: {what}{split}{_with_ids(ids)}",
            _type_of(item),
            _names(ids),
            (item.name,),
            within,
        )
    places = seen.slots or _some(seen)
    others = [column for column in seen.data if column not in places] if seen.slots else []
    note = _with_ids(seen.ids) + (f", without {listed(others)}" if others else "")
    if table.lines is not None:
        outside = [column for column in table.columns if column not in {*places, seen.item}]
        return Line(
            f"baskets layout: a basket per line{note}", pa.string(), _names(seen.ids), _names(outside)
        )
    reading = f"baskets layout: a basket per row, items from {listed(places, 5)}{note}"
    return Wide(reading, _common_type(places), _names(seen.ids), _names(places))


def _list_column(seen: Evidence) -> Column | None:
    """The one column that holds each row's items."""
    lists = [column for column in seen.free if column.is_array]
    if len(lists) > 1:
        choices = {
            option("--item-column", column): f"the items are in {listed([column])}" for column in lists
        }
        raise seen.undecided("several columns hold arrays", choices)
    if lists:
        return lists[0]
    if seen.slots:
        return None
    if not seen.table.named and len(seen.data) > 1:
        lists = [column for column in seen.data[:3] if column.bracketed]
        return lists[0] if len(lists) == 1 else None
    lists = [column for column in seen.data if seen.within(column)]
    return next((column for column in lists if column.role in ("item", "items")), lists[0] if lists else None)


def _common_type(columns: list[Column]) -> pa.DataType:
    kinds = list(dict.fromkeys(_type_of(column) for column in columns if column.counts)) or [pa.string()]
    if len(kinds) == 1:
        return kinds[0]
    if odd := [kind for kind in kinds if not (pa.types.is_integer(kind) or pa.types.is_floating(kind))]:
        raise mixed_types(str(odd[0]), str(next(kind for kind in kinds if kind != odd[0])))
    return pa.float64() if any("." in value for column in columns for value in column.known) else pa.int64()


def _long(seen: Evidence) -> Layout:
    keys = [seen.keys] if seen.keys else _possible_keys(seen)
    items = [seen.item] if seen.item else _possible_items(seen, keys)
    if not keys and len(items) == 1:
        keys = [[column] for column in seen.free if column is not items[0]]
    choices = {
        long_options(key, item): f"baskets by {listed(key)}, items from {listed([item])}"
        for key in keys[:4]
        for item in items[:3]
        if item not in key
    }
    if not choices:
        anything = {"--basket-column KEY --item-column ITEM": "rows with the same key are one basket"}
        raise seen.undecided("the long layout needs a key column and an item column", anything)
    if len(choices) > 1:
        unclear = " and ".join(part for part, found in (("key", keys), ("item", items)) if len(found) > 1)
        raise seen.undecided(
            f"several columns could be the {unclear}",
            choices | ({} if seen.options.layout or seen.item else AS_TABLE),
        )
    key, item = next((key, item) for key in keys for item in items if item not in key)
    within = seen.within(item) if item.bracketed or item.role == "items" else None
    return Long(
        f"long layout: {next(iter(choices.values()))}", _type_of(item), _names(key), (item.name,), within
    )


def _possible_keys(seen: Evidence) -> list[list[Column]]:
    """The sets of columns that may say which basket a row is in. Only a clear one comes alone."""
    baskets, owners, places, dates = map(seen.with_role, ("basket", "owner", "place", "date"))
    dates = dates or [column for column in seen.free if column.dated]
    ids = [column for column in seen.with_role("index") if column.repeats]
    if len(seen.free) == 2 - bool(seen.item) and not (baskets or owners or ids):
        return [
            [
                next(
                    column
                    for column in [*seen.free, seen.free[0]]
                    if column.role != "item"
                    or len(seen.free) == 1
                    or all(c.role == "item" for c in seen.free)
                )
            ]
        ]
    keys = [[column] for column in baskets or ids]
    if keys:
        # Receipt numbers may start again in each store or on each day.
        key = keys[0][0]
        keys += [[key, other] for other in places + dates[:1] if other.role == "place" or _varies(other, key)]
    else:
        keys += [[owner, date] for owner in owners for date in dates[:1]]
    keys += [[column] for column in owners]
    unnamed = [column for column in seen.free if not column.role and column.codes and column.grouped]
    return keys or [[column] for column in [*unnamed, *dates, *seen.ids]]


def _varies(column: Column, key: Column) -> bool:
    return len(set(zip(key.values, column.values, strict=True))) > len(set(key.values))


def _possible_items(seen: Evidence, keys: list[list[Column]]) -> list[Column]:
    rest = [column for column in seen.free if not any(column in key for key in keys)]
    named = [column for column in rest if column.is_array or column.role in ("item", "items")]
    unnamed = [column for column in rest if column not in seen.ids and not column.dated]
    return named or sorted(unnamed, key=lambda column: column.numeric) or rest


def _onehot(seen: Evidence) -> Layout:
    ids = row_labels(seen)
    columns = [column for column in _some(seen) if column not in ids] or _some(seen)
    labels = [column.label if column.label != "" else column.name for column in columns]
    if len(set(map(type, labels))) > 1:
        labels = list(map(str, labels))
    items, ids = object_column(labels), seen.ids + [column for column in ids if column not in columns]
    reading = (
        f"onehot layout: {len(columns):,} item {'column' if len(columns) == 1 else 'columns'}{_with_ids(ids)}"
    )
    return OneHot(reading, items.type, _names(ids), _names(columns), items)


def _table(seen: Evidence) -> Layout:
    columns, bins = _some(seen), seen.options.bins
    if nested := [
        column for column in columns if column.type is not None and pa.types.is_nested(column.type)
    ]:
        raise InputError(
            f"A table's cells hold one value each. Leave out the rest with {option('--ignore-column', *nested)}."
        )
    if not bins and (many := [column for column in columns if column.continuous]):
        choices = {
            "--bins N": "cut each numeric column into N ranges with equally many rows",
            option("--ignore-column", *many[:10]): "leave the numbers out",
        }
        if not seen.options.layout:
            choices["--basket-column KEY --item-column ITEM"] = "rows with the same key are one basket"
            choices |= AS_ONEHOT if all(column.amounts for column in columns) else {}
        raise seen.undecided(
            f"{listed(many, 5)} {'holds' if len(many) == 1 else 'hold'} too many numbers for each to be an item",
            choices,
        )
    numeric = [column for column in columns if bins and column.numeric]
    cut = f", {listed(numeric, 5)} in up to {bins} bins" if numeric else ""
    reading = f"table layout: items column=value from {len(columns):,} columns{cut}{_with_ids(seen.ids)}"
    return Categorical(reading, pa.string(), _names(seen.ids), _names(columns), _names(numeric), bins)


def _some(seen: Evidence) -> list[Column]:
    if not (seen.data or seen.item):
        raise seen.undecided(
            "every column looks like an id", {"--item-column ITEM": "the items are in that column"}
        )
    return seen.data


def _type_of(column: Column) -> pa.DataType:
    kind = pa.string() if column.type is None else item_type(column.type)
    if pa.types.is_nested(kind):
        raise InputError(
            f"The items in {shown(column.name)} are of type {shown(kind)}. Items are single values: "
            "select the field that names the item, or flatten the column."
        )
    return kind


def _names(columns: list[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def _with_ids(ids: list[Column]) -> str:
    names = ", ".join(f"column {c.name}" if c.name.isdecimal() else shown(c.name, 40) for c in ids)
    return f", ids from {names}" if ids else ""
