"""The disk cache, for words, scores and what quality models said. Its files may be deleted at any time.

A key is a digest of all that a value depends on, so no entry can be stale.
"""

import contextlib
import hashlib
import logging
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

log = logging.getLogger(__name__)

_T = TypeVar("_T")
_BLOCKS, _BLOCK_BYTES = 64, 4096
_OWNER = 0o700


class Cache(Generic[_T]):
    """A file of JSON lines, each `[key, value]`. A torn line counts as absent. With no `path`, nothing is stored."""

    def __init__(self, path: Path | None, lines: TypeAdapter[tuple[str, _T]]) -> None:
        self._path, self._lines = path, lines
        self._values: dict[str, _T] = {}
        with contextlib.suppress(OSError):
            for line in path.read_bytes().splitlines() if path else ():
                with contextlib.suppress(ValidationError):
                    key, value = lines.validate_json(line)
                    self._values[key] = value

    def get(self, key: str) -> _T | None:
        return self._values.get(key)

    def put(self, key: str, value: _T, *, alone: bool = False) -> None:
        """With `alone`, the entry replaces all others in the file."""
        self._values[key] = value
        if self._path:
            try:
                _make_private(self._path)
                with self._path.open("wb" if alone else "ab") as file:
                    file.write(self._lines.dump_json((key, value)) + b"\n")
            except OSError as error:  # a read-only recording still scores
                log.debug("Nothing was cached: %s", error)

    def through(self, key: str, compute: Callable[[], _T]) -> _T:
        """The cached value, or else the one that `compute` gives, which is then cached."""
        if (value := self.get(key)) is None:
            self.put(key, value := compute())
        return value


def _make_private(path: Path) -> None:
    """The file and its folder, since they hold what people said. Raises an OSError if another user owns the file."""
    path.parent.mkdir(_OWNER, parents=True, exist_ok=True)
    with contextlib.suppress(PermissionError):  # a folder that another user shares with us
        path.parent.chmod(path.parent.stat().st_mode & _OWNER)
    path.touch(0o600)
    path.chmod(path.stat().st_mode & _OWNER)


def key_of(*parts: object, data: bytes = b"") -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace") + data).hexdigest()


def model_identity(name: str) -> str:
    """For a key, since a model on disk can be replaced under the same name."""
    path = Path(name)
    files = [path] if path.is_file() else sorted([*path.glob("*"), *path.glob("*/*")])
    return f"{name} {contents}" if (contents := fingerprint(files)) else name


def fingerprint(files: Iterable[Path]) -> str:
    """The same for a copy of these files, whatever their dates. It is empty if there are none."""
    digests = [(file.name, _sampled(file)) for file in files if file.is_file()]
    return key_of(digests) if digests else ""


def _sampled(path: Path) -> str:
    """A digest of the length and of blocks from all through the file. Training changes nearly every weight."""
    with path.open("rb", buffering=0) as file:
        size = file.seek(0, 2)
        digest = hashlib.sha256(str(size).encode())
        for offset in range(0, size, max(_BLOCK_BYTES, size // _BLOCKS)):
            file.seek(offset)
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()


@cache
def versions(*libraries: str) -> str:
    """For a key, since an upgrade can move a result."""
    return " ".join(f"{name} {version(name)}" for name in libraries)
