"""Python lists take a quick way when their items are plain. It must agree with Python itself."""

import gc
import sys

import pytest

from apriori_spark import InputError, mine
from tests.oracle import as_dict, frequent


@pytest.mark.parametrize(
    "items",
    [
        [0, -1, 2**31, 2**63 - 1, -(2**63)],
        ["a", "é", "牛乳", "🥛", "a\0b", "x" * 9_000_000],
    ],
)
def test_extreme_items_survive(items):
    baskets = [items, tuple(items[1:]), []]
    assert as_dict(mine(baskets, min_count=1)) == frequent(baskets)


def test_many_strings_keep_their_identity_whether_or_not_they_share_objects():
    words = [f"word {number}" for number in range(100_000)]
    baskets = [[word, "", "".join(["te", "a"])] for word in words + words[::1000]]
    found = as_dict(mine(baskets, min_count=2, max_length=1))
    assert found == {("tea",): 100_100, **{(word,): 2 for word in words[::1000]}}


def test_a_basket_larger_than_a_chunk():
    assert as_dict(mine([list(range(400_000)), [7]], min_count=2)) == {(7,): 2}


@pytest.mark.parametrize("odd", [1.5, True, "1", 2**64])
def test_an_item_of_another_type_far_down_is_never_converted(odd):
    with pytest.raises(InputError):
        mine([[1, 2]] * 1000 + [[odd]], min_count=1)


def test_text_that_has_no_utf8_is_refused():
    with pytest.raises(InputError):
        mine([["a"], ["\ud800"]], min_count=1)


def test_no_reference_is_gained_or_lost():
    item = "".join(["te", "a"])
    baskets = [[item]] * 1000
    before = sys.getrefcount(item), sys.getrefcount(baskets[0])
    assert len(mine(baskets, min_count=1)) == 1
    gc.collect()
    assert (sys.getrefcount(item), sys.getrefcount(baskets[0])) == before
