"""Speech whose word times are known, and scripts that say when a system sends it."""

import json
import wave
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from live_monitor.audio import from_pcm, resample, to_pcm
from live_monitor.inputs.media import decode

RATE = 16_000
DATA = Path(__file__).parent / "timed-speech"


@dataclass(frozen=True)
class Clip:
    """Audio at 16 kHz, with each word's text, start and end in seconds."""

    audio: np.ndarray
    words: tuple = ()

    @property
    def duration_s(self):
        return len(self.audio) / RATE

    @property
    def text(self):
        return " ".join(word for word, _, _ in self.words)

    @property
    def pcm(self):
        return to_pcm(self.audio)

    def __add__(self, other):
        return Clip(np.concatenate([self.audio, other.audio]), self.words + other.words_at(self.duration_s))

    def words_at(self, start_s):
        return tuple((word, start + start_s, end + start_s) for word, start, end in self.words)

    def cut(self, start_s, end_s):
        words = tuple(word for word in self.words_at(-start_s) if 0 <= (word[1] + word[2]) / 2 < end_s - start_s)
        return Clip(self.audio[round(start_s * RATE) : round(end_s * RATE)], words)

    def save(self, path):
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(self.pcm)
        return path


def silence(seconds):
    return Clip(np.zeros(round(seconds * RATE), np.float32))


def hiss(seconds, db=-45, seed=0):
    noise = np.random.default_rng(seed).standard_normal(round(seconds * RATE))
    return Clip((noise * 10 ** (db / 20)).astype(np.float32))


def tone(seconds, hz=440, level=0.2):
    return Clip((level * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32))


def music(seconds, vibrato=0.0, seed=0):
    """A tune over chords and a drum. With `vibrato`, its tone is as near a voice's as a violin's is."""
    chance, notes = np.random.default_rng(seed), []
    while sum(map(len, notes)) < seconds * RATE:
        at_s, root_hz = np.arange(chance.choice([3000, 6000, 9000])) / RATE, 110 * 2 ** (chance.integers(18) / 12)
        phase = 2 * np.pi * root_hz * at_s + vibrato * root_hz / 5.5 * np.sin(2 * np.pi * 5.5 * at_s)
        partials = [
            np.sin(n * ratio * phase) / n for n in range(1, 9) for ratio in (1, 1.5, 2.52)[: 1 if vibrato else 3]
        ]
        drum = chance.standard_normal(len(at_s)) * np.exp(-40 * at_s)
        notes.append(np.sum(partials, axis=0) * np.minimum(1, 50 * at_s) * np.exp(-3 * at_s) + drum)
    return Clip((0.07 * np.concatenate(notes)[: round(seconds * RATE)]).astype(np.float32))


NO_SPEECH = {
    "silence": silence,
    "faint hiss": hiss,
    "loud hiss": lambda seconds: hiss(seconds, -20),
    "a tone": tone,
    "beeps": lambda seconds: sum((tone(0.2, 600 + 90 * n) + silence(0.3) for n in range(2 * seconds)), silence(0)),
    "chords": music,
    "a tune with vibrato": lambda seconds: music(seconds, 0.02),
}


@cache
def talk(voice):
    """A minute of one voice, and the span of each sentence in it."""
    truth = json.loads((DATA / f"{voice}.json").read_text())
    audio = from_pcm(decode(DATA / f"{voice}.flac", RATE))
    words = tuple((word["word"], word["start"], word["end"]) for word in truth["words"])
    return Clip(audio, words), [(each["clip_start"], each["clip_end"]) for each in truth["sentences"]]


def sentences(voice):
    whole, spans = talk(voice)
    return [whole.cut(*span) for span in spans]


def without_pauses(clips):
    """End to end, each from its first word to its last."""
    return sum((each.cut(each.words[0][1], each.words[-1][2]) for each in clips), silence(0))


@dataclass(frozen=True)
class Script:
    """Messages of PCM16 with their times, and the words as a listener would hear them."""

    messages: tuple = ()
    words: tuple = ()

    def __add__(self, other):
        return Script(self.messages + other.messages, self.words + other.words)

    @property
    def text(self):
        return " ".join(word for word, _, _ in self.words)


def streamed(clip, at_s=0.0, chunk_s=0.02, rate=RATE):
    """A chunk at a time, each as it is due to be heard."""
    pcm, size = to_pcm(resample(clip.audio, RATE, rate)), 2 * round(chunk_s * rate)
    messages = tuple((at_s + at / 2 / rate, pcm[at : at + size]) for at in range(0, len(pcm), size))
    return Script(messages, clip.words_at(at_s))


def burst(clip, at_s, chunk_s=0.2, speed=20, rate=RATE):
    """Faster than real time. The words are right if nothing else is playing at `at_s`."""
    steady = streamed(clip, at_s, chunk_s, rate)
    return Script(tuple((at_s + (when - at_s) / speed, pcm) for when, pcm in steady.messages), steady.words)
