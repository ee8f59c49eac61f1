"""Tell what a path holds and give its items. Other people's audio and subtitles are made into recordings."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm
from live_monitor.errors import InputError
from live_monitor.inputs import annotations, files, media, simuleval_log, simulstream_log, tables, testsets
from live_monitor.inputs.annotations import for_language
from live_monitor.inputs.entries import Annotations, Entry
from live_monitor.inputs.heard import import_heard
from live_monitor.inputs.item import Input, TextOutput, in_real_time, make_recording, of_recording
from live_monitor.inputs.matching import match_translations
from live_monitor.inputs.places import Place, outputs_of, place_of
from live_monitor.inputs.simuleval_log import import_log
from live_monitor.languages import language_of
from live_monitor.metrics.outputs import matching
from live_monitor.settings import (
    Arguments,
    HeardSettings,
    ImportSettings,
    References,
    Settings,
    analysis_settings,
    langs_of,
    layered,
)
from live_monitor.speech.stream import find_speech
from live_monitor_replay import find_recordings
from live_monitor_replay.header import HEADER_FILE


@contextmanager
def inputs_at(path: Path, arguments: Arguments) -> Iterator[list[tuple[Input, Settings]]]:
    """Each with its settings. Other people's audio is put into recordings that last until the block ends."""
    given, importing = layered(References, arguments), layered(ImportSettings, arguments)
    if only := _chosen(path, langs_of(arguments)):
        arguments = {**arguments, "lang": None}
    asked, hearing = analysis_settings(arguments), layered(HeardSettings, arguments)
    heard = outputs_of(hearing)
    manifest = None if heard or importing.test_set or _has_recordings(path) else testsets.heard_manifest(path)
    if hearing.offset_s not in (None, ()) and not heard:
        raise InputError("--offset-s is for --heard. In a test set, give a column `heard_offset_s`.")
    with tempfile.TemporaryDirectory() as name:
        if heard or manifest:
            if importing != ImportSettings() or asked.output_rate:
                raise InputError("--test-set, --elapsed and --output-rate are not for files that were heard.")
            lang = asked.lang if arguments.get("lang") or asked.between else None
            inputs = import_heard(manifest or path, heard, given, asked, lang, Path(name))
            arguments = {**arguments, "lang": None}  # an output's own comes first
        else:
            recorded = partial(_recordings, path, given, asked.lang if arguments.get("lang") else None, only)
            inputs = _inputs(path, for_language(given, asked.lang), asked, importing, recorded, Path(name))
        yield [(item, analysis_settings(arguments, item.recorded_settings)) for item in inputs]


def _has_recordings(path: Path) -> bool:
    return any(path.glob(HEADER_FILE)) or any(path.glob(f"*/{HEADER_FILE}"))


def _chosen(path: Path, codes: Sequence[str]) -> list[str]:
    """In a run with several outputs, --lang chooses among them. Elsewhere it says what the one output is in."""
    inputs = map(of_recording, find_recordings(path)) if codes and _has_recordings(path) else ()
    languages = {item.output_name: language_of(_lang_of(item)) for item in inputs if item.output_name}
    return matching(codes, languages, path) if len(languages) > 1 else []


def _lang_of(item: Input) -> str:
    return analysis_settings({}, item.recorded_settings).lang


def _recordings(path: Path, given: References, lang: str | None, only: Sequence[str]) -> list[Input]:
    """Each output gets the references of its own language."""
    every = sorted(map(of_recording, find_recordings(path)), key=lambda item: item.index)
    inputs = [item for item in every if not only or item.output_name in only]
    langs = {name: lang or _lang_of(item) for name, item in {each.output_name: each for each in inputs}.items()}
    several, found = len(set(map(language_of, langs.values()))) > 1, dict[object, Input]()
    for name, own in langs.items():
        of_output = [item for item in inputs if item.output_name == name]
        found |= {item.output: item for item in _annotated(of_output, for_language(given, own, several=several))}
    return [found[item.output] for item in inputs]


def _inputs(
    path: Path,
    given: References,
    settings: Settings,
    importing: ImportSettings,
    recorded: Callable[[], list[Input]],
    scratch: Path,
) -> list[Input]:
    place, test_set, elapsed = place_of(path), importing.test_set, importing.elapsed
    if place.channel or (place.track and not place.path.is_file()):
        raise InputError(f"{path} is only one side. Give the other as --heard.")
    path = place.path
    of_simulstream = test_set is None and simulstream_log.is_log(path)
    is_log = of_simulstream or (test_set is None and simuleval_log.is_log(path))
    if elapsed and not is_log:
        raise InputError(f"--elapsed is for SimulEval's and simulstream's logs, and {path} is none. Leave it out.")
    if settings.output_rate and (is_log or test_set is not None or path.is_file()):
        raise InputError(
            f"--output-rate is for a run's recordings, and the audio of {path} states its own. Leave it out."
        )
    if test_set is not None:
        entries = testsets.read_for(test_set, given, settings)
        return list(import_translations(path, entries, scratch))
    if of_simulstream:
        return _annotated(list(simulstream_log.import_log(path, elapsed=elapsed)), given)
    if is_log:
        return _annotated(list(import_log(path, scratch, elapsed=elapsed, language=settings.language)), given)
    if not path.is_file():
        return recorded()
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Check that it was written to the end.")
    if path.suffix in (".json", ".jsonl", ".pcm"):
        raise InputError(f"{path} is neither a recording, a log nor a stereo file. Give the folder of a run.")
    if path.suffix.lower() in tables.DELIMITED:
        raise InputError(
            f"{path} does not say what was heard. Give it the columns `audio` and `heard`, or use --heard."
        )
    return _annotated([import_stereo(place, scratch / "stereo")], given)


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


def import_stereo(place: Place, folder: Path) -> Input:
    """Time zero is the start of the file. The source ends with its last speech, since the file runs on past it."""
    path = place.path
    left, right = (media.decode(path, ASR_RATE, channel, place.track) for channel in (0, 1))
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
