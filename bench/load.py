"""How well the probe reads a known delay under load, and on a machine with no processor to spare. Linux only.

`run --parallel N,` plays speech to `serve echo`, recording to disk. A frame's error is its arrival, less when it was
due to leave, less the known delay, so it includes the echo server's own lateness. The baseline is a bare loop that
sends the same frames to the same server with the websockets library, and records nothing.

Then single calls are made beside busy processes. Each must be right, or say that it is not.
"""

import argparse
import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect

import live_monitor
from live_monitor.analysis.call_log import TimingLog
from live_monitor.cli.systems.server import launched
from live_monitor.running.folder import RUNS
from live_monitor.running.planning import STAGGER_S
from live_monitor_replay import Audio, End, Reader, Sent, Tick, find_recordings
from testkit.processes import children, saturated
from testkit.servers import StampedEcho, serving
from testkit.speech import Clip, talk
from testkit.truth import is_right

DELAY_S, QUIET_S, MAX_TAIL_S = 1.0, 2, 15
BUSY_PER_CORE = (1, 4, 16, 64)
HEADING = """\
                             error, ms           not    processor time for each frame, µs
client     streams  frame    p50    p99    max  trusted   probes   command      echo"""


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_while_calling(command, echo, run):
    """Seconds used by the probes, the command and the echo, from the first event recorded until the calls are over."""

    def read_until_over():
        said.extend(iter(lambda: "" if "Timing is over" in (line := command.stderr.readline()) else line, ""))

    said, first_s, last_s = [], {}, {}
    (reading := threading.Thread(target=read_until_over)).start()
    while reading.is_alive():
        if first_s or any(events.stat().st_size for events in run.glob("*/events.jsonl")):
            for pid in (command.pid, echo, *(last_s.keys() - {command.pid, echo} or children(command.pid))):
                with contextlib.suppress(OSError):  # a probe ends with its last call
                    last_s[pid] = cpu_s(pid)
                    first_s.setdefault(pid, last_s[pid])
        reading.join(0.25)
    assert first_s, "".join(said)
    used_s = {pid: last_s[pid] - first_s[pid] for pid in first_s}
    command_s, echo_s = used_s.pop(command.pid), used_s.pop(echo)
    return sum(used_s.values()), command_s, echo_s


def read_call(recording):
    """Each frame's error in ms, the number of frames, whether the result would trust the call, and how it ended."""
    with Reader(recording) as reader:
        events = list(reader.events())
    sent, back, ticks, [end] = (
        [each for each in events if isinstance(each, kind)] for kind in (Sent, Audio, Tick, End)
    )
    timing = TimingLog()
    for event in sent:
        timing.add_sent(event)
    for event in ticks:
        timing.add_tick(event)
    errors_ms = [(b.at_ns - a.due_ns) / 1e6 - 1000 * DELAY_S for a, b in zip(sent, back, strict=False)]
    return errors_ms, len(sent), timing.report().trusted, end.ended_by


def monitor(checkout, url, echo, source, run, streams, frame_ms):
    """The command is ended before it recognises the speech, which would take far longer than the calls."""
    options = ["--parallel", f"{streams},", "--quiet-s", QUIET_S, "--asr", "tiny", "--frame-ms", frame_ms, "--json"]
    options += ["--max-tail-s", MAX_TAIL_S]
    arguments = [sys.executable, "-P", "-m", "live_monitor.cli", "run", url, source, "-o", run, *options]
    path = os.pathsep.join(str(checkout.absolute() / part) for part in ("", "adapters", "replay"))
    environment = os.environ | {"PYTHONPATH": path}
    with subprocess.Popen(list(map(str, arguments)), env=environment, stderr=subprocess.PIPE, text=True) as command:
        try:
            used_s = cpu_while_calling(command, echo, run)
        finally:
            command.kill()
    errors_ms, frames, trusted, endings = zip(*map(read_call, find_recordings(run)), strict=True)
    if failed := Counter(each for each in endings if each != "quiet"):
        print(f"In the next row, some calls did not end by falling quiet: {dict(failed)}")
    return np.concatenate(errors_ms), trusted.count(False), [each / sum(frames) for each in used_s]


