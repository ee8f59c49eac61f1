"""Talks with timed sentences: MuST-C, IWSLT, ACL 60/60 and Europarl-ST."""

import math
import re
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, media, names, segments, spoken
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.files import Lines
from live_monitor.inputs.layouts.request import (
    Locator,
    Request,
    above,
    direction,
    entry_of,
    folder_name,
    language,
    media_in,
)
from live_monitor.languages import KNOWN

ACL_TALKS = "full_wavs"
AUDIO_FOLDERS = ("wav", "wavs", "audio", "audios", ACL_TALKS)
_ACL_TEXTS = "text/txt"
_LANGUAGE_SUFFIX = re.compile(r"(.+?)\.([a-z]{2,3})(?:[-_][a-z]{2})?(?:\.txt)?")


def languages(path: Path) -> tuple[str | None, str | None]:
    """The direction that the folders above a segments file give: `en-de/data/dev/txt`, or `en/de/dev`."""
    folders = [folder_name(above(path, levels)) for levels in range(1, 5)]
    if path.suffix.lower() == ".lst" and folders[2] in KNOWN and folders[1] in KNOWN:
        return folders[2], folders[1]
    return next((pair for pair in map(direction, [path.name, *folders]) if pair[0]), (None, None))


def read(path: Path, request: Request) -> list[Entry]:
    """`path` is a segments file. The texts and segments among the options take the place of the set's own."""
    homes = [path.parent, path.with_suffix(""), above(path, 2)]
    texts = _texts_beside(path) or next(filter(None, (_texts_in(home / _ACL_TEXTS) for home in homes)), {})
    folders = [path.parent, *(home / name for home in homes for name in AUDIO_FOLDERS)]
    folders += [above(path, 3) / "audios", above(path, 2)]
    return _talks(request.given.segments or path, folders, *_choose(path, texts, languages(path)[0], request))


def read_acl(split: Path, request: Request) -> list[Entry]:
    """A split of ACL 60/60 as published, with no sentence times: without --segments, each sentence is an item."""
    references, transcripts, source_lang = _choose(split, _texts_in(split / _ACL_TEXTS), "en", request)
    if request.given.segments is not None:
        return _talks(request.given.segments, [split / ACL_TALKS], references, transcripts, source_lang)
    if not (gold := split / "segmented_wavs" / "gold").is_dir():
        raise InputError(f"{split} does not say when its sentences are spoken. Give --segments with the YAML file.")
    audio = media_in(gold)
    columns = [
        lines.one_each(len(audio), "file", gold) if lines else [""] * len(audio) for lines in (references, transcripts)
    ]
    return [
        entry_of(Clip(file), Annotations(spoken.words(reference), spoken.words(transcript), source_lang=source_lang))
        for file, reference, transcript in zip(audio, *columns, strict=True)
    ]


def _talks(
    path: Path, folders: list[Path], references: Lines | None, transcripts: Lines | None, source_lang: str | None
) -> list[Entry]:
    segmented = annotations.Segmented.read(path, references, transcripts)
    if "" in segmented.talks:
        raise InputError(f"{path} names no audio. Give the audio as the source, and this file with --segments.")
    folders = list(filter(Path.is_dir, folders)) or folders
    indexes = {folder: names.Index((media.name_of(file), file) for file in media_in(folder)) for folder in folders}
    # Missing talks are reported where the others are.
    folders.sort(key=lambda folder: (not any(map(indexes[folder].find, segmented.talks)), folder == path.parent))
    locator, entries = Locator(folders), []
    for written, rows in segmented.talks.items():
        where = files.at(path, rows[0][0].line)
        if not (audio := locator.find(written, where)).is_file() and (found := indexes[folders[0]].find(written)):
            # Europarl-ST's recordings are often converted where they lie.
            found = [file for file in found if file.suffix.lower() == ".wav"] or found
            if len(found) > 1:
                raise InputError(f"{where}: both {found[0]} and {found[1]} could be {written}. Keep one.")
            audio = found[0]
        known = replace(segmented.of_talk(written, written, math.inf), source_lang=source_lang)
        entries.append(entry_of(Clip(audio), known, names.stem(names.base_name(written))))
    return entries


def _texts_beside(path: Path) -> dict[str, list[Path]]:
    """`dev.de` goes with `dev.yaml`. So does `references.de`, if there is no other segments file for it."""
    if own := _texts_in(path.parent, path.stem):
        return own
    alone = sum(file.suffix.lower() in (*segments.YAML, ".lst") for file in names.listing(path.parent)) == 1
    # Europarl-ST's speeches.* have a line for each talk.
    return _texts_in(path.parent) if alone and path.suffix.lower() != ".lst" else {}


def _texts_in(folder: Path, stem: str | None = None) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for file in names.listing(folder) if folder.is_dir() else []:
        match = _LANGUAGE_SUFFIX.fullmatch(file.name.lower())
        if match and (lang := language(match[2])) and (stem is None or match[1] == stem.lower()):
            found.setdefault(lang, []).append(file)
    return found


def _choose(
    path: Path, texts: dict[str, list[Path]], source_lang: str | None, request: Request
) -> tuple[Lines | None, Lines | None, str | None]:
    """The references, the transcripts, and the language of those."""
    source_lang = source_lang or next((direction(found[0].name)[0] for found in texts.values()), None)
    request.check_source(path, filter(None, [source_lang]))
    source_lang = source_lang or request.source_lang
    if source_lang is None and len(texts) == 2 and request.lang in texts:
        (source_lang,) = texts.keys() - {request.lang}
    request.check_target(path, texts.keys() - {source_lang})

    def own(lang: str | None) -> Lines | None:
        if len(found := texts.get(lang or "", [])) > 1:
            raise InputError(f"both {found[0]} and {found[1]} could be the text of {path}. Give one with an option.")
        return Lines.read(found[0]) if found else None

    references, transcripts = annotations.texts(request.given)
    target = request.lang if request.lang != source_lang else None
    return references or own(target), transcripts or own(source_lang), source_lang
