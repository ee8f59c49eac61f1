"""Audio: both sides as they were heard, or the translations alone."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from live_monitor.audio import to_pcm, wav_bytes
from live_monitor.errors import InputError
from live_monitor.inputs.names import base_name, folded, stem
from live_monitor.result import Result, Scored
from live_monitor.settings import Settings
from live_monitor.speech.tracks import Playback, tracks
from live_monitor.views.export.writing import Files, file_names, one_line
from live_monitor_replay import Reader, read_header

_log = logging.getLogger(__name__)


def as_heard(result: Result) -> Files:
    """Stereo from time zero, with the source left and the system right."""
    names = file_names([each.item.id for each in result.scored])
    files: Files = {}
    for name, each in zip(names, result.scored, strict=True):
        if each.recording is None:
            raise InputError(f"{each.item.id} has no audio, as in a text log. Export it to csv or folder instead.")
        if not each.item.timed:
            raise InputError(f"{each.item.id} is a finished translation, which was never heard live. Export to folder.")
        files[f"{name}.wav"] = partial(_stereo, each.recording, each.settings, each.item.output_rate)
    return files


def translations(result: Result) -> Files:
    """Under its source's name, each translation's audio as it was received, or its text if there was no audio."""
    chosen: dict[str, Scored] = {}
    for each in result.scored:
        earlier = chosen.setdefault(each.item.source_id, each)
        if each.item.complete and not earlier.item.complete:
            chosen[each.item.source_id] = each
    if len(chosen) < len(result.scored):
        _log.info("Of each item's repeats, the first that did not fail is written.")

    stems = {source_id: stem(base_name(each.item.source_name or "")) for source_id, each in chosen.items()}
    uses = Counter(map(folded, stems.values()))
    # Where sources share a name, as the parts of one file do, their ids tell them apart.
    names = file_names([name if name and uses[folded(name)] == 1 else key for key, name in stems.items()])
    files: Files = {}
    for name, each in zip(names, chosen.values(), strict=True):
        if each.recording is None or each.output == "text":
            files[f"{name}.txt"] = partial(_text, each)
        else:
            files[f"{name}.wav"] = partial(_translation, each.recording, each.item.output_rate)
    return files


def _text(scored: Scored) -> str:
    return one_line(scored.item.system_text or scored.item.transcript) + "\n"


def _translation(recording: Path, output_rate: int | None) -> bytes:
    with Reader(recording, output_rate) as reader:
        playback = Playback(reader)
        pcm = b"".join(pcm for _, pcm in playback.chunks())
    return wav_bytes(pcm or bytes(2 * playback.rate), playback.rate)  # many readers refuse a file with no samples


def _stereo(recording: Path, settings: Settings, output_rate: int | None) -> bytes:
    header = read_header(recording)
    rate = max(header.source.sample_rate, output_rate or header.output.sample_rate)
    sides = [np.frombuffer(to_pcm(side), "<i2") for side in tracks(recording, rate, settings, output_rate)]
    both = np.zeros((max(map(len, sides)), 2), "<i2")
    for channel, side in enumerate(sides):
        both[: len(side), channel] = side
    return wav_bytes(both.tobytes(), rate, channels=2)
