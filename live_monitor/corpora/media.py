"""Decode any media file to the mono PCM16 that a system is sent."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from live_monitor.audio import Resampler, Samples, to_pcm
from live_monitor.errors import InputError


def decode(path: Path, rate: int) -> bytes:
    """The file's first audio track, its channels averaged, at `rate`. Its level is left as it is."""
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
                pcm = b"".join(map(to_pcm, _mono(container.decode(audio=0), rate)))
    except av.FFmpegError as error:
        raise InputError(
            f"{path} cannot be decoded ({error.strerror}). Give an undamaged audio or video file."
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if not pcm:
        raise InputError(f"{path} holds no audio. Give a file with speech in it.")
    return pcm


def _mono(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[Samples]:
    # Files joined end to end can change rate or layout midway.
    for (from_rate, _, _), run in itertools.groupby(frames, lambda f: (f.rate, f.layout.name, f.format.name)):
        to_floats = av.AudioResampler(format="flt")
        resampler = Resampler(from_rate, rate)
        for frame in run:
            for floats in to_floats.resample(frame):
                channels = floats.to_ndarray().reshape(floats.samples, -1)
                yield resampler.feed(channels.mean(axis=1, dtype=np.float32))
        yield resampler.flush()
