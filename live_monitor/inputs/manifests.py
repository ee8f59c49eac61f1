"""Test sets with a row for each item: manifests (ours, NeMo, fairseq, CoVoST 2), SimulEval's lists, and Parquet."""

import functools
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names, parquet, spoken, tables
from live_monitor.inputs.entries import Annotations, Clip, Entry
from live_monitor.inputs.files import Lines
from live_monitor.inputs.places import Heard, Place, place_of, split_language
from live_monitor.inputs.request import Locator, Request, above, direction, entry_of, language
from live_monitor.inputs.tables import AUDIO, LANG, REFERENCE, RENDITIONS, SOURCE_LANG, TARGET_LANG, TRANSCRIPT
from live_monitor.languages import KNOWN, language_of

log = logging.getLogger(__name__)

_READ = {"id", "text", *AUDIO, *REFERENCE, *TRANSCRIPT, *SOURCE_LANG, *TARGET_LANG, *LANG, *RENDITIONS}
# As the end of a column's name, these two are seldom Indonesian and Norwegian.
_LANGUAGES_IN_NAMES = KNOWN - {"id", "no"}
# A file that was cut already is within this of its row's length.
_SAME_LENGTH_S = 0.1
_Fields = Mapping[str, object]


def read_manifest(path: Path, request: Request) -> list[Entry]:
    table = tables.read(path, "audio", AUDIO.__contains__)
    named = list(dict.fromkeys(name for _, fields in table for name in fields if name))
    by_language = _references_by_language(named)
    rows = [(line, tables.filled(fields)) for line, fields in table]
    if by_language:
        request.check_target(path, by_language)
        rows = [(line, fields | {"reference": fields.get(by_language.get(request.lang, ""))}) for line, fields in rows]
    # Only NeMo's `answer` comes and goes from row to row.
    has_column = bool(by_language or set(named) & set(REFERENCE) - {"answer"})
    referenced = {line for line, fields in table if has_column or "answer" in fields}
    folders, source_lang = [path.parent], None
    if {"path", "translation"} <= set(named):  # CoVoST 2, whose audio is Common Voice's
        source_lang, target = direction(path.name)
        request.check_target(path, filter(None, [target]))
        rows = _test_split(path, rows)
        up = above(path, 2)
        places = [path.parent / "clips", path.parent / (source_lang or "") / "clips", up / "clips"]
        folders = [*filter(Path.is_dir, places), path.parent]
    elif set(named) & {"audio_filepath", "n_frames"}:  # NeMo and fairseq also look in the working directory
        folders.append(Path())

    targets = {
        line: _target(fields, request, files.at(path, line), has_reference=line in referenced) for line, fields in rows
    }
    _check_targets(path, named, set(filter(None, targets.values())), request)
    if request.lang in targets.values():
        kept = [(line, fields) for line, fields in rows if _is_for(request.lang, targets[line], fields)]
        if len(kept) < len(rows):
            log.info("%s: %d of its %d rows are for --lang %s.", path, len(kept), len(rows), request.lang)
        rows = kept

    locator, rate_of = Locator(folders), functools.cache(media.sample_rate)
    length_of = functools.cache(lambda clip: media.durations_s([clip])[clip])
    timed = {line: set(filter(None, map(tables.time_in, fields))) for line, fields in rows}
    in_parts = {_first(fields, AUDIO, files.at(path, line)) for line, fields in rows if "offset" in timed[line]}
    entries, heard_columns = [], [name for name in named if is_heard(name)]
    for line, fields in rows:
        where = files.at(path, line)
        if not (written := _first(fields, AUDIO, where)):
            raise InputError(f"{where}: this row has no `audio`. Give the path of its audio, or remove the row.")
        clip = _fairseq_part(written, locator, rate_of, where) or _clip(written, locator, where)
        if timed[line] & {"start", "end"}:
            clip = _timed_part(clip, tables.times(fields, where), length_of, where)
        elif written in in_parts and timed[line]:
            clip = _nemo_part(clip, tables.times(fields, where))
        renditions = [_first(fields, [name], where) for name in RENDITIONS]
        first, second = (Clip(locator.find(one, where)) if one else None for one in renditions)
        found = annotations(fields, request, where, has_reference=line in referenced)
        found = replace(
            found, source_lang=found.source_lang or source_lang, reference_audio=first, second_reference_audio=second
        )
        heard = tuple(_heard(fields, heard_columns, locator, where))
        entry = entry_of(clip, found, text(fields, ["id"], where))
        entries.append(replace(entry, heard=heard, heard_offset_s=_heard_offset_s(fields, "heard", where)))
    lacks_references = not request.has_references and not any(entry.annotations.reference for entry in entries)
    read = {*by_language.values(), *heard_columns, *filter(_is_heard_offset, named)}
    _warn_of_unread(path, [name for name in named if name not in read], lacks_references)
    return entries


