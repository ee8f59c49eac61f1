"""Listening to live streams through a real mediamtx on 127.0.0.1.

    python -m bench.streams [delay|restart]
    python -m bench.streams long [MINUTES [LANGUAGES]]

`delay` puts one voice on the air as the floor, over RTMP, and again 1.5 s later over each transport. `restart` kills
the server for 5 s midway. Both give the error of word lag, and that of the recorded waveforms, in which no recogniser
plays a part. The errors include the difference between the two sides' encoders.

`long` watches a French floor and up to five languages, on human speech from LIVE_MONITOR_TEST_DATA. Only the English
translates the floor. The others are people reading other sentences, which costs as much to follow. Linux only.
"""

import contextlib
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import live_monitor
from bench.truth import people
from testkit.broadcast import Mediamtx, Programme, icecast, in_thread, published, record
from testkit.processes import children
from testkit.speech import RATE, silence, talk

DELAY_S, BURST_S, KILLED_AT_S, DOWN_S = 1.5, 6, 12, 5
OTHER_LANGUAGES = "de", "es", "fr", "pt"


@contextlib.contextmanager
def elsewhere(work, *arguments):
    """What the context manager `work` gives, from a process of its own. Encoders here would wait for the analysis."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_hold, args=(theirs, work, *arguments), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()


def _hold(pipe, work, *arguments):
    os.setsid()  # Linux shares the processor out by session, and the analysis yields to all others in its own
    with work(*arguments) as given:
        pipe.send(given)
        with contextlib.suppress(EOFError):
            pipe.recv()


@contextlib.contextmanager
def on_air(programmes, over_http=None):
    with contextlib.ExitStack() as stack:
        for url, programme in programmes.items():
            stack.enter_context(published(url, programme))
        time.sleep(1)
        yield {
            codec: stack.enter_context(icecast(over_http, BURST_S, format_name, codec))
            for format_name, codec in ([("adts", "aac"), ("mp3", "libmp3lame")] if over_http else [])
        }


def a_voice():
    floor = Programme.of((talk("john")[0] + talk("ljspeech")[0]).audio)
    return floor, floor.later(DELAY_S)


def recorded(folder, floor, heard, duration_s):
    """As `run` records them. They are scored once the encoders have stopped, which gives the same figures sooner."""
    found = record(folder, floor, list(heard.values()), duration_s, lang="en", source_lang="en")
    return dict(zip(heard, found.items(), strict=True))


def scored(folder, found):
    items = {item.output_name: item for item in live_monitor.score(folder).items}
    return {name: (items[output], recording) for name, (output, recording) in found.items()}


def error(lag_s):
    return "n/a" if lag_s is None else f"{1000 * (lag_s - DELAY_S):+.0f} ms"


def waveform_s(recording, *span_s):
    """None if a side is silent, as when a busy machine has starved the encoders."""
    with contextlib.suppress(AssertionError, ValueError):
        return recording.delay_s(*span_s)
    return None


def delay(folder):
    floor, late = a_voice()
    with Mediamtx(segment_s=2) as server, Mediamtx(segment_s=6, variant="mpegts") as slow:
        programmes = {server.url("rtmp", "floor"): floor, server.url("rtsp", "opus"): late}
        programmes |= {each.url("rtmp", "aac"): late for each in (server, slow)}
        with elsewhere(on_air, programmes, late) as http:
            heard = {
                "RTMP, AAC": server.url("rtmp", "aac"),
                "RTSP, Opus": server.url("rtsp", "opus"),
                "WHEP, Opus": server.url("whep", "opus"),
                f"HTTP, AAC, {BURST_S} s burst": http["aac"],
                f"HTTP, MP3, {BURST_S} s burst": http["libmp3lame"],
                "HLS, 2 s segments": server.url("hls", "aac"),
                "HLS, 6 s segments": slow.url("hls", "aac"),
            } | ({"SRT, with its 120 ms buffer": server.url("srt", "aac")} if shutil.which("ffmpeg") else {})
            found = recorded(folder, server.url("rtmp", "floor"), heard, 20)
    print("| Output | Error of word lag | Of the waveform | Stated uncertainty | Verdict |\n|---|---|---|---|---|")
    for name, (item, recording) in scored(folder, found).items():
        errors = f"{error(item.metrics.word_lag_s)} | {error(waveform_s(recording))}"
        print(f"| {name} | {errors} | {1000 * item.streams.uncertainty_s:.0f} ms | {item.verdict.cause or 'ok'} |")


def kill_midway(server, folder, over):
    while not over.wait(0.1):
        if any(path.stat().st_size > 2 * RATE * KILLED_AT_S for path in folder.glob("*/source.pcm")):
            server.kill()
            time.sleep(DOWN_S)
            server.start()
            return


def restart(folder):
    floor, late = a_voice()
    with Mediamtx(segment_s=2) as server:
        programmes = {server.url("rtmp", "floor"): floor, server.url("rtsp", "opus"): late}
        with elsewhere(on_air, programmes | {server.url("rtmp", "aac"): late}):
            paths = {"rtmp": "aac", "rtsp": "opus", "whep": "opus", "hls": "aac"}
            heard = {transport.upper(): server.url(transport, path) for transport, path in paths.items()}
            with in_thread(partial(kill_midway, server, folder)):
                found = recorded(folder, server.url("rtmp", "floor"), heard, 40)
    print("| Output | Error of word lag | Of the waveform, before | After | Off the air | Verdict |")
    print("|---|---|---|---|---|---|")
    for name, (item, recording) in scored(folder, found).items():
        gaps = ", ".join(f"{gap.side} {gap.end_s - gap.start_s:.1f} s" for gap in item.streams.gaps)
        killed = max(
            (gap for gap in item.streams.gaps if gap.side == "source"), key=lambda gap: gap.end_s - gap.start_s
        )
        before_s, after_s = killed.start_s, max(gap.end_s for gap in item.streams.gaps if gap.start_s < killed.end_s)
        lags_s = item.metrics.word_lag_s, waveform_s(recording, 0, before_s), waveform_s(recording, after_s)
        print(f"| {name} | {' | '.join(map(error, lags_s))} | {gaps} | {item.verdict.state} ({item.verdict.cause}) |")


def an_event(languages):
    """The floor, and by language what is heard."""
    floor, english = [], []
    for name, other, offset_s in (
        ("talk-3120", "hibiki", 0),
        ("parliament-1", "interpreter", 0.849),
        ("talk-5196", "hibiki", 0),
        ("parliament-3", "interpreter", 4.388),
    ):
        source = people.read("real-systems", f"{name}-source.flac").audio
        heard = (silence(offset_s) + people.read("real-systems", f"{name}-{other}.flac")).audio
        for side, audio in ((floor, source), (english, heard)):
            side.append(np.pad(audio, (0, max(len(source), len(heard)) + RATE - len(audio))))
    heard, read = {"en": english}, people.fleurs("fleurs", "languages")
    heard |= {
        lang: [clip.audio for row, clip in read if row["source_lang"] == lang]
        for lang in OTHER_LANGUAGES[: languages - 1]
    }
    now_s = time.monotonic()
    return Programme.of(np.concatenate(floor), now_s), {
        lang: Programme.of(np.concatenate(clips), now_s) for lang, clips in heard.items()
    }


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def processor_s(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / 100


class Meter:
    """Prints a row at 2 minutes, at every 5 and at the end: the half minute up to then, of the slowest output.

    It samples from a thread of its own, since a watch that has fallen behind seldom updates its observer.
    The backlog is audio that is not read yet, or not recognised. Memory and cores are the command's and its probe's.
    """

    def __init__(self, others, length_s):
        self.most_s, self._others, self._calls, self._zero_s = 0, others, {}, {}
        self._marks_s = sorted({min(120, length_s), *range(300, int(length_s), 300), length_s})
        self._began_s = None

    def update(self, status):
        self._began_s = self._began_s or time.monotonic() - status.elapsed_s
        if (call := status.call) and call.phase == "listening":
            self._zero_s[call.id] = min(self._zero_s.get(call.id, np.inf), status.elapsed_s - call.now_s)
            self._calls[status.output_name] = call

    def sample(self, over):
        print("| The half minute up to | Backlog, median | Most | The floor's words trail by | Resident MB | Cores |")
        print("|---|---|---|---|---|---|", flush=True)
        rows = deque(maxlen=30)
        while self._marks_s and not over.wait(1):
            if not (calls := list(self._calls.values())):
                continue
            now_s = time.monotonic() - self._began_s
            backlog_s = max(now_s - self._zero_s[call.id] - call.now_s + call.behind_s for call in calls)
            floor_s = max(call.now_s - (call.source_words[-1].end_s if call.source_words else 0) for call in calls)
            pids = [os.getpid(), *(pid for pid in children(os.getpid()) if pid not in self._others)]
            rows.append((now_s, backlog_s, floor_s, sum(map(resident_mb, pids)), sum(map(processor_s, pids))))
            self.most_s = max(self.most_s, backlog_s)
            if len(rows) > 1 and now_s >= self._marks_s[0] - 2:  # before the watch ends
                at_s, backlogs_s, floors_s, mb, cpu_s = zip(*rows, strict=True)
                behind = f"{median(backlogs_s):.1f} s | {max(backlogs_s):.1f} s | {median(floors_s):.1f} s"
                usage = f"{median(mb):.0f} | {(cpu_s[-1] - cpu_s[0]) / np.ptp(at_s):.2f}"
                print(f"| {self._marks_s.pop(0) / 60:g} min | {behind} | {usage} |", flush=True)

    def event(self, event):
        print(f"{event.time} {event.output_name or ''} {event.type}: {event.message}", file=sys.stderr, flush=True)


def long(folder, minutes=20, languages=4):
    (floor, heard), length_s = an_event(int(languages)), 60 * float(minutes)
    with Mediamtx() as server:
        urls = {name: server.url("rtmp", name) for name in ("floor", *heard)}
        with elsewhere(on_air, {urls[name]: each for name, each in {"floor": floor, **heard}.items()}):
            del floor, heard
            meter, source = Meter(children(os.getpid()), length_s), urls.pop("floor")
            options = {"source_lang": "fr", "duration_s": length_s, "output": Path(folder, "watch"), "prometheus": 0}
            with in_thread(meter.sample):
                ended = live_monitor.watch(source, heard=urls, observer=meter, **options)
    english = ended.outputs["en"].summary
    print(f"\nMost backlog: {meter.most_s:.1f} s. English: word lag {english.get('word_lag_s')} s")


if __name__ == "__main__":
    for part in sys.argv[1:2] or ["delay", "restart"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"delay": delay, "restart": restart, "long": long}[part](Path(scratch), *sys.argv[2:])
        print(flush=True)
