"""Make a recording out of a stereo file from elsewhere: the source on the left, the translation on the right."""

from pathlib import Path

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm
from live_monitor.errors import InputError
from live_monitor.inputs import media
from live_monitor.inputs.item import Input, in_real_time, make_recording
from live_monitor.speech.stream import find_speech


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
