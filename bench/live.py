"""The whole instrument against a server that plays known speech at known times, in real time.

    python -m bench.live [VOICE...]

Default models, with the live view drawn. Errors are in milliseconds, measured less true.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from testkit.command import live_monitor, with_live_view
from testkit.servers import Scripted, serving
from testkit.speech import Script, burst, sentences, streamed, talk
from testkit.truth import true_laal

LAG_S = 1.5


def scripts(voice):
    whole, spans = talk(voice)
    yield "steady", streamed(whole, LAG_S)
    clips = zip(sentences(voice), spans, strict=True)
    yield "bursts", sum((burst(clip, LAG_S + start) for clip, (start, _) in clips), Script())


def measure(source, script, frame_ms, scratch):
    with serving(Scripted(script)) as url:
        options = ["--ref", script.text, "--frame-ms", frame_ms, "-o", scratch / "run"]
        result, _ = with_live_view("run", url, source.save(scratch / "source.wav"), *options)
    moved = (scratch / "run").rename(scratch / "moved")
    shutil.rmtree(moved / "source" / "analysis")
    return result, json.loads(live_monitor("score", moved, "--json").stdout) == result


def main():
    print("| Voice | Delivery | Frame | LAAL | Start Offset | End Offset | ASR-BLEU | Send lateness p99 | Rescored |")
    print("|---|---|---|---|---|---|---|---|---|")
    for voice in sys.argv[1:] or ["john"]:
        source = talk("ljspeech" if voice == "john" else "john")[0]
        for delivery, script in scripts(voice):
            truth = {
                "laal_s": true_laal(script.words, source.duration_s, len(script.words)),
                "start_offset_s": script.words[0][1],
                "end_offset_s": script.words[-1][2] - source.words[-1][2],
            }
            for frame_ms in (20, 200):
                with tempfile.TemporaryDirectory() as scratch:
                    result, same = measure(source, script, frame_ms, Path(scratch))
                [item] = result["items"]
                errors = " | ".join(f"{1000 * (item['metrics'][name] - true):+.0f}" for name, true in truth.items())
                print(
                    f"| {voice} | {delivery} | {frame_ms} | {errors} | {item['metrics']['asr_bleu']:.1f} "
                    f"| {item['instrument']['send_lateness_ms']['p99']:.1f} | {'same' if same else 'DIFFERENT'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
