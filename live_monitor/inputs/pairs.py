"""A source beside a file of what was heard of it, speech or subtitles, made into a recording on the source's clock."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from live_monitor.audio import ASR_RATE, asr_samples
from live_monitor.errors import InputError
from live_monitor.inputs import files, media, subtitles, testsets, tracks
from live_monitor.inputs.entries import Clip, Entry
from live_monitor.inputs.item import BEGAN, FLOOR_LANGUAGE, LEAK_OFFSET, Input, make_recording
from live_monitor.inputs.places import Heard, Place
from live_monitor.inputs.rolling import Screen
from live_monitor.inputs.subtitles import Cue
from live_monitor.languages import language_of, sound_alike
from live_monitor.speech.identify import spoken_language, written_language
from live_monitor.speech.leak import offset_by_leak
from live_monitor.speech.stream import find_speech

_SECOND_BYTES = 2 * ASR_RATE
# What begins this long after the source has ended is on another clock.
_LATEST_S = 600
_MOST_TEXT_BYTES, _LONGEST_CUE = 64 * 2**20, 10_000
# An offset that a leak suggests is worth saying if it is further than this from the one in use.
_SAME_OFFSET_S = 0.03


class Floor:
    """One source, decoded once for all its outputs. It ends with its last speech, since a recording runs on past it."""

    def __init__(self, clip: Clip, language: str | None) -> None:
        self._language = language
        if clip.row is None and clip.track is None:
            _only_track(clip.path, [each for each in media.tracks_of(clip.path) if each.is_audio], likeliest=0)
        pcm = media.decode_clip(_without_priming(clip), ASR_RATE)
        if not (speech := find_speech(pcm, ASR_RATE)):
            raise InputError(f"{media.describe(clip)} has no speech. Give what the speaker said as the source.")
        self.pcm = pcm[: 2 * asr_samples(speech[-1][1])]
        self.duration_s, self.whole_s = len(self.pcm) / _SECOND_BYTES, len(pcm) / _SECOND_BYTES

    @cached_property
    def language(self) -> str | None:
        return language_of(self._language) if self._language else spoken_language([self.pcm])


@dataclass(frozen=True)
class Content:
    """What one file holds: speech at 16 kHz, or else fragments of text, each with when it was first shown."""

    pcm: bytes = b""
    fragments: Sequence[tuple[float, str]] | None = None
    stated_language: str | None = None


def content_of(place: Place) -> Content:
    path = checked_file(place)
    if subtitles.is_named_so(path) or path.suffix.lower() == ".txt" or testsets.holds_text(path):
        if (place.track or 1) > 1 or place.channel:
            raise InputError(f"{path} is a file of subtitles, and has no tracks or channels. Leave out the part.")
        return Content(fragments=_first_shown(_cues_in(path), path))
    every = media.tracks_of(path)
    track = tracks.chosen(every, place.track, str(path)) if place.track else _only_track(path, every, likeliest=-1)
    clip = Clip(path, track=place.track, channel=place.channel)
    if track.is_audio:
        return Content(media.decode_clip(_without_priming(clip), ASR_RATE), stated_language=track.language)
    if place.channel:
        raise InputError(f"track {track.number} of {path} is subtitles, and has no channels. Leave out #channel.")
    cues = media.subtitles_of(replace(clip, track=track.number))
    return Content(fragments=_first_shown(cues, path), stated_language=track.language)


def checked_file(place: Place) -> Path:
    """The address is repeated only if it is no URL, which may hold a key."""
    if "://" in place.address or place.address.lower().startswith(("rtmp:", "rtsp:", "http:", "https:", "udp:")):
        raise InputError("only files can be scored, and this is a URL. Listen to a stream with `run` and --heard.")
    try:
        place.path.stat()
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "that is no path"
        raise InputError(f"cannot read {place.address}: {reason}. Check the path.") from error
    if not (place.path.is_file() or place.path.is_dir()):
        raise InputError(f"{place.address} is a pipe or a device. Save it to a file, or listen to it with `run`.")
    return place.path


def _only_track(path: Path, among: Sequence[tracks.Listed], *, likeliest: int) -> tracks.Listed:
    if not among:
        raise InputError(f"{path} has no audio track. Give a file with speech in it.")
    if len(among) > 1:
        every, number = tracks.in_words(media.tracks_of(path)), among[likeliest].number
        raise InputError(f"{path} has several tracks: {every}. Choose one, as in {path}#track={number}.")
    return among[0]


def _without_priming(clip: Clip) -> Clip:
    is_whole = clip.row is None and not clip.start_s and clip.end_s is None
    return replace(clip, start_s=media.priming_s(clip)) if is_whole else clip


def _cues_in(path: Path) -> list[Cue]:
    if path.stat().st_size > _MOST_TEXT_BYTES:
        raise InputError(f"{path} is over {_MOST_TEXT_BYTES // 2**20} MiB, too much for subtitles. Cut it.")
    text = files.read_text(path, unless="SubStation subtitles")
    if text.strip() and not (subtitles.are_in(text) or subtitles.are_substation(text)):
        raise InputError(f"{path} is text with no times that can be read. Give subtitles as SRT, WebVTT or ASS.")
    return subtitles.as_written(text, str(path))


def _first_shown(cues: Sequence[Cue], path: Path) -> list[tuple[float, str]]:
    if long := next((cue for cue in cues if len(cue.text) > _LONGEST_CUE), None):
        raise InputError(
            f"{path}: the subtitle at {long.start_s:.1f} s has over {_LONGEST_CUE:,} characters. Check its times."
        )
    screen = Screen()
    steps = sorted((step for cue in cues for step in subtitles.revealed(cue)), key=lambda cue: cue.start_s)
    return [(cue.start_s, new) for cue in steps if (new := screen.show(cue.start_s, cue.end_s, cue.text))]


def language_heard(contents: Iterable[Content], floor: Floor) -> tuple[str | None, bool]:
    """That of one output's files, and whether it is speech in the floor's own language."""
    first = next(rest := iter(contents), Content())
    if first.fragments is not None:
        text = "".join(new for each in (first, *rest) for _, new in each.fragments or ())
        return written_language(text) or first.stated_language, False
    found = spoken_language((each.pcm for each in itertools.chain([first], rest)), rather_than=floor.language)
    return found or first.stated_language, bool(found and sound_alike(found, floor.language or ""))


def recorded(
    folder: Path, entry: Entry, floor: Floor, heard: Heard, content: Content, lang: str, name: str, *, as_floor: bool
) -> Input:
    """`as_floor` says that the output was found to be in the floor's language, and that nobody said it should be."""
    offset_s = heard.offset_s or 0
    notes = {FLOOR_LANGUAGE: lang} if as_floor else {}
    if offset_s:
        notes[BEGAN] = repr(offset_s)
    chunks: Iterable[tuple[float, bytes | str]] = ()
    if content.fragments:
        _check_overlap(heard, content.fragments[0][0], content.fragments[-1][0], floor)
        chunks = [(at_s + offset_s, new) for at_s, new in content.fragments if at_s + offset_s >= 0]
    elif content.pcm:
        _check_overlap(heard, 0, len(content.pcm) / _SECOND_BYTES, floor)
        chunks = _on_the_clock(content.pcm, offset_s)
        likely_s = offset_by_leak(floor.pcm, content.pcm, offset_s)
        if likely_s is not None and abs(likely_s - offset_s) > _SAME_OFFSET_S:
            notes[LEAK_OFFSET] = f"{likely_s:.3f}"
    made = make_recording(folder, "files", (entry.id, entry.name), floor.pcm, chunks, notes, name)
    expect = "speech" if content.fragments is None else "text"
    settings = {"lang": lang, "source_lang": entry.annotations.source_lang, "expect": expect}
    return replace(made, annotations=entry.annotations, recorded_settings=settings)


def _check_overlap(heard: Heard, first_s: float, last_s: float, floor: Floor) -> None:
    offset_s = heard.offset_s or 0
    if last_s + offset_s < 0 or first_s + offset_s > floor.duration_s + _LATEST_S:
        raise InputError(
            f"{heard.place.address} runs from {first_s + offset_s:,.1f} s to {last_s + offset_s:,.1f} s, and the "
            f"source's speech ends at {floor.duration_s:,.1f} s. Put them on one clock with --offset-s."
        )


def _on_the_clock(pcm: bytes, offset_s: float) -> Iterator[tuple[float, bytes]]:
    """Second by second from time zero, as a stereo file would have it. What came before the source is left out."""
    lead = 2 * asr_samples(offset_s)
    for at in range(0, lead + len(pcm), _SECOND_BYTES):
        silent = min(max(0, lead - at), _SECOND_BYTES)
        yield at / _SECOND_BYTES, bytes(silent) + pcm[max(0, at - lead) : max(0, at + _SECOND_BYTES - lead)]
