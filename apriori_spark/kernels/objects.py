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
RECENT_WORDS = 1 << 15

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
    baskets: int,
    known: ndarray,
    offsets: ndarray,
    numbers: ndarray,
    codes: ndarray,
    ends: ndarray,
    text: ndarray,
) -> tuple[int, int]:
    """Fill list `offsets` (int32) from the list at `baskets`. None and empty strings are no items.

    Ints go to `numbers` (int64). If that is empty, strings go to `codes` (int32) as the numbers of words, and
    word w is text[ends[w]:ends[w + 1]]. A string object that comes again is seldom copied again.
    Returns the numbers of items and of words, or in place of the first why it gave up.
    """
    answer, overflow = np.zeros(1, np.intp), np.zeros(1, np.int32)
    sources = np.empty(len(codes) + 1, np.intp)  # the object that each word came from
    recent = np.zeros(RECENT_WORDS if len(codes) else 0, np.uint32)
    size = words = sources[0] = 0
    for row in range(len(offsets) - 1):
        basket = _list_item(baskets, row)
        is_list = _type_of(basket, known) == known[LIST]
        if not is_list and _type_of(basket, known) != known[TUPLE]:
            return OTHER_TYPE, 0
        length = _length(basket)
        if size + length >= len(numbers) + len(codes):
            return NO_ROOM, 0
        for position in range(length):
            item = _list_item(basket, position) if is_list else _tuple_item(basket, position)
            if _type_of(item, known) != known[ITEM]:
                if item == known[NONE]:
                    continue
                return OTHER_TYPE, 0
            if len(numbers):
                numbers[np.uint64(size)] = _integer(item, overflow.ctypes.data)
                if overflow[0]:
                    return OTHER_TYPE, 0
            else:
                slot = np.uint64((item * 0x9E3779B1 >> 20) & (RECENT_WORDS - 1))
                if sources[recent[slot]] != item:
                    data = _utf8(item, answer.ctypes.data)
                    if data == 0:
                        _clear_error()
                        return OTHER_TYPE, 0
                    used, count = np.int64(ends[words]), answer[0]
                    if count == 0:
                        continue
                    if used + count > len(text):
                        return NO_ROOM, 0
                    for byte in range(count):
                        text[np.uint64(used + byte)] = load(data + byte, np.uint8)
                    sources[words], recent[slot], ends[words + 1] = item, words, used + count
                    words += 1
                codes[np.uint64(size)] = recent[slot]
            size += 1
        offsets[row + 1] = size
    return size, words


copy_items = kernel(_copy_items, nogil=False)
