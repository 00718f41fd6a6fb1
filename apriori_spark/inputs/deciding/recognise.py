"""The name of the layout that a sample shows."""

from apriori_spark.errors import InputError
from apriori_spark.inputs import vocabulary
from apriori_spark.inputs.column import ENOUGH_ROWS, Column, interchangeable, left_packed, repeats_within
from apriori_spark.inputs.deciding.columns import Evidence
from apriori_spark.inputs.table import listed, option, row_error, shown

AS_TABLE = {"--layout table": "each cell is an item column=value"}
AS_BASKETS = {"--layout baskets": "each row is a basket, and each cell an item"}
AS_ONEHOT = {"--layout onehot": "each column is an item, present where its cell is true or above 0"}


def recognise(seen: Evidence) -> str:
    if seen.options.bins:
        return "table"
    if seen.item:
        return _with_item(seen, seen.item)
    if any(column.is_array for column in seen.free):
        return "baskets"
    return _with_names(seen) if seen.table.named else _without_names(seen)


def long_options(keys: list[Column], item: Column) -> str:
    return f"{option('--basket-column', *keys)} {option('--item-column', item)}"


def _with_item(seen: Evidence, item: Column) -> str:
    if item.is_array or item.bracketed or overflows(seen) or len(seen.table.columns) == 1:
        return "baskets"
    if seen.within(item):
        repeated = any(key.repeats for key in seen.keys or seen.with_role("basket"))
        return "long" if repeated and item.role != "items" else "baskets"
    return "long"


def overflows(seen: Evidence) -> bool:
    """Whether rows run on past the header, as under `TID,items`."""
    lines, columns = seen.table.lines, seen.table.columns
    longer = sum(any(row[len(columns) :]) for row in lines.rows) if lines else 0
    return bool(lines and longer) and (
        columns[-1].role == "items" or 5 * longer > len(lines.rows if lines else ()) > 4 or len(columns) == 1
    )


def _with_names(seen: Evidence) -> str:
    data = seen.data
    if overflows(seen):
        if (
            len(seen.table.columns) == 1
            and data
            and data[0].role == "item"
            and seen.table.lines
            and seen.table.lines.spaced
        ):
            raise _one_per_line(seen)
        return "baskets"
    if data and all(column.flags for column in data) and any(column.counts for column in data):
        if len(data) > 1 or data[0].role not in ("item", "items"):
            return "onehot"
    if len(seen.table.columns) == 1 or not seen.height:
        return "baskets"
    if seen.slots and not seen.table.declared and _fills_slots(seen.slots):
        return "baskets"
    if lists := [column for column in data if seen.within(column)]:
        keyed = any(key.repeats for key in seen.keys or seen.with_role("basket"))
        if not keyed or any(column.bracketed or column.role == "items" for column in lists):
            if len(data) == 1 or any(column.role in ("item", "items") for column in lists):
                return "baskets"
            choice = {option("--item-column", lists[0]): "each row is a basket, listed in that cell"}
            raise seen.undecided(f"{listed(lists[:1])} holds lists beside other columns", choice | AS_TABLE)
    if _is_long(seen):
        return "long"
    if _is_onehot(seen):
        return "onehot"
    if (
        seen.table.declared
        or repeats_within(data)
        or not interchangeable(data)
        or any(c.continuous for c in data)
    ):
        return "table"
    if left_packed(data) and (seen.table.lines or not data[-1].counts.total() == seen.height or seen.ids):
        return "baskets"
    raise seen.undecided("the same values occur in several columns", AS_BASKETS | AS_TABLE)


def _fills_slots(slots: list[Column]) -> bool:
    """Whether numbered columns hold items, and not quantities or the codes of a table."""
    if all(column.amounts for column in slots):
        zeros = sum(column.counts["0"] for column in slots)
        return (
            left_packed(slots)
            and not repeats_within(slots)
            and 5 * zeros <= sum(c.counts.total() for c in slots)
        )
    named = not str(slots[0].label).isdecimal()
    return named or not repeats_within(slots) or slots[-1].counts.total() < len(slots[-1].values)


def _is_long(seen: Evidence) -> bool:
    columns = [*seen.keys, *seen.free]
    items = [column for column in seen.with_role("item", "items") if not column.flags]
    keys = seen.keys or [column for column in seen.ids if column.role != "index" or column.repeats]
    if len(seen.data) == 1 and seen.ids:
        return True
    if len(columns) == 2:
        return _is_pair(seen, *columns)
    if items and (keys or seen.with_role("date")):
        # Without a repeat in the sample, the rows may be shuffled, or each a record of its own.
        described = [column for column in seen.data if not (column.role or column.numeric or column.dated)]
        return (
            any(key.repeats for key in keys or seen.with_role("date"))
            or seen.height > 10 * ENOUGH_ROWS
            or not described
        )
    if all(column.amounts or column.dated for column in seen.data) and any(
        column.absences for column in seen.data
    ):
        return False
    first = columns[0]
    unnamed_key = (
        first.codes
        and first.grouped
        and (4 * len(first.known) > seen.height or len(first.known) > ENOUGH_ROWS)
    )
    return any(key.repeats for key in seen.keys or [key for key in keys if key.role != "owner"]) or (
        unnamed_key and not seen.table.declared
    )


def _is_pair(seen: Evidence, first: Column, second: Column) -> bool:
    """Whether two columns are a key and an item."""
    if "item" in (first.role, second.role):
        return True
    if (
        (first.amounts and second.amounts and first.absences and second.absences and not first.grouped)
        or (interchangeable([first, second])
        and not first.grouped)
    ):
        return False
    if first.codes or first.dated or (first.grouped and len(first.known) > ENOUGH_ROWS):
        return True
    if seen.table.declared or 2 * len(set(zip(first.values, second.values, strict=True))) <= seen.height:
        return False
    choice = {long_options([first], second): f"rows with the same {listed([first])} are one basket"}
    raise seen.undecided("the rows may be baskets or parts of baskets", choice | AS_BASKETS | AS_TABLE)


