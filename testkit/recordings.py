"""Recordings made without waiting, as a perfect probe would have made them.

This follows docs/recording-format.md, and uses none of the package's code.
"""

import json
import math

from testkit.speech import RATE

ZERO_NS = 5_000_000_000_000


def ns(seconds):
    return ZERO_NS + round(seconds * 1e9)


def write_recording(
    folder, source, script, *, rate=RATE, ended_by="quiet", ended_s=None, events=(), is_text=False, **header
):
    """`script` messages are PCM16 bytes or text. Whatever would come after `ended_s` is left out."""
    heard_s = 0
    for at_s, message in script.messages:
        heard_s = max(heard_s, at_s) + (len(message) / 2 / rate if isinstance(message, bytes) else 0)
    ended_s = max(heard_s, source.duration_s) + 8 if ended_s is None else ended_s

    lines = [{"type": "start", "at_ns": ns(0)}, *events]
    frame = RATE // 50
    for index in range(math.floor(ended_s * 50)):
        times = dict.fromkeys(["at_ns", "due_ns", "began_ns"], ns((index + 1) / 50))
        lines.append({"type": "sent", **times, "offset_samples": index * frame, "samples": frame})
    lines += [{"type": "tick", "at_ns": ns(step / 10), "lags_ns": [0]} for step in range(math.floor(ended_s * 10))]
    output = bytearray()
    for at_s, message in sorted(script.messages, key=lambda each: each[0]):
        if at_s > ended_s:
            break
        if isinstance(message, str):
            lines.append({"type": "text", "at_ns": ns(at_s), "text": message})
        else:
            place = {"offset_samples": len(output) // 2, "samples": len(message) // 2}
            lines.append({"type": "audio", "at_ns": ns(at_s), **place})
            output += message
    lines.sort(key=lambda line: line["at_ns"])
    if ended_by:
        lines.append({"type": "end", "at_ns": ns(ended_s), "ended_by": ended_by})

    folder.mkdir(parents=True)
    required = {
        "format": 1,
        "id": folder.name,
        "source": {"sample_rate": RATE, "samples": len(source.audio)} | ({"is_text": True} if is_text else {}),
        "output": {"sample_rate": rate},
    }
    (folder / "header.json").write_text(json.dumps(required | header))
    (folder / "source.pcm").write_bytes(source.pcm)
    (folder / "output.pcm").write_bytes(output)
    (folder / "events.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder
