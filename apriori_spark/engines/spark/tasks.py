"""What runs inside Spark's Python workers, and how its errors get back to the driver."""

import base64
import gc
import json
import pickle
import re
import sys
import zipimport
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from apriori_spark import errors
from apriori_spark.errors import AprioriError, InputError

MARK = "apriori-spark-error:"
HOW_TO_SHIP = (
    "Install apriori-spark on every node, or pack its environment with `venv-pack -o environment.tar.gz` and "
    "submit with `--archives environment.tar.gz#environment` and PYSPARK_PYTHON=./environment/bin/python "
    "(see docs/cluster.md). In local mode, set PYSPARK_PYTHON to this Python."
)


def run(
    function: Callable[[Iterator[Any], Any], Iterable[Any]], broadcast: Any, values: Iterator[Any]
) -> Any:
    try:
        yield from function(values, None if broadcast is None else broadcast.value)
    except AprioriError as error:
        # Only a task's traceback reaches the driver, as text.
        encoded = base64.b64encode(json.dumps([type(error).__name__, str(error)]).encode()).decode()
        raise RuntimeError(f"{MARK}{encoded}.") from None
    _shorten_next_task()


def given(function: Callable[[Iterator[Any], Any], Any], shared: Any, values: Iterator[Any], _: None) -> Any:
    return function(values, shared)


def finish_each(records: Iterator[tuple[int, Any]], _: None, finish: Callable[[int, Any], Any]) -> Any:
    # In key order, so that a partition that is computed again comes out the same.
    return sorted(((key, finish(key, value)) for key, value in records), key=itemgetter(0))


def pickled(values: Iterator[Any], _: None) -> Iterator[bytes]:
    return (pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for value in values)


def offer(
    values: Iterator[bytes], _: None, most_bytes: int
) -> Iterator[tuple[list[bytes], list[tuple[int, int]]]]:
    """As many of a partition's first values as fit `most_bytes`, and the size and checksum of the others."""
    first, others = [], []
    for value in values:
        if (most_bytes := most_bytes - len(value)) >= 0:
            first.append(value)
        else:
            others.append((len(value), zlib.crc32(value)))
    yield first, others


def some(start: int, number: int, values: Iterable[bytes]) -> Iterable[bytes]:
    return islice(values, start, start + number)


_modules_when_frozen = 0


def _shorten_next_task() -> None:
    """Spare a reused worker two chores that outlast a small task.

    After each task PySpark collects garbage, which walks every object of Numba and Arrow. Before each,
    older versions reread the index of pyspark.zip once for every importer cached for it.
    """
    global _modules_when_frozen
    if len(sys.modules) > _modules_when_frozen:
        _modules_when_frozen = len(sys.modules)
        gc.freeze()
        for path, importer in list(sys.path_importer_cache.items()):
            if isinstance(importer, zipimport.zipimporter):
                del sys.path_importer_cache[path]


def explain(failure: str) -> AprioriError:
    """The error to show for a failed job, given Spark's account of it."""
    if found := re.search(MARK + r"([\w+/=]+)\.", failure):
        kind, message = json.loads(base64.b64decode(found[1]))
        return getattr(errors, kind, InputError)(message)
    missing = (
        r"No module named '[\w.]+'|Cannot run program \"[^\"]+\"|Python in worker has different version.*"
    )
    if found := re.search(missing, failure):
        return InputError(f"The executors can't run the miner: {found[0]}. {HOW_TO_SHIP}")
    if found := re.search(
        r"FileNotFoundException: (.*)|(\[FAILED_READ_FILE.*|Unexpected end of input stream)", failure
    ):
        return InputError(
            f"The executors can't read the input: {found[1] or found[2]} "
            "Check that it is whole, and on a file system that every node reaches."
        )
    causes = re.findall(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception): .*)", failure, re.MULTILINE)
    return AprioriError(f"A Spark job failed: {(causes or [failure])[-1][:600]}")
