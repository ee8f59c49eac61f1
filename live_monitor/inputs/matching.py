"""Find each source's file in a folder of translations, by its name."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names
from live_monitor.inputs.entries import Entry
from live_monitor.languages import counted

log = logging.getLogger(__name__)


def match_translations(
    folder: Path, entries: Sequence[Entry], texts: Sequence[str] = (".txt",), *, may_be_source: bool = False
) -> list[Path | None]:
    """Each entry's file of audio or text, or None. For `a.mp3` that is `a.*` or `a.mp3.*`, or the like for its id."""
    sources = set() if may_be_source else {entry.audio.path.resolve() for entry in entries}
    offered = [
        path
        for path in names.listing(folder)
        if (names.is_media(path) or path.suffix.lower() in texts) and path.is_file() and path.resolve() not in sources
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
            f"Give audio or {', '.join(texts)} files with the sources' names, "
            f"such as {names.stem(entries[0].name)}.wav."
        )
    _check_clear(entries, matches, safe_ids)
    lacking = [entry.id for entry, found in zip(entries, matches, strict=True) if not found]
    if lacking and (unused := sorted(set(offered).difference(*matches))):
        log.warning(
            "warning: nothing in %s is named after %s, and these are named after no source: %s.",
            *(folder, files.some(lacking), files.some([path.name for path in unused])),
        )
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
