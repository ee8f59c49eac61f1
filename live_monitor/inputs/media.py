"""Decode any media file, or a Parquet row that holds one, to mono PCM16, or check it and tell its length."""

import contextlib
import functools
import io
import itertools
import logging
import math
import os
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from live_monitor.audio import Resampler, Samples, silence, to_pcm
from live_monitor.errors import InputError
from live_monitor.inputs import decoding, parquet, tracks
from live_monitor.inputs.decoding import Magnitudes, Phases, Track, format_of
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.subtitles import Cue
from live_monitor.languages import counted

log = logging.getLogger(__name__)

MAX_SOURCE_HOURS = 12
"""A source is held in memory while it plays: 12 hours are 1.4 GB at 16 kHz."""
_MAX_SOURCE_S = MAX_SOURCE_HOURS * 3600
_MAX_GAP_S = 3600
_MAX_PIPE_GIB = 8
# A file is refused if more than both of these cannot be decoded.
_MAX_LOST_S, _MAX_LOST_SHARE = 1, 0.05
# A wild float would ring through the resampler.
_LARGEST_FLOAT = 16
# Before PyAV 19, a title that is not UTF-8 is an error unless this is given. From 19, there is no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


class _Block(NamedTuple):
    """A frame, the silence before it, and which of the joined files it is from."""

    gap_s: float
    frame: av.AudioFrame
    part: int
    is_raw_float: bool


@dataclass(frozen=True)
class _Survey:
    """What one pass over a whole file found, so that every cut of it is mixed alike."""

    duration_s: float
    channels: frozenset[int]
    full_scale: float
    signs: Mapping[tuple[int, int], Samples]
    """By part and number of channels, where some are inverted."""


def name_of(path: Path) -> str:
    """The file's name as text, whatever bytes it is made of."""
    return os.fsencode(path.name).decode(errors="replace")


def decode(path: Path, rate: int, channel: int | None = None, track: int | None = None) -> bytes:
    """The file's first audio track at `rate`: all channels averaged, or one of a stereo pair. See docs/media.md."""
    return _decode(Clip(path, track=track), rate, channel)


def decode_clip(clip: Clip, rate: int) -> bytes:
    """As `decode`, for a part of a file or a row of a Parquet file. A part ends with the file at the latest."""
    return _decode(clip, rate, None)


def duration_s(path: Path) -> float:
    """The length of the file's first audio track, as it will play. All of it is checked."""
    return _duration_s(Clip(path), None)


def sample_rate(path: Path) -> int:
    with _opened(Clip(path), None) as file, _container(Clip(path), file) as container:
        return container.streams.audio[0].codec_context.sample_rate


def tracks_of(path: Path) -> list[tracks.Listed]:
    with _opened(Clip(path), None) as file, _any_container(file) as container:
        return tracks.listed(container)


def priming_s(clip: Clip) -> float:
    """As `decoding.priming_s`."""
    with _opened(clip, None) as file, _container(clip, file) as container:
        return decoding.priming_s(container)


def subtitles_of(clip: Clip) -> list[Cue]:
    """Those of the clip's track, on the clock of the file's sound."""
    assert clip.track is not None
    with _opened(clip, None) as file:
        with _any_container(file) as container:
            sound = Track(container)
            if container.streams.audio:
                next(sound.frames(), None)
        with _any_container(file) as container:
            return list(tracks.cues(container, clip.track, sound.zero_s or 0, describe(clip)))


def durations_s(clips: Iterable[Clip]) -> dict[Clip, float | InputError]:
    """For each clip, the length of the whole file or row that it is part of, or what is wrong with that."""
    found: dict[Clip, float | InputError] = {}
    wholes = {clip: replace(clip, start_s=0.0, end_s=None) for clip in clips}
    rows: dict[Path, set[int]] = {}

    def measure(whole: Clip, data: bytes | None) -> None:
        try:
            found[whole] = _duration_s(whole, data)
        except InputError as error:
            found[whole] = error.with_traceback(None)

    for whole in dict.fromkeys(wholes.values()):
        if whole.row is None:
            measure(whole, None)
        else:
            rows.setdefault(whole.path, set()).add(whole.row)
    for path, wanted in rows.items():
        try:
            for row, data in parquet.audio(path, wanted):
                measure(Clip(path, row=row), data)
        except InputError as error:
            found.update({whole: error for row in wanted if (whole := Clip(path, row=row)) not in found})
    return {clip: found[whole] for clip, whole in wholes.items()}


def describe(clip: Clip) -> str:
    parts = "".join(f"#{name}={number}" for name in ("track", "channel") if (number := getattr(clip, name)))
    return f"{clip.path}{parts}" if clip.row is None else f"{clip.path}, row {clip.row + 1}"


def _duration_s(clip: Clip, data: bytes | None) -> float:
    with _opened(clip, data) as file:
        return _surveyed(clip, file).duration_s


