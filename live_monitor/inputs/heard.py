"""The items of `score --heard`: each source with each of its outputs, from files, folders or a test set's column."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import manifests, matching, media, names, pairs, segments, subtitles, testsets
from live_monitor.inputs.annotations import for_language
from live_monitor.inputs.entries import Clip, Entry
from live_monitor.inputs.item import Input
from live_monitor.inputs.pairs import Content, Floor
from live_monitor.inputs.places import Heard, Place, check_two_way, place_of
from live_monitor.languages import counted, language_of
from live_monitor.settings import References, Settings

log = logging.getLogger(__name__)

# The language of a set's output is told from so many of its files.
_FILES_TO_TELL = 8
_NOTHING = Place("")


@dataclass(frozen=True)
class _Output:
    """A booth or a track of subtitles, with what it has for each source. `as_floor` is as in `pairs.recorded`."""

    lang: str
    heard: list[tuple[Entry, Heard]]
    as_floor: bool

    @property
    def nothing(self) -> Content:
        """What stands for a missing file: an empty one of the same kind as the others."""
        first = next(each.place for _, each in self.heard if each.place != _NOTHING)
        return Content(fragments=[] if subtitles.is_named_so(first.path) else None)


def import_heard(
    source: Path, given: Sequence[Heard], references: References, settings: Settings, lang: str | None, scratch: Path
) -> list[Input]:
    """With none `given`, the outputs are those that the manifest `source` names.

    `lang` is for any that names no language. One source and one output are in memory at a time.
    """
    if subtitles.is_named_so(pairs.checked_file(place_of(source))):
        raise InputError(f"{source} is subtitles, and the source must be speech. Give the speaker first, then --heard.")
    floor_of, content_of = lru_cache(1)(Floor), lru_cache(1)(pairs.content_of)

    @cache
    def entries_for(language: str | None) -> list[Entry]:
        if settings.between:
            return testsets.read_for(source, references, settings)
        entries = testsets.read(source, for_language(references, language), language, settings.source_lang)
        if settings.source_lang:
            known = [replace(each.annotations, source_lang=settings.source_lang) for each in entries]
            return [replace(each, annotations=own) for each, own in zip(entries, known, strict=True)]
        return entries

    def output(named: str | None, pair: Callable[[list[Entry]], list[tuple[Entry, Heard]]]) -> _Output:
        found, as_floor = named or lang, False
        if found is None:
            some = [(entry, each.place) for entry, each in pair(entries_for(None)) if each.place != _NOTHING]
            contents = (content_of(place) for _, place in some[:_FILES_TO_TELL])
            found, as_floor = pairs.language_heard(
                contents, floor_of(some[0][0].audio, some[0][0].annotations.source_lang)
            )
            if found:
                log.info("%s is taken to be in %s. If it is not, give its language.", _called(some), found)
        found = found or settings.lang
        return _Output(found, pair(entries_for(found)), as_floor)

    check_two_way(given, settings)
    for each in given:
        pairs.checked_file(each.place)
    outputs = [output(each.lang, partial(_paired, each)) for each in given]
    for named in [] if given else dict.fromkeys(each.lang for each in manifests.heard_in(source)):
        outputs.append(output(named, partial(_in_column, named)))
    _check_references(outputs)
    return _recorded(outputs, floor_of, content_of, scratch)


def _recorded(
    outputs: Sequence[_Output],
    floor_of: Callable[[Clip, str | None], Floor],
    content_of: Callable[[Place], Content],
    scratch: Path,
) -> list[Input]:
    by_source: dict[tuple[str, Clip], list[tuple[str, _Output, Entry, Heard]]] = {}
    for name, output in zip(names.unique_ids([each.lang for each in outputs]), outputs, strict=True):
        _check_parts(output)
        for entry, heard in output.heard:
            by_source.setdefault((entry.id, entry.audio), []).append((name, output, entry, heard))
    inputs: list[Input] = []
    for of_source in by_source.values():
        for name, output, entry, heard in of_source:
            floor = floor_of(entry.audio, entry.annotations.source_lang)
            _check_sentences(entry, floor)
            content = output.nothing if heard.place == _NOTHING else content_of(heard.place)
            own = replace(entry, id=f"{entry.id}.{name}") if len(outputs) > 1 else entry
            folder = scratch / str(len(inputs))
            made = pairs.recorded(folder, own, floor, heard, content, output.lang, name, as_floor=output.as_floor)
            inputs.append(replace(made, source_id=entry.id, index=len(inputs)))
    unique = names.unique_ids([each.id for each in inputs])
    return [replace(each, id=own) for each, own in zip(inputs, unique, strict=True)]


def _called(some: Sequence[tuple[Entry, Place]]) -> str:
    first = some[0][1]
    name = media.describe(Clip(first.path, track=first.track, channel=first.channel))
    return name if len(some) == 1 else f"{name}, with {counted(len(some) - 1, 'other file')},"


def _paired(heard: Heard, entries: list[Entry]) -> list[tuple[Entry, Heard]]:
    """A folder has a file for each source, by its name. --offset-s takes the place of the rows' own offsets."""

    def own(entry: Entry, place: Place) -> tuple[Entry, Heard]:
        return entry, Heard(place, heard.lang, entry.heard_offset_s if heard.offset_s is None else heard.offset_s)

    if heard.place.path.is_dir():
        has_parts = bool(heard.place.track or heard.place.channel)
        found = matching.match_translations(heard.place.path, entries, subtitles.SUFFIXES, may_be_source=has_parts)
        places = [replace(heard.place, address=str(path)) if path else _NOTHING for path in found]
        return [own(entry, place) for entry, place in zip(entries, places, strict=True)]
    if len(entries) > 1:
        raise InputError(
            f"the source is a set of {len(entries)} items, and {heard.place.address} is one file. "
            "Give --heard a folder with a file for each, or give the set a `heard` column."
        )
    return [own(entries[0], heard.place)]


