"""Tell what a path holds and give its items. A stereo file and a folder of translations are made into recordings."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm
from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, media, names, simuleval_log, simulstream_log, testsets
from live_monitor.inputs.entries import Annotations, Entry
from live_monitor.inputs.item import Input, TextOutput, in_real_time, make_recording, of_recording
from live_monitor.inputs.simuleval_log import import_log
from live_monitor.languages import counted
from live_monitor.settings import References, Settings
from live_monitor.speech.stream import find_speech
from live_monitor_replay import find_recordings


@contextmanager
def inputs_at(
    path: Path, given: References, settings: Settings, test_set: Path | None, elapsed: bool
) -> Iterator[list[Input]]:
    """Other people's audio is put into recordings that last until the block ends."""
    of_simulstream = test_set is None and simulstream_log.is_log(path)
    is_log = of_simulstream or (test_set is None and simuleval_log.is_log(path))
    if elapsed and not is_log:
        raise InputError(f"--elapsed is for SimulEval's and simulstream's logs, and {path} is none. Leave it out.")
    if settings.output_rate and (is_log or test_set is not None or path.is_file()):
        raise InputError(
            f"--output-rate is for a run's recordings, and the audio of {path} states its own. Leave it out."
        )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if test_set is not None:
            entries = testsets.read(test_set, given, settings.lang, settings.source_lang)
            yield list(import_translations(path, entries, scratch))
        elif of_simulstream:
            yield _annotated(list(simulstream_log.import_log(path, elapsed=elapsed)), given)
        elif is_log:
            yield _annotated(list(import_log(path, scratch, elapsed=elapsed, language=settings.language)), given)
        elif not path.is_file():
            yield _annotated(sorted(map(of_recording, find_recordings(path)), key=lambda item: item.index), given)
        elif not path.stat().st_size:
            raise InputError(f"{path} is empty. Check that it was written to the end.")
        elif path.suffix in (".json", ".jsonl", ".pcm"):
            raise InputError(f"{path} is neither a recording, a log nor a stereo file. Give the folder of a run.")
        else:
            yield _annotated([import_stereo(path, scratch / "stereo")], given)


def _annotated(inputs: list[Input], given: References) -> list[Input]:
    if given == References():
        return inputs
    # The repeats of a source share its line of each file.
    talks = {item.source_id: (item.name, item.duration_s) for item in inputs}
    if len(talks) > 1 and (given.ref_file or given.source_text) and not given.segments and not _in_set_order(inputs):
        raise InputError(
            "some first recordings are gone, as after --keep, so it is not known which line is for which source. "
            "Score each recording alone, with its own text."
        )
    extras = dict(zip(talks, annotations.read(given, list(talks.values())), strict=True))
    return [replace(item, annotations=_layered(item, extras[item.source_id])) for item in inputs]


def _in_set_order(inputs: list[Input]) -> bool:
    """Whether the sources first appear as they do in their test set. A run counts from 0, and a watch from 1."""
    firsts = {item.source_id: item for item in reversed(inputs)}.values()
    return all(item.id == item.source_id for item in firsts) or all(item.index <= len(firsts) for item in firsts)


def _layered(item: Input, extra: Annotations) -> Annotations:
    own = item.annotations
    if own.sentences and not extra.sentences and (extra.reference or extra.source_text):
        raise InputError(f"{item.id} was recorded with segments. Give --segments too, with a line of text for each.")
    spans = {(each.start_s, each.end_s) for each in own.sentences}
    same = tuple(each for each in extra.sentences if (each.start_s, each.end_s) in spans)
    if same and len(same) == len(own.sentences) and not (extra.reference or extra.source_text):
        extra = replace(extra, sentences=same)  # the others were only notes, such as "(Applause)"
    if extra.sentences and len(extra.sentences) == len(own.sentences):  # new times or texts for the same sentences
        sentences = tuple(
            replace(new, reference=new.reference or old.reference, source_text=new.source_text or old.source_text)
            for old, new in zip(own.sentences, extra.sentences, strict=True)
        )
        extra = replace(extra, sentences=sentences)
    return testsets.layered(own, extra)


def import_stereo(path: Path, folder: Path) -> Input:
    """Time zero is the start of the file. The source ends with its last speech, since the file runs on past it."""
    left, right = (media.decode(path, ASR_RATE, channel) for channel in (0, 1))
    _check_different(from_pcm(left), from_pcm(right), path)
    if not (speech := find_speech(left, ASR_RATE)):
        raise InputError(f"{path} has no speech on its left channel. Put the source left and the translation right.")
    name = media.name_of(path)
    source = left[: 2 * asr_samples(speech[-1][1])]
    return make_recording(folder, "stereo", (Path(name).stem, name), source, in_real_time(right))


def _check_different(left: Samples, right: Samples, path: Path) -> None:
    if np.dot(left, right) ** 2 > 0.995 * np.dot(left, left) * np.dot(right, right):
        raise InputError(f"both channels of {path} are the same. Put the source left and the translation right.")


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
