"""How long after a word's end the live view first holds it, in real time, with everything on one core.

    python -m bench.display [MODEL...]

The default recogniser, and Whisper small as the baseline, or else those that are named.
A jump is a change in running LAAL from one update of the view to the next. Linux only.
"""

import asyncio
import os
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth.errors import heading, row
from bench.truth.people import timit
from testkit.servers import Scripted, serving
from testkit.speech import sentences, silence, streamed, talk, without_pauses
from testkit.truth import matched


class Watcher:
    """Notes when each true word is first shown, rightly spelt and near its place."""

    def __init__(self, truth):
        self.truth, self.zero_s, self.shown, self.final = truth, np.inf, {}, {}
        self.laals_s = []

    def update(self, snapshot):
        now_s = time.monotonic()
        if snapshot.now_s > 0:
            self.zero_s = min(self.zero_s, now_s - snapshot.now_s)
        if snapshot.laal_s is not None:
            self.laals_s.append(snapshot.laal_s)
        words = snapshot.final_words + snapshot.provisional_words
        for seen, some in (self.shown, words), (self.final, snapshot.final_words):
            for word, true in matched(some, self.truth):
                if abs(word.start_s - true[1]) < 0.5:
                    seen.setdefault(true, now_s)

    def item_closed(self, item):
        pass

    def delays(self, seen):
        delays_s = [at_s - self.zero_s - end_s for (_, _, end_s), at_s in seen.items()]
        return f"{len(seen)} of {len(self.truth)}", *(f"{each:.2f}" for each in np.percentile(delays_s, [50, 95]))


def talks():
    if not os.environ.get("LIVE_MONITOR_TEST_DATA"):
        yield "synthetic, with pauses", talk("john")[0]
        yield "synthetic, with none", sum(sentences("ljspeech"), silence(0))
        return
    clips = [clip for _, clip in timit("held out")[:16]]
    yield "people, with pauses", sum((clip + silence(0.6) for clip in clips), silence(0))
    yield "people, with every pause cut out", without_pauses(clips)


def main(*models):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    waits = "Median s", "p95 s"
    heading("Speech", "Model", "Words shown", *waits, "Words made final", *waits, "Largest jump s")
    for (label, clip), model in product(talks(), models or ("parakeet", "small")):
        script = streamed(clip, 1)
        watcher = Watcher(script.words)
        with tempfile.TemporaryDirectory() as scratch, serving(Scripted(script)) as url:
            source = silence(clip.duration_s).save(Path(scratch) / "source.wav")
            options = {"ref": clip.text, "quiet_s": 3, "output": Path(scratch) / "run", "observer": watcher}
            asyncio.run(live_monitor.measure(url, source, asr=model, **options))
        jump_s = np.abs(np.diff(watcher.laals_s)).max()
        row(label, model, *watcher.delays(watcher.shown), *watcher.delays(watcher.final), f"{jump_s:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
