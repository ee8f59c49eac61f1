"""The same speech at the same time through every network adapter, beside `pcm`.

python -m bench.adapters
"""

import asyncio
import os
import tempfile
from pathlib import Path

import live_monitor
from testkit.speech import sentences
from testkit.systems import ADAPTERS, KEYS, speaking

AT_S = 2.5


def main():
    os.environ.update(KEYS)
    source, reply = sentences("ljspeech")[8], sentences("john")[1]
    offsets, true_s = {}, AT_S + reply.words[0][1]
    print("| Adapter | Start Offset, s | Less that of pcm, ms |\n|---|---|---|")
    for name in ADAPTERS:
        with tempfile.TemporaryDirectory() as scratch, speaking(name, reply, AT_S, Path(scratch)) as (system, _):
            options = {"source": source.save(Path(scratch) / "a.wav"), "output": Path(scratch) / "run", "quiet_s": 1.5}
            offsets[name] = asyncio.run(live_monitor.measure(**system, **options)).summary.start_offset_s
        print(f"| {name} | {offsets[name]:.3f} | {1000 * (offsets[name] - offsets['pcm']):+.0f} |", flush=True)
    print(f"Spread: {1000 * (max(offsets.values()) - min(offsets.values())):.0f} ms. True: {true_s:.3f} s")


if __name__ == "__main__":
    main()
