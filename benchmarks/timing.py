"""The outcome of a timed run, and the watch on its memory."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

DONE, STOPPED, OUT_OF_MEMORY, FAILED = "done", "stopped", "out of memory", "failed"
SAMPLE_SECONDS = 0.025
MEMORY_LIMIT = int(psutil.virtual_memory().total * 0.7)
"""A run past this is ended, before the system picks a victim of its own."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: Any = None
    status: str = DONE
    memory: int = 0
    """The peak of the whole process tree, in bytes."""
    driver_memory: int = 0
    """The peak of the tree's first process."""
    detail: Any = None
    """What else the task noted, or why it failed."""

    @property
    def done(self) -> bool:
        return self.status == DONE

    @property
    def timed(self) -> bool:
        """A run that was stopped counts as its time so far. One that died has no time."""
        return self.status in (DONE, STOPPED)


class TreeWatch:
    """The peak proportional set size (PSS) of a process and its descendants, sampled from outside.

    Reading PSS walks the page tables. So each sample reads the resident size, which is a counter, and
    takes off the shared part as last surveyed. Surveys get at most a hundredth of one core.
    """

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._shared = {self._root: 0}
        self._next_survey = 0.0
        self.peak = self.root_peak = 0

    def sample(self) -> None:
        if time.monotonic() >= self._next_survey:
            self._survey()
        sizes = {}
        for process, shared in self._shared.items():
            with suppress(psutil.Error):
                sizes[process] = max(0, process.memory_info().rss - shared)
        self.peak = max(self.peak, sum(sizes.values()))
        self.root_peak = max(self.root_peak, sizes.get(self._root, 0))

    def end(self) -> None:
        """Kill whatever is left of the tree."""
        for process in {*self._shared, *self._members()}:
            with suppress(psutil.Error):
                process.kill()

    def _members(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)]
        return []

    def _survey(self) -> None:
        started = time.thread_time()
        for process in self._members():
            with suppress(psutil.Error):
                sizes = process.memory_full_info() if psutil.LINUX else process.memory_info()
                self._shared[process] = sizes.rss - getattr(sizes, "pss", sizes.rss)
        self._next_survey = time.monotonic() + 100 * (time.thread_time() - started)