def _in_column(lang: str | None, entries: list[Entry]) -> list[tuple[Entry, Heard]]:
    found = [(entry, each) for entry in entries for each in entry.heard if each.lang == lang]
    if all(each.place == _NOTHING for _, each in found):
        raise InputError(f"no row names what was heard{f' in {lang}' if lang else ''}. Fill its column, or remove it.")
    for _, each in found:
        if each.place != _NOTHING:
            pairs.checked_file(each.place)
    return found


def _check_parts(output: _Output) -> None:
    uses = Counter(heard.place for _, heard in output.heard)
    for entry, heard in output.heard:
        clip, place = entry.audio, heard.place
        if place == _NOTHING:
            continue
        is_same_file = clip.path.exists() and clip.path.samefile(place.path)
        if is_same_file and (clip.track or 1, clip.channel) == (place.track or 1, place.channel):
            raise InputError(
                f"{media.describe(clip)} is both the source and what was heard. "
                "Give another file, or choose a part of each with #track=N or #channel=N."
            )
        if (clip.start_s or clip.end_s) and (is_same_file or uses[place] > 1):
            raise InputError(
                f"{entry.id} is cut from {entry.name}, and what was heard of it cannot be cut at the same times, as "
                "it lags. Score the whole file, and give the times as --segments."
            )


def _check_sentences(entry: Entry, floor: Floor) -> None:
    last_s = max((sentence.end_s for sentence in entry.annotations.sentences), default=0)
    segments.check_end(entry.annotations.origin or entry.id, last_s, entry.name, floor.whole_s)


def _check_references(outputs: Sequence[_Output]) -> None:
    """Scored against another language's references, any output would look bad."""
    languages: dict[tuple[str | None, ...], str] = {}
    for output in outputs:
        own = tuple(entry.annotations.reference for entry, _ in output.heard)
        if any(own) and (other := languages.setdefault(own, language_of(output.lang))) != language_of(output.lang):
            raise InputError(
                f"one reference cannot be for both {other} and {output.lang}. Put {{lang}} in --ref-file, "
                f"or give a test set with the columns reference_{other} and reference_{language_of(output.lang)}."
            )
