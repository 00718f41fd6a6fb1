"""Copying Python's ints and strings out of lists of lists, at a fifth of what Arrow's converter takes.

The kernel holds the GIL, calls only CPython's stable ABI, and accepts exact built-in types only. So no Python
code runs meanwhile, and borrowed references stay good. Objects are passed by address, as `id` gives it.
"""

import numpy as np
from numba import types
from numpy import ndarray

from apriori_spark.kernels.intrinsics import load
from apriori_spark.kernels.jit import inline, kernel

LIST, TUPLE, ITEM, NONE, TYPE_FIELD = range(5)
OTHER_TYPE, NO_ROOM = -1, -2

_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_tuple_item = types.ExternalFunction("PyTuple_GetItem", types.intp(types.intp, types.intp))
_length = types.ExternalFunction("PyObject_Size", types.intp(types.intp))
_integer = types.ExternalFunction("PyLong_AsLongLongAndOverflow", types.int64(types.intp, types.uintp))
_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.intp(types.intp, types.uintp))
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())


def addresses(item_type: type) -> ndarray:
    """What the kernel needs to know of this process. An object's header ends with its type."""
    type_field = object.__basicsize__ - np.dtype(np.intp).itemsize
    return np.array([id(list), id(tuple), id(item_type), id(None), type_field], np.intp)


@inline
def _type_of(address: int, known: ndarray) -> int:
    return load(address + known[TYPE_FIELD], np.intp)


def _copy_items(
    baskets: int, known: ndarray, is_text: bool, offsets: ndarray, values: ndarray, text: ndarray
) -> int:
    """Fill list `offsets` (int32) from the list at `baskets`. Returns the number of items, or why it gave up.

    values : int64, the numbers; or, from values[0] == 0 on, where each string ends in `text` (uint8).
    None and empty strings are no items.
    """
    answer, overflow = np.zeros(1, np.intp), np.zeros(1, np.int32)
    size, used = 0, 0
    for row in range(len(offsets) - 1):
        basket = _list_item(baskets, row)
        is_list = _type_of(basket, known) == known[LIST]
        if not is_list and _type_of(basket, known) != known[TUPLE]:
            return OTHER_TYPE
        length = _length(basket)
        if size + length >= len(values):
            return NO_ROOM
        for position in range(length):
            item = _list_item(basket, position) if is_list else _tuple_item(basket, position)
            if _type_of(item, known) != known[ITEM]:
                if item == known[NONE]:
                    continue
                return OTHER_TYPE
            if is_text:
                data = _utf8(item, answer.ctypes.data)
                if data == 0:
                    _clear_error()
                    return OTHER_TYPE
                count = answer[0]
                if used + count > len(text):
                    return NO_ROOM
                for byte in range(count):
                    text[np.uint64(used + byte)] = load(data + byte, np.uint8)
                used += count
                size += count > 0
                values[np.uint64(size)] = used
            else:
                values[np.uint64(size)] = _integer(item, overflow.ctypes.data)
                size += 1
                if overflow[0]:
                    return OTHER_TYPE
        offsets[row + 1] = size
    return size


copy_items = kernel(_copy_items, nogil=False)
