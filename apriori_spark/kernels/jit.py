"""How kernels are compiled: on first use, once a machine, into a cache on disk.

`@kernel` is called from Python, always with the same types: read-only and writable arrays differ.
`@routine` and `@inline` are called from kernels, and compiled into them.
"""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event

from apriori_spark.progress import log

P = ParamSpec("P")
R = TypeVar("R")
_config: Any = numba.config  # its settings are made at import, where a type checker can't see them


def routine(function: Callable[P, R]) -> Callable[P, R]:
    return cast(Callable[P, R], numba.njit(nogil=True, error_model="numpy")(function))


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A routine for inner loops. It allocates nothing, so its arrays need no reference counting."""
    options = {"nogil": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Callable[P, R], numba.njit(**options)(function))


def kernel(function: Callable[P, R], nogil: bool = True) -> Callable[P, R]:
    compiled: Any = None

    # A plain function is pickled by name. Numba's own object would travel by value, without its cache.
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        nonlocal compiled
        if compiled is None:
            with _one_at_a_time(), event.install_listener("numba:compile", _Announcer()):
                if compiled is None:
                    fresh = _dispatcher(function, nogil)
                    fresh.compile(tuple(map(numba.typeof, args)))
                    compiled = fresh
        return cast(R, compiled(*args))

    return call


def _dispatcher(function: Callable[..., Any], nogil: bool) -> Any:
    folder = cache_folder()
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(nogil=nogil, error_model="numpy", cache=folder is not None)(function)
    finally:
        _config.CACHE_DIR = usual


@functools.cache
def cache_folder() -> Path | None:
    """The first writable place, under a name that changes with any kernel's source.

    Numba alone would miss an edit to a routine in another file, and a change of bounds checking.
    """
    here = Path(__file__).parent
    sources = sorted(here.glob("*.py"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + b"%r" % _config.BOUNDSCHECK)
    places = [
        os.environ.get("NUMBA_CACHE_DIR"),
        here / "__pycache__",
        os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"),
        os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0],  # an executor's own scratch folder
    ]
    for place in filter(None, places if sources else ()):  # a zipped package has no sources to cache by
        folder = Path(place, f"apriori-spark-{digest.hexdigest()[:12]}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Let one thread or worker compile while the others wait for its cache file."""
    folder = cache_folder()
    if folder is None or sys.platform == "win32":
        yield
        return
    import fcntl

    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class _Announcer(event.Listener):
    """Explains the first run's wait. Numba raises this event only when its cache has nothing."""

    def on_start(self, event: Any) -> None:
        announce_compiling()

    def on_end(self, event: Any) -> None:
        pass


def nothing_is_compiled() -> bool:
    folder = cache_folder()
    return folder is None or not any(folder.glob("*/*.nbi"))


@functools.cache
def announce_compiling() -> None:
    log.info("Compiling the kernels that this run needs. Later runs will find them ready.")
