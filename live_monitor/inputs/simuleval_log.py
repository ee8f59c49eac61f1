"""Import SimulEval's instances.log, with text or speech as output. A chunk or a word arrives at its delay."""

import codecs
import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from live_monitor.audio import ASR_RATE, asr_samples
from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names, spoken, time_units
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.item import NO_SOURCE, Input, TextOutput, WordsRead, make_recording
from live_monitor.languages import UNSPACED, counted
from live_monitor.result import SourceKind

LOG_NAME = "instances.log"
# Version 1.0 ends each prediction with the first. The second begins a word in SentencePiece.
_END_OF_SENTENCE, _WORD_MARK = "</s>", "▁"


@dataclass(frozen=True)
class _Instance:
    id: str
    """The source's stem, as in a run over the same files, or the index if the log names no source. It is unique."""
    name: str
    """The source's file name."""
    source_path: Path | None
    """None unless the file is there."""
    source_duration_s: float
    reference: str | None
    delays_s: list[float]
    """How much of the source had been read. This is not wall-clock time."""
    elapsed_s: list[float] | None
    """The delays with the time spent computing."""
    line: int


@dataclass(frozen=True)
class TextInstance(_Instance):
    prediction: str
    pieces: list[str]
    """One for each delay, as they stand in `prediction`: its words, or its characters."""
    source_text: str | None = None
    """If the source is text. Its length and the delays are then not in seconds, but in thousands of words."""


@dataclass(frozen=True)
class SpeechInstance(_Instance):
    wav: Path
    """It exists if there are chunks. SimulEval writes none when nothing was said."""
    chunks: list[tuple[float, float, float]]
    """Each one's delay, its start in the WAV, and its duration."""


def is_log(path: Path) -> bool:
    """A log, or the output folder that holds one. One that was saved wrongly counts, so that its reader says how."""
    try:
        if path.is_dir():
            return (path / LOG_NAME).is_file()
        with path.open("rb") as file:
            start = file.read(1 << 16).removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").lstrip().lower()
    except OSError:
        return False
    keys = [key in start for key in (b'"prediction"', b'"delays"')]
    return path.suffix == ".log" or all(keys) or (start.startswith(b"{") and any(keys))


def read_log(path: Path, language: str = "en") -> list[TextInstance | SpeechInstance]:
    """In the order of their `index`, which is that of the test set's lines."""
    log = path / LOG_NAME if path.is_dir() else path
    indices: list[object] = []
    instances: list[TextInstance | SpeechInstance] = []
    lines: dict[tuple[str, str], int] = {}
    for line, fields in files.json_lines(log):
        where = files.at(log, line)
        if not isinstance(fields.get("prediction"), str):
            raise InputError(f"{where}: there is no `prediction`. Give SimulEval's {LOG_NAME}.")
        common = _common(fields, log, line, len(instances))
        if "index" in fields and (first := lines.setdefault((str(fields["index"]), common.name), line)) != line:
            raise InputError(f"{where}: index {fields['index']} is also on line {first}. Keep one of the two.")
        indices.append(fields.get("index"))
        speech = "durations" in fields or "intervals" in fields
        if speech and _source_text(fields):
            raise InputError(f"{where}: the source is text and the output speech, so the log mixes words with time.")
        instances.append(_speech(common, fields, log) if speech else _text(common, fields, language, where))
    if not instances:
        raise InputError(f"{log} is empty. Give the log of a finished evaluation.")
    of_text = [isinstance(each, TextInstance) and bool(each.source_text) for each in instances]
    if any(of_text) and not all(of_text):
        where = files.at(log, instances[of_text.index(False)].line)
        raise InputError(f"{where}: source_length does not count the source's words, as it does on other lines.")
    if not any(of_text):
        _check_units(instances, log)
    found = _with_wavs([instances[at] for at in _order(indices)], log)
    ids = names.unique_ids([instance.id for instance in found])
    return [replace(instance, id=unique) for instance, unique in zip(found, ids, strict=True)]


def _order(indices: list[object]) -> list[int]:
    """Where an index repeats, logs were joined that each count from 0, and only the order of their lines tells."""
    numbers = [float(str(each)) for each in indices if re.fullmatch(r"\d{1,15}(\.0)?", str(each))]
    places = range(len(indices))
    return sorted(places, key=numbers.__getitem__) if len(set(numbers)) == len(indices) else list(places)


