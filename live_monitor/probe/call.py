"""One call to a system, from connecting to hanging up, with the rules that end it."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import live_monitor_adapters as adapters
from live_monitor.probe.pacing import Clock, frames, pace, watch_loop
from live_monitor_adapters.urls import public_url, redact
from live_monitor_replay import End, EndedBy, Event, Header, Note, Sent, Start, Text, Writer

SEND_TIMEOUT_S = 15
LONGEST_NOTE = 2000


class Call:
    def __init__(self, adapter: adapters.Adapter, header: Header, source_pcm: bytes, writer: Writer) -> None:
        self._adapter = adapter
        self._link = adapter.link()
        self._secrets = adapter.secrets()
        self._header = header
        self._source_pcm = source_pcm
        self._writer = writer
        self._clock = Clock()
        self._tasks: list[asyncio.Task[None]] = []
        self._ended = asyncio.Event()
        self._sent_samples = 0
        self._close_reason = ""

    async def run(self) -> None:
        """Returns once the end is recorded and the link closed."""
        self._spawn(self._converse())
        await self._ended.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._link.close()

    def end(self, ended_by: EndedBy, reason: str = "") -> None:
        """The first reason to end is the one recorded."""
        self._record(End(self._clock.now_ns(), ended_by, self._clean(reason)))
        self._ended.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        task.add_done_callback(self._end_if_failed)
        self._tasks.append(task)

    def _end_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            expected = isinstance(error, adapters.AdapterError)
            self.end("error", str(error) if expected else f"the probe failed: {error!r}")

    async def _converse(self) -> None:
        await self._open()
        zero_ns = self._clock.now_ns()
        self._record(Start(zero_ns))
        rate = self._header.source.sample_rate
        source = frames(self._source_pcm, round(self._header.pacing.frame_ms * rate / 1000))
        self._spawn(pace(source, rate, zero_ns, self._send, self._record_sent, self._clock))
        self._spawn(watch_loop(self._record, self._clock))
        self._spawn(self._keep_deadline(zero_ns + self._header.source.samples * 10**9 // rate))

        await self._link.receive(self._record_received)
        if self._sent_samples >= self._header.source.samples:
            self.end("system", self._close_reason)
        else:
            words = f" ({self._close_reason})" if self._close_reason else ""
            self.end("error", f"the system closed the connection before the source ended{words}")

    async def _open(self) -> None:
        limit_s = self._adapter.options.ready_timeout_s
        try:
            async with asyncio.timeout(limit_s):
                await self._link.open(self._record_received)
        except TimeoutError:
            raise adapters.AdapterError(
                f"{public_url(self._adapter.url)} was not ready within {limit_s:g} s. It may be busy with "
                "another client; to wait longer, use --set ready_timeout_s=SECONDS."
            ) from None

    async def _send(self, pcm: bytes) -> None:
        try:
            async with asyncio.timeout(SEND_TIMEOUT_S):
                await self._link.send(pcm)
        except TimeoutError:
            raise adapters.AdapterError(f"the system has read no audio for {SEND_TIMEOUT_S} s") from None

    async def _keep_deadline(self, source_end_ns: int) -> None:
        await self._clock.sleep_until(source_end_ns + round(self._header.pacing.max_tail_s * 1e9))
        self.end("deadline")

    def _record(self, event: Event) -> None:
        if self._writer.failure:
            self._ended.set()
        if not self._ended.is_set():
            self._writer.add(event)

    def _record_sent(self, event: Sent) -> None:
        self._sent_samples = event.offset_samples + event.samples
        self._record(event)

    def _record_received(self, arrived_ns: int, event: adapters.Received) -> None:
        match event:
            case adapters.Audio(pcm) if not self._ended.is_set():
                self._writer.add_audio(arrived_ns, pcm)
            case adapters.Text(text):
                self._record(Text(arrived_ns, text))
            case adapters.Note(kind, detail):
                if kind == "close":
                    self._close_reason = detail
                self._record(Note(arrived_ns, kind, self._clean(detail)))

    def _clean(self, text: str) -> str:
        return redact(text, self._secrets)[:LONGEST_NOTE]
