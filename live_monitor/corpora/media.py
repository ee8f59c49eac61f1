"""Decode any media file to the mono PCM16 that a system is sent."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from live_monitor.audio import Resampler, Samples, to_pcm
from live_monitor.errors import InputError


def name_of(path: Path) -> str:
    """The file's name as text, whatever bytes it is made of."""
    return os.fsencode(path.name).decode(errors="replace")


def decode(path: Path, rate: int, channel: int | None = None) -> bytes:
    """The file's first audio track at `rate`, its level unchanged: all channels averaged, or one of a stereo pair."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one audio or video file.")
    try:
        # An open file, not a name: FFmpeg would take a name with a colon for a network address.
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError(f"{path} is empty. Give a file with speech in it.")
            with av.open(file, mode="r", metadata_errors="replace") as container:
                if not container.streams.audio:
                    raise InputError(f"{path} has no audio track. Give a file with speech in it.")
                if channel is not None and (channels := container.streams.audio[0].layout.nb_channels) != 2:
                    raise InputError(
                        f"{path} is not stereo (channels: {channels}). Put the source left and the translation right."
                    )
                pcm = b"".join(map(to_pcm, _mono(container.decode(audio=0), rate, channel)))
    except av.FFmpegError as error:
        raise InputError(
            f"{path} cannot be decoded ({error.strerror}). Give an undamaged audio or video file."
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if not pcm:
        raise InputError(f"{path} holds no audio. Give a file with speech in it.")
    return pcm


def _mono(frames: Iterator[av.AudioFrame], rate: int, channel: int | None) -> Iterator[Samples]:
    # Files joined end to end can change rate or layout midway.
    for (from_rate, _, _), run in itertools.groupby(frames, lambda f: (f.rate, f.layout.name, f.format.name)):
        to_floats = av.AudioResampler(format="flt")
        resampler = Resampler(from_rate, rate)
        for frame in run:
            for floats in to_floats.resample(frame):
                channels = floats.to_ndarray().reshape(floats.samples, -1)
                wanted = channels if channel is None else channels[:, channel : channel + 1]
                yield resampler.feed(wanted.mean(axis=1, dtype=np.float32))
        yield resampler.flush()