def _check_units(instances: Sequence[_Instance], log: Path) -> None:
    def check(among: Sequence[_Instance], is_wrong: Callable[[_Instance], bool], problem: str) -> None:
        if time_units.mostly(signs := [is_wrong(each) for each in among]):
            first = among[signs.index(True)]
            last, length = (f"{1000 * each:.10g}" for each in (max(first.delays_s, default=0), first.source_duration_s))
            raise InputError(f"{files.at(log, first.line)}: {problem.format(last=last, length=length)}")

    check(
        instances,
        lambda each: time_units.source_is_too_short(
            each.source_duration_s, max(len(each.delays_s), len((each.reference or "").split()))
        ),
        "a source_length of {length} is too short to be milliseconds. If the log's times are in seconds, multiply "
        "them by 1000. If they count the words of a text, give those words as `source`.",
    )
    answered = [each for each in instances if each.delays_s]
    check(
        answered,
        lambda each: time_units.times_are_too_early(each.delays_s, each.source_duration_s),
        "the delays end at {last} in a source of {length} ms, so they seem to be in seconds. Give milliseconds.",
    )
    check(
        answered,
        lambda each: time_units.times_are_too_late(each.delays_s, each.source_duration_s),
        "the delays end at {last} in a source of {length} ms, so they seem to be in samples or microseconds. "
        "Give milliseconds.",
    )


def _source_text(fields: dict[str, Any]) -> str | None:
    """A log does not say that its source is text, but the length then counts its words, perhaps with the end mark."""
    if not isinstance(source := fields.get("source"), str):
        return None
    words = source.removesuffix(_END_OF_SENTENCE).split()
    return " ".join(words) if words and fields.get("source_length") in (len(words), len(words) + 1) else None


def _common(fields: dict[str, Any], log: Path, line: int, position: int) -> _Instance:
    where = files.at(log, line)
    length_ms = files.time(fields.get("source_length"), "source_length", where)
    source = "" if _source_text(fields) else fields.get("source") or ""
    if not length_ms:
        raise InputError(f"{where}: source_length is 0. Give the source's length in milliseconds.")
    source = str(source[0] if isinstance(source, list) else source)
    name = files.tidy(names.base_name(source), where) or str(fields.get("index", position))
    if not isinstance(reference := fields.get("reference") or "", str):
        raise InputError(f"{where}: `reference` is not text. Give one reference.")

    delays_s = _times_s(fields.get("delays"), "delays", where)
    for before, after in itertools.pairwise(delays_s):
        if after < before:
            raise InputError(f"{where}: the delays go back from {before:g} to {after:g} s. Give them in order.")
    elapsed_s = _times_s(fields.get("elapsed") or [], "elapsed", where)
    if elapsed_s:
        _one_per_delay(elapsed_s, "elapsed time", delays_s, where)
    places = [Path(source), log.parent / source, log.parent.parent / source] if source else []
    return _Instance(
        id=names.stem(name),
        name=name,
        source_path=next(filter(os.path.isfile, places), None),
        source_duration_s=length_ms / 1000,
        reference=spoken.words(files.tidy(reference, where).removesuffix(_END_OF_SENTENCE).strip()),
        delays_s=delays_s,
        elapsed_s=elapsed_s if any(elapsed_s) else None,
        line=line,
    )


def _times_s(values: object, name: str, where: str) -> list[float]:
    if not isinstance(values, list):
        raise InputError(f"{where}: `{name}` is not a list of times. Give SimulEval's {LOG_NAME}.")
    return [files.time(value, f"one of `{name}`", where) / 1000 for value in values]


def _one_per_delay(values: list[float], noun: str, delays_s: list[float], where: str) -> None:
    if len(values) != len(delays_s):
        raise InputError(
            f"{where}: {counted(len(values), noun)} for {counted(len(delays_s), 'delay')}. Give one for each delay."
        )


def _text(common: _Instance, fields: dict[str, Any], language: str, where: str) -> TextInstance:
    prediction, count = fields["prediction"], len(common.delays_s)
    files.tidy(prediction, where)
    if "prediction_spm" in fields:
        prediction, pieces, kept = _from_subwords(fields["prediction_spm"], count, language, where)
    else:
        ended = prediction.rstrip().endswith(_END_OF_SENTENCE)
        prediction = prediction.rstrip().removesuffix(_END_OF_SENTENCE).rstrip() if ended else prediction
        # The mark has one delay, or none, or in character mode one for each of its own.
        prediction, pieces = _pieces(
            prediction, [count - 1, count, count - len(_END_OF_SENTENCE)] if ended else [count], where
        )
        kept = list(range(len(pieces)))
    elapsed_s = common.elapsed_s and [common.elapsed_s[at] for at in kept]
    timed = replace(common, delays_s=[common.delays_s[at] for at in kept], elapsed_s=elapsed_s)
    return TextInstance(**vars(timed), prediction=prediction, pieces=pieces, source_text=_source_text(fields))


