"""One call to a system, from connecting to hanging up: the rules that end it, and what is kept of what comes back."""

import asyncio
import contextlib
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from typing import Any

import live_monitor_adapters as adapters
from live_monitor.errors import raised_at
from live_monitor.host.timers import Clock
from live_monitor.running.probe.pacing import WAKE_INTERVAL_NS, Feed, LoopWatch
from live_monitor.running.probe.process import PROBE_FAILED
from live_monitor_adapters.base import Refused
from live_monitor_adapters.events import change
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.transports import network
from live_monitor_adapters.urls import public_url
from live_monitor_replay import (
    Cancel,
    Cause,
    End,
    EndedBy,
    Event,
    Format,
    Header,
    Network,
    Note,
    Revision,
    Start,
    Text,
    Tick,
    Writer,
)

SEND_TIMEOUT_S = 15
FAREWELL_TIMEOUT_S = 5
_NOT_READING = f"the system has read no audio for {SEND_TIMEOUT_S} s"


class Call:
    def __init__(
        self, adapter: adapters.Adapter, header: Header, feed: Feed, writer: Writer, clock: Clock, watch: LoopWatch
    ) -> None:
        self._adapter = adapter
        self._link = adapter.link()
        if header.pacing.network:
            self._link = network.impaired(self._link, replace(network.parse(header.pacing.network), call=header.id))
        self._header = header
        self._feed = feed
        self._writer = writer
        self._clock = clock
        self._watch = watch
        self._receiver = Receiver(adapter, writer)
        self._tasks: list[asyncio.Task[None]] = []
        self._playing: list[asyncio.Task[None]] = []
        self._ended = asyncio.Event()
        self._sent_samples = 0
        self._sending_since_ns: int | None = None
        self._fell_quiet = False
        self._zero_ns: int | None = None
        self.is_owing = False
        """The system is quiet, and the call goes on only since some of the source has had no answer."""

    async def run(self, begin_ns: int) -> None:
        """Connect at `begin_ns`. Returns once the end is recorded and the link closed."""
        self._spawn(self._converse(begin_ns))
        await self._ended.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._playing and not self._fell_quiet:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._link.say_farewell(), 0.5)
        await self._link.close()

    def record_tick(self, last_due_ns: int, tick: Tick) -> None:
        """The loop is watched once for all calls. Wakes that were due before time zero are not this one's."""
        if self._zero_ns is not None and last_due_ns >= self._zero_ns:
            wakes = 1 + (last_due_ns - self._zero_ns) // WAKE_INTERVAL_NS
            self._record(Tick(tick.at_ns, tick.lags_ns[-wakes:]))

    def fall_quiet(self) -> None:
        """The VAD has found `quiet_s` of silence. That is ignored while the link says the system is still working."""
        if not (self._fell_quiet or self._link.working or self._ended.is_set()):
            self._fell_quiet = True
            for task in self._playing:
                task.cancel()
            self._spawn(self._say_farewell())

    def end(
        self, ended_by: EndedBy, reason: str = "", cause: Cause = "system", error: BaseException | None = None
    ) -> None:
        """The first reason to end is the one recorded. After the quiet, only an error counts: more may be due."""
        if self._fell_quiet and ended_by not in ("quiet", "error"):
            ended_by, reason, cause = "quiet", "", "system"
        if self._ended.is_set():
            return
        self.record_tick(*self._watch.unrecorded())
        self._receiver.finish(self._clock.now_ns())
        reason, round_trip_ns = self._receiver.clean(reason), self._link.round_trip_ns
        end = End(self._clock.now_ns(), ended_by, reason, cause=cause, round_trip_ns=round_trip_ns)
        if isinstance(error, Refused):
            end = replace(end, refusal=error.kind, retry_after_s=error.retry_after_s)
        self._record(end)
        self._ended.set()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(self._end_if_failed)
        self._tasks.append(task)
        return task

    def _end_if_failed(self, task: asyncio.Task[None]) -> None:
        if task.cancelled() or not (error := task.exception()):
            return
        if isinstance(error, adapters.AdapterError):
            self.end("error", self._with_last_words(str(error)), error=error)
        else:
            self.end("error", f"{PROBE_FAILED}: {error!r}{raised_at(error)}", "monitor")

    async def _converse(self, begin_ns: int) -> None:
        await self._clock.sleep_until(begin_ns)
        connecting_ns = self._clock.now_ns()
        await self._open()
        ready_ns = self._clock.now_ns()
        zero_ns = await self._feed.start(self._link.lead_ns)
        self._link.begin(zero_ns)
        self._record(Start(zero_ns, connecting_ns, connected_ns=self._link.connected_ns, ready_ns=ready_ns))
        self._receiver.start(zero_ns)
        self._zero_ns = zero_ns
        self._playing = [self._spawn(self._feed.play(self._send, self._record)), self._spawn(self._watch_sends())]
        samples = self._header.source.samples
        if samples is not None:
            source_end_ns = zero_ns + samples * 10**9 // self._header.source.sample_rate
            self._playing.append(self._spawn(self._keep_deadline(source_end_ns)))

        await self._link.receive()
        if samples is not None and self._sent_samples >= samples:
            self.end("system", self._receiver.last_words)
        else:
            self.end("error", self._with_last_words("the system closed the connection before the source ended"))

    async def _open(self) -> None:
        limit_s = self._adapter.options.ready_timeout_s
        try:
            async with asyncio.timeout(limit_s):
                await self._link.open(self._receive)
        except TimeoutError:
            raise adapters.AdapterError(
                f"{public_url(self._adapter.url) or 'the system'} was not ready within {limit_s:g} s. It may be busy "
                "with another client; to wait longer, use --set ready_timeout_s=SECONDS."
            ) from None

    async def _send(self, pcm: bytes) -> None:
        after = self._sent_samples + len(pcm) // 2
        last = self._sent_samples < (self._header.source.samples or 0) <= after
        self._sending_since_ns = self._clock.now_ns()
        try:
            if self._header.source.is_text:
                await self._link.send_word(self._header.source_words[after // (len(pcm) // 2) - 1][0], last)
            else:
                await self._link.send(pcm, last)
        except TimeoutError:
            raise adapters.AdapterError(_NOT_READING) from None
        self._sent_samples, self._sending_since_ns = after, None

    async def _watch_sends(self) -> None:
        """One timer for all of them: to set and cancel one for each frame costs a tenth of the probe's time."""
        while True:
            since_ns = self._sending_since_ns
            await self._clock.sleep_until((since_ns or self._clock.now_ns()) + SEND_TIMEOUT_S * 10**9)
            if since_ns is not None and self._sending_since_ns == since_ns:
                raise adapters.AdapterError(_NOT_READING)

    async def _keep_deadline(self, source_end_ns: int) -> None:
        await self._clock.sleep_until(source_end_ns + round(self._header.pacing.max_tail_s * 1e9))
        if self.is_owing:
            self.fall_quiet()
        if not self._fell_quiet:
            self.end("deadline")

    async def _say_farewell(self) -> None:
        """Only now, since a flush can release the tail sooner than a listener would get it."""
        said_ns = self._clock.now_ns()
        try:
            async with asyncio.timeout(FAREWELL_TIMEOUT_S):
                if await self._link.say_farewell():
                    self._record(Note(said_ns, "farewell"))
                    await self._ended.wait()
        except TimeoutError:
            self.end("quiet", f"the system had not finished {FAREWELL_TIMEOUT_S} s after the end message")
        self.end("quiet")

    def _record(self, event: Event) -> None:
        if self._writer.failure:
            self._ended.set()
        if not self._ended.is_set():
            self._writer.add(event)

    def _receive(self, arrived_ns: int, event: adapters.Received) -> None:
        try:
            if not self._ended.is_set():
                self._receiver.take(arrived_ns, event)
        except adapters.AdapterError as error:
            self.end("error", str(error), error=error)

    def _with_last_words(self, reason: str) -> str:
        words = self._receiver.last_words
        return f"{reason.rstrip('.')} ({words})" if words and words not in reason else reason


@dataclass(frozen=True)
class Limit:
    what: str
    at_once: int
    per_s: int


AUDIO_LIMIT = Limit("seconds of audio", 600, 10)
MESSAGE_LIMIT = Limit("messages", 50_000, 1000)
TEXT_LIMIT = Limit("characters of text", 100_000, 500)
NOTE_LIMIT = Limit("characters that are neither audio nor translation", 5_000_000, 100_000)
# What is not used is saved, for a system that answers a long talk in one go. It is saved up to this many times over.
MOST_SAVED = 12


class RateLimiter:
    """A token bucket for what a system sends. A flood would fill the disk and bury the analysis."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._left: float = limit.at_once
        self._at_ns: int | None = None

    def open(self, at_ns: int) -> None:
        """It grows from now on."""
        self._at_ns = at_ns

    def spend(self, at_ns: int, amount: float) -> None:
        limit = self._limit
        if self._at_ns is not None and at_ns > self._at_ns:
            self._left = min(MOST_SAVED * limit.at_once, self._left + limit.per_s * (at_ns - self._at_ns) / 1e9)
            self._at_ns = at_ns
        self._left -= amount
        if self._left < 0:
            raise adapters.AdapterError(
                f"the system flooded the call, with more than the limit of {limit.at_once:,} {limit.what} and "
                f"{limit.per_s:,} more each second. Check the adapter, its options and the system's log."
            )


LONGEST_NOTE = 2000
# However its characters are escaped, a fragment this long fits on a line of the recording.
LONGEST_FRAGMENT = 50_000
RATES = range(8000, 192_001)
_Output = adapters.Audio | adapters.Cancel | adapters.Text | adapters.Revision


class Receiver:
    """Turns what an adapter emits into the events of a recording, with secrets removed and floods refused."""

    def __init__(self, adapter: adapters.Adapter, writer: Writer) -> None:
        self.last_words = ""
        """The latest error or reason for closing that the system gave."""
        self._adapter = adapter
        self._writer = writer
        self._early: list[tuple[int, _Output]] | None = []
        self._rate: int | None = None
        self._half_sample = b""
        self._sent_text = self._kept_text = ""
        self._blanker = adapter.blanker()
        limits = MESSAGE_LIMIT, AUDIO_LIMIT, TEXT_LIMIT, NOTE_LIMIT
        self._messages, self._audio, self._text, self._notes = map(RateLimiter, limits)

    def start(self, zero_ns: int) -> None:
        """Time zero has been recorded. What came before it keeps its own, earlier, times."""
        for each in (self._messages, self._audio, self._text, self._notes):
            each.open(zero_ns)
        early, self._early = self._early or [], None
        for arrived_ns, event in early:
            self._keep(arrived_ns, event)

    def take(self, arrived_ns: int, event: adapters.Received) -> None:
        """Raises AdapterError if the call cannot go on."""
        self._messages.spend(arrived_ns, 1)
        match event:
            case adapters.Audio():
                if event.pcm:
                    self._audio.spend(arrived_ns, len(event.pcm) / 2 / self._rate_of(arrived_ns, event))
                    self._keep(arrived_ns, event)
            case adapters.Cancel():
                self._keep(arrived_ns, event)
            case adapters.Text(text):
                self._text.spend(arrived_ns, len(text))
                self._keep(arrived_ns, event)
            case adapters.Revision(erased, text):
                self._text.spend(arrived_ns, max(0, len(text) - erased))
                self._notes.spend(arrived_ns, min(len(text), erased))
                self._keep(arrived_ns, event)
            case adapters.Network(packets, lost, jitter_ns):
                self._writer.add(Network(arrived_ns, packets, lost, jitter_ns))
            case adapters.Note(kind, detail):
                if kind == "close":
                    self.last_words = detail
                self._note(arrived_ns, kind, detail)
            case adapters.Problem(words):
                self.last_words = words = self.clean(words)
                # Judged by its code alone, since a passing error's text may mention anything.
                code = words.partition(": ")[0]
                if " " not in code and refusal(code) and (fatal := refusal(words)):
                    raise fatal
                self._note(arrived_ns, "error", words)

    def finish(self, at_ns: int) -> None:
        """Nothing more will come."""
        if self._half_sample:
            self._writer.add(Note(at_ns, "half_sample"))

    def clean(self, text: str) -> str:
        # Only the start of a huge message is searched: so much that a key which begins in what is kept is whole.
        return _encodable(self._blanker.message(text[: LONGEST_NOTE + self._blanker.longest])[:LONGEST_NOTE])

    def _note(self, arrived_ns: int, kind: str, detail: str) -> None:
        detail = self.clean(detail)
        self._notes.spend(arrived_ns, len(detail))
        self._writer.add(Note(arrived_ns, kind, detail))

    def _rate_of(self, arrived_ns: int, event: adapters.Audio) -> int:
        rate = event.rate or self._rate or self._adapter.output_rate
        if not isinstance(rate, int) or rate not in RATES:
            raise adapters.AdapterError(f"the system gave {rate!r} as its sample rate")
        if self._rate is None:
            if event.rate:
                self._writer.add(Format(arrived_ns, rate))
            self._rate = rate
        elif rate != self._rate:
            raise adapters.AdapterError(f"the system changed its sample rate from {self._rate} to {rate} Hz midway")
        return rate

    def _keep(self, arrived_ns: int, event: _Output) -> None:
        if self._early is not None:
            self._early.append((arrived_ns, event))
        elif isinstance(event, adapters.Audio):
            if event.lost:
                self._writer.add(Note(arrived_ns, "lost", str(len(event.pcm) // 2)))
            pcm = self._half_sample + event.pcm
            whole = len(pcm) // 2 * 2
            self._half_sample = pcm[whole:]
            self._writer.add_audio(arrived_ns, pcm[:whole])
        elif isinstance(event, adapters.Cancel):
            self._half_sample = b""
            self._writer.add(Cancel(arrived_ns))
        else:
            self._keep_text(arrived_ns, event.erased if isinstance(event, adapters.Revision) else 0, event.text)

    def _keep_text(self, arrived_ns: int, erased: int, sent: str) -> None:
        erased = max(0, min(erased, len(self._sent_text)))
        before, blanked = self._sent_text[: len(self._sent_text) - erased], len(self._sent_text) != len(self._kept_text)
        text, self._sent_text = _encodable(self._blanker.translation(sent, after=before)), before + sent
        if erased and blanked:  # a secret was blanked, so the system's count of characters is not ours
            ours = change(self._kept_text, _encodable(self._blanker.translation(self._sent_text)))
            erased, text = ours.erased if isinstance(ours, adapters.Revision) else 0, ours.text
        self._kept_text = self._kept_text[: len(self._kept_text) - erased] + text
        for at in range(0, len(text) or 1, LONGEST_FRAGMENT):
            fragment = text[at : at + LONGEST_FRAGMENT]
            self._writer.add(
                Revision(arrived_ns, erased, fragment) if erased and not at else Text(arrived_ns, fragment)
            )


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character."""
    return text.encode(errors="replace").decode()