def is_heard(column: str) -> bool:
    """`heard`, or one for a language, such as `heard_de`."""
    kind, _, code = column.rpartition("_")
    return column in tables.HEARD or (kind in tables.HEARD and code in KNOWN - {"id"})


def is_about_heard(column: str) -> bool:
    return column.partition("_")[0] == "heard"


def _is_heard_offset(column: str) -> bool:
    kind, found, unit = column.rpartition("_offset")
    return bool(found) and is_heard(kind) and unit in ("", "_s")


def heard_in(path: Path) -> list[Heard]:
    """What the rows name as heard, in any language."""
    table, locator = tables.read(path, "audio", AUDIO.__contains__), Locator([path.parent])
    named = list(dict.fromkeys(name for _, fields in table for name in fields if is_about_heard(name)))
    if unread := [name for name in named if not (is_heard(name) or _is_heard_offset(name))]:
        raise InputError(
            f"{path}: the column `{unread[0]}` is not understood. Name it `heard`, or with a language code as "
            "`heard_de`. For seconds, name it `heard_offset_s` or `heard_de_offset_s`. Otherwise leave out `heard`."
        )
    columns = list(filter(is_heard, named))
    return [
        each for line, fields in table for each in _heard(tables.filled(fields), columns, locator, files.at(path, line))
    ]


def _heard(fields: _Fields, columns: Sequence[str], locator: Locator, where: str) -> Iterator[Heard]:
    """Its language is that of the cell, or else of the column, or else the row's target."""
    for column in columns:
        written = _first(fields, [column], where)
        is_file = bool(written) and os.path.lexists(_clip(written, locator, where).path)
        lang, written = (None, written) if is_file else split_language(written)
        lang = lang or (language_in(fields, TARGET_LANG) if column in tables.HEARD else column.rpartition("_")[2])
        clip = _clip(written, locator, where) if written else None
        place = Place(str(clip.path), clip.track, clip.channel) if clip else Place("")
        yield Heard(place, lang and language_of(lang), _heard_offset_s(fields, column, where))


def _heard_offset_s(fields: _Fields, column: str, where: str) -> float | None:
    """That of this `heard` column alone, or else the row's."""
    among = [f"{kind}_offset{unit}" for kind in (column, *tables.HEARD) for unit in ("_s", "")]
    if (name := next(filter(fields.__contains__, among), None)) is None:
        return None
    offset = _first(fields, [name], where)
    if not (files.is_number(offset) and abs(offset_s := float(offset.replace(",", "."))) < 1e9):
        raise InputError(f"{where}: {name} is {offset!r:.40}. Give a number of seconds.")
    return offset_s


def _clip(written: str, locator: Locator, where: str) -> Clip:
    if "#" not in written or os.path.lexists(locator.find(written, where)):
        return Clip(locator.find(written, where))
    place = place_of(written)
    return Clip(locator.find(place.address, where), track=place.track, channel=place.channel)


def annotations(fields: _Fields, request: Request, where: str, *, has_reference: bool) -> Annotations:
    """A row's texts and language. `has_reference` says that it has a place for one, even if that is empty."""
    reference, transcript = text(fields, REFERENCE, where), text(fields, TRANSCRIPT, where)
    # NeMo's `text` is what a model should write: the translation, unless the row shows it to be the transcript.
    if has_reference or language_in(fields, [*TARGET_LANG, *LANG]) not in (None, request.lang):
        transcript = transcript or text(fields, ["text"], where)
    else:
        reference = text(fields, ["text"], where)
    code = text(fields, SOURCE_LANG, where)
    if "source_lang" in fields and not language(code):
        raise InputError(f"{where}: unknown language {code!r}. Use a code such as en, pt-BR or cmn.")
    source_lang = language(code)
    if code and source_lang and (region := re.fullmatch(r"\w\w[-_](\w\w)", code)):
        source_lang += f"-{region[1].upper()}"
    return Annotations(spoken.words(reference), spoken.words(transcript), source_lang=source_lang, origin=where)


