"""Timing a whole process, from its start to its exit."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import pyarrow.dataset as ds

from apriori_spark.settings import flag
from benchmarks.timing import (
    DONE,
    FAILED,
    MEMORY_LIMIT,
    OUT_OF_MEMORY,
    SAMPLE_SECONDS,
    STOPPED,
    Timing,
    TreeWatch,
)

HERE = Path(__file__).parent
HEAP = "2g"
LIMIT_REACHED = "limit reached"
"""The answer of a run that exits with 3, or raises LimitError."""

Answer = Callable[[Path, str], Any]
"""Reads a command's answer from the folder that it ran in, and from what it printed."""


def cli(*words: Any, **options: Any) -> list[Any]:
    return [_installed("apriori-spark"), *words, *_flags(options)]


def spark_submit(*words: Any, **options: Any) -> list[Any]:
    job = HERE.parent / "jobs" / "mine.py"
    return [_installed("spark-submit"), "--driver-memory", HEAP, job, *words, *_flags(options)]


def script(name: str, *words: Any) -> list[Any]:
    return [sys.executable, HERE / "scripts" / f"{name}.py", *words]


def saved(key: str) -> Answer:
    """A figure of the run that was saved with `--output out`."""
    return lambda folder, _: json.loads((folder / "out" / "run.json").read_text())[key]


def parquet_rows(folder: Path, _: str) -> int:
    return ds.dataset(folder / "out").count_rows()


def printed_number(_: Path, printed: str) -> int:
    return int(printed.split()[-1])


def run(
    words: Sequence[Any], answer: Answer, folder: Path, environment: Mapping[str, str], cap: float
) -> Timing:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    status = DONE
    with (folder / "log").open("w") as log, ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env={**os.environ, **environment}, stdout=log, stderr=log
        )
        watch = TreeWatch(process.pid)
        exited = pool.submit(lambda: (process.wait(), time.perf_counter() - started))
        try:
            while status == DONE and not wait([exited], SAMPLE_SECONDS).done:
                watch.sample()
                if watch.peak > MEMORY_LIMIT:
                    status = OUT_OF_MEMORY
                elif time.perf_counter() - started > cap:
                    status = STOPPED
        finally:
            watch.end()
        code, seconds = exited.result()
    printed = (folder / "log").read_text(errors="replace")
    if code not in (0, 3):
        status = OUT_OF_MEMORY if "MemoryError" in printed else FAILED if status == DONE else status
        return Timing(
            seconds, None, status, watch.peak, watch.root_peak, printed if status == FAILED else None
        )
    found = LIMIT_REACHED if code else answer(folder, printed)
    return Timing(seconds, found, DONE, watch.peak, watch.root_peak)


def _installed(name: str) -> str:
    return shutil.which(name, path=Path(sys.executable).parent) or name


def _flags(options: Mapping[str, Any]) -> list[str]:
    return [flag(name) + ("" if value is True else f"={value}") for name, value in options.items()]
