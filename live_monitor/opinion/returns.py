"""Find raters' files among whatever came back: in folders at any depth and in ZIP files, under any name."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO

from live_monitor.errors import InputError
from live_monitor.inputs.names import listing

MARK = "live-monitor ratings "
MAX_FILE_BYTES = 8 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
_MOST_NESTED = 3
_START_BYTES = 1000
_UNREADABLE_ZIP = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError


def rating_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the raters' files and ZIP files under it. Raises an InputError if a path has none."""
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"there is no {path}. Give --ratings the files that raters saved, or a folder of them.")
        inside = list(_under(path, set())) if path.is_dir() else [path]
        if not inside:
            raise _has_none(path)
        found += inside
    if not found:
        raise InputError("no ratings were given. Give the files that raters saved, or a folder of them.")
    return found


def holds_ratings(path: Path) -> bool:
    """By a file's mark alone, so that a damaged one is still reported as such."""
    if not path.is_file():
        return False
    if _is_zip(path):
        return any(contents(path, required=False))
    with path.open("rb") as file:
        return _is_marked(file.read(_START_BYTES))


def contents(path: Path, *, required: bool = True) -> Iterator[tuple[Path, bytes]]:
    """The file, or the raters' files in it if it is a ZIP file. Of each, at most a byte over MAX_FILE_BYTES."""
    with path.open("rb") as file:
        found = _Unpacker().unpack(path, file) if _is_zip(path) else [(path, file.read(MAX_FILE_BYTES + 1))]
    if required and not found:
        raise _has_none(path)
    return iter(found)


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Any JSON file in the folder itself is taken for a rater's. Further down there may be other things, like runs."""
    is_top = not seen
    seen.add(folder.resolve())
    for path in listing(folder):
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _under(path, seen)
        elif _is_named(path) or (is_top and ".json" in path.name.lower() and not _is_zip(path)) or holds_ratings(path):
            yield path


class _Unpacker:
    """One limit holds for a ZIP file and all those inside it."""

    def __init__(self) -> None:
        self._left_bytes = MAX_UNPACKED_BYTES

    def unpack(self, path: Path, file: IO[bytes], depth: int = 1) -> list[tuple[Path, bytes]]:
        if depth > _MOST_NESTED:
            raise InputError(f"{path} lies in {_MOST_NESTED} other ZIP files. Unpack it, and give the folder.")
        try:
            with zipfile.ZipFile(file) as archive:
                return [each for member in archive.infolist() for each in self._member(path, archive, member, depth)]
        except _UNREADABLE_ZIP as error:
            raise InputError(
                f"{path} cannot be unpacked: it is damaged, or has a password. Unpack it, and give the folder."
            ) from error

    def _member(
        self, path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int
    ) -> list[tuple[Path, bytes]]:
        inner = path / member.filename.replace("\\", "/").lstrip("/")
        if member.filename.endswith("/") or inner.name.startswith("."):  # macOS adds a ._NAME for each file
            return []
        with archive.open(member) as file:
            data = file.read(_START_BYTES)
            if wanted := _is_zip(inner) or _is_named(inner) or _is_marked(data):
                data += file.read((MAX_UNPACKED_BYTES if _is_zip(inner) else MAX_FILE_BYTES) + 1 - len(data))
        self._left_bytes -= len(data)
        if self._left_bytes < 0:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Unpack it, and give the folder.")
        return self.unpack(inner, io.BytesIO(data), depth + 1) if _is_zip(inner) else [(inner, data)] * wanted


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _is_named(path: PurePath) -> bool:
    """As the page names what it saves, so that a file which arrived empty is not passed over."""
    return path.name.lower().startswith("ratings-") and path.suffix.lower() in (".json", ".txt")


def _is_marked(start: bytes) -> bool:
    return MARK.encode() in start[:_START_BYTES].replace(b"\0", b"")


def _has_none(path: Path) -> InputError:
    return InputError(f"{path} holds no file of ratings. Give --ratings the files that raters saved.")
