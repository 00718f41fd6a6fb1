"""The driver's own disk."""

import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal
from urllib.parse import unquote

if TYPE_CHECKING:
    from apriori_spark.engines.base import File


def is_remote(path: str) -> bool:
    """Whether the path starts with a scheme other than `file:`. One letter is a Windows drive."""
    return re.match(r"(?!file:)[a-zA-Z][a-zA-Z0-9+.-]+:/", path) is not None


def is_hidden(name: str) -> bool:
    """Hadoop's rule, which passes over `_SUCCESS` and checksums."""
    return name.startswith((".", "_"))


class LocalFiles:
    def resolve(self, path: str) -> str:
        return self._path(path).resolve().as_posix()

    def kind(self, path: str) -> Literal["file", "folder"] | None:
        local = self._path(path)
        return "folder" if local.is_dir() else "file" if os.path.lexists(local) else None

    def children(self, path: str) -> list[str]:
        return sorted(os.listdir(self._path(path)))

    def find(self, pattern: str) -> "list[File]":
        from apriori_spark.engines.base import File

        local = self._path(pattern)
        if local.exists():
            if not (local.is_file() or local.is_dir()):
                raise OSError(f"{pattern} is a pipe or device, which can't be read twice; save it to a file")
            matches = [local]
        else:
            globbed = map(Path, glob.glob(str(local), recursive=True))
            matches = [match for match in globbed if not is_hidden(match.name)]
        found = {file for match in matches for file in self._files_under(match)}
        return sorted(File(file.as_posix(), file.stat().st_size) for file in found)

    def head(self, path: str, size: int) -> bytes:
        from apriori_spark.engines.chunks import decompressed

        with decompressed(path, str(self._path(path))) as stream:
            return stream.read(size)

    def open(self, path: str) -> BinaryIO:
        return self._path(path).open("rb")

    @contextmanager
    def download(self, path: str) -> Iterator[Path]:
        yield self._path(path)

    upload = download

    def make_folder(self, path: str) -> None:
        self._path(path).mkdir(parents=True, exist_ok=True)

    def rename(self, path: str, target: str) -> None:
        os.replace(self._path(path), self._path(target))

    def delete(self, path: str) -> None:
        local = self._path(path)
        if local.is_dir() and not local.is_symlink():
            shutil.rmtree(local)
        else:
            local.unlink(missing_ok=True)

    def _path(self, path: str) -> Path:
        if scheme := re.match(r"file:(//(localhost)?)?", path):
            path = unquote(path[scheme.end() :])
        return Path(os.path.expanduser(path))

    def _files_under(self, path: Path) -> Iterator[Path]:
        if not path.is_dir():
            # A link keeps its own name, whose ending tells its format.
            yield path.parent.resolve() / path.name
            return
        for child in path.iterdir():
            if not is_hidden(child.name):
                yield from self._files_under(child)
