"""Whatever a file holds and the options say, the outcome is baskets or an InputError."""

import random

import pytest

from apriori_spark.errors import InputError
from tests.inputs.reading import read

CELLS = [
    *[
        "",
        " ",
        "0",
        "1",
        "2",
        "1.5",
        "-3",
        "y",
        "no",
        "tea",
        "jam",
        "oat milk",
        "T1",
        "T2",
        "2024-01-01",
        "é",
    ],
    *[
        "id",
        "order",
        "item",
        "items",
        "item1",
        "item2",
        "date",
        "total",
        "NA",
        "# x",
        "a|b",
        '"a,b"',
        '"',
        "[]",
    ],
    *["['a']", "{0 1}", "sep=;", "@data", "\0"],
]
STARTS = [
    "",
    "@relation r\n@attribute a {0,1}\n@attribute b string\n@data\n",
    "@ITEM=1=a\n",
    '{"a": [1]}\n',
    "[1]\n",
]
OPTIONS = {
    "layout": ["baskets", "long", "onehot", "table"],
    "basket_column": ["1", "2", "id", "order"],
    "item_column": ["1", "2", "item", "items"],
    "ignore_column": ["1", "3", "tea"],
    "header": [True, False],
    "separator": [",", "space", "::"],
    "bins": [2],
}


@pytest.mark.parametrize("seed", range(8))
def test_random_files(file, seed):
    generator = random.Random(seed)
    accepted = 0
    for _ in range(100):
        pools = [generator.sample(CELLS, generator.randint(1, 4)) for _ in range(generator.randint(1, 4))]
        rows = [generator.choices(CELLS, k=len(pools))]
        for _ in range(generator.choice([0, 1, 2, 5, 30])):
            width = generator.choice([1, 4, 4, 4]) if seed % 2 else 4
            rows.append([generator.choice(pool) for pool in pools[:width]])
        start = generator.choices(STARTS, [16, 1, 1, 1, 1])[0]
        content = start + "\n".join(map(generator.choice(",,,; \t").join, rows))
        options = {
            name: generator.choice(values) for name, values in OPTIONS.items() if generator.random() < 0.1
        }
        try:
            _, found = read(file(content), ids=True, **options)
        except InputError:
            continue
        except Exception as error:
            pytest.fail(f"{error!r} for {content[:80]!r} with {options}")
        assert all(isinstance(row["items"], list) for row in found)
        accepted += 1
    assert accepted > 20