def text(fields: _Fields, among: Sequence[str], where: str) -> str | None:
    """The first of these columns that the row fills."""
    return files.tidy(_first(fields, among, where), where) or None


def language_in(fields: _Fields, among: Sequence[str]) -> str | None:
    return next((language(fields[name]) for name in among if name in fields), None)


def _first(fields: _Fields, among: Sequence[str], where: str) -> str:
    for name in among:
        if (value := fields.get(name)) is not None:
            if isinstance(value, list | dict | bool):
                raise InputError(f"{where}: `{name}` is not text. Give one string.")
            return str(value).strip()
    return ""


def _references_by_language(named: Sequence[str]) -> dict[str, str]:
    """Columns such as `reference_de` or `Translation (fr)`, by their language, unless there is a plain one."""
    parts = [] if set(named) & set(REFERENCE) else [name.rpartition("_") for name in reversed(named)]
    return {code: f"{kind}_{code}" for kind, _, code in parts if kind in REFERENCE and code in _LANGUAGES_IN_NAMES}


def _target(fields: _Fields, request: Request, where: str, *, has_reference: bool) -> str | None:
    """The language that a row says its reference is in."""
    if not (code := text(fields, TARGET_LANG, where)):
        if not has_reference or not (code := text(fields, LANG, where)):
            return None
        if language(code) and language(code) == (language_in(fields, SOURCE_LANG) or request.source_lang):
            return None  # it is that of the speech
    elif _is_transcription(fields):
        return None
    if not language(code) and not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", code) and not request.has_references:
        raise InputError(
            f"{where}: unknown language {code!r}. Give the reference's language as a code such as en, pt-BR or cmn."
        )
    return language(code) or code


def _is_for(lang: str, target: str | None, fields: _Fields) -> bool:
    return (target or language_in(fields, TARGET_LANG)) in (None, lang)


def _check_targets(path: Path, named: Sequence[str], offered: set[str], request: Request) -> None:
    try:
        request.check_target(path, offered)
    except InputError as error:
        if set(named) & set(TARGET_LANG):
            raise
        column = next(name for name in LANG if name in named)
        raise InputError(f"{error} If `{column}` is the language of the speech, rename it `source_lang`.") from error


def _warn_of_unread(path: Path, named: Sequence[str], lacks_references: bool) -> None:
    """Other columns are ignored, but not in silence where one may hold what the manifest otherwise lacks."""
    unread = [name for name in named if name not in _READ and not tables.time_in(name)]
    if unread and lacks_references:
        log.warning(
            "%s has no references, and these columns are not read: %s. If one holds them, name it `reference`.",
            *(path, files.some(unread, 10)),
        )
    timed = {tables.time_in(name) for name in named}
    for time, words in (("start", {"start", "begin", "offset", "onset", "from"}), ("end", {"end", "stop", "to"})):
        alike = [name for name in unread if words & set(name.split("_"))]
        if alike and not timed & {time, "offset"}:
            log.warning(
                "%s: the column %s is not read. If it says what part to play, name it `%s`, and give seconds.",
                *(path, alike[0], time),
            )


def _test_split(path: Path, rows: list[tables.Row]) -> list[tables.Row]:
    """All of them, if none is marked as a test row."""
    splits = [names.folded(str(fields.get("split", ""))) for _, fields in rows]
    if "test" not in splits:
        return rows
    for (line, _), split in zip(rows, splits, strict=True):
        if split != "test" and not split.startswith(("train", "dev", "valid")):
            raise InputError(f"{files.at(path, line)}: unknown split {split!r}. Write train, dev or test.")
    return [row for row, split in zip(rows, splits, strict=True) if split == "test"]


def _is_transcription(fields: _Fields) -> bool:
    return "text" in fields and language_in(fields, SOURCE_LANG) == language_in(fields, TARGET_LANG)


def _nemo_part(clip: Clip, times: Mapping[str, float]) -> Clip:
    start_s, duration_s = times.get("offset", 0), times.get("duration")  # to NeMo, 0 is the rest of the file
    return replace(clip, start_s=start_s, end_s=round(start_s + duration_s, 9) if duration_s else None)