def _decode(clip: Clip, rate: int, channel: int | None) -> bytes:
    data = None if clip.row is None else dict(parquet.audio(clip.path, {clip.row}))[clip.row]
    pcm = io.BytesIO()
    with _opened(clip, data) as file:
        survey = _surveyed(clip, file)
        if channel is not None and (others := survey.channels - {2}):
            raise InputError(
                f"{describe(clip)} is not stereo (channels: {min(others)}). "
                "Put the source left and the translation right, or give the translation as --heard."
            )
        channel = clip.channel - 1 if clip.channel else channel
        with contextlib.closing(_blocks(clip, file, [])) as blocks:
            for samples in _mono(blocks, clip, rate, channel, survey):
                pcm.write(to_pcm(samples))
    if not pcm.tell():
        part = f" from {clip.start_s:g} s on" if clip.start_s else ""
        raise InputError(f"{describe(clip)} holds no audio{part}. Give a file with speech in it.")
    return pcm.getvalue()


@contextlib.contextmanager
def _opened(clip: Clip, data: bytes | None) -> Iterator[IO[bytes]]:
    """As a file that can be read more than once."""
    name = describe(clip)
    try:
        if clip.path.is_dir():
            raise InputError(f"{name} is a folder. Give one audio or video file.")
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(clip.path.open("rb")) if data is None else io.BytesIO(data)
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                while block := pipe.read(2**20):
                    if file.tell() >= _MAX_PIPE_GIB * 2**30:
                        raise InputError(f"{name} is a pipe that gave over {_MAX_PIPE_GIB} GiB. Give a file.")
                    file.write(block)
            if not file.seek(0, io.SEEK_END):
                raise InputError(f"{name} is empty. Give a file with speech in it.")
            yield file
    except av.FFmpegError as error:
        raise InputError(
            f"{name} cannot be decoded ({error.strerror}). Give an undamaged audio or video file."
        ) from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from error


def _any_container(file: IO[bytes] | decoding.Part, format_name: str | None = None) -> InputContainer:
    # An open file, not a name: FFmpeg would take a name with a colon for a network address.
    file.seek(0)
    container: InputContainer = av.open(file, mode="r", format=format_name, **_ANY_TAGS)
    return container


@contextlib.contextmanager
def _container(clip: Clip, file: IO[bytes] | decoding.Part, format_name: str | None = None) -> Iterator[InputContainer]:
    with _any_container(file, format_name) as container:
        if clip.track and not tracks.chosen(tracks.listed(container), clip.track, str(clip.path)).is_audio:
            every = tracks.in_words(tracks.listed(container))
            raise InputError(f"{describe(clip)} is subtitles, and speech is needed. The file has {every}.")
        if not container.streams.audio:
            raise InputError(f"{describe(clip)} has no audio track. Give a file with speech in it.")
        yield container


def _blocks(clip: Clip, file: IO[bytes], lost_s: list[float], *, is_first_pass: bool = False) -> Generator[_Block]:
    """The frames of each of the joined files in turn. What could not be decoded of each is added to `lost_s`."""
    with _container(clip, file) as container:
        format_name, index = format_of(container), (clip.track or 1) - 1
        if is_first_pass and not clip.track and len(container.streams.audio) > 1:
            every = tracks.in_words(tracks.listed(container))
            log.warning("%s has several tracks, and the first is used: %s.", describe(clip), every)
        if (container.duration or 0) > _MAX_SOURCE_S * av.time_base:
            _check_length(clip, container)
    for number, (start, end) in enumerate(decoding.joined_parts(file, format_name)):
        with _container(clip, decoding.Part(file, start, end), format_name) as container:
            track, codec = Track(container, index), container.streams.audio[index].codec_context
            is_raw_float = codec is not None and codec.name.startswith("pcm_f")
            for gap_s, frame in track.frames():
                yield _Block(gap_s, frame, number, is_raw_float)
            lost_s.append(track.lost_s)


def _check_length(clip: Clip, container: InputContainer) -> None:
    """Quicker than decoding. But for a WAV's, a stated length can be a guess from the bit rate."""
    stream = container.streams.audio[(clip.track or 1) - 1]
    tick_s = float(stream.time_base or 0)
    lengths_s = itertools.accumulate((packet.duration or 0) * tick_s for packet in container.demux(stream))
    if format_of(container) == "wav" or any(length_s > _MAX_SOURCE_S + 1 for length_s in lengths_s):
        raise _too_long(clip)


def _too_long(clip: Clip) -> InputError:
    return InputError(f"{describe(clip)} is longer than {MAX_SOURCE_HOURS} hours. Cut it into shorter files.")


def _surveyed(clip: Clip, file: IO[bytes]) -> _Survey:
    if clip.row is not None or not clip.path.is_file():
        survey = _survey(clip, file)
    else:
        stat = os.fstat(file.fileno())
        version = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        survey = _survey_of_file(Clip(clip.path, track=clip.track), version)
    if (clip.channel or 1) > (fewest := min(survey.channels)):
        name = describe(replace(clip, channel=None))
        raise InputError(f"{name} has {counted(fewest, 'channel')}, and no channel {clip.channel}. Count from 1.")
    return survey


