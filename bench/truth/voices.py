"""Two synthesisers, each giving a sentence's audio and the times at which it put every word."""

import ctypes
import ctypes.util
import json
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate

import numpy as np
import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

from live_monitor.audio import from_pcm, resample
from live_monitor.models import hub
from testkit.speech import RATE, Clip

PIPER_VOICES = ("ljspeech", "john")
_NOT_IN_A_WORD = " ,.?!"


def speak(voice, language, text, speed):
    rate, audio, spans = _piper(voice, text, speed) if voice in PIPER_VOICES else _espeak(language, text, speed)
    words = tuple((word, start / rate, end / rate) for word, (start, end) in zip(text.split(), spans, strict=True))
    return Clip(resample(audio * np.float32(0.6 / np.abs(audio).max()), rate, RATE), words)


@cache
def _piper_voice(name):
    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, config = (hub.download("rhasspy/piper-voices", path + ending).read_bytes() for ending in ("", ".json"))
    # Protobuf merges messages that follow each other. This one adds the durations to the graph's outputs.
    durations = b"/Ceil_output_0"
    for field in (1, 12, 7):  # name, output, graph
        durations = bytes([field << 3 | 2, len(durations)]) + durations
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(model + durations, options, providers=["CPUExecutionProvider"])
    return PiperVoice(session=session, config=PiperConfig.from_dict(json.loads(config)))


def _piper(name, text, speed):
    """A phoneme owns the padding after it. Words meet in the middle of their space, and own no punctuation."""
    voice = _piper_voice(name)
    [phonemes] = voice.phonemize(text)
    config = SynthesisConfig(length_scale=voice.config.length_scale / speed)
    audio, samples = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), config, include_alignments=True)
    edges = np.cumsum(samples)[1::2]
    assert len(edges) == len(phonemes) + 1

    spans = []
    firsts = _first_phonemes([voice.phonemize(word)[0] for word in text.split()], phonemes)
    for first, stop in zip(firsts, [*firsts[1:], len(phonemes)], strict=True):
        while phonemes[stop - 1] in _NOT_IN_A_WORD:
            stop -= 1
        joined = first and phonemes[first - 1] == " " and phonemes[first - 2] not in _NOT_IN_A_WORD
        start = edges[first - 1 : first + 1].mean() if joined else edges[first]
        spans.append((start, edges[stop : stop + 2].mean() if phonemes[stop] == " " else edges[stop]))
    return voice.config.sample_rate, audio, spans


def _first_phonemes(words, sentence):
    """Where each written word begins. In a sentence "of the" can be one spoken word, and "32" is two."""
    alone = [phoneme for word in words for phoneme in [*word, " "]]
    changes = SequenceMatcher(None, alone, sentence, autojunk=False).get_opcodes()
    firsts = [0]
    for after in accumulate(len(word) + 1 for word in words[:-1]):
        kind, i, _, j, stop = next(change for change in changes if change[1] < after <= change[2])
        if kind == "equal":
            firsts.append(j + after - i)
        else:
            spaces = [at for at in range(j, min(stop + 1, len(sentence))) if sentence[at] == " "]
            firsts.append(spaces[0] + 1 if spaces else min(stop, j + after - 1 - i))
        if firsts[-1] == firsts[-2]:  # "a", which sounds different alone, is the last phoneme before the space
            firsts[-2] -= 2
    return firsts


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "message", "position", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.POINTER(_Event))
_WORD, _MARK, _PHONEME = 1, 3, 7
_SYNCHRONOUS, _WITH_PHONEMES, _WORDS_A_MINUTE, _UTF8_SSML = 2, 1, 1, 0x11


@cache
def _espeak_library():
    library = ctypes.CDLL(ctypes.util.find_library("espeak-ng") or "libespeak-ng.so.1")
    return library, library.espeak_Initialize(_SYNCHRONOUS, 0, None, _WITH_PHONEMES)


def _espeak(language, text, speed):
    """A word starts at its word event, and ends at the next one or at the pause before that."""
    library, rate = _espeak_library()
    pcm, events = bytearray(), []

    @_Callback
    def take(samples, count, new):
        pcm.extend(ctypes.string_at(samples, 2 * count) if count else b"")
        for event in new:
            if not event.type:
                return 0
            events.append((event.type, event.ms * rate / 1000, event.type == _PHONEME and event.name[:1] == b"_"))

    library.espeak_SetSynthCallback(take)
    library.espeak_SetVoiceByName(b"en-us" if language == "en" else language.encode())
    library.espeak_SetParameter(_WORDS_A_MINUTE, round(160 * speed), 0)
    # Marks tie events to written words. Without the zero-width space, "of the" is one word with one event.
    marked = " \u200b ".join(f'<mark name="w"/>{word}' for word in text.split()).encode()
    library.espeak_Synth(marked, ctypes.c_size_t(len(marked) + 1), 0, 1, 0, _UTF8_SSML, None, None)

    marks = [index for index, (kind, _, _) in enumerate(events) if kind == _MARK]
    spans = []
    for first, stop in zip(marks, [*marks[1:], len(events)], strict=True):
        start = next(at for kind, at, _ in events[first:stop] if kind == _WORD)
        last = max(index for index in range(first, stop) if events[index][0] == _PHONEME and not events[index][2])
        spans.append((start, events[last + 1][1]))
    return rate, from_pcm(bytes(pcm)), spans
