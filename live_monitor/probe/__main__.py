"""The probe's process. Its stdin carries a job, then orders: `quiet`, `user` or `interrupted`.

If stdin closes first, the parent has died, and the call ends as interrupted.
"""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading

from live_monitor.probe.call import Call
from live_monitor.probe.feeds import Feed, FileFeed, MicrophoneFeed
from live_monitor.probe.job import Job
from live_monitor.probe.pacing import Clock, punctual_loop
from live_monitor_adapters import Languages, choose
from live_monitor_replay import Reader, Writer


def prepare(job: Job, writer: Writer) -> Call:
    adapter = choose(job.url or job.adapter, job.adapter, job.options, Languages(job.lang, job.source_lang))
    clock = Clock()
    with Reader(job.recording) as reader:
        header, rate = reader.header, reader.header.source.sample_rate
        frame_samples = round(header.pacing.frame_ms * rate / 1000)
        feed: Feed
        if job.microphone is None:
            feed = FileFeed(reader.source_pcm(), rate, frame_samples, adapter.sends_silence, clock)
        else:
            feed = MicrophoneFeed(job.microphone, rate, frame_samples, writer, clock)
    return Call(adapter, header, feed, writer, clock)


async def run(call: Call) -> None:
    loop = asyncio.get_running_loop()

    def obey() -> None:
        with contextlib.suppress(RuntimeError):  # the call ended by itself, and the loop is closed
            while (order := sys.stdin.buffer.readline().strip()) == b"quiet":
                loop.call_soon_threadsafe(call.fall_quiet)
            loop.call_soon_threadsafe(call.end, "user" if order == b"user" else "interrupted")

    threading.Thread(target=obey, name="orders", daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(call.end, "interrupted"))
    await call.run()


def main() -> None:
    job = Job.model_validate_json(sys.stdin.buffer.readline())
    writer = Writer(job.recording)
    status = 0
    try:
        call = prepare(job, writer)
        gc.freeze()  # collections need not walk the imported modules
        sys.setswitchinterval(0.0005)  # the writer thread may hold the interpreter this long
        # Not asyncio.run, which would wait for whatever a transport has left behind.
        punctual_loop().run_until_complete(run(call))
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
        status = 1
    writer.close()
    if writer.failure:
        print(writer.failure, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # an ordinary exit would wait for a stuck sound device, and for the thread that reads stdin


if __name__ == "__main__":
    main()
