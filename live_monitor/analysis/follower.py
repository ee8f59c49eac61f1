"""Follow one recording event by event. Its only clock is the times on those events."""

from typing import Self

from live_monitor import metrics
from live_monitor.analysis.evidence import Evidence
from live_monitor.analysis.figures import lagging_lengths
from live_monitor.analysis.heard import Heard
from live_monitor.analysis.instrument import TimingLog
from live_monitor.analysis.packets import describe_packets
from live_monitor.analysis.passes import FinalPass, LivePass
from live_monitor.analysis.snapshot import Phase, Snapshot, unanswered_s
from live_monitor.analysis.text_stream import TextStream
from live_monitor.languages import join_units
from live_monitor.settings import Settings
from live_monitor.speech.listener import Listener, find_speech
from live_monitor.speech.pieces import Piece
from live_monitor_replay import Audio, End, Event, Note, Reader, Sent, Start, Text, Tick


class Follower:
    """Feed it every event, `stop` it, wait until it is `settled`, and take the `evidence`.

    Without a final pass it only gates, which is enough to call the quiet.
    """

    def __init__(
        self,
        reader: Reader,
        settings: Settings,
        reference: str | None,
        final: FinalPass | None,
        live: LivePass | None = None,
    ) -> None:
        self._reader = reader
        self._header = header = reader.header
        self._settings = settings
        self._reference = reference
        self._final = final
        self._live = live
        self._source_duration_s = header.source.samples / header.source.sample_rate
        self._source_speech = find_speech(reader.source_pcm(), header.source.sample_rate)

        self._listener = Listener(header.output.sample_rate)
        self._heard = Heard(self._listener, settings)
        self._text = TextStream()
        self._timing = TimingLog()
        self._zero_ns: int | None = None
        self._now_ns = 0
        self._sent_s = 0.0
        self._last_text_s = 0.0
        self._proxy: str | None = None
        self._end: End | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self._final, self._live):
            if each:
                each.close()

    @property
    def ended(self) -> bool:
        return self._end is not None

    def feed(self, event: Event) -> None:
        if isinstance(event, Start):
            self._zero_ns = event.at_ns
        if self._zero_ns is not None:
            self._now_ns = event.at_ns - self._zero_ns
        match event:
            case Audio():
                self._submit(self._listener.receive(self._now_ns, self._reader.output_pcm(event)))
            case Sent():
                self._sent_s = (event.offset_samples + event.samples) / self._header.source.sample_rate
                self._timing.add_sent(event)
            case Tick():
                self._timing.add_tick(event)
                self._submit(self._listener.wait_until(self._now_ns))
            case Text():
                self._last_text_s = self._now_ns / 1e9
                self._text.add(self._last_text_s, event.text)
            case Note(kind="proxy"):
                self._proxy = event.detail
            case End():
                self._end = event

    def is_quiet(self) -> bool:
        """Whether `quiet_s` has passed since the source, the last speech played and the last text all ended."""
        speech = self._heard.speech()
        last_s = max(self._source_duration_s, self._last_text_s, speech[-1][1] if speech else 0)
        quiet_ns = round((last_s + self._header.pacing.quiet_s) * 1e9)
        source_sent = self._sent_s >= self._source_duration_s
        return source_sent and self._now_ns >= quiet_ns and self._listener.judged_until(quiet_ns)

    def stop(self) -> None:
        """There are no more events. A recording with no end was interrupted."""
        self._end = self._end or End(0, "interrupted", "the recording has no end event")
        self._stopped = True
        self._submit(self._listener.finish())

    def collect(self, *, patient: bool = False) -> None:
        """Take the final words that are ready. If `patient`, wait while many pieces are queued."""
        for tape_span, recognised in self._final.collect(patient=patient) if self._final else []:
            self._heard.add_final(tape_span, recognised)

    def settled(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for the final words, and say whether all are in."""
        if self._final:
            self._final.wait(timeout_s)
            self.collect()
        return not (self._final and self._final.busy)

    def snapshot(self) -> Snapshot:
        """The present moment. This also keeps the provisional pass going."""
        self.collect()
        now_s = self._now_ns / 1e9
        provisional = []
        if self._live:
            provisional = [self._heard.timed(word) for word in self._live.words_after(self._heard.final_until)]
            if self._live.is_due(self._now_ns):
                self._live.offer(self._listener.preview(), self._now_ns)
        final = [word for word in self._heard.words if word.start_s <= now_s or self._stopped]
        provisional = [word for word in provisional if word.start_s <= now_s or self._stopped]
        speech = self._heard.speech() + self._heard.unfinished_speech()
        speech = [(start, min(end, now_s)) for start, end in speech if start <= now_s]

        language, anchor = self._settings.language, self._settings.anchor
        if self._listener.queue.played:
            delays_s = [word.end_s if anchor == "end" else word.start_s for word in final + provisional]
            last_heard_s = speech[-1][1] if speech else 0
        else:
            delays_s, last_heard_s = self._text.arrivals_s(language, anchor), self._last_text_s
        lengths = lagging_lengths(self._source_duration_s, self._sent_s, self._reference, language)
        return Snapshot(
            id=self._header.id,
            system=self._header.system.url or "",
            language=language,
            phase=self._phase(),
            now_s=now_s,
            source_duration_s=self._source_duration_s,
            source_speech=self._source_speech,
            heard_speech=speech,
            final_words=final,
            provisional_words=provisional,
            system_text=self._text.text,
            laal_s=metrics.laal(delays_s, *lengths),
            backlog_s=self._heard.backlog_s(now_s),
            silent_s=unanswered_s(self._source_speech, last_heard_s, now_s),
            instrument=self._timing.report(),
        )

    def evidence(self) -> Evidence:
        assert self._end is not None
        settings, heard = self._settings, self._heard
        return Evidence(
            id=self._header.id,
            settings=settings,
            pacing=self._header.pacing,
            reference=self._reference,
            source_duration_s=self._source_duration_s,
            source_sent_s=self._sent_s,
            source_speech=self._source_speech,
            ended_by=self._end.ended_by,
            end_reason=self._end.reason or None,
            ended_s=self._now_ns / 1e9,
            packets=describe_packets(self._listener, settings.playout),
            speech=heard.speech(),
            transcript=join_units(heard.texts, settings.language),
            words=heard.words,
            arrivals_s=heard.anchor_arrivals_s,
            doubtful=heard.doubtful,
            other_languages=sorted(heard.other_languages),
            system_text=" ".join(self._text.text.split()),
            text_arrivals_s=self._text.arrivals_s(settings.language, settings.anchor),
            instrument=self._timing.report(),
            proxy=self._proxy,
        )

    def _submit(self, pieces: list[Piece]) -> None:
        if self._final:
            for piece in pieces:
                self._final.submit(piece)

    def _phase(self) -> Phase:
        if self._end:
            return "finishing"
        if self._zero_ns is None:
            return "connecting"
        return "playing" if self._sent_s < self._source_duration_s else "waiting for quiet"