def _is_onehot(seen: Evidence) -> bool:
    """Whether the columns hold flags and quantities, beside those that label the rows."""
    marks = [column for column in seen.data if column not in row_labels(seen)]
    others = [column for column in marks if not column.amounts]
    if not marks:
        return False
    if not others:
        always = [column for column in marks if not column.absences and not column.flags]
        absent = sum(column.absences for column in marks) / (len(marks) * seen.height)
        if absent >= 0.1 and (not always or seen.height < ENOUGH_ROWS):
            return True
        if absent < 0.4:
            return False
        others = always
    elif all(vocabulary.folded(v) == vocabulary.folded(c.label) for c in others for v in c.known):
        return True
    elif 3 * sum(
        column.flags or (column.amounts and 2 * column.absences > seen.height) for column in marks
    ) < 2 * max(4, len(marks)):
        return False
    if seen.table.declared:
        return False
    odd = next(
        (
            value
            for value in others[0].known
            if value.lower() not in vocabulary.FLAGS and not vocabulary.NUMBER.fullmatch(value)
        ),
        others[0].known[0],
    )
    choice = {f"--layout onehot {option('--ignore-column', *others[:10])}": "each other column is an item"}
    raise seen.undecided(
        f"most columns are one-hot, but {listed(others[:1])} holds '{shown(odd, 40)}'", choice | AS_TABLE
    )


def row_labels(seen: Evidence) -> list[Column]:
    """The data columns of a one-hot table that say which row it is: a name, a date, a running number."""
    labels = []
    for column in seen.data[:3]:
        counted = column.rising and seen.height >= 5
        distinct = column.unique and (
            (seen.height >= ENOUGH_ROWS and column.codes) or (seen.height > 2 and not column.amounts)
        )
        if column.flags or not (column.dated or ((counted or distinct) and not labels and not seen.ids)):
            break
        labels.append(column)
    return labels


def _without_names(seen: Evidence) -> str:
    lines, columns = seen.table.lines, [*seen.keys, *seen.free]
    if lines is None:
        return "baskets"
    if lines.spaced and seen.options.separator is None and _are_names(lines.rows):
        raise _one_per_line(seen)
    if len(columns) > 1 and (
        cut := next(
            (
                c
                for c in columns[:3]
                if c.known and all(v[:2] in ("['", '["') and v[-1] != "]" for v in c.known[:1])
            ),
            None,
        )
    ):
        raise row_error(
            seen.table.place,
            ",".join(lines.rows[0]),
            f"has a list in column {cut.name} that is not quoted. Quote each list as one cell.",
        )
    if (
        not lines.rectangular
        or len(columns) < 2
        or any(column.counts.total() < 0.9 * seen.height for column in columns[:2])
    ):
        return "baskets"
    first, second = columns[:2]
    if seen.keys:
        return (
            "long"
            if len(seen.free) == 1 and not seen.within(seen.free[0])
            else "baskets"
            if first.unique
            else "long"
        )
    as_long = {long_options([first], second): "rows with the same first cell are one basket"}
    if (
        first.codes
        and not second.codes
        and first.repeats
        and not interchangeable([first, second])
        and seen.height > 4
    ):
        if len(columns) == 2 and first.grouped:
            return "long"
        if len(columns) == 2 or first.grouped:
            raise seen.undecided(
                "there is no header, and the first column may be a key", as_long | AS_BASKETS
            )
    if lines.spaced and not (len(columns) > 3 and all(column.flags for column in columns)):
        return "baskets"
    if (
        seen.height >= ENOUGH_ROWS // 2
        and len(columns) < 6
        and first.codes
        and first.grouped
        and not (second.grouped or second.unique)
    ):
        raise seen.undecided("there is no header, and the first column may be a key", as_long | AS_BASKETS)
    full = all(column.counts.total() > 0.5 * seen.height for column in columns)
    measured = any(c.dated for c in columns) or (
        any(c.continuous for c in seen.data) and not all(c.codes for c in seen.data)
    )
    if (full and seen.height > 4 and (measured or repeats_within(columns))) or (
        len(columns) > 2 and all(c.flags for c in columns)
    ):
        fitting = AS_ONEHOT if all(column.amounts for column in columns) else as_long | AS_TABLE
        choices = {f"--no-header {options}": meaning for options, meaning in (fitting | AS_BASKETS).items()}
        raise seen.undecided("there is no header, and the rows look more like records than baskets", choices)
    return "baskets"


def _are_names(rows: list[list[str]]) -> bool:
    """Whether lines recur whole while their words stay together, as in a list of product names."""
    distinct = {tuple(row) for row in rows}
    words = [word for row in distinct if len(row) > 1 for word in row]
    if (
        len(distinct) < 10
        or len(rows) < 2 * len(distinct)
        or not words
        or any(
            map(vocabulary.CODE.fullmatch, words[:50] if all(map(vocabulary.CODE.fullmatch, words)) else ())
        )
    ):
        return False
    return 3 * len(set(words)) > 2 * len(words)


def _one_per_line(seen: Evidence) -> InputError:
    assert seen.table.lines is not None
    row = max(seen.table.lines.rows[:ENOUGH_ROWS], key=len)
    return row_error(
        seen.table.place,
        " ".join(row),
        "may be one item or a basket of words. Give --separator space for baskets of words. A file with "
        "one item on each line needs a column that says which basket it is in, or else --separator comma.",
    )
