"""FLEURS: a folder for each language, with a TSV for each split. Translations share a sentence's id."""

import re
from collections.abc import Iterator
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, names, spoken, tables
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.layouts.request import Locator, Request, above, entry_of, folder_name, language

_ROW = re.compile(r"[^\t;,]*([\t;,])[^\t;,]+\1(.*?\1){2}")
_FOLDER = re.compile(r"[a-z]{2,3}(_[a-z]{4})?([-_]\w{2,3})?", re.IGNORECASE)


def first_row(lines: list[str]) -> tuple[int, str] | None:
    """The index and the delimiter of the first line that has an audio file in its second cell."""
    for index, line in enumerate(lines):
        if (match := _ROW.match(line)) and names.is_media(Path(line.split(match[1])[1].strip(' "'))):
            return index, match[1]
    return None


def spoken_language(path: Path) -> str | None:
    name = folder_name(path.parent)
    return language(name) if _FOLDER.fullmatch(name) else None


def read(path: Path, request: Request) -> list[Entry]:
    source_lang = spoken_language(path)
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
    if spoken_language(path) == lang:
        raise InputError(f"{path} is speech in {lang}, and so is --lang. Give the language to translate into.")
    root = above(path, 2)
    found = [table for folder in names.listing(root) if spoken_language(table := folder / path.name) == lang]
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
    whole, delimiter = first_row(lines) or (0, "\t")
    # A row that a line break cuts short is no title.
    start = next(
        (at for at, line in enumerate(lines[:whole]) if line[:1].isdigit() and names.mentions_media(line)), whole
    )
    for line, cells in tables.split(path, lines, delimiter, start):
        where = files.at(path, line)
        if len(cells) < 3 or not names.is_media(Path(cells[1])):
            raise InputError(f"{where}: this is not a row of FLEURS. Give id, file name and texts, between tabs.")
        yield where, int(files.time(cells[0], "the id", where)), cells[1], spoken.words(files.tidy(cells[2], where))
