"""Make a test from runs: draw its items, cut its clips, and fill in the page.

A source, an output and a person's rendition are all cut and levelled the same way, by ITU-R BS.1770's loudness.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup

from live_monitor import settings
from live_monitor.audio import ASR_RATE, Samples, asr_samples, from_pcm, to_pcm, wav_bytes
from live_monitor.comparison.cautions import SAME_LENGTH_S
from live_monitor.errors import InputError
from live_monitor.findings import Finding, warning
from live_monitor.inputs.discovery import inputs_at
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.media import decode_clip
from live_monitor.languages import counted
from live_monitor.metrics.outputs import check_single
from live_monitor.opinion.design import (
    MAX_ITEMS,
    MAX_RUNS,
    NO_CLIP,
    SCALES,
    Design,
    Trial,
    by_item,
    digest,
    fingerprint,
    seal,
)
from live_monitor.opinion.ratings import RATINGS_FORMAT
from live_monitor.quality.sample import Sample
from live_monitor.result import Result, Scored
from live_monitor.speech.stream import find_speech
from live_monitor.wording import in_words
from live_monitor_replay import read_header

MAX_SOURCE_S = 60
_ANSWERING_S = 10


@dataclass(frozen=True)
class ListeningTest:
    design: Design
    audio: dict[str, bytes]
    """WAV files by id, in the order of the ids."""
    findings: list[Finding]
    """For the organiser. They name the runs."""

    @property
    def warnings(self) -> list[str]:
        return list(map(in_words, self.findings))

    @property
    def clips(self) -> int:
        return sum(len(trial.clips) for trial in self.design.trials)

    @property
    def minutes(self) -> int:
        """A guess at one rater's time."""
        audio_s = sum(map(len, self.audio.values())) / 2 / ASR_RATE
        return max(1, round((audio_s + self.clips * _ANSWERING_S) / 60))

    def page(self) -> str:
        folder = files("live_monitor.opinion") / "page"
        html, style, script = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js"))
        templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        return templates.from_string(html).render(
            scales=SCALES,
            clips=counted(self.clips, "translation"),
            minutes=counted(self.minutes, "minute"),
            data={"format": RATINGS_FORMAT, "test": self.design.id, "design": self.design.model_dump()},
            style=Markup(style),
            script=Markup(script),
        )


def check_size(runs: int, items: int) -> None:
    if runs > MAX_RUNS or items > MAX_ITEMS:
        raise InputError(f"a test holds at most {MAX_RUNS} runs and {MAX_ITEMS} items. Give fewer runs or --items.")


def renditions_at(path: Path, arguments: settings.Arguments) -> dict[str, Clip]:
    """The human renditions that scoring `path` would use, by source: the run's own, a test set's or --ref-audio."""
    with inputs_at(path, arguments) as inputs:
        return {each.source_id: clip for each, _ in inputs if (clip := each.annotations.reference_audio)}


def make(
    results: Sequence[Result], names: Sequence[str], renditions: Mapping[str, Clip], items: int, seed: int
) -> ListeningTest:
    """Of at most `items` items, drawn with no regard to how the runs did. The recordings must still be there."""
    check_single(results, names, "a listening test is of")
    for name, result in zip(names, results, strict=True):
        if any(each.recording is None or (each.item.complete and not each.item.heard_speech) for each in result.scored):
            raise InputError(f"{name} has text and no speech, so there is nothing to listen to. Leave it out.")
    runs = [by_item(result, seed) for result in results]
    chosen, findings = _drawn(runs, items)
    audio: dict[str, bytes] = {}
    trials, checks = [], 0
    unplayed = dict.fromkeys(names, 0)
    for item in chosen:
        scored = [run[item] for run in runs]
        wavs = [output_wav(each) if each.item.complete else None for each in scored]
        for name, wav in zip(names, wavs, strict=True):
            unplayed[name] += wav is None
        human = None
        if any(wavs):  # alone, a rendition would not be hidden
            audio[item] = _source(scored)
            rendition = renditions.get(scored[0].item.source_id)
            human = rendition_wav(rendition) if rendition else None
            checks += human is not None
        audio |= {_clip_id(item, wav): wav for wav in [*wavs, human] if wav}
        trials.append(_trial(item, scored, [_clip_id(item, wav) for wav in wavs], _clip_id(item, human)))
    if not audio:
        raise InputError("every run failed on every item that was drawn, so there is nothing to listen to.")
    findings += [warning("unplayed_failures", run=run, count=n, total=len(chosen)) for run, n in unplayed.items() if n]
    if not checks:
        findings.append(warning("no_renditions"))
    return ListeningTest(Design(seed=seed, trials=trials), dict(sorted(audio.items())), findings)


def _drawn(runs: Sequence[Mapping[str, Scored]], count: int) -> tuple[list[str], list[Finding]]:
    """The items and any findings. An id is a hash with the seed in it, so the first in order are a random sample."""
    shared = set(runs[0]).intersection(*runs[1:])
    if not shared:
        raise InputError("no item is in all the runs. Run each system on the same test set.")
    short = sorted(item for item in shared if all(run[item].item.source_duration_s <= MAX_SOURCE_S for run in runs))
    if not short:
        raise InputError(f"every source is over {MAX_SOURCE_S} s long, too long to rate. Run the systems on sentences.")
    left_out = [
        warning("unshared_items", count=len(set().union(*runs) - shared)),
        warning("long_items", count=len(shared) - len(short), limit_s=MAX_SOURCE_S),
    ]
    return short[:count], [each for each in left_out if each.values["count"]]