def bare_loop(url, echo, seconds, streams, frame_ms):
    count, frame, errors_ms = round(seconds * 1000 / frame_ms), bytes(32 * frame_ms), []

    async def send(connection, dues_s):
        for due_s in dues_s:
            await asyncio.sleep(due_s - time.monotonic())
            await connection.send(frame)

    async def call(number):
        await asyncio.sleep(number * min(STAGGER_S, seconds / 3 / streams))
        async with connect(url, compression=None, proxy=None) as connection:
            dues_s = (time.monotonic() + np.arange(1, count + 1) * frame_ms / 1000).tolist()
            sending = asyncio.create_task(send(connection, dues_s))
            for due_s in dues_s:
                await connection.recv()
                errors_ms.append(1000 * (time.monotonic() - due_s - DELAY_S))
            await sending

    async def call_all():
        await asyncio.gather(*map(call, range(streams)))

    ours_s, echo_s = time.process_time(), cpu_s(echo)
    asyncio.run(call_all())
    return errors_ms, "", [each / len(errors_ms) for each in (time.process_time() - ours_s, 0, cpu_s(echo) - echo_s)]


def show(client, streams, frame_ms, errors_ms, untrusted, frame_cpu_s):
    errors = "".join(f"{each:7.1f}" for each in np.percentile(errors_ms, [50, 99, 100]))
    costs = "".join(f"{1e6 * each:10.0f}" for each in frame_cpu_s)
    print(f"{client:10} {streams:7} {frame_ms:3} ms{errors} {untrusted:7}{costs}", flush=True)


def under_load(given, source, scratch):
    with launched("echo", "--delay-s", str(DELAY_S)) as url:
        [echo] = children(os.getpid())
        print(HEADING)
        for streams in given.streams:
            clients = {"this one": Path(__file__).parent.parent}
            if streams == max(given.streams):
                show(
                    "bare loop", streams, given.frame_ms, *bare_loop(url, echo, given.seconds, streams, given.frame_ms)
                )
                clients |= {"the other": given.against} if given.against else {}
            for name, checkout in clients.items():
                run = scratch / f"{name}-{streams}"
                show(name, streams, given.frame_ms, *monitor(checkout, url, echo, source, run, streams, given.frame_ms))


def beside_busy_processes(source, scratch):
    """The server is late too, so the truth is when it really read and sent."""
    for per_core in BUSY_PER_CORE:
        server, count = StampedEcho(0.3), per_core * os.cpu_count()
        with serving(server) as url, saturated(count, server.playing, seconds=6):
            options = {"output": scratch / f"busy-{count}", "quiet_s": 1, "asr": "tiny", "live_asr": "none"}
            result = asyncio.run(live_monitor.measure(url, source, **options))
        [item] = result.items
        p99, most = np.percentile(server.stamp_errors_ms(result.scored[0].recording), [99, 100])
        trusted = item.instrument.trusted
        verdict = "marked untrusted" if not trusted else "right" if is_right(p99, most) else "WRONG, AND TRUSTED"
        print(f"{count:3} busy processes: stamps late by p99 {p99:.1f}, max {most:.1f} ms; {verdict}")


def main():
    parser = argparse.ArgumentParser("python -m bench.load", description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 64])
    parser.add_argument("--seconds", type=float, default=30, help="the length of the source")
    parser.add_argument("--frame-ms", type=int, default=20)
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="another checkout, to run beside this one")
    parser.add_argument("--busy", action="store_true", help="make the calls beside busy processes instead")
    given = parser.parse_args()
    speech = talk("john")[0]
    RUNS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=RUNS) as name:  # the usual place may be in memory
        scratch = Path(name)
        if given.busy:
            beside_busy_processes(speech.cut(0, 6).save(scratch / "short.wav"), scratch)
        else:
            source = Clip(np.resize(speech.audio, round(given.seconds * 16_000))).save(scratch / "talk.wav")
            under_load(given, source, scratch)


if __name__ == "__main__":
    main()
