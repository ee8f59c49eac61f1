"""Half an hour of `watch` against the echo: does its memory grow, and does an update come to cost more?

    python -m bench.watch [talk|mic] [MINUTES]

`talk` plays a minute of speech again and again, with its sentences and references. `mic` is one unbroken call from a
loopback microphone, matched with no references. Both run Whisper tiny, the talk for provisional words too. Both draw
the terminal view, and are scraped every five seconds. An update is all that the following thread does in one turn:
reading events, the VAD, judging and drawing. Its CPU time is also given against a fixed piece of work timed beside it,
since a busy machine slows both. Linux only.
"""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path
from statistics import fmean, median

from rich.console import Console

import live_monitor
from live_monitor.views.terminal.watch import WatchView
from testkit.command import served
from testkit.sound import sound_server
from testkit.speech import sentences, talk


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def fixed_work_s():
    began_s = time.thread_time()
    sorted(str(number * 7919 % 1009) for number in range(1000))
    return time.thread_time() - began_s


class Meter:
    def __init__(self, view):
        self.view, self.updates, self.memory = view, [], []
        self._last, self._url, self._scraped_s = None, None, 0

    def update(self, status):
        self.view.update(status)
        call = status.call
        if call and call.phase in ("playing", "listening"):
            spent_s = time.thread_time()
            if self._last and self._last[0] == call.id:
                self.updates.append((status.elapsed_s, spent_s - self._last[1], fixed_work_s()))
            self._last = call.id, time.thread_time()
        if status.elapsed_s > self._scraped_s + 5:
            self._scraped_s = status.elapsed_s
            self.memory.append((status.elapsed_s, resident_mb()))
            if len(self.memory) % 12 == 0:
                print(f"{status.elapsed_s:.0f} s: {resident_mb():.0f} MB", file=sys.__stderr__, flush=True)
            threading.Thread(target=lambda: urllib.request.urlopen(self._url).read()).start()

    def event(self, event):
        self.view.event(event)
        self._url = getattr(event, "metrics_url", self._url)
        print(f"{event.time} {resident_mb():.0f} MB {event.type}: {event.message}", file=sys.__stderr__, flush=True)


@contextlib.contextmanager
def a_talk(scratch):
    whole, spans = talk("john")
    rows = [f"- {{offset: {start}, duration: {end - start}, wav: talk.wav}}\n" for start, end in spans]
    (scratch / "talk.yaml").write_text("".join(rows))
    (scratch / "talk.txt").write_text("".join(each.text + "\n" for each in sentences("john")))
    source = whole.save(scratch / "talk.wav")
    files = {"source": source, "segments": scratch / "talk.yaml", "ref_file": scratch / "talk.txt"}
    yield files | {"quiet_s": 3, "live_asr": "tiny"}


@contextlib.contextmanager
def a_microphone(scratch):
    speech = (talk("john")[0] + talk("ljspeech")[0]).save(scratch / "talk.wav")
    with sound_server() as (environment, _):
        os.environ.update(environment)

        def speak():
            while subprocess.run(["paplay", "-d", "ears", speech], stderr=subprocess.DEVNULL).returncode == 0:
                pass

        threading.Thread(target=speak, daemon=True).start()
        yield {"source": "mic:ears", "source_lang": "en", "max_call_s": 86_400, "live_asr": "none"}


def main():
    scenario, minutes = (sys.argv[1:2] or ["talk"])[0], float((sys.argv[2:] or [30])[0])
    with (
        tempfile.TemporaryDirectory() as name,
        served("echo", "--delay-s", 1.5) as url,
        {"talk": a_talk, "mic": a_microphone}[scenario](Path(name)) as source,
        Path(os.devnull).open("w") as nowhere,
        WatchView(Console(file=nowhere, force_terminal=True, width=100, height=40, _environ={})) as view,
    ):
        meter = Meter(view)
        options = {"asr": "tiny", "budgets": ["lag_p90_s<3"], "prometheus": 0, "keep": 3}
        ended = live_monitor.watch(
            url,
            output=Path(name) / "watch",
            duration_s=60 * minutes,
            observer=meter,
            word_lag=False,
            **source,
            **options,
        )

    print(
        f"{scenario}: {ended.calls} calls, {ended.failed_calls} failed, median lag {ended.summary.get('lag_p50_s')} s\n"
    )
    print("| Minutes | Resident MB, median | Most | CPU ms an update | Against fixed work |\n|---|---|---|---|---|")
    sixth_s, costs, ratios = 10 * minutes, [], []
    for start_s in (index * sixth_s for index in range(6)):
        memory = [mb for at_s, mb in meter.memory if start_s <= at_s < start_s + sixth_s]
        spent, fixed = zip(*(row[1:] for row in meter.updates if start_s <= row[0] < start_s + sixth_s), strict=True)
        costs.append(fmean(spent))
        ratios.append(fmean(spent) / fmean(fixed))
        span = f"{start_s / 60:g} to {(start_s + sixth_s) / 60:g}"
        print(f"| {span} | {median(memory):.0f} | {max(memory):.0f} | {1000 * costs[-1]:.1f} | {ratios[-1]:.1f} |")
    early, late = (
        median(mb for at_s, mb in meter.memory if until_s - 60 <= at_s <= until_s) for until_s in (sixth_s, 6 * sixth_s)
    )
    print(f"\nMemory, from the end of the first row to the end: {late / early - 1:+.1%} (target: under 5%)")
    print(
        f"An update, last row over first: {costs[-1] / costs[0]:.2f}; {ratios[-1] / ratios[0]:.2f} against fixed work"
    )


if __name__ == "__main__":
    main()
