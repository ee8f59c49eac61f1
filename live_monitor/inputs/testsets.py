"""Read a source into the items to play, and check their audio before any is played."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, media, names, segments
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.layouts import detection, dral, fleurs, manifests, talks
from live_monitor.inputs.layouts.request import Request, entry_of, media_in
from live_monitor.languages import language_of
from live_monitor.settings import References

_READERS = {
    "manifest": manifests.read_manifest,
    "list": manifests.read_list,
    "talks": talks.read,
    "acl": talks.read_acl,
    "fleurs": fleurs.read,
    "dral": dral.read,
}


def read(source: Path, given: References, lang: str, source_lang: str | None) -> list[Entry]:
    """Every item of a media file, a folder or a test set, in the set's order. The audio is left to `check_audio`.

    What is `given` takes the place of the set's own annotations. The layouts are in docs/test-sets.md.
    """
    request = Request(given, language_of(lang), language_of(source_lang) if source_lang else None)
    try:
        source.stat()
        entries, left = _read(source, request)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or source}: {error.strerror}. Check the path.") from error
    if not entries:
        raise InputError(f"{source} is empty or lists no audio. Give a test set with at least one item.")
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
    found = detection.main_files(source, request) if source.is_dir() else [source]
    if not found:
        return _folder(source, request), request.given
    layout = detection.layout_of(found[0])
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
    return dral.read_folder(folder, audio, request) or [entry_of(Clip(path), Annotations()) for path in audio]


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