def _timed_part(
    clip: Clip, times: Mapping[str, float], length_of: Callable[[Clip], float | InputError], where: str
) -> Clip:
    """From `start` to `end`, or for a `duration`. The row of a clip may give its times in the talk it was cut from."""
    start_s, end_s, duration_s = times.get("start", times.get("offset", 0)), times.get("end"), times.get("duration")
    end_s = round(start_s + duration_s, 9) if end_s is None and duration_s else end_s
    if end_s is not None and end_s <= start_s:
        raise InputError(f"{where}: this item ends at {end_s:g} s, and starts at {start_s:g} s. Check the times.")
    whole_s = length_of(clip) if start_s and end_s else None
    if end_s and isinstance(whole_s, float) and abs(end_s - start_s - whole_s) <= _SAME_LENGTH_S < end_s - whole_s:
        return clip
    return replace(clip, start_s=start_s, end_s=end_s)


def _fairseq_part(written: str, locator: Locator, rate_of: Callable[[Path], int], where: str) -> Clip | None:
    """`talk.wav:16000:48000` is a first sample and a count."""
    if re.search(r"\.zip:\d+:\d+$|\.npy$", written):
        raise InputError(f"{where}: {written} is features or part of an archive. Give paths of audio files.")
    if not (part := re.fullmatch(r"(.+\.\w+):(\d{1,12}):(\d{1,12})", written)):
        return None
    if not (path := locator.find(part[1], where)).is_file():
        return Clip(path)
    return Clip(path, int(part[2]) / rate_of(path), (int(part[2]) + int(part[3])) / rate_of(path))


def read_list(path: Path, request: Request) -> list[Entry]:
    """SimulEval's input: source.txt with a path a line, and target.txt with a reference a line."""
    # SimulEval's paths start at the working directory, which was often the list's folder or one above it.
    locator = Locator([Path(), *(above(path, levels) for levels in (1, 2, 3))])
    clips = {}
    for line, content in enumerate(files.read_lines(path), 1):
        if written := content.strip().strip('"'):
            audio = locator.find(written, files.at(path, line))
            if not names.is_media(audio) and not audio.suffix[1:].isalnum():
                raise InputError(
                    f"{files.at(path, line)}: this is not the path of an audio file. Give one a line, "
                    "or give --words-per-min if the text itself is the source."
                )
            clips[line] = Clip(audio)
    own = references_beside(path, list(clips), "path") if clips and not request.has_references else [None] * len(clips)
    return [
        replace(entry_of(clip, Annotations(text)), line=line)
        for (line, clip), text in zip(clips.items(), own, strict=True)
    ]


def references_beside(path: Path, on_lines: Sequence[int], noun: str) -> list[str | None]:
    """The references in the target.txt that goes with a source.txt, if there is one, for the items on these lines."""
    name = names.folded(path.name)
    wanted = {name.replace("source", "target"), name.replace("src", "tgt")} - {name}
    targets = [file for file in names.listing(path.parent) if names.folded(file.name) in wanted]
    if not targets:
        return [None] * len(on_lines)
    return list(map(spoken.words, Lines.read(targets[0]).beside(on_lines, noun, path)))


_COLUMNS = ("id", "tts", *REFERENCE, *TRANSCRIPT, *SOURCE_LANG, *TARGET_LANG)


def read_parquet(shards: Sequence[Path], request: Request) -> list[Entry]:
    """Parquet files with the audio inside, as Audio-NTREX-4L has them."""
    rows = [
        (Clip(path, row=number), tables.filled(fields))
        for path in shards
        for number, fields in enumerate(parquet.rows(path, _COLUMNS))
    ]
    for said_in, wanted, check in (
        (TARGET_LANG, request.lang, request.check_target),
        (SOURCE_LANG, request.source_lang, request.check_source),
    ):
        check(shards[0], filter(None, (language_in(fields, said_in) for _, fields in rows)))
        rows = [row for row in rows if wanted and language_in(row[1], said_in) == wanted] or rows

    entries = []
    for clip, fields in rows:
        where = media.describe(clip)
        known = annotations(fields, request, where, has_reference=True)
        name = names.base_name(text(fields, ["audio"], where) or "")
        item_id = text(fields, ["id"], where) or names.stem(name) or f"{clip.path.stem}-{clip.row}"
        if voice := text(fields, ["tts"], where):  # the same text is spoken in each language by each voice
            item_id = "-".join(filter(None, [item_id, known.source_lang, voice]))
        entries.append(Entry(item_id, name or item_id, clip, known))
    return entries
