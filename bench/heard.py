"""One pair in the forms that people have it, and subtitles with a known delay. The files are made by `ffmpeg`.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.heard [clocks] [forms] [subtitles] [offsets] [languages]

It reads real-systems/, timit/, fleurs/ and languages/.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from itertools import product
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth import people
from bench.truth.errors import heading, row
from live_monitor.audio import from_pcm
from live_monitor.inputs import media
from live_monitor.inputs.discovery import inputs_at
from live_monitor.settings import Settings
from live_monitor.speech.identify import spoken_language
from live_monitor.speech.leak import offset_by_leak
from live_monitor.speech.tracks import tracks
from testkit.speech import Clip, silence
from testkit.subtitles import ass, rolled_up, srt, vtt

REAL = Path(os.environ.get("LIVE_MONITOR_TEST_DATA", "")).absolute() / "real-systems"
OFFSET_S, DELAY_S = 0.849, 2.5
_TRACKS = f"-i floor.wav -itsoffset {OFFSET_S} -i booth.wav -map 0 -map 1"
_VIDEO = "-f lavfi -i color=size=32x32:duration=1 -itsoffset 0.4 -i floor.wav"
# By name: the file, and how it is made. One with several tracks holds the floor too.
FORMS = {
    "Tracks: Matroska, FLAC": ("a.mkv", f"{_TRACKS} -c:a flac"),
    "Tracks: Matroska, FLAC at 48 kHz": ("c.mkv", f"{_TRACKS} -c:a flac -ar 48000"),
    "Tracks: MP4, AAC": ("a.mp4", f"{_TRACKS} -c:a aac -ar 48000"),
    "Tracks: WebM, Opus": ("a.webm", f"{_TRACKS} -c:a libopus"),
    "Tracks: Matroska, AAC and Opus": ("b.mkv", f"{_TRACKS} -c:a:0 aac -c:a:1 libopus -ar 48000"),
    "Tracks: MPEG-TS, MP2 and AAC": ("a.ts", f"{_TRACKS} -c:a:0 mp2 -c:a:1 aac -ar 48000"),
    "Tracks: MP4, after a video": ("b.mp4", f"{_VIDEO} -itsoffset {0.4 + OFFSET_S} -i booth.wav -map 0 -map 1 -map 2"),
    "Two files: MP3": ("a.mp3", "-i padded.wav -b:a 64k"),
    "Two files: MP3 with no LAME header": ("b.mp3", "-i padded.wav -write_xing 0"),
    "Two files: M4A": ("a.m4a", "-i padded.wav"),
    "Two files: bare AAC": ("a.aac", "-i padded.wav"),
    "Two files: Opus": ("a.opus", "-i padded.wav"),
}


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments.split()], check=True)


def clip_of(name):
    return Clip(from_pcm(media.decode(REAL / f"{name}.flac", 16_000)))


def pair(source="parliament-1-source", heard="parliament-1-interpreter", began_s=OFFSET_S):
    """The booth's file is made to begin `OFFSET_S` after the floor's. As it was recorded, it began at `began_s`."""
    floor, whole = clip_of(source), silence(began_s) + clip_of(heard)
    booth = whole.cut(OFFSET_S, whole.duration_s)
    padded = silence(OFFSET_S) + booth
    (floor + silence(max(0, padded.duration_s - floor.duration_s))).save(Path("floor.wav"))
    booth.save(Path("booth.wav"))
    (padded + silence(max(0, floor.duration_s - padded.duration_s))).save(Path("padded.wav"))
    return floor, booth


def made(name):
    file, how = FORMS[name]
    ffmpeg(f"{how} {file}")
    return (f"{file}#track=1", f"en={file}#track=2") if name.startswith("Tracks") else ("floor.wav", f"en={file}")


def place_s(part, whole):
    size = 2 * (len(whole) + len(part))
    at = np.fft.irfft(np.fft.rfft(whole, size) * np.fft.rfft(part, size).conj()).argmax()
    return (at - size * (at > size / 2)) / 16_000


def clocks():
    """By the waveforms, with no recogniser."""
    floor, booth = pair()
    heading("Form", "Error in the booth's place, ms")
    for name in FORMS:
        source, heard = made(name)
        with inputs_at(Path(source), {"heard": heard}) as [(item, _)]:
            left, right = tracks(item.output, 16_000, Settings())
        row(name, f"{1000 * (place_s(booth.audio, right) - place_s(floor.audio, left) - OFFSET_S):+.1f}")


def forms():
    """Resampling and lossy codecs change a few recognised words, and so which are linked."""
    encoded = ("Tracks: Matroska, FLAC", "Tracks: Matroska, FLAC at 48 kHz", "Tracks: MP4, AAC", "Two files: MP3")
    for title, both in (("An interpreter, 22 s", ()), ("Hibiki, 59 s", ("talk-3120-source", "talk-3120-hibiki", 0))):
        pair(*both)
        ffmpeg("-i floor.wav -i padded.wav -filter_complex amerge stereo.wav")
        heading(title, "Word lag, s", "Less the stereo file's, ms", "On words linked in both, ms", "Links")
        stereo = None
        for name, source, heard, offset_s in (
            ("Stereo file", "stereo.wav", None, None),
            ("Two files", "floor.wav", "en=padded.wav", None),
            ("With --offset-s", "floor.wav", "en=booth.wav", OFFSET_S),
            *((name, *made(name), None) for name in encoded),
        ):
            [item] = live_monitor.score(source, heard=heard, offset_s=offset_s).items
            stereo, lag_s = stereo or item, item.metrics.word_lag_s
            own, others = lags_by_words(item), lags_by_words(stereo)
            same_s = np.median([own[words] - others[words] for words in own.keys() & others.keys()])
            apart = (f"{1000 * each_s:+.0f}" for each_s in (lag_s - stereo.metrics.word_lag_s, same_s))
            row(name, f"{lag_s:.3f}", *apart, len(item.links))


def lags_by_words(item):
    return {(item.source_words[each.source].text, item.words[each.word].text): each.lag_s for each in item.links}


def subtitles():
    """Roll-up captions of TIMIT sentences, each word `DELAY_S` after the start that people marked."""
    talk = sum((clip + silence(0.5) for _, clip in list(people.timit())[2::7]), silence(1))
    talk.save(Path("talk.wav"))
    for name, write in (("a.srt", srt), ("a.vtt", vtt), ("a.ass", ass)):
        Path(name).write_text(write(rolled_up(talk.words, DELAY_S)), encoding="utf-8")
    ffmpeg("-i talk.wav -i a.srt -c:a aac -c:s mov_text talk.mp4")
    ffmpeg("-i talk.wav -i a.ass -c:a flac -c:s ass talk.mkv")
    heading("Subtitles", "Error in word lag, ms", "Words shown", "Words spoken", "Delivered", "Verdict")
    for source, heard in (
        *(("talk.wav", name) for name in ("a.srt", "a.vtt", "a.ass")),
        *((name, f"{name}#track=2") for name in ("talk.mkv", "talk.mp4")),
    ):
        [item] = live_monitor.score(source, heard=heard).items
        error, delivered = f"{1000 * (item.metrics.word_lag_s - DELAY_S):+.0f}", f"{item.metrics.delivered_share:.0%}"
        row(heard, error, len(item.text_words), len(talk.words), delivered, item.verdict.state)


def offsets():
    """Every source against every output. Only an interpreter's own floor leaks."""
    files = {path.stem: clip_of(path.stem).pcm for path in sorted(REAL.glob("*-*-*.flac")) if "stereo" not in path.stem}
    both = list(product(*([name for name in files if name.endswith("source") == side] for side in (True, False))))
    heading("Source", "Heard", f"Offset suggested, s (of {len(both)} pairs)")
    for source, heard in both:
        if (offset_s := offset_by_leak(files[source], files[heard], 0)) is not None:
            row(source, heard, f"{offset_s:.3f}")


def languages():
    clips = [(clip, about["source_lang"]) for name in ("fleurs", "languages") for about, clip in people.fleurs(name)]
    wrong = [f"{said} as {found}" for clip, said in clips if (found := spoken_language([clip.pcm])) != said]
    heading("Sentences", "Languages", "Wrong")
    row(len(clips), len({said for _, said in clips}), ", ".join(wrong) or "none")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (clocks, forms, subtitles, offsets, languages)}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in sys.argv[1:] or parts:
            parts[part]()
