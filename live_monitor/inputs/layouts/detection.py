"""Tell a file's layout from its name and first lines, and find the main file of a downloaded folder."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from live_monitor.errors import InputError
from live_monitor.inputs import columns, files, names, segments, tables
from live_monitor.inputs.layouts import dral, fleurs, talks
from live_monitor.inputs.layouts.request import Request, direction, folder_name
from live_monitor.languages import KNOWN

Layout = Literal["media", "manifest", "list", "talks", "acl", "fleurs", "dral", "parquet"]

_DEPTH = 5
_AUDIO_FOLDERS = {*talks.AUDIO_FOLDERS, "clips", "segmented_wavs", "fragments-short", "fragments-long"}
_TEXTS = (".txt", ".list", ".source", ".src")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_SHARD = re.compile(r"-\d+-of-\d+")
# In order of preference, among the files that one download has.
_MAIN_NAMES = ("manifest.", "covost_v2.", "fragments-short.")
_TEST_SPLITS = ("tst-common", "test", "eval")


def layout_of(path: Path) -> Layout:
    suffix = path.suffix.lower()
    if path.is_dir():
        return "acl"
    if suffix in (*segments.YAML, ".lst"):
        return "talks"
    if suffix == ".parquet":
        return "parquet"
    if suffix in (*tables.JSON_LINES, *files.SPREADSHEETS):
        return "manifest"
    if suffix not in (*tables.DELIMITED, *_TEXTS, *files.DOCUMENTS) and not _holds_text(path):
        return "media"
    lines = _head(path).split("\n")
    if tables.header(lines, dral.KEY.__eq__):
        return "dral"
    header = tables.header(lines, columns.AUDIO.__contains__)
    numbered = [line for line in lines if line.lstrip(' "')[:1].isdigit()]
    if (not header or "raw_transcription" in header[2]) and fleurs.first_row(numbered):
        return "fleurs"
    has_rows = header and any(map(names.mentions_media, lines[header[0] :]))  # prose has "file" between commas too
    return "manifest" if has_rows or suffix in tables.DELIMITED else "list"


def _holds_text(path: Path) -> bool:
    """Corpora name text for its language or its role, as `news.en` or `dev.ref`, and media can have any suffix too."""
    if names.is_media(path) or not os.path.isfile(path):  # noqa: PTH113 - a pipe can be read only once
        return False
    with contextlib.suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        start = file.read(4096)
        return path.suffix[1:].lower() in KNOWN or (bool(start) and not _CONTROL.search(start))
    return False


def main_files(folder: Path, request: Request) -> list[Path]:
    """The one file that describes the set, or its shards. Nothing if the folder is just media."""
    found = _described_in(folder)
    given = [path.resolve() for path in vars(request.given).values() if isinstance(path, Path)]
    if any(map(names.is_media, _children(folder))):
        found = [path for path in found if path.resolve() not in given]
    elif not found:
        level = [folder]
        for _ in range(_DEPTH):
            level = [sub for above in level for sub in _children(above) if _may_hold_a_set(sub)]
            found += [path for sub in level for path in _described_in(sub)]
    if not found:
        _check_no_manifest([path for path in _children(folder) if path.resolve() not in given], request)

    def prefer(test: Callable[[Path], object]) -> None:
        found[:] = list(filter(test, found)) or found

    timed = {path.with_suffix("") for path in found if path.suffix in segments.YAML}
    prefer(lambda path: path not in timed)  # dev.yaml describes the folder dev beside it
    for name in _MAIN_NAMES:
        prefer(lambda path: path.name.lower().startswith(name))  # noqa: B023 - called at once
    prefer(lambda path: _languages(path)[1] == request.lang)
    prefer(lambda path: _languages(path)[0] != request.lang)
    if request.source_lang:
        prefer(lambda path: _languages(path)[0] == request.source_lang)
    for split in _TEST_SPLITS:
        prefer(lambda path: re.search(rf"(^|[/._-]){split}([/._-]|$)", path.relative_to(folder).as_posix().lower()))  # noqa: B023
    if len({_SHARD.sub("", str(path)) if path.suffix == ".parquet" else path for path in found}) > 1:
        raise InputError(
            f"{folder} holds {len(found)} test sets: {files.some([path.relative_to(folder) for path in found], 8)}. "
            "Give the path of one."
        )
    return found


def _check_no_manifest(paths: list[Path], request: Request) -> None:
    """A manifest that cannot be read must not be passed over, or the audio would be played without its references."""
    for path in paths:
        suffix = path.suffix.lower()
        if path.name.startswith("~$") or (request.has_references and path.stem.lower() != "manifest"):
            continue
        if suffix in files.SPREADSHEETS:
            fault = "is a spreadsheet, which is not read. Save it as CSV UTF-8"
        elif suffix in (*tables.DELIMITED, ".txt") and _has_rows_of_media(path):
            fault = "lists audio files, but has no header with the column `audio`. Name its columns"
        elif suffix in tables.JSON_LINES and _head(path).lstrip().startswith("[") and _has_audio_key(_head(path)):
            fault = "is one JSON list. Save it with an object on each line"
        elif suffix in (*tables.DELIMITED, ".jsonl") and path.is_file() and not _head(path).strip():
            fault = "is empty. Save it again"
        else:
            continue
        raise InputError(f"{path} {fault}. If it is no manifest, move it out of the folder.")


def _has_rows_of_media(path: Path) -> bool:
    rows = [re.split(r"[\t;,|]", line.strip()) for line in _head(path).split("\n")[:50]]
    cells = [path.parent / cell.strip(' "') for row in rows if len(row) > 1 for cell in row]
    return any(map(os.path.isfile, filter(names.is_media, cells)))


def _has_audio_key(text: str) -> bool:
    """Any program's JSON may have a `file` or a `path`, so those count only beside a reference."""
    keys = {files.column_name(key) for key in re.findall(r'"([^"]{1,40})"\s*:\s*"', text)}
    return bool(keys & set(columns.AUDIO[:3]) or (keys & set(columns.AUDIO) and keys & set(columns.REFERENCE)))


