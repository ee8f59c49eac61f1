"""Published corpora as they are downloaded: FLEURS, DRAL, and the talks of MuST-C, IWSLT, ACL 60/60 and Europarl-ST."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, manifests, media, names, segments, spoken, tables
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.files import Lines
from live_monitor.inputs.request import (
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

_ROW = re.compile(r"[^\t;,]*([\t;,])[^\t;,]+\1(.*?\1){2}")
_FOLDER = re.compile(r"[a-z]{2,3}(_[a-z]{4})?([-_]\w{2,3})?", re.IGNORECASE)

DRAL_KEY = "trans_id"
_FRAGMENT = re.compile(r"([A-Z]{2})(_\d{3}_#?\d+)")

ACL_TALKS = "full_wavs"
AUDIO_FOLDERS = ("wav", "wavs", "audio", "audios", ACL_TALKS)
_ACL_TEXTS = "text/txt"
_LANGUAGE_SUFFIX = re.compile(r"(.+?)\.([a-z]{2,3})(?:[-_][a-z]{2})?(?:\.txt)?")


def first_fleurs_row(lines: list[str]) -> tuple[int, str] | None:
    """The index and the delimiter of the first line that has an audio file in its second cell."""
    for index, line in enumerate(lines):
        if (match := _ROW.match(line)) and names.is_media(Path(line.split(match[1])[1].strip(' "'))):
            return index, match[1]
    return None


def fleurs_language(path: Path) -> str | None:
    name = folder_name(path.parent)
    return language(name) if _FOLDER.fullmatch(name) else None


def read_fleurs(path: Path, request: Request) -> list[Entry]:
    source_lang = fleurs_language(path)
    request.check_source(path, filter(None, [source_lang]))
    translations = {} if request.has_references else _translations(path, request.lang)
    audio = path.parent / "audio"
    folders = list(filter(Path.is_dir, [audio / path.stem, path.parent / path.stem]))
    if not folders and (archive := audio / f"{path.stem}.tar.gz").is_file():
        raise InputError(f"the audio of {path} is still packed. Unpack {archive} in its folder.")
    locator = Locator([*folders, audio, path.parent])
    entries = [
        entry_of(
            Clip(locator.find(name, where)), Annotations(translations.get(sentence), text, source_lang=source_lang)
        )
        for where, sentence, name, text in _rows(path)
    ]
    if not request.has_references and not any(entry.annotations.reference for entry in entries):
        raise InputError(f"no id of {path} is in the {request.lang} file of that name. Give both of the same split.")
    return entries


def _translations(path: Path, lang: str) -> dict[int, str | None]:
    if fleurs_language(path) == lang:
        raise InputError(f"{path} is speech in {lang}, and so is --lang. Give the language to translate into.")
    root = above(path, 2)
    found = [table for folder in names.listing(root) if fleurs_language(table := folder / path.name) == lang]
    if not (found := list(filter(Path.is_file, found))):
        raise InputError(
            f"{root} has no {path.name} for {lang}, which holds the references. "
            "Download that language's TSV into its own folder there, or give --ref-file."
        )
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} could hold the references. Keep one.")
    return {sentence: text for _, sentence, _, text in reversed(list(_rows(found[0])))}


def _rows(path: Path) -> Iterator[tuple[str, int, str, str | None]]:
    lines = files.read_lines(path)
    whole, delimiter = first_fleurs_row(lines) or (0, "\t")
    # A row that a line break cuts short is no title.
    start = next(
        (at for at, line in enumerate(lines[:whole]) if line[:1].isdigit() and names.mentions_media(line)), whole
    )
    for line, cells in tables.split(path, lines, delimiter, start):
        where = files.at(path, line)
        if len(cells) < 3 or not names.is_media(Path(cells[1])):
            raise InputError(f"{where}: this is not a row of FLEURS. Give id, file name and texts, between tabs.")
        yield where, int(files.time(cells[0], "the id", where)), cells[1], spoken.words(files.tidy(cells[2], where))


def read_dral(path: Path, request: Request) -> list[Entry]:
    pairs = []
    for line, fields in tables.read(path, DRAL_KEY, DRAL_KEY.__eq__):
        where = files.at(path, line)
        one, other = (names.stem(manifests.text(fields, [name], where) or "") for name in ("id", DRAL_KEY))
        if not language(one) or not language(other):
            raise InputError(f"{where}: `id` and `{DRAL_KEY}` are not two fragments. Give ids such as EN_001_2.")
        pairs.append((where, one, other))
    kind = "fragments-long" if "long" in path.stem else "fragments-short"
    folder = next(filter(Path.is_dir, [path.with_suffix(""), path.parent / kind]), path.parent / kind)
    return _entries(path, [folder, path.parent], pairs, request)


def read_dral_folder(folder: Path, audio: Sequence[Path], request: Request) -> list[Entry] | None:
    """The fragments without their table, paired by name. None if these files are something else."""
    fragments = [match for path in audio if (match := _FRAGMENT.fullmatch(path.stem)) and language(match[1])]
    languages = {match[1] for match in fragments}
    if len(fragments) < len(audio) or len({match[2] for match in fragments}) == len(audio) or len(languages) < 2:
        return None
    request.check_target(folder, filter(None, map(language, languages)))
    pairs = [(str(folder), match[0], request.lang.upper() + match[2]) for match in fragments]
    return _entries(folder, [folder], [pair for pair in pairs if pair[1] != pair[2]], request)


def _entries(path: Path, folders: list[Path], pairs: list[tuple[str, str, str]], request: Request) -> list[Entry]:
    both_ways = {(one, other): where for where, *pair in pairs for one, other in (pair, pair[::-1])}
    request.check_target(path, filter(None, (language(target) for _, target in both_ways)))
    wanted = [(source, target) for source, target in both_ways if language(target) == request.lang]
    request.check_source(path, filter(None, (language(source) for source, _ in wanted)))
    locator, entries = Locator(folders), []
    for source, target in wanted:
        if request.source_lang in (None, language(source)):
            audio, partner = (Clip(locator.find(f"{name}.wav", both_ways[source, target])) for name in (source, target))
            entries.append(entry_of(audio, Annotations(source_lang=language(source), reference_audio=partner)))
    return entries


def talk_languages(path: Path) -> tuple[str | None, str | None]:
    """The direction that the folders above a segments file give: `en-de/data/dev/txt`, or `en/de/dev`."""
    folders = [folder_name(above(path, levels)) for levels in range(1, 5)]
    if path.suffix.lower() == ".lst" and folders[2] in KNOWN and folders[1] in KNOWN:
        return folders[2], folders[1]
    return next((pair for pair in map(direction, [path.name, *folders]) if pair[0]), (None, None))


def read_talks(path: Path, request: Request) -> list[Entry]:
    """`path` is a segments file. The texts and segments among the options take the place of the set's own."""
    homes = [path.parent, path.with_suffix(""), above(path, 2)]
    texts = _texts_beside(path) or next(filter(None, (_texts_in(home / _ACL_TEXTS) for home in homes)), {})
    folders = [path.parent, *(home / name for home in homes for name in AUDIO_FOLDERS)]
    folders += [above(path, 3) / "audios", above(path, 2)]
    return _talks(request.given.segments or path, folders, *_choose(path, texts, talk_languages(path)[0], request))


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
