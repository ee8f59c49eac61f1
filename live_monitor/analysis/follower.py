"""Follow one recording event by event. Its only clock is the times on those events."""

from typing import Self

from live_monitor import metrics, result
from live_monitor.analysis.evidence import STEREO, Evidence
from live_monitor.analysis.figures import lagging_lengths
from live_monitor.analysis.heard import Heard
from live_monitor.analysis.instrument import TimingLog
from live_monitor.analysis.packets import describe_packets
from live_monitor.analysis.passes import FinalPass, LivePass
from live_monitor.analysis.snapshot import Phase, Snapshot, unanswered_s
from live_monitor.analysis.source import FileSource, MicrophoneSource
from live_monitor.analysis.text_stream import TextStream
from live_monitor.languages import join_units
from live_monitor.settings import Settings
from live_monitor.speech.listener import Listener
from live_monitor.speech.pieces import Piece
from live_monitor_replay import Audio, End, Event, Format, Network, Note, Reader, Sent, Start, Text, Tick

NOTES_OF_A_KIND = 3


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
        self._endless = header.source.samples is None
        self._source = MicrophoneSource(reader) if self._endless else FileSource(reader)

        self._listen_at(header.output.sample_rate)
        self._assumed_rate = header.output.sample_rate if "output_rate" in header.system.options else None
        self._text = TextStream()
        self._timing = TimingLog()
        self._zero_ns: int | None = None
        self._now_ns = 0
        self._last_text_s = 0.0
        self._network: result.Network | None = None
        self._notes: dict[str, list[str]] = {}
        self._farewell_s: float | None = None
        self._end: End | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self._final, self._live):
            if each:
                each.close()

    def feed(self, event: Event) -> None:
        if isinstance(event, Start):
            self._zero_ns = event.at_ns
        at_ns = 0 if self._zero_ns is None else event.at_ns - self._zero_ns
        self._now_ns = max(self._now_ns, at_ns)
        match event:
            case Audio():
                self._submit(self._listener.receive(at_ns, self._reader.output_pcm(event)))
            case Sent():
                self._source.add(event, event.at_ns - at_ns)
                self._timing.add_sent(event)
            case Tick():
                self._timing.add_tick(event)
                self._submit(self._listener.wait_until(at_ns))
            case Text():
                self._text.add(at_ns / 1e9, event.text)
                if event.text.strip():
                    self._last_text_s = at_ns / 1e9
            case Format():
                self._listen_at(event.sample_rate)
                self._assumed_rate = None
            case Network():
                jitter_ms = round(event.jitter_ns / 1e6, 3)
                self._network = result.Network(packets=event.packets, lost=event.lost, jitter_ms=jitter_ms)
            case Note(kind="farewell"):
                self._farewell_s = at_ns / 1e9
            case Note():
                details = self._notes.setdefault(event.kind, [])
                if len(details) < NOTES_OF_A_KIND and event.detail not in details:
                    details.append(event.detail)
            case End():
                self._end = event

    def is_quiet(self) -> bool:
        """Whether `quiet_s` has passed since the source, the last speech played and the last text all ended."""
        speech = self._heard.speech()
        last_s = max(self._source.duration_s, self._last_text_s, speech[-1][1] if speech else 0)
        quiet_ns = round((last_s + self._header.pacing.quiet_s) * 1e9)
        source_sent = not self._endless and self._source.sent_s >= self._source.duration_s
        return source_sent and self._now_ns >= quiet_ns and self._listener.judged_until(quiet_ns)

    def stop(self) -> None:
        """There are no more events. A recording with no end was interrupted."""
        self._end = self._end or End(0, "interrupted", "the recording has no end event")
        self._stopped = True
        self._source.finish()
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
        reference = None if self._endless else self._reference  # which is for the whole, of unknown length
        lengths = lagging_lengths(self._source.duration_s, self._source.sent_s, reference, language)
        system = self._header.system
        return Snapshot(
            id=self._header.id,
            system=system.name or system.url or system.adapter or "",
            language=language,
            phase=self._phase(),
            now_s=now_s,
            source_duration_s=None if self._endless else self._source.duration_s,
            source_speech=self._source.speech(),
            heard_speech=speech,
            final_words=final,
            provisional_words=provisional,
            system_text=self._text.text,
            laal_s=metrics.laal(delays_s, *lengths),
            backlog_s=self._heard.backlog_s(now_s),
            silent_s=unanswered_s(self._source.speech(), last_heard_s, now_s),
            instrument=self._instrument(),
        )

    def evidence(self) -> Evidence:
        assert self._end is not None
        settings, heard = self._settings, self._heard
        return Evidence(
            id=self._header.id,
            source_name=self._header.source.name,
            folder=self._reader.folder,
            settings=settings,
            pacing=self._header.pacing,
            reference=self._reference,
            source_kind="microphone"
            if self._endless
            else "stereo"
            if self._header.system.adapter == STEREO
            else "file",
            source_duration_s=self._source.duration_s,
            source_sent_s=self._source.sent_s,
            source_speech=self._source.speech(),
            ended_by=self._end.ended_by,
            end_reason=self._end.reason or None,
            ended_s=self._now_ns / 1e9,
            assumed_rate=self._assumed_rate,
            packets=describe_packets(self._listener, settings.playout),
            speech=heard.speech(),
            transcript=join_units(heard.texts, settings.language),
            words=heard.words,
            arrivals_s=heard.anchor_arrivals_s,
            doubtful=heard.doubtful,
            other_languages=sorted(heard.other_languages),
            system_text=" ".join(self._text.text.split()),
            text_words=self._text.words(settings.language),
            text_arrivals_s=self._text.arrivals_s(settings.language, settings.anchor),
            instrument=self._instrument(),
            network=self._network,
            notes=self._notes,
            unknown_lines=self._reader.unknown_lines,
            farewell_s=self._farewell_s,
        )

    def _listen_at(self, rate: int) -> None:
        self._listener = Listener(rate)
        self._heard = Heard(self._listener, self._settings)

    def _instrument(self) -> result.Instrument:
        report = self._timing.report()
        if self._header.system.adapter == STEREO:  # both channels are on one clock, and ours plays no part
            return report.model_copy(update={"trusted": True})
        return report.model_copy(update={"trusted": False}) if "dropout" in self._notes else report

    def _submit(self, pieces: list[Piece]) -> None:
        if self._final:
            for piece in pieces:
                self._final.submit(piece)

    def _phase(self) -> Phase:
        if self._end:
            return "finishing"
        if self._zero_ns is None:
            return "connecting"
        if self._endless:
            return "listening"
        return "playing" if self._source.sent_s < self._source.duration_s else "waiting for quiet"
