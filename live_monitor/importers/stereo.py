"""Make a recording out of a stereo file from elsewhere: the source on the left, the translation on the right."""

from pathlib import Path

import numpy as np

from live_monitor.audio import ASR_RATE, asr_samples, from_pcm, to_pcm
from live_monitor.corpora import media
from live_monitor.errors import InputError
from live_monitor.importers.inputs import Input, in_real_time, make_recording
from live_monitor.speech.stream import find_speech

_BLOCK = asr_samples(0.05)


def import_stereo(path: Path, folder: Path) -> Input:
    """Time zero is the start of the file. The source ends with its last speech, since the file runs on past it."""
    left, right = (media.decode(path, ASR_RATE, channel) for channel in (0, 1))
    right = _without_crosstalk(left, right, path)
    if not (speech := find_speech(left, ASR_RATE)):
        raise InputError(f"{path} has no speech on its left channel. Put the source left and the translation right.")
    name = media.name_of(path)
    source = left[: 2 * asr_samples(speech[-1][1])]
    return make_recording(folder, "stereo", (Path(name).stem, name), source, in_real_time(right))


def _without_crosstalk(left: bytes, right: bytes, path: Path) -> bytes:
    """Silence the right channel wherever it is only a faint copy of the left. The VAD would hear that as speech."""
    source, output = (np.pad(from_pcm(pcm), (0, -len(pcm) // 2 % _BLOCK)).reshape(-1, _BLOCK) for pcm in (left, right))
    both, source_power, output_power = (source * output).sum(1), (source**2).sum(1), (output**2).sum(1)
    if both.sum() ** 2 > 0.9 * source_power.sum() * output_power.sum():
        raise InputError(f"both channels of {path} are the same. Put the source left and the translation right.")
    output[(both**2 > 0.5 * source_power * output_power) & (output_power < source_power / 100)] = 0
    return to_pcm(output.ravel())[: len(right)]
