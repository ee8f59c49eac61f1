"""Import a folder of finished translations, matched to the items of a test set, for their quality alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from live_monitor.audio import ASR_RATE
from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names, testsets
from live_monitor.inputs.entries import Entry
from live_monitor.inputs.item import Input, TextOutput, in_real_time, make_recording
from live_monitor.languages import counted


def import_translations(folder: Path, entries: Sequence[Entry], scratch: Path) -> Iterator[Input]:
    """An item with no translation has an empty one, of the same kind as the others."""
    paths, durations_s = match_translations(folder, entries), testsets.check_audio(entries)
    all_text = all(path.suffix.lower() == ".txt" for path in paths if path)
    for index, (entry, path, duration_s) in enumerate(zip(entries, paths, durations_s, strict=True)):
        recorded = {"source_lang": entry.annotations.source_lang}
        if path.suffix.lower() == ".txt" if path else all_text:
            text = TextOutput("untimed", [(0, files.tidy(files.read_text(path), str(path)))] if path else [])
            yield Input(entry.id, entry.id, entry.name, duration_s, entry.annotations, text, recorded)
        else:
            source, chunks = (
                media.decode_clip(entry.audio, ASR_RATE),
                in_real_time(media.decode(path, ASR_RATE)) if path else [],
            )
            made = make_recording(scratch / str(index), "untimed", (entry.id, entry.name), source, chunks)
            yield replace(made, annotations=entry.annotations, recorded_settings=recorded)


def match_translations(folder: Path, entries: Sequence[Entry]) -> list[Path | None]:
    """Each entry's audio or .txt file, or None. For `a.mp3` that is `a.*` or `a.mp3.*`, or the like for its id."""
    sources = {entry.audio.path.resolve() for entry in entries}
    offered = [
        path
        for path in names.listing(folder)
        if (names.is_media(path) or path.suffix.lower() == ".txt") and path.is_file() and path.resolve() not in sources
    ]
    exact: dict[str, list[Path]] = {}
    any_case: dict[str, list[Path]] = {}
    for path in offered:
        stem = names.base_name(media.name_of(path))[: -len(path.suffix)]
        exact.setdefault(stem, []).append(path)
        any_case.setdefault(names.folded(stem), []).append(path)

    def named(*stems: str) -> list[Path]:
        found = [path for stem in dict.fromkeys(stems) for path in exact.get(stem, [])]
        return found or [path for stem in dict.fromkeys(map(names.folded, stems)) for path in any_case.get(stem, [])]

    source_names = [names.base_name(entry.name) for entry in entries]
    by_name = [named(name) or named(names.stem(name)) for name in source_names]
    safe_ids = names.folder_names([entry.id for entry in entries])
    by_id = [named(safe) or exact.get(entry.id, []) for entry, safe in zip(entries, safe_ids, strict=True)]

    # An id can be another item's file name, so a way of naming is judged by how much of the folder it explains.
    with_names, with_ids = ({path for found in way for path in found} for way in (by_name, by_id))
    if with_names > with_ids:
        matches = by_name
    elif with_ids > with_names:
        matches = by_id
    else:
        matches = [sorted({*one, *other}) for one, other in zip(by_name, by_id, strict=True)]
    if not any(matches):
        raise InputError(
            f"none of the {counted(len(offered), 'translation')} in {folder} is named after a source. "
            f"Give audio or .txt files with the sources' names, such as {names.stem(entries[0].name)}.wav."
        )
    _check_clear(entries, matches, safe_ids)
    return [found[0] if found else None for found in matches]


def _check_clear(entries: Sequence[Entry], matches: list[list[Path]], safe_ids: list[str]) -> None:
    claims = Counter(path for found in matches for path in found)
    for entry, found in zip(entries, matches, strict=True):
        if len(found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} could be the translation of {entry.id}. Keep one.")
        if found and claims[found[0]] > 1:
            rivals = [safe for safe, others in zip(safe_ids, matches, strict=True) if found[0] in others]
            raise InputError(
                f"{found[0]} could be the translation of {len(rivals)} items. "
                f"Name the files after their ids: {files.some(rivals)}."
            )