def _source(scored: Sequence[Scored]) -> bytes:
    """The best copy among the runs, which sent it at different rates."""
    copies = [(read_header(each.recording).source, each) for each in scored if each.recording and each.item.complete]
    lengths_s, name = [each.item.source_duration_s for _, each in copies], scored[0].item.source_id
    if max(lengths_s) - min(lengths_s) > SAME_LENGTH_S:
        raise InputError(f"the source of {name} differs in length between runs. Run each system on the same test set.")
    for _, each in sorted(copies, key=lambda copy: -copy[0].sample_rate):
        if wav := source_wav(each):
            return wav
    raise InputError(f"no run has speech in the source of {name}, and raters must hear it. Check the test set's audio.")


def _clip_id(item: str, wav: bytes | None) -> str:
    """Runs that gave the very same audio share a clip, which is rated once."""
    return digest(item, hashlib.sha256(wav).hexdigest()) if wav else NO_CLIP


def _trial(item: str, scored: Sequence[Scored], outputs: Sequence[str], rendition: str) -> Trial:
    seals = []
    for own, output in zip(map(fingerprint, scored), outputs, strict=True):
        seals += [seal(own, "output", output), seal(own, "rendition", rendition)]
    return Trial(item=item, clips=sorted({*outputs, rendition} - {NO_CLIP}), seals=sorted(seals))


LOUDNESS_LUFS = -26
"""Low enough that the peaks of speech fit."""
MAX_CLIP_S = 120
_MARGIN_S = 0.1
_FADE_S = 0.02
_SILENCE_S = 0.15


def source_wav(scored: Scored) -> bytes | None:
    return _wav(_tracks(scored)[0], scored.item.source_speech)


def output_wav(scored: Scored) -> bytes | None:
    """As it was heard, pauses and all. A greeting may name its system, and a leak has the speaker's own voice."""
    heard = _tracks(scored)[1].copy()
    for phrase in scored.item.announcements:
        heard[max(0, asr_samples(phrase.start_s)) : max(0, asr_samples(phrase.end_s))] = 0
    return _wav(heard, scored.item.heard_speech)


def rendition_wav(clip: Clip) -> bytes | None:
    pcm = decode_clip(clip, ASR_RATE)
    return _wav(from_pcm(pcm), find_speech(pcm, ASR_RATE))


def _tracks(scored: Scored) -> tuple[Samples, Samples]:
    return Sample(scored.item, scored.language, recording=scored.recording, settings=scored.settings).tracks()


def _wav(audio: Samples, speech_s: Sequence[tuple[float, float]]) -> bytes | None:
    """From just before the first speech to just after the last, since a wait would tell of the system's lag."""
    if not speech_s:
        return None
    start, end = asr_samples(speech_s[0][0] - _MARGIN_S), asr_samples(speech_s[-1][1] + _MARGIN_S)
    length = min(end - start, asr_samples(MAX_CLIP_S))
    cut = np.pad(audio[max(0, start) :][:length], (max(0, -start), length))[:length]
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1])
    faded = (cut * np.minimum(1, from_edge / asr_samples(_FADE_S))).astype(np.float32)
    levelled = at_loudness(np.pad(faded, asr_samples(_SILENCE_S)), ASR_RATE, LOUDNESS_LUFS)
    return None if levelled is None else wav_bytes(to_pcm(levelled), ASR_RATE)


# K-weighting: a shelf for the head, then a high-pass. The standard gives these coefficients, for 48 kHz.
_FILTER_RATE = 48_000
_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1, -1.69065929318241, 0.73248077421585)),
    ((1, -2, 1), (1, -1.99004745483398, 0.99007225036621)),
)
_OFFSET_DB = -0.691
_ABSOLUTE_GATE_LUFS = -70
_RELATIVE_GATE_DB = -10
_STEPS_PER_S = 10
_STEPS_PER_BLOCK = 4


def loudness_lufs(samples: Samples, rate: int) -> float | None:
    """None for silence, and for less than one block of 400 ms. `rate` is at most 48 kHz."""
    step = rate // _STEPS_PER_S
    if (steps := len(samples) // step) < _STEPS_PER_BLOCK:
        return None
    step_powers = (_weighted(samples, rate)[: steps * step].reshape(steps, step) ** 2).mean(axis=1, dtype=np.float64)
    powers = np.convolve(step_powers, np.full(_STEPS_PER_BLOCK, 1 / _STEPS_PER_BLOCK), "valid")
    powers = powers[powers > 10 ** ((_ABSOLUTE_GATE_LUFS - _OFFSET_DB) / 10)]
    if not len(powers):
        return None
    powers = powers[powers > powers.mean() * 10 ** (_RELATIVE_GATE_DB / 10)]
    return _OFFSET_DB + 10 * float(np.log10(powers.mean()))


def at_loudness(samples: Samples, rate: int, target_lufs: float) -> Samples | None:
    """One gain for the whole clip. None if it has no loudness."""
    for _ in range(2):  # the first gain can move blocks across the absolute gate
        if (found_lufs := loudness_lufs(samples, rate)) is None:
            return None
        samples = samples * np.float32(10 ** ((target_lufs - found_lufs) / 20))
    return samples


def _weighted(samples: Samples, rate: int) -> Samples:
    """Filtered through the spectrum, where the response of 48 kHz serves any lower rate."""
    size = 1 << (len(samples) + rate // 4).bit_length()  # with room for the filters to ring out
    z = np.exp(2j * np.pi * np.fft.rfftfreq(size, 1 / rate) / _FILTER_RATE)
    response = np.prod([np.polyval(above, z) / np.polyval(below, z) for above, below in _FILTERS], axis=0)
    return np.fft.irfft(np.fft.rfft(samples, size) * response)[: len(samples)].astype(np.float32)
