"""Find the files in one that was made by joining them. FFmpeg alone stops after the first, or misreads the rest."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

_BLOCK_BYTES = 2**20
_HEAD_BYTES = 27 + 255  # the longest that is read: an Ogg page's
_ID3V1_BYTES = 128
# By FFmpeg's name for the format. Each fixes some 45 bits or more, so that sound does not match by chance.
_BEGINNINGS = {
    "wav": re.compile(rb"RIFF.{4}WAVE", re.DOTALL),
    "flac": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    "mp3": re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0][\0-\x7f]{4}"),
    "ogg": re.compile(rb"OggS\0\x02\0{8}"),
    "matroska": re.compile(rb"\x1aE\xdf\xa3.{1,48}?B\x82.(?:webm|matroska)", re.DOTALL),
}


class Part(io.RawIOBase):
    """A range of a file's bytes, as a file."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._at = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._at, self._size))
        data = self._file.read(max(0, min(len(buffer), self._size - self._at)))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def parts(file: IO[bytes], format_name: str) -> list[tuple[int, int]]:
    """The first byte and the exclusive end of each file in this one. Together they cover it."""
    size = file.seek(0, io.SEEK_END)
    starts = _boxed(file, size) if format_name == "mov" else _marked(file, size, format_name)
    return list(pairwise([0, *filter(None, starts), size]))


def _marked(file: IO[bytes], size: int, format_name: str) -> Iterator[int]:
    """A file can begin with several marks: an Ogg page for each of its tracks, or one tag after another."""
    if (beginning := _BEGINNINGS.get(format_name)) is None:
        return
    header_end = -1
    for block_start in range(0, size, _BLOCK_BYTES):
        file.seek(block_start)
        block = file.read(_BLOCK_BYTES + _HEAD_BYTES)
        for match in beginning.finditer(block):
            if (at := match.start()) >= _BLOCK_BYTES or (start := block_start + at) < header_end:
                continue
            follows_header = start == header_end
            header_end = start + _header_bytes(block[at : at + _HEAD_BYTES], format_name)
            closing_tag = format_name == "mp3" and header_end + _ID3V1_BYTES >= size
            if not (follows_header or closing_tag):
                yield start


def _header_bytes(head: bytes, format_name: str) -> int:
    if format_name == "ogg":
        segments = int.from_bytes(head[26:27])
        return 27 + segments + sum(head[27 : 27 + segments])
    if format_name == "mp3":
        footer = 10 if head[5] & 0x10 else 0
        return 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) + footer
    return 0


def _boxed(file: IO[bytes], size: int) -> Iterator[int]:
    """An MP4 is a row of boxes, each led by its length and kind."""
    start = 0
    while start < size:
        file.seek(start)
        head = file.read(16)
        if head[4:8] == b"ftyp":
            yield start
        length = int.from_bytes(head[:4])
        if (length := int.from_bytes(head[8:]) if length == 1 else length) < 8:
            return
        start += length