def _pieces(prediction: str, counts: Sequence[int], where: str) -> tuple[str, list[str]]:
    """The text and its pieces. Its accents may have been decomposed since the delays were counted."""
    for text in (prediction, unicodedata.normalize("NFC", prediction)):
        # SimulEval's character mode drops only the ASCII space. Other tools give that a delay too.
        for pieces in (text.split(), list("".join(text.split())), list(text.replace(" ", "")), list(text)):
            if len(pieces) in counts:
                return text, pieces
    words = prediction.split()
    raise InputError(
        f"{where}: {counted(max(counts), 'delay')} for {counted(len(words), 'word')} "
        f"({counted(len(''.join(words)), 'character')}). Give a delay for each word, or for each character."
    )


def _from_subwords(subwords: object, count: int, language: str, where: str) -> tuple[str, list[str], list[int]]:
    """The text, its words or characters, and for each the subword that completes it."""
    if not (isinstance(subwords, list) and len(subwords) == count and all(isinstance(each, str) for each in subwords)):
        raise InputError(f"{where}: `prediction_spm` is not a list with a piece for each delay. Give it as written.")
    texts = [each.replace(_WORD_MARK, " ").replace(_END_OF_SENTENCE, "") for each in subwords]
    files.tidy(text := "".join(texts), where)
    written_by = [at for at, each in enumerate(texts) for _ in each]
    found = list(re.finditer(r"\S" if language in UNSPACED else r"\S+", text))
    return text.strip(), [each[0] for each in found], [written_by[each.end() - 1] for each in found]


def _speech(common: _Instance, fields: dict[str, Any], log: Path) -> SpeechInstance:
    where, delays_s = files.at(log, common.line), common.delays_s
    if intervals := fields.get("intervals"):
        if not isinstance(intervals, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in intervals):
            raise InputError(f"{where}: `intervals` is not a list of pairs. Give each chunk's start and duration.")
        starts_s, durations_s = (_times_s(list(column), "intervals", where) for column in zip(*intervals, strict=True))
        _one_per_delay(starts_s, "interval", delays_s, where)
    else:
        durations_s = _times_s(fields.get("durations", []), "durations", where)
        _one_per_delay(durations_s, "duration", delays_s, where)
        starts_s, end_s = [], 0.0
        for delay_s, duration_s in zip(delays_s, durations_s, strict=True):
            starts_s.append(max(delay_s, end_s))
            end_s = starts_s[-1] + duration_s
    offset_s = min(starts_s, default=0.0)
    if starts_s and "prediction_offset" in fields:
        offset_s = files.time(fields["prediction_offset"], "prediction_offset", where) / 1000
        if offset_s > min(starts_s) + 0.001:
            raise InputError(f"{where}: a chunk starts before `prediction_offset`. Give the log as it was written.")
    chunks = list(zip(delays_s, (max(start_s - offset_s, 0.0) for start_s in starts_s), durations_s, strict=True))
    return SpeechInstance(**vars(common), wav=Path(fields["prediction"]), chunks=chunks)


def _with_wavs(instances: list[TextInstance | SpeechInstance], log: Path) -> list[TextInstance | SpeechInstance]:
    found, missing = [], []
    for instance in instances:
        if isinstance(instance, SpeechInstance) and instance.chunks:
            if wav := _find_wav(instance, log):
                instance = replace(instance, wav=wav)
            else:
                missing.append(f"{names.base_name(str(instance.wav))} (line {instance.line})")
        found.append(instance)
    if missing:
        raise InputError(
            f"{log}: the speech of {len(missing)} of {counted(len(found), 'instance')} is missing: "
            f"{files.some(missing, 50)}. Put the WAVs in {log.parent / 'wavs'}."
        )
    return found