@functools.lru_cache(maxsize=4096)
def _survey_of_file(whole: Clip, _version: object) -> _Survey:
    """A talk is surveyed once, however many items are cut from it."""
    with whole.path.open("rb") as file:
        return _survey(whole, file)


def _survey(clip: Clip, file: IO[bytes]) -> _Survey:
    name, duration_s, magnitudes, to_floats = describe(clip), 0.0, Magnitudes(), _Floats()
    phases: dict[tuple[int, int], Phases] = {}
    lost_s: list[float] = []
    channels, samples_at = set(), Counter[int]()
    with contextlib.closing(_blocks(clip, file, lost_s, is_first_pass=True)) as blocks:
        for gap_s, frame, part, is_raw_float in blocks:
            if gap_s > _MAX_GAP_S:
                raise InputError(
                    f"the timestamps of {name} jump by {gap_s / 3600:,.1f} hours at {duration_s:.1f} s, and a gap "
                    f"may last {_MAX_GAP_S // 60} minutes at most. Cut the file there, or save it again as WAV."
                )
            if (duration_s := duration_s + gap_s + frame.samples / frame.rate) > _MAX_SOURCE_S + 0.001:
                raise _too_long(clip)
            samples_at[frame.rate] += round(gap_s * frame.rate) + frame.samples
            channels.add(count := frame.layout.nb_channels)
            if count == 1 and not is_raw_float:
                continue
            samples = to_floats(frame)
            if is_raw_float:
                if not (finite := np.isfinite(samples)).all():
                    lost_s.append(float((~finite).all(axis=1).sum()) / frame.rate)
                magnitudes.add(samples := np.where(finite, samples, 0))
            if count > 1:
                (phases.get((part, count)) or phases.setdefault((part, count), Phases(count))).add(samples)
    duration_s = sum(count / rate for rate, count in samples_at.items())  # without the running sum's rounding
    _check_damage(name, duration_s, sum(lost_s))
    if (full_scale := magnitudes.full_scale()) is None:
        raise InputError(f"{name} holds floats beyond ±2^32, which are no sound. Save it again as 16-bit PCM.")
    signs = {key: found for key, each in phases.items() if (found := each.signs()) is not None}
    return _Survey(duration_s, frozenset(channels), full_scale, signs)


def _check_damage(name: str, duration_s: float, lost_s: float) -> None:
    if lost_s > max(_MAX_LOST_S, _MAX_LOST_SHARE * duration_s) or 0 < lost_s >= duration_s - 1e-6:
        raise InputError(f"{name} is damaged: {lost_s:.3g} s of it cannot be decoded. Give an undamaged copy.")
    if not duration_s:
        raise InputError(f"{name} holds no audio. Give a file with speech in it.")
    if lost_s:
        log.warning("%s is damaged: %.2g s of it cannot be decoded, and is taken as silence.", name, lost_s)


class _Floats:
    """Turns a frame into samples with a column for each channel. The format may change from frame to frame."""

    _kind: object = None

    def __call__(self, frame: av.AudioFrame) -> Samples:
        if self._kind != (kind := (frame.rate, frame.layout.name, frame.format.name)):
            self._kind, self._converter = kind, av.AudioResampler(format="flt")
        frame.pts = None
        [floats] = self._converter.resample(frame)
        samples: Samples = floats.to_ndarray().astype(np.float32, copy=False).reshape(frame.samples, -1)
        return samples


def _mono(blocks: Iterable[_Block], clip: Clip, rate: int, channel: int | None, survey: _Survey) -> Iterator[Samples]:
    # A part is found by counting samples from the start, since seeking in compressed audio is not exact.
    run_start_s, to_floats = 0.0, _Floats()
    for from_rate, run in itertools.groupby(blocks, lambda block: block.frame.rate):
        resampler = Resampler(from_rate, rate)
        first = round((clip.start_s - run_start_s) * from_rate)
        last = math.inf if clip.end_s is None else round((clip.end_s - run_start_s) * from_rate)
        position = 0
        for block in run:
            start = position + round(block.gap_s * from_rate)
            silent = range(max(position, first), int(min(start, last)))
            for at in silent[::from_rate]:
                yield resampler.feed(silence(min(from_rate, silent.stop - at)))
            position = start + block.frame.samples
            if start >= last:
                yield resampler.flush()
                return
            if position > first:
                samples = to_floats(block.frame)[max(first - start, 0) : int(min(last, position)) - start]
                yield resampler.feed(_mixed(samples, block, channel, survey))
        yield resampler.flush()
        run_start_s += position / from_rate


def _mixed(samples: Samples, block: _Block, channel: int | None, survey: _Survey) -> Samples:
    if block.is_raw_float:
        samples = np.nan_to_num(samples, posinf=0, neginf=0) / np.float32(survey.full_scale)
        samples = samples.clip(-_LARGEST_FLOAT, _LARGEST_FLOAT)
    if channel is not None:
        samples = samples[:, channel : channel + 1]
    elif (signs := survey.signs.get((block.part, samples.shape[1]))) is not None:
        samples = samples * signs
    mono: Samples = samples.mean(axis=1, dtype=np.float32)
    return mono
