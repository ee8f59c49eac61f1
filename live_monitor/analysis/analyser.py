"""Analyse one recording event by event, as it grows or once it is finished. Only the events' own times are used."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from statistics import fmean
from typing import Self

from live_monitor import metrics, quality, result
from live_monitor.analysis.asr_passes import FinalPass, LivePass
from live_monitor.analysis.instrument import RECENT_S, TimingLog
from live_monitor.analysis.live_links import LiveLinks
from live_monitor.analysis.live_sentences import LiveSentences
from live_monitor.analysis.observations import (
    IMPORTED,
    Interval,
    Observations,
    SourceKind,
    SourceWords,
    anchored,
    lagging_lengths,
)
from live_monitor.analysis.owed import Reached, is_owed, last_link, read_aloud
from live_monitor.analysis.snapshot import FOREIGN_WORDS, Course, Observer, Phase, Snapshot, Talk, unanswered_s
from live_monitor.analysis.source import Source, Transcript
from live_monitor.analysis.system_output import HeardSpeech, TextStream, describe_packets
from live_monitor.inputs.unmasked import Echoes, with_masks
from live_monitor.audio import ASR_RATE, Span, from_pcm
from live_monitor.inputs.entries import Annotations
from live_monitor.errors import ModelError
from live_monitor.languages import join_units, units
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.models import bert_files
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.sentences.segmenters import Choice, choose, matcher, needs_transcript
from live_monitor.settings import NO_LIVE_ASR, Expect, Settings
from live_monitor.speech.asr import suits_phrases
from live_monitor.speech.endpointing import loud_spans
from live_monitor.speech.stream import SpeechStream
from live_monitor.speech.windows import Window
from live_monitor_adapters.registry import owes_speech
from live_monitor_replay import (
    Audio,
    Cancel,
    End,
    Event,
    Format,
    Header,
    Network,
    Note,
    Reader,
    Revision,
    Sent,
    Start,
    Text,
    Tick,
)

NOTES_OF_A_KIND = 3
RECENT_STRETCHES = 300
# Running LAAL is worked out less often as the words grow, so that its mean cost stays level.
LAAL_WORDS_PER_S = 2000
SKIM_MARGIN_S = 1
UPDATE_INTERVAL_S = 0.1
# A source that waits for ASR is held in memory.
LONGEST_QUEUED_SOURCE_S = 300


def transcribes_source(settings: Settings, annotations: Annotations, choice: Choice) -> bool:
    """Whether sentences or metrics need it. Word lag does too, but a run goes on without that."""
    return needs_transcript(choice, annotations) or (
        quality.needs_source_text(settings) and not annotations.source_text
    )


class Analyser:
    """Call `prepare`, then `follow` with the recording's events, then `finish`.

    `workers` is how many windows of speech are recognised at once. With none, only the VAD runs, which is enough for
    `is_quiet`. With `skim`, it runs only on what plays near the source's end or after it, and `source_speech` takes the
    place of `prepare`.

    For a finished recording, `played` gives what is to be heard of each chunk. `has_spoken` says that the system spoke
    in an earlier call, so that the view does not take its text for its speech.
    """

    def __init__(
        self,
        reader: Reader,
        settings: Settings,
        annotations: Annotations,
        workers: int,
        *,
        skim: bool = False,
        source_speech: Sequence[Interval] = (),
        played: Callable[[Audio], bytes] | None = None,
        has_spoken: bool = False,
    ) -> None:
        self._reader = reader
        self._played = played
        self._header = header = with_masks(reader.header)
        self._echoes = Echoes(reader.header.system)
        self._settings = settings
        self._annotations = annotations
        kinds = {adapter: kind for kind, adapter in IMPORTED.items()}
        endless = header.source.samples is None
        played_kind: SourceKind = "microphone" if endless else "text" if header.source.is_text else "file"
        self._kind: SourceKind = kinds.get(header.system.adapter or "", played_kind)
        self._choice = choose(settings, annotations, (header.source.samples or inf) / header.source.sample_rate)

        self._final = FinalPass(reader.folder, settings, workers) if workers else None
        self._live: LivePass | None = None
        self._talk = LiveSentences(settings) if workers and self._choice.name else None
        self.transcript: Transcript | None = None
        self._links: LiveLinks | None = None
        self._link_failure = bert_files.why_missing(settings) if workers and settings.word_lag else None
        required = transcribes_source(settings, annotations, self._choice)
        if workers:
            source_pass = FinalPass(reader.folder, settings, workers, of_source=True, shared=not endless)
            linking = settings.word_lag and not self._link_failure
            self.transcript = Transcript(source_pass, required=required, ending_only=not (required or linking))
            if annotations.source_words and settings.source_language:
                self.transcript.take(annotations.source_words, settings.source_language)
        self._source = Source(reader, self.transcript, source_speech)
        self._known = annotations

        self._listen_at(header.output.sample_rate)
        self._rate_origin = "given" if settings.output_rate else _rate_origin(header)
        owes = owes_speech(header.system.adapter, header.system.options)
        self._expect: Expect | None = settings.expect or ("speech" if owes else None)
        self._owes_speech = self._expect == "speech" or (has_spoken and self._expect is None)
        self._text = TextStream(settings.language)
        self._timing = TimingLog()
        self._skim = skim
        self._skimmed_ns = 0
        self._skimmed_sounds: list[Interval] = []
        self._owed: tuple[object, bool] = None, False
        self._start: Start | None = None
        self._now_ns = 0
        self._last_text_s = 0.0
        self._network: result.Network | None = None
        self._notes: dict[str, list[str]] = {}
        self._farewell_s: float | None = None
        self._last_error: tuple[float, str] | None = None
        self._renewals_s: list[float] = []
        self._lost: list[Span] = []
        self._end: End | None = None
        self._stopped = False
        self._dropout_s = -inf
        self._laal_s: float | None = None
        self._laal_due_s = 0.0
        self._submitted_s: deque[float] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self._final, self._live, self._talk, self._links, self.transcript):
            if each:
                each.close()

    def prepare(self, *, hurried: bool = False) -> Iterator[float]:
        """Run the VAD, and ASR if it is needed, over a source file. Yields the share that is done after each step.

        If `hurried`, a short source that is transcribed only for word lag is left to finish during the call.
        """
        optional = self.transcript is not None and not self.transcript.required
        short = self._source.duration_s <= LONGEST_QUEUED_SOURCE_S
        yield from self._source.prepare(patient=not (hurried and optional and short))
        self._complete()

    @property
    def backlog_s(self) -> float:
        return self._heard.backlog_s(self._now_ns / 1e9)

    def follow(
        self,
        batches: Iterable[Iterable[Event]],
        observer: Observer | None = None,
        shown: Callable[[], bool] = lambda: True,
        *,
        patient: bool = False,
    ) -> None:
        """Take in each batch of events, then update the observer if this call is `shown`.

        If `patient`, reading waits for ASR, so that a long recording is never all in memory.
        """
        for batch in batches:
            for event in batch:
                self._feed(self._echoes.event(event))
                self._collect(patient=patient)
            if observer and shown():
                observer.update(self.snapshot())

    def finish(self, observer: Observer | None = None) -> Observations:
        """There are no more events. Wait for the last final words. A recording with no end was interrupted."""
        self._end = self._end or End(0, "interrupted", "the recording has no end event", cause="monitor")
        self._stopped = True
        self._source.stop()
        self._submit(self._stream.finish())
        settled = False
        while not settled:
            settled = self._settled(UPDATE_INTERVAL_S)
            if observer:
                observer.update(self.snapshot())
        return self._observations(self._end)

    def _feed(self, event: Event) -> None:
        if isinstance(event, Start):
            self._start = event
        at_ns = 0 if self._start is None else event.at_ns - self._start.at_ns
        self._now_ns = max(self._now_ns, at_ns)
        match event:
            case Audio() if self._expect == "text":
                pass
            case Audio() if self._skim:
                self._skim_through(at_ns, event)
            case Audio():
                if pcm := (self._played or self._reader.output_pcm)(event):
                    self._submit(self._stream.receive(at_ns, pcm))
            case Cancel() if not self._played:
                self._heard.cancel(at_ns)
                self._skimmed_ns = min(self._skimmed_ns, at_ns)
            case Sent():
                self._source.add(event, event.at_ns - at_ns)
                self._timing.add_sent(event)
            case Tick():
                self._timing.add_tick(event)
                self._submit(self._stream.wait_until(at_ns))
            case Text() | Revision():
                self._text.add(at_ns / 1e9, event.text, event.erased if isinstance(event, Revision) else 0)
                if event.text.strip():
                    self._last_text_s = at_ns / 1e9
            case Format():
                self._listen_at(event.sample_rate)
                self._rate_origin = "stated"
            case Network():
                jitter_ms = round(event.jitter_ns / 1e6, 3)
                self._network = result.Network(packets=event.packets, lost=event.lost, jitter_ms=jitter_ms)
            case Note(kind="farewell"):
                self._farewell_s = at_ns / 1e9
            case Note(kind="renewal"):
                self._renewals_s.append(round(at_ns / 1e9, 6))
            case Note(kind="lost") if event.detail.isdecimal():
                self._lost.append(
                    (self._stream.queue.end_samples, self._stream.queue.end_samples + int(event.detail[:9]))
                )
            case Note():
                if event.kind == "dropout":
                    self._dropout_s = at_ns / 1e9
                elif event.kind == "error":
                    self._last_error = at_ns / 1e9, event.detail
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
        source_sent = not self._source.endless and self._source.sent_s >= self._source.duration_s
        return source_sent and self._now_ns >= quiet_ns and self._stream.judged_until(quiet_ns)

    def is_owed(self) -> bool:
        """Whether some of the source has had no answer. It is only asked of a call that is quiet."""
        self._collect()
        source = self.transcript.said if self.transcript else []
        known = len(source), len(self._heard.speech()), len(self._heard.said), self._text.text
        if known != self._owed[0]:
            self._owed = known, self._lacks_an_answer()
        return self._owed[1]

    def _lacks_an_answer(self) -> bool:
        source, said = self._source.speech(), self._heard.said
        output = self._skimmed_sounds + self._heard.speech()
        if not (output or self._owes_speech):
            said = read_aloud(self._text.said, self._settings.language)
            output = [(word.start_s, word.end_s) for word in said]
        transcript = self.transcript
        if not (transcript and transcript.language and transcript.pending_from_s == inf):
            return is_owed(source, output, None)
        last_s = transcript.said[-1].end_s  # a cough or applause may follow
        source = [(start, min(end, last_s)) for start, end in source if start < last_s]
        if transcript.ending_only:
            return is_owed(source, output, None)
        reached: Reached | None = None
        if self._settings.word_lag and not self._link_failure:
            with suppress(ModelError):
                how = transcript.language, self._settings.language, encoder_for(self._settings)
                reached = last_link(transcript.said, said, *how)
        return is_owed(source, output, reached, [sentence.start_s for sentence in transcript.sentences])

    def _collect(self, *, patient: bool = False) -> None:
        """Take the final words that are ready. If `patient`, wait while many windows are queued."""
        for buffer_span, recognised in self._final.collect(patient=patient) if self._final else []:
            self._heard.add_final(buffer_span, recognised)
        while self._final and len(self._submitted_s) > self._final.waiting:
            self._submitted_s.popleft()
        if self.transcript:
            self.transcript.collect(patient=patient)

    def _settled(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for the final words, and say whether all are in."""
        if self._final:
            self._final.wait(timeout_s)
            self._collect()
        if self._final and self._final.waiting:
            return False
        return self.transcript is None or self.transcript.settled(timeout_s)

    def snapshot(self) -> Snapshot:
        """The present moment. Taking snapshots is what keeps the provisional words and sentences going."""
        self._collect()
        now_s = self._now_ns / 1e9
        until_s = inf if self._stopped else now_s
        final = self._heard.words[: bisect_right(self._heard.words, until_s, key=lambda word: word.start_s)]
        guessed, committed = self._provisional_words()
        provisional = [word for word in guessed if word.start_s <= until_s]
        speech = _recent(self._heard.speech() + self._heard.unfinished_speech(), now_s)
        source_speech = _recent(self._source.speech(), now_s)
        speaks = self._owes_speech or bool(self._stream.queue.played)
        foreign_words = _foreign_at_the_end(self._heard.said, len(final))
        timed_words = final + provisional[:committed] if speaks else self._text.words
        last_heard_s = (speech[-1][1] if speech else None) if speaks else self._last_text_s or None
        recognised_s = self._submitted_s[0] if self._submitted_s else now_s
        system, endless = self._header.system, self._source.endless
        return Snapshot(
            id=self._header.id,
            system=system.name or system.url or system.adapter or "",
            language=self._settings.language,
            phase=self._phase(),
            now_s=now_s,
            source_duration_s=None if endless else self._source.duration_s,
            source_speech=source_speech,
            heard_speech=speech,
            final_words=final,
            provisional_words=provisional,
            system_text=self._text.text,
            laal_s=None if endless or foreign_words >= FOREIGN_WORDS else self._running_laal(timed_words),
            backlog_s=self.backlog_s,
            silent_s=unanswered_s(source_speech, last_heard_s or 0, now_s),
            instrument=self._instrument(live=not self._stopped, recent=endless),
            talk=self._follow_talk(len(final) if speaks else None, recognised_s),
            last_heard_s=last_heard_s,
            ended_by=self._end.ended_by if self._end else None,
            end_reason=self._end.reason or None if self._end else None,
            cause=self._end.blamed(self._header) if self._end else None,
            behind_s=now_s - recognised_s,
            course=self._follow_links(len(final) if speaks else None, provisional[:committed], now_s),
            foreign_words=foreign_words,
        )

    def _observations(self, end: End) -> Observations:
        self._complete()
        settings, heard = self._settings, self._heard
        return Observations(
            id=self._header.id,
            source_id=self._header.source_id or self._header.id,
            source_name=self._header.source.name,
            folder=self._reader.folder,
            settings=settings,
            pacing=self._header.pacing,
            annotations=self._known,
            source_language=self._source_language(),
            sentences_by_asr=not self._annotations.sentences,
            segmenter=self._choice,
            source_kind=self._kind,
            source_duration_s=self._source.duration_s,
            source_sent_s=self._source.sent_s,
            source_speech=self._source.speech(),
            source_words=self._source_words(end),
            ended_by=end.ended_by,
            end_reason=end.reason or None,
            cause=end.blamed(self._header),
            ended_s=self._now_ns / 1e9,
            expect=self._expect,
            rate=self._stream.queue.rate if self._stream.queue.played else None,
            rate_origin=self._rate_origin if self._stream.queue.played else None,
            packets=describe_packets(self._stream, settings.playout, self._lost),
            speech=heard.speech(),
            transcript=join_units(heard.texts, settings.language),
            words=heard.words,
            said=heard.said,
            arrivals_s=heard.anchor_arrivals_s,
            doubtful=heard.doubtful,
            other_languages=dict(sorted(heard.other_languages.items())),
            log_probability=fmean(heard.log_probabilities or [0]),
            system_text=" ".join(self._text.text.split()),
            text_words=self._text.words,
            text_said=self._text.said,
            erasure=self._text.erasure,
            cumulative_text=self._text.looks_cumulative,
            renewals_s=self._renewals_s,
            session=self._header.system.options.get("session"),
            instrument=self._instrument(),
            network=self._network,
            round_trip_s=None if end.round_trip_ns is None else end.round_trip_ns / 1e9,
            start=self._start,
            notes=self._notes,
            unknown_lines=self._reader.unknown_lines,
            last_error=self._last_error,
            farewell_s=self._farewell_s,
        )

    def _listen_at(self, rate: int) -> None:
        settings = self._settings
        phrases = suits_phrases(settings.asr, settings.language)
        self._stream = SpeechStream(rate, settings.jitter_buffer_ns, phrases=phrases)
        self._heard = HeardSpeech(self._stream, settings)

    def _skim_through(self, arrived_ns: int, audio: Audio) -> None:
        queue, start_ns = self._stream.queue, max(arrived_ns, self._skimmed_ns)
        end_ns = start_ns + audio.samples * 10**9 // queue.rate
        if queue.played or end_ns / 1e9 > self._source.duration_s - SKIM_MARGIN_S:
            self._stream.receive(start_ns, self._reader.output_pcm(audio))
        else:
            self._skimmed_ns, start_s = end_ns, start_ns / 1e9
            if self._header.pacing.waits_for_answers:
                sounds = loud_spans(from_pcm(self._reader.output_pcm(audio)), queue.rate)
                self._skimmed_sounds += [(start_s + a / queue.rate, start_s + b / queue.rate) for a, b in sounds]

    def _complete(self) -> None:
        if self.transcript and self.transcript.required:
            self._known = self.transcript.completed(self._annotations, with_sentences=self._choice.name is not None)

    def _source_language(self) -> str | None:
        """As the segmenter is told it. A language that was detected only for word lag must not move sentence lags."""
        detected = self.transcript.language if self.transcript and self.transcript.required else None
        return self._settings.source_language or detected

    def _source_words(self, end: End) -> SourceWords:
        words = SourceWords(failure=self._link_failure)
        if self._settings.word_lag and not self._link_failure:
            words = self._source.words(self._annotations.source_text, cut=end.ended_by in (*result.CUT_SHORT, "user"))
        last = self.transcript.said[-1:] if self.transcript and not self.transcript.failure else []
        return replace(words, last_end_s=min(last[0].end_s, self._source.duration_s)) if last else words

    def _provisional_words(self) -> tuple[list[result.Word], int]:
        """With how many of them are committed. The rest change too often for a figure to rest on them."""
        if self._final is None or self._settings.live_asr == NO_LIVE_ASR:
            return [], 0
        self._live = self._live or LivePass(self._settings)
        words, committed = self._live.words_after(self._heard.final_until)
        if self._live.is_due(self._now_ns):
            self._live.offer(self._stream.preview(), self._now_ns, self._heard.final_until)
        return list(map(self._heard.timed, words)), committed

    def _running_laal(self, words: Sequence[result.Word]) -> float | None:
        source, settings, now_s = self._source, self._settings, self._now_ns / 1e9
        if self._stopped or now_s >= self._laal_due_s:
            reference = self._annotations.reference
            length = None if reference is None else len(units(reference, settings.language))
            lengths = lagging_lengths(source.duration_s, source.sent_s, length)
            self._laal_s = metrics.laal(anchored(words, settings.anchor), *lengths)
            self._laal_due_s = now_s + len(words) / LAAL_WORDS_PER_S
        return self._laal_s

    def _follow_talk(self, words_heard: int | None, now_s: float) -> Talk | None:
        """`now_s` is as far as recognition has got, so that our own delay makes no sentence look untranslated."""
        if self._talk is None:
            return None
        said = self._text.said if words_heard is None else self._heard.said[:words_heard]
        sentences = self._known.sentences or (self.transcript.sentences if self.transcript else ())
        return self._talk.follow(matcher(self._choice, self._settings, self._source_language()), said, sentences, now_s)

    def _follow_links(self, words_heard: int | None, provisional: Sequence[result.Word], now_s: float) -> Course | None:
        transcript = self.transcript
        if not self._settings.word_lag or transcript is None or self._link_failure or transcript.failure:
            return None
        try:
            self._links = self._links or LiveLinks(self._settings.language, encoder_for(self._settings))
        except ModelError as error:
            self._link_failure = str(error)
            return None
        foreign = self._live is not None and self._live.foreign
        guessed = [TimedWord(f"{word.text} ", word.start_s, word.end_s, foreign) for word in provisional]
        said = self._text.said if words_heard is None else self._heard.said[:words_heard] + guessed
        return self._links.follow(
            transcript.said,
            transcript.language,
            self._source.transcribed_s,
            said,
            now_s,
            spoken=words_heard is not None,
        )

    def _instrument(self, *, live: bool = False, recent: bool = False) -> result.Instrument:
        report = self._timing.running_report() if live and not recent else self._timing.report(recent=recent)
        if self._kind == "stereo":  # both channels are on one clock, and ours plays no part
            return report.model_copy(update={"trusted": True})
        dropped_out = self._dropout_s > (self._now_ns / 1e9 - RECENT_S if recent else -inf)
        return report.model_copy(update={"trusted": False}) if dropped_out else report

    def _submit(self, windows: list[Window]) -> None:
        if self._final:
            for window in windows:
                self._final.submit(window)
                self._submitted_s.append(self._now_ns / 1e9)

    def _phase(self) -> Phase:
        if self._end:
            return "finishing"
        if self._start is None:
            return "connecting"
        if self._source.endless:
            return "listening"
        if self._source.sent_s < self._source.duration_s:
            return "playing"
        return "waiting for an answer" if self._owed[1] and self.is_quiet() else "waiting for quiet"


def _recent(speech: Sequence[Interval], now_s: float) -> list[Interval]:
    begun = bisect_right(speech, (now_s, inf))
    return [(start, min(end, now_s)) for start, end in speech[max(0, begun - RECENT_STRETCHES) : begun]]


def _foreign_at_the_end(said: Sequence[TimedWord], count: int) -> int:
    return next((back for back in range(count) if not said[count - 1 - back].foreign), count)


def _rate_origin(header: Header) -> result.RateOrigin:
    """Unless the system states one. A header that does not say is judged by the adapter's options."""
    options = header.system.options
    if header.output.assumed or (header.output.assumed is None and header.system.adapter is None):
        return "assumed"
    if "output_rate" not in options:
        return "stated"
    by_default = options["output_rate"] is None and options.get("rate", ASR_RATE) == ASR_RATE
    return "assumed" if header.output.assumed is None and by_default else "given"