def _find_wav(instance: SpeechInstance, log: Path) -> Path | None:
    # Beside the log first: in a copied folder, the path that was logged may hold a later evaluation's speech.
    name = names.base_name(str(instance.wav))
    places = [log.parent / "wavs" / name, log.parent / instance.wav, instance.wav, log.parent / name]
    logged_s = max(start_s + duration_s for _, start_s, duration_s in instance.chunks)
    slack_s = 0.05 + len(instance.chunks) / 8000  # each gap is rounded down to whole samples
    present = list(filter(os.path.isfile, places))
    for wav in present:
        if abs(media.duration_s(wav) - logged_s) <= slack_s:
            return wav
    if present:
        raise InputError(
            f"{files.at(log, instance.line)}: the log has {logged_s:.2f} s of speech, but {present[0]} is "
            f"{media.duration_s(present[0]):.2f} s long. Give the WAVs that were written with this log."
        )
    return None


def import_log(path: Path, scratch: Path, *, elapsed: bool, language: str = "en") -> Iterator[Input]:
    kind: SourceKind = "log-elapsed" if elapsed else "log-delays"
    for index, instance in enumerate(read_log(path, language)):
        if isinstance(instance, TextInstance) and instance.source_text:
            if elapsed:
                raise InputError(f"the source of {path} is text, so it has no `elapsed` times. Leave out --elapsed.")
            yield _of_text_source(instance)
            continue
        times_s = (instance.elapsed_s if elapsed else instance.delays_s) or []
        if instance.delays_s and not times_s:
            raise InputError(f"{files.at(path, instance.line)}: there are no `elapsed` times. Leave out --elapsed.")
        if elapsed and times_s and max(times_s) < max(instance.delays_s) / 100:
            raise InputError(
                f"{files.at(path, instance.line)}: the `elapsed` times are far below the delays, so they seem to be "
                "in seconds. Give milliseconds."
            )
        if instance.source_duration_s > 3600 * media.MAX_SOURCE_HOURS:
            raise InputError(
                f"{files.at(path, instance.line)}: the source is over {media.MAX_SOURCE_HOURS} hours long."
            )
        times_s = list(accumulate(times_s, max))
        annotations = Annotations(reference=instance.reference)
        if isinstance(instance, TextInstance):
            text = TextOutput(kind, list(zip(times_s, _fragments(instance), strict=True)))
            yield Input(instance.id, instance.id, instance.name, instance.source_duration_s, annotations, text)
        else:
            yield replace(_speech_input(instance, times_s, kind, scratch / str(index)), annotations=annotations)


def _of_text_source(instance: TextInstance) -> Input:
    length, *delays = (round(1000 * each, 6) for each in (instance.source_duration_s, *instance.delays_s))
    by_character = instance.pieces != instance.prediction.split()
    read = WordsRead(_of_whole_letters(instance.pieces, delays) if by_character else delays, length, by_character)
    text = TextOutput("untimed", [(0, instance.prediction)], words_read=read)
    return Input(
        instance.id, instance.id, instance.name, 0, Annotations(instance.reference, instance.source_text), text
    )


def _of_whole_letters(characters: list[str], delays: list[float]) -> list[float]:
    """A letter and its accent count once, from when both are there."""
    letter, kept = "", list[float]()
    for character, delay in zip(characters, delays, strict=True):
        if len(letter := unicodedata.normalize("NFC", letter + character)) == 1:
            del kept[-1:]
        letter = letter[-1]
        kept.append(delay)
    return kept


def _fragments(instance: TextInstance) -> list[str]:
    """Each piece with the space that follows it."""
    starts, end = [], 0
    for piece in instance.pieces:
        starts.append(instance.prediction.index(piece, end))
        end = starts[-1] + len(piece)
    return [instance.prediction[start:end] for start, end in pairwise([*starts, len(instance.prediction)])]


def _speech_input(instance: SpeechInstance, times_s: list[float], kind: SourceKind, folder: Path) -> Input:
    pcm = media.decode(instance.wav, ASR_RATE) if instance.chunks else b""
    chunks = []
    for at_s, (_, start_s, duration_s) in zip(times_s, instance.chunks, strict=True):
        size = 2 * asr_samples(duration_s)
        chunks.append((at_s, pcm[2 * asr_samples(start_s) :][:size].ljust(size, b"\0")))
    size = 2 * max(1, asr_samples(instance.source_duration_s))
    source = media.decode(instance.source_path, ASR_RATE) if instance.source_path else b""
    found = abs(len(source) - size) <= 2 * asr_samples(0.1)  # otherwise it is another file of the same name
    source = (source if found else b"")[:size].ljust(size, b"\0")
    return make_recording(folder, kind, (instance.id, instance.name), source, chunks, {} if found else {NO_SOURCE: ""})
