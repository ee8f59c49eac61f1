"""Names: matching them however they were typed, and making ids and folder names that do not collide."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from live_monitor.errors import InputError

MEDIA_SUFFIXES = frozenset(
    """.3gp .aac .ac3 .aif .aifc .aiff .amr .au .avi .caf .flac .flv .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4
    .mpeg .mpg .oga .ogg .ogv .opus .sph .w64 .wav .wave .webm .wma .wmv .wv""".split()  # noqa: SIM905
)
MAX_NAME_BYTES = 80
_MEDIA_NAME = re.compile(rf"\S({'|'.join(map(re.escape, MEDIA_SUFFIXES))})\b", re.IGNORECASE)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)

T = TypeVar("T")


def folded(name: str) -> str:
    """Equal for names that some disk takes for the same."""
    return unicodedata.normalize("NFKC", name).upper().casefold()


def base_name(path: str) -> str:
    """The last part of a path from any operating system."""
    return unicodedata.normalize("NFC", re.split(r"[/\\]", path.strip())[-1])


def stem(name: str) -> str:
    """Only a media suffix is taken off: `2022.acl-long.268` has none."""
    start, dot, suffix = name.rpartition(".")
    return start if start and (dot + suffix).lower() in MEDIA_SUFFIXES else name


def is_media(path: Path) -> bool:
    return path.suffix.lower() in MEDIA_SUFFIXES


def mentions_media(text: str) -> bool:
    return _MEDIA_NAME.search(text) is not None


def listing(folder: Path) -> list[Path]:
    """What is in a folder, apart from hidden files, with `2.wav` before `10.wav`."""
    try:
        names = [name for name in os.listdir(folder) if not name.startswith(".") and name != "__MACOSX"]  # noqa: PTH208
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}. Check the path.") from error
    names.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(24), folded(name)), name))
    return [folder / name for name in names]


class Index(Generic[T]):
    """Finds things by a file name: exactly, or else by its stem, or else in any letter case."""

    _KEYS: tuple[Callable[[str], str], ...] = (str, stem, folded, lambda name: folded(stem(name)))

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._found: dict[tuple[int, str], list[T]] = {}
        for name, thing in named:
            for key in self._keys(name):
                self._found.setdefault(key, []).append(thing)

    def find(self, name: str) -> list[T]:
        """All that match equally well."""
        return next((self._found[key] for key in self._keys(name) if key in self._found), [])

    def _keys(self, name: str) -> list[tuple[int, str]]:
        name = base_name(name)
        return [(rank, key(name)) for rank, key in enumerate(self._KEYS)]


def unique_ids(ids: Sequence[str]) -> list[str]:
    """The second `a` becomes `a-2`, unless that is another's id."""
    taken, seen, unique = set(ids), Counter[str](), []
    for original in ids:
        seen[original] += 1
        candidate = original
        if seen[original] > 1:
            while (candidate := f"{original}-{seen[original]}") in taken:
                seen[original] += 1
            taken.add(candidate)
        unique.append(candidate)
    return unique


def folder_names(ids: Sequence[str]) -> list[str]:
    """A file name for each id, distinct on any disk. It has no dot, and does not depend on the ids after it.

    An id of letters, digits, `_` and `-` stays as it is. Any other gets `~` and a digest, and a repeat `~2`.
    """
    seen, names = Counter[str](), []
    for name in map(_safe, ids):
        seen[key := folded(name)] += 1
        names.append(name if seen[key] == 1 else f"{name}~{seen[key]}")
    return names


def _safe(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    name = re.sub(r"[^\w-]+", "_", text).lstrip("-").encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    if name and name == text and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]
    return f"{name.strip('_-') or 'item'}~{digest}"
