"""The probe's process: orders come on stdin, and a line goes to stdout as each call finishes.

If stdin closes while calls are going on, the parent has died, and they end as interrupted.
"""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

from live_monitor.host.children import parent_pipe
from live_monitor.host.timers import Clock, punctual_loop
from live_monitor.running.probe.call import Call
from live_monitor.running.probe.pacing import Feed, FileFeed, LoopWatch, MicrophoneFeed
from live_monitor.running.probe.process import PROBE_FAILED, Finished, Job, Order, Tuning
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_replay import Reader, Tick, Writer

if TYPE_CHECKING:
    from live_monitor.running.probe.listener import Listener
    from live_monitor.running.streams.tuner import Tuner

CROWDED_FLUSH_INTERVAL_S = 0.25


class Dispatcher:
    """Starts and ends calls on the parent's orders.

    All that touches a disk or a pipe happens on other threads, so the loop only paces and stamps.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, orders: Iterable[bytes], answers: BinaryIO) -> None:
        self._loop = loop
        self._orders = orders
        self._answers = answers
        self._answering = threading.Lock()
        self._clock = Clock()
        self._watch = LoopWatch(self._clock)
        self._begun_ns = 0
        self._calls: dict[int, Call | Listener] = {}
        self._tuner: Tuner | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._closing = asyncio.Event()

    async def run(self) -> None:
        threading.Thread(target=self._take_orders, name="orders", daemon=True).start()
        watching = asyncio.create_task(self._watch.run(self._record_tick))
        await self._closing.wait()
        while self._tasks:
            for call in self._calls.values():
                call.end("interrupted", cause="user")
            await asyncio.wait(self._tasks)
        watching.cancel()
        if self._tuner:
            self._tuner.close()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)

    def _take_orders(self) -> None:
        with contextlib.suppress(ValueError):  # half a line, from a parent that was killed
            for order in map(Order.model_validate_json, self._orders):
                if isinstance(order.what, Job):
                    self._prepare(order.call, order.what)
                else:
                    self._loop.call_soon_threadsafe(self._obey, order)
        self.close()

    def _prepare(self, number: int, job: Job) -> None:
        writer = Writer(job.recording, CROWDED_FLUSH_INTERVAL_S) if job.crowded else Writer(job.recording)
        try:
            call = self._listener(job.tuning, writer) if job.tuning else self._call(job, writer)
        except Exception as error:
            self._finish(number, writer, error)
            return
        if number == 0:
            gc.freeze()  # collections need not walk the imported modules
        self._loop.call_soon_threadsafe(self._begin, number, call, writer, job)

    def _call(self, job: Job, writer: Writer) -> Call:
        adapter = choose(job.url or job.adapter, job.adapter, job.options, Languages(job.lang, job.source_lang))
        with Reader(job.recording) as reader:
            header, rate = reader.header, reader.header.source.sample_rate
            frame_samples = round(header.pacing.frame_ms * rate / 1000)
            feed: Feed
            if job.microphone is None:
                then_silence = adapter.sends_silence and not header.source.is_text
                feed = FileFeed(reader.source_pcm(), rate, frame_samples, then_silence, self._clock)
            else:
                feed = MicrophoneFeed(job.microphone, rate, frame_samples, writer, self._clock)
        return Call(adapter, header, feed, writer, self._clock, self._watch)

    def _listener(self, tuning: Tuning, writer: Writer) -> "Listener":
        from live_monitor.running.probe.listener import Listener  # an ordinary call starts sooner without these
        from live_monitor.running.streams.tuner import Tuner

        self._tuner = self._tuner or Tuner(tuning.parts, tuning.options, self._clock)
        return Listener(self._tuner, tuning, writer, self._clock)

    def _begin(self, number: int, call: "Call | Listener", writer: Writer, job: Job) -> None:
        soonest_ns = self._clock.now_ns() + round(job.wait_s * 1e9)
        self._begun_ns = begin_ns = max(soonest_ns, self._begun_ns + round(job.stagger_s * 1e9))

        async def make() -> None:
            [error] = await asyncio.gather(call.run(begin_ns), return_exceptions=True)
            del self._calls[number]
            await asyncio.to_thread(self._finish, number, writer, error)

        self._calls[number] = call
        if job.until_s is not None:
            self._loop.call_later(job.until_s - time.perf_counter(), self._obey, Order(call=number, what="user"))
        self._tasks.add(task := asyncio.create_task(make()))
        task.add_done_callback(self._tasks.discard)

    def _obey(self, order: Order) -> None:
        if call := self._calls.get(order.call):
            if order.what == "quiet":
                call.fall_quiet()
            elif order.what in ("speaking", "owing"):
                call.is_owing = order.what == "owing"
            else:
                call.end("user" if order.what == "user" else "interrupted", cause="user")

    def _record_tick(self, last_due_ns: int, tick: Tick) -> None:
        if self._tuner:
            self._tuner.advance(tick.at_ns)
        for call in self._calls.values():
            call.record_tick(last_due_ns, tick)

    def _finish(self, number: int, writer: Writer, error: BaseException | None) -> None:
        writer.close()
        failure = writer.failure or (f"{PROBE_FAILED}: {error!r}" if error else None)
        finished = Finished(call=number, failure=failure, write_failed=bool(writer.failure))
        with self._answering, contextlib.suppress(OSError):  # the parent has died
            self._answers.write(finished.model_dump_json().encode() + b"\n")


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever an adapter prints is no answer
    sys.setswitchinterval(0.0005)  # a writer thread may hold the interpreter this long
    loop = punctual_loop()
    dispatcher = Dispatcher(loop, parent_pipe(), answers)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: dispatcher.close())
    # Not asyncio.run, which would wait for whatever a transport has left behind.
    loop.run_until_complete(dispatcher.run())
    os._exit(0)  # an ordinary exit would wait for a stuck sound device, and for the thread that reads stdin


if __name__ == "__main__":
    main()
