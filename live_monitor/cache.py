"""The disk cache, for words, scores and what quality models said. Its files may be deleted at any time.

A key is a digest of all that a value depends on, so no entry can be stale.
"""

import contextlib
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

log = logging.getLogger(__name__)

_T = TypeVar("_T")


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
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("wb" if alone else "ab") as file:
                    file.write(self._lines.dump_json((key, value)) + b"\n")
            except OSError as error:  # a read-only recording still scores
                log.debug("Nothing was cached: %s", error)

    def through(self, key: str, compute: Callable[[], _T]) -> _T:
        """The cached value, or else the one that `compute` gives, which is then cached."""
        if (value := self.get(key)) is None:
            self.put(key, value := compute())
        return value


def key_of(*parts: object, data: bytes = b"") -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace") + data).hexdigest()


def model_identity(name: str) -> str:
    """For a key. A hub id stands for itself, but a model on disk can be replaced under the same name."""
    path = Path(name)
    files = [path] if path.is_file() else sorted([*path.glob("*"), *path.glob("checkpoints/*")])
    stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return f"{name} {key_of(stats)}" if stats else name
