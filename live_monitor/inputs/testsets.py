"""Tell a source's layout, read it into the items to play, and check their audio before any is played."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Literal

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, corpora, files, manifests, media, names, segments, tables
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.manifests import references_beside
from live_monitor.inputs.places import place_of
from live_monitor.inputs.request import Request, direction, entry_of, folder_name, media_in
from live_monitor.languages import KNOWN, UNSPACED, language_of, written_units
from live_monitor.settings import References, Settings

_READERS = {
    "manifest": manifests.read_manifest,
    "list": manifests.read_list,
    "talks": corpora.read_talks,
    "acl": corpora.read_acl,
    "fleurs": corpora.read_fleurs,
    "dral": corpora.read_dral,
}

Layout = Literal["media", "manifest", "list", "talks", "acl", "fleurs", "dral", "parquet"]

_DEPTH = 5
_AUDIO_FOLDERS = {*corpora.AUDIO_FOLDERS, "clips", "segmented_wavs", "fragments-short", "fragments-long"}
_TEXTS = (".txt", ".list", ".source", ".src")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_SHARD = re.compile(r"-\d+-of-\d+")
# In order of preference, among the files that one download has.
_MAIN_NAMES = ("manifest.", "covost_v2.", "fragments-short.")
_TEST_SPLITS = ("tst-common", "test", "eval")


def read_for(source: Path, given: References, settings: Settings) -> list[Entry]:
    """Under --between, a set's rows for either target. One that has rows for only one is read too."""
    if not settings.between:
        return read(source, given, settings.lang, settings.source_lang)
    found: dict[Clip, Entry] = {}
    errors = []
    for lang in settings.between_codes:
        try:
            found |= {
                each.audio: each
                for each in read(source, given, lang, None)
                if each.annotations.reference or each.audio not in found
            }
        except InputError as error:
            errors.append(error)
    if errors and not found:
        raise errors[0]
    ids = names.unique_ids([each.id for each in found.values()])
    return [replace(each, id=own) for each, own in zip(found.values(), ids, strict=True)]


def read(source: Path, given: References, lang: str | None, source_lang: str | None) -> list[Entry]:
    """Every item of a media file, a folder or a test set, in the set's order. The audio is left to `check_audio`.

    What is `given` takes the place of the set's own annotations. The layouts are in docs/test-sets.md.
    With no `lang`, the set is read as for English, and is not refused if it is for another language.
    """
    request = Request(given, language_of(lang or "en"), language_of(source_lang) if source_lang else None, bool(lang))
    place = place_of(source)
    source = place.path
    try:
        source.stat()
        entries, left = _read(source, request)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or source}: {error.strerror}. Check the path.") from error
    if not entries:
        raise InputError(f"{source} is empty or lists no audio. Give a test set with at least one item.")
    if place.track or place.channel:
        if any(entry.audio.row is not None or entry.audio.track or entry.audio.channel for entry in entries):
            raise InputError(f"the items of {source} cannot be given a track or a channel. Leave that out.")
        entries = [
            replace(entry, audio=replace(entry.audio, track=place.track, channel=place.channel)) for entry in entries
        ]
    if left.segments is not None or (left.ref_audio is not None and left.ref_audio.is_dir()):
        _check_names_differ(entries)
    on_lines = [entry.line for entry in entries if entry.line]
    extras = annotations.read(left, [(entry.name, math.inf) for entry in entries], on_lines)
    return [
        replace(entry, id=unique, annotations=layered(entry.annotations, extra))
        for entry, unique, extra in zip(entries, names.unique_ids([entry.id for entry in entries]), extras, strict=True)
    ]


def layered(below: Annotations, above: Annotations) -> Annotations:
    return replace(below, **{name: value for name, value in vars(above).items() if value})


def check_audio(entries: Sequence[Entry]) -> list[float]:
    """Each entry's duration in seconds. One error lists all the audio that cannot be used, reference audio too."""
    clips = [
        clip
        for entry in entries
        for clip in (entry.audio, entry.annotations.reference_audio, entry.annotations.second_reference_audio)
        if clip is not None
    ]
    measured = media.durations_s(clips)
    wholes_s = {clip: length_s for clip, length_s in measured.items() if not isinstance(length_s, InputError)}
    if len(wholes_s) < len(measured):
        raise _unusable(measured)
    return [_duration_s(entry, wholes_s[entry.audio]) for entry in entries]


