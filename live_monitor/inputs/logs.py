"""SimulEval's logs as items. A chunk or a word is taken to arrive at its delay."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from live_monitor.analysis.evidence import NO_SOURCE, SourceKind
from live_monitor.audio import ASR_RATE, asr_samples
from live_monitor.corpora import files, logs, media
from live_monitor.corpora.entries import Annotations
from live_monitor.errors import InputError
from live_monitor.inputs.item import Input, TextOutput, make_recording


def import_log(path: Path, scratch: Path, *, elapsed: bool) -> Iterator[Input]:
    kind: SourceKind = "log-elapsed" if elapsed else "log-delays"
    for index, instance in enumerate(logs.read_log(path)):
        times_s = (instance.elapsed_s if elapsed else instance.delays_s) or []
        if instance.delays_s and not times_s:
            raise InputError(f"{files.at(path, instance.line)}: there are no `elapsed` times. Leave out --elapsed.")
        if instance.source_duration_s > 3600 * media.MAX_SOURCE_HOURS:
            raise InputError(
                f"{files.at(path, instance.line)}: the source is over {media.MAX_SOURCE_HOURS} hours long."
            )
        times_s = list(accumulate(times_s, max))
        annotations = Annotations(reference=instance.reference)
        if isinstance(instance, logs.TextInstance):
            text = TextOutput(kind, list(zip(times_s, _fragments(instance), strict=True)))
            yield Input(instance.id, instance.id, instance.name, instance.source_duration_s, annotations, text)
        else:
            yield replace(_speech(instance, times_s, kind, scratch / str(index)), annotations=annotations)


def _fragments(instance: logs.TextInstance) -> list[str]:
    """Each piece with the space that follows it."""
    starts, end = [], 0
    for piece in instance.pieces:
        starts.append(instance.prediction.index(piece, end))
        end = starts[-1] + len(piece)
    return [instance.prediction[start:end] for start, end in pairwise([*starts, len(instance.prediction)])]


def _speech(instance: logs.SpeechInstance, times_s: list[float], kind: SourceKind, folder: Path) -> Input:
    pcm = media.decode(instance.wav, ASR_RATE) if instance.chunks else b""
    chunks = []
    for at_s, (_, start_s, duration_s) in zip(times_s, instance.chunks, strict=True):
        size = 2 * asr_samples(duration_s)
        chunks.append((at_s, pcm[2 * asr_samples(start_s) :][:size].ljust(size, b"\0")))
    size = 2 * max(1, asr_samples(instance.source_duration_s))
    source = media.decode(instance.source_path, ASR_RATE) if instance.source_path else b""
    found = abs(len(source) - size) <= 2 * asr_samples(0.1)  # otherwise it is another file of the same name
    source = (source if found else b"")[:size].ljust(size, b"\0")
    return make_recording(folder, kind, (instance.id, instance.name), source, chunks, [] if found else [NO_SOURCE])