def _children(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return []


def _may_hold_a_set(path: Path) -> bool:
    return path.name not in _AUDIO_FOLDERS and not names.is_media(path) and os.path.isdir(path)  # noqa: PTH112


def _described_in(folder: Path) -> list[Path]:
    found = [path for path in _children(folder) if _describes_a_set(path)]
    if found or not (folder / talks.ACL_TALKS).is_dir():
        return found
    beside = [path for sub in ("text", "text/txt", "txt") for path in _children(folder / sub)]
    return [path for path in beside if path.suffix in segments.YAML] or [folder]


def _describes_a_set(path: Path) -> bool:
    name, suffix = path.name.lower(), path.suffix.lower()
    if name == "segments.lst" or suffix == ".parquet":
        return True
    if suffix == ".txt":
        is_list = name == "source.txt" and re.search(r"\.\w{2,4}\"?\s*$", _head(path).strip().split("\n")[0])
        return bool(is_list) or layout_of(path) == "manifest"
    if suffix in segments.YAML:
        return bool(re.search(r"\boffset\W*:", head := _head(path).lower())) and "wav" in head
    if suffix not in (*tables.DELIMITED, *tables.JSON_LINES) or path.is_dir():
        return False
    if name.startswith("manifest."):
        return True  # even if it is damaged: its references must not be passed over in silence
    if suffix in tables.JSON_LINES:
        first = next((line for line in _head(path).split("\n") if line.lstrip().startswith("{")), "")
        return not _head(path).lstrip().startswith("[") and _has_audio_key(first)
    return layout_of(path) != "manifest" or bool(tables.header(_head(path).split("\n"), columns.AUDIO.__contains__))


def _head(path: Path) -> str:
    with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1 << 16).replace("\0", "").lstrip("\ufffd")  # so that UTF-16 is found, and then refused
    return ""


def _languages(path: Path) -> tuple[str | None, str | None]:
    layout = layout_of(path)
    if layout == "fleurs":
        return fleurs.spoken_language(path), None
    if layout == "talks":
        return talks.languages(path)
    folder = folder_name(path.parent)
    return direction(path.name) if direction(path.name)[0] else (folder if folder in KNOWN else None, None)
