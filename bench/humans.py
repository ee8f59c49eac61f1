"""Word times and figures on human speech.

    python -m bench.humans times [MODEL[+ctc]...]    against the times that people marked in TIMIT
    python -m bench.humans talks [MODEL...]          each speaker's sentences as a talk
    python -m bench.humans shifts                    the same clip at eight shifts and two gains

Each cell is bias / mean absolute error / p95, in milliseconds. A bias on the fitted speakers goes into TIMINGS, or
the LAG of ctc.py. It needs LIVE_MONITOR_TEST_DATA.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth.errors import heading, row, spread, word_error_rate
from bench.truth.people import fleurs, timit
from live_monitor.speech.stream import find_speech
from testkit.channels import levelled, mixed, through_opus
from testkit.recordings import write_recording
from testkit.speech import RATE, burst, hiss, sentences, silence, streamed
from testkit.truth import end_errors, start_errors, true_laal

# None is a whole number of any frame: the VAD's, the recogniser's or the packets'.
SHIFTS_S = np.arange(8) * 0.0103
STEADY_S = 0.03
LAG_S = 1


def scored(source, script, reference=None, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        recording = write_recording(Path(scratch) / "item", source, script, reference=reference)
        return live_monitor.score(recording, word_lag=False, **settings).items[0]


def noisy(clip):
    padded = silence(LAG_S) + clip + silence(1)
    return streamed(through_opus(mixed(padded, hiss(padded.duration_s, 20 * np.log10(clip.audio.std()) - 15))))


def times(names):
    heading(
        "Run", "Sentences", "Miscounted", "Word start", "Word end", "LAAL", "LAAL median", "Start Offset", "End Offset"
    )
    for name in names or ["parakeet", "parakeet+ctc", "small", "base", "tiny"]:
        model, _, align = name.partition("+")
        runs = [("held out", lambda clip: burst(clip, LAG_S), "")]
        if name == "parakeet":
            runs += [("fit", runs[0][1], ""), ("held out", noisy, ", noise 15 dB down and Opus")]
        for part, deliver, label in runs:
            said, starts, ends, figures, miscounted = timit(part), [], [], [], 0
            # The source is another sentence, so that the errors at the two ends of End Offset do not cancel.
            for (text, clip), (_, source) in zip(said, said[-9:] + said[:-9], strict=True):
                script = deliver(clip)
                item = scored(source, script, script.text, asr=model, align=align or "whisper")
                starts += start_errors(item.words, script.words)
                ends += end_errors(item.words, script.words)
                if len(item.words) != len(script.words):
                    miscounted += 1
                    print(f"{text['audio']}: {item.transcript}", file=sys.stderr)
                laal_s = true_laal(script.words, source.duration_s, len(script.words))
                true = laal_s, script.words[0][1], script.words[-1][2] - source.words[-1][2]
                metrics = item.metrics
                figures.append(np.subtract((metrics.laal_s, metrics.start_offset_s, metrics.end_offset_s), true))
            laal, start, end = np.transpose(figures)
            median = f"{1000 * np.median(abs(laal)):.0f}"
            counts = len(said), miscounted
            row(
                f"{name}, {part}{label}",
                *counts,
                *map(spread, (starts, ends, laal)),
                median,
                spread(start),
                spread(end),
            )


def talks(models):
    heading("Talks", "Model", "Word errors %", "Word start", "LAAL", "CPU s")
    source = sentences("john")[0] + silence(25)
    scored(source, burst(sentences("john")[1], LAG_S))  # loads the model
    for part, deliver, label in (
        ("held out", lambda clip: burst(clip, LAG_S), ""),
        ("held out", noisy, ", noise 15 dB down and Opus"),
    ):
        speakers = {}
        for about, clip in timit(part):
            speakers[about["speaker"]] = speakers.get(about["speaker"], silence(0)) + clip
        scripts = list(map(deliver, speakers.values()))
        for model in models or ["parakeet", "small"]:
            began_s = time.process_time()
            pairs = [(scored(source, script, script.text, asr=model), script) for script in scripts]
            row(
                part + label,
                model,
                word_error_rate([item.transcript for item, _ in pairs], [script.text for script in scripts]),
                spread([error for item, script in pairs for error in start_errors(item.words, script.words)]),
                spread([i.metrics.laal_s - true_laal(s.words, source.duration_s, len(s.words)) for i, s in pairs]),
                f"{time.process_time() - began_s:.0f}",
            )


def shifts(_):
    """Words are recognised for every tenth clip, and for each one whose speech has edges that move."""
    heading("Clip", "Edges of speech move by", "Start Offset by", "End Offset by", "Words")
    clips, source, moving = timit() + fleurs("fleurs", "languages"), timit()[0][1], 0
    for index, (about, clip) in enumerate(clips):
        played = [
            (at_s, silence(at_s) + levelled(clip, -35 if turn % 2 else -20) + silence(1))
            for turn, at_s in enumerate(2 + SHIFTS_S)
        ]
        found = [(find_speech(each.pcm, RATE), at_s) for at_s, each in played]
        moved_s = np.ptp([(speech[0][0] - at_s, speech[-1][1] - at_s) for speech, at_s in found], axis=0).max()
        moving += moved_s > STEADY_S
        if moved_s > STEADY_S or not index % 10 or about["audio"].startswith("pt"):
            items = [(scored(source, streamed(each), lang=about.get("source_lang")), at_s) for at_s, each in played]
            offsets_s = [(item.metrics.start_offset_s - at_s, item.metrics.end_offset_s - at_s) for item, at_s in items]
            counts = sorted({len(item.words) for item, _ in items})
            row(about["audio"], *(f"{1000 * each:.0f}" for each in (moved_s, *np.ptp(offsets_s, axis=0))), counts)
    print(f"The edges of {moving} of {len(clips)} clips move by over {1000 * STEADY_S:.0f} ms.")


if __name__ == "__main__":
    for part in (
        [{"times": times, "talks": talks, "shifts": shifts}[sys.argv[1]]] if sys.argv[1:] else [times, talks, shifts]
    ):
        part(sys.argv[2:])
