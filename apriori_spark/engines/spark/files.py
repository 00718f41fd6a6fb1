"""Any file system that Spark reaches, through Hadoop's client in the driver's JVM."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext, SparkFiles
from pyspark.errors import PySparkException

from apriori_spark.engines.base import File
from apriori_spark.engines.chunks import codec, decompressed
from apriori_spark.engines.local import is_hidden
from apriori_spark.engines.spark.session import start_context
from apriori_spark.settings import EngineOptions

COMPRESSED_BLOCK_BYTES = 1 << 20


def shipped_file(name: str) -> str | None:
    start_context(EngineOptions())
    return path if os.path.isfile(path := SparkFiles.get(name)) else None


class HadoopFiles:
    def __init__(self, context: SparkContext) -> None:
        self._jvm: Any = context._jvm
        self._path = self._jvm.org.apache.hadoop.fs.Path
        self._configuration = context._jsc.hadoopConfiguration()

    def resolve(self, path: str) -> str:
        with self._at(path) as (system, place):
            return system.makeQualified(place).toString()

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        with self._at(path) as (system, place):
            return None if not system.exists(place) else "folder" if system.isDirectory(place) else "file"

    def children(self, path: str) -> list[str]:
        with self._at(path) as (system, place):
            return sorted(status.getPath().getName() for status in system.listStatus(place))

    def find(self, pattern: str) -> list[File]:
        with self._at(pattern) as (system, place):
            if system.exists(place):
                return sorted(self._files_under(system, system.getFileStatus(place)))
            matches = [found for found in system.globStatus(place) or [] if not _is_hidden(found)]
            return sorted({file for match in matches for file in self._files_under(system, match)})

    def head(self, path: str, size: int) -> bytes:
        with self._at(path) as (system, place):
            stream = system.open(place)
            try:
                # The extra bytes let a decompressor finish its last block.
                raw = bytes(stream.readNBytes(size + (COMPRESSED_BLOCK_BYTES if codec(path) else 0)))
            finally:
                stream.close()
        with decompressed(path, pa.py_buffer(raw)) as contents:
            return contents.read(size)

    @contextmanager
    def download(self, path: str) -> Iterator[Path]:
        with _scratch_file(path) as local:
            with self._at(path) as (system, place):
                system.copyToLocalFile(False, place, self._path(str(local)), True)
            yield local

    @contextmanager
    def upload(self, path: str) -> Iterator[Path]:
        with _scratch_file(path) as local:
            yield local
            with self._at(path) as (system, place):
                system.copyFromLocalFile(False, True, self._path(str(local)), place)

    def make_folder(self, path: str) -> None:
        with self._at(path) as (system, place):
            if not system.mkdirs(place):
                raise OSError(f"can't make {path}")

    def rename(self, path: str, target: str) -> None:
        with self._at(path) as (system, place):
            # Hadoop would move it into a folder that stands in the way.
            if self.kind(target) == "folder" and self.children(target):
                raise OSError(f"{target} is not empty")
            if self.kind(target):
                system.delete(self._path(target), False)
            if not system.rename(place, self._path(target)):
                raise OSError(f"can't rename {path} to {target}")

    def delete(self, path: str) -> None:
        with self._at(path) as (system, place):
            system.delete(place, True)

    @contextmanager
    def _at(self, path: str) -> Iterator[tuple[Any, Any]]:
        try:
            place = self._path(path)
            yield place.getFileSystem(self._configuration), place
        except Py4JJavaError as error:
            raise OSError(error.java_exception.getMessage()) from error
        except PySparkException as error:
            raise OSError(str(error).partition("\n")[0]) from error

    def _files_under(self, system: Any, status: Any) -> Iterator[File]:
        if not status.isDirectory():
            yield File(status.getPath().toString(), status.getLen())
            return
        for child in system.listStatus(status.getPath()):
            if not _is_hidden(child):
                yield from self._files_under(system, child)


def _is_hidden(status: Any) -> bool:
    return is_hidden(status.getPath().getName())


@contextmanager
def _scratch_file(path: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="apriori-spark-") as folder:
        yield Path(folder, "part" + "".join(Path(path).suffixes[-2:]))