def _read(source: Path, request: Request) -> tuple[list[Entry], References]:
    """The entries, and the options that are still to be applied to them."""
    found = main_files(source, request) if source.is_dir() else [source]
    if not found:
        return _folder(source, request), request.given
    layout = layout_of(found[0])
    if layout == "media":
        return [entry_of(Clip(source), Annotations())], request.given
    if layout == "parquet":
        return manifests.read_parquet(found, request), request.given
    left = References(ref_audio=request.given.ref_audio) if layout in ("talks", "acl") else request.given
    return _READERS[layout](found[0], request), left


def _folder(folder: Path, request: Request) -> list[Entry]:
    audio = media_in(folder)
    if not audio and (fragments := folder / "fragments-short").is_dir():
        return _folder(fragments, request)
    if not audio:
        raise InputError(
            f"{folder} holds no audio files and no known test set. Give the folder with the audio, or a manifest."
        )
    return corpora.read_dral_folder(folder, audio, request) or [entry_of(Clip(path), Annotations()) for path in audio]


def _check_names_differ(entries: Sequence[Entry]) -> None:
    seen: dict[str, Entry] = {}
    for entry in entries:
        if (first := seen.setdefault(entry.name, entry)).audio != entry.audio:
            raise InputError(
                f"{media.describe(first.audio)} and {media.describe(entry.audio)} are different items named "
                f"{entry.name}, so --segments and --ref-audio cannot tell them apart. Give each a name of its own."
            )


def _duration_s(entry: Entry, whole_s: float) -> float:
    clip, where = entry.audio, entry.annotations.origin or entry.id
    if clip.start_s >= whole_s:
        raise InputError(
            f"{where}: this item starts at {clip.start_s:g} s, but {entry.name} is {whole_s:g} s long. "
            "Check that the times are in seconds, and are for this audio."
        )
    segments.check_end(where, clip.end_s or 0, entry.name, whole_s)
    duration_s = min(clip.end_s or whole_s, whole_s) - clip.start_s
    last_s = max((sentence.end_s for sentence in entry.annotations.sentences), default=0)
    segments.check_end(where, last_s, entry.name, duration_s)
    return duration_s


def _unusable(measured: dict[Clip, float | InputError]) -> InputError:
    errors = {Clip(clip.path, row=clip.row): error for clip, error in measured.items() if isinstance(error, InputError)}
    total = len({(clip.path, clip.row) for clip in measured})
    if total == 1:
        return next(iter(errors.values()))
    missing: dict[Path, list[str]] = {}
    damaged: dict[str, None] = {}
    for clip, error in errors.items():
        if os.path.exists(clip.path):  # noqa: PTH110 - Path's raises on a name that is too long
            damaged[str(error).rpartition(". ")[0]] = None
        else:
            missing.setdefault(clip.path.parent, []).append(media.name_of(clip.path))
    # When nothing is there, the folder is wrong, and thousands of names would bury that.
    most = 50 if len(errors) == total else total
    faults = [f"missing from {folder.absolute()}: {files.some(listed, most)}" for folder, listed in missing.items()]
    return InputError(
        f"{len(errors)} of {total} audio files cannot be used: {'; '.join([*faults, *damaged])}. "
        "Correct the paths, or replace the files."
    )


def is_text(path: Path) -> bool:
    """As against a list of audio files, which may have the same name."""
    if not path.is_file() or layout_of(path) != "list":
        return False
    lines = [line.strip().strip('"') for line in files.read_lines(path)[:100] if line.strip()]
    paths = sum(names.is_media(Path(line)) or bool(re.fullmatch(r"[!-~]*[/\\][!-~]*", line)) for line in lines)
    return paths < len(lines) / 2


def language_named(path: Path) -> str | None:
    """The language in a name such as `news.fr`, as corpora of text are named."""
    return code if (code := path.suffix[1:].lower()) in KNOWN else None


