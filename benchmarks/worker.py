"""A warm process that runs tasks. It is watched from outside, so a peer that dies takes nothing with it."""

import gc
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import pyarrow as pa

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

GRACE_SECONDS = 5
"""How long a stopped run may take to go quiet, before its process is replaced."""

_parent: Connection | None = None


@contextmanager
def clock(stop: Callable[..., Any] = signal.default_int_handler) -> Iterator[dict[str, Any]]:
    """Time the block, with Python's collector off as in `timeit`. `stop` handles the signal at the cap.

    What the block puts in the dict comes back as the timing's detail.
    """
    assert _parent, "tasks run in a worker"
    notes: dict[str, Any] = {}
    gc.disable()
    _parent.send(("ready", None))
    _parent.recv()
    signal.signal(signal.SIGINT, stop)
    started = time.perf_counter()
    try:
        yield notes
    finally:
        seconds = time.perf_counter() - started
        signal.signal(signal.SIGINT, lambda *_: None)
        gc.enable()
    _parent.send(("timed", (seconds, notes)))


class Worker:
    """Starts on first use, and again after a run has ruined it. `warm_up` runs at each start."""

    def __init__(
        self, warm_up: Callable[[], None], log: Path, environment: Mapping[str, str], cores: int | None = None
    ) -> None:
        self._arguments = (warm_up, log, dict(environment), cores)
        self._log, self._cores = log, cores
        self._process: Any = None

    def run(self, task: Callable[[], Any], cap: float) -> Timing:
        if self._process is None:
            self._start()
        watch = TreeWatch(self._process.pid)
        self._pipe.send(task)
        seconds, notes, status = 0.0, None, DONE
        kind, value = self._receive()
        if kind == "ready":
            status = self._watch(watch, cap)
            kind, value = self._receive() if self._pipe.poll() else ("lost", "")
        if kind == "timed":
            (seconds, notes), status = value, DONE
            kind, value = self._receive()
        if kind == "answer":
            return Timing(seconds, value, DONE, watch.peak, watch.root_peak, notes)
        if "MemoryError" in value + self._output():  # Java's or Python's
            status = OUT_OF_MEMORY
        status = FAILED if status == DONE else status
        if status != STOPPED or kind == "lost":
            watch.end()
            self.close()
        return Timing(cap, None, status, watch.peak, watch.root_peak, value if status == FAILED else None)

    def close(self) -> None:
        if self._process is not None:
            if self._process.is_alive():
                TreeWatch(self._process.pid).end()
            self._process.join()
            self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, *self._arguments))
        with _pinned(self._cores):
            self._process.start()
        theirs.close()
        if self._receive()[0] == "lost":
            raise RuntimeError(f"A worker did not start:\n{self._output()[-3000:]}")

    def _output(self) -> str:
        return self._log.read_text(errors="replace")

    def _receive(self) -> tuple[str, Any]:
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            return "lost", "The process ended."

    def _watch(self, watch: TreeWatch, cap: float) -> str:
        watch.sample()
        self._pipe.send("go")
        deadline = time.monotonic() + cap
        while not self._pipe.poll(SAMPLE_SECONDS):
            watch.sample()
            if watch.peak > MEMORY_LIMIT:
                return OUT_OF_MEMORY
            if time.monotonic() > deadline:
                os.kill(self._process.pid, signal.SIGINT)
                self._pipe.poll(GRACE_SECONDS)
                return STOPPED
        watch.sample()
        return DONE


@contextmanager
def _pinned(cores: int | None) -> Iterator[None]:
    """A process started in this block keeps to so many cores, as do its threads and its JVM."""
    if cores is None or not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _serve(
    parent: Connection, warm_up: Callable[[], None], log: Path, environment: dict[str, str], cores: int | None
) -> None:
    global _parent
    _parent = parent
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if cores:
        pa.set_cpu_count(cores)
    warm_up()
    parent.send(("warm", None))
    while True:
        task = parent.recv()
        try:
            parent.send(("answer", task()))
        except (Exception, KeyboardInterrupt):
            parent.send(("error", traceback.format_exc()))