def read_text(path: Path, given: References, language: str, word_s: float) -> list[tuple[str, Annotations]]:
    """The id of each line that has words, and what is known of it. A word takes `word_s` seconds."""
    if names.is_media(path) or path.is_dir():
        raise InputError(f"--words-per-min is for a text file, and {path} is none. Leave it out.")
    if given.segments or given.source_text:
        raise InputError(f"{path} is itself the source's text, a line for each item. Give only its references.")
    written = {at: line for at, line in enumerate(files.Lines.read(path).lines, 1) if line}
    lines, on_lines = {f"line-{at}": line for at, line in written.items()}, list(written)
    own = [None] * len(lines) if given.ref or given.ref_file else references_beside(path, on_lines, "line")
    extras, found = annotations.read(given, [(name, inf) for name in lines], on_lines), []
    for (name, line), reference, extra in zip(lines.items(), own, extras, strict=True):
        words = [each.strip() for each in written_units(line, language)] if language in UNSPACED else line.split()
        if not words or len(words) * word_s > 3600 * media.MAX_SOURCE_HOURS:
            raise InputError(f"{path}, {name}: it has no words, or over {media.MAX_SOURCE_HOURS} hours of them.")
        timed = tuple((word, round(at * word_s, 6), round((at + 1) * word_s, 6)) for at, word in enumerate(words))
        found.append((name, layered(Annotations(reference, line, source_lang=language, source_words=timed), extra)))
    return found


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
    if suffix not in (*tables.DELIMITED, *_TEXTS, *files.DOCUMENTS) and not holds_text(path):
        return "media"
    lines = _head(path).split("\n")
    if tables.header(lines, corpora.DRAL_KEY.__eq__):
        return "dral"
    header = tables.header(lines, tables.AUDIO.__contains__)
    numbered = [line for line in lines if line.lstrip(' "')[:1].isdigit()]
    if (not header or "raw_transcription" in header[2]) and corpora.first_fleurs_row(numbered):
        return "fleurs"
    has_rows = header and any(map(names.mentions_media, lines[header[0] :]))  # prose has "file" between commas too
    return "manifest" if has_rows or suffix in tables.DELIMITED else "list"


def holds_text(path: Path) -> bool:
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


def heard_manifest(path: Path) -> Path | None:
    """The manifest that `path` is or holds, if it has a column for what was heard."""
    for each in _children(path) if path.is_dir() else [path]:
        if each.suffix.lower() in tables.JSON_LINES and _has_audio_key(head := _head(each)):
            columns = [files.column_name(key) for key in re.findall(r'"([^"]{1,40})"\s*:', head)]
        elif each.suffix.lower() in (*tables.DELIMITED, ".txt"):
            _, _, columns = tables.header(_head(each).split("\n"), tables.AUDIO.__contains__) or (0, "", [])
        else:
            continue
        if any(map(manifests.is_about_heard, columns)):
            return each
    return None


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
    return bool(keys & set(tables.AUDIO[:3]) or (keys & set(tables.AUDIO) and keys & set(tables.REFERENCE)))


def _children(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return []


def _may_hold_a_set(path: Path) -> bool:
    return path.name not in _AUDIO_FOLDERS and not names.is_media(path) and os.path.isdir(path)  # noqa: PTH112


def _described_in(folder: Path) -> list[Path]:
    found = [path for path in _children(folder) if _describes_a_set(path)]
    if found or not (folder / corpora.ACL_TALKS).is_dir():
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
    return layout_of(path) != "manifest" or bool(tables.header(_head(path).split("\n"), tables.AUDIO.__contains__))


def _head(path: Path) -> str:
    with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1 << 16).replace("\0", "").lstrip("\ufffd")  # so that UTF-16 is found, and then refused
    return ""


def _languages(path: Path) -> tuple[str | None, str | None]:
    layout = layout_of(path)
    if layout == "fleurs":
        return corpora.fleurs_language(path), None
    if layout == "talks":
        return corpora.talk_languages(path)
    folder = folder_name(path.parent)
    return direction(path.name) if direction(path.name)[0] else (folder if folder in KNOWN else None, None)
